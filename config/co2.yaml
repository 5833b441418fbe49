# A CO2-storage ensemble with the KL-DNN paper's ranks and groups, beside its authors' recipe
# and a DeepONet.
# co2.nc has permx, permz and poro (realization, z, y, x), pressure and sgas (realization, time,
# z, y, x), and barrier (realization), which is 1 in 80 runs and 0 in 20.
seed: 0
datasets:
  co2:
    files: co2.nc
    sample_dim: realization
    time_dim: time
    inputs:
      permx: {transform: log}
      permz: {transform: log}
      poro: {}
    outputs:
      pressure: {}
      sgas: {bounds: [0, 1]}
    group_by: barrier
    test: 0.1
models:
  default: {}
  paper-ranks: &paper-ranks
    kind: kl-dnn
    input_basis: {modes: 18}
    output_basis:
      pressure: {modes: 4, time_modes: 3}
      sgas: {modes: 6, kle: full}
    groups:
      0:
        input_basis: {modes: 9}
        output_basis:
          pressure: {modes: 3, time_modes: 2}
  paper-recipe:
    <<: *paper-ranks
    preset: paper
  deeponet: {kind: deeponet}
