"""One function for each command, from disk to disk, and the run folder that they share."""
