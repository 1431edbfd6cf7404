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


def compiles(folder, prelude=""):
    """Whether a new process has to compile. Its home, cache and temporary files are in `folder`."""
    places = {"HOME": folder, "TMPDIR": folder, "SER_CACHE": folder / "cache"}
    environment = os.environ | {name: str(path) for name, path in places.items()}
    command = [sys.executable, "-B", "-c", f"{prelude}\nimport program"]
    done = subprocess.run(
        command, cwd=folder, env=environment | {"NUMBA_CACHE_DIR": ""}, capture_output=True
    )
    assert done.stdout.strip() == b"42", done.stderr
    return b"Compiling" in done.stderr


@pytest.fixture(autouse=True)
def _program(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)


def test_compiling_happens_once_and_is_kept_in_the_cache(tmp_path):
    assert (compiles(tmp_path), compiles(tmp_path)) == (True, False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "program.py"]


def test_an_unwritable_cache_costs_only_time(tmp_path):
    (tmp_path / "cache").touch()  # a file in the folder's place stops even root
    assert compiles(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "program.py"]


def test_a_full_disk_costs_only_time(tmp_path):
    assert compiles(tmp_path, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (100, 100))")


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:400] + bytes(len(b))])
def test_a_damaged_cache_is_compiled_again(tmp_path, suffix, damage):
    assert compiles(tmp_path)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert (compiles(tmp_path), compiles(tmp_path)) == (True, False)
