"""Tell from the files' names which public corpus, or corpora, a folder holds."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.files import without_extension
from ser.corpora.known import FROM_FILE_NAMES, KNOWN
from ser.corpora.manifest import STRAY, Manifest, Utterance

_MAX_SAMPLE_FILES = 100

# RAVDESS and BanglaSER both name their files like `03-01-04-02-01-01-12.wav`.
_NAMED_ALIKE = [corpus for corpus in KNOWN if corpus.rules]
_EMOTION_CODE = slice(-14, -12)  # in such a name, without its extension
_THIRD_STATEMENT_OR_REPETITION = re.compile(r"-03(-\d\d){1,2}\.\w+\Z")


def read_known(root: Path, files: Sequence[str]) -> Manifest | None:
    """Read the files as the public corpus, or corpora, whose naming most of them follow."""
    if not _mostly_known(root, files):
        return None
    files_of = _files_by_naming(root, files)
    named_alike = []
    for corpus in _NAMED_ALIKE:
        named_alike += files_of.pop(corpus.name, [])
    told_apart = _tell_apart(named_alike)
    if told_apart is None:
        return None
    files_of.update(told_apart)

    counts = {corpus.name: len(files_of.get(corpus.name, [])) for corpus in KNOWN}
    # One file of another naming is a stray, not a corpus.
    present = [corpus for corpus in KNOWN if counts[corpus.name] > 1]
    if len(present) < 2:
        largest = max(KNOWN, key=lambda corpus: counts[corpus.name])
        return largest.read(root, files)
    return _joined(root, files, [corpus.read(root, files_of[corpus.name]) for corpus in present])


def why_not_known(root: Path, files: Sequence[str]) -> str | None:
    """Say what does not fit, if the files are named like a public corpus but are not it."""
    files_of = _files_by_naming(root, files)
    named_alike = [file for corpus in _NAMED_ALIKE for file in files_of.get(corpus.name, [])]
    if len(named_alike) <= len(files) / 2 or _tell_apart(named_alike) is not None:
        return None
    reasons = [
        corpus.broken_rule(named_alike) or f"they may be part of {corpus.name}"
        for corpus in _NAMED_ALIKE
    ]
    return (
        f"The names were not taken for a public corpus: {'; '.join(reasons)}. If they do use such "
        f"codes, set corpus.layout to {' or '.join(corpus.name for corpus in _NAMED_ALIKE)}."
    )


def _mostly_known(root: Path, files: Sequence[str]) -> bool:
    """Whether most of an even sample of the files follow some public corpus's naming."""
    step = len(files) // _MAX_SAMPLE_FILES + 1
    sample = files[::step]
    following = sum(map(len, _files_by_naming(root, sample).values()))
    return following > len(sample) / 2


def _files_by_naming(root: Path, files: Sequence[str]) -> dict[str, list[str]]:
    """Group the files by the first corpus whose naming they follow, and omit the others."""
    base = root.resolve().as_posix()
    files_of = defaultdict(list)
    for file in files:
        for corpus in KNOWN:
            if corpus.match(f"{base}/{file}"):
                files_of[corpus.name].append(file)
                break
    return dict(files_of)


def _joined(root: Path, files: Sequence[str], corpora: Sequence[Manifest]) -> Manifest:
    """Make one manifest of several public corpora that share a folder."""
    by_file = {
        utterance.file: replace(utterance, corpus=corpus.known_as)
        for corpus in corpora
        for utterance in corpus.utterances
    }
    reasons = [corpus.why_unlabelled for corpus in corpora if corpus.why_unlabelled]
    return Manifest(
        root=root,
        layout=", ".join(corpus.layout for corpus in corpora),
        utterances=tuple(by_file.get(file) or Utterance(file, left_out=STRAY) for file in files),
        why_unlabelled=reasons[0] if reasons else None,
        speakers_from=FROM_FILE_NAMES,
    )


def _tell_apart(files: list[str], depth: int = 0) -> Mapping[str, list[str]] | None:
    """Group files that are named alike by their corpus, or return None if that is unclear.

    They belong to the corpus whose rules they all obey. Failing that, each of their folders at
    `depth` is judged by itself.
    """
    fitting = [corpus.name for corpus in _NAMED_ALIKE if not corpus.broken_rule(files)]
    if len(fitting) > 1 and len({without_extension(file)[_EMOTION_CODE] for file in files}) > 3:
        return None  # so many emotions, all at BanglaSER's intensities, are no chance
    if "ravdess" in fitting:
        return {"ravdess": files}
    # A 25th actor alone may be someone's addition to RAVDESS.
    if "banglaser" in fitting and any(map(_THIRD_STATEMENT_OR_REPETITION.search, files)):
        return {"banglaser": files}

    by_folder = defaultdict(list)
    for file in files:
        folders = file.split("/")[:-1]
        if len(folders) <= depth:
            return None
        by_folder[folders[depth]].append(file)
    files_of: dict[str, list[str]] = defaultdict(list)
    for folder_files in by_folder.values():
        in_folder = _tell_apart(folder_files, depth + 1)
        if in_folder is None:
            return None
        for name, corpus_files in in_folder.items():
            files_of[name] += corpus_files
    return files_of
