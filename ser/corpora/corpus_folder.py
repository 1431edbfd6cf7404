"""Read one folder's labels, from a table, a pattern or its layout."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora import iemocap
from ser.corpora.files import extension, loose_path
from ser.corpora.known_guess import read_known, why_not_known
from ser.corpora.layouts import guess_layout, read_layout
from ser.corpora.manifest import Manifest, Utterance
from ser.corpora.pattern import gives_labels, read_pattern
from ser.corpora.speaker_sources import (
    with_pattern_groups,
    with_speakers_from_paths,
    without_unknown_speakers,
)
from ser.corpora.tables.label_files import Sources
from ser.corpora.tables.label_table import Table, read_table
from ser.corpora.tables.matching import match_table
from ser.corpora.unpack import PARQUET, is_packed
from ser.corpora.vocabulary import emotion_share
from ser.runtime.errors import SerError, some_of

NOT_SPEECH = "a laryngogram, not speech"

_LARYNGOGRAM_FOLDER = re.compile(r"(?i)(?:\A|[/\\_ -])(?:laryn[gx]\w*|egg|\w*glottogra\w*)[/\\]")


def read_folder(
    root: Path,
    files: Sequence[str],
    *,
    table: Table | None,
    layout: str,
    pattern: str | None,
    sources: Sources,
) -> Manifest:
    """Give the folder's recordings their labels and speakers, and leave out any laryngograms."""
    laryngograms = _laryngograms(files, table)
    speech = [file for file in files if file not in laryngograms]
    known = read_known(root, speech)

    if table is not None:
        manifest = match_table(root, speech, table)
    else:
        manifest = _labelled_by_paths(root, speech, layout=layout, pattern=pattern, known=known)
        if _should_look_beside(manifest, speech, layout, sources):
            manifest = _with_labels_beside(manifest, speech, sources)
    targets = sources.columns.questions.targets
    if targets and "iemocap" in manifest.layout and not manifest.why_unlabelled:
        manifest = iemocap.with_ratings(manifest, targets)

    if pattern is not None and not gives_labels(pattern):
        manifest = with_pattern_groups(manifest, read_pattern(root, speech, pattern))
    manifest = without_unknown_speakers(manifest)
    if known:
        manifest = _with_known_corpora(manifest, known)
    elif layout == "auto":
        manifest = _noting_why_not_known(manifest, speech)
    manifest = with_speakers_from_paths(manifest, speech, layout, known)

    left_out = tuple(Utterance(file, left_out=NOT_SPEECH) for file in sorted(laryngograms))
    return replace(manifest, utterances=manifest.utterances + left_out)


def _laryngograms(files: Sequence[str], table: Table | None) -> set[str]:
    """Find the laryngograms that were recorded along with the speech, unless the table lists any.

    They lie in a folder that is named for them, and the same names recur in another folder.
    """
    if table is not None and any(_LARYNGOGRAM_FOLDER.search(r.file) for r in table.rows.values()):
        return set()
    suspects = set(filter(_LARYNGOGRAM_FOLDER.search, files))
    if not suspects:
        return set()
    names = {file: loose_path(file).rpartition("/")[2] for file in files}
    speech_names = {name for file, name in names.items() if file not in suspects}
    return suspects if any(names[file] in speech_names for file in suspects) else set()


def _labelled_by_paths(
    root: Path, files: Sequence[str], *, layout: str, pattern: str | None, known: Manifest | None
) -> Manifest:
    if pattern is not None and gives_labels(pattern):
        return read_pattern(root, files, pattern)
    if layout == "auto":
        return guess_layout(root, files, known)
    return read_layout(root, files, layout)


def _should_look_beside(
    by_paths: Manifest, files: Sequence[str], layout: str, sources: Sources
) -> bool:
    """Whether to look for labels in the files that lie among the recordings."""
    if layout == "unlabelled":
        return False
    if by_paths.why_unlabelled or sources.columns.given:
        return True
    # A Parquet shard has labels in its rows, which come before any guess from the names.
    guessed = layout == "auto" and by_paths.layout != "pattern"
    return guessed and any(map(is_packed, files))


def _with_labels_beside(by_paths: Manifest, files: Sequence[str], sources: Sources) -> Manifest:
    """Take the labels from the tables or annotations among the recordings, if they hold any.

    Nobody named those files, so they may be something else. Then `by_paths` stands.
    """
    root = by_paths.root
    try:
        sheets = sources.beside(root, files)
        if not sheets:
            return by_paths
        by_table = match_table(root, files, read_table(root, sheets, sources.columns))
    except SerError as error:
        if sources.columns.given:
            raise
        if by_paths.why_unlabelled:
            return replace(by_paths, why_unlabelled=str(error))
        return replace(by_paths, notes=(*by_paths.notes, f"The names give the labels. {error}"))

    labels = sorted({utterance.label for utterance in by_table.usable if utterance.label})
    path = sheets[0].path
    trusted = sources.columns.given or path.stem == "metadata" or extension(path.name) == PARQUET
    if labels and not trusted and not emotion_share(labels):  # they may well be transcripts
        why = (
            f"The annotations beside the recordings ({some_of(labels, 3)}) were not taken for "
            f"emotions. If they are the classes, add --labels {root}."
        )
        return replace(by_paths, why_unlabelled=why)
    note = f"Labels are from {some_of((sheet.path.name for sheet in sheets), 3)} in {root}."
    return replace(by_table, notes=(note, *by_table.notes))


def _with_known_corpora(manifest: Manifest, known: Manifest) -> Manifest:
    """Record which public corpus each recording is from, whatever gave the labels."""
    if manifest.known_as or any(utterance.corpus for utterance in manifest.utterances):
        return manifest
    if known.known_as:
        return replace(manifest, known_as=known.known_as)
    corpus_of = {utterance.file: utterance.corpus for utterance in known.utterances}
    utterances = tuple(
        replace(utterance, corpus=corpus_of.get(utterance.file) or "other")
        for utterance in manifest.utterances
    )
    return replace(manifest, utterances=utterances)


def _noting_why_not_known(manifest: Manifest, files: Sequence[str]) -> Manifest:
    """Explain why files that are named like a public corpus were not taken for it."""
    why = why_not_known(manifest.root, files)
    if not why:
        return manifest
    if manifest.why_unlabelled:
        return replace(manifest, why_unlabelled=f"{why} {manifest.why_unlabelled}")
    return replace(manifest, notes=(*manifest.notes, why))
