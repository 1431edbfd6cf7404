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
from ser.run.inputs import Manifests
from ser.run.keys import stage_keys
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


def upgrade(folder: RunFolder, recordings: Manifests, store: Database) -> None:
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


def _content(utterance: Utterance) -> str:
    if not utterance.file_digest:
        return ""
    return f"{utterance.file_digest} {utterance.start} {utterance.end}"


def _extract_key(
    folder: RunFolder, utterances: Sequence[Utterance], extractors: Sequence[Extractor]
) -> str:
    """The key that format 1 gave the extract stage, or "" if it could not have had these.

    It held what decoding had shown too, which manifest.csv remembers.
    """
    manifest = folder.path / "manifest.csv"
    with manifest.open(encoding="utf-8", errors="replace", newline="") as file:
        statuses = [unguard_cell(row.get("status") or "") for row in csv.DictReader(file)]
    if len(statuses) != len(utterances) or any(u.channel or u.corpus for u in utterances):
        return ""
    rows = []
    for utterance, status in zip(utterances, statuses, strict=True):
        fields = ", ".join(f"{name}={getattr(utterance, name)!r}" for name in _FIELDS)
        rows.append((f"Recording({fields})", _content(utterance), status))
    return digest(rows, [extractor.identity for extractor in extractors])


def _checked_features(
    folder: RunFolder, utterances: Sequence[Utterance], extractors: Sequence[Extractor]
) -> Iterator[dict[str, bytes]]:
    """Entries for the store, a batch at a time, from the folder's own cache.

    That had no checksums and no recipes of copies, so only what features.npz confirms is taken.
    """
    cache = folder.path.resolve() / ".ser" / "cache.sqlite"
    if folder.edited("features.npz") or not cache.is_file():
        return
    with np.load(folder.path / "features.npz") as stored:
        confirmed = {hashlib.sha256(row).digest() for row in stored["X"]}
    products = [Product.of(extractor) for extractor in extractors]
    # Format 1 heard one track of a compressed file, and closed the gaps in its timestamps.
    alike = [u for u in utterances if extension(u.file) in LOSSLESS and not u.channel]
    with closing(sqlite3.connect(cache)) as database:
        for part in chunks(len(alike), 128):
            entries = {}
            for utterance in alike[part]:
                values = [_cached(database, utterance, product) for product in products]
                if all(values) and _row_digest(extractors, values) in confirmed:
                    keys = (product.key(utterance) for product in products)
                    entries.update(dict(zip(keys, values, strict=True)))
            yield entries


def _cached(database: sqlite3.Connection, utterance: Utterance, product: Product) -> bytes:
    key = f"{_content(utterance)} original {product.identity}"
    row = database.execute("SELECT value FROM work WHERE key = ?", [key]).fetchone()
    return row[0] if row else b""


def _row_digest(extractors: Sequence[Extractor], values: Sequence[bytes]) -> bytes:
    """Of the row that these values make in features.npz."""
    summaries = [
        extractor.summary(np.frombuffer(content, np.float32).reshape(extractor.shape))
        for extractor, content in zip(extractors, values, strict=True)
    ]
    return hashlib.sha256(np.concatenate(summaries).data).digest()
