"""Where speakers are unknown, suggest the parts of the files' names that might be them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ser.corpora.files import without_extension
from ser.corpora.folder_names import MIN_LABELS_PER_SPEAKER
from ser.corpora.manifest import Utterance
from ser.runtime.errors import some_of

_SEPARATOR = re.compile(r"[-_ .]+")
_MAX_PARTS = 10
_MIN_SHARE_NAMED_ALIKE = 0.9


@dataclass(frozen=True)
class _Name:
    """The name of an utterance's file or folder, taken apart."""

    parts: list[str]
    separators: tuple[str, ...]  # between the parts
    label: str | None


def speaker_patterns(utterances: Sequence[Utterance]) -> Iterator[str]:
    """Suggest a `corpus.pattern` for each part of the names that might be the speaker.

    The files' own names are tried first, and then those of their folders.
    """
    for levels_up, ending in ((0, ""), (1, "/*")):
        names = _names_of_usual_shape(utterances, levels_up)
        if not names:
            continue
        separators = names[0].separators
        for place in range(len(separators) + 1):
            if speakers := _possible_speakers(names, place):
                yield (
                    f"If {some_of(speakers, 4)} are the speakers, add "
                    f"--set 'corpus.pattern={_pattern(separators, place)}{ending}'."
                )


def _names_of_usual_shape(utterances: Sequence[Utterance], levels_up: int) -> list[_Name]:
    """Return the names that have the commonest separators, or none unless nearly all do."""
    names = []
    for utterance in utterances:
        innermost_first = without_extension(utterance.file).split("/")[::-1]
        if levels_up < len(innermost_first):
            text = innermost_first[levels_up]
            separators = tuple(_SEPARATOR.findall(text))
            names.append(_Name(_SEPARATOR.split(text), separators, utterance.label))
    if not names:
        return []
    usual, count = Counter(name.separators for name in names).most_common(1)[0]
    if not 0 < len(usual) < _MAX_PARTS or count < _MIN_SHARE_NAMED_ALIKE * len(utterances):
        return []
    return [name for name in names if name.separators == usual]


def _possible_speakers(names: Sequence[_Name], place: int) -> list[str]:
    """Return the values of the part at `place`, if they recur and cut across any labels."""
    values = sorted({name.parts[place] for name in names})
    if not 2 <= len(values) <= len(names) / 2:
        return []
    pairs = {(name.parts[place], name.label) for name in names}
    if names[0].label and len(pairs) < MIN_LABELS_PER_SPEAKER * len(values):
        return []
    return values


def _pattern(separators: Sequence[str], speaker_place: int) -> str:
    """Write a pattern such as `*_{speaker}-*`."""
    before = "".join(f"*{separator}" for separator in separators[:speaker_place])
    after = "".join(f"{separator}*" for separator in separators[speaker_place:])
    return before + "{speaker}" + after
