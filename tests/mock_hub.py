"""A stand-in for Hugging Face on the loopback interface, and a synthetic encoder to serve."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import safetensors.numpy

NAME, COMMIT = "someone/whisper-synthetic", "c0" * 20


def synthetic_checkpoint(width=32, layers=3):
    """The files of a very small Whisper with random weights, by name."""
    shapes = {"conv1": (width, 80, 3), "conv2": (width, width, 3), "embed_positions": (1500, width)}
    for layer in range(layers):
        shapes |= {
            f"layers.{layer}.self_attn.{p}_proj": (width, width) for p in ("q", "k", "v", "out")
        }
        shapes |= {f"layers.{layer}.{p}_layer_norm": (width,) for p in ("self_attn", "final")}
        shapes |= {f"layers.{layer}.{p}": (width, width) for p in ("fc1", "fc2")}
    random = np.random.default_rng(0)
    tensors = {"model.decoder.embed_tokens.weight": np.zeros((5000, width), np.float32)}
    for name, shape in shapes.items():
        tensors[f"model.encoder.{name}.weight"] = random.standard_normal(shape, np.float32) / 10
        tensors[f"model.encoder.{name}.bias"] = random.standard_normal(shape[0], np.float32) / 10
    config = {
        "model_type": "whisper",
        "d_model": width,
        "encoder_attention_heads": 2,
        "encoder_layers": layers,
        "num_mel_bins": 80,
    }
    return {
        "config.json": json.dumps(config).encode(),
        "model.safetensors": safetensors.numpy.save(tensors),
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.asked.append((self.path, self.headers))
        if hub.answers and (answer := hub.answers.pop(0)):
            return self.answer(*answer)
        content = hub.files.get(self.path.rpartition("/")[2])
        if "/resolve/" not in self.path or content is None:
            return self.answer(404, {"X-Error-Code": "EntryNotFound"})
        headers = {"X-Repo-Commit": COMMIT, "ETag": '"0"'}
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not wanted or hub.ignores_range:
            return self.answer(200, headers, content)
        first, last = map(int, wanted.groups())
        headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
        self.answer(206, headers, content[first : last + 1])

    do_HEAD = do_GET

    def answer(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):  # the client had enough
                self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(files, tls=None):
    """A server of `files`, with no `/api`. It records each path and its headers in `asked`.

    Each of `answers` is (status, headers[, content]) for one request, or None for the usual one.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.files, hub.asked, hub.answers, hub.ignores_range = files, [], [], False
        hub.url = f"{'https' if tls else 'http'}://127.0.0.1:{hub.server_port}"
        if tls:
            hub.socket = tls.wrap_socket(hub.socket, server_side=True)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
