"""Apply the user's choice among the labels: `corpus.merge`, `corpus.keep` and `corpus.drop`.

`aliases` maps other names, by which the user may know the labels, to those labels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ser.corpora.labels import identity, labels_in, leaders
from ser.corpora.manifest import DROPPED, Utterance
from ser.runtime.errors import SerError, suggest


def merge_labels(
    utterances: Sequence[Utterance], merge: Mapping[str, Sequence[str]], aliases: Mapping[str, str]
) -> list[Utterance]:
    """Rename labels and votes. `merge` maps each new label to its old ones."""
    by_identity = _by_identity(labels_in(utterances), aliases)
    new_names: dict[str, str] = {}
    for new, olds in merge.items():
        if not new.strip() or not olds:
            raise SerError("corpus.merge takes a new label and its old ones: {happy: [joy, glad]}.")
        for old in _labels_named(olds, by_identity, "corpus.merge"):
            earlier = new_names.setdefault(old, new)
            if earlier != new:
                raise SerError(f"corpus.merge puts '{old}' into both '{earlier}' and '{new}'.")
    for new in merge:  # merging into a label that exists joins it, however that is spelled
        existing = by_identity.get(identity(new), new)
        new_names.setdefault(existing, new)
    return [utterance.relabelled(new_names) for utterance in utterances]


def choose_labels(
    utterances: Sequence[Utterance],
    keep: Sequence[str],
    drop: Sequence[str],
    aliases: Mapping[str, str],
) -> list[Utterance]:
    """Leave out the utterances whose label, or one that ties for it, is dropped or not kept."""
    labels = labels_in(utterances)
    by_identity = _by_identity(labels, aliases)
    kept = _labels_named(keep, by_identity, "corpus.keep")
    dropped = _labels_named(drop, by_identity, "corpus.drop")
    if both := kept & dropped:
        raise SerError(f"'{min(both)}' is in both corpus.keep and corpus.drop. Remove it from one.")
    wanted = (kept or set(labels)) - dropped
    if not wanted:
        raise SerError("corpus.drop names every label, which leaves no recordings.")

    def checked(utterance: Utterance) -> Utterance:
        if utterance.left_out or wanted.issuperset(leaders(utterance.votes) or [utterance.label]):
            return utterance
        return replace(utterance, left_out=DROPPED)

    return [checked(utterance) for utterance in utterances]


def _by_identity(labels: Sequence[str], aliases: Mapping[str, str]) -> dict[str, str]:
    """Index the labels by the `identity` of their names and of their aliases."""
    by_alias = {identity(alias): label for alias, label in aliases.items() if label in labels}
    return by_alias | {identity(label): label for label in labels}


def _labels_named(names: Sequence[str], by_identity: Mapping[str, str], key: str) -> set[str]:
    """Return the labels that the user means by `names`, which are the value of setting `key`."""
    for name in names:
        if identity(name) not in by_identity:
            labels = sorted(set(by_identity.values()))
            raise SerError(f"{key}: no recording has the label '{name}'. {suggest(name, labels)}")
    return {by_identity[identity(name)] for name in names}
