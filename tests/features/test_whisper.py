import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import filelock
import ml_dtypes
import numpy as np
import onnxruntime
import pytest
import safetensors.numpy
from support import EMOTIONS, run_ser, speech

from ser.audio import RATE
from ser.audio.speech import prepare
from ser.features.whisper import Whisper, encoder, prepared
from ser.runtime.errors import SerError

CLIPS = [prepare(speech(emotion, voice)) for emotion in EMOTIONS for voice in (0, 3)]


@pytest.fixture(autouse=True)
def _as_in_a_new_process():
    prepared.find_weights.cache_clear()
    prepared._session.cache_clear()


def features(source, clips=CLIPS, **settings):
    return np.array(Whisper(str(source), (1, 2), **settings).extract(clips))


def error(found, expected):
    """In the features' deviations across the clips."""
    return np.sqrt(np.mean((found - expected) ** 2) / expected.var(axis=0).mean())


@pytest.mark.parametrize("seconds", [1.3, 1.31, 30])
def test_layers_match_transformers(tiny_whisper, seconds):
    if not os.environ.get("CI"):
        pytest.importorskip("transformers", reason="needs the peers extra")
    import torch
    import transformers

    signal = np.resize(speech(), int(seconds * RATE))
    features = transformers.WhisperFeatureExtractor()(
        signal, sampling_rate=RATE, padding="do_not_pad", return_tensors="pt"
    ).input_features
    theirs = transformers.WhisperModel.from_pretrained(tiny_whisper).encoder.eval()
    with torch.inference_mode():
        x = torch.nn.functional.gelu(theirs.conv1(features))
        x = torch.nn.functional.gelu(theirs.conv2(x)).transpose(1, 2)
        x = x + theirs.embed_positions.weight[: x.shape[1]]
        expected = [x := layer(x, None) for layer in theirs.layers[:3]]

    mel = encoder.log_mel(signal, 80)
    np.testing.assert_allclose(mel, features[0].T, atol=1e-3)
    session = prepared.session(prepared.find_weights(tiny_whisper, 3), quantised=False)
    for ours, state in zip(session.run(None, {"mel": mel[None]}), expected, strict=True):
        np.testing.assert_allclose(ours, torch.layer_norm(state, [384]), atol=2e-3, rtol=2e-3)


def test_halving_keeps_every_second_frame_of_that_layer_as_it_was(tiny_whisper):
    weights, mel = prepared.find_weights(tiny_whisper, 3), encoder.log_mel(CLIPS[0], 80)[None]
    whole, halved = (
        prepared.session(weights, quantised=False, halve_from=layer).run(None, {"mel": mel})
        for layer in (None, 2)
    )
    np.testing.assert_allclose(halved[0], whole[0], atol=1e-5)
    np.testing.assert_allclose(halved[1], whole[1][:, ::2], atol=1e-4)
    assert halved[2].shape == halved[1].shape

    settings = {"silence": 0.24, "precision": "float32"}
    exact = features(tiny_whisper, **settings)
    assert 0 < error(features(tiny_whisper, halve_from=2, **settings), exact) < 0.5


def test_halving_past_the_last_layer_is_not_passed_over():
    assert not list(Whisper(layers=(1, 2), halve_from=2).notes([]))
    assert "no effect" in next(Whisper(layers=(1, 2), halve_from=3).notes([]))


def test_eight_bits_stay_close_and_the_first_version_never_uses_them(tiny_whisper):
    exact = features(tiny_whisper, precision="float32")
    assert 0.001 < error(features(tiny_whisper), exact) < 0.3  # these clips vary little
    np.testing.assert_array_equal(features(tiny_whisper, version=1), exact)


def test_features_do_not_depend_on_the_batch(tiny_whisper):
    alone = [features(tiny_whisper, [clip])[0] for clip in CLIPS[::-1]]
    np.testing.assert_array_equal(features(tiny_whisper), alone[::-1])


EMULATED = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
numpy.save(sys.argv[2], session.run(["2"], {"mel": numpy.load(sys.argv[2])})[0])
"""


def test_a_processor_without_vnni_and_a_gpus_graph_give_the_same(tiny_whisper, tmp_path):
    if platform.machine() != "x86_64" or not (shutil.which("qemu-x86_64") or os.environ.get("CI")):
        pytest.skip("needs qemu-x86_64, on x86")
    weights, mel = prepared.find_weights(tiny_whisper, 2), encoder.log_mel(CLIPS[0], 80)[None]
    native, rounded = (
        onnxruntime.InferenceSession(prepared.prepare(weights, kind)).run(["2"], {"mel": mel})[0]
        for kind in ("int8", "rounded")
    )
    np.save(file := tmp_path / "array.npy", mel)
    graph = prepared.prepare(weights, "int8")
    command = "qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", EMULATED, graph, file
    subprocess.run(command, check=True, capture_output=True)
    rounding = np.std(native - rounded)
    assert rounding < 0.1
    assert np.std(np.load(file) - rounded) < 1.1 * rounding


def test_a_gpu_that_is_not_there_is_not_passed_over(tiny_whisper, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    for name, message in {"cuda": "onnxruntime-gpu", "gpu": "SER_DEVICE is 'gpu'"}.items():
        monkeypatch.setenv("SER_DEVICE", name)
        with pytest.raises(SerError, match=message):
            features(tiny_whisper)


def test_cuda_libraries_are_loaded_before_the_session(tiny_whisper, monkeypatch):
    calls, gpu = [], ["CUDAExecutionProvider"]
    opened = SimpleNamespace(get_providers=lambda: gpu)
    monkeypatch.setenv("SER_DEVICE", "cuda")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: gpu)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: calls.append("libraries"))
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda *_: calls.append("session") or opened
    )
    prepared.session(prepared.find_weights(tiny_whisper, 1), quantised=True)
    assert calls == ["libraries", "session"]


def test_a_python_without_onnxruntime_is_told_so(tiny_whisper, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(SerError, match="need the package onnxruntime"):
        features(tiny_whisper)


def test_a_read_only_cache_is_read_and_costs_only_time(tiny_whisper, empty_cache, monkeypatch):
    weights = prepared.find_weights(tiny_whisper, 1)
    graph = prepared.prepare(weights, "int8")
    before = sorted(empty_cache.rglob("*"))
    # Permissions would not stop root.
    monkeypatch.setattr(os, "access", lambda path, _: empty_cache not in Path(path).parents)
    assert prepared.prepare(weights, "int8") == graph
    assert prepared.prepare(weights, "float32").is_file()
    assert sorted(empty_cache.rglob("*")) == before


def test_a_suspended_preparation_is_not_waited_for(tiny_whisper, empty_cache, monkeypatch):
    monkeypatch.setattr(prepared, "_WAIT_SECONDS", 0)
    weights = prepared.find_weights(tiny_whisper, 1)
    graph = prepared.prepare(weights, "int8")
    graph.unlink()
    with filelock.FileLock(graph.with_suffix(".lock")):
        assert prepared.prepare(weights, "int8").is_file()


def test_long_audio_is_pooled_over_windows(tiny_whisper):
    halves = [np.resize(speech(emotion), 16 * RATE) for emotion in ("anger", "sadness")]
    first, second, both = features(
        tiny_whisper, [*halves, np.concatenate(halves)], pooling=("mean",)
    )
    np.testing.assert_allclose(both, (first + second) / 2, atol=1e-5)
    assert np.abs(first - second).max() > 0.1


def saved(tiny_whisper, folder, change=lambda tensors: tensors, shards=1, **config):
    folder.mkdir(exist_ok=True)
    whole = safetensors.numpy.load_file(Path(tiny_whisper, "model.safetensors"))
    tensors = change({key: value for key, value in whole.items() if "decoder" not in key})
    config = json.loads(Path(tiny_whisper, "config.json").read_text()) | config
    (folder / "config.json").write_text(json.dumps(config))
    homes = {key: f"model-{n % shards}.safetensors" for n, key in enumerate(tensors)}
    if shards == 1:
        homes = dict.fromkeys(tensors, "model.safetensors")
    else:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
    for home in set(homes.values()):
        shard = {key: value for key, value in tensors.items() if homes[key] == home}
        safetensors.numpy.save_file(shard, folder / home)
    return folder


def as_type(kind):
    return lambda tensors: {key: value.astype(kind) for key, value in tensors.items()}


@pytest.mark.parametrize(
    ("how", "tolerance"),
    [
        ({"shards": 3}, 0),
        ({"change": lambda t: {k.removeprefix("model.encoder."): v for k, v in t.items()}}, 0),
        ({"change": lambda t: {k.removeprefix("model."): v for k, v in t.items()}}, 0),
        ({"change": as_type(ml_dtypes.bfloat16)}, 0.05),
    ],
)
def test_other_kinds_of_checkpoint_load(tiny_whisper, tmp_path, how, tolerance):
    found, expected = (
        features(source, precision="float32")
        for source in (saved(tiny_whisper, tmp_path, **how), tiny_whisper)
    )
    assert error(found, expected) <= tolerance


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"model_type": "wav2vec2"}, "its type is wav2vec2"),
        ({"encoder_layers": 1}, r"asks for layer 2, but .* has 1"),
        ({"change": as_type(np.int8)}, "it is quantised"),
        ({"change": lambda t: {k: v for k, v in t.items() if "conv" in k}}, "some of its layers"),
        ({"change": lambda t: {k: v for k, v in t.items() if "1.fc2" not in k}}, "no layers.1.fc2"),
        ({"num_mel_bins": 128}, "don't have the sizes"),
        ({"encoder_attention_heads": 7}, "don't have the sizes"),
    ],
)
def test_a_refusal_names_the_true_cause(tiny_whisper, tmp_path, how, cause):
    with pytest.raises(SerError, match=cause):
        features(saved(tiny_whisper, tmp_path, **how))


def test_weights_that_change_in_their_folder_are_noticed(tiny_whisper, tmp_path):
    before = prepared.find_weights(str(saved(tiny_whisper, tmp_path)), 1).digest
    prepared.find_weights.cache_clear()
    saved(tiny_whisper, tmp_path, lambda tensors: {k: -v for k, v in tensors.items()})
    assert prepared.find_weights(str(tmp_path), 1).digest != before


@pytest.mark.parametrize("suffix", ["onnx", "tensors", "json"])
def test_a_damaged_prepared_encoder_is_built_again(tiny_whisper, empty_cache, suffix):
    expected = features(tiny_whisper)
    prepared.find_weights.cache_clear()
    prepared._session.cache_clear()
    (path,) = empty_cache.glob(f"encoders/*.{suffix}")
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"0" * 20)
    np.testing.assert_array_equal(features(tiny_whisper), expected)
    assert prepared.find_weights(tiny_whisper, 2).digest.count("0") < 20
    assert "Encoders: 0.0 MB" not in run_ser("cache").stdout
    assert "Encoders: 0.0 MB" in run_ser("cache", "--clear").stdout


def test_only_the_layers_in_use_are_fetched_and_they_are_the_publishers(tiny_whisper, tmp_path):
    program = (
        "import logging, sys; logging.basicConfig(level=logging.INFO)\n"
        "from ser.features.whisper import Whisper\n"
        "print(Whisper('openai/whisper-tiny', (int(sys.argv[1]),)).weights_digest)"
    )

    def fetch(layer, cache, **more):
        places = {"HF_HOME": str(tmp_path / "hub"), "SER_CACHE": str(tmp_path / cache)}
        others = {k: v for k, v in os.environ.items() if not k.endswith("_CACHE")}
        command = sys.executable, "-c", program, str(layer)
        return subprocess.run(command, env=others | places | more, capture_output=True, text=True)

    first = fetch(2, "a")
    assert first.stdout.strip() == prepared.find_weights(tiny_whisper, 2).digest, first.stderr
    assert "Downloading 19 MB of openai/whisper-tiny" in first.stderr
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.safetensors")) < 20e6
    assert not (tmp_path / "hub").exists()
    shutil.rmtree(tmp_path / "a/encoders")
    assert fetch(2, "a", HF_HUB_OFFLINE="1").stdout == first.stdout
    assert "To work offline, copy config.json" in fetch(3, "a", HF_HUB_OFFLINE="1").stderr
