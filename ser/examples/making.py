"""From a manifest and its features to the dataset that is learnt from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from ser.config.schema import Config
from ser.corpora import Manifest, Utterance
from ser.corpora.labels import labels_in, leaders
from ser.corpora.vocabulary import emotion_meant
from ser.examples.backgrounds import Backgrounds
from ser.examples.base import Start, about_labels
from ser.examples.cutter import CutCorpus, Cutter
from ser.examples.duplicates import (
    UNCHECKED,
    duplicate_groups,
    fingerprints,
    heard_by,
    sources,
    speakers_of,
    without_straddlers,
)
from ser.examples.giveaways import giveaways
from ser.inference.restating import restate
from ser.pipeline.adapting import FEWEST_TO_ADAPT, Base
from ser.pipeline.assembly import check_speakers
from ser.pipeline.dataset import UNKNOWN, Dataset, View, select
from ser.pipeline.task import FEWEST_PER_LABEL, Classification, Regression, Targets, Task, Votes
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log
from ser.store.extraction import Extraction
from ser.store.traits import Traits, find_traits

T = TypeVar("T")


@dataclass(frozen=True)
class Examples:
    utterances: list[Utterance]
    whole: Dataset  # with a row for each of them, and no copies
    cutter: Cutter
    notes: list[str]  # that go with any result
    base: Base | None  # the model to adapt
    heard_speakers: set[str]  # who have recordings that it learnt from
    traits: list[Traits] | None  # this and the next: of each utterance
    copies: Array  # a number that it shares with its copies

    @cached_property
    def for_model(self) -> CutCorpus:
        """The rows, as the model that is saved learns from them."""
        return self.cutter.cut_for(self.whole.learnable_rows)


def make_examples(
    manifest: Manifest,
    originals: View,
    backgrounds: Mapping[str, Manifest],
    extraction: Extraction,
    config: Config,
    start: Start | None = None,
) -> Examples:
    """`originals` has the values of the manifest's usable utterances. Copies are extracted here."""
    usable, notes = manifest.usable, []
    rows, heard_speakers = _learnable(usable), set()
    traits = find_traits(usable, extraction.store, extraction.workers)
    if traits is None:
        notes.append(UNCHECKED)
        log.warning(UNCHECKED)
    if start:
        heard = heard_by(start.model, usable, traits)
        heard_speakers = speakers_of(usable, heard)
        rows, more = start.unheard(rows, heard)
        notes += more
    copies = duplicate_groups(usable, fingerprints(traits))
    kept, more = without_straddlers(_picked(usable, rows), copies[rows])
    notes += more
    rows = _picked(rows, kept)
    traits, copies = traits and _picked(traits, rows), copies[rows]

    utterances = _picked(manifest.usable, rows)
    task, y = _task([one.targets for one in utterances], config, adapting=bool(start))
    notes += _about_votes(manifest.usable, utterances, task) if isinstance(task, Votes) else []
    notes += giveaways(config, utterances, task, y)
    base = start.base_for(task.labels) if start else None
    groups = groups_of(utterances) | {"source": sources(utterances, copies)}
    groups["channel"] = np.array([utterance.channel or 0 for utterance in utterances])
    if not config.honours_split and groups.pop("split", None) is not None:
        notes.append("The corpus's own split is not used: the evaluation settings ask for folds.")
        log.warning(notes[-1])
    notes += about_labels(base, task.labels) if base else []
    prior = _stated_prior(config, task.labels)
    _check_settings(config, utterances, groups, task.labels)

    unlabelled = Backgrounds(backgrounds, utterances, traits, extraction)
    meanings = [emotion_meant(label) for label in task.labels]
    whole = Dataset(
        extractors=config.extractors,
        views=(select(originals, np.array(rows)),),
        task=task,
        y=y,
        groups=groups,
        digests=np.array([utterance.sample_digest for utterance in utterances]),
        backgrounds=unlabelled.for_extractors(),
        neutral=meanings.index("neutral") if "neutral" in meanings else None,
        stated_prior=prior,
    )
    lengths = start.model.lengths if start else None
    cutter = Cutter(utterances, whole, unlabelled, config.augment, lengths)
    examples = Examples(utterances, whole, cutter, notes, base, heard_speakers, traits, copies)
    size = examples.for_model.data.size
    if config.recipe.landmarks and not config.recipe.approximation(size).scalable:
        log.warning("training.landmarks has no effect within training.exact_rows.")
    return examples


def _task(targets: Targets, config: Config, *, adapting: bool) -> tuple[Task, Array]:
    if config.corpus.target:
        return Regression.of(targets)
    kind = Votes if config.numeric else Classification
    return kind.of(targets, FEWEST_TO_ADAPT if adapting else FEWEST_PER_LABEL)


def _learnable(usable: Sequence[Utterance]) -> list[int]:
    """A tie teaches something if it is between labels that win elsewhere."""
    labels = {one.label for one in usable}
    return [
        row
        for row, one in enumerate(usable)
        if one.ratings or (one.targets and labels.issuperset(leaders(one.votes)))
    ]


def _about_votes(usable: Sequence[Utterance], used: Sequence[Utterance], task: Votes) -> list[str]:
    ties, kept = (sum(not one.label for one in own) for own in (usable, used))
    note = (
        "Trained on each label's share of the votes, and scored against the majority. "
        f"Ties: {ties:,}, of which {kept:,} are learnt from and none is scored."
    )
    stray = [label for label in labels_in(used) if label not in task.labels]
    return [note, *[f"Votes for {some_of(stray)} are not learnt."] * bool(stray)]


def _stated_prior(config: Config, labels: Sequence[str]) -> dict[str, float] | None:
    stated, equal = config.values["training.prior"], dict.fromkeys(labels, 1.0)
    return None if stated == "shares" or not labels else restate(equal, stated, "training.prior")


def _check_settings(
    config: Config,
    utterances: Sequence[Utterance],
    groups: Mapping[str, Array],
    labels: Sequence[str],
) -> None:
    """Against what this corpus has."""
    if config.recipe.hold_out == "corpora" and "corpus" not in groups:
        log.warning("training.hold_out has no effect with one corpus: speakers are held out.")
    if config.recipe.per_speaker:
        _check_normalisable(utterances, groups.get("speaker"))
    for note in (note for one in config.extractors for note in one.notes(labels)):
        log.warning(note)


def groups_of(utterances: Sequence[Utterance]) -> dict[str, Array]:
    """Those that all of them have, and the speakers if any has one."""
    rows = [one.groups for one in utterances]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    if any(columns["speaker"]):
        columns["speaker"] = [name or UNKNOWN for name in columns["speaker"]]
    return {name: np.array(values) for name, values in columns.items() if None not in values}


def _picked(items: Sequence[T], rows: Sequence[int]) -> list[T]:
    return [items[row] for row in rows]


def _check_normalisable(utterances: Sequence[Utterance], speakers: Array | None) -> None:
    check_speakers(speakers)
    ranges = Counter(speaker for speaker, _ in {(one.speaker, one.truth) for one in utterances})
    if narrow := sorted(str(speaker) for speaker, count in ranges.items() if count == 1):
        raise SerError(
            "Per-speaker normalisation would erase the emotion of speakers who have only "
            f"one: {some_of(narrow)}. Leave them out, or turn training.per_speaker off."
        )
