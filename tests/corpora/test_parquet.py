"""Hugging Face datasets in Parquet. Their audio is synthetic."""

import json
import re
import shutil
import sys
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from support import EMOTIONS, QUICK, refusal, results_in, rows_of, run_ser, write_corpus

from ser.corpora import read_manifest
from ser.runtime import limits
from ser.runtime.errors import SerError

FEATURES = {"audio": {"_type": "Audio"}, "label": {"names": EMOTIONS, "_type": "ClassLabel"}}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "unpacked"


def write_shard(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = {"huggingface": json.dumps({"info": {"features": FEATURES}})}
    pq.write_table(pa.Table.from_pylist(rows).replace_schema_metadata(metadata), path, **options)


def clip(path, content=b"fLaC", label=0, **more):
    return {"audio": {"bytes": content, "path": path}, "label": label, **more}


def test_shards_give_class_names_and_a_split(tmp_path, cache):
    shards = {
        "train-00000-of-00002": 0,
        "train-00001-of-00002": 1,
        "validation-00000-of-00001": 2,
        "test-00000-of-00002": 0,
        "test-00001-of-00002": 1,
    }
    for name, label in shards.items():
        rows = [clip("a.flac", name.encode(), label, file="/x/y.wav"), clip("b.flac", label=-1)]
        write_shard(tmp_path / f"set/data/{name}.parquet", rows)
    manifest = read_manifest(tmp_path / "set")
    assert {row.file: (row.label, row.path.read_text()) for row in manifest.usable} == {
        f"data/{name}.parquet/a.flac": (EMOTIONS[label], name) for name, label in shards.items()
    }
    assert [row.split for row in manifest.usable] == ["test", "test", "train", "train", "dev"]
    assert {row.speaker for row in manifest.usable} == {None}
    assert len(manifest.left_out["no label in the table"]) == 5
    pooled = read_manifest(tmp_path / "set", columns={"split": None})
    assert {row.split for row in pooled.usable} == {None}


def test_every_row_keeps_its_own_audio_whatever_its_path(tmp_path, cache):
    names = {
        "a.wav": "a.wav",
        "./a.wav": "a-row2.wav",
        "A.wav": "A.wav",
        None: "row4.flac",
        "../../../out.wav": "out.wav",
        str(tmp_path / "abs.wav"): "abs.wav",
        "C:\\x\\win.wav": "win.wav",
        "..": "row8.flac",
        "index.json": "index.json",
        "n\0l/" + "é" * 300 + ".wav": "n_l/" + "é" * 300 + ".wav",
    }
    write_shard(tmp_path / "set/x.parquet", [clip(p, f"fLaC{p}".encode()) for p in names])
    found = {row.file: row.path.read_bytes() for row in read_manifest(tmp_path / "set").usable}
    assert found == {f"x.parquet/{name}": f"fLaC{p}".encode() for p, name in names.items()}
    (folder,) = cache.iterdir()
    assert re.fullmatch("[0-9a-f]{32}", folder.name)
    written = {path for path in tmp_path.rglob("*") if path.is_file() and path.parent != folder}
    assert written - set(tmp_path.glob("cache/locks/*")) == {tmp_path / "set/x.parquet"}


def test_rows_with_only_a_path_or_with_samples(tmp_path, cache):
    write_shard(tmp_path / "set/data/x.parquet", [clip("a.wav"), clip("/old/b.wav", None, 1)])
    samples = {"array": [0.0, 0.5], "sampling_rate": 8_000}
    write_shard(tmp_path / "set/data/y.parquet", [{"audio": samples, "label": 2}])
    (tmp_path / "set/b.wav").touch()
    loose, packed, sampled = read_manifest(tmp_path / "set").usable
    assert (loose.path, loose.label, packed.label) == (tmp_path / "set/b.wav", "neutral", "anger")
    signal, rate = soundfile.read(sampled.path)
    assert (signal.tolist(), rate) == ([0, 0.5], 8_000)


def test_the_rows_give_the_labels_and_public_names_the_speakers(tmp_path, cache):
    write_shard(tmp_path / "set/x.parquet", [clip("03a01Wa.wav", label=2), clip("08a01Ta.wav")])
    found = [(row.label, row.speaker) for row in read_manifest(tmp_path / "set").usable]
    assert found == [("sadness", "03"), ("anger", "08")]


def test_a_table_in_parquet(tmp_path):
    (tmp_path / "a.wav").touch()
    columns = {
        "file_name": ["a.wav"],
        "custom": [{"emotion": "sad"}],
        "start": pa.array([1_500_000_000], pa.duration("ns")),
        "arousal": pa.array([4.2], pa.float32()),
        "embedding": [[0.1, 0.2]],
    }
    pq.write_table(pa.table(columns), tmp_path / "metadata.parquet")
    for tables in ([], [tmp_path / "metadata.parquet"]):
        (row,) = read_manifest(tmp_path, tables=tables).usable
        assert (row.label, row.start, row.columns) == ("sad", 1.5, {"arousal": "4.2"})


def test_what_cannot_be_read_names_the_cause(tmp_path, cache, monkeypatch):
    def refused(cause):
        with pytest.raises(SerError, match=cause):
            read_manifest(shard.parent, tables=[shard])

    write_shard(shard := tmp_path / "set/x.parquet", [clip("a.wav", label=7)])
    refused("has the class 7")
    write_shard(shard, [clip("a.wav", text="x" * 2_000)])
    monkeypatch.setattr(limits, "TABLE_BYTES", 1_000)
    refused("the limit for a table")
    shard.write_bytes(shard.read_bytes()[:-9])
    refused("not a whole Parquet file")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    refused("the parquet extra")


def test_audio_is_unpacked_whole_or_not_at_all(tmp_path, cache, monkeypatch):
    write_shard(tmp_path / "set/x.parquet", [clip("a.wav"), clip("b.wav")])

    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", full)
        with pytest.raises(SerError, match="No space left"):
            read_manifest(tmp_path / "set")
    assert not list(cache.iterdir())
    read_manifest(tmp_path / "set").usable[0].path.unlink()
    assert read_manifest(tmp_path / "set").usable[0].path.read_bytes() == b"fLaC"


def test_audio_is_unpacked_a_little_at_a_time(tmp_path, cache, monkeypatch):
    rows = [clip(f"{n}.wav", np.random.default_rng(n).bytes(100_000)) for n in range(300)]
    write_shard(tmp_path / "set/x.parquet", rows, write_batch_size=4, use_dictionary=False)
    held, before = [], pa.total_allocated_bytes()
    monkeypatch.setattr(Path, "write_bytes", lambda *_: held.append(pa.total_allocated_bytes()))
    assert len(read_manifest(tmp_path / "set").usable) == 300
    assert max(held) - before < 10_000_000


def test_every_command_takes_such_a_dataset(finished_run, scratch):
    for speaker in sorted(write_corpus(scratch / "loose", seed=1).iterdir()):
        rows = [
            clip(path.name, path.read_bytes(), EMOTIONS.index(path.parent.name), actor=speaker.name)
            for path in sorted(speaker.glob("*/*.wav"))
        ]
        rows[0]["label"] = 1  # so that the report has a mistake to play
        write_shard(scratch / f"set/{speaker.name}.parquet", rows)
    assert "48 usable" in run_ser("inspect", "set").stdout
    run_ser("run", "set", *QUICK)
    assert {row["status"] for row in rows_of(Path("ser-run/manifest.csv"))} == {"ok"}
    page = next(Path("ser-run").rglob("*.html")).read_text(encoding="utf-8")
    players = re.findall(r'src="(file:[^"#]+)', page)
    assert players
    assert all(Path(url2pathname(urlparse(url).path)).is_file() for url in players)

    run_ser("evaluate", "set", "--model", finished_run / "model.ser", "-o", "scored")
    assert results_in("scored")["corpus"]["path"] == str(scratch / "set")
    predicted = run_ser("predict", "set", "-o", finished_run, "--whole", "--format", "csv")
    assert len(rows_of(predicted.stdout)) == 48
    assert "folder of its dataset" in refusal("inspect", "set/speaker0.parquet")

    manifest = Path("ser-run/manifest.csv").read_text()
    shutil.rmtree("set")  # its features are stored
    run_ser("train", "--set", "select.drop=30")
    assert Path("ser-run/manifest.csv").read_text() == manifest
