"""The trained model, its parts and its predictions."""
