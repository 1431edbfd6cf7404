"""From folders and the user's settings to a manifest."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.corpus_folder import read_folder
from ser.corpora.files import list_audio, loose_path, tails
from ser.corpora.labels import choose_labels, labels_in, merge_labels
from ser.corpora.layouts import LAYOUTS
from ser.corpora.manifest import Manifest, Utterance
from ser.corpora.pattern import gives_labels
from ser.corpora.several import common_root, join_folders, tell_corpora_apart, unmatched_labels
from ser.corpora.splits import with_split
from ser.corpora.tables.answers import Questions
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.consensus import with_consensus
from ser.corpora.tables.doubts import with_doubts
from ser.corpora.tables.label_files import Sources
from ser.corpora.tables.label_table import Table, read_table
from ser.corpora.tables.matching import share_table
from ser.corpora.tables.scales import Scale, Scales
from ser.corpora.tables.shapes import refuse_wide
from ser.corpora.tables.sheets import Sheet
from ser.corpora.tables.speakers import with_speaker_columns
from ser.corpora.unpack import is_packed, paths_of
from ser.runtime.errors import SerError, counted, suggest

EXCLUDED = "in corpus.exclude"


def read_manifest(
    *folders: Path,
    tables: Sequence[Path] = (),
    layout: str = "auto",
    pattern: str | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    merge: Mapping[str, Sequence[str]] = {},
    exclude: Sequence[str] = (),
    columns: Mapping[str, str | None] = {},
    target: Sequence[str] = (),
    raters: Mapping[str, Sequence[str]] = {},
    votes: Sequence[str] = (),
    consensus: str | None = None,
    missing: Sequence[str] = (),
    scale: Mapping[str, Scale] = {},
    first_channel: int | None = None,
    speakers: Path | None = None,
    encoding: str | None = None,
    sheets: dict[Path, list[Sheet]] | None = None,
    list_files: Callable[[Path], list[str]] = list_audio,
) -> Manifest:
    """List the recordings under `folders`, labelled by tables, a pattern or their layouts.

    There is one table for all the folders, or one for each. Beside a table, `layout` says only
    where the speakers come from. `merge` maps each new label to its old ones, and comes before
    `keep` and `drop`. `exclude` names files, in any extension. `sheets` has, and gets, what each
    source of labels held. The other arguments mean what they do in a config.
    """
    _check_settings(bool(tables), layout, pattern)
    root, files = common_root(folders), {folder: list_files(folder) for folder in folders}
    if empty := [folder for folder in folders if not files[folder]]:
        raise SerError(
            f"There is no audio in {empty[0]} or its sub-folders (WAV, FLAC, MP3, M4A, ...). "
            "A table or a Kaldi folder goes after --labels."
        )
    classes = (*keep, *drop, *(label for labels in merge.values() for label in labels))
    questions = Questions(tuple(target), raters, tuple(votes), consensus, tuple(missing), classes)
    named = Columns(columns, questions, first_channel=first_channel)
    sources = Sources(named, encoding, {} if sheets is None else sheets)
    for table in tables:
        refuse_wide(sources.named(table)[0], named, itertools.chain(*files.values()))
    table_of = _table_of_each(files, [read_table(t, sources.named(t), named) for t in tables])
    parts = [read_folder(f, files[f], table_of.get(f), layout, pattern, sources) for f in folders]
    if not any(part.layout == "table" for part in parts):
        rated = any(utterance.ratings for part in parts for utterance in part.utterances)
        about_table = {
            **{f"columns.{role}": True for role in columns},
            "encoding": encoding,
            "target": target and not rated,
            "raters": raters,
            "votes": votes,
            "consensus": consensus and not rated,
            "missing": missing and not speakers,
            "first_channel": first_channel is not None,
        }
        if given := [key for key, value in about_table.items() if value]:
            why = next((f" {part.why_unlabelled}" for part in parts if part.why_unlabelled), "")
            raise SerError(
                f"corpus.{given[0]} is about a label table. Name one with --labels.{why}"
            )
    manifest, matched = tell_corpora_apart(join_folders(root, parts))

    utterances = list(manifest.utterances)
    if (keep or drop or merge) and not labels_in(utterances):
        key = "keep" if keep else "drop" if drop else "merge"
        why = manifest.why_unlabelled or "The table has ratings alone."
        raise SerError(f"corpus.{key} needs labels. {why}")
    if merge:
        utterances = merge_labels(utterances, merge, matched)
    utterances = with_consensus(utterances, questions)
    if keep or drop:
        utterances = choose_labels(utterances, keep, drop, matched)
    if speakers:
        utterances = with_speaker_columns(utterances, speakers, sources)
    if exclude:
        utterances = _without_excluded(utterances, exclude)
    utterances = _with_unpacked(root, utterances)
    utterances.sort(key=lambda one: (one.file, one.start or 0, one.end or 0, one.channel or 0))
    manifest = with_split(replace(manifest, utterances=tuple(utterances)))
    manifest = with_doubts(manifest, questions, Scales(scale, target))
    return replace(manifest, caveats=(*manifest.caveats, *unmatched_labels(manifest)))


def _without_excluded(utterances: Sequence[Utterance], exclude: Sequence[str]) -> list[Utterance]:
    """Leave out the recordings whose paths end in one of these, in any case or extension."""
    excluded = set(map(loose_path, exclude))

    def checked(utterance: Utterance) -> Utterance:
        named = excluded.intersection(tails(loose_path(utterance.file)))
        if named and utterance.usable_but_for_label:
            return replace(utterance, left_out=EXCLUDED)
        return utterance

    return [checked(utterance) for utterance in utterances]


def _with_unpacked(root: Path, utterances: Sequence[Utterance]) -> list[Utterance]:
    """Those inside Parquet files learn where in the cache they are."""
    paths = paths_of(root, filter(is_packed, (utterance.file for utterance in utterances)))
    return [
        replace(utterance, unpacked=paths[utterance.file]) if utterance.file in paths else utterance
        for utterance in utterances
    ]


def _table_of_each(files: Mapping[Path, list[str]], tables: Sequence[Table]) -> dict[Path, Table]:
    if len(tables) in (0, len(files)):
        return dict(zip(files, tables, strict=False))
    if len(tables) > 1:
        raise SerError(
            f"{len(tables)} label tables cannot be paired with {counted(len(files), 'folder')}. "
            "Give one table, or one for each folder in the same order."
        )
    return share_table(files, tables[0])


def _check_settings(tabled: bool, layout: str, pattern: str | None) -> None:
    if layout != "auto" and layout not in LAYOUTS:
        raise SerError(
            f"corpus.layout: no layout '{layout}'. {suggest(layout, ['auto', *LAYOUTS])}"
        )
    sources = {
        "corpus.labels (--labels)": tabled,
        "corpus.pattern": pattern is not None and (gives_labels(pattern) or layout != "auto"),
        f"corpus.layout={layout}": layout == "emotion" or (layout != "auto" and not tabled),
    }
    if len(given := [key for key, is_set in sources.items() if is_set]) > 1:
        raise SerError(f"{given[0]} and {given[1]} both say what the labels are. Remove one.")
