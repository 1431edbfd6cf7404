"""From a folder and the user's settings to a corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.files import list_audio, loose_path, tails
from ser.corpora.known import recognise
from ser.corpora.labels import choose_labels, respell
from ser.corpora.layouts import LAYOUTS, guess_layout
from ser.corpora.matching import match_table
from ser.corpora.pattern import read_pattern
from ser.corpora.recording import Corpus
from ser.corpora.table import read_table
from ser.corpora.trees import Tree
from ser.runtime.errors import SerError, some_of, suggest

EXCLUDED = "in corpus.exclude"
NO_SPEAKER = "speaker unknown"


def read_corpus(
    root: Path,
    *,
    table: Path | None = None,
    layout: str = "auto",
    pattern: str | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    merge: Mapping[str, Sequence[str]] = {},
    exclude: Sequence[str] = (),
) -> Corpus:
    """List the recordings under `root`, labelled by a table, a pattern or the layout.

    Beside a table, `layout` says only where the speakers come from. `merge` maps each new label to
    its old ones, and comes before `keep` and `drop`. `exclude` names files, in any extension.
    """
    _check_settings(table, layout, pattern)
    if not (files := list_audio(root)):
        raise SerError(
            f"There is no audio in {root} or its sub-folders (WAV, FLAC, MP3, M4A, ...)."
        )

    if table is not None:
        corpus = match_table(root, files, read_table(table))
    elif pattern is not None:
        corpus = read_pattern(root, files, pattern)
    elif layout == "auto":
        corpus = guess_layout(root, files)
    else:
        corpus = _read_layout(root, files, layout)
    if corpus.known_as is None:
        known = recognise(root, files)
        corpus = replace(corpus, known_as=known.name if known else None)
    if layout != "unlabelled" and not any(r.speaker for r in corpus.recordings):
        corpus = _add_speakers(corpus, files, layout if table else "auto")

    recordings = respell(corpus.recordings)
    if keep or drop or merge:
        if corpus.why_unlabelled:
            key = "keep" if keep else "drop" if drop else "merge"
            raise SerError(f"corpus.{key} needs labels. {corpus.why_unlabelled}")
        recordings = choose_labels(recordings, keep=keep, drop=drop, merge=merge)
    if excluded := set(map(loose_path, exclude)):
        recordings = [
            r
            if r.left_out or excluded.isdisjoint(tails(loose_path(r.file)))
            else replace(r, left_out=EXCLUDED)
            for r in recordings
        ]
    recordings.sort(key=lambda r: (r.file, r.start or 0, r.end or 0))
    return replace(corpus, recordings=tuple(recordings))


def _check_settings(table: Path | None, layout: str, pattern: str | None) -> None:
    if layout != "auto" and layout not in LAYOUTS:
        raise SerError(
            f"corpus.layout: no layout '{layout}'. {suggest(layout, ['auto', *LAYOUTS])}"
        )
    sources = {
        "corpus.labels (--labels)": table is not None,
        "corpus.pattern": pattern is not None,
        f"corpus.layout={layout}": layout == "emotion" or (layout != "auto" and table is None),
    }
    if len(given := [key for key, is_set in sources.items() if is_set]) > 1:
        raise SerError(f"{given[0]} and {given[1]} both say what the labels are. Remove one.")


def _read_layout(root: Path, files: Sequence[str], layout: str) -> Corpus:
    corpus = LAYOUTS[layout].read(root, files)
    if all(r.left_out for r in corpus.recordings):
        raise SerError(
            f"corpus.layout is '{layout}' ({LAYOUTS[layout].description}), but the files in "
            f"{root} are like {files[0]}."
        )
    return corpus


def _add_speakers(corpus: Corpus, files: Sequence[str], layout: str) -> Corpus:
    """Speakers must be held out wherever they are known, whatever gave the labels."""
    notes = corpus.notes
    if (layout := layout if layout != "auto" else corpus.known_as or "") in LAYOUTS:
        speakers = {r.file: r.speaker for r in _read_layout(corpus.root, files, layout).recordings}
    elif corpus.layout in ("table", "pattern") and (speakers := _speaker_folders(corpus)):
        names = some_of(sorted(set(filter(None, speakers.values()))))
        notes += (f"The folders {names} are taken to be the speakers.",)
    else:
        return corpus
    if not any(speakers.get(r.file) for r in corpus.recordings if not r.left_out):
        return corpus
    recordings = tuple(
        replace(r, speaker=speaker)
        if (speaker := speakers.get(r.file))
        else replace(r, left_out=r.left_out or NO_SPEAKER)
        for r in corpus.recordings
    )
    return replace(corpus, recordings=recordings, notes=notes)


def _speaker_folders(corpus: Corpus) -> dict[str, str | None]:
    """Each file's folder at the outermost level that cuts across the labels, if there is one."""
    used = [r for r in respell(corpus.recordings) if r.label and not r.left_out]
    if not used:
        return {}
    tree = Tree(corpus.root, sorted({r.file for r in used}))
    for level in (n for n in tree.dividing_levels() if n != tree.emotion_level()):
        speakers = {r.file: r.speaker for r in tree.read({"speaker": level}).recordings}
        pairs = {(speakers[r.file], r.label) for r in used}
        # Folders that are the classes under other names have about one label each.
        if all(speakers.values()) and len(pairs) >= 1.5 * len(set(speakers.values())):
            return speakers
    return {}
