# Every result of both papers, with their own numbers of runs, seeds and epochs: a job for a
# cluster with GPUs. docs/papers.md has its cost. papers-quick.yaml is the same for a laptop.
seed: 0
datasets:
  co2: {generate: {problem: co2, samples: 100}, test: 10}
  antiderivative: {generate: {problem: antiderivative, samples: 10000}, test: 2000}
  diffusion-reaction: {generate: {problem: diffusion-reaction, samples: 2500}, test: 500}
  heat: {generate: {problem: heat, samples: 5500}, test: 500}

models:
  co2: &recipe
    dataset: co2
    kind: kl-dnn
    preset: paper
    intervals: false  # no figure shows them
    input_basis: {modes: 18, solver: randomized}
    output_basis:
      PRESSURE: &pressure {modes: 4, time_modes: 3, solver: randomized}
      SGAS: &saturation {modes: 6, kle: full, solver: randomized}
    groups:
      0:  # without the barrier
        input_basis: {modes: 9}
        output_basis: {PRESSURE: {modes: 3, time_modes: 2}}
  co2-ranks:
    <<: *recipe
    sweep: {output_basis.SGAS.modes: [2, 4, 6, 9, 12]}
  # Of the next two only the truncation errors are used, so their networks train briefly.
  co2-nested:
    <<: *recipe
    output_basis: {PRESSURE: *pressure, SGAS: {<<: *saturation, kle: nested, time_modes: 3}}
    training: {epochs: 100}
  co2-weighted:
    <<: *recipe
    output_basis:
      PRESSURE: {<<: *pressure, weights: BULK_VOLUME}
      SGAS: {<<: *saturation, weights: BULK_VOLUME}
    training: {epochs: 100}
  co2-deeponet: {dataset: co2, kind: deeponet, intervals: false}

  antiderivative:
    <<: &ablation {kind: deeponet, preset: paper, intervals: false, repeats: 10}
    dataset: antiderivative
    training: {epochs: 1000}
    sweep: {train_runs: [500, 1000, 2000, 4000, 8000], points: [1, 10, 50, 100]}
  spacing:
    <<: *ablation
    dataset: antiderivative
    train_runs: 4000
    training: {epochs: 500}
    sweep: {points: [5, 10], sampling: [random, uniform]}
  diffusion-reaction:
    <<: *ablation
    dataset: diffusion-reaction
    training: {epochs: 1000}
    sweep: {train_runs: [500, 1000, 2000], points: [10, 50, 100]}  # in each time step
  heat:
    <<: *ablation
    dataset: heat
    training: {epochs: 20000}
    sweep: {train_runs: [500, 2500, 5000], points: [16, 512, 1024]}

papers:
  kl_dnn: {model: co2, ranks: co2-ranks, nested: co2-nested, weighted: co2-weighted, deeponet: co2-deeponet}
  deeponet: {antiderivative: antiderivative, spacing: spacing, diffusion_reaction: diffusion-reaction, heat: heat}
