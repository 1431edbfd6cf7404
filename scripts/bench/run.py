"""Time `ser run` beside openSMILE with a grid-searched SVM, each a whole process on one core.

ser starts from an empty run folder and feature store. The peer, `opensmile_svm`, gets the labels
and folds that ser used. Needs the peers extra.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from scripts.common import SER, Finished, empty_store, ser, table_head, table_row, timed

PEER = (sys.executable, "-m", "scripts.bench.opensmile_svm")


def cells(done: Finished, ua: float) -> list[str]:
    return [f"{done.seconds:.1f}", f"{done.megabytes:,.0f}", f"{ua:.1f}"]


def compare(corpus: Path) -> None:
    """Run both on one corpus, and print its row."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run")
        env = {"SER_CACHE": empty_store(folder)}
        ours = timed(*SER, "--quiet", "run", corpus, "-o", out, cores=1, env=env)
        results = json.loads((out / "evaluation" / "results.json").read_text())
        peer = timed(*PEER, corpus, out / "evaluation" / "predictions.csv", cores=1)
    our_cells = cells(ours, results["methods"][results["primary"]]["ua"])
    peer_cells = cells(peer, float(peer.output))
    table_row(corpus.name, *our_cells, *peer_cells, f"{peer.seconds / ours.seconds:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    corpora = parser.parse_args().corpora
    with tempfile.TemporaryDirectory() as out:  # so that ser is not timed while it compiles
        ser("demo", "-o", out)
    table_head("Corpus", "Seconds", "MB", "UA", "Peer: seconds", "MB", "UA", "Times ser's")
    for corpus in corpora:
        compare(corpus)


if __name__ == "__main__":
    main()
