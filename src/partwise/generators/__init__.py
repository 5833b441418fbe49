"""Benchmark problems that make their own data."""
