"""`ser cache` counts and clears all that ser keeps, and nothing else."""

import os
import subprocess
import sys

import pytest
from huggingface_hub import constants
from mock_hub import NAME, serving, synthetic_checkpoint
from support import run_ser

HEX, COMMIT = "0123456789abcdef" * 2, "c0" * 20
OURS = {
    "Features": ["cache/features/store-1.sqlite", "cache/features/store-1.sqlite-journal"],
    "Encoders": [f"cache/encoders/{HEX}.tensors", "cache/encoders/.123.partial"],
    "Layers": [
        f"cache/layers/{HEX}-3.safetensors",
        f"assets/ser/openai--whisper-tiny/{COMMIT}/part-0.safetensors",
    ],
    "Audio": [f"cache/unpacked/{HEX}/index.json", f"cache/unpacked/{HEX[::-1]}/000001-a.wav"],
    "Kernels": [f"cache/kernels/audio_{COMMIT}/speech.f-1.py311.{end}" for end in ("nbi", "1.nbc")],
    "Filters": [f"cache/filters/mel-{HEX}.npz", f"cache/filters/.{HEX}.partial"],
    "Fonts": ["cache/fonts/fontlist-v390.json", f"cache/fonts/fontconfig/{HEX}-le64.cache-8"],
}
THEIRS = [
    *(f"cache/{name}" for name in ("notes.txt", "features/mine.sqlite", "fonts/Arial.ttf")),
    *(f"cache/encoders/{name}" for name in ("my-model.pt", "model.onnx", f"mine/{HEX}.onnx")),
    *(f"cache/unpacked/{name}" for name in ("mine/000001-a.wav", f"{HEX}/notes.txt")),
    "cache/layers/model.safetensors",
    "cache/kernels/mine/a.nbi",
    "cache/filters/mel-mine.npz",
    f"assets/datasets/a/{COMMIT}/part-0.safetensors",
    "elsewhere/000001-a.wav",
]


def test_all_of_sers_files_are_counted_and_cleared_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    ours = [name for names in OURS.values() for name in names]
    for name in (*ours, *THEIRS):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(100_000))
    links = {f"unpacked/{'f' * 32}": "elsewhere", f"encoders/{HEX}.onnx": THEIRS[-1]}
    for name, target in links.items():
        (tmp_path / "cache" / name).symlink_to(tmp_path / target)

    lines = run_ser("cache").stdout.splitlines()[1:]
    assert [line.split()[:2] for line in lines] == [[f"{title}:", "0.2"] for title in OURS]
    assert "Freed 1.4 MB" in run_ser("cache", "--clear").stderr
    assert [name for name in (*ours, *THEIRS) if (tmp_path / name).exists()] == THEIRS
    assert all((tmp_path / "cache" / name).is_symlink() for name in links)
    assert not (tmp_path / "cache/unpacked" / HEX[::-1]).exists()


def test_a_linked_folder_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path))
    (tmp_path / "elsewhere").mkdir()
    (kept := tmp_path / f"elsewhere/{HEX}.onnx").touch()
    (tmp_path / "encoders").symlink_to(kept.parent)
    run_ser("cache", "--clear")
    assert kept.exists()


PAUSING = f"""
import numpy as np
from ser.features.whisper import Whisper, graph

def pause():
    print("paused", flush=True)
    input()

def write_graph(*arguments, real=graph.write_graph):
    pause()
    real(*arguments)
    pause()

graph.write_graph = write_graph
encoder = Whisper({NAME!r}, (2,))
encoder.weights_digest
pause()
print(encoder.extract([np.ones(16_000, np.float32)])[0].shape, flush=True)
input()
"""


@pytest.mark.parametrize("killed", [False, True])
def test_a_clear_spares_the_encoder_of_a_running_command(tmp_path, monkeypatch, killed):
    monkeypatch.setenv("SER_CACHE", str(tmp_path))
    with serving(synthetic_checkpoint()) as hub:
        environment = os.environ | {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        program = [sys.executable, "-c", PAUSING]
        with subprocess.Popen(program, env=environment, text=True, **pipes) as command:
            while (line := command.stdout.readline()) == "paused\n":
                hub.files = {}  # so nothing can be fetched again
                assert "which a running command needs" in run_ser("cache", "--clear").stderr
                print(file=command.stdin, flush=True)
            assert line == "(64,)\n"
            if killed:
                command.kill()
            command.communicate("\n")
    run_ser("cache", "--clear")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["claiming.lock"]
