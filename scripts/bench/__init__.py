"""Benchmarks of speed and accuracy. Each prints tables of the manual."""
