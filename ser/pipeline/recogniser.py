"""What a model file holds: one set of features, the heads that read them, and its provenance."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ser.audio.fingerprint import Sketches
from ser.audio.lengths import Lengths
from ser.features.extractor import Extractor
from ser.pipeline.assembly import Assembler
from ser.pipeline.heads import Head, LabelHead
from ser.pipeline.prediction import Prediction
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of


@dataclass(frozen=True)
class Provenance:
    """How a model was trained, and what it takes to know its training recordings again."""

    config: dict[str, Any]  # by dotted key
    digests: Array  # of the recordings' samples
    sketches: Sketches = field(default_factory=lambda: Sketches.of([]))  # for their duplicates
    files: tuple[str, ...] = ()  # digests of files that it learnt a part of, or of imported rows


@dataclass(frozen=True)
class Recogniser:
    assembler: Assembler
    heads: Mapping[str, Head]  # by name, in the order in which they judge
    lengths: Lengths  # of the speech that it was trained on
    weights: tuple[str, ...]  # for each extractor, the digest of the weights that it had
    training: Provenance

    def __post_init__(self) -> None:
        labelling = [name for name, head in self.heads.items() if isinstance(head, LabelHead)]
        if labelling not in ([], [LabelHead.kind]):
            raise ValueError(f"a model has one head for labels, and its name is '{LabelHead.kind}'")
        if len(set(self.targets)) < len(self.targets):
            raise ValueError("two of its heads give a rating of the same name")

    @property
    def extractors(self) -> tuple[Extractor, ...]:
        return self.assembler.extractors

    @property
    def per_speaker(self) -> bool:
        return self.assembler.per_speaker

    @property
    def labels(self) -> tuple[str, ...]:
        """Those that it chooses among, if it has a head for labels."""
        head = self.heads.get(LabelHead.kind)
        return head.labels if isinstance(head, LabelHead) else ()

    @property
    def targets(self) -> tuple[str, ...]:
        """The ratings that its heads give."""
        return tuple(target for head in self.heads.values() for target in head.targets)

    def label_head(self, use: str) -> LabelHead:
        """Its head for labels. `use` names what needs one, in case it has none."""
        if not isinstance(head := self.heads.get(LabelHead.kind), LabelHead):
            raise SerError(f"{use} is about labels, but this model rates {some_of(self.targets)}.")
        return head

    def judge(self, features: Array, blank: Prediction) -> Prediction:
        """Fill in a prediction, given one piece's assembled features."""
        prediction = blank
        for head in self.heads.values():
            prediction = head.judge(features, prediction)
        return prediction

    def with_head(self, head: Head, name: str | None = None) -> "Recogniser":
        """The same with this head too, in place of any of its name. That is its kind by default."""
        return replace(self, heads={**self.heads, name or head.kind: head})

    def with_weights(self, folder: str) -> "Recogniser":
        """The same, reading its pretrained weights from `folder`."""
        extractors = []
        for extractor in self.extractors:
            if setting := extractor.path("weights"):
                moved: dict[str, Any] = {setting[0]: folder}
                extractor = replace(extractor, **moved)
            extractors.append(extractor)
        return replace(self, assembler=replace(self.assembler, extractors=tuple(extractors)))

    def check_weights(self) -> None:
        """Refuse other pretrained weights than it was trained on."""
        for extractor, expected in zip(self.extractors, self.weights, strict=True):
            if extractor.weights_digest != expected:
                _, place = extractor.path("weights") or ("", "this installation")
                raise SerError(
                    f"The model was trained on other {extractor.name} features than the weights "
                    f"in {place}."
                )
