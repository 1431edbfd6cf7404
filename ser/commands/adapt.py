"""`--from MODEL`: the model that a run starts from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ser.commands.models import MODEL, matching
from ser.config.load import changed_keys, validate
from ser.config.schema import FEATURE_TABLE, START, Config
from ser.pipeline.adapting import Base
from ser.pipeline.file import is_built_in, load_recogniser, model_digest, read_recogniser
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log

# These stay as the model has them.
_INHERITED = ("select.", "reduce.", "classifier.", "training.per_speaker", "training.ordinary")


@dataclass(frozen=True)
class Start:
    name: str
    built_in: bool
    model: Recogniser  # as it is stored: where --weights finds its encoder is no part of it

    @property
    def digest(self) -> str:
        return model_digest(self.model)

    def base_for(self, labels: Iterable[str]) -> Base:
        return Base(self.name, self.model, matching(labels, self.model.labels), self.built_in)

    def unheard(self, rows: list[int], heard: Array) -> tuple[list[int], list[str]]:
        """The rows that it was not trained on, and notes. On the others it is too often right."""
        if not (new := [row for row in rows if not heard[row]]):
            raise SerError(f"{self.name} was trained on these very recordings. Adapt it to others.")
        if len(new) == len(rows):
            return rows, []
        note = (
            f"Left out {counted(len(rows) - len(new), 'recording')} that {self.name} learnt from."
        )
        log.warning(note)
        return new, [note]


def about_labels(base: Base, labels: Sequence[str]) -> list[str]:
    """Notes on how the new labels relate to the model's."""
    kinds = {
        "Labels matched to its own": [f"{a} is {b}" for a, b in base.labels.items() if a != b],
        "New labels": [label for label in labels if label not in base.labels],
        "Its labels that are dropped, having no recordings": [
            label for label in base.model.labels if label not in base.labels.values()
        ],
    }
    parts = [f"{kind}: {some_of(names, 12)}." for kind, names in kinds.items() if names]
    log.info(note := " ".join([f"Starting from {base.name}.", *parts]))
    return [note]


def starting_point(config: Config, out: Path, weights: str | None) -> tuple[Config, Start | None]:
    """The config with the model's features and recipe in place of its own, and that model."""
    if not (place := config.values[START]):
        if weights:
            raise SerError("--weights goes with --model or --from. Or set features.encoder.")
        return config, None
    if Path(place) == (out / MODEL).resolve():
        raise SerError(
            f"Adapting {out / MODEL} there would replace it. Name another folder with -o."
        )
    model = load_recogniser(Path(place), weights)
    if model.targets:
        raise SerError(f"--from adapts labels, but {Path(place).name} gives ratings. Train afresh.")
    if model.offsets or model.thresholds:
        log.warning(f"The baseline and thresholds of {Path(place).name} are not carried over.")
    own = ("corpus.", "evaluation.", "training.", "seed", FEATURE_TABLE)
    changed = changed_keys(config)
    inherited = {
        key for key in config.values if key.startswith(_INHERITED) or not key.startswith(own)
    }
    if idle := sorted(changed & inherited):
        log.warning(f"No effect beside --from, as the model keeps its own: {some_of(idle, 12)}.")
    theirs = {key: model.config[key] for key in {*inherited, "training.augment"} & {*model.config}}
    ours = {key: value for key, value in config.values.items() if key not in inherited}
    if "training.augment" not in changed:
        del ours["training.augment"]
    merged = replace(validate(theirs | ours), extractors=model.extractors)
    stored = read_recogniser(Path(place)) if weights else model
    return merged, Start(Path(place).name, is_built_in(Path(place)), stored)
