"""What a model file holds: a pipeline, and what it takes to use it on other audio."""

from dataclasses import dataclass, replace
from typing import Any

from ser.audio.pieces import Lengths
from ser.features.extractor import Extractor
from ser.learning.novelty import NoveltyDetector
from ser.pipeline.dataset import View
from ser.pipeline.fitted import Pipeline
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

    @property
    def labels(self) -> tuple[str, ...]:
        return self.pipeline.task.labels

    @property
    def extractors(self) -> tuple[Extractor, ...]:
        return self.pipeline.frontend.assembler.extractors

    @property
    def per_speaker(self) -> bool:
        return self.pipeline.frontend.assembler.per_speaker

    def predict(self, view: View, speakers: Array | None = None) -> tuple[Array, Array]:
        """The probabilities, utterances x labels, and whether each utterance is unfamiliar."""
        X = self.pipeline.frontend(view, speakers)
        return self.pipeline.probabilities(X), self.novelty(X)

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
