"""Labels, votes and ratings that can be read, but that are probably not what was meant."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ser.corpora.answers import number
from ser.corpora.labels import labels_in
from ser.corpora.manifest import Manifest, Utterance
from ser.corpora.vocabulary import emotion_meant
from ser.runtime.errors import some_of

_MISSING_CODES = frozenset(sign * (10**digits - 1) for sign in (1, -1) for digits in range(1, 6))


def with_doubts(manifest: Manifest) -> Manifest:
    """As caveats or, where no result would mean anything, as the reason that it has no labels."""
    usable = manifest.usable
    caveats = *manifest.caveats, *_synonyms(manifest.utterances), *_scales(usable)
    why = manifest.why_unlabelled or next(_missing_codes(usable), None)
    return _numbers_as_labels(replace(manifest, caveats=caveats, why_unlabelled=why))


def _numbers_as_labels(manifest: Manifest) -> Manifest:
    """Whole numbers may be the codes of classes, or ratings. Fractions are no classes."""
    labels = labels_in(one for one in manifest.usable if not one.ratings)
    values = [value for value in map(number, labels) if value is not None]
    if "table" not in manifest.layout or len(labels) < 3 or len(values) < 0.8 * len(labels):
        return manifest
    found = f"The labels are numbers from {min(values):g} to {max(values):g}"
    fix = "predict them as numbers with --set corpus.target=COLUMN"
    if all(value.is_integer() for value in values):
        note = f"{found}, and are taken for {len(labels)} classes. If they are ratings, {fix}."
        return replace(manifest, caveats=(*manifest.caveats, note))
    why = (
        f"{found} ({some_of(labels, 4)}), which look like ratings and not like classes. Either "
        f"{fix}, or group them into named classes with corpus.merge."
    )
    return replace(manifest, why_unlabelled=why)


def _synonyms(utterances: Sequence[Utterance]) -> Iterator[str]:
    words = defaultdict(list)
    for label in labels_in(one for one in utterances if one.votes):
        words[emotion_meant(label)].append(label)
    if split := [" and ".join(own) for emotion, own in words.items() if emotion and own[1:]]:
        yield f"Votes for {'; '.join(split)} are counted apart. corpus.merge would join them."


def _missing_codes(usable: Sequence[Utterance]) -> Iterator[str]:
    for target in usable[0].ratings if usable else ():
        files = {value: one.file for one in usable for value in one.ratings[target]}
        if len(others := files.keys() - _MISSING_CODES) < 2:
            continue
        low, high = min(others), max(others)
        for code in (v for v in files if v <= 2 * low - high or v >= 2 * high - low):
            yield (
                f"The {target} of {files[code]} is {code:g}, where the others go from {low:g} to "
                f"{high:g}. That looks like a code for a missing value. Empty such cells."
            )


def _scales(usable: Sequence[Utterance]) -> Iterator[str]:
    for target in usable[0].ratings if usable else ():
        values = defaultdict(list)
        for one in usable:
            values[one.corpus].append(one.targets[target])
        lows, highs = ([extreme(own) for own in values.values()] for extreme in (min, max))
        if min(highs) - max(lows) < 0.5 * (max(highs) - min(lows)):
            ranges = zip(values, lows, highs, strict=True)
            yield (
                f"The corpora may rate {target} on different scales, which ser does not convert: "
                f"{some_of(f'{name} {low:.3g} to {high:.3g}' for name, low, high in ranges)}."
            )
