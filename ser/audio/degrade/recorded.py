"""A user's own impulse responses or backgrounds, which copies draw on beside the synthetic ones."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.audio import RATE
from ser.audio.decode import open_sound
from ser.audio.degrade.draws import Random
from ser.audio.read import stream
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError

MAX_FILES = 200
_MAX_SECONDS = 1_200  # of all the files together, since each worker holds them


@dataclass(frozen=True)
class Recorded:
    """The openings of some files. Each worker reads them once, when it first needs them."""

    files: tuple[Path, ...] = ()
    digests: tuple[str, ...] = ()
    seconds: float = 0  # of each

    @classmethod
    def of(cls, files_by_digest: Mapping[str, Path]) -> "Recorded":
        """At most `MAX_FILES` of these, in an order that no name decides."""
        digests = tuple(sorted(files_by_digest)[:MAX_FILES])
        files = tuple(files_by_digest[digest] for digest in digests)
        return cls(files, digests, _MAX_SECONDS / len(files))

    @property
    def sounds(self) -> list[Array]:
        return _openings(self)

    def has_its_turn(self, random: Random) -> bool:
        """Half of the time, if there are any sounds."""
        return bool(self.files) and random.random() < 0.5

    def draw(self, random: Random) -> Array:
        return self.sounds[random.integers(len(self.files))]


NOTHING = Recorded()


@functools.lru_cache(maxsize=2)
def _openings(recorded: Recorded) -> list[Array]:
    openings = []
    for path in recorded.files:
        try:
            openings.append(_opening(path, round(recorded.seconds * RATE)))
        except AudioError as error:
            raise SerError(f"{path}: {error}. Take it out of its folder.") from error
    return openings


def _opening(path: Path, length: int) -> Array:
    blocks = []
    with open_sound(path) as sound:
        for block in stream(sound):
            blocks.append(block[:, 0])
            if sum(map(len, blocks)) >= length:
                break
    opening = np.concatenate(blocks)[:length]
    if not opening.any():
        raise AudioError("silent")
    return opening / np.sqrt(np.mean(opening**2))
