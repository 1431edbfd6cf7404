"""The table of layouts, and the choice among them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.known import KNOWN, KnownCorpus, recognise
from ser.corpora.labels import identity
from ser.corpora.recording import Corpus
from ser.corpora.trees import TreeLayout, guess_tree

_LAYOUTS: tuple[KnownCorpus | TreeLayout, ...] = (
    *KNOWN,
    TreeLayout("emotion", "a folder for each emotion"),
    TreeLayout("speaker/emotion", "a folder for each speaker, with emotions inside"),
    TreeLayout("emotion/speaker", "a folder for each emotion, with speakers inside"),
    TreeLayout("speaker", "a folder for each speaker, and no labels"),
    TreeLayout("unlabelled", "neither labels nor speakers"),
)
LAYOUTS = {layout.name: layout for layout in _LAYOUTS}


def guess_layout(root: Path, files: Sequence[str]) -> Corpus:
    """Read a known corpus by its names, unless the user has sorted it into other classes."""
    tree = guess_tree(root, files)
    if (known := recognise(root, files)) is None:
        return tree
    corpus = known.read(root, files)
    if tree.why_unlabelled:
        return corpus
    folder = {r.file: identity(r.label) for r in tree.recordings if r.label}
    pairs = {(folder[r.file], r.label) for r in corpus.recordings if r.file in folder and r.speaker}
    folders, labels = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    if len(folders) < 2 or len(pairs) == len(folders) == len(labels):
        return corpus
    note = (
        f"The folders give other labels than the {known.name} file names do, and were followed. "
        f"To follow the names, add --set corpus.layout={known.name}."
    )
    return replace(tree, notes=(*tree.notes, note))
