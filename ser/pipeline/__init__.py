"""One fit from features to a model, for every fold and for use; the model file; prediction."""
