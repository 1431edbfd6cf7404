"""With the encoder prepared, ser opens no connection, and writes only to its outputs and cache."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mock_hub import NAME, serving, synthetic_checkpoint
from support import QUICK, SER

import ser
from ser.cli import cli

ENCODER = (
    *("--set", "features.sets=whisper"),
    *("--set", f"features.encoder={NAME}"),
    *("--set", "features.layers=2"),
)
CLIP = "wavs/speaker0/anger/0.wav"
COMMANDS = [
    ("demo",),
    ("init",),
    ("inspect", CLIP, "--plot"),
    ("extract", "wavs", *ENCODER, *QUICK, "-j", "2"),
    ("select",),
    ("reduce",),
    ("train",),
    ("evaluate",),
    ("run",),
    ("compare", "ser-run", "ser-demo", "--unpaired"),
    ("predict", CLIP, "--model", "ser-run/model.ser"),
    ("predict", "wavs/speaker0/anger", "--model", "general", "--output", "rows.csv", "-j", "2"),
    ("cache",),
]
API = f"""
import numba, ser
ser.load_model().predict({CLIP!r})
ser.extract_features({CLIP!r})
assert numba.config.CACHE_DIR == ""
"""
CLUSTER = f"""
import shutil, subprocess, sys, distributed
if __name__ == "__main__":
    local = dict(host="127.0.0.1", dashboard_address=None, local_directory="dask")
    scheduler = dict(dashboard_address="127.0.0.1:0")
    with distributed.LocalCluster(n_workers=1, scheduler_kwargs=scheduler, **local) as cluster:
        more = "--set", "features.silence=0.1", "--scheduler", cluster.scheduler_address
        command = sys.executable, "-m", "ser", "extract", "wavs", "-o", "cluster", *{ENCODER!r}
        subprocess.run([*command, *more], check=True)
"""
CHANGES = "mkdir|rename|unlink|rmdir|symlink|link|chmod|fchmod|truncate|creat"
WRITES = re.compile(rf"O_WRONLY|O_RDWR|O_CREAT|^\d+ +({CHANGES})")


class User:
    """Someone with an empty home, who has set nothing but SER_CACHE and a mirror."""

    def __init__(self, root, mirror):
        self.root, self.work, self.cache = root, root / "work", root / "cache"
        names = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
        self.empty = {name: root / name for name in (*names, "XDG_STATE_HOME", "XDG_RUNTIME_DIR")}
        for folder in (self.work, self.cache, *self.empty.values()):
            folder.mkdir()
        self.environment = {name: str(folder) for name, folder in self.empty.items()} | {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(Path(ser.__file__).parents[1]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "SER_CACHE": str(self.cache),
            "HF_ENDPOINT": mirror,
        }

    def run(self, *command):
        done = subprocess.run(
            command, cwd=self.work, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def strays(self, *command):
        """The calls by which it, or any child, reaches a network or writes elsewhere."""
        log = self.root / "trace"
        watch = "strace", "-f", "--seccomp-bpf", f"--trace=/^(open|connect|send|{CHANGES})"
        self.run(*watch, "--status=successful,failed", "-o", log, *command)
        # Python tries out the temporary folder, which is checked afterwards. Locks are in /dev.
        allowed = tuple(map(str, (self.work, self.cache, self.empty["TMPDIR"], "/dev/")))
        found = []
        for call in log.read_text().splitlines():
            paths = re.findall(r'"(/[^"]*)"', call)
            elsewhere = [path for path in paths if not path.startswith(allowed)]
            wrote = WRITES.search(call) and " = -1 " not in call
            if "sa_family=AF_INET" in call or (wrote and elsewhere):
                found.append(call)
        return found

    def leftovers(self):
        return [path for folder in self.empty.values() for path in folder.iterdir()]


@pytest.fixture(scope="module")
def user(tmp_path_factory, corpus, general):
    if not (shutil.which("strace") or os.environ.get("CI")):
        pytest.skip("needs strace")
    with serving(synthetic_checkpoint()) as mirror:
        user = User(tmp_path_factory.mktemp("user"), mirror.url)
        shutil.copytree(corpus, user.work / "wavs")
        # The built-in model's layers, without the download.
        shutil.copytree(Path(os.environ["SER_CACHE"], "layers"), user.cache / "layers")
        prepare = (
            "from ser.features.whisper.prepared import find_weights, prepare\n"
            f"prepare(find_weights({NAME!r}, 2), 'int8')"
        )
        user.run(sys.executable, "-c", prepare)
        yield user


def test_every_command_is_watched():
    assert {command[0] for command in COMMANDS} == set(cli.commands) - {"download"}


def test_no_command_connects_or_writes_elsewhere(user):
    for command in COMMANDS:
        assert user.strays(*SER, *command) == [], command
    assert user.strays(sys.executable, "-c", API) == []
    assert user.leftovers() == []

    (user.work / "cluster.py").write_text(CLUSTER)
    user.run(sys.executable, "cluster.py")
    assert list(user.root.rglob("Microsoft")) == []

    # All that these commands kept is counted and cleared.
    sizes = user.run(*SER, "cache").splitlines()[1:]
    assert [line.split(":")[0] for line in sizes if " 0.0 MB" in line] in (
        ["Audio"],
        ["Audio", "Fonts"],
    )
    user.run(*SER, "cache", "--clear")
    left = [path for path in user.cache.rglob("*") if not path.is_dir()]
    assert left == [user.cache / "locks/claiming.lock"]
