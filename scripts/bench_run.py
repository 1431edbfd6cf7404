"""Time `ser run` beside 0.1.0's, on one core, from an empty run folder and feature store."""

import argparse
import json
import tempfile
from pathlib import Path

from common import SER, empty_store, released, table_head, table_row, timed


def run(corpus: Path, env: dict[str, str]) -> tuple[float, float, float]:
    """Seconds, peak megabytes and UA."""
    with tempfile.TemporaryDirectory() as out:
        env = env | {"SER_CACHE": empty_store(out)}
        done = timed(*SER, "--quiet", "run", corpus, "-o", f"{out}/run", cores=1, env=env)
        results = json.loads(Path(out, "run/evaluation/results.json").read_text())
    return done.seconds, done.megabytes, results["methods"][results["primary"]]["ua"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    corpora = parser.parse_args().corpora
    with released() as old:
        for env in ({}, old):  # so that neither is timed while it compiles
            with tempfile.TemporaryDirectory() as out:
                timed(*SER, "--quiet", "demo", "-o", out, env=env)
        table_head("Corpus", "Seconds", "MB", "UA", "0.1.0: seconds", "MB", "UA", "Ratio")
        for corpus in corpora:
            both = run(corpus, {}), run(corpus, old)
            cells = (cell for s, mb, ua in both for cell in (f"{s:.1f}", f"{mb:,.0f}", f"{ua:.1f}"))
            table_row(corpus.name, *cells, f"{both[1][0] / both[0][0]:.1f}")


if __name__ == "__main__":
    main()
