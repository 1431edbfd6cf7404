"""One spelling for each label and speaker, and the user's choice among the labels."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from ser.corpora.manifest import DROPPED, Manifest, Utterance
from ser.corpora.vocabulary import emotion_meant
from ser.runtime.errors import SerError, suggest

_UNKNOWN = re.compile(
    r"(?i)\W*(?:(?:speaker|spk)[ _-]?)?(?:unknown|unk|unidentified|none|anon(?:ymous)?|n/a)"
    r"(?:[ _-]?speaker)?\W*|[?-]+|-1"
)
_PLACEHOLDER = re.compile(
    r"[-?._*/\\\u2010-\u2015\u2212\u2026]*|\W*(?:(?:emo|emotion|label)[ _-])?"
    r"(?:unknown|unk|unlabell?ed|unannotated|unrated|undefined|missing|tbd|todo|xxx|null|nan"
    r"|n[/.]a|no[ _-]?(?:label|agreement)|not[ _-](?:labell?ed|rated|available|applicable))\W*"
    r"|<na>|\\n"
)


def is_placeholder(text: str) -> bool:
    """Whether it is what people and programs write where they have no answer."""
    return bool(_PLACEHOLDER.fullmatch(identity(text)))


def identity(name: str) -> str:
    """What `Happy ` shares with `happy`, and `03` with `3` and a spreadsheet's `3.0`."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
    return re.sub(r"\A(-?)0*(\d+)(?:[.,]0+)?\Z", r"\1\2", plain)


def respell(recordings: Sequence[Utterance]) -> list[Utterance]:
    """Give every label, speaker and fold its most common spelling."""
    label = usual_spellings(name for r in recordings for name in (r.votes or [r.label]))
    speaker = usual_spellings(r.speaker for r in recordings)
    fold = usual_spellings(r.fold for r in recordings)
    return [
        r
        if (speaker[r.speaker], fold[r.fold]) == (r.speaker, r.fold)
        else replace(r, speaker=speaker[r.speaker], fold=fold[r.fold])
        for r in (r.relabelled(label) for r in recordings)
    ]


def without_unknowns(manifest: Manifest) -> Manifest:
    """A speaker called `Unknown` is not one person. Nor is R's `NA`, unless all go by initials."""
    names = {one.speaker for one in manifest.utterances if one.speaker}
    unknown = set(filter(_UNKNOWN.fullmatch, names))
    if not all(re.fullmatch("[A-Z]{2,3}", name) for name in names - unknown):
        unknown.add("NA")
    utterances = (
        replace(u, speaker=None) if u.speaker in unknown else u for u in manifest.utterances
    )
    return replace(manifest, utterances=tuple(utterances))


def usual_spellings(names: Iterable[str | None]) -> dict[str | None, str | None]:
    """For each name, the most common of those that share its `identity`."""
    counts = Counter(filter(None, names))
    # Ties go to `happy` over `Happy` and to `03` over `3`, whatever the order of the rows.
    ranked = sorted(counts, key=lambda n: (counts[n], n == n.strip(), n.isdigit(), len(n), n))
    usual = {identity(name): unicodedata.normalize("NFC", name.strip()) for name in ranked}
    return {None: None} | {name: usual[identity(name)] for name in counts}


def common_names(vocabularies: Sequence[Collection[str]]) -> dict[str, str]:
    """For each label of several corpora or models, one name that it shares with its equals.

    `Angry`, `05Angry` and `Wut` are all anger. But where one vocabulary tells two words for an
    emotion apart, such as `happy` and `joy`, that emotion's labels match by spelling alone.
    """
    labels = [label for own in vocabularies for label in sorted(own)]
    meant = {label: emotion_meant(label) for label in labels}
    counts = (Counter(meant[label] for label in own) for own in vocabularies)
    divided = {emotion for count in counts for emotion, times in count.items() if times > 1}
    equals: dict[str, list[str]] = {}
    for label in labels:
        emotion = None if meant[label] in divided else meant[label]
        equals.setdefault(emotion or identity(label), []).append(label)
    return {
        label: same[0] if len(set(map(identity, same))) == 1 else name
        for name, same in equals.items()
        for label in same
    }


def matching(names: Iterable[str], labels: Sequence[str]) -> dict[str, str]:
    """Each of `names` that means one of the `labels`, with that label: `Angry` is anger."""
    distinct = sorted(set(names))
    common = common_names([labels, distinct])
    known = {common[label]: label for label in labels}
    return {name: known[common[name]] for name in distinct if common[name] in known}


def merge_labels(
    recordings: Sequence[Utterance], merge: Mapping[str, Sequence[str]], aliases: Mapping[str, str]
) -> list[Utterance]:
    """`aliases` are other names by which the user may know the labels."""
    spelled = _by_identity(labels_in(recordings), aliases)
    merged: dict[str, str] = {}
    for new, olds in merge.items():
        if not new.strip() or not olds:
            raise SerError("corpus.merge takes a new label and its old ones: {happy: [joy, glad]}.")
        for old in _resolve(olds, spelled, "corpus.merge"):
            if merged.setdefault(old, new) != new:
                raise SerError(f"corpus.merge puts '{old}' into both '{merged[old]}' and '{new}'.")
    for new in merge:  # merging into a label that exists joins it, however that is spelled
        merged.setdefault(spelled.get(identity(new), new), new)
    return [r.relabelled(merged) for r in recordings]


def choose_labels(
    recordings: Sequence[Utterance],
    keep: Sequence[str],
    drop: Sequence[str],
    aliases: Mapping[str, str],
) -> list[Utterance]:
    """Leave out the recordings whose label, or one that ties for it, is dropped or not kept."""
    labels = labels_in(recordings)
    spelled = _by_identity(labels, aliases)
    kept = _resolve(keep, spelled, "corpus.keep")
    dropped = _resolve(drop, spelled, "corpus.drop")
    if both := kept & dropped:
        raise SerError(f"'{min(both)}' is in both corpus.keep and corpus.drop. Remove it from one.")
    if not (wanted := (kept or set(labels)) - dropped):
        raise SerError("corpus.drop names every label, which leaves no recordings.")

    def stays(r: Utterance) -> bool:
        return bool(r.left_out) or wanted.issuperset(leaders(r.votes) or [r.label])

    return [r if stays(r) else replace(r, left_out=DROPPED) for r in recordings]


def labels_in(recordings: Iterable[Utterance]) -> list[str]:
    """Those that any has, or has a vote for."""
    return sorted({name for r in recordings for name in (r.label, *r.votes) if name})


def leaders(votes: Mapping[str, float]) -> list[str]:
    """The labels with the most votes."""
    most = max(votes.values(), default=0)
    return [label for label, count in votes.items() if math.isclose(count, most)]


def _by_identity(labels: Sequence[str], aliases: Mapping[str, str]) -> dict[str, str]:
    others = {identity(alias): label for alias, label in aliases.items() if label in labels}
    return others | {identity(label): label for label in labels}


def _resolve(names: Sequence[str], spelled: Mapping[str, str], key: str) -> set[str]:
    for name in names:
        if identity(name) not in spelled:
            labels = sorted(set(spelled.values()))
            raise SerError(f"{key}: no recording has the label '{name}'. {suggest(name, labels)}")
    return {spelled[identity(name)] for name in names}
