"""Labels from file names, by a pattern such as `{speaker}_{label}_*`."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ser.corpora.files import tidy_path, without_extension
from ser.corpora.manifest import STRAY, Manifest, Utterance
from ser.corpora.vocabulary import emotion_meant
from ser.runtime.errors import SerError, suggest

_FIELDS = {"label": "label", "emotion": "label", "speaker": "speaker", "fold": "fold"}
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*?", "?": "[^/]"}
_MOST_GAPS = 12  # matching tries every way to share a name among them


def read_pattern(root: Path, files: Sequence[str], pattern: str) -> Manifest:
    """Match `pattern` against the end of each file's path."""
    regex = _compile(pattern)
    _refuse_ambiguity(pattern, [unicodedata.normalize("NFC", file) for file in files])

    def read(file: str) -> Utterance:
        if fields := _fields(regex, unicodedata.normalize("NFC", file)):
            return Utterance(file, fields.get("label"), fields.get("speaker"), fields.get("fold"))
        return Utterance(file, left_out=STRAY)

    recordings = tuple(map(read, files))
    if all(r.left_out for r in recordings):
        raise SerError(
            f"corpus.pattern '{pattern}' matches no file in {root}. They are like {files[0]}."
        )
    why = None if "label" in regex.groupindex else "corpus.pattern has no {label}. Add one."
    return Manifest(root, "pattern", recordings, why_unlabelled=why, speakers_from="corpus.pattern")


def gives_labels(pattern: str) -> bool:
    return "label" in _compile(pattern).groupindex


def _fields(regex: re.Pattern[str], file: str) -> dict[str, str]:
    return match.groupdict() if (match := regex.search(file)) else {}


def _refuse_ambiguity(pattern: str, files: Sequence[str]) -> None:
    """Stars and fields are made to take as little as they can, and then as much."""
    shortest, long_stars, long_fields = (_compile(pattern, n) for n in ("", "*", "{"))
    marks = set(re.sub(r"\{[^{}]*\}|[*?]|[^\W_]|\.\w+\Z", "", pattern))
    fenced = not re.search(r"\}[*{]|\*\{", pattern)  # whether some text ends every field
    for file in files:
        first = _fields(shortest, file)
        # Nobody means `happy_take` by the label in `ann_happy_take_1`.
        plain = (
            fenced
            and emotion_meant(first.get("label", ""))
            and marks.isdisjoint("".join(first.values()))
        )
        for other in (
            _fields(regex, file) for regex in (long_stars, long_fields)[: 2 - bool(plain)]
        ):
            if other != first:
                a, b = (", ".join(f"{k} '{v}'" for k, v in one.items()) for one in (first, other))
                raise SerError(
                    f"corpus.pattern '{pattern}' can read {file} in several ways: as {a}, or as "
                    f"{b}. Give each part of the name its own * or field, or use --labels."
                )


def _compile(pattern: str, greedy: str = "") -> re.Pattern[str]:
    """`greedy` is the first character of the tokens that take as much text as they can."""
    path = tidy_path(pattern).removesuffix(".*")
    stem = without_extension(path)
    regex, seen = "", set[str]()
    tokens = re.findall(r"\{[^{}]*\}|\*\*/|\*+|.", stem)
    for token in tokens:
        if token in ("{", "}"):
            raise SerError(f"corpus.pattern '{pattern}' has an unmatched {token}.")
        if token.startswith("{"):
            if (field := _FIELDS.get(token[1:-1].strip().lower())) is None:
                choices = [f"{{{name}}}" for name in _FIELDS]
                raise SerError(f"corpus.pattern: unknown field {token}. {suggest(token, choices)}")
            regex += f"(?P={field})" if field in seen else rf"(?P<{field}>[^/\s][^/]*?)"
            seen.add(field)
        else:
            regex += _WILDCARDS.get(token) or _WILDCARDS.get(token[0]) or re.escape(token)
        if token[0] == greedy:
            regex = re.sub(r"\*\?(\)?)\Z", r"*\1", regex)
    if not seen:
        raise SerError(
            f"corpus.pattern '{pattern}' needs a field, as in '{{speaker}}_{{label}}_*'."
        )
    if sum(token[0] in "{*" for token in tokens) > _MOST_GAPS:
        raise SerError(f"corpus.pattern may have at most {_MOST_GAPS} fields and stars.")
    ending = re.escape(path[len(stem) :]) or r"\.\w+"
    return re.compile(rf"(?:\A|/){regex}{ending}\Z", re.IGNORECASE)
