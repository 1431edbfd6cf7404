"""Check a file against the length that its header states. Decoders don't always."""

import re
import struct
from typing import BinaryIO

from ser.runtime.errors import AudioError

WAV_BYTE_ORDER = {b"RIFF": "<", b"RF64": "<", b"RIFX": ">"}
AU_BYTE_ORDER = {b".snd": ">", b"dns.": "<"}
SLACK_BYTES = 1_024  # less than this after the stated length is padding, not sound

_MPEG_IN_WAV = (0x50, 0x55)
# Quiet A-law and mu-law samples look like letters, so a chunk's length must be likely too.
_TAG = re.compile(rb"[\w ]{4}...\0|LIST|JUNK|RIFF|RF64|id3 |ID3|TAG|APETAGEX", re.DOTALL)
# So little missing from the end of compressed sound is only part of its last frame.
_LAST_FRAME_BYTES, _LAST_FRAME_SHARE = 1_536, 0.03


def is_placeholder(length: int) -> bool:
    """Whether a program that writes to a pipe put this for a length: 0, or about 2 or 4 GB."""
    return length == 0 or (length < 2**32 and -length % 2**31 <= 2**16)


def starts_wav(head: bytes) -> bool:
    return head[:4] in WAV_BYTE_ORDER and head[8:12] == b"WAVE"


def is_tag(following: bytes) -> bool:
    """Whether these bytes, found after a WAV's stated length, start a chunk or a tag."""
    return _TAG.match(following) is not None


def is_plain(file: BinaryIO) -> bool:
    """Whether it is lossless and states its true length. An `AudioError` if it is cut short."""
    head, size = file.read(12), file.seek(0, 2)
    magic = head[:4]
    if not head:
        raise AudioError("empty: the file has no bytes")
    if starts_wav(head):
        return _is_plain_wav(file, WAV_BYTE_ORDER[magic], size)
    stated_size = _mp4 if head[4:8] == b"ftyp" else _STATED_SIZES.get(magic)
    stated = stated_size(file, size) if stated_size else 0
    if stated > size:
        raise AudioError(f"cut short: {size:,} of the {stated:,} bytes that its header states")
    if magic in AU_BYTE_ORDER:
        return stated > 0 and size - stated < SLACK_BYTES
    return magic in (b"fLaC", b"FORM", b"NIST")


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
            following = _at(file, start + length, SLACK_BYTES)
            tagged = is_tag(following) or is_tag(following[length % 2 :])
            ends = len(following) < SLACK_BYTES or tagged
            return ends and not mpeg and not _wav_follows(file, start + length + length % 2)
        if name == bytes(4):
            break
        place = start + length + length % 2
    raise AudioError("cut short: the WAV ends before its sound starts")


def _wav_follows(file: BinaryIO, place: int) -> bool:
    """Whether the chunks from `place` on lead to another WAV, as in the output of `cat`."""
    while is_tag(head := _at(file, place, 12)):
        if starts_wav(head):
            return True
        length = int.from_bytes(head[4:8], "little")
        place += 8 + length + length % 2
    return False


def _unless_placeholder(length: int, before: int) -> int:
    return 0 if is_placeholder(length) else before + length


def _unless_last_frame(end: int, size: int) -> int:
    """The stated end of compressed sound, or `size` if only part of a frame is missing."""
    return size if 0 < end - size <= min(_LAST_FRAME_BYTES, _LAST_FRAME_SHARE * size) else end


def _au(file: BinaryIO, _: int) -> int:
    header = _at(file, 0, 12).ljust(12, b"\0")
    start, length = struct.unpack(AU_BYTE_ORDER[header[:4]] + "II", header[4:])
    return _unless_placeholder(length, start)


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
        place += length
        if place > size and header[4:8] == b"mdat":
            return _unless_last_frame(place, size)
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
    return _unless_last_frame(place, size)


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
    b".snd": _au,
    b"dns.": _au,
    b"\x1aE\xdf\xa3": _matroska,
    b"riff": lambda file, _: _unless_placeholder(int.from_bytes(_at(file, 16, 5), "little"), 0),
    b"caff": _caf,
    b"NIST": _sphere,
}
