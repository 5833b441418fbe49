# The DeepONet paper's three problems and its recipe, with few points and with all.
# This takes about half an hour on two cores.
seed: 0
datasets:
  antiderivative: {generate: {problem: antiderivative}, test: 2000}
  diffusion-reaction: {generate: {problem: diffusion-reaction}, test: 500}
  heat: {generate: {problem: heat}, test: 500}
models:
  antiderivative-few: &paper
    {dataset: antiderivative, kind: deeponet, preset: paper, points: 10, intervals: false}
  antiderivative-all: {<<: *paper, points: all}
  diffusion-reaction-few: {<<: *paper, dataset: diffusion-reaction}  # 10 in each time step
  diffusion-reaction-all: {<<: *paper, dataset: diffusion-reaction, points: all}
  heat: {<<: *paper, dataset: heat, points: 16, training: {epochs: 320}}  # the paper has 20,000
