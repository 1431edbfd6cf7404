"""Time `ser --help`, `ser predict` on one short file, and the first run's compilation."""

import statistics
import sys
import tempfile

from common import SER, arguments, ser, table_head, table_row, timed


def median_seconds(*command: object) -> float:
    return statistics.median(timed(*command).seconds for _ in range(7))


def main() -> None:
    emodb = arguments(__doc__).parse_args().data / "emodb" / "wav"
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as empty_cache:
        ser("train", emodb, "-o", out)
        predict = (*SER, "predict", emodb / "03a01Fa.wav", "-o", out)
        peer = median_seconds(sys.executable, "-c", "import sklearn.svm")
        table_head("Command", "Seconds", "Times `import sklearn.svm`")
        for name, seconds in {
            "`ser --help`": median_seconds(*SER, "--help"),
            "`ser predict`, one short file": median_seconds(*predict),
            "the same, compiling first": timed(
                *predict, env={"NUMBA_CACHE_DIR": empty_cache}
            ).seconds,
        }.items():
            table_row(name, f"{seconds:.2f}", f"{seconds / peer:.2f}")


if __name__ == "__main__":
    main()
