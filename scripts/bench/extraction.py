"""Time `ser extract` beside openSMILE and the decode, STFT and autocorrelation floor.

Each is a whole process over EMO-DB and RAVDESS together. Needs the peers extra.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from scripts.common import arguments, empty_store, ser, table_head, table_row, timed

EACH_FILE = """
import sys, soundfile
{setup}
for path in open(sys.argv[1]).read().splitlines():
    signal, rate = soundfile.read(path, dtype="float32", always_2d=True)
    signal = signal[:, 0]
    {work}
"""
OPENSMILE = "import opensmile; smile = opensmile.Smile(opensmile.FeatureSet.{}, 'func')"
FLOOR = """
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view as frames
from scipy.fft import irfft, rfft
short, long = np.hamming(400).astype("f"), np.hanning(640).astype("f")
"""
PEERS = {
    "decode, STFT and autocorrelation only": (
        FLOOR,
        "abs(rfft(frames(signal, 400)[::160] * short, 512)); "
        "irfft(abs(rfft(frames(signal, 640)[::160] * long, 1024)) ** 2)",
    ),
    "openSMILE IS09": (OPENSMILE.format("IS09"), "smile(signal, rate)"),
    "openSMILE eGeMAPSv02": (OPENSMILE.format("eGeMAPSv02"), "smile(signal, rate)"),
}
ROUNDS = 5


def main() -> None:
    data = arguments(__doc__).parse_args().data.resolve()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "both").mkdir()
        (work / "both" / "emodb").symlink_to(data / "emodb" / "wav")
        (work / "both" / "ravdess").symlink_to(data / "ravdess")
        files = [*data.glob("emodb/wav/*.wav"), *data.glob("ravdess/*/*.flac")]
        (work / "files").write_text("\n".join(map(str, files)))

        (work / "single").mkdir()
        (work / "single" / files[0].name).symlink_to(files[0])

        def ours(cores: int, corpus: str = "both") -> float:
            with tempfile.TemporaryDirectory() as out:
                os.environ["SER_CACHE"] = empty_store(out)
                source = (work / corpus, "--set", "corpus.layout=unlabelled")
                return ser("extract", *source, "-o", out, "-j", cores, cores=cores).seconds

        ours(1)  # compiles, and brings the files into the page cache
        rounds = [(ours(1), ours(2)) for _ in range(ROUNDS)]
        serial, parallel = map(statistics.median, zip(*rounds, strict=True))
        table_head(f"{len(files):,} files", "Seconds", "Times ser's on one core")
        table_row("`ser extract -j 1`", f"{serial:.2f}", "1")
        table_row("`ser extract -j 2`", f"{parallel:.2f}", f"1 / {serial / parallel:.2f}")
        start = statistics.median(ours(1, "single") for _ in range(ROUNDS))
        table_row("start-up: `ser extract` of one file", f"{start:.2f}", f"{start / serial:.2f}")
        for name, (setup, each) in PEERS.items():
            program = EACH_FILE.format(setup=setup, work=each)
            seconds = timed(sys.executable, "-c", program, work / "files", cores=1).seconds
            table_row(name, f"{seconds:.2f}", f"{seconds / serial:.2f}")


if __name__ == "__main__":
    main()
