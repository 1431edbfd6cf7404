"""How many cores this process can use."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_CGROUPS_OF_PROCESS = Path("/proc/self/cgroup")


def usable_cores() -> int:
    """The cores that this process may run on, as far as its container's quota pays for them."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *_quotas_in_cores()])


def _quotas_in_cores() -> Iterator[int]:
    """The CPU quotas of this process's control group and of those above it, rounded up.

    joblib reads the topmost, but importing it would add a tenth to a short `ser predict`.
    """
    groups = ["/"]
    with suppress(OSError):
        lines = (line.split(":", 2) for line in _CGROUPS_OF_PROCESS.read_text().splitlines())
        groups += [path for _, kinds, path in lines if not kinds or "cpu" in kinds.split(",")]
    for group in {above for path in groups for above in (Path(path), *Path(path).parents)}:
        version_2 = _CGROUPS / group.relative_to("/")
        version_1 = _CGROUPS / "cpu" / group.relative_to("/")
        for files in (
            [version_2 / "cpu.max"],
            [version_1 / "cpu.cfs_quota_us", version_1 / "cpu.cfs_period_us"],
        ):
            with suppress(OSError, ValueError):  # no such group, or a quota of "max"
                quota, period = map(int, " ".join(path.read_text() for path in files).split())
                if quota > 0:
                    yield math.ceil(quota / period)
