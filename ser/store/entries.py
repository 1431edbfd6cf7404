"""The feature store's entries: their keys, and the work that makes their values."""

import functools
import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field

import numpy as np

from ser import audio
from ser.audio.decode import BARE, HEADERLESS
from ser.audio.degrade import Degradation
from ser.audio.read import read_spans, sample_digest
from ser.audio.speech import prepare
from ser.corpora import Utterance
from ser.features.extractor import Extractor
from ser.runtime.arrays import Array
from ser.runtime.digests import digest, file_digest
from ser.runtime.errors import AudioError, SerError
from ser.runtime.libraries import ANALYSIS, require_versions, versions
from ser.runtime.threads import one_thread

_BATCH_SECONDS = 30  # of audio that an extractor gets at a time
_FACTS = "facts"


@dataclass(frozen=True)
class Facts:
    """What decoding an utterance showed."""

    duration: float | None = None
    sample_digest: int | None = None
    failure: str | None = None  # why it has no features
    speech_seconds: float | None = None

    def to_bytes(self) -> bytes:
        return json.dumps(astuple(self)).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Facts":
        return cls(*json.loads(content))


@dataclass(frozen=True)
class Product:
    """One extractor's values, of the recordings as they are or of one kind of degraded copy."""

    extractor: Extractor
    degradation: Degradation | None
    identity: str  # the extractor's, where the keys were made
    digest: str  # of all that decides the values, but for the utterance
    libraries: dict[str, str] = field(compare=False)  # the versions of the extractor's own

    @classmethod
    def of(cls, extractor: Extractor, degradation: Degradation | None = None) -> "Product":
        # Not part of the identity, by which a run folder knows that its results still stand.
        libraries = versions(extractor.libraries)
        degrading = degradation.identity if degradation else None
        making = digest(_decoding(), degrading, extractor.identity, libraries)
        return cls(extractor, degradation, extractor.identity, making, libraries)

    def key(self, utterance: Utterance) -> str:
        """The store's key for this product of `utterance`."""
        return f"{_content(utterance)} {self.digest}"


def facts_key(utterance: Utterance) -> str:
    """The store's key for the utterance's `Facts`."""
    return f"{_content(utterance)} {_decoding()} {_FACTS}"


def work_key(utterance: Utterance, work: str) -> str:
    """The store's key for any other `work` that is done on the utterance's samples."""
    return f"{_content(utterance)} {_decoding()} {work}"


def holds_facts(key: str) -> bool:
    return key.endswith(_FACTS)


def _content(utterance: Utterance) -> str:
    """What decides the utterance's samples, as text."""
    suffix = "." + utterance.file.rpartition(".")[2].lower()
    form = suffix if suffix in (*HEADERLESS, *BARE) else ""  # there, it decides the samples
    return f"{utterance.file_digest}{form} {utterance.start} {utterance.end} {utterance.channel}"


@functools.cache
def _decoding() -> str:
    """A digest of what decodes and analyses audio: another release may give other values."""
    return digest(audio.VERSION, versions(ANALYSIS))[:8]


@dataclass(frozen=True)
class Task:
    """The products wanted of some files. Each file's utterances are in order of time."""

    products: tuple[Product, ...]
    files: list[list[Utterance]]


@dataclass(frozen=True)
class _Decoded:
    utterance: Utterance
    signal: Array
    speech: Array  # the signal, prepared


def compute(task: Task) -> dict[str, bytes]:
    """Make the task's entries, but none for values that are not finite or files that changed."""
    for product in task.products:
        require_versions(product.libraries)
        if product.extractor.identity != product.identity:
            raise SerError(
                f"A worker has other {product.extractor.name} weights than this machine, or "
                "another SER_DEVICE."
            )
    with one_thread():
        entries = _entries(task.products, task.files)
        # A failure is stored for good, so it has to recur: a disk or a network may only hiccup.
        entries |= _entries(task.products, _undecoded(task.files, entries))
    stale_prefixes = _outdated_digests(task.files)
    return {key: value for key, value in entries.items() if not key.startswith(stale_prefixes)}


def _undecoded(files: list[list[Utterance]], entries: dict[str, bytes]) -> list[list[Utterance]]:
    """The utterances that could not be decoded, by file."""

    def failed(utterance: Utterance) -> bool:
        return Facts.from_bytes(entries[facts_key(utterance)]).duration is None

    by_file = [list(filter(failed, utterances)) for utterances in files]
    return [utterances for utterances in by_file if utterances]


def _outdated_digests(files: list[list[Utterance]]) -> tuple[str, ...]:
    """The digests, with which keys start, of the files that no longer have them."""
    firsts = [utterances[0] for utterances in files]
    changed = [first for first in firsts if file_digest(first.path) != first.file_digest]
    return tuple(str(first.file_digest) for first in changed)


def _entries(products: Sequence[Product], files: list[list[Utterance]]) -> dict[str, bytes]:
    entries: dict[str, bytes] = {}
    batch: list[_Decoded] = []
    for utterance, facts, decoded in _decode(files):
        entries[facts_key(utterance)] = facts.to_bytes()
        if decoded:
            batch.append(decoded)
        if sum(len(waiting.signal) for waiting in batch) >= _BATCH_SECONDS * audio.RATE:
            entries |= _extract(products, batch)
            batch = []
    return entries | _extract(products, batch)


def _decode(files: list[list[Utterance]]) -> Iterator[tuple[Utterance, Facts, _Decoded | None]]:
    """Yield each utterance with its facts and, unless those name a failure, its audio."""
    for utterances in files:
        first = utterances[0]
        signals = read_spans(
            first.path, [utterance.span for utterance in utterances], first.channel
        )
        for utterance, signal in zip(utterances, signals, strict=True):
            if isinstance(signal, AudioError):
                yield utterance, Facts(failure=str(signal)), None
                continue
            duration = len(signal) / audio.RATE
            try:
                decoded = _Decoded(utterance, signal, prepare(signal))
            except AudioError as error:
                yield utterance, Facts(duration, failure=str(error)), None
            else:
                seconds = len(decoded.speech) / audio.RATE
                facts = Facts(duration, sample_digest(signal), speech_seconds=seconds)
                yield utterance, facts, decoded


def _extract(products: Sequence[Product], batch: list[_Decoded]) -> dict[str, bytes]:
    """The entries of each product for a batch. Products share each kind of degraded copy."""
    if not batch:
        return {}
    entries = {}
    speech: dict[Degradation | None, list[Array]] = {None: [decoded.speech for decoded in batch]}
    for product in products:
        degradation = product.degradation
        if degradation and degradation not in speech:
            speech[degradation] = [_degraded(decoded, degradation) for decoded in batch]
        extracted = product.extractor.extract(speech[degradation])
        for decoded, values in zip(batch, extracted, strict=True):
            if np.isfinite(values).all():
                entries[product.key(decoded.utterance)] = np.asarray(values, np.float32).tobytes()
    return entries


def _degraded(decoded: _Decoded, degradation: Degradation) -> Array:
    try:
        return prepare(degradation(decoded.signal))
    except AudioError:  # if degrading left nothing to analyse, the original stands in
        return decoded.speech
