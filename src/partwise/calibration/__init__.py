"""Intervals: the errors of held-out runs, and the error model that is fitted to them."""
