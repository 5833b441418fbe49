# The studies of papers.yaml, small enough for a laptop: coarser grids, and fewer runs, seeds and
# epochs. The results go to results/papers/index.html.
seed: 0
datasets:
  co2: {generate: {problem: co2, samples: 60, settings: {nx: 12, ny: 12, nz: 8, steps: 12}, batch: 15}, test: 10}
  antiderivative: {generate: {problem: antiderivative, samples: 2500}, test: 500}
  diffusion-reaction:
    generate: {problem: diffusion-reaction, samples: 700, settings: {points: 20, times: 11}}
    test: 200
  heat: {generate: {problem: heat, samples: 1200, settings: {points: 12}}, test: 200}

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
    training: {epochs: 400}
    groups:
      0:  # without the barrier
        input_basis: {modes: 9}
        output_basis: {PRESSURE: {modes: 3, time_modes: 2}}
  co2-ranks:
    <<: *recipe
    sweep: {output_basis.SGAS.modes: [2, 6, 9, 12]}
  co2-nested:
    <<: *recipe
    output_basis: {PRESSURE: *pressure, SGAS: {<<: *saturation, kle: nested, time_modes: 3}}
  co2-weighted:  # only its truncation errors are used, so its networks train briefly
    <<: *recipe
    output_basis:
      PRESSURE: {<<: *pressure, weights: BULK_VOLUME}
      SGAS: {<<: *saturation, weights: BULK_VOLUME}
    training: {epochs: 50}
  co2-deeponet: {dataset: co2, kind: deeponet, intervals: false}

  antiderivative:
    <<: &ablation {kind: deeponet, preset: paper, intervals: false, repeats: 3}
    dataset: antiderivative
    training: {epochs: 150}
    sweep: {train_runs: [500, 2000], points: [1, 10, 50, 100]}
  spacing:
    <<: *ablation
    dataset: antiderivative
    train_runs: 2000
    training: {epochs: 150}
    sweep: {points: [5, 10], sampling: [random, uniform]}
  diffusion-reaction:
    <<: *ablation
    dataset: diffusion-reaction
    training: {epochs: 120, batch_size: 64, width: 48}
    network: {latent: 48}
    sweep: {train_runs: [250, 500], points: [2, 10, 20]}  # in each time step
  heat:
    <<: *ablation
    dataset: heat
    training: {epochs: 60, batch_size: 64, width: 48, learning_rate: 0.002}
    network: {latent: 48}
    sweep: {train_runs: [250, 1000], points: [16, 72, 144]}

papers:
  kl_dnn: {model: co2, ranks: co2-ranks, nested: co2-nested, weighted: co2-weighted, deeponet: co2-deeponet}
  deeponet: {antiderivative: antiderivative, spacing: spacing, diffusion_reaction: diffusion-reaction, heat: heat}
