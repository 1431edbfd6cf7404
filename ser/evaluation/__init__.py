"""Folds, the nested search inside them, metrics and significance."""
