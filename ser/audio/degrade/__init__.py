"""Altered copies of a recording, which teach a model what to ignore.

A copy is written as its steps, joined by `+`. A step is a change, or several joined by `/`, of
which each recording gets one: `room+babble/noise`.
"""

import re
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ser.audio import RATE, segment
from ser.audio.degrade.changes import Change, changes_by_name
from ser.audio.degrade.recorded import NOTHING, Recorded
from ser.audio.speech import find_speech
from ser.runtime.arrays import Array
from ser.runtime.errors import suggest

CHANGES = tuple(changes_by_name())
VERSION = 3  # raise it when a change gives other samples, so that no stored copy is served

_MARGIN_SAMPLES = RATE // 2  # around the speech, for a room to ring in and a background to go on


@dataclass(frozen=True)
class Degradation:
    """Makes one kind of copy. The same recording always gets the same copy.

    A copy keeps as much of its room and background as the detector would keep in prediction.
    """

    name: str  # as `parse_copy` gives it
    rooms: Recorded = NOTHING
    backgrounds: Recorded = NOTHING

    def __call__(self, signal: Array) -> Array:
        random = np.random.default_rng(zlib.crc32(signal.tobytes() + self.name.encode()))
        speech = find_speech(signal)
        original = np.pad(signal, _MARGIN_SAMPLES)[speech.start : speech.stop + 2 * _MARGIN_SAMPLES]
        copy = original
        while np.array_equal(copy, original):  # as it is again if every step draws `none`
            for choices in self._steps:
                change = choices[random.integers(len(choices))]
                copy = change(copy, random)
        return copy[segment.detected_speech(copy)]

    @property
    def identity(self) -> list[object]:
        """Everything that decides its copies."""
        return [VERSION, segment.VERSION, self.name, self.rooms.digests, self.backgrounds.digests]

    @cached_property
    def _steps(self) -> list[list[Change]]:
        changes = changes_by_name(self.rooms, self.backgrounds)
        return [[changes[name] for name in step] for step in _names_by_step(self.name)]


def parse_copy(text: str) -> str:
    """A copy's name, without spaces or capitals. Raises `ValueError` for an unknown word."""
    name = re.sub(r"\s*([+/])\s*", r"\1", text.strip().lower())
    for change in sorted(changes_in(name)):
        if not change or " " in change:
            raise ValueError(f"'{text}' needs one + or / between its changes, as in room+noise.")
        if change not in CHANGES:
            raise ValueError(f"'{change}' is not known. {suggest(change, CHANGES)}")
    if changes_in(name) == {"none"}:
        raise ValueError("'none' is for a step, as in room/none. For no copies, leave it empty.")
    return name


def changes_in(*copies: str) -> set[str]:
    return {name for copy in copies for step in _names_by_step(copy) for name in step}


def _names_by_step(copy: str) -> list[list[str]]:
    return [step.split("/") for step in copy.split("+")]
