"""Training the corrector: its examples, its stages, and what held-out runs decide."""
