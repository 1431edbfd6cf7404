"""Utterances' features: from the store where it has them, and otherwise from the audio."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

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

_MOST_FILES_PER_TASK = 32
_UTTERANCES_PER_LOOKUP = 128
_CHANGED = Facts(failure="unreadable: it changed while it was being read")
_NOT_FINITE = "damaged: its features are not finite"


@dataclass(frozen=True)
class Extraction:
    """The utterances must have their file digests. What it returns lasts as long as `scratch`."""

    extractors: tuple[Extractor, ...]
    store: Database
    scratch: Path
    workers: Workers

    def originals(self, manifest: Manifest) -> tuple[Manifest, dict[str, Rows]]:
        """The manifest with what decoding showed, and the values of its `usable`, by extractor."""
        products = [Product.of(one) for one in self.extractors if one.from_audio]
        if products and not manifest.has_audio:
            raise SerError(
                f"The {products[0].extractor.name} features need the recordings' folder."
            )
        facts, spool = self._gather(manifest.usable if manifest.has_audio else [], products, "")
        described = (
            _described(one, facts[facts_key(one)]) if facts and not one.left_out else one
            for one in manifest.utterances
        )
        manifest = replace(manifest, utterances=tuple(described))
        view = _view(spool, products, manifest.usable)
        for imported in (one for one in self.extractors if not one.from_audio):
            spool.add({one.id: one.imported or b"" for one in manifest.usable})
            view[imported.name] = spool.rows([one.id for one in manifest.usable], imported.shape)
        return manifest, view

    def degraded(
        self, utterances: Sequence[Utterance], degradations: Sequence[str]
    ) -> list[dict[str, Rows]]:
        """For each degradation, the values of the copies of usable `utterances`, by extractor."""
        if not degradations:
            return []
        products = [[Product.of(one, name) for one in self.extractors] for name in degradations]
        everything = [product for own in products for product in own]
        facts, spool = self._gather(utterances, everything, "degraded copies of ")
        for one in utterances:
            if failure := facts[facts_key(one)].failure:
                raise SerError(f"{one.file}: {failure}. Run the command again.")
        return [_view(spool, own, utterances) for own in products]

    def _gather(
        self, utterances: Sequence[Utterance], products: Sequence[Product], kind: str
    ) -> tuple[dict[str, Facts], Spool]:
        facts: dict[str, Facts] = {}
        spool = Spool(self.scratch / f"{uuid.uuid4().hex}.float32")
        distinct = list({facts_key(one): one for one in utterances}.values())
        missing: dict[tuple[Product, ...], list[Utterance]] = defaultdict(list)
        for part in chunks(len(distinct), _UTTERANCES_PER_LOOKUP):
            keys = [key for one in distinct[part] for key in _keys(one, products)]
            found = self.store.get(keys)
            _receive(found, facts, spool)
            for one in distinct[part]:
                known = facts.get(facts_key(one))
                lacking = tuple(product for product in products if product.key(one) not in found)
                if known is None or (lacking and not known.failure):
                    missing[lacking].append(one)
                    facts.pop(facts_key(one), None)
        for entries in self._compute(missing, kind):
            self.store.put(entries)
            _receive(entries, facts, spool)
        for lacking, own in missing.items():
            for one in own:
                known = facts.setdefault(facts_key(one), _CHANGED)
                if not known.failure and any(p.key(one) not in spool for p in lacking):
                    facts[facts_key(one)] = replace(known, failure=_NOT_FINITE)
        return facts, spool

    def _compute(
        self, missing: Mapping[tuple[Product, ...], list[Utterance]], kind: str
    ) -> Iterator[dict[str, bytes]]:
        utterances = [one for own in missing.values() for one in own]
        require_audio(utterances)
        tasks = []
        for products, own in missing.items():
            files = by_source(own)
            size = min(_MOST_FILES_PER_TASK, len(files) // 32 + 1)
            tasks += [Task(products, files[part]) for part in chunks(len(files), size)]
        if not tasks:
            return
        if count := sum(len(own) for products, own in missing.items() if products):
            names = " and ".join(extractor.name for extractor in self.extractors)
            log.info(f"Extracting {names} from {kind}{counted(count, 'recording')}.")
        with progress("Extracting", len(utterances)) as advance:
            for task, entries in self.workers.each(compute, tasks):
                yield entries
                advance(sum(map(len, task.files)))


def require_audio(utterances: Sequence[Utterance]) -> None:
    if gone := sorted({one.file for one in utterances if not one.path.exists()}):
        raise SerError(
            f"The feature store lacks what this needs of {counted(len(gone), 'file')}, and "
            f"the audio is not in {utterances[0].root}: {some_of(gone, 3)}."
        )


def require_unchanged(utterance: Utterance) -> None:
    """After reading its file, so that nothing is stored under the digest of other bytes."""
    if file_digest(utterance.path) != utterance.file_digest:
        raise SerError(f"{utterance.file} changed while it was being read. Run the command again.")


def _keys(utterance: Utterance, products: Sequence[Product]) -> list[str]:
    return [facts_key(utterance), *(product.key(utterance) for product in products)]


def _receive(entries: Mapping[str, bytes], facts: dict[str, Facts], spool: Spool) -> None:
    facts.update({key: Facts.from_bytes(v) for key, v in entries.items() if holds_facts(key)})
    spool.add({key: value for key, value in entries.items() if not holds_facts(key)})


def _described(utterance: Utterance, facts: Facts) -> Utterance:
    return replace(
        utterance,
        duration=facts.duration,
        sample_digest=facts.sample_digest,
        speech_seconds=facts.speech_seconds,
        left_out=facts.failure,
    )


def _view(
    spool: Spool, products: Sequence[Product], utterances: Sequence[Utterance]
) -> dict[str, Rows]:
    return {
        product.extractor.name: spool.rows(
            [product.key(one) for one in utterances], product.extractor.shape
        )
        for product in products
    }
