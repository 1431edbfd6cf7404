"""The table of layouts, and the choice among them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.folder_names import TreeLayout, guess_tree
from ser.corpora.known import KNOWN, KnownCorpus
from ser.corpora.labels import identity
from ser.corpora.manifest import Manifest

_LAYOUTS: tuple[KnownCorpus | TreeLayout, ...] = (
    *KNOWN,
    TreeLayout("emotion", "a folder for each emotion"),
    TreeLayout("speaker/emotion", "a folder for each speaker, with emotions inside"),
    TreeLayout("emotion/speaker", "a folder for each emotion, with speakers inside"),
    TreeLayout("speaker", "a folder for each speaker, and no labels"),
    TreeLayout("unlabelled", "neither labels nor speakers"),
)
LAYOUTS = {layout.name: layout for layout in _LAYOUTS}


def guess_layout(root: Path, files: Sequence[str], known: Manifest | None) -> Manifest:
    """Public corpora as their names have it, unless the user has sorted them into other classes."""
    tree = guess_tree(root, files)
    if known is None:
        return tree
    if tree.why_unlabelled:
        return known
    folder = {one.file: identity(one.label) for one in tree.utterances if one.label}
    pairs = defaultdict(set)
    for one in known.utterances:
        if one.file in folder and one.speaker:
            pairs[one.corpus].add((folder[one.file], one.label))
    if all(map(_agree, pairs.values())):
        return known
    note = (
        f"The folders give other labels than the {known.layout} file names do, and were followed."
    )
    if known.known_as:
        note += f" To follow the names, add --set corpus.layout={known.known_as}."
    return replace(tree, caveats=(*tree.caveats, note))


def _agree(pairs: set[tuple[str, str | None]]) -> bool:
    """Whether the folders, if there are several, are the labels under other names."""
    folders, labels = (set(side) for side in zip(*pairs, strict=True))
    return len(folders) < 2 or len(pairs) == len(folders) == len(labels)
