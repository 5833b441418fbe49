# A first run that needs no data: a diffusion-reaction equation with a random source.
# `partwise init DATA` writes a config for your own runs.
seed: 0
datasets:
  diffusion-reaction:
    generate: {problem: diffusion-reaction, samples: 1200}
    test: 200
models:
  diffusion-reaction:  # its parts, ranks and settings are chosen by cross-validation
    dataset: diffusion-reaction
