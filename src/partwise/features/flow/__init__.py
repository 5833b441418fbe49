"""The `flow` feature: a single-phase pressure, and tracers that drift as injected fluid does."""
