"""Notice an EMO-DB that is incomplete or cropped."""

from collections.abc import Mapping

EMODB_FILES = 535

_EMODB_SECONDS = 1487.1
_SAME_LENGTH_SECONDS = 0.002


def emodb_problems(durations: Mapping[str, float]) -> list[str]:
    """Say how these recordings differ from the released EMO-DB. `durations` has seconds by file."""
    problems = []
    if len(durations) < EMODB_FILES:
        problems.append(f"EMO-DB is incomplete: {len(durations)} of its {EMODB_FILES} recordings.")
    lengths = sorted(durations.values())
    longest = [length for length in lengths if length > lengths[-1] - _SAME_LENGTH_SECONDS]
    if len(longest) >= max(4, len(lengths) / 20):  # in the original, no length is common
        problems.append(f"EMO-DB is cropped: {len(longest)} recordings end at {lengths[-1]:.1f} s.")
    elif len(lengths) == EMODB_FILES and sum(lengths) < 0.98 * _EMODB_SECONDS:
        problems.append(f"EMO-DB is cropped: {sum(lengths):,.0f} s of {_EMODB_SECONDS:,.0f} s.")
    return [f"{problem} `ser download emodb` fetches the original." for problem in problems]
