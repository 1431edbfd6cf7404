"""Corpora whose folders are named after the emotions, the speakers, or both."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ser.corpora.labels import identity
from ser.corpora.manifest import STRAY, Manifest, Utterance
from ser.corpora.splits import is_split, part_of
from ser.corpora.vocabulary import FILING, PERSON, emotion_share, without_numbers
from ser.runtime.errors import SerError, some_of

GUESS = "are taken to be the speakers, which is a guess"

_NEARLY_ALL = 0.95


class Tree:
    """The folders that hold recordings, seen as levels of names counted from the root."""

    def __init__(self, root: Path, files: Sequence[str], *, skip_filing: bool = True) -> None:
        self.root, self.files = root, files
        self.sizes = Counter(file.rpartition("/")[0] for file in files)
        every = {name for folder in self.sizes for name in folder.split("/")}
        filing = set(filter(FILING.fullmatch, every)) if skip_filing else set()
        if skip_filing and is_split(every):
            filing.update(filter(part_of, every))
        self.names = {
            folder: [name for name in folder.split("/") if name and name not in filing]
            for folder in self.sizes
        }
        self.depth = max(map(len, self.names.values()))

    def level(self, index: int) -> Counter[str]:
        """The number of files under each name at one level."""
        counts = Counter[str]()
        for folder, names in self.names.items():
            if index < len(names):
                counts[names[index]] += self.sizes[folder]
        return counts

    def dividing_levels(self) -> list[int]:
        """The levels that split the corpus up, unlike a wrapper or one odd sub-folder."""
        return [
            index
            for index in range(self.depth)
            if max((counts := self.level(index)).values()) < _NEARLY_ALL * counts.total()
            and counts.total() > len(self.files) / 2
        ]

    def emotion_level(self) -> int | None:
        """The level named after emotions; of two, the one with more of them, or the outer."""
        scores = {}
        for index in range(self.depth):
            counts = self.level(index)
            wrapper = len(counts) == 1 and index < self.depth - 1  # such as `stress/`
            if not wrapper and counts.total() > len(self.files) / 2:
                scores[index] = emotion_share(counts) * len(set(map(without_numbers, counts)))
        return max(filter(scores.get, scores), key=scores.__getitem__, default=None)

    def speaker_level(self, emotion: int) -> int | None:
        """The outermost other level whose folders cut across the emotions."""
        for index in self.dividing_levels():
            deep = [names for names in self.names.values() if len(names) > max(index, emotion)]
            pairs = {(identity(names[index]), identity(names[emotion])) for names in deep}
            speakers = {speaker for speaker, _ in pairs}
            # Inside the emotions, names that never recur are clips' own folders.
            if len(speakers) > 1 and (index < emotion or len(speakers) < len(pairs)):
                return index
        return None

    def read(self, levels: Mapping[str, int]) -> Manifest:
        """Label the files, given the level of `emotion`, of `speaker`, or of both."""
        deepest = max(levels.values(), default=-1)
        roles = {
            folder: {role: names[index] for role, index in levels.items()}
            for folder, names in self.names.items()
            if len(names) > deepest
        }
        recordings = tuple(
            Utterance(file, left_out=STRAY)
            if (role := roles.get(file.rpartition("/")[0])) is None
            else Utterance(file, role.get("emotion"), role.get("speaker"))
            for file in self.files
        )
        layout = "/".join(sorted(levels, key=levels.__getitem__)) or "unlabelled"
        why = None if "emotion" in levels else self._why_unlabelled()
        return Manifest(
            self.root, layout, recordings, why_unlabelled=why, speakers_from="the folders"
        )

    def _why_unlabelled(self) -> str:
        if not (levels := self.dividing_levels()):
            return (
                "Neither the files' names nor their folders give labels. Use --labels TABLE, "
                "a folder for each emotion, or --set corpus.pattern='{speaker}_{label}_*'."
            )
        index, layout = (levels[1], "speaker/emotion") if levels[1:] else (levels[0], "emotion")
        return (
            f"The folders {some_of(sorted(self.level(index)))} were not taken for emotions. "
            f"If they are the classes, add --set corpus.layout={layout}; if not, --labels TABLE."
        )


@dataclass(frozen=True)
class TreeLayout:
    """A tree whose levels the user has named, so that any names will do."""

    name: str
    description: str

    def read(self, root: Path, files: Sequence[str]) -> Manifest:
        tree = Tree(root, files)
        if self.name == "unlabelled":
            return tree.read({})
        roles = self.name.split("/")
        if tree.depth < len(roles):  # then `male` or `session 1` is what the user means
            tree = Tree(root, files, skip_filing=False)
        if tree.depth < len(roles):
            raise SerError(
                f"corpus.layout is '{self.name}', but {root} has no such folders: "
                f"its files are like {files[0]}."
            )
        if roles == ["emotion"] and (emotion := tree.emotion_level()) is not None:
            return tree.read({"emotion": emotion})
        levels = tree.dividing_levels()
        if len(levels) < len(roles):
            levels = list(range(tree.depth - len(roles), tree.depth))
        return tree.read(dict(zip(roles, levels, strict=False)))


def guess_tree(root: Path, files: Sequence[str]) -> Manifest:
    """Read the folders as emotions only where their names say so."""
    tree = Tree(root, files)
    if (emotion := tree.emotion_level()) is None:
        return tree.read({})
    if (speaker := tree.speaker_level(emotion)) is None:
        return tree.read({"emotion": emotion})
    corpus = tree.read({"emotion": emotion, "speaker": speaker})
    return as_guess(corpus, "add --set corpus.layout=emotion")


def as_guess(manifest: Manifest, remedy: str) -> Manifest:
    """Its speakers are folders. Unless their names say that they are people, that is a guess."""
    names = sorted({one.speaker for one in manifest.utterances if one.speaker})
    if all(map(PERSON.fullmatch, names)):
        return replace(manifest, speakers_from="the folders")
    guess = (
        f"The folders {some_of(names)} {GUESS}. If they are "
        f"not people, test speakers may be heard in training: {remedy}."
    )
    return replace(
        manifest,
        caveats=(*manifest.caveats, guess),
        speakers_from="the folders, by a guess",
        speakers_guessed=True,
    )
