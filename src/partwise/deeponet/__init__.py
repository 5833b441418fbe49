"""Training a DeepONet on sampled points (Karumuri, Graham-Brady and Goswami, 2409.13280)."""
