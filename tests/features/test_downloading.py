"""Encoders' downloads, against servers on the loopback interface only."""

import json
import os
import shutil
import ssl
import subprocess
import sys
import time
from email.utils import formatdate
from pathlib import Path

import pytest
import safetensors.numpy
from huggingface_hub import constants
from mock_hub import COMMIT, NAME, serving, synthetic_checkpoint

from ser.features.whisper import prepared
from ser.runtime.errors import SerError

TINY = "openai/whisper-tiny"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A mirror, and a user who has downloaded nothing. `hub.waits` are the seconds slept."""
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_TOKEN", "synthetic-token")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE"):
        monkeypatch.setattr(constants, name, str(tmp_path / name))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    with serving(synthetic_checkpoint()) as hub:
        hub.waits = []
        monkeypatch.setattr(time, "sleep", hub.waits.append)
        point_at(hub, monkeypatch)
        yield hub


def point_at(server, monkeypatch):
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


def digest_of(source, depth=2):
    """As a new process would find it."""
    return prepared.find_weights.__wrapped__(str(source), depth).digest


@pytest.fixture
def expected(hub, tmp_path):
    """The digest of the synthetic encoder, read from a folder."""
    (folder := tmp_path / "local").mkdir()
    for name, content in hub.files.items():
        (folder / name).write_bytes(content)
    return digest_of(folder)


@pytest.fixture
def real_tiny(hub, tiny_whisper):
    hub.files = {name: Path(tiny_whisper, name).read_bytes() for name in hub.files}


def damage(path):
    content = bytearray(path.read_bytes())
    content[-100] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("ignores_range", [False, True])
def test_a_mirror_without_an_api_works(hub, expected, ignores_range):
    hub.ignores_range = ignores_range
    assert digest_of(NAME) == expected
    paths = [path for path, _ in hub.asked]
    assert paths[0] == f"/{NAME}/resolve/main/config.json"
    # The header's length, the header and three parts; or else one pass through the file.
    requests = 1 if ignores_range else 5
    assert paths[1:] == [f"/{NAME}/resolve/{COMMIT}/model.safetensors"] * requests


def test_shards_are_read(hub, expected):
    tensors = safetensors.numpy.load(hub.files.pop("model.safetensors"))
    homes = {key: f"{number % 2}.safetensors" for number, key in enumerate(tensors)}
    for home in set(homes.values()):
        hub.files[home] = safetensors.numpy.save({k: tensors[k] for k in homes if homes[k] == home})
    hub.files["model.safetensors.index.json"] = json.dumps({"weight_map": homes}).encode()
    assert digest_of(NAME) == expected


def test_requests_tell_only_sers_version_and_the_token_stays_with_the_hub(
    hub, expected, monkeypatch
):
    with serving(hub.files) as elsewhere:
        hub.answers = [(302, {"Location": f"{elsewhere.url}/resolve/config.json"})]
        assert digest_of(NAME) == expected
    assert "Authorization" not in elsewhere.asked[0][1]
    for _, headers in hub.asked:
        assert headers["Authorization"] == "Bearer synthetic-token"
        assert headers["User-Agent"] == f"ser/{sys.modules['ser'].__version__}"


def test_a_busy_host_is_asked_again_when_it_says(hub, expected):
    hub.answers = [
        (429, {"Retry-After": "7"}),
        (429, {"RateLimit": '"resolvers";r=0;t=55'}),
        *[None] * 3,
        (503, {}),
        (503, {"Retry-After": formatdate(time.time() + 100, usegmt=True)}),
    ]
    assert digest_of(NAME) == expected
    assert hub.waits == [7, 55, 1, pytest.approx(80, abs=20)]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([(503, {})] * 6, "answered 503 Service Unavailable, 6 times"),
        ([(429, {"Retry-After": "3600"})], "429 Too Many Requests, and asks for a wait of 3,600 s"),
        ([(401, {"X-Error-Code": "GatedRepo"})], "it is gated.*HF_TOKEN"),
        ([None, (403, {"X-Error-Code": "GatedRepo"})], "it is gated"),
        ([(401, {})], "no such repository"),
        ([(404, {"X-Error-Code": "RevisionNotFound"})], "no such revision"),
        ([(403, {})], "answered 403 Forbidden"),
        ([(200, {}, b"<html>Log in")], "is not its config.json"),
        ([None, (200, {}, b"<html>Log in")], "is not a safetensors file"),
        ([None, (404, {}), (404, {})], "has no safetensors file"),
        ([None, (200, {"Content-Length": 99}, b"cut")], "stopped after 3 bytes"),
        ([None, (206, {"Content-Range": "bytes 8-15/99"}, bytes(8))], "another range"),
    ],
)
def test_a_failure_names_its_cause_and_is_not_remembered(hub, expected, answers, cause):
    hub.answers = list(answers)
    with pytest.raises(SerError, match=cause):
        digest_of(NAME)
    assert len(hub.asked) == len(answers)
    assert digest_of(NAME) == expected


def test_a_socks_proxy_without_its_package_is_named(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("ALL_PROXY", hub.url.replace("http", "socks5"))
    with pytest.raises(SerError, match="SOCKS proxy needs a package: pip install socksio"):
        digest_of(NAME)


def test_an_untrusted_certificate_is_named_and_can_be_trusted(hub, expected, tmp_path, monkeypatch):
    if not (shutil.which("openssl") or os.environ.get("CI")):
        pytest.skip("needs openssl")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=a"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with serving(hub.files, tls) as secure:
        point_at(secure, monkeypatch)
        with pytest.raises(SerError, match=r"certificate of 127.0.0.1 is not trusted.*SSL_CERT"):
            digest_of(NAME)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert digest_of(NAME) == expected


def test_a_full_disk_is_named(hub, monkeypatch, tmp_path):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SerError, match=r"Cannot save the layers .* No space left on device"):
        digest_of(NAME)
    assert list(tmp_path.glob("cache/layers/*")) == []


def test_a_damaged_layer_alone_is_fetched_again(hub, expected, tmp_path):
    digest_of(NAME)
    shutil.rmtree(tmp_path / "cache/encoders")
    damage(*tmp_path.glob("cache/layers/*-1.safetensors"))
    hub.asked.clear()
    assert digest_of(NAME) == expected
    assert len(hub.asked) == 3  # two for the header


@pytest.mark.parametrize("file", ["config.json", "model.safetensors"])
def test_a_pinned_encoder_must_be_the_published_one(hub, real_tiny, tmp_path, file):
    content = bytearray(hub.files[file])
    if file == "config.json":
        content += b" "
    else:
        content[-100] ^= 1  # in the last layer
        content[-1_000_000] ^= 1
    hub.files[file] = bytes(content)
    with pytest.raises(SerError, match=r"is not its config.json|differ from the published"):
        digest_of(TINY, 4)
    assert list(tmp_path.glob("cache/layers/*-4.safetensors")) == []


def test_layers_that_0_2_0_downloaded_are_used_unless_damaged(hub, real_tiny, tiny_whisper):
    folder = Path(constants.HF_ASSETS_CACHE, "ser/openai--whisper-tiny", Path(tiny_whisper).name)
    folder.mkdir(parents=True)
    tensors = safetensors.numpy.load(hub.files["model.safetensors"])
    prefixes = [("conv", "embed_positions"), "layers.0.", "layers.1."]
    for number, prefix in enumerate(prefixes):
        keys = [key for key in tensors if key.removeprefix("model.encoder.").startswith(prefix)]
        part = {key: tensors[key] for key in keys}
        safetensors.numpy.save_file(part, folder / f"part-{number}.safetensors")
    damage(folder / "part-2.safetensors")
    assert digest_of(TINY) == digest_of(tiny_whisper)
    assert len(hub.asked) == 4  # the config, two for the header, and the damaged layer


def test_another_architecture_is_refused_before_its_weights_are_asked_for(hub):
    hub.files["config.json"] = b'{"model_type": "hubert"}'
    with pytest.raises(SerError, match="its type is hubert"):
        digest_of("nobody/nothing@v2")
    assert [path for path, _ in hub.asked] == ["/nobody/nothing/resolve/v2/config.json"]
