"""The training loop that both kinds of model share."""
