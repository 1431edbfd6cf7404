"""Kill `ser run` at twenty random moments, and compare each rerun with an undisturbed run."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scripts.common import SER, empty_store, ser
from ser.commands.demo import write_demo_corpus

KILLS = 20


def outputs(folder: Path) -> dict[Path, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file() and ".ser" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work, chance = Path(folder), random.Random(0)
        corpus = write_demo_corpus(work / "demo")[0].parents[2]
        ser("extract", corpus, "-o", work / "compiled")
        os.environ["SER_CACHE"] = str(work / "store")
        seconds = ser("run", corpus, "-o", work / "undisturbed").seconds
        expected, kills, same = outputs(work / "undisturbed"), 0, 0
        while kills < KILLS:
            out = Path(tempfile.mkdtemp(dir=work))
            os.environ["SER_CACHE"] = empty_store(folder)  # so that extraction is hit too
            command = [*SER, "--quiet", "run", corpus, "-o", out]
            victim = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
            time.sleep(chance.uniform(0, seconds))
            chance.choice([os.kill, os.killpg])(victim.pid, signal.SIGKILL)
            if victim.wait() == -signal.SIGKILL:
                ser("run", corpus, "-o", out)
                kills += 1
                if outputs(out) == expected:
                    same += 1
        print(f"{same} of {kills} reruns gave all {len(expected)} files, byte for byte.")
        if same != kills:
            sys.exit(1)


if __name__ == "__main__":
    main()
