"""Both papers' figures, tables and claims, from the stored results of ordinary models."""
