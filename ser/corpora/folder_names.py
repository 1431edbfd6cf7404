"""Read corpora whose folders are named after the emotions, the speakers, or both."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ser.corpora.labels import identity
from ser.corpora.manifest import STRAY, Manifest, Utterance
from ser.corpora.splits import is_split, part_of
from ser.corpora.vocabulary import FILING, PERSON, emotion_share, without_numbers
from ser.runtime.errors import SerError, some_of

GUESS = "are taken to be the speakers, which is a guess"

# On average. Folders that are the classes under other names have about one label each.
MIN_LABELS_PER_SPEAKER = 1.5

_WRAPPER_SHARE = 0.95  # a name with this share of a level's files does not divide them


class Tree:
    """The folders that hold recordings, seen as levels of names counted from the root.

    With `skip_filing`, names that only file things away (`wav`, `session 1`, `train`) are no level.
    """

    def __init__(self, root: Path, files: Sequence[str], *, skip_filing: bool = True) -> None:
        self.root = root
        self.files = files
        self.file_counts = Counter(_folder_of(file) for file in files)
        skipped = _filing_names(self.file_counts) if skip_filing else set()
        self.names = {  # each folder's name at each level
            folder: [name for name in folder.split("/") if name and name not in skipped]
            for folder in self.file_counts
        }
        self.depth = max(map(len, self.names.values()))

    def counts_at(self, level: int) -> Counter[str]:
        """Count the files under each name at one level."""
        counts = Counter[str]()
        for folder, names in self.names.items():
            if level < len(names):
                counts[names[level]] += self.file_counts[folder]
        return counts

    def dividing_levels(self) -> list[int]:
        """Return the levels that divide the corpus up, unlike a wrapper or one odd sub-folder."""
        levels = []
        for level in range(self.depth):
            counts = self.counts_at(level)
            divides = max(counts.values()) < _WRAPPER_SHARE * counts.total()
            if divides and self._holds_most_files(counts):
                levels.append(level)
        return levels

    def emotion_level(self) -> int | None:
        """Find the level named after emotions; of two, the one with more of them, or the outer."""
        best_level = None
        best_score = 0.0
        for level in range(self.depth):
            counts = self.counts_at(level)
            is_wrapper = len(counts) == 1 and level < self.depth - 1  # such as `stress/`
            if is_wrapper or not self._holds_most_files(counts):
                continue
            score = emotion_share(counts) * len(set(map(without_numbers, counts)))
            if score > best_score:
                best_level = level
                best_score = score
        return best_level

    def speaker_level(self, emotion_level: int) -> int | None:
        """Find the outermost other level whose folders cut across the emotions."""
        for level in self.dividing_levels():
            pairs = {
                (identity(names[level]), identity(names[emotion_level]))
                for names in self.names.values()
                if len(names) > max(level, emotion_level)
            }
            speakers = {speaker for speaker, _ in pairs}
            # Inside the emotions, names that never recur are clips' own folders.
            if len(speakers) > 1 and (level < emotion_level or len(speakers) < len(pairs)):
                return level
        return None

    def read(self, levels: Mapping[str, int]) -> Manifest:
        """Label the files, given the level of `emotion`, of `speaker`, of both or of neither."""
        deepest = max(levels.values(), default=-1)
        utterances = []
        for file in self.files:
            names = self.names[_folder_of(file)]
            if len(names) > deepest:
                label = names[levels["emotion"]] if "emotion" in levels else None
                speaker = names[levels["speaker"]] if "speaker" in levels else None
                utterances.append(Utterance(file, label, speaker))
            else:
                utterances.append(Utterance(file, left_out=STRAY))
        return Manifest(
            root=self.root,
            layout="/".join(sorted(levels, key=lambda role: levels[role])) or "unlabelled",
            utterances=tuple(utterances),
            why_unlabelled=None if "emotion" in levels else self._why_unlabelled(),
            speakers_from="the folders",
        )

    def _holds_most_files(self, counts: Counter[str]) -> bool:
        return counts.total() > len(self.files) / 2

    def _why_unlabelled(self) -> str:
        levels = self.dividing_levels()
        if not levels:
            return (
                "Neither the files' names nor their folders give labels. Use --labels TABLE, "
                "a folder for each emotion, or --set corpus.pattern='{speaker}_{label}_*'."
            )
        if len(levels) > 1:
            classes = self.counts_at(levels[1])
            layout = "speaker/emotion"
        else:
            classes = self.counts_at(levels[0])
            layout = "emotion"
        return (
            f"The folders {some_of(sorted(classes))} were not taken for emotions. "
            f"If they are the classes, add --set corpus.layout={layout}; if not, --labels TABLE."
        )


def _folder_of(file: str) -> str:
    return file.rpartition("/")[0]


def _filing_names(folders: Iterable[str]) -> set[str]:
    """Return the names in these paths that say nothing of the emotion or the speaker."""
    names = {name for folder in folders for name in folder.split("/")}
    filing = set(filter(FILING.fullmatch, names))
    if is_split(names):
        filing.update(filter(part_of, names))
    return filing


@dataclass(frozen=True)
class TreeLayout:
    """A tree whose levels the user has named, so that any names will do."""

    name: str
    description: str

    def read(self, root: Path, files: Sequence[str]) -> Manifest:
        """Label the files by their folders, at the levels that fit this layout best."""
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
        if self.name == "emotion":
            emotion_level = tree.emotion_level()
            if emotion_level is not None:
                return tree.read({"emotion": emotion_level})
        levels = tree.dividing_levels()
        if len(levels) < len(roles):  # then take the innermost ones
            levels = list(range(tree.depth - len(roles), tree.depth))
        return tree.read(dict(zip(roles, levels, strict=False)))


def guess_tree(root: Path, files: Sequence[str]) -> Manifest:
    """Read the folders as emotions only where their names say so."""
    tree = Tree(root, files)
    emotion_level = tree.emotion_level()
    if emotion_level is None:
        return tree.read({})
    speaker_level = tree.speaker_level(emotion_level)
    if speaker_level is None:
        return tree.read({"emotion": emotion_level})
    manifest = tree.read({"emotion": emotion_level, "speaker": speaker_level})
    return with_guessed_speakers(manifest, remedy="add --set corpus.layout=emotion")


def with_guessed_speakers(manifest: Manifest, remedy: str) -> Manifest:
    """Mark speakers that were read from folders as a guess, unless all are named like `actor 3`."""
    names = sorted({utterance.speaker for utterance in manifest.utterances if utterance.speaker})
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
