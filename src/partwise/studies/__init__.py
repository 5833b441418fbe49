"""What a surrogate is for: Monte Carlo, sensitivity and history matching."""
