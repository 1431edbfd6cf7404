"""What the scripts share: their arguments, the corpora, and timing a whole process."""

import argparse
import csv
import io
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from ser.runtime import cache

_USUAL_CACHE = cache.cache_folder()
SER = (sys.executable, "-m", "ser")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds emodb/wav, ravdess and ravdess-folds.csv")
    return parser


def corpora(data: Path) -> dict[str, list[str]]:
    """The arguments with which ser reads each corpus, by its name."""
    return {
        "EMO-DB": [str(data / "emodb" / "wav")],
        "RAVDESS": [str(data / "ravdess"), "--labels", str(data / "ravdess-folds.csv")],
    }


def empty_store(folder: str) -> str:
    """Make a cache in `folder` with no features, which shares all else with the usual one."""
    made = Path(tempfile.mkdtemp(dir=folder))
    for kind in (cache.ENCODERS, cache.LAYERS, cache.KERNELS, cache.FILTERS, cache.FONTS):
        cache.make_private(_USUAL_CACHE / kind)
        (made / kind).symlink_to(_USUAL_CACHE / kind)
    return str(made)


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float  # the peak resident size of the largest process
    output: str

    def rows(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.output)))


def timed(
    *command: object, cores: int | None = None, env: dict[str, str] | None = None
) -> Finished:
    """Run a command, confined to `cores` if given. Linux only."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(part) for part in command],
            stdout=output,
            env=os.environ | ONE_THREAD | (env or {}),
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status  # so that Popen knows that it has been waited for
        if status:
            sys.exit(f"Failed: {process.args}")
        output.seek(0)
        return Finished(seconds, usage.ru_maxrss * 1024 / 1e6, output.read())


def ser(*words: object, cores: int | None = None) -> Finished:
    return timed(*SER, "--quiet", *words, cores=cores)


def table_head(*headings: str) -> None:
    table_row(*headings)
    table_row(*["---"] * len(headings))


def table_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
