"""Time `ser --help`, `ser predict` on one short file, and the first run's compilation."""

import sys
import tempfile

from scripts.common import SER, Finished, arguments, ser, table_head, table_row, timed


def median(*command: object) -> Finished:
    return sorted((timed(*command, cores=1) for _ in range(7)), key=lambda done: done.seconds)[3]


def main() -> None:
    emodb = arguments(__doc__).parse_args().data / "emodb" / "wav"
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as empty_cache:
        for preset in ("default", "whisper-small"):
            ser("train", emodb, "-c", preset, "-o", f"{out}/{preset}")
        predict = (*SER, "--quiet", "predict", emodb / "03a01Fa.wav")
        default = (*predict, "-o", f"{out}/default")
        peer = median(sys.executable, "-c", "import sklearn.svm").seconds
        table_head("Command", "Seconds", "Peak MB", "Times `import sklearn.svm`")
        for name, done in {
            "`ser --help`": median(*SER, "--help"),
            "`ser predict`, one short file": median(*default),
            "the same, compiling first": timed(*default, env={"NUMBA_CACHE_DIR": empty_cache}),
            "with `general`": median(*predict, "--model", "general"),
            "with `whisper-small`": median(*predict, "-o", f"{out}/whisper-small"),
        }.items():
            seconds = done.seconds
            table_row(name, f"{seconds:.2f}", f"{done.megabytes:.0f}", f"{seconds / peer:.2f}")


if __name__ == "__main__":
    main()
