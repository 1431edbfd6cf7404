"""One folder's labels and groups, from a table, a pattern or its layout."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora import iemocap
from ser.corpora.files import extension, loose_path
from ser.corpora.folder_names import GUESS, Tree, as_guess
from ser.corpora.known import read_known, why_not_known
from ser.corpora.labels import respell, without_unknowns
from ser.corpora.layouts import LAYOUTS, guess_layout
from ser.corpora.manifest import Manifest, Utterance
from ser.corpora.pattern import gives_labels, read_pattern
from ser.corpora.tables.label_files import Sources
from ser.corpora.tables.label_table import Table, read_table
from ser.corpora.tables.matching import match_table
from ser.corpora.unpack import PARQUET, is_packed
from ser.corpora.vocabulary import emotion_share
from ser.runtime.errors import SerError, some_of

NO_SPEAKER = "speaker unknown"
NOT_SPEECH = "a laryngogram, not speech"

_LARYNGOGRAMS = re.compile(r"(?i)(?:\A|[/\\_ -])(?:laryn[gx]\w*|egg|\w*glottogra\w*)[/\\]")


def read_folder(
    root: Path,
    files: Sequence[str],
    table: Table | None,
    layout: str,
    pattern: str | None,
    sources: Sources,
) -> Manifest:
    """Label the folder's recordings. Laryngograms that were recorded with them are left out."""
    asked_for = table and any(_LARYNGOGRAMS.search(row.file) for row in table.rows.values())
    others = set() if asked_for else _laryngograms(files)
    speech = [file for file in files if file not in others]
    manifest = _read_speech(root, speech, table, layout, pattern, sources)
    left_out = tuple(Utterance(file, left_out=NOT_SPEECH) for file in sorted(others))
    return replace(manifest, utterances=manifest.utterances + left_out)


def _laryngograms(files: Sequence[str]) -> set[str]:
    """Those in a folder that is named so, if the same names are in another folder too."""
    found = set(filter(_LARYNGOGRAMS.search, files))
    if not found:
        return found
    names = {file: loose_path(file).rpartition("/")[2] for file in files}
    others = {name for file, name in names.items() if file not in found}
    return found if any(names[file] in others for file in found) else set()


def _read_speech(
    root: Path,
    files: Sequence[str],
    table: Table | None,
    layout: str,
    pattern: str | None,
    sources: Sources,
) -> Manifest:
    """Speakers must be held out wherever they are known, so they are sought in the paths too."""
    known = read_known(root, files)
    if table is not None:
        manifest = match_table(root, files, table)
    elif pattern is not None and gives_labels(pattern):
        manifest = read_pattern(root, files, pattern)
    elif layout == "auto":
        manifest = guess_layout(root, files, known)
    else:
        manifest = _read_layout(root, files, layout)
    if not table and layout != "unlabelled":
        in_rows = layout == "auto" and manifest.layout != "pattern" and any(map(is_packed, files))
        if manifest.why_unlabelled or sources.columns.given or in_rows:
            manifest = _from_beside(manifest, files, sources)
    targets = sources.columns.questions.targets
    if targets and "iemocap" in manifest.layout and not manifest.why_unlabelled:
        manifest = iemocap.with_ratings(manifest, targets)
    if pattern is not None and not gives_labels(pattern):
        manifest = _with_pattern(manifest, read_pattern(root, files, pattern))
    manifest = without_unknowns(manifest)
    if known:
        manifest = _with_known_corpora(manifest, known)
    elif layout == "auto" and (why := why_not_known(root, files)):
        if manifest.why_unlabelled:
            manifest = replace(manifest, why_unlabelled=f"{why} {manifest.why_unlabelled}")
        else:
            manifest = replace(manifest, notes=(*manifest.notes, why))

    if layout == "unlabelled" or any(one.speaker for one in manifest.utterances):
        return manifest
    if manifest.layout == "table" and layout != "auto":
        return _with_speakers(manifest, _read_layout(root, files, layout))
    if known:
        return _with_speakers(manifest, known)
    if manifest.layout in ("table", "pattern") and (folders := _speaker_folders(manifest)):
        return as_guess(_with_speakers(manifest, folders), "name the speakers in a label table")
    return manifest


def _from_beside(guess: Manifest, files: Sequence[str], sources: Sources) -> Manifest:
    """Labels that lie with the recordings. Nobody named them, so they may be something else."""
    try:
        if not (sheets := sources.beside(guess.root, files)):
            return guess
        found = match_table(guess.root, files, read_table(guess.root, sheets, sources.columns))
    except SerError as error:
        if sources.columns.given:
            raise
        if guess.why_unlabelled:
            return replace(guess, why_unlabelled=str(error))
        return replace(guess, notes=(*guess.notes, f"The names give the labels. {error}"))
    labels = sorted({one.label for one in found.usable if one.label})
    first = sheets[0].path
    tabled = sources.columns.given or first.stem == "metadata" or extension(first.name) == PARQUET
    if labels and not tabled and not emotion_share(labels):  # they may well be transcripts
        why = (
            f"The annotations beside the recordings ({some_of(labels, 3)}) were not taken for "
            f"emotions. If they are the classes, add --labels {guess.root}."
        )
        return replace(guess, why_unlabelled=why)
    note = f"Labels are from {some_of((sheet.path.name for sheet in sheets), 3)} in {guess.root}."
    return replace(found, notes=(note, *found.notes))


def _with_pattern(manifest: Manifest, named: Manifest) -> Manifest:
    """A pattern without a label gives the speakers or folds of recordings labelled otherwise."""
    own = {one.file: one for one in named.utterances}
    utterances = (
        replace(
            one,
            speaker=it.speaker or one.speaker,
            fold=it.fold or one.fold,
            left_out=one.left_out or it.left_out,
        )
        if (it := own.get(one.file))
        else one
        for one in manifest.utterances
    )
    manifest = replace(manifest, utterances=tuple(utterances))
    if not any(one.speaker for one in named.utterances):
        return manifest
    caveats = tuple(caveat for caveat in manifest.caveats if GUESS not in caveat)
    return replace(
        manifest, caveats=caveats, speakers_from=named.speakers_from, speakers_guessed=False
    )


def _read_layout(root: Path, files: Sequence[str], layout: str) -> Manifest:
    manifest = LAYOUTS[layout].read(root, files)
    if not manifest.usable:
        raise SerError(
            f"corpus.layout is '{layout}' ({LAYOUTS[layout].description}), but the files in "
            f"{root} are like {files[0]}."
        )
    return manifest


def _with_known_corpora(manifest: Manifest, known: Manifest) -> Manifest:
    """Whatever gave the labels, the names say which public corpus each file is from."""
    if manifest.known_as or any(one.corpus for one in manifest.utterances):
        return manifest
    if known.known_as:
        return replace(manifest, known_as=known.known_as)
    corpus = {one.file: one.corpus for one in known.utterances}
    utterances = (
        replace(one, corpus=corpus.get(one.file) or "other") for one in manifest.utterances
    )
    return replace(manifest, utterances=tuple(utterances))


def _speakers(manifest: Manifest) -> dict[str, str | None]:
    return {one.file: one.speaker for one in manifest.utterances}


def _with_speakers(manifest: Manifest, source: Manifest) -> Manifest:
    speakers = _speakers(source)
    if not any(speakers.get(one.file) for one in manifest.usable):
        return manifest
    utterances = tuple(
        replace(one, speaker=speaker)
        if (speaker := speakers.get(one.file))
        else replace(one, left_out=one.left_out or NO_SPEAKER)
        for one in manifest.utterances
    )
    return replace(manifest, utterances=utterances, speakers_from=source.speakers_from)


def _speaker_folders(manifest: Manifest) -> Manifest | None:
    """With the folders of the outermost level that cuts across the labels, if there is one."""
    used = [one for one in respell(manifest.usable) if one.targets]
    if not used:
        return None
    tree = Tree(manifest.root, sorted({one.file for one in used}))
    for level in (n for n in tree.dividing_levels() if n != tree.emotion_level()):
        speakers = _speakers(found := tree.read({"speaker": level}))
        pairs = {(speakers[one.file], one.label or one.truth) for one in used}
        # Folders that are the classes under other names have about one label each.
        if all(speakers.values()) and len(pairs) >= 1.5 * len(set(speakers.values())):
            return found
    return None
