"""Sound that arrives as bytes, a few at a time: raw samples, or WAV or AU from a pipe."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from ser.audio.pcm import PcmDecoder, PcmFormat
from ser.audio.sequential import Source, read_header, read_samples
from ser.audio.signatures import HEAD_BYTES, container_of
from ser.audio.sound import Sound
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError, suggest

ENCODINGS = {"s16le": "PCM_16", "f32le": "FLOAT", "mulaw": "ULAW", "alaw": "ALAW"}

_CONVERT = "Name it as a file, or pipe it through `ffmpeg -i - -f wav -`"


@dataclass(frozen=True)
class RawFormat:
    rate: int
    encoding: str = "s16le"
    channels: int = 1

    def __post_init__(self) -> None:
        if self.encoding not in ENCODINGS:
            raise SerError(f"No encoding '{self.encoding}'. {suggest(self.encoding, ENCODINGS)}")
        if not 4_000 <= self.rate <= 768_000:
            raise SerError(
                f"The rate is in hertz, from 4,000 to 768,000. It cannot be {self.rate}."
            )
        if not 1 <= self.channels <= 64:
            raise SerError(f"A stream has 1 to 64 channels, not {self.channels}.")


class RawDecoder:
    """Decodes bytes that are said to be raw samples, and notices if they are a container."""

    def __init__(self, raw: RawFormat) -> None:
        self.container: str | None = None  # its name, once enough bytes have come to tell
        self._head = b""
        self._decoder = PcmDecoder(PcmFormat(raw.rate, raw.channels, ENCODINGS[raw.encoding]))

    def push(self, content: bytes) -> Array:
        """The frames that these bytes complete: frames x channels, float32."""
        if self.container is None and len(self._head) < HEAD_BYTES:
            self._head += content[: HEAD_BYTES - len(self._head)]
            self.container = container_of(self._head)
        return self._decoder.push(content)


def open_stream(pipe: io.BufferedIOBase, raw: RawFormat | None) -> Sound:
    """Open a pipe. Its blocks are whatever has arrived, so nothing waits for more than it needs."""
    source = Source(pipe)
    if not source.peek(1):
        raise AudioError("empty: nothing came")
    if raw:
        return Sound(raw.rate, raw.channels, _raw_blocks(source, raw))
    if header := read_header(source):
        return Sound(header.form.rate, header.form.channels, read_samples(source, header))
    if container := container_of(source.peek(HEAD_BYTES)):
        raise AudioError(f"not WAV or AU: it is {container}. {_CONVERT}")
    raise AudioError("not WAV or AU: for raw samples give --rate, and convert anything else")


def _raw_blocks(source: Source, raw: RawFormat) -> Iterator[Array]:
    decoder = RawDecoder(raw)
    for content in source.arriving():
        block = decoder.push(content)
        if decoder.container in ("WAV", "AU"):
            raise AudioError(
                f"not raw samples: it has a header. For {decoder.container}, leave out --rate"
            )
        if decoder.container:
            raise AudioError(
                f"not raw samples: it is {decoder.container}. {_CONVERT}, and leave out --rate"
            )
        if len(block):
            yield block
