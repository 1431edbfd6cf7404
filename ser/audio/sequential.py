"""Read uncompressed WAV and AU from start to end, without seeking or trusting the stated length."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import soundfile

from ser.audio.containers import (
    AU_BYTE_ORDER,
    SLACK_BYTES,
    WAV_BYTE_ORDER,
    is_placeholder,
    is_tag,
    starts_wav,
)
from ser.audio.pcm import PADDED_24, SAMPLE_BYTES, PcmDecoder, PcmFormat
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError

_ENDIANS = {"<": "LITTLE", ">": "BIG"}
_PCM_TAGS = (1, 0xFFFE)  # of a WAV's format: plain and extensible
_AU_HEADER_BYTES = 24
_READ_BYTES = 2**22

# What may follow sound of unknown length. These are too long to occur in it by chance.
_END_OF_SOUND = re.compile(
    rb"LIST....(INFO|adtl)|(id3|ID3) ....ID3|cue ..\0\0..\0\0|(RIFF|RF64)....WAVE", re.DOTALL
)
_END_OF_SOUND_BYTES = 12


class Source:
    """A pipe or a file, with a way to look ahead."""

    def __init__(self, pipe: io.BufferedIOBase) -> None:
        self._pipe = pipe
        self._ahead = b""

    def peek(self, count: int) -> bytes:
        """The next bytes, which stay unread. They are fewer only at the end."""
        if len(self._ahead) < count:
            self._ahead += self._pipe.read(count - len(self._ahead))
        return self._ahead[:count]

    def read(self, count: int) -> bytes:
        content = self.peek(count)
        self._ahead = self._ahead[count:]
        return content

    def unread(self, content: bytes) -> None:
        self._ahead = content + self._ahead

    def arriving(self, count: int = 2**63) -> Iterator[bytes]:
        """The next `count` bytes, or all of them, each portion as soon as it is there."""
        while count:
            if self._ahead:
                content = self.read(min(count, len(self._ahead)))
            else:
                content = self._pipe.read1(min(count, _READ_BYTES))
            if not content:
                return
            count -= len(content)
            yield content

    def skip(self, count: int = 2**63) -> None:
        for _ in self.arriving(count):
            pass


@dataclass(frozen=True)
class Header:
    form: PcmFormat
    is_wav: bool
    sound_bytes: int | None = None  # None if only the end of the sound will tell


def read_header(source: Source) -> Header | None:
    """Read up to the first sample. Returns None, with nothing read, if it is not WAV or AU."""
    head = source.peek(12)
    if head[:4] in AU_BYTE_ORDER:
        return _read_au_header(source, AU_BYTE_ORDER[head[:4]])
    if starts_wav(head):
        return _read_wav_header(source, WAV_BYTE_ORDER[head[:4]])
    return None


def read_samples(source: Source, header: Header) -> Iterator[Array]:
    """The frames after the header, as they arrive."""
    decoder = PcmDecoder(header.form)
    for content in _sound_of_wavs(source, header) if header.is_wav else source.arriving():
        if len(block := decoder.push(content)):
            yield block


def _read_au_header(source: Source, order: str) -> Header:
    header = source.read(_AU_HEADER_BYTES)
    if len(header) < _AU_HEADER_BYTES:
        raise AudioError("cut short: the AU ends before its sound starts")
    (sound_start,) = struct.unpack(order + "I", header[4:8])
    source.skip(max(0, sound_start - _AU_HEADER_BYTES))
    empty_file = header[:4] + struct.pack(order + "II", _AU_HEADER_BYTES, 0) + header[12:]
    return Header(_format_of(empty_file, order), is_wav=False)


def _read_wav_header(source: Source, order: str) -> Header:
    source.skip(12)
    description, long_length = b"", 0
    while len(chunk := source.read(8)) == 8:
        name, length = struct.unpack(order + "4sI", chunk)
        if name == b"data":
            length = long_length or length
            form = _wav_format(description, order)
            return Header(form, is_wav=True, sound_bytes=None if is_placeholder(length) else length)
        if name == b"fmt ":
            description = source.peek(min(length, SLACK_BYTES))
        elif name == b"ds64":
            long_length = int.from_bytes(source.peek(16)[8:], "little")
        source.skip(length + length % 2)
    raise AudioError("cut short: the WAV ends before its sound starts")


def _wav_format(description: bytes, order: str) -> PcmFormat:
    """The format that the content of a `fmt ` chunk describes."""
    if len(description) < 16:
        raise AudioError("unreadable: the WAV does not describe its sound")
    tag, channels, rate, _, frame_bytes, bits = struct.unpack(order + "HHIIHH", description[:16])
    padded = tag in _PCM_TAGS and bits == 24 and frame_bytes == 4 * channels
    if padded and order == "<" and channels > 0 and rate > 0:
        return PcmFormat(rate, channels, PADDED_24)
    description += bytes(len(description) % 2)
    chunks = b"WAVEfmt " + struct.pack(order + "I", len(description)) + description
    chunks += b"data" + bytes(4)
    magic = b"RIFF" if order == "<" else b"RIFX"
    return _format_of(magic + struct.pack(order + "I", len(chunks)) + chunks, order)


def _format_of(empty_file: bytes, order: str) -> PcmFormat:
    try:
        about = soundfile.info(io.BytesIO(empty_file))
    except soundfile.LibsndfileError as error:
        raise AudioError(f"unreadable: {error.error_string}") from error
    if about.subtype not in SAMPLE_BYTES:
        raise AudioError(f"unreadable: a stream cannot hold {about.subtype_info}")
    return PcmFormat(about.samplerate, about.channels, about.subtype, _ENDIANS[order])


def _sound_of_wavs(source: Source, first: Header) -> Iterator[bytes]:
    """The sound of this WAV and of any that follow it, as from `cat *.wav`."""
    header: Header | None = first
    while header:
        if header.form != first.form:
            raise AudioError("unreadable: a second WAV follows the first, in another format")
        yield from _sound_of_wav(source, header.sound_bytes)
        _skip_chunks(source)
        header = read_header(source)
    source.skip()  # so that the program that writes is not cut off


def _sound_of_wav(source: Source, stated_bytes: int | None) -> Iterator[bytes]:
    if stated_bytes is not None:
        yield from source.arriving(stated_bytes)
        following = source.peek(SLACK_BYTES)
        if is_tag(following):
            return
        if len(following) < SLACK_BYTES or is_tag(following[stated_bytes % 2 :]):
            source.skip(stated_bytes % 2)
            return
    held = b""  # the latest bytes, which may yet prove to start a chunk
    for content in source.arriving():
        held += content
        if end := _END_OF_SOUND.search(held):
            source.unread(held[end.start() :])
            yield held[: end.start()]
            return
        yield held[:-_END_OF_SOUND_BYTES]
        held = held[-_END_OF_SOUND_BYTES:]
    yield held


def _skip_chunks(source: Source) -> None:
    """Go on to the next WAV, or to whatever is not a chunk."""
    while is_tag(head := source.peek(12)) and not starts_wav(head):
        length = int.from_bytes(head[4:8], "little")
        source.skip(8 + length + length % 2)
