"""Check a file against the length that its header states. Decoders don't always."""

import re
import struct
from typing import BinaryIO

from ser.runtime.errors import AudioError

_WAV_BYTE_ORDER = {b"RIFF": "<", b"RF64": "<", b"RIFX": ">"}
_MPEG_IN_WAV = (0x50, 0x55)


def is_placeholder(length: int) -> bool:
    """What a program that writes to a pipe puts for a length: 0, or about 2 or 4 GB."""
    return length == 0 or (length < 2**32 and -length % 2**31 <= 2**16)


def is_plain(file: BinaryIO) -> bool:
    """Whether it is lossless and states its length. An `AudioError` if it is cut short."""
    head, size = file.read(12), file.seek(0, 2)
    if not head:
        raise AudioError("empty: the file has no bytes")
    if head[:4] in _WAV_BYTE_ORDER and head[8:] == b"WAVE":
        return _is_plain_wav(file, _WAV_BYTE_ORDER[head[:4]], size)
    stated = _mp4 if head[4:8] == b"ftyp" else _STATED_SIZES.get(head[:4])
    if stated and (length := stated(file, size)) > size:
        raise AudioError(f"cut short: {size:,} of the {length:,} bytes that its header states")
    return head[:4] in (b"fLaC", b"FORM", b".snd", b"NIST")


def _at(file: BinaryIO, place: int, count: int) -> bytes:
    file.seek(place)
    return file.read(count)


def _is_plain_wav(file: BinaryIO, order: str, size: int) -> bool:
    place, long_length, mpeg = 12, 0, False
    while len(header := _at(file, place, 8)) == 8:
        (name, length), start = struct.unpack(order + "4sI", header), place + 8
        if name == b"ds64":
            long_length = int.from_bytes(file.read(16)[8:], "little")
        if name == b"fmt ":
            mpeg = int.from_bytes(file.read(2), "little") in _MPEG_IN_WAV
        if name == b"data":
            length, present = long_length or length, size - start
            if is_placeholder(length) and not 0 < length <= present:
                return present == 0
            if present < length:
                raise AudioError(f"cut short: {present:,} of {length:,} bytes of sound are there")
            # A recorder that stopped abruptly leaves sound, not a chunk, after the stated length.
            after = _at(file, start + length + length % 2, 4)
            whole = present - length < 1_024 or bool(re.match(rb"[\w ]{4}|ID3|TAG", after))
            return whole and not mpeg
        if name == bytes(4):
            break
        place = start + length + length % 2
    raise AudioError("cut short: the WAV ends before its sound starts")


def _unless_placeholder(length: int, before: int) -> int:
    return 0 if is_placeholder(length) else before + length


def _aiff(file: BinaryIO, _: int) -> int:
    length = int.from_bytes(_at(file, 4, 4))
    return 0 if length >> 16 == 0x7F00 else _unless_placeholder(length, 0)  # the first is SoX's


def _mp4(file: BinaryIO, size: int) -> int:
    """The end of its last box. What follows the boxes, such as a tag, is none."""
    place = 0
    while len(header := _at(file, place, 16)) >= 8 and place < size:
        length = int.from_bytes(header[8:] if header[:4] == b"\0\0\0\1" else header[:4])
        if length < 8 or (place + length > size and header[4:8] not in (b"mdat", b"moov", b"moof")):
            break
        if (place := place + length) > size:
            break
    return place


def _matroska(file: BinaryIO, size: int) -> int:
    """The end of the segment that follows the header. All ones mean that it is not known."""
    place = 0
    for _ in ("header", "segment"):
        code = _at(file, min(place + 4, size), 8) or b"\xff"
        width = 9 - code[0].bit_length()
        unknown = 2 ** (7 * width) - 1
        if (length := int.from_bytes(code[:width]) & unknown) == unknown:
            return 0
        place += 4 + width + length
    return place


def _caf(file: BinaryIO, size: int) -> int:
    place = 8
    while place < size and len(header := _at(file, place, 12)) == 12:
        if (length := int.from_bytes(header[4:])) > 2**40:  # not known: the sound goes to the end
            break
        place += 12 + length
    return place


def _sphere(file: BinaryIO, _: int) -> int:
    header = _at(file, 0, 4_096).partition(b"end_head")[0]
    found = dict(re.findall(rb"(\w+) -i (\d{1,18})", header))
    count, width, channels = (
        int(found.get(key, 0)) for key in (b"sample_count", b"sample_n_bytes", b"channel_count")
    )
    return 0 if b"embedded" in header else 1_024 + count * width * channels


_STATED_SIZES = {
    b"FORM": _aiff,
    b"RIFF": lambda file, _: _unless_placeholder(int.from_bytes(_at(file, 4, 4), "little"), 0),
    b".snd": lambda file, _: _unless_placeholder(int.from_bytes(_at(file, 8, 4)), 24),
    b"\x1aE\xdf\xa3": _matroska,
    b"riff": lambda file, _: _unless_placeholder(int.from_bytes(_at(file, 16, 5), "little"), 0),
    b"caff": _caf,
    b"NIST": _sphere,
}
