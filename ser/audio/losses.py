"""Work out how much sound a track's damage took, and whether that is too much."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO

from ser.runtime.errors import AudioError

# FFmpeg's formats that are frames in a row. Its timestamps only count the frames that it finds.
BARE_FORMATS = ("aac", "mp3", "ac3", "eac3")

# A file may lose this share of its sound, and on top of it a few frames or a short time.
_LOST_SHARE = 0.01
_SPARE_FRAMES = 3
_SPARE_SECONDS = 0.3
# One bad frame length can skip this much of a file, which is no great part of a longer one.
_SKIP_SECONDS, _MAX_SKIP_SHARE = 1.0, 0.1

_TAG = re.compile(rb"ID3[\x02-\x04]\0|^TAG|APETAGEX")
_TAG_SEARCH_BYTES = 4_096


@dataclass(frozen=True)
class Decoded:
    """One of PyAV's frames, and where in the file its packet lies, if that is known."""

    frame: Any
    place: range | None = None


class Losses:
    """Follows one track, frame by frame."""

    def __init__(self, format_name: str, opened: Callable[[], BinaryIO]) -> None:
        self._heard_seconds = 0.0
        self.failures = 0  # since the last frame
        self._format_name, self._opened = format_name, opened
        self._lost_seconds = 0.0
        self._frames = self._bytes = 0
        self._place: range | None = None  # of the last frame
        self._end_time: float | None = None  # of the last frame, by the timestamps
        self._after_failure = False  # whether the last frame came after one

    @property
    def total_seconds(self) -> float:
        return self._heard_seconds + self._lost_seconds

    def seconds_before(self, decoded: Decoded) -> float:
        """Take the next frame, and return how much sound is missing before it."""
        frame = decoded.frame
        frame_seconds = frame.samples / frame.sample_rate
        lost_seconds = 0.0
        if self._frames:
            lost_seconds = self._missing(decoded)
            self._lost_seconds += lost_seconds
        else:  # the bad packets may be a tag, or the rest of a frame that was cut
            self._lost_seconds += self.failures * frame_seconds
        if decoded.place and decoded.place != self._place:
            self._bytes += len(decoded.place)
        self._place = decoded.place
        if frame.time is not None:
            self._end_time = frame.time + frame_seconds
        elif self._end_time is not None:
            self._end_time += lost_seconds + frame_seconds
        self._after_failure = self.failures > 0
        self._frames += 1
        self._heard_seconds += frame_seconds
        self.failures = 0
        return lost_seconds

    def check(self, file_bytes: int) -> None:
        """At the end of the track, raise an `AudioError` if too much of it was lost."""
        if not self._heard_seconds:
            if self.failures:
                raise AudioError("damaged: none of its packets can be decoded")
            return
        last_frames = max(self.failures, self._uncounted_frames(file_bytes))
        lost = self._lost_seconds + last_frames * self._frame_seconds
        skip = min(_SKIP_SECONDS, _MAX_SKIP_SHARE * self._heard_seconds)
        spare = max(_SPARE_SECONDS, _SPARE_FRAMES * self._frame_seconds, skip)
        if lost > spare + _LOST_SHARE * self._heard_seconds:
            total = lost + self._heard_seconds
            raise AudioError(f"damaged: {lost:,.1f} of its {total:,.1f} s cannot be decoded")

    @property
    def _frame_seconds(self) -> float:
        return self._heard_seconds / self._frames

    def _missing(self, decoded: Decoded) -> float:
        if self._format_name in BARE_FORMATS and self._place and decoded.place:
            return self._frames_in(self._place.stop, decoded.place.start) * self._frame_seconds
        if self._end_time is None or decoded.frame.time is None:
            return self.failures * self._frame_seconds
        # A gap in the timestamps may be a pause, but not in FLAC. Ogg shows a loss a frame late.
        if self.failures or self._after_failure or self._format_name == "flac":
            return max(0.0, float(decoded.frame.time) - self._end_time)
        return 0.0

    def _uncounted_frames(self, file_bytes: int) -> int:
        """Some releases of FFmpeg skip bad bytes of bare AAC without counting them in a place.

        That shows at the end, as bytes left over. A tag that it skipped shows in the same way.
        """
        if self._format_name != "aac" or not self._place:
            return 0
        count = self._frames_in(self._place.stop, file_bytes)
        if count:
            with self._opened() as file:
                if _TAG.search(file.read(), 1):
                    return 0
        return count

    def _frames_in(self, start: int, stop: int) -> int:
        """How many frames these bytes held, at the mean size. A tag at a splice held none."""
        count = round(max(0, stop - start) * self._frames / self._bytes)
        if count:
            with self._opened() as file:
                file.seek(start)
                if _TAG.search(file.read(min(stop - start, _TAG_SEARCH_BYTES))):
                    return 0
        return count
