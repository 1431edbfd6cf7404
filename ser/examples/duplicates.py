"""Recognise a recording again: among a corpus's others, or among those that a model learnt from."""

import hashlib
import itertools
from collections.abc import Hashable, Sequence

import numpy as np

from ser.audio.fingerprint import Sketches, duplicate_pairs, sketch
from ser.corpora import Utterance
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.store.traits import Traits

UNCHECKED = "Without the audio, only exact duplicates of a recording could be looked for."


def duplicate_groups(utterances: Sequence[Utterance], fingerprints: Sequence[Array]) -> Array:
    """A number for each utterance, which it shares with its duplicates."""
    identical = _equal_pairs([utterance.sample_digest for utterance in utterances])
    return _components(identical + duplicate_pairs(fingerprints), len(utterances))


def fingerprints(traits: Sequence[Traits] | None) -> list[Array]:
    return [found.fingerprint for found in traits or ()]


def sources(utterances: Sequence[Utterance], duplicates: Array) -> Array:
    """A number that each shares with its duplicates, and with all other parts of their files."""
    same_file = _equal_pairs([utterance.file_digest for utterance in utterances])
    return _components(_equal_pairs(duplicates.tolist()) + same_file, len(utterances))


def sketches_of(traits: Sequence[Traits]) -> Sketches:
    return Sketches.of(list(map(sketch, fingerprints(traits))))


def row_digest(utterance: Utterance) -> str:
    """A digest of its imported features, by which it is known without audio. Empty without any."""
    return hashlib.sha256(utterance.imported).hexdigest()[:32] if utterance.imported else ""


def heard_by(
    model: Recogniser, utterances: Sequence[Utterance], traits: Sequence[Traits] | None
) -> Array:
    """For each utterance, whether the model learnt from it, a duplicate, or more of its file."""
    training, files = model.training, set(model.training.files)
    heard = np.isin(np.array([u.sample_digest for u in utterances]), training.digests)
    heard |= np.array([u.file_digest in files or row_digest(u) in files for u in utterances])
    if traits is not None:
        heard |= [bool(training.sketches.matching(words)) for words in fingerprints(traits)]
    return heard


def speakers_of(utterances: Sequence[Utterance], chosen: Array) -> set[str]:
    """The known speakers of the utterances that the mask has `chosen`."""
    return {u.speaker for u in itertools.compress(utterances, chosen) if u.speaker}


def _equal_pairs(values: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Each place, paired with the first that has its value."""
    first: dict[Hashable, int] = {}
    return [(first.setdefault(value, place), place) for place, value in enumerate(values)]


def _components(pairs: list[tuple[int, int]], size: int) -> Array:
    """A number for each of `size` places, which it shares with all that the pairs link it to."""
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(pairs)), np.reshape(pairs, (-1, 2)).T), shape=(size, size))
    return csgraph.connected_components(graph, directed=False)[1]
