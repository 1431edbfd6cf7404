"""A table with a row for each speaker, such as their sex and age."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.labels import identity
from ser.corpora.manifest import Utterance
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.headers import best_for
from ser.corpora.tables.label_files import Sources
from ser.runtime.errors import SerError, some_of


def with_speaker_columns(
    utterances: Sequence[Utterance], path: Path, sources: Sources
) -> list[Utterance]:
    """Give each utterance its speaker's cells, but for columns that it has already."""
    rows = _rows(path, sources)
    speakers = sorted({utterance.speaker for utterance in utterances if utterance.speaker})
    # Among several corpora, a bare name will do if only one of them has it.
    bare = {name: identity(name.rpartition("/")[2]) for name in speakers}
    uses = Counter(bare.values())
    found = {}
    for name in speakers:
        row = rows.get(identity(name))
        if not row and uses[bare[name]] == 1:
            row = rows.get(bare[name])
        if row:
            found[name] = row
    if not found:
        ours = f"are {some_of(speakers, 3)}" if speakers else "are not known"
        raise SerError(f"corpus.speakers: {path} has {some_of(rows, 3)}, but the speakers {ours}.")
    joined = []
    for utterance in utterances:
        if utterance.speaker in found:
            columns = {**found[utterance.speaker], **utterance.columns}
            utterance = replace(utterance, columns=columns)
        joined.append(utterance)
    return joined


def _rows(path: Path, sources: Sources) -> dict[str, dict[str, str]]:
    """Each speaker's cells by header, under the identity of their name."""
    sheet = replace(sources, columns=Columns(needed=("speaker",))).named(path)[0]
    if not (key := best_for("speaker", sheet.header)):
        raise SerError(
            f"corpus.speakers: {path} needs a column called speaker. "
            f"Its columns are: {some_of(filter(None, sheet.header), 30)}."
        )
    rows: dict[str, dict[str, str]] = {}
    for line, cells in sheet.rows:
        if cells == sheet.header:  # joined tables repeat theirs
            continue
        row = {name: cell for name, cell in zip(sheet.header, cells, strict=False) if name}
        speaker = row.pop(key, "")
        if speaker and rows.setdefault(identity(speaker), row) != row:
            raise SerError(f"{path}, line {line}: {speaker} has another row already. Keep one.")
    return rows
