"""From a manifest and its features to the dataset that is learnt from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ser.config.schema import Config
from ser.corpora import Manifest, Utterance
from ser.corpora.labels import labels_in
from ser.corpora.vocabulary import emotion_meant
from ser.examples.backgrounds import Backgrounds
from ser.examples.base import Start, about_labels
from ser.examples.cutter import CutCorpus, Cutter
from ser.examples.duplicates import (
    sources,
)
from ser.examples.giveaways import giveaways
from ser.examples.surroundings import make_degradations
from ser.examples.usable import find_usable
from ser.features.extractor import Extractor
from ser.inference.restating import restate
from ser.pipeline.adapting import MIN_RECORDINGS_TO_ADAPT, Base
from ser.pipeline.assembly import check_speakers
from ser.pipeline.dataset import UNKNOWN, Dataset, View, select
from ser.pipeline.task import MIN_PER_LABEL, Classification, Regression, Targets, Task, Votes
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log
from ser.store.extraction import Extraction
from ser.store.traits import Traits


@dataclass(frozen=True)
class Examples:
    utterances: list[Utterance]
    whole: Dataset  # with a row for each of them, and no copies
    cutter: Cutter
    notes: list[str]  # that go with any result
    base: Base | None  # the model to adapt
    heard_speakers: set[str]  # who have recordings that it learnt from
    traits: list[Traits] | None  # this and the next: of each utterance
    duplicates: Array  # a number that it shares with its duplicates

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
    """The manifest's usable utterances, whose features are in `originals`, ready to be learnt."""
    offered = manifest.usable
    usable = find_usable(offered, extraction, start)
    utterances = [offered[row] for row in usable.rows]
    notes = list(usable.notes)

    task, y = _task([u.targets for u in utterances], config, adapting=start is not None)
    if isinstance(task, Votes):
        notes += _about_votes(offered, utterances, task)
    notes += giveaways(config, utterances, task, y)

    groups = groups_of(utterances)
    groups["source"] = sources(utterances, usable.duplicates)
    groups["channel"] = np.array([utterance.channel or 0 for utterance in utterances])
    values = select(originals, np.array(usable.rows))
    groups["order"] = _sort_keys(config.extractors[0], values)
    if "split" in groups and not config.honours_split:
        del groups["split"]
        notes.append("The corpus's own split is not used: the evaluation settings ask for folds.")
        log.warning(notes[-1])

    base = start.base_for(task.labels) if start else None
    if base:
        notes.append(about_labels(base, task.labels))
        log.info(notes[-1])
    _check_settings(config, utterances, groups, task.labels)

    unlabelled = Backgrounds(backgrounds, utterances, usable.traits, extraction)
    meanings = [emotion_meant(label) for label in task.labels]
    whole = Dataset(
        extractors=config.extractors,
        views=(values,),
        task=task,
        y=y,
        groups=groups,
        digests=np.array([utterance.sample_digest for utterance in utterances]),
        backgrounds=unlabelled.for_extractors(),
        neutral=meanings.index("neutral") if "neutral" in meanings else None,
        stated_prior=_stated_prior(config, task.labels),
    )
    degradations = make_degradations(config, backgrounds, manifest, usable.traits)
    lengths = start.model.lengths if start else None
    examples = Examples(
        utterances=utterances,
        whole=whole,
        cutter=Cutter(utterances, whole, unlabelled, degradations, lengths),
        notes=notes,
        base=base,
        heard_speakers=usable.heard_speakers,
        traits=usable.traits,
        duplicates=usable.duplicates,
    )
    if config.recipe.landmarks and examples.for_model.data.size <= config.recipe.exact_rows:
        log.warning("training.landmarks has no effect within training.exact_rows.")
    return examples


def _sort_keys(extractor: Extractor, values: View) -> Array:
    """A number to sort each utterance by: a fixed mixture of its features.

    Unlike a digest of the samples, it needs no audio, and rounding hardly changes it.
    """
    mixture = np.cos(np.arange(len(extractor.summary_names)))
    rows = values[extractor.name]
    return np.array([np.nansum(extractor.summary(rows[n]) * mixture) for n in range(len(rows))])


def _task(targets: Targets, config: Config, *, adapting: bool) -> tuple[Task, Array]:
    if config.corpus.target:
        return Regression.of(targets)
    kind = Votes if config.numeric else Classification
    return kind.of(targets, MIN_RECORDINGS_TO_ADAPT if adapting else MIN_PER_LABEL)


def _about_votes(offered: Sequence[Utterance], used: Sequence[Utterance], task: Votes) -> list[str]:
    ties = [utterance for utterance in offered if not utterance.label]
    learnt = [utterance for utterance in used if not utterance.label]
    notes = [
        "Trained on each label's share of the votes, and scored against the majority. "
        f"Ties: {len(ties):,}, of which {len(learnt):,} are learnt from and none is scored."
    ]
    if stray := [label for label in labels_in(used) if label not in task.labels]:
        notes.append(f"Votes for {some_of(stray)} are not learnt.")
    return notes


def _stated_prior(config: Config, labels: Sequence[str]) -> dict[str, float] | None:
    """The prior that the config gives, or None if it is the labels' shares in training."""
    stated = config.values["training.prior"]
    if stated == "shares" or not labels:
        return None
    return restate(dict.fromkeys(labels, 1.0), stated, "training.prior")


def _check_settings(
    config: Config,
    utterances: Sequence[Utterance],
    groups: Mapping[str, Array],
    labels: Sequence[str],
) -> None:
    """Refuse, or warn of, settings that this corpus does not suit."""
    if config.recipe.hold_out == "corpora" and "corpus" not in groups:
        log.warning("training.hold_out has no effect with one corpus: speakers are held out.")
    if config.recipe.per_speaker:
        _check_normalisable(utterances, groups.get("speaker"))
    for extractor in config.extractors:
        for note in extractor.notes(labels):
            log.warning(note)


def groups_of(utterances: Sequence[Utterance]) -> dict[str, Array]:
    """Each utterance's value in each group that all have, and its speaker if any has one."""
    rows = [utterance.groups for utterance in utterances]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    if any(columns["speaker"]):
        columns["speaker"] = [name or UNKNOWN for name in columns["speaker"]]
    return {name: np.array(values) for name, values in columns.items() if None not in values}


def _check_normalisable(utterances: Sequence[Utterance], speakers: Array | None) -> None:
    check_speakers(speakers)
    distinct = {(utterance.speaker, utterance.truth) for utterance in utterances}
    ranges = Counter(speaker for speaker, _ in distinct)
    if narrow := sorted(str(speaker) for speaker, count in ranges.items() if count == 1):
        raise SerError(
            "Per-speaker normalisation would erase the emotion of speakers who have only "
            f"one: {some_of(narrow)}. Leave them out, or turn training.per_speaker off."
        )
