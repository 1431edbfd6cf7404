"""One fit from features to a model, for every fold and for use; the heads; the model file."""
