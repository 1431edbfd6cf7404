import os
import subprocess
import sys

import pytest

PROGRAM = """
import logging
from ser.runtime.jit import kernel

@kernel
def double(x):
    return 2 * x

logging.basicConfig(level=logging.INFO)
print(double(21))
"""


def test_compiling_happens_once_even_with_nowhere_usual_to_write(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    # Files in the folders' places stop even root from writing there.
    for blocked in ("__pycache__", "home"):
        (tmp_path / blocked).touch()
    places = {"HOME": tmp_path / "home", "XDG_CACHE_HOME": tmp_path / "home", "TMPDIR": tmp_path}
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | {k: str(v) for k, v in places.items()}
    first, second = (
        subprocess.run(
            [sys.executable, tmp_path / "program.py"],
            env=environment,
            capture_output=True,
            text=True,
        )
        for _ in range(2)
    )
    assert (first.stdout, second.stdout) == ("42\n", "42\n"), first.stderr
    assert ("Compiling" in first.stderr, "Compiling" in second.stderr) == (True, False)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:400] + bytes(len(b))])
def test_a_damaged_cache_is_compiled_again(tmp_path, suffix, damage):
    (tmp_path / "program.py").write_text(PROGRAM)

    def compiles():
        command, environment = [sys.executable, "program.py"], os.environ | {"NUMBA_CACHE_DIR": ""}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        assert done.stdout.strip() == b"42", done.stderr
        return b"Compiling" in done.stderr

    assert compiles()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert (compiles(), compiles()) == (True, False)
