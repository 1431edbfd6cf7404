"""Uncompressed samples, from bytes that arrive in any portions."""

import io
from dataclasses import dataclass

import numpy as np
import soundfile

from ser.runtime.arrays import Array

PADDED_24 = "24 bits in 4 bytes"

SAMPLE_BYTES = {  # by libsndfile's names, but for the last
    "PCM_U8": 1,
    "PCM_S8": 1,
    "ULAW": 1,
    "ALAW": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
    PADDED_24: 4,
}


@dataclass(frozen=True)
class PcmFormat:
    rate: int
    channels: int
    subtype: str
    endian: str = "LITTLE"

    @property
    def frame_bytes(self) -> int:
        return SAMPLE_BYTES[self.subtype] * self.channels


class PcmDecoder:
    """Turns bytes into frames. A frame may be split between two pushes."""

    def __init__(self, form: PcmFormat) -> None:
        self._form = form
        self._partial_frame = b""
        self._padding_is_high: bool | None = None  # of PADDED_24, once the samples have shown it

    def push(self, content: bytes) -> Array:
        """The frames that these bytes complete: frames x channels, float32."""
        content = self._partial_frame + content
        end = len(content) - len(content) % self._form.frame_bytes
        content, self._partial_frame = content[:end], content[end:]
        if not content:
            return np.zeros((0, self._form.channels), np.float32)
        if self._form.subtype == PADDED_24:
            return self._without_padding(content).reshape(-1, self._form.channels)
        frames, _ = soundfile.read(
            io.BytesIO(content),
            dtype="float32",
            always_2d=True,
            format="RAW",
            subtype=self._form.subtype,
            endian=self._form.endian,
            samplerate=self._form.rate,
            channels=self._form.channels,
        )
        return frames

    def _without_padding(self, content: bytes) -> Array:
        """Decode PADDED_24. ALSA pads the high byte, and others the low one, under one header."""
        words = np.frombuffer(content, "<i4")
        if self._padding_is_high is None:
            if (words & 0xFF).any():
                self._padding_is_high = True
            elif words.min() < -(2**23) or words.max() >= 2**24:  # neither a sign nor a zero
                self._padding_is_high = False
        if self._padding_is_high is not False:
            words = words << 8
        return (words / 2**31).astype(np.float32)
