"""Training for the weights that ship with ser."""
