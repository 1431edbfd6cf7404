"""From audio to rows, for the command line, the API and streams alike. `chain.py` is the way in."""
