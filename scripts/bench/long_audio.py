"""Long recordings: the timeline of an hour of held-out clips, and the cost of three hours.

The model is trained on six of EMO-DB's speakers. The recordings string together the other four's
clips, with 0.6 to 2 s of faint noise between them.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from scripts.common import arguments, ser, table_head, table_row, timed
from ser.corpora import read_manifest

RATE, STEREO_RATE = 16_000, 44_100
DECODE = (
    "import sys, soundfile\nfor _ in soundfile.blocks(sys.argv[1], 2**20, dtype='float32'): pass"
)


def write_hour(path: Path, clips: list[Path]) -> list[tuple[Path, float, float]]:
    random, placed = np.random.default_rng(0), []
    with soundfile.SoundFile(path, "w", RATE, 1) as hour:
        for clip in itertools.cycle(random.permutation(clips)):
            hour.write(random.normal(0, 1e-3, int(RATE * random.uniform(0.6, 2))))
            if (start := hour.frames / RATE) > 3_600:
                return placed
            hour.write(soundfile.read(clip)[0])
            placed.append((clip, start, hour.frames / RATE))
    return placed


def write_three_hours(path: Path, hour: Path) -> None:
    with soundfile.SoundFile(path, "w", STEREO_RATE, 2) as stereo:
        for _ in range(3):
            for block in soundfile.blocks(hour, 60 * RATE):
                left = soxr.resample(0.7 * block, RATE, STEREO_RATE)
                stereo.write(np.c_[left, 0.5 * left])


def main() -> None:
    emodb = arguments(__doc__).parse_args().data / "emodb" / "wav"
    recordings = read_manifest(emodb).utterances
    held_out = sorted({recording.speaker for recording in recordings})[::3]
    truth = {emodb / r.file: r.label for r in recordings if r.speaker in held_out}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        ser(
            "train", emodb, "-o", work, "--set", f"corpus.exclude={','.join(p.name for p in truth)}"
        )
        predict = ("predict", "-o", work, "--format", "csv")
        alone = {Path(row["file"]): row["label"] for row in ser(*predict, "--whole", *truth).rows()}

        placed = write_hour(work / "hour.wav", list(truth))
        timeline = ser(*predict, work / "hour.wav").rows()
        starts, ends = (np.array([float(row[key]) for row in timeline]) for key in ("start", "end"))
        overlap = np.array(
            [np.minimum(ends, end) - np.maximum(starts, start) for _, start, end in placed]
        ).clip(0)
        lengths = np.array([end - start for _, start, end in placed])
        # Found: one segment covers most of the clip, and is mostly that clip.
        best = overlap.argmax(axis=1)
        found = overlap.max(axis=1) > np.maximum(lengths, (ends - starts)[best]) / 2
        right = [
            timeline[i]["label"] == truth[clip]
            for i, (clip, _, _) in zip(best, placed, strict=True)
        ]
        spill = ((ends - starts).sum() - overlap.sum()) / (3_600 - lengths.sum())

        table_head("An hour", "Measured")
        table_row(f"Clips found, of {len(placed)}", f"{found.mean():.1%}")
        table_row("Segments that lie in a pause", int((overlap.max(axis=0) == 0).sum()))
        table_row("Pause time inside a segment's margins", f"{spill:.1%}")
        table_row("WA on the timeline", f"{np.mean(found & right):.1%}")
        table_row(
            "WA of the same clips one by one",
            f"{np.mean([alone[c] == truth[c] for c, _, _ in placed]):.1%}",
        )

        write_three_hours(work / "long.wav", work / "hour.wav")
        peer = timed(sys.executable, "-c", DECODE, work / "long.wav").seconds
        print()
        table_head(
            "Three hours, 44.1 kHz stereo",
            "Seconds",
            "Times real time",
            "Peak MB",
            "Times decoding alone",
        )
        for name, options in (("mixed", ()), ("`--per-channel`", ("--per-channel",))):
            done = ser(*predict, work / "long.wav", *options, cores=2)
            speed = 3 * 3_600 / done.seconds
            table_row(
                name,
                f"{done.seconds:.1f}",
                f"{speed:.0f}",
                f"{done.megabytes:.0f}",
                f"{done.seconds / peer:.1f}",
            )


if __name__ == "__main__":
    main()
