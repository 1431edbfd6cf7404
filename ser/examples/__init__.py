"""From a manifest and its features to the rows that are learnt from."""
