"""What a feature set is to the rest of the program, which never asks which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from ser.runtime.arrays import Array, Rows

Parameters: TypeAlias = Mapping[str, Array]  # what an extractor learnt in training


@dataclass(frozen=True)
class Setting:
    """How a field of an extractor appears in a config. The field's type says what it may hold."""

    meaning: str
    least: float | None = None  # of the value, or of each in a tuple
    most: float | None = None
    decides_values: bool = True  # or stored features stay valid when it changes
    # A path starts at the config's folder. "recordings" are extracted for `fit`. Their path, and a
    # "table"'s, stays out of the model file. "weights" may be a name, which --weights replaces.
    path: Literal["recordings", "weights", "table"] | None = None


def setting(default: Any, meaning: str, **details: Any) -> Any:
    """A dataclass field that is a `Setting`."""
    return field(default=default, metadata={Setting: Setting(meaning, **details)})


@dataclass(frozen=True)
class Extractor(ABC):
    """A feature set with its settings. A subclass gives `name`, `names` and `extract`.

    When a change alters the values, add a number to `versions` and keep the earlier behaviour
    under `self.version`: a model file names the version that it was trained on.
    """

    name: ClassVar[str]
    section: ClassVar[str] = ""  # of the config, if not the name
    versions: ClassVar[tuple[int, ...]] = (1,)
    paper: ClassVar[str | None] = None  # whose published figures are for these features alone
    per_frame: ClassVar[bool] = False  # whether `extract` gives frames x names
    share: ClassVar[float] = 1  # of the variance, beside other sets
    from_audio: ClassVar[bool] = True  # or each utterance brings its values
    standardised: ClassVar[bool] = True  # or the columns' own scales mean something
    libraries: ClassVar[tuple[str, ...]] = ()  # that decide its values, besides the usual ones

    version: int = field(default=0, kw_only=True)  # by default, the latest

    def __post_init__(self) -> None:
        if not self.version:
            object.__setattr__(self, "version", self.versions[-1])

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """The names of the values that `extract` gives for an utterance, or for a frame of it."""

    @abstractmethod
    def extract(self, batch: Sequence[Array]) -> list[Array]:
        """The values of each utterance, which must not depend on the others in the batch.

        An utterance is mono float32 at 16 kHz, trimmed to its speech and at a standard level.
        """

    @property
    def description(self) -> str:
        """What tables call it."""
        return self.name

    @property
    def weights_digest(self) -> str:
        """A digest of its pretrained weights, if it has any."""
        return ""

    # An extractor that learns from the training recordings overrides the next four.

    def fit(
        self, values: Rows, labels: Array, background: Rows | None, random: np.random.Generator
    ) -> Parameters:
        """Learn the parameters that `vector` will be given.

        `values` and `labels` are those of the training utterances, and of no others. `background`
        has the values of the folder that its "recordings" setting names.
        """
        return {}

    def vector(self, values: Array, parameters: Parameters) -> Array:
        """One utterance's part of the matrix that is learnt from."""
        return values

    @property
    def vector_names(self) -> Sequence[str]:
        """The names of the values that `vector` gives."""
        return self.names

    def notes(self, labels: Sequence[str]) -> Iterator[str]:
        """What the user should hear before these features are trained on, with these labels."""
        yield from ()

    # The rest is the same for all.

    @classmethod
    def settings(cls) -> dict[str, tuple[Field[Any], Setting]]:
        """The field and the details of each setting, by its dotted key in a config."""
        section = cls.section or cls.name
        return {
            f"{section}.{attribute.name}": (attribute, attribute.metadata[Setting])
            for attribute in fields(cls)
            if Setting in attribute.metadata
        }

    def path(self, kind: str) -> tuple[str, str] | None:
        """The field and the value of its "recordings" or "weights" setting, if that is given."""
        for attribute, details in self.settings().values():
            if details.path == kind and getattr(self, attribute.name):
                return attribute.name, getattr(self, attribute.name)
        return None

    @property
    def identity(self) -> str:
        """Everything about this extractor that decides its values."""
        values = (
            getattr(self, attribute.name)
            for attribute, details in self.settings().values()
            if details.decides_values
        )
        deciding = (repr(value) for value in values if value is not None)
        return " ".join([self.name, str(self.version), *deciding, self.weights_digest]).strip()

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an utterance's values, with -1 where the size is left open."""
        return (-1, len(self.names)) if self.per_frame else (-1,)

    @property
    def summary_names(self) -> list[str]:
        """The names of the values that `summary` gives."""
        if not self.per_frame:
            return list(self.names)
        return [f"{name}_{statistic}" for statistic in ("mean", "std") for name in self.names]

    def summary(self, values: Array) -> Array:
        """Its part of a row of `features.npz`. Frames give their mean and deviation."""
        return np.r_[values.mean(axis=0), values.std(axis=0)] if self.per_frame else values


def name_of(extractors: Sequence[Extractor]) -> str:
    """What tables call these feature sets together."""
    return " + ".join(extractor.description for extractor in extractors)
