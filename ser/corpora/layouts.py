"""The table of layouts, and the choice among them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.folder_names import TreeLayout, guess_tree
from ser.corpora.known import KNOWN, KnownCorpus
from ser.corpora.labels import identity
from ser.corpora.manifest import Manifest
from ser.runtime.errors import SerError

_LAYOUTS: tuple[KnownCorpus | TreeLayout, ...] = (
    *KNOWN,
    TreeLayout("emotion", "a folder for each emotion"),
    TreeLayout("speaker/emotion", "a folder for each speaker, with emotions inside"),
    TreeLayout("emotion/speaker", "a folder for each emotion, with speakers inside"),
    TreeLayout("speaker", "a folder for each speaker, and no labels"),
    TreeLayout("unlabelled", "neither labels nor speakers"),
)
LAYOUTS = {layout.name: layout for layout in _LAYOUTS}


def read_layout(root: Path, files: Sequence[str], layout: str) -> Manifest:
    """Read the files in the layout that the user has named, and stop if none of them fits it."""
    manifest = LAYOUTS[layout].read(root, files)
    if not manifest.usable:
        raise SerError(
            f"corpus.layout is '{layout}' ({LAYOUTS[layout].description}), but the files in "
            f"{root} are like {files[0]}."
        )
    return manifest


def guess_layout(root: Path, files: Sequence[str], known: Manifest | None) -> Manifest:
    """Label the files by their folders or, if they are a public corpus, as `known` does.

    The folders win where the user has sorted a public corpus into other classes.
    """
    by_folders = guess_tree(root, files)
    if known is None:
        return by_folders
    if by_folders.why_unlabelled or _folders_agree(by_folders, known):
        return known
    caveat = (
        f"The folders give other labels than the {known.layout} file names do, and were followed."
    )
    if known.known_as:
        caveat += f" To follow the names, add --set corpus.layout={known.known_as}."
    return replace(by_folders, caveats=(*by_folders.caveats, caveat))


def _folders_agree(by_folders: Manifest, known: Manifest) -> bool:
    """Whether each corpus's folders, if it has several, are its labels under other names."""
    folder_of = {u.file: identity(u.label) for u in by_folders.utterances if u.label}
    pairs_by_corpus = defaultdict(set)
    for utterance in known.utterances:
        if utterance.file in folder_of and utterance.speaker:
            pairs_by_corpus[utterance.corpus].add((folder_of[utterance.file], utterance.label))
    for pairs in pairs_by_corpus.values():
        folders = {folder for folder, _ in pairs}
        labels = {label for _, label in pairs}
        one_to_one = len(pairs) == len(folders) == len(labels)
        if len(folders) > 1 and not one_to_one:
            return False
    return True
