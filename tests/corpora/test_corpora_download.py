"""The download, against a server on the loopback interface only."""

import hashlib
import io
import threading
import wave
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ser.corpora import emodb_download as download
from ser.corpora.emodb_download import download_emodb
from ser.runtime.errors import SerError


def wav(samples, rate=16_000):
    with wave.open(out := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        sound.writeframes(samples)
    return out.getvalue()


def archive(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return out.getvalue()


TINY = {"wav/03a01Fa.wav": wav(b"abcd"), "wav/08a01Wa.wav": wav(b"efgh")}


@pytest.fixture
def tiny_release(monkeypatch):
    monkeypatch.setattr(download, "EMODB_FILES", 2)
    digest = hashlib.sha256(b"03a01Fa.wavabcd08a01Wa.wavefgh").hexdigest()
    monkeypatch.setattr(download, "_DIGEST", digest)


@pytest.fixture
def server(monkeypatch):
    """Serves `server.pages`, records `server.asked`, and stands in for the default addresses."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            if not self.headers["User-Agent"].startswith("ser/"):
                return self.send_error(403)
            if server.busy:
                self.send_response(server.busy.pop())
                self.send_header("Retry-After", "0")
                return self.end_headers()
            if (page := server.pages.get(self.path)) is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(page) + (self.path == "/cut")))
            self.end_headers()
            self.wfile.write(page)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked, server.busy = {}, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "URLS", (f"{server.url}/first", f"{server.url}/second"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_real_corpus_verifies(shared_data, server, tmp_path):
    released = {path.name: path.read_bytes() for path in (shared_data / "emodb/wav").iterdir()}
    server.pages["/first"] = archive({f"emodb/wav/{name}": data for name, data in released.items()})
    assert {path.name: path.read_bytes() for path in download_emodb(tmp_path).iterdir()} == released


def test_mirrors_extra_members_and_a_second_run(tiny_release, server, tmp_path):
    extras = {"../escape.txt": b"x", "lar/03a01Fa.wav": b"x", "wav/readme.txt": b"x"}
    server.pages["/second"] = archive(TINY | extras)
    for _ in range(2):
        assert download_emodb(tmp_path / "db") == tmp_path / "db/wav"
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")}
    assert written == {"db", "db/wav", *(f"db/{name}" for name in TINY)}
    assert server.asked == ["/first", "/second"]


def test_a_busy_host_is_asked_again(tiny_release, server, tmp_path):
    server.pages["/first"], server.busy = archive(TINY), [429, 503]
    assert len(list(download_emodb(tmp_path).iterdir())) == 2
    assert server.asked == ["/first"] * 3


@pytest.mark.parametrize(
    ("path", "page", "message"),
    [
        ("/gone", None, "404"),
        ("/cut", archive(TINY), "stopped after"),
        ("/page", b"<html>", "not a readable ZIP"),
        ("/few", archive({"03a01Fa.wav": wav(b"abcd")}), "EMO-DB has 2"),
        ("/cropped", archive(TINY | {"wav/03a01Fa.wav": wav(b"ab")}), "differ"),
        ("/rate", archive(TINY | {"wav/03a01Fa.wav": wav(b"abcd", 8000)}), "03a01Fa.wav is not"),
        ("/large", bytes(2000), "far larger"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_copy_leaves_nothing(
    tiny_release, server, tmp_path, monkeypatch, path, page, message
):
    monkeypatch.setattr(download, "_MAX_BYTES", 1000)
    server.pages = {path: page, "/first": archive(TINY)}
    with pytest.raises(SerError, match=message):
        download_emodb(tmp_path / "db", server.url + path)
    assert (server.asked, list(tmp_path.iterdir())) == ([path], [])


def test_a_full_disk_leaves_nothing(tiny_release, server, tmp_path, monkeypatch):
    def write(path, content, real=download.write_atomically):
        if path.parent.exists():
            raise OSError(28, "No space left on device")
        real(path, content)

    monkeypatch.setattr(download, "write_atomically", write)
    server.pages["/first"] = archive(TINY)
    with pytest.raises(SerError, match="No space"):
        download_emodb(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_the_users_files_are_left_alone(tiny_release, server, tmp_path):
    (tmp_path / "wav").mkdir()
    (mine := tmp_path / "wav/03a01Fa.wav").write_bytes(b"mine")
    with pytest.raises(SerError, match="left as it is"):
        download_emodb(tmp_path)
    assert (mine.read_bytes(), server.asked) == (b"mine", [])
