"""Sound that arrives as bytes, a few at a time: raw samples, or a WAV file from a pipe."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soundfile

from ser.audio.containers import is_placeholder
from ser.audio.sound import Sound
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError, suggest

ENCODINGS = {"s16le": "PCM_16", "f32le": "FLOAT", "mulaw": "ULAW", "alaw": "ALAW"}

_WIDTHS = {
    "PCM_U8": 1,
    "ULAW": 1,
    "ALAW": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}
_LONGEST_HEADER = 2**20
_CONTAINERS = (
    b"RIFF",
    b"RF64",
    b"fLaC",
    b"OggS",
    b"ID3\x03",
    b"ID3\x04",
    b"\x1aE\xdf\xa3",
    b".snd",
)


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

    def decoder(self) -> "RawDecoder":
        return RawDecoder(ENCODINGS[self.encoding], self.channels)


class RawDecoder:
    """`subtype` is libsndfile's name for the samples. A frame may be split between two pushes."""

    def __init__(self, subtype: str, channels: int) -> None:
        self._subtype, self._channels, self._rest = subtype, channels, b""

    def push(self, content: bytes) -> Array:
        """Frames x channels, float32."""
        content = self._rest + content
        whole = len(content) - len(content) % (_WIDTHS[self._subtype] * self._channels)
        self._rest = content[whole:]
        if not whole:
            return np.zeros((0, self._channels), np.float32)
        raw = {"format": "RAW", "endian": "LITTLE", "samplerate": 1, "channels": self._channels}
        return soundfile.read(
            io.BytesIO(content[:whole]),
            dtype="float32",
            always_2d=True,
            subtype=self._subtype,
            **raw,
        )[0]


def open_stream(pipe: io.BufferedIOBase, raw: RawFormat | None) -> Sound:
    """Its blocks are whatever has arrived, so nothing waits for more than it needs."""
    if not (head := pipe.read(12)):
        raise AudioError("empty: nothing came")
    if raw:
        if head.startswith(_CONTAINERS):
            raise AudioError("not raw samples: it has a header. For WAV, leave out --rate")
        return Sound(raw.rate, raw.channels, _blocks(pipe, raw.decoder(), head, None))
    if head[:4] not in (b"RIFF", b"RF64") or head[8:] != b"WAVE":
        raise AudioError("not WAV: for raw samples give --rate, and convert anything else")
    about, length = _wav_header(pipe)
    if about.subtype not in _WIDTHS:
        raise AudioError(f"unreadable: a stream cannot hold {about.subtype_info}")
    decoder = RawDecoder(about.subtype, about.channels)
    return Sound(about.samplerate, about.channels, _blocks(pipe, decoder, b"", length))


def _wav_header(pipe: io.BufferedIOBase) -> tuple[soundfile._SoundFileInfo, int | None]:
    """What it says of the samples, and their length in bytes unless that is a placeholder."""
    described = b""
    while len(chunk := pipe.read(8)) == 8:
        length = int.from_bytes(chunk[4:], "little")
        if chunk[:4] == b"data":
            header = b"RIFF\xff\xff\xff\x7fWAVE" + described + b"data\0\0\0\0"
            unknown = is_placeholder(length)
            try:
                return soundfile.info(io.BytesIO(header)), None if unknown else length
            except soundfile.LibsndfileError as error:
                raise AudioError(f"unreadable: {error.error_string}") from error
        if length > _LONGEST_HEADER:
            break
        content = pipe.read(length + length % 2)
        described = chunk + content if chunk[:4] == b"fmt " else described
    raise AudioError("cut short: the WAV ends before its sound starts")


def _blocks(
    pipe: io.BufferedIOBase, decoder: RawDecoder, head: bytes, length: int | None
) -> Iterator[Array]:
    content, left = head, np.inf if length is None else length
    while True:
        if len(block := decoder.push(content)):
            yield block
        if not left or not (content := pipe.read1(int(min(left, 2**20)))):
            break
        left -= len(content)
    if length is not None and len(pipe.read(_LONGEST_HEADER)) == _LONGEST_HEADER:
        raise AudioError(f"damaged: sound goes on past the {length:,} bytes that its header states")
