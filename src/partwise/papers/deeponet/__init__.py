"""The results of Karumuri, Graham-Brady and Goswami (arXiv 2409.13280)."""
