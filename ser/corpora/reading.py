"""Read a manifest from folders, as the user's settings say."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.corpus_folder import read_folder
from ser.corpora.files import list_audio, loose_path, tails
from ser.corpora.label_choice import choose_labels, merge_labels
from ser.corpora.labels import labels_in
from ser.corpora.layouts import LAYOUTS
from ser.corpora.manifest import Manifest, Utterance
from ser.corpora.pattern import gives_labels
from ser.corpora.several import common_root, join_folders, tell_corpora_apart
from ser.corpora.several_caveats import unmatched_labels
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
    `keep` and `drop`. `exclude` names files, in any extension. `sheets` is a cache of what
    each source of labels held, and is added to. The other arguments mean what they do in a config.
    """
    _check_label_settings(bool(tables), layout, pattern)
    root = common_root(folders)
    files = _list_folders(folders, list_files)
    questions = Questions(
        targets=tuple(target),
        raters=raters,
        counts=tuple(votes),
        consensus=consensus,
        missing=tuple(missing),
        classes=(*keep, *drop, *itertools.chain(*merge.values())),
    )
    table_columns = Columns(columns, questions, first_channel=first_channel)
    sources = Sources(table_columns, encoding, {} if sheets is None else sheets)

    parts = _read_folders(files, tables=tables, layout=layout, pattern=pattern, sources=sources)
    if not any(part.layout == "table" for part in parts):
        _refuse_table_settings(parts, sources, has_speaker_table=bool(speakers))
    manifest, aliases = tell_corpora_apart(join_folders(root, parts))

    utterances = _with_final_labels(
        manifest, questions, merge=merge, keep=keep, drop=drop, aliases=aliases
    )
    if speakers:
        utterances = with_speaker_columns(utterances, speakers, sources)
    if exclude:
        utterances = _without_excluded(utterances, exclude)
    utterances = _with_unpacked(root, utterances)
    utterances.sort(key=lambda u: (u.file, u.start or 0, u.end or 0, u.channel or 0))
    manifest = with_split(replace(manifest, utterances=tuple(utterances)))
    manifest = with_doubts(manifest, questions, Scales(scale, target))
    return replace(manifest, caveats=(*manifest.caveats, *unmatched_labels(manifest)))


def _check_label_settings(has_table: bool, layout: str, pattern: str | None) -> None:
    """Stop if the layout is unknown, or if two settings both say what the labels are."""
    if layout != "auto" and layout not in LAYOUTS:
        raise SerError(
            f"corpus.layout: no layout '{layout}'. {suggest(layout, ['auto', *LAYOUTS])}"
        )
    given = []
    if has_table:
        given.append("corpus.labels (--labels)")
    if pattern is not None and (gives_labels(pattern) or layout != "auto"):
        given.append("corpus.pattern")
    # Beside a table, a layout gives only the speakers, and `emotion` has none to give.
    if layout == "emotion" or (layout != "auto" and not has_table):
        given.append(f"corpus.layout={layout}")
    if len(given) > 1:
        raise SerError(f"{given[0]} and {given[1]} both say what the labels are. Remove one.")


def _list_folders(
    folders: Sequence[Path], list_files: Callable[[Path], list[str]]
) -> dict[Path, list[str]]:
    """List each folder's recordings, and stop if one has none."""
    files = {folder: list_files(folder) for folder in folders}
    for folder in folders:
        if not files[folder]:
            raise SerError(
                f"There is no audio in {folder} or its sub-folders (WAV, FLAC, MP3, M4A, ...). "
                "A table or a Kaldi folder goes after --labels."
            )
    return files


def _read_folders(
    files: Mapping[Path, list[str]],
    *,
    tables: Sequence[Path],
    layout: str,
    pattern: str | None,
    sources: Sources,
) -> list[Manifest]:
    """Return a manifest for each folder of `files`."""
    for path in tables:
        first_sheet = sources.named(path)[0]
        refuse_wide(first_sheet, sources.columns, itertools.chain(*files.values()))
    label_tables = [read_table(path, sources.named(path), sources.columns) for path in tables]
    table_of = _table_of_each_folder(files, label_tables)
    return [
        read_folder(
            folder,
            files[folder],
            table=table_of.get(folder),
            layout=layout,
            pattern=pattern,
            sources=sources,
        )
        for folder in files
    ]


def _table_of_each_folder(
    files: Mapping[Path, list[str]], tables: Sequence[Table]
) -> dict[Path, Table]:
    if not tables:
        return {}
    if len(tables) == len(files):
        return dict(zip(files, tables, strict=True))
    if len(tables) == 1:
        return share_table(files, tables[0])
    raise SerError(
        f"{len(tables)} label tables cannot be paired with {counted(len(files), 'folder')}. "
        "Give one table, or one for each folder in the same order."
    )


def _refuse_table_settings(
    parts: Sequence[Manifest], sources: Sources, *, has_speaker_table: bool
) -> None:
    """Stop at a setting that would be ignored, since none of the `parts` has a label table."""
    questions = sources.columns.questions
    rated = any(utterance.ratings for part in parts for utterance in part.utterances)  # IEMOCAP
    is_ignored = {f"columns.{role}": True for role in sources.columns.named} | {
        "encoding": bool(sources.encoding),
        "target": bool(questions.targets) and not rated,
        "raters": bool(questions.raters),
        "votes": bool(questions.counts),
        "consensus": bool(questions.consensus) and not rated,
        "missing": bool(questions.missing) and not has_speaker_table,
        "first_channel": sources.columns.first_channel is not None,
    }
    ignored = [key for key in is_ignored if is_ignored[key]]
    if not ignored:
        return
    message = f"corpus.{ignored[0]} is about a label table. Name one with --labels."
    if reasons := [part.why_unlabelled for part in parts if part.why_unlabelled]:
        message += f" {reasons[0]}"
    raise SerError(message)


def _with_final_labels(
    manifest: Manifest,
    questions: Questions,
    *,
    merge: Mapping[str, Sequence[str]],
    keep: Sequence[str],
    drop: Sequence[str],
    aliases: Mapping[str, str],
) -> list[Utterance]:
    """Merge labels, then count the votes, then leave out the labels that are not wanted."""
    utterances = list(manifest.utterances)
    settings = {"keep": keep, "drop": drop, "merge": merge}
    given = [key for key, value in settings.items() if value]
    if given and not labels_in(utterances):
        why = manifest.why_unlabelled or "The table has ratings alone."
        raise SerError(f"corpus.{given[0]} needs labels. {why}")
    if merge:
        utterances = merge_labels(utterances, merge, aliases)
    utterances = with_consensus(utterances, questions)
    if keep or drop:
        utterances = choose_labels(utterances, keep, drop, aliases)
    return utterances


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
    """Tell the utterances inside Parquet files where in the cache their audio is."""
    paths = paths_of(root, [u.file for u in utterances if is_packed(u.file)])
    return [
        replace(utterance, unpacked=paths[utterance.file]) if utterance.file in paths else utterance
        for utterance in utterances
    ]
