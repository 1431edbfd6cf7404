"""Carry on in a run folder of format 1, which 0.1.0 wrote. The keys here are that format's."""

import csv
import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

import numpy as np

from ser.corpora import Utterance
from ser.corpora.files import LOSSLESS, extension
from ser.features.extractor import Extractor
from ser.run.keys import stage_keys
from ser.run.listings import Recordings
from ser.run.memory import Memory
from ser.runtime.arrays import chunks
from ser.runtime.digests import digest
from ser.runtime.errors import SerError
from ser.runtime.text import unguard_cell
from ser.store.database import Database
from ser.store.entries import Product
from ser.store.folder import RunFolder
from ser.store.state import FORMAT_1_KEY

_FIELDS = ("file", "label", "speaker", "fold", "start", "end", "left_out")


def upgrade(folder: RunFolder, recordings: Recordings, store: Database) -> None:
    """Share the folder's features, and give its results today's keys if they are of `recordings`.

    Whatever cannot be checked is left as it is, to be made again or set aside as outdated.
    """
    record = folder.state.stages.get("extract")
    if not record or not record.key.startswith(FORMAT_1_KEY):
        return
    with suppress(SerError, OSError):  # such as its encoder being out of reach
        config = Memory(**folder.state.memory).config
        utterances = recordings.corpus.utterances
        if record.key == FORMAT_1_KEY + _extract_key(folder, utterances, config.extractors):
            for stage, key in stage_keys(config, recordings).items():
                if stage in folder.state.stages:
                    folder.state.stages[stage].key = key
        with suppress(sqlite3.Error, ValueError, TypeError):  # it was only a cache
            for entries in _checked_features(folder, recordings.corpus.usable, config.extractors):
                store.put(entries)


def _content(one: Utterance) -> str:
    return f"{one.file_digest} {one.start} {one.end}" if one.file_digest else ""


def _extract_key(
    folder: RunFolder, utterances: Sequence[Utterance], extractors: Sequence[Extractor]
) -> str:
    """It held what decoding had shown, too, which manifest.csv remembers."""
    with (folder.path / "manifest.csv").open(
        encoding="utf-8", errors="replace", newline=""
    ) as file:
        statuses = [unguard_cell(row.get("status") or "") for row in csv.DictReader(file)]
    rows = [
        (
            f"Recording({', '.join(f'{n}={getattr(one, n)!r}' for n in _FIELDS)})",
            _content(one),
            status,
        )
        for one, status in zip(utterances, statuses, strict=False)
    ]
    whole = len(statuses) == len(utterances) and not any(
        one.channel or one.corpus for one in utterances
    )
    return digest(rows, [extractor.identity for extractor in extractors]) if whole else ""


def _checked_features(
    folder: RunFolder, utterances: Sequence[Utterance], extractors: Sequence[Extractor]
) -> Iterator[dict[str, bytes]]:
    """Its cache had no checksums, and no recipes of copies: only what features.npz confirms."""
    cache = folder.path.resolve() / ".ser" / "cache.sqlite"
    if folder.edited("features.npz") or not cache.is_file():
        return
    with np.load(folder.path / "features.npz") as stored:
        confirmed = {hashlib.sha256(row).digest() for row in stored["X"]}
    products = [Product.of(extractor) for extractor in extractors]
    with closing(sqlite3.connect(cache)) as database:

        def read(one: Utterance, what: str) -> bytes:
            query = "SELECT value FROM work WHERE key = ?"
            return (database.execute(query, [f"{_content(one)} {what}"]).fetchone() or [b""])[0]

        for part in chunks(len(utterances), 128):
            entries: dict[str, bytes] = {}
            # It heard one track of a compressed file, and closed the gaps in its timestamps.
            alike = (one for one in utterances[part] if extension(one.file) in LOSSLESS)
            for one in (one for one in alike if not one.channel):
                values = [read(one, f"original {product.identity}") for product in products]
                if not all(values):
                    continue
                summaries = [
                    extractor.summary(np.frombuffer(content, np.float32).reshape(extractor.shape))
                    for extractor, content in zip(extractors, values, strict=True)
                ]
                if hashlib.sha256(np.concatenate(summaries).data).digest() in confirmed:
                    entries |= {p.key(one): v for p, v in zip(products, values, strict=True)}
            yield entries
