"""Chores that write generated files into the repository."""
