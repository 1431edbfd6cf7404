"""Who speaks when, from an RTTM file as diarisers write it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ser.audio.turns import Turn
from ser.runtime import limits
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log

_EXAMPLE = "SPEAKER call 1 6.69 0.43 <NA> <NA> ann <NA> <NA>"


def read_rttm(path: Path) -> dict[str, list[Turn]]:
    """The turns of each recording that it names. Lines of other types than SPEAKER are skipped."""
    try:
        with path.open("rb") as file:
            content = file.read(limits.TABLE_BYTES + 1)
        if len(content) > limits.TABLE_BYTES:
            raise SerError(f"{path} is over the limit of {limits.TABLE_BYTES:,} bytes for a table.")
        lines = content.decode("utf-8-sig").splitlines()
    except OSError as error:
        raise SerError(f"Cannot read the turns in {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SerError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    turns = defaultdict(set)
    for number, line in enumerate(lines, 1):
        if line.strip().upper().startswith("SPEAKER"):
            try:
                name, turn = _parse(line.split()[1:])
            except ValueError:
                raise SerError(
                    f"{path}, line {number}: '{line[:80]}' is not a turn like '{_EXAMPLE}'."
                ) from None
            turns[name].add(turn)
    if not turns:
        raise SerError(f"{path} has no turns. RTTM has lines like '{_EXAMPLE}'.")
    return {name: sorted(distinct) for name, distinct in turns.items()}


def _parse(fields: list[str]) -> tuple[str, Turn]:
    """The recording's name and the turn, from the fields after SPEAKER. A ValueError if not.

    Names should have no spaces, but do. So they are found from the two <NA> between them.
    """
    first_na = fields.index("<NA>", 4) if "<NA>" in fields[4:] else 4
    *name, channel, onset, duration = fields[:first_na]
    rest = fields[first_na + 2 :]
    speaker = " ".join(rest[: max(1, len(rest) - 2)])  # two more <NA> may follow it
    start, seconds = float(onset), float(duration)
    if not speaker or not (0 <= start <= start + seconds < math.inf):
        raise ValueError
    number = max(1, int(channel)) if channel.isdecimal() else 1
    return " ".join(name), Turn(start, start + seconds, speaker, number)


def assign_turns(recordings: Sequence[Path], path: Path) -> dict[Path, list[Turn]]:
    """The turns in an RTTM file, for each of the recordings that it names."""
    turns = read_rttm(path)
    owners: dict[str, Path] = {}
    for recording in recordings:
        names = []
        for spelling in (recording.name, recording.stem):
            names += [spelling, spelling.replace(" ", "_")]
        if (name := next((n for n in names if n in turns), None)) is None:
            continue
        if owners.setdefault(name, recording) != recording:
            raise SerError(f"{path}: '{name}' could be {owners[name]} or {recording}. Give one.")
    if not owners and len(recordings) == len(turns) == 1:  # such as pyannote's `waveform`
        owners = dict(zip(turns, recordings, strict=True))
        if recordings[0].suffix:
            log.warning(f"{path} names '{min(turns)}', which is taken to be {recordings[0]}.")
    if not owners:
        raise SerError(f"{path} has no turns for {recordings[0]}. It names {some_of(turns, 3)}.")
    return {recording: turns[name] for name, recording in owners.items()}
