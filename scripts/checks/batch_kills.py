"""Kill `ser predict --output` on 10,000 files at random moments, until it ends as it should."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scripts.common import SER, ser
from ser.commands.demo import write_demo_corpus

FILES, KILLS = 10_000, 20


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work, chance = Path(folder), random.Random(0)
        clips = write_demo_corpus(work)
        ser("train", clips[0].parents[2], "-o", work)
        (work / "batch").mkdir()
        for n in range(FILES):
            if n % 1_000:
                (work / "batch" / f"{n}.wav").symlink_to(clips[n % len(clips)])
            else:
                (work / "batch" / f"{n}.wav").write_text("not audio")

        def start(name: str) -> subprocess.Popen:
            command = [*SER, "predict", work / "batch", "-o", work, "--output", work / name]
            return subprocess.Popen(command, stderr=subprocess.DEVNULL)

        began = time.perf_counter()
        start("undisturbed.csv").wait()
        seconds, kills = time.perf_counter() - began, 0
        while True:
            victim = start("killed.csv")
            try:
                victim.wait(chance.uniform(0, 2 + 2 * seconds / KILLS))
                break
            except subprocess.TimeoutExpired:
                victim.kill()
                victim.wait()
                kills += 1
        expected, found = ((work / f"{n}.csv").read_bytes() for n in ("undisturbed", "killed"))
        verdict = "the same" if found == expected else "NOT the same"
        rows = len(expected.splitlines()) - 1
        print(
            f"After {kills} kills, {verdict} bytes as the {rows:,} rows that took {seconds:.0f} s."
        )
        if found != expected:
            sys.exit(1)


if __name__ == "__main__":
    main()
