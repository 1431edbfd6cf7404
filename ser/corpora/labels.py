"""Compare and unify the spellings of labels, speakers and folds."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from ser.corpora.manifest import Utterance
from ser.corpora.vocabulary import emotion_meant

_WHOLE_NUMBER = re.compile(r"\A(-?)0*(\d+)(?:[.,]0+)?\Z")  # its sign, and its digits without zeros
_PLACEHOLDER = re.compile(
    r"[-?._*/\\\u2010-\u2015\u2212\u2026]*|\W*(?:(?:emo|emotion|label)[ _-])?"
    r"(?:unknown|unk|unlabell?ed|unannotated|unrated|undefined|missing|tbd|todo|xxx|null|nan"
    r"|skip(?:ped)?|n[/.]a|no[ _-]?(?:label|agreement)"
    r"|not[ _-](?:labell?ed|rated|available|applicable|sure))\W*"
    r"|<na>|\\n"
)


def is_placeholder(text: str) -> bool:
    """Whether it is what people and programs write where they have no answer."""
    return bool(_PLACEHOLDER.fullmatch(identity(text)))


def identity(name: str) -> str:
    """Reduce a name to what its spellings share: `Happy ` to `happy`, `03` and `3.0` to `3`."""
    words = unicodedata.normalize("NFKC", name).casefold().split()
    plain = " ".join(words).removesuffix(".")
    return _WHOLE_NUMBER.sub(r"\1\2", plain)


def respell(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Give every label, speaker and fold its most common spelling."""
    labels = usual_spellings(label for u in utterances for label in (u.votes or [u.label]))
    speakers = usual_spellings(utterance.speaker for utterance in utterances)
    folds = usual_spellings(utterance.fold for utterance in utterances)

    def respelled(utterance: Utterance) -> Utterance:
        speaker = speakers[utterance.speaker]
        fold = folds[utterance.fold]
        if speaker != utterance.speaker or fold != utterance.fold:
            utterance = replace(utterance, speaker=speaker, fold=fold)
        return utterance.relabelled(labels)

    return [respelled(utterance) for utterance in utterances]


def usual_spellings(names: Iterable[str | None]) -> dict[str | None, str | None]:
    """Map each name to the most common of those that share its `identity`, and None to None."""
    counts = Counter(filter(None, names))

    def merit(name: str) -> tuple[int, bool, bool, int, str]:
        # Ties go to `happy` over `Happy` and to `03` over `3`, whatever the order of the rows.
        return counts[name], name == name.strip(), name.isdigit(), len(name), name

    usual = {}
    for name in sorted(counts, key=merit):  # the best comes last, and stays
        usual[identity(name)] = unicodedata.normalize("NFC", name.strip())
    return {None: None} | {name: usual[identity(name)] for name in counts}


def common_names(vocabularies: Sequence[Collection[str]]) -> dict[str, str]:
    """Map each label of several corpora or models to a name that it shares with its equals.

    `Angry`, `05Angry` and `Wut` are all anger. But where one vocabulary tells two words for an
    emotion apart, such as `happy` and `joy`, that emotion's labels match by spelling alone.
    """
    labels = [label for vocabulary in vocabularies for label in sorted(vocabulary)]
    emotion_of = {label: emotion_meant(label) for label in labels}
    told_apart: set[str | None] = set()
    for vocabulary in vocabularies:
        counts = Counter(emotion_of[label] for label in vocabulary)
        told_apart.update(emotion for emotion, count in counts.items() if count > 1)

    equals: dict[str, list[str]] = {}
    for label in labels:
        emotion = emotion_of[label]
        key = emotion if emotion and emotion not in told_apart else identity(label)
        equals.setdefault(key, []).append(label)

    names = {}
    for key, equal_labels in equals.items():
        spelled_alike = len(set(map(identity, equal_labels))) == 1
        for label in equal_labels:
            names[label] = equal_labels[0] if spelled_alike else key
    return names


def matching(names: Iterable[str], labels: Sequence[str]) -> dict[str, str]:
    """Map each of `names` that means one of the `labels` to that label: `Angry` to `anger`."""
    distinct = sorted(set(names))
    common = common_names([labels, distinct])
    label_called = {common[label]: label for label in labels}
    return {name: label_called[common[name]] for name in distinct if common[name] in label_called}


def labels_in(utterances: Iterable[Utterance]) -> list[str]:
    """Return the sorted labels that any of the utterances has, or has a vote for."""
    return sorted({label for u in utterances for label in (u.label, *u.votes) if label})


def leaders(votes: Mapping[str, float]) -> list[str]:
    """Return the labels with the most votes."""
    most = max(votes.values(), default=0)
    return [label for label, count in votes.items() if math.isclose(count, most)]
