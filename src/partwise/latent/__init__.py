"""The map between latent spaces: its ranks, its validation and its training."""
