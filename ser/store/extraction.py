"""Utterances' features: from the store where it has them, and otherwise from the audio."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from ser.audio.degrade import Degradation
from ser.corpora.manifest import Manifest, Utterance, by_source
from ser.features.extractor import Extractor
from ser.runtime.arrays import Rows, chunks
from ser.runtime.digests import file_digest
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log, progress
from ser.runtime.workers import Workers
from ser.store.database import Database
from ser.store.entries import Facts, Product, Task, compute, facts_key, holds_facts
from ser.store.spool import Spool

_MAX_FILES_PER_TASK = 32
_UTTERANCES_PER_LOOKUP = 128
_CHANGED = Facts(failure="unreadable: it changed while it was being read")
_NOT_FINITE = "damaged: its features are not finite"

_Missing: TypeAlias = dict[tuple[Product, ...], list[Utterance]]  # by the products that they lack


@dataclass(frozen=True)
class Extraction:
    """Gets the features of utterances, which must have their file digests.

    The rows that it returns last as long as the folder `scratch`.
    """

    extractors: tuple[Extractor, ...]
    store: Database
    scratch: Path
    workers: Workers

    def originals(self, manifest: Manifest) -> tuple[Manifest, dict[str, Rows]]:
        """The manifest with what decoding showed, and the values of its `usable`, by extractor."""
        products = [Product.of(extractor) for extractor in self.extractors if extractor.from_audio]
        if products and not manifest.has_audio:
            raise SerError(
                f"The {products[0].extractor.name} features need the recordings' folder."
            )
        to_decode = manifest.usable if manifest.has_audio else []
        facts, spool = self._gather(to_decode, products, "")
        if facts:
            described = tuple(_described(utterance, facts) for utterance in manifest.utterances)
            manifest = replace(manifest, utterances=described)
        view = _view(spool, products, manifest.usable)
        for extractor in self.extractors:
            if not extractor.from_audio:
                view[extractor.name] = _imported_rows(spool, extractor, manifest.usable)
        return manifest, view

    def degraded(
        self, utterances: Sequence[Utterance], degradations: Sequence[Degradation]
    ) -> list[dict[str, Rows]]:
        """For each degradation, the values of the copies of usable `utterances`, by extractor."""
        if not degradations:
            return []
        by_degradation = [
            [Product.of(extractor, degradation) for extractor in self.extractors]
            for degradation in degradations
        ]
        all_products = [product for products in by_degradation for product in products]
        facts, spool = self._gather(utterances, all_products, "degraded copies of ")
        for utterance in utterances:
            if failure := facts[facts_key(utterance)].failure:
                raise SerError(f"{utterance.file}: {failure}. Run the command again.")
        return [_view(spool, products, utterances) for products in by_degradation]

    def _gather(
        self, utterances: Sequence[Utterance], products: Sequence[Product], log_prefix: str
    ) -> tuple[dict[str, Facts], Spool]:
        """Look up or compute each utterance's facts and products. Both come back by their keys."""
        facts: dict[str, Facts] = {}
        spool = Spool(self.scratch / f"{uuid.uuid4().hex}.float32")
        missing = self._look_up(utterances, products, facts, spool)
        for entries in self._compute(missing, log_prefix):
            self.store.put(entries)
            _receive(entries, facts, spool)
        _explain_gaps(missing, facts, spool)
        return facts, spool

    def _look_up(
        self,
        utterances: Sequence[Utterance],
        products: Sequence[Product],
        facts: dict[str, Facts],
        spool: Spool,
    ) -> _Missing:
        """Fill `facts` and `spool` from the store, and return what is left to compute."""
        distinct = list({facts_key(utterance): utterance for utterance in utterances}.values())
        missing: _Missing = defaultdict(list)
        for part in chunks(len(distinct), _UTTERANCES_PER_LOOKUP):
            keys = [key for utterance in distinct[part] for key in _keys(utterance, products)]
            found = self.store.get(keys)
            _receive(found, facts, spool)
            for utterance in distinct[part]:
                known = facts.get(facts_key(utterance))
                lacking = tuple(
                    product for product in products if product.key(utterance) not in found
                )
                if known is None or (lacking and not known.failure):
                    missing[lacking].append(utterance)
                    facts.pop(facts_key(utterance), None)
        return missing

    def _compute(self, missing: _Missing, log_prefix: str) -> Iterator[dict[str, bytes]]:
        """Yield the missing entries, a task's at a time. `log_prefix` goes before their count."""
        all_missing = [utterance for utterances in missing.values() for utterance in utterances]
        if not all_missing:
            return
        require_audio(all_missing)
        tasks = []
        for products, utterances in missing.items():
            files = by_source(utterances)
            size = min(_MAX_FILES_PER_TASK, len(files) // 32 + 1)
            tasks += [Task(products, files[part]) for part in chunks(len(files), size)]
        # Those that lack only their facts are decoded, and nothing is extracted from them.
        count = sum(len(utterances) for products, utterances in missing.items() if products)
        if count:
            names = " and ".join(extractor.name for extractor in self.extractors)
            log.info(f"Extracting {names} from {log_prefix}{counted(count, 'recording')}.")
        with progress("Extracting", len(all_missing)) as advance:
            for task, entries in self.workers.each(compute, tasks):
                yield entries
                advance(sum(map(len, task.files)))


def require_audio(utterances: Sequence[Utterance]) -> None:
    """Raise if the file of any of these utterances is gone."""
    gone = sorted({utterance.file for utterance in utterances if not utterance.path.exists()})
    if gone:
        raise SerError(
            f"The feature store lacks what this needs of {counted(len(gone), 'file')}, and "
            f"the audio is not in {utterances[0].root}: {some_of(gone, 3)}."
        )


def require_unchanged(utterance: Utterance) -> None:
    """Raise if a file just read has changed, so that nothing is stored under the wrong digest."""
    if file_digest(utterance.path) != utterance.file_digest:
        raise SerError(f"{utterance.file} changed while it was being read. Run the command again.")


def _keys(utterance: Utterance, products: Sequence[Product]) -> list[str]:
    return [facts_key(utterance), *(product.key(utterance) for product in products)]


def _receive(entries: Mapping[str, bytes], facts: dict[str, Facts], spool: Spool) -> None:
    """Sort the store's entries into `facts` and `spool`."""
    values = {}
    for key, content in entries.items():
        if holds_facts(key):
            facts[key] = Facts.from_bytes(content)
        else:
            values[key] = content
    spool.add(values)


def _explain_gaps(missing: _Missing, facts: dict[str, Facts], spool: Spool) -> None:
    """Note a failure in `facts` for each utterance whose entries were computed and did not come."""
    for products, utterances in missing.items():
        for utterance in utterances:
            known = facts.setdefault(facts_key(utterance), _CHANGED)
            complete = all(product.key(utterance) in spool for product in products)
            if not known.failure and not complete:
                facts[facts_key(utterance)] = replace(known, failure=_NOT_FINITE)


def _described(utterance: Utterance, facts: Mapping[str, Facts]) -> Utterance:
    """The utterance with what decoding showed, unless it was left out before that."""
    if utterance.left_out:
        return utterance
    found = facts[facts_key(utterance)]
    return replace(
        utterance,
        duration=found.duration,
        sample_digest=found.sample_digest,
        speech_seconds=found.speech_seconds,
        left_out=found.failure,
    )


def _imported_rows(spool: Spool, extractor: Extractor, utterances: Sequence[Utterance]) -> Rows:
    """The values that the utterances brought with them from a table."""
    spool.add({utterance.id: utterance.imported or b"" for utterance in utterances})
    return spool.rows([utterance.id for utterance in utterances], extractor.shape)


def _view(
    spool: Spool, products: Sequence[Product], utterances: Sequence[Utterance]
) -> dict[str, Rows]:
    """The utterances' values for each product, by its extractor's name."""
    return {
        product.extractor.name: spool.rows(
            [product.key(utterance) for utterance in utterances], product.extractor.shape
        )
        for product in products
    }
