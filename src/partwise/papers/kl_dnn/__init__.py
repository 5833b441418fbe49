"""The results of Munoz and Tartakovsky (arXiv 2606.28519), on the CO2 generator's ensemble."""
