"""What the user should know when several corpora are used together.

Each function returns its caveats, and an empty list where there is nothing to say.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ser.corpora.known import KNOWN
from ser.corpora.labels import identity
from ser.corpora.manifest import Manifest, Utterance
from ser.corpora.vocabulary import emotion_meant
from ser.runtime.errors import some_of

_WHERE_A_GROUP_IS_LACKING = {
    "speaker": "each counts as one speaker, and is held out whole",
    "fold": "the others' folds are not used",
}


def matched_labels(labels: Mapping[str, set[str]], common: Mapping[str, str]) -> list[str]:
    """Tell which labels were taken to be the same, given each corpus's and their common names."""
    spellings: dict[str, dict[str, str]] = defaultdict(dict)  # by common name, then by corpus
    for corpus, corpus_labels in labels.items():
        for label in corpus_labels:
            spellings[common[label]][corpus] = label
    matches = []
    for name, by_corpus in sorted(spellings.items()):
        if set(by_corpus.values()) != {name}:
            places = ", ".join(f"{label} in {corpus}" for corpus, label in by_corpus.items())
            matches.append(f"{name} is {places}")
    if not matches:
        return []
    return [f"Labels matched across the corpora: {'; '.join(matches)}."]


def unmatched_labels(manifest: Manifest) -> list[str]:
    """Tell which labels only one corpus has, and which are shared but name no known emotion."""
    corpora_with = defaultdict(set)  # by label
    for utterance in manifest.usable:
        if utterance.label and utterance.corpus:
            corpora_with[utterance.label].add(utterance.corpus)
    labels = sorted(corpora_with)

    unmatched = []
    for corpus in manifest.corpora:
        if lone_labels := [label for label in labels if corpora_with[label] == {corpus}]:
            unmatched.append(f"{some_of(lone_labels, 12)} ({corpus})")
    codes = [label for label in labels if len(corpora_with[label]) > 1 and not emotion_meant(label)]

    caveats = []
    if unmatched:
        caveats.append(
            f"Labels of one corpus alone: {'; '.join(unmatched)}. corpus.merge joins labels."
        )
    if codes:
        caveats.append(f"Labels matched by their spelling alone: {some_of(codes, 12)}.")
    return caveats


def namesakes(corpora: Mapping[str, Sequence[Utterance]]) -> list[str]:
    """Warn of speakers who have the same name in several corpora, unless all those are public."""
    spellings: dict[str, dict[str, str]] = defaultdict(dict)  # by identity, then by corpus
    for corpus, utterances in corpora.items():
        for speaker in {u.speaker for u in utterances if u.speaker and "/" not in u.speaker}:
            spellings[identity(speaker)][corpus] = speaker
    public = {corpus.name for corpus in KNOWN}
    shared = sorted(
        min(by_corpus.values())
        for by_corpus in spellings.values()
        if len(by_corpus) > 1 and not public.issuperset(by_corpus)
    )
    if not shared:
        return []
    return [
        f"Speakers of the same name in different corpora ({some_of(shared, 3)}) are taken to "
        "be different people. If they are not, the result is too good: in a label table, give "
        f"each a name with a slash, such as all/{shared[0]}, which is the same everywhere."
    ]


def partial_groups(corpora: Mapping[str, Sequence[Utterance]]) -> list[str]:
    """Tell what follows where only some of the corpora name their speakers, or their folds."""
    caveats = []
    for group, consequence in _WHERE_A_GROUP_IS_LACKING.items():
        lacking = [
            corpus
            for corpus, utterances in corpora.items()
            if not any(utterance.groups[group] for utterance in utterances)
        ]
        if 0 < len(lacking) < len(corpora):
            caveats.append(f"Some corpora name no {group}s ({some_of(lacking)}), so {consequence}.")
    return caveats
