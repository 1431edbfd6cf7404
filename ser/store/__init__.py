"""What is kept on disk: the feature store that all runs share, and each run's folder."""
