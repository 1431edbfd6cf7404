"""A run: its stages, the keys that say which are stale, and what its folder remembers."""
