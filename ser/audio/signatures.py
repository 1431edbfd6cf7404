"""Tell a container from raw samples by its first bytes."""

import re
from collections.abc import Callable

HEAD_BYTES = 8_192  # enough to recognise any of them

_SIGNATURES = {
    "WAV": rb"(RIFF|RIFX|RF64|BW64)....WAVE",
    "AVI": rb"RIFF....AVI ",
    "Wave64": rb"riff\x2e\x91\xcf\x11",
    "AU": rb"\.snd\0\0|dns\...\0\0",
    "AIFF": rb"FORM....AIF[FC]",
    "CAF": rb"caff\0\x01",
    "SPHERE": rb"NIST_1A",
    "FLAC": rb"fLaC[\0\x80]",
    "WavPack": rb"wvpk...\0",
    "Ogg": rb"OggS\0",
    "WebM or Matroska": rb"\x1a\x45\xdf\xa3|\x1f\x43\xb6\x75.{1,8}\xe7",  # the second: a cluster
    "MP4": rb"\0\0..(ftyp|styp|moov|moof)",
    "AMR": rb"#!AMR",
    "WMA": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "FLV": rb"FLV\x01.\0\0\0\x09",
    "MPEG-PS": rb"\0\0\x01\xba.{8,17}\0\0\x01[\xbb-\xef]",
    "MPEG-TS": rb"G\x40[\0\x11][\x10-\x3f].{184}G.{187}G",
    "MP3 or AAC": rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}",
}

# In kbit/s, for the indices 1 to 14 of an MPEG audio header.
_MPEG1_LAYER2_RATES = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_MPEG1_LAYER3_RATES = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_RATES = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MPEG_HERTZ = {3: (44_100, 48_000, 32_000), 2: (22_050, 24_000, 16_000), 0: (11_025, 12_000, 8_000)}

_FRAME_HEADER_BYTES = 6
_FRAMES_IN_A_ROW = 4


def container_of(head: bytes) -> str | None:
    """The name of the container that starts with `head`, if these bytes are enough to be sure."""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return name
    if _starts_with_frames(head, _mpeg_frame_bytes):
        return "MP3"
    if _starts_with_frames(head, _adts_frame_bytes):
        return "AAC"
    return None


def _starts_with_frames(head: bytes, frame_bytes: Callable[[bytes], int | None]) -> bool:
    """Whether several frames follow each other. A single header is common in quiet samples."""
    start = 0
    for _ in range(_FRAMES_IN_A_ROW):
        header = head[start : start + _FRAME_HEADER_BYTES]
        if len(header) < _FRAME_HEADER_BYTES or header[:2] != head[:2]:
            return False
        length = frame_bytes(header)
        # A steady tone repeats its first bytes too, but within the supposed frame as well.
        if length is None or header in head[start + 1 : start + length]:
            return False
        start += length
    return True


def _mpeg_frame_bytes(header: bytes) -> int | None:
    """The length of a frame of MPEG layer II or III, or None if this is not the header of one."""
    version, layer = (header[1] >> 3) & 3, 4 - ((header[1] >> 1) & 3)
    rate_index, hertz_index, padding = header[2] >> 4, (header[2] >> 2) & 3, (header[2] >> 1) & 1
    if header[0] != 0xFF or header[1] < 0xE0 or version not in _MPEG_HERTZ:
        return None
    if layer not in (2, 3) or rate_index in (0, 15) or hertz_index == 3:
        return None
    if version == 3:
        samples, rates = 1_152, _MPEG1_LAYER3_RATES if layer == 3 else _MPEG1_LAYER2_RATES
    else:
        samples, rates = 576 if layer == 3 else 1_152, _MPEG2_RATES
    bits = samples * 1_000 * rates[rate_index - 1] // _MPEG_HERTZ[version][hertz_index]
    return bits // 8 + padding


def _adts_frame_bytes(header: bytes) -> int | None:
    """The length of a frame of bare AAC, or None if this is not the header of one."""
    hertz_index = (header[2] >> 2) & 15
    length = (int.from_bytes(header[3:6]) >> 5) & 0x1FFF
    if header[0] != 0xFF or header[1] & 0xF6 != 0xF0 or hertz_index > 12 or length <= 7:
        return None
    return length
