"""What a model file holds: a pipeline, and what it takes to use it on other audio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ser.audio.fingerprint import Sketches
from ser.audio.pieces import Lengths
from ser.features.extractor import Extractor
from ser.learning.novelty import NoveltyDetector
from ser.pipeline.dataset import View
from ser.pipeline.fitted import Pipeline
from ser.pipeline.prior import under
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError


@dataclass(frozen=True)
class Recogniser:
    pipeline: Pipeline
    novelty: NoveltyDetector
    lengths: Lengths  # of the speech that it was trained on
    weights: tuple[str, ...]  # for each extractor, the digest of the weights that it had
    digests: Array  # of the training recordings' samples, to tell when one is being tested
    config: dict[str, Any]  # the settings that it was trained with, by dotted key
    prior: Mapping[str, float]  # of the labels that it chooses among, in the task's order
    neutral: Array | None = None  # two rows, between which a baseline is put: centre and neutral
    offsets: Mapping[int, Array] = field(default_factory=dict)  # a baseline's, by channel; 0: any
    thresholds: Mapping[str, float] = field(default_factory=dict)  # that labels are given from
    sketches: Sketches = field(default_factory=lambda: Sketches.of([]))  # as `digests`, of copies
    files: tuple[
        str, ...
    ] = ()  # digests of the files that it learnt a part of, or of imported rows

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.prior)

    @property
    def targets(self) -> tuple[str, ...]:
        """The ratings that it predicts, if it has no labels."""
        return () if self.pipeline.task.labels else self.pipeline.task.outputs

    @property
    def extractors(self) -> tuple[Extractor, ...]:
        return self.pipeline.frontend.assembler.extractors

    @property
    def per_speaker(self) -> bool:
        return self.pipeline.frontend.assembler.per_speaker

    def rows(
        self, view: View, speakers: Array | None = None, channels: Sequence[int | None] = ()
    ) -> Array:
        """The utterances through the front end, less any baseline of their channels."""
        return self.less_baseline(self.pipeline.frontend(view, speakers), channels)

    def less_baseline(self, X: Array, channels: Sequence[int | None]) -> Array:
        if self.offsets:
            X -= np.array([self.offsets.get(n or 0, self.offsets[0]) for n in channels or [0]])
        return X

    def predict(self, X: Array) -> tuple[Array, Array]:
        """For `rows`: utterances x probabilities or ratings, and whether each is unfamiliar."""
        if self.targets:
            return self.pipeline.ratings(X), self.novelty(X)
        among = np.isin(self.pipeline.task.labels, self.labels)
        return under(self.pipeline.probabilities(X, among), self.prior.values()), self.novelty(X)

    def with_weights(self, folder: str) -> "Recogniser":
        """The same, reading its pretrained weights from `folder`."""
        extractors = tuple(
            replace(one, **{place[0]: folder}) if (place := one.path("weights")) else one  # type: ignore[arg-type]
            for one in self.extractors
        )
        frontend = self.pipeline.frontend
        frontend = replace(frontend, assembler=replace(frontend.assembler, extractors=extractors))
        return replace(self, pipeline=replace(self.pipeline, frontend=frontend))

    def check_weights(self) -> None:
        """Refuse other pretrained weights than it was trained on."""
        for extractor, expected in zip(self.extractors, self.weights, strict=True):
            if extractor.weights_digest != expected:
                _, place = extractor.path("weights") or ("", "this installation")
                raise SerError(
                    f"The model was trained on other {extractor.name} features than the weights "
                    f"in {place}."
                )
