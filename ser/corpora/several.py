"""Several corpora in one manifest, with their speakers apart and their labels matched."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.known import KNOWN, SECOND_COPY, read_known
from ser.corpora.labels import common_names, identity, labels_in, respell, usual_spellings
from ser.corpora.manifest import NO_FILE, Manifest, Utterance
from ser.corpora.splits import is_split
from ser.corpora.vocabulary import FILING, emotion_meant
from ser.runtime.errors import SerError, some_of

_EVERYONE = "everyone"  # the speaker of a corpus that names none, beside others that do


def common_root(folders: Sequence[Path]) -> Path:
    """The folder that holds them all. Files are named from there."""
    for outer, inner in itertools.permutations(folders, 2):
        if inner.is_relative_to(outer):
            raise SerError(f"The recordings in {inner} are in {outer} too. Name only one of them.")
    levels = zip(*(folder.parts for folder in folders), strict=False)
    return Path(*(names[0] for names in itertools.takewhile(lambda n: len(set(n)) == 1, levels)))


def prefix(root: Path, folder: Path) -> str:
    """What turns the name of a file from `folder` into its name from `root`."""
    return "" if folder == root else f"{folder.relative_to(root).as_posix()}/"


def join_folders(root: Path, parts: Sequence[Manifest]) -> Manifest:
    """Each folder is a corpus, unless it holds several or is part of the same public one."""
    names = Counter(part.root.name for part in parts)
    utterances, halves = [], is_split(names)  # `train` and `test` are one corpus
    for part in parts:
        start, name = prefix(root, part.root), part.root.name
        telling = names[name] == 1 and not FILING.fullmatch(name)  # unlike `wav`
        own = root.name if halves else name if telling else start.removesuffix("/") or name
        corpus = part.known_as or own
        for one in part.utterances:
            file = one.file if one.left_out == NO_FILE else start + one.file
            utterances.append(replace(one, root=root, file=file, corpus=one.corpus or corpus))
    if copies := _second_copies(root, parts):
        utterances = [
            replace(one, left_out=SECOND_COPY) if one.file in copies else one for one in utterances
        ]
    known = {part.known_as for part in parts}
    why = (
        f"{part.root}: {part.why_unlabelled}" if len(parts) > 1 else part.why_unlabelled
        for part in parts
        if part.why_unlabelled
    )
    return Manifest(
        root,
        ", ".join(dict.fromkeys(part.layout for part in parts)),
        tuple(utterances),
        known.pop() if len(known) == 1 else None,
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        next(why, None),
        tuple(dict.fromkeys(caveat for part in parts for caveat in part.caveats)),
        " and ".join(dict.fromkeys(filter(None, map(_speakers_from, parts)))) or None,
        any(part.speakers_guessed for part in parts),
    )


def _speakers_from(part: Manifest) -> str | None:
    return part.speakers_from if any(one.speaker for one in part.usable) else None


def _second_copies(root: Path, parts: Sequence[Manifest]) -> set[str]:
    """Of a public corpus's recordings, in different folders."""
    named = [part for part in parts if part.layout == part.known_as]
    if len({part.known_as for part in named}) == len(named):
        return set()
    files = [prefix(root, part.root) + one.file for part in named for one in part.usable]
    together = read_known(root, files)
    return set(together.left_out.get(SECOND_COPY, ())) if together else set()


def tell_corpora_apart(manifest: Manifest) -> tuple[Manifest, dict[str, str]]:
    """The manifest in its final spellings, and the labels that were renamed to match others."""
    corpora = _by_corpus(manifest.utterances)
    usable = {name: [one for one in own if not one.left_out] for name, own in corpora.items()}
    if len(used := {name: own for name, own in usable.items() if own}) < 2:
        alone = (replace(one, corpus=None) for own in corpora.values() for one in own)
        return replace(manifest, utterances=tuple(alone)), {}

    labels = {name: set(labels_in(own)) for name, own in used.items()}
    common = common_names(list(labels.values()))
    named = {name for name, own in used.items() if any(one.speaker for one in own)}

    def placed(one: Utterance, corpus: str) -> Utterance:
        lacking = named and corpus not in named and not one.left_out
        speaker = _EVERYONE if lacking else one.speaker
        return replace(
            one.relabelled(common),
            corpus=corpus if corpus in used else None,
            speaker=f"{corpus}/{speaker}" if speaker and "/" not in speaker else speaker,
        )

    utterances = [placed(one, name) for name, own in corpora.items() for one in own]
    caveats = (*manifest.caveats, *_about_labels(labels, common), *_about_groups(used))
    renamed = {label: name for label, name in common.items() if label != name}
    return replace(manifest, utterances=tuple(utterances), caveats=caveats), renamed


def _by_corpus(utterances: Sequence[Utterance]) -> dict[str, list[Utterance]]:
    """Each in its own usual spellings."""
    usual = usual_spellings(one.corpus for one in utterances)
    corpora = defaultdict(list)
    for one in utterances:
        corpora[usual[one.corpus] or ""].append(one)
    return {name: respell(own) for name, own in corpora.items()}


def _about_labels(labels: Mapping[str, set[str]], common: Mapping[str, str]) -> Iterator[str]:
    spellings: dict[str, dict[str, str]] = defaultdict(dict)
    for corpus, own in labels.items():
        for label in own:
            spellings[common[label]][corpus] = label
    if matched := [
        f"{name} is {', '.join(f'{label} in {corpus}' for corpus, label in by_corpus.items())}"
        for name, by_corpus in sorted(spellings.items())
        if set(by_corpus.values()) != {name}
    ]:
        yield f"Labels matched across the corpora: {'; '.join(matched)}."


def unmatched_labels(manifest: Manifest) -> Iterator[str]:
    """Notes on several corpora's labels, as they are after the user's choices."""
    homes = defaultdict(set)
    for one in manifest.usable:
        if one.label and one.corpus:
            homes[one.label].add(one.corpus)
    lone = {c: sorted(name for name in homes if homes[name] == {c}) for c in manifest.corpora}
    if unmatched := [f"{some_of(own, 12)} ({corpus})" for corpus, own in lone.items() if own]:
        yield f"Labels of one corpus alone: {'; '.join(unmatched)}. corpus.merge joins labels."
    if codes := sorted(n for n, own in homes.items() if len(own) > 1 and not emotion_meant(n)):
        yield f"Labels matched by their spelling alone: {some_of(codes, 12)}."


def _about_groups(corpora: Mapping[str, list[Utterance]]) -> Iterator[str]:
    homes: dict[str, dict[str, str]] = defaultdict(dict)
    for corpus, own in corpora.items():
        for speaker in {one.speaker for one in own if one.speaker and "/" not in one.speaker}:
            homes[identity(speaker)][corpus] = speaker
    public = {corpus.name for corpus in KNOWN}
    namesakes = (own for own in homes.values() if len(own) > 1 and own.keys() - public)
    if shared := sorted(min(own.values()) for own in namesakes):
        yield (
            f"Speakers of the same name in different corpora ({some_of(shared, 3)}) are taken to "
            "be different people. If they are not, the result is too good: in a label table, give "
            f"each a name with a slash, such as all/{shared[0]}, which is the same everywhere."
        )
    for group, consequence in {
        "speaker": "each counts as one speaker, and is held out whole",
        "fold": "the others' folds are not used",
    }.items():
        lacking = [name for name, own in corpora.items() if not any(u.groups[group] for u in own)]
        if 0 < len(lacking) < len(corpora):
            yield f"Some corpora name no {group}s ({some_of(lacking)}), so {consequence}."
