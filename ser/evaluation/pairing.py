"""Whether two runs were tested alike, so that a paired test between them is fair."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from ser.evaluation.describing import scoring_for
from ser.evaluation.finished_run import Entry, Run
from ser.runtime.errors import counted, some_of


def why_unpaired(first: Run, second: Run, *, by_digest: bool) -> str | None:
    """A sentence on the first way in which the runs' tests differ, or None if they do not."""
    if first.results.protocol.repeats != second.results.protocol.repeats:
        return _about_folds(first, second)
    ours = first.canonical(by_digest=by_digest)
    theirs = second.canonical(by_digest=by_digest)

    only_ours = _unmatched(ours, theirs, "repeat")
    only_theirs = _unmatched(theirs, ours, "repeat")
    if only_ours and {e.name for e in only_ours} == {e.name for e in only_theirs}:
        return f"their recordings differ, with other audio under the names of {_listed(only_ours)}."
    if only_ours or only_theirs:
        sides = ((first, only_ours), (second, only_theirs))
        parts = [f"{run.name} alone has {_listed(entries)}" for run, entries in sides if entries]
        return f"their recordings differ. {'; '.join(parts)}. corpus.exclude leaves some out."
    if unlike := _unmatched(ours, theirs, "true"):
        return f"the {scoring_for(first.targets).NOUN} of {_listed(unlike)} differ."
    if unlike := _unmatched(ours, theirs, "speaker"):
        return f"the speakers of {_listed(unlike)} differ."

    if _test_sides(ours) == _test_sides(theirs):
        return None
    reason = _about_folds(first, second)
    if first.results.seed != second.results.seed:
        reason += f" Their seeds are {first.results.seed} and {second.results.seed}."
    return reason


def _unmatched(entries: Sequence[Entry], others: Sequence[Entry], field: str) -> list[Entry]:
    """The entries for which `others` has no entry of the same audio that agrees in `field`."""
    available = Counter((other.source, other.part, getattr(other, field)) for other in others)
    # Among duplicates, those whose names match too are paired off first.
    named_alike = {(other.name, getattr(other, field)) for other in others}
    unmatched = []
    for entry in sorted(entries, key=lambda e: (e.name, getattr(e, field)) not in named_alike):
        key = (entry.source, entry.part, getattr(entry, field))
        if available[key]:
            available[key] -= 1
        else:
            unmatched.append(entry)
    return unmatched


def _test_sides(entries: Sequence[Entry]) -> Counter[Hashable]:
    """What each fold tested, whatever the folds are called."""
    members = defaultdict(list)
    for entry in entries:
        members[entry.repeat, entry.fold].append((entry.source, entry.part))
    return Counter(tuple(sorted(tested)) for tested in members.values())


def _about_folds(first: Run, second: Run) -> str:
    protocols = [f"{run.name}: {run.results.protocol.description}" for run in (first, second)]
    return f"their folds differ. {' '.join(protocols)}"


def _listed(entries: Sequence[Entry]) -> str:
    names = dict.fromkeys(entry.name for entry in entries)
    return f"{counted(len(names), 'recording')} ({some_of(names, 3)})"
