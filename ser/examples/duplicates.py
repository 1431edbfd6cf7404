"""Copies of one recording must not be learnt from and then tested."""

import hashlib
import itertools
from collections.abc import Hashable, Sequence

import numpy as np

from ser.audio.fingerprint import Sketches, copies, sketch
from ser.corpora import Utterance
from ser.corpora.splits import DEV, TRAIN
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.runtime.errors import counted, some_of
from ser.runtime.progress import log
from ser.store.traits import Traits

UNCHECKED = "Without the audio, only exact copies of a recording could be looked for."


def duplicate_groups(utterances: Sequence[Utterance], words: Sequence[Array]) -> Array:
    """A number for each utterance, which it shares with its copies. `words` are fingerprints."""
    pairs = _alike([one.sample_digest for one in utterances]) + copies(words)
    return _components(pairs, len(utterances))


def fingerprints(traits: Sequence[Traits] | None) -> list[Array]:
    return [one.fingerprint for one in traits or ()]


def sources(utterances: Sequence[Utterance], groups: Array) -> Array:
    """A number that each shares with its copies, and with all other parts of their files."""
    pairs = _alike(groups.tolist()) + _alike([one.file_digest for one in utterances])
    return _components(pairs, len(utterances))


def without_straddlers(
    utterances: Sequence[Utterance], groups: Array
) -> tuple[list[int], list[str]]:
    """The rows to keep, and notes. A recording stays in one home; of a split, the test set."""
    homes: dict[int, object] = {}
    kept, dropped = [], []
    rank = {TRAIN: 2, DEV: 1}
    for row in sorted(range(len(utterances)), key=lambda n: rank.get(utterances[n].split or "", 0)):
        one = utterances[row]
        home = one.speaker, one.fold, one.corpus, rank.get(one.split or "")
        if homes.setdefault(groups[row], home) == home:
            kept.append(row)
        else:
            dropped.append(one.file)
    notes = []
    if dropped:
        notes.append(
            f"Left out {counted(len(dropped), 'duplicate')} of recordings that are filed under "
            f"another speaker, fold, split or corpus: {some_of(dropped, 3)}."
        )
        log.warning(notes[0])
    if extra := len(kept) - len(homes):
        notes.append(
            f"Copies or overlaps of other recordings: {extra:,}. Each is held out together with "
            "its original."
        )
    return sorted(kept), notes


def sketches_of(traits: Sequence[Traits]) -> Sketches:
    return Sketches.of([sketch(one.fingerprint) for one in traits])


def row_digest(utterance: Utterance) -> str:
    """Of its imported features, which tell it where its audio is missing. Empty without any."""
    return hashlib.sha256(utterance.imported).hexdigest()[:32] if utterance.imported else ""


def heard_by(
    model: Recogniser, utterances: Sequence[Utterance], traits: Sequence[Traits] | None
) -> Array:
    """For each utterance, whether the model was trained on it, a copy, or more of its file."""
    heard = np.isin(np.array([one.sample_digest for one in utterances]), model.training.digests)
    files = set(model.training.files)
    heard |= np.array([one.file_digest in files or row_digest(one) in files for one in utterances])
    if traits is None:
        return heard
    return heard | [bool(model.training.sketches.matching(one.fingerprint)) for one in traits]


def speakers_of(utterances: Sequence[Utterance], chosen: Array) -> set[str]:
    """The known speakers of the utterances that the mask has `chosen`."""
    return {u.speaker for u in itertools.compress(utterances, chosen) if u.speaker}


def _alike(values: Sequence[Hashable]) -> list[tuple[int, int]]:
    first: dict[Hashable, int] = {}
    return [(first.setdefault(value, n), n) for n, value in enumerate(values)]


def _components(pairs: list[tuple[int, int]], size: int) -> Array:
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(pairs)), np.reshape(pairs, (-1, 2)).T), shape=(size, size))
    return csgraph.connected_components(graph, directed=False)[1]
