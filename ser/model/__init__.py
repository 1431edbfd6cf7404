"""From a config and features to a fitted recogniser, its file, and its predictions."""
