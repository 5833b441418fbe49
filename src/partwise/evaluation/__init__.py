"""How far a surrogate is from the test runs."""
