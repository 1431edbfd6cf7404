"""Tools for working on ser. Run each from the clone, as in `python -m scripts.bench.encoder`."""
