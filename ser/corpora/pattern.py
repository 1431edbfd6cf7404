"""Read labels, speakers and folds from file names, by a pattern such as `{speaker}_{label}_*`."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from ser.corpora.files import tidy_path, without_extension
from ser.corpora.manifest import STRAY, Manifest, Utterance
from ser.corpora.vocabulary import emotion_meant
from ser.runtime.errors import SerError, suggest

_FIELDS = {"label": "label", "emotion": "label", "speaker": "speaker", "fold": "fold"}
_MAX_FIELDS_AND_STARS = 12  # matching tries every way to share a name among them

_TOKEN = re.compile(r"\{[^{}]*\}|\*\*/|\*+|.")  # a field, `**/`, stars, or one character
_ALL_BUT_SEPARATORS = re.compile(r"\{[^{}]*\}|[*?]|[^\W_]|\.\w+\Z")
_FIELD_WITHOUT_BORDER = re.compile(r"\}[*{]|\*\{")  # it touches a star or another field


def read_pattern(root: Path, files: Sequence[str], pattern: str) -> Manifest:
    """Match `pattern` against the end of each file's path."""
    regex = _compile(pattern)
    composed = [unicodedata.normalize("NFC", file) for file in files]
    _refuse_ambiguity(pattern, composed)

    utterances = []
    for file, name in zip(files, composed, strict=True):
        if fields := _fields(regex, name):
            utterance = Utterance(
                file,
                label=fields.get("label"),
                speaker=fields.get("speaker"),
                fold=fields.get("fold"),
            )
        else:
            utterance = Utterance(file, left_out=STRAY)
        utterances.append(utterance)
    if all(utterance.left_out for utterance in utterances):
        raise SerError(
            f"corpus.pattern '{pattern}' matches no file in {root}. They are like {files[0]}."
        )
    why = None if gives_labels(pattern) else "corpus.pattern has no {label}. Add one."
    return Manifest(
        root, "pattern", tuple(utterances), why_unlabelled=why, speakers_from="corpus.pattern"
    )


def gives_labels(pattern: str) -> bool:
    """Whether the pattern has a `{label}` field."""
    return "label" in _compile(pattern).groupindex


def _fields(regex: re.Pattern[str], file: str) -> dict[str, str]:
    """Return the text of each field, or nothing if the file does not match."""
    match = regex.search(file)
    return match.groupdict() if match else {}


def _refuse_ambiguity(pattern: str, files: Sequence[str]) -> None:
    """Stop if a name gives other fields once the stars, or the fields, take all that they can."""
    lazy = _compile(pattern)
    greedy_stars = _compile(pattern, greedy_stars=True)
    greedy_fields = _compile(pattern, greedy_fields=True)
    separators = set(_ALL_BUT_SEPARATORS.sub("", pattern))
    fields_have_borders = not _FIELD_WITHOUT_BORDER.search(pattern)
    for file in files:
        reading = _fields(lazy, file)
        _check_same_reading(pattern, file, reading, _fields(greedy_stars, file))
        # Nobody means `happy_take` by the label in `ann_happy_take_1`.
        obvious = (
            fields_have_borders
            and emotion_meant(reading.get("label", "")) is not None
            and separators.isdisjoint("".join(reading.values()))
        )
        if not obvious:
            _check_same_reading(pattern, file, reading, _fields(greedy_fields, file))


def _check_same_reading(
    pattern: str, file: str, reading: Mapping[str, str], other: Mapping[str, str]
) -> None:
    if other != reading:
        raise SerError(
            f"corpus.pattern '{pattern}' can read {file} in several ways: as {_listed(reading)}, "
            f"or as {_listed(other)}. Give each part of the name its own * or field, or use "
            "--labels."
        )


def _listed(fields: Mapping[str, str]) -> str:
    return ", ".join(f"{field} '{text}'" for field, text in fields.items())


def _compile(
    pattern: str, *, greedy_stars: bool = False, greedy_fields: bool = False
) -> re.Pattern[str]:
    """Turn a pattern into a regex. Stars and fields take as little as they can, unless greedy."""
    path = tidy_path(pattern).removesuffix(".*")
    stem = without_extension(path)
    tokens = _TOKEN.findall(stem)
    star = "[^/]*" if greedy_stars else "[^/]*?"
    field_text = r"[^/\s][^/]*" if greedy_fields else r"[^/\s][^/]*?"

    regex = ""
    fields: set[str] = set()
    for token in tokens:
        if token in ("{", "}"):
            raise SerError(f"corpus.pattern '{pattern}' has an unmatched {token}.")
        if token.startswith("{"):
            field = _field_named(token)
            regex += f"(?P={field})" if field in fields else f"(?P<{field}>{field_text})"
            fields.add(field)
        elif token == "**/":
            regex += "(?:[^/]+/)*"
        elif token.startswith("*"):
            regex += star
        elif token == "?":
            regex += "[^/]"
        else:
            regex += re.escape(token)
    if not fields:
        raise SerError(
            f"corpus.pattern '{pattern}' needs a field, as in '{{speaker}}_{{label}}_*'."
        )
    if len([token for token in tokens if token.startswith(("{", "*"))]) > _MAX_FIELDS_AND_STARS:
        raise SerError(f"corpus.pattern may have at most {_MAX_FIELDS_AND_STARS} fields and stars.")
    ending = re.escape(path.removeprefix(stem)) or r"\.\w+"
    return re.compile(rf"(?:\A|/){regex}{ending}\Z", re.IGNORECASE)


def _field_named(token: str) -> str:
    """Return the field of an utterance that a token such as `{Emotion}` stands for."""
    name = token[1:-1].strip().lower()
    if name not in _FIELDS:
        choices = [f"{{{field}}}" for field in _FIELDS]
        raise SerError(f"corpus.pattern: unknown field {token}. {suggest(token, choices)}")
    return _FIELDS[name]
