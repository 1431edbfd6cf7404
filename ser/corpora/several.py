"""Put several corpora into one manifest, with their speakers apart and their labels matched."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.known import DUPLICATE
from ser.corpora.known_guess import read_known
from ser.corpora.labels import common_names, labels_in, respell, usual_spellings
from ser.corpora.manifest import NO_FILE, Manifest, Utterance
from ser.corpora.several_caveats import matched_labels, namesakes, partial_groups
from ser.corpora.splits import is_split
from ser.corpora.vocabulary import FILING
from ser.runtime.errors import SerError

_EVERYONE = "everyone"  # the speaker of a corpus that names none, beside others that do


def common_root(folders: Sequence[Path]) -> Path:
    """Return the innermost folder that holds them all. Files are named from there."""
    for outer, inner in itertools.permutations(folders, 2):
        if inner.is_relative_to(outer):
            raise SerError(f"The recordings in {inner} are in {outer} too. Name only one of them.")
    shared = []
    for names in zip(*(folder.parts for folder in folders), strict=False):
        if len(set(names)) > 1:
            break
        shared.append(names[0])
    return Path(*shared)


def join_folders(root: Path, folders: Sequence[Manifest]) -> Manifest:
    """Join the manifests of several folders under `root`.

    Each folder is a corpus, unless it holds several or is part of the same public one.
    """
    duplicates = _duplicates_across(root, folders)
    utterances = []
    for folder in folders:
        prefix = _prefix(root, folder.root)
        corpus = _corpus_name(root, folder, folders)
        for utterance in folder.utterances:
            file = utterance.file if utterance.left_out == NO_FILE else prefix + utterance.file
            joined = replace(
                utterance,
                root=root,
                file=file,
                corpus=utterance.corpus or corpus,
                left_out=DUPLICATE if file in duplicates else utterance.left_out,
            )
            utterances.append(joined)
    public_names = {folder.known_as for folder in folders}
    return Manifest(
        root=root,
        layout=", ".join(_distinct(folder.layout for folder in folders)),
        utterances=tuple(utterances),
        known_as=public_names.pop() if len(public_names) == 1 else None,
        notes=_distinct(note for folder in folders for note in folder.notes),
        why_unlabelled=_why_unlabelled(folders),
        caveats=_distinct(caveat for folder in folders for caveat in folder.caveats),
        speakers_from=_speakers_from(folders),
        speakers_guessed=any(folder.speakers_guessed for folder in folders),
    )


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _prefix(root: Path, folder: Path) -> str:
    """Return what turns the name of a file from `folder` into its name from `root`."""
    return "" if folder == root else f"{folder.relative_to(root).as_posix()}/"


def _corpus_name(root: Path, folder: Manifest, folders: Sequence[Manifest]) -> str:
    """Name the corpus in `folder`, so that it differs from those in the other `folders`."""
    if folder.known_as:
        return folder.known_as
    names = [other.root.name for other in folders]
    if is_split(names):  # `train` and `test` are one corpus
        return root.name
    name = folder.root.name
    if names.count(name) == 1 and not FILING.fullmatch(name):  # unlike `wav`, it tells something
        return name
    return _prefix(root, folder.root).removesuffix("/") or name


def _why_unlabelled(folders: Sequence[Manifest]) -> str | None:
    """Return the reason of the first folder that has no labels."""
    if len(folders) == 1:
        return folders[0].why_unlabelled or None
    for folder in folders:
        if folder.why_unlabelled:
            return f"{folder.root}: {folder.why_unlabelled}"
    return None


def _speakers_from(folders: Sequence[Manifest]) -> str | None:
    sources = [
        folder.speakers_from
        for folder in folders
        if folder.speakers_from and any(utterance.speaker for utterance in folder.usable)
    ]
    return " and ".join(_distinct(sources)) or None


def _duplicates_across(root: Path, folders: Sequence[Manifest]) -> set[str]:
    """Find the recordings of a public corpus that another of the folders holds too."""
    public = [folder for folder in folders if folder.layout == folder.known_as]
    if len({folder.known_as for folder in public}) == len(public):
        return set()
    files = [
        _prefix(root, folder.root) + utterance.file
        for folder in public
        for utterance in folder.usable
    ]
    together = read_known(root, files)
    if together is None:
        return set()
    return set(together.left_out.get(DUPLICATE, ()))


def tell_corpora_apart(manifest: Manifest) -> tuple[Manifest, dict[str, str]]:
    """Settle the spellings, match the corpora's labels, and name each speaker with their corpus.

    Returns that manifest, and the new name of each label that was renamed to match others.
    """
    corpora = _respelled_by_corpus(manifest.utterances)
    in_use = {}
    for corpus, members in corpora.items():
        if usable := [utterance for utterance in members if not utterance.left_out]:
            in_use[corpus] = usable
    if len(in_use) < 2:
        alone = tuple(replace(u, corpus=None) for members in corpora.values() for u in members)
        return replace(manifest, utterances=alone), {}

    labels = {corpus: set(labels_in(usable)) for corpus, usable in in_use.items()}
    common = common_names(list(labels.values()))
    with_speakers = {corpus for corpus, usable in in_use.items() if any(u.speaker for u in usable)}

    def placed(utterance: Utterance, corpus: str) -> Utterance:
        speaker = utterance.speaker
        if with_speakers and corpus not in with_speakers and not utterance.left_out:
            speaker = _EVERYONE
        if speaker and "/" not in speaker:  # a name with a slash is the same in every corpus
            speaker = f"{corpus}/{speaker}"
        relabelled = utterance.relabelled(common)
        return replace(relabelled, corpus=corpus if corpus in in_use else None, speaker=speaker)

    utterances = tuple(placed(u, corpus) for corpus, members in corpora.items() for u in members)
    caveats = matched_labels(labels, common) + namesakes(in_use) + partial_groups(in_use)
    renamed = {label: name for label, name in common.items() if label != name}
    return replace(manifest, utterances=utterances, caveats=(*manifest.caveats, *caveats)), renamed


def _respelled_by_corpus(utterances: Sequence[Utterance]) -> dict[str, list[Utterance]]:
    """Group the utterances by corpus, each group in its own usual spellings."""
    usual = usual_spellings(utterance.corpus for utterance in utterances)
    corpora = defaultdict(list)
    for utterance in utterances:
        corpora[usual[utterance.corpus] or ""].append(utterance)
    return {corpus: respell(members) for corpus, members in corpora.items()}
