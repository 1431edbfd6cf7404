"""Split AMR into its frames. FFmpeg decodes those of speech, but not those sent in a pause."""

from collections.abc import Iterator
from enum import Enum

FRAME_SECONDS = 0.02

# The bytes of a frame with its header, by frame type (RFC 4867, section 5.3).
_SPEECH_BYTES = {
    "amrnb": dict(enumerate((13, 14, 16, 18, 20, 21, 27, 32))),
    "amrwb": dict(enumerate((18, 24, 33, 37, 41, 47, 51, 59, 61))),
}
_PAUSE_BYTES = {"amrnb": {8: 6, 15: 1}, "amrwb": {9: 6, 14: 1, 15: 1}}  # comfort noise, no data
CODECS = tuple(_SPEECH_BYTES)

_PADDING_BITS = 0x83
_INTACT_BIT = 0x04
_FRAMES_TO_RESUME = 4


class NoSpeech(Enum):
    PAUSE = "pause"
    DAMAGE = "damage"


def split(content: bytes, codec: str) -> Iterator[bytes | NoSpeech]:
    """An item for every 20 ms: a frame of speech, or the reason why there is none."""
    sizes = _SPEECH_BYTES[codec] | _PAUSE_BYTES[codec]
    start, speech_bytes = 0, max(sizes.values())
    while start < len(content):
        frame_type = _frame_type(content[start])
        if frame_type not in sizes:
            resumed = _next_frames(content, start + 1, sizes)
            yield from [NoSpeech.DAMAGE] * max(1, round((resumed - start) / speech_bytes))
            start = resumed
            continue
        # A frame that the network marked as spoilt is no fault of the file's.
        if frame_type in _SPEECH_BYTES[codec] and content[start] & _INTACT_BIT:
            speech_bytes = sizes[frame_type]
            yield content[start : start + speech_bytes]
        else:
            yield NoSpeech.PAUSE
        start += sizes[frame_type]


def _frame_type(header: int) -> int:
    """The type that a frame's first byte states, or -1 if no frame starts with this byte."""
    return -1 if header & _PADDING_BITS else header >> 3


def _next_frames(content: bytes, first: int, sizes: dict[int, int]) -> int:
    """The first place from which several frames follow each other again, or the end."""
    for start in range(first, len(content)):
        place, count = start, 0
        while count < _FRAMES_TO_RESUME and place < len(content):
            frame_type = _frame_type(content[place])
            if frame_type not in sizes or not content[place] & _INTACT_BIT:
                break
            place += sizes[frame_type]
            count += 1
        if count == _FRAMES_TO_RESUME or place == len(content):
            return start
    return len(content)
