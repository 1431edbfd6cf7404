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
    """Each gets its speaker's cells, but for columns that it has already."""
    rows = _rows(path, sources)
    speakers = sorted({one.speaker for one in utterances if one.speaker})
    # Among several corpora, a bare name will do if only one of them has it.
    bare = {name: identity(name.rpartition("/")[2]) for name in speakers}
    uses = Counter(bare.values())
    found = {
        name: row
        for name in speakers
        if (row := rows.get(identity(name)) or (uses[bare[name]] == 1 and rows.get(bare[name])))
    }
    if not found:
        ours = f"are {some_of(speakers, 3)}" if speakers else "are not known"
        raise SerError(f"corpus.speakers: {path} has {some_of(rows, 3)}, but the speakers {ours}.")
    return [
        replace(one, columns={**found[one.speaker], **one.columns}) if one.speaker in found else one
        for one in utterances
    ]


def _rows(path: Path, sources: Sources) -> dict[str, dict[str, str]]:
    sheet, *_ = replace(sources, columns=Columns(needed=("speaker",))).named(path)
    if not (key := best_for("speaker", sheet.header)):
        raise SerError(
            f"corpus.speakers: {path} needs a column called speaker. "
            f"Its columns are: {some_of(filter(None, sheet.header), 30)}."
        )
    rows: dict[str, dict[str, str]] = {}
    for line, cells in (row for row in sheet.rows if row[1] != sheet.header):
        own = {name: cell for name, cell in zip(sheet.header, cells, strict=False) if name}
        if (speaker := own.pop(key, "")) and rows.setdefault(identity(speaker), own) != own:
            raise SerError(f"{path}, line {line}: {speaker} has another row already. Keep one.")
    return rows
