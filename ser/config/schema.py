"""Every setting, with its default and its meaning. Config files and the reference come from it."""

import functools
import operator
from collections import ChainMap
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    create_model,
)

from ser.audio.degrade import CHANGES, changes_in, parse_copy
from ser.config.types import (
    List,
    Paths,
    Some,
    checked,
    one_of,
    parse_encoding,
    parse_prior,
    parse_scale,
)
from ser.corpora import LAYOUTS
from ser.corpora.tables.answers import CONSENSUS
from ser.corpora.tables.headers import ROLES
from ser.corpora.tables.scales import ALL
from ser.features.extractor import Extractor
from ser.features.registry import EXTRACTORS
from ser.learning.classifiers import CLASSIFIERS
from ser.learning.fitting import Method
from ser.learning.reducers import REDUCERS
from ser.learning.solver import parse_dimension
from ser.pipeline.recipe import Recipe

Values: TypeAlias = dict[str, Any]  # by dotted key

PROTOCOLS = ("auto", "loso", "speakers", "corpora", "split", "table", "stratified")
RBF = "svm-rbf"  # as a rival: that classifier on the unreduced features
PAPERS = ("lddp", "gmm-svm")
COLUMNS = "corpus.columns"
RATERS = "corpus.raters"
MAPPINGS = (COLUMNS, RATERS, "corpus.scale")  # each of their entries is a key by itself, too
FEATURE_TABLE = "features.file"
START = "training.start_from"
ORDINARY = "training.ordinary"
ROOMS = "training.rooms"
BACKGROUNDS = "training.backgrounds"
SURROUNDINGS = {ROOMS: {"room"}, BACKGROUNDS: {"babble", "noise"}}  # and the changes that use each

Positive = Annotated[float, Field(ge=1e-6, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Count = Annotated[int, Field(ge=1, le=1_000)]
Dimension = Annotated[Any, PlainValidator(parse_dimension)]
ReducerName = Annotated[str, one_of(REDUCERS)]
Prior = Annotated[Any, PlainValidator(parse_prior)]
Scales = Annotated[
    dict[str, Annotated[tuple[float, float], BeforeValidator(parse_scale)]],
    BeforeValidator(lambda value: value if isinstance(value, dict) else {ALL: value}),
]


def _setting(default: Any, meaning: str) -> Any:
    return Field(default, description=meaning)


def _names(choices: Collection[str]) -> str:
    return ", ".join(choices)


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class CorpusSettings(Section):
    """Where the recordings are and what their labels are. Paths start at this file's folder."""

    path: Paths = _setting(
        None, "The folder of recordings, or a list of them: one for each corpus."
    )
    labels: Paths = _setting(
        None,
        "A table, annotation or Kaldi folder that gives the labels; or one for each folder.",
    )
    layout: Annotated[str, one_of(["auto", *LAYOUTS])] = _setting(
        "auto", f"How paths give labels and speakers: auto, {_names(LAYOUTS)}."
    )
    pattern: str | None = _setting(None, "Or your own naming, such as '{speaker}_{label}_*'.")
    columns: dict[Annotated[str, one_of(ROLES)], str | None] = _setting(
        {},
        "A table's columns where their headers are not known: {label: Vote}, a template such as "
        f"{{file: 'dia{{a}}_utt{{b}}'}}, or null for none. The roles are {_names(ROLES)}.",
    )
    target: List[str] = _setting(
        (), "Columns of ratings, to predict as numbers in place of labels."
    )
    raters: dict[str, Some[str]] = _setting(
        {},
        "The columns that each hold one rater's answer, for label or for a target, such as "
        "{label: [ann, bob, cem]} or {arousal: 'a?_A'}.",
    )
    votes: List[str] = _setting((), "Or columns that count the votes, each named after its label.")
    consensus: Annotated[str, one_of(CONSENSUS)] | None = _setting(
        None,
        "What is learnt from several raters: the majority, or soft labels; of ratings, the mean.",
    )
    missing: List[str] = _setting((), "What a table writes for no answer, such as [-1, 999].")
    scale: Scales = _setting(
        {},
        "The lowest and highest rating, such as [1, 5]; or those of each target or corpus, such as "
        "{lab: [1, 5], crowd: [1, 9]}. Corpora on different scales are converted to one.",
    )
    first_channel: Annotated[int, Field(ge=0, le=1)] | None = _setting(
        None, "Whether a table counts channels from 0 or from 1, where its rows do not show that."
    )
    speakers: Path | None = _setting(
        None, "A table with a row for each speaker, whose columns evaluation.by can name."
    )
    encoding: Annotated[str, AfterValidator(parse_encoding)] | None = _setting(
        None, "A table's text encoding, such as shift_jis, where the guess is wrong."
    )
    merge: dict[str, Some[str]] = _setting({}, "Labels to join, such as {negative: [anger, fear]}.")
    keep: List[str] = _setting((), "Use only these labels.")
    drop: List[str] = _setting((), "Leave out these labels.")
    exclude: List[str] = _setting((), "Leave out these files.")

    @property
    def folders(self) -> list[Path]:
        return list(dict.fromkeys(_paths(self.path)))

    @property
    def tables(self) -> list[Path]:
        return _paths(self.labels)


def _paths(value: str | tuple[str, ...] | None) -> list[Path]:
    texts = value if isinstance(value, tuple) else [value]
    return [Path(text) for text in texts if text]


class SelectSettings(Section):
    """Fisher selection."""

    drop: Annotated[int, Field(ge=0)] = _setting(35, "How many of the weakest features to drop.")


class ReduceSettings(Section):
    """The projection. Of a list, the search picks one value, using training speakers only."""

    method: ReducerName = _setting("klddp", f"One of {_names(REDUCERS)}.")
    dimension: Some[Dimension] = _setting(
        (6, 12, 48), "Outputs to keep: a count, or a cumulative contribution such as 90%."
    )
    t: Some[Annotated[int, Field(ge=0, le=50)]] = _setting(
        (1, 2, 4), "Diffusion steps: each output is scaled by its eigenvalue to this power."
    )
    tau: Some[Weight] = _setting((0.001, 0.003, 0.01), "The weight of LDDP's neighbour graph.")
    ridge: Some[Weight] = _setting((0.1, 0.3, 1.0, 3.0), "Regularisation, in mean eigenvalues.")
    width: Some[Positive] = _setting(
        (2.0, 8.0, 32.0), "The kernel's rho^2, in total feature variances."
    )
    neighbours: Some[Count] = _setting((10,), "Nearest neighbours joined in a graph.")
    graph: Some[Annotated[str, one_of(["binary", "heat"])]] = _setting(
        ("binary",), "Their weights: binary (0 or 1) or heat."
    )


class ClassifierSettings(Section):
    """The classifier. Lists are searched, as above."""

    method: Annotated[str, one_of(CLASSIFIERS)] = _setting("svm", f"One of {_names(CLASSIFIERS)}.")
    C: Some[Positive] = _setting((0.1, 1.0, 10.0), "The SVM's cost, on rows of total variance 1.")
    svm_width: Some[Positive] = _setting((0.5, 2.0, 8.0), "For svm-rbf: rho^2, as reduce.width.")
    k: Some[Count] = _setting((5, 11, 25), "For knn: the neighbours that vote.")
    penalty: Some[Positive] = _setting(
        (0.1, 0.3, 1.0, 3.0, 10.0), "For ridge: regularisation, in mean variances of a feature."
    )


class TrainingSettings(Section):
    """How a model is fitted, for use and inside each fold."""

    augment: List[Annotated[str, AfterValidator(parse_copy)]] = _setting(
        (
            "slower/faster+room+babble/noise/none",
            "slower/faster+room/none+babble/noise+telephone/none",
        ),
        "Also learn from these degraded copies. A + joins a copy's steps, and a / the choices "
        f"for a step: {_names(CHANGES)}.",
    )
    rooms: str | None = _setting(
        None, "A folder of impulse responses, which half of the copies' rooms come from."
    )
    backgrounds: str | None = _setting(
        None, "A folder of other sound, which half of the copies' babble and noise comes from."
    )
    per_speaker: bool = _setting(
        False, "Normalise features within each speaker. A different protocol, and labelled so."
    )
    start_from: str | None = _setting(
        None, "Adapt this model, as --from does: general, or a model file."
    )
    prior: Prior = _setting(
        "shares",
        "How common the labels are where the model is used: shares (as in training), equal, or "
        "such as {neutral: 0.8}, with the others equal.",
    )
    ordinary: str | None = _setting(
        None, "For ridge: a folder of unlabelled everyday speech, whose variety it should ignore."
    )
    hold_out: Annotated[str, one_of(["speakers", "corpora"])] = _setting(
        "speakers", "What the search and the calibration hold out: speakers, or corpora."
    )
    inner_folds: Annotated[int, Field(ge=2, le=100)] = _setting(
        3, "Folds of training speakers for the search and the calibration."
    )
    exact_rows: Annotated[int, Field(ge=0)] = _setting(
        5_000, "Above this many rows, copies included, use the approximations that scale."
    )
    landmarks: Annotated[int, Field(ge=10, le=20_000)] | None = _setting(
        None, "Rows to expand an approximate kernel on; if not given, 2,000 or what fits in 1.4 GB."
    )


class EvaluationSettings(Section):
    """Cross-validation."""

    protocol: Annotated[str, one_of(PROTOCOLS)] = _setting(
        "auto",
        "auto, loso (one speaker a fold), speakers, corpora (one corpus a fold), split (train, dev "
        "and test), table (its fold column) or stratified.",
    )
    folds: Annotated[int, Field(ge=2, le=1_000)] | None = _setting(
        None, "Folds for the speakers and stratified protocols; 5 if not given."
    )
    repeats: Count = _setting(1, "Repeats of those two, each with a new random partition.")
    compare: List[Annotated[str, one_of(ChainMap(REDUCERS, {RBF: REDUCERS["none"]}))]] = _setting(
        ("none", "pca", "lda", RBF), f"Methods to show beside yours: reducers, or {RBF} with none."
    )
    by: List[str] = _setting((), "Table columns to break the results down by, such as sex.")
    false_alarms: Annotated[float, Field(ge=0, lt=1)] = _setting(
        0.05, "Each label gets a threshold that passes this share of the other recordings."
    )
    new_speakers: bool = _setting(
        False, "State that the model of --from or --model has heard none of these speakers."
    )
    sweep: List[Dimension] = _setting((), "Also score every method at each of these dimensions.")
    ablation: bool = _setting(False, "Also run the LDDP methods with t = 0, and with tau = 0.")
    paper: Annotated[str, one_of(PAPERS)] | None = _setting(
        None, f"Show a paper's table beside ours: {_names(PAPERS)}."
    )

    @property
    def drawn(self) -> bool:
        """Whether they ask for folds that are drawn at random."""
        return self.folds is not None or self.repeats > 1


def schema() -> type[Section]:
    """The whole config, with the settings of every extractor in the table."""
    return _schema(tuple(EXTRACTORS.values()))


@functools.cache
def _schema(extractors: tuple[type[Extractor], ...]) -> type[Section]:
    sections: dict[str, type[Section]] = {
        "corpus": CorpusSettings,
        **_extractor_sections(extractors),
        "select": SelectSettings,
        "reduce": ReduceSettings,
        "classifier": ClassifierSettings,
        "training": TrainingSettings,
        "evaluation": EvaluationSettings,
    }
    # Pydantic takes each field as its type and its default.
    fields: Values = {name: (section, section()) for name, section in sections.items()}
    fields["seed"] = (
        Annotated[int, Field(ge=0, lt=2**32)],
        _setting(0, "Decides how speakers fall into folds."),
    )
    return create_model("Config", __base__=Section, **fields)


def _extractor_sections(extractors: tuple[type[Extractor], ...]) -> dict[str, type[Section]]:
    """The `features` section, and one for each extractor that keeps its settings apart."""
    names = [extractor.name for extractor in extractors]
    meaning = (
        f"One or more of {_names(names)}. However many values each has, they count about alike."
    )
    sets = Some[Annotated[str, one_of(names)]], _setting((names[0],), meaning)  # type: ignore[misc]
    fields: dict[str, Values] = {"features": {"sets": sets}}
    headings = {"features": "What is measured in each recording."}
    for extractor in extractors:
        annotations = get_type_hints(extractor)
        for key, (field, details) in extractor.settings().items():
            section = key.partition(".")[0]
            headings.setdefault(section, extractor.__doc__ or "")
            fields.setdefault(section, {})[field.name] = (
                checked(annotations[field.name], details, field.default),
                _setting(field.default, details.meaning),
            )
    return {
        section: create_model(section, __base__=Section, __doc__=heading, **fields[section])
        for section, heading in headings.items()
    }


@dataclass(frozen=True)
class Config:
    """Validated settings, divided among those that use them."""

    corpus: CorpusSettings
    extractors: tuple[Extractor, ...]
    augment: tuple[str, ...]
    recipe: Recipe
    evaluation: EvaluationSettings
    values: Values  # every setting, fit for JSON

    @classmethod
    def of(cls, valid: Any) -> "Config":
        """Build a config from an instance of `schema()`."""
        extractors = tuple(_extractor(EXTRACTORS[name], valid) for name in valid.features.sets)
        all_from_audio = all(extractor.from_audio for extractor in extractors)
        return cls(
            corpus=valid.corpus,
            extractors=extractors,
            augment=valid.training.augment if all_from_audio else (),
            recipe=_recipe(valid),
            evaluation=valid.evaluation,
            values=_dotted_values(valid),
        )

    @property
    def numeric(self) -> str | None:
        """The setting that has numbers learnt in place of classes, if one does."""
        if self.corpus.target:
            return "corpus.target"
        if self.corpus.consensus == "soft":
            return "corpus.consensus=soft"
        return None

    @property
    def reducers(self) -> tuple[str, ...]:
        """The reducers that an evaluation runs: the configured one, then its rivals."""
        rivals = (name for name in self.evaluation.compare if name != RBF)
        return tuple(dict.fromkeys([self.recipe.method.reducer, *rivals]))

    @property
    def honours_split(self) -> bool:
        """Whether a corpus's own train, dev and test sets are used, if it has them."""
        settings = self.evaluation
        return settings.protocol in ("split", "table") or (
            settings.protocol == "auto" and not settings.drawn
        )

    def uses_surroundings(self, key: str) -> bool:
        """Whether any copy would draw on the folder of `ROOMS`, or of `BACKGROUNDS`."""
        return bool(changes_in(*self.augment) & SURROUNDINGS[key])

    def section(self, *prefixes: str) -> Values:
        """The settings whose keys start with one of these."""
        return {key: value for key, value in self.values.items() if key.startswith(prefixes)}


def _extractor(kind: type[Extractor], valid: Any) -> Extractor:
    arguments = {}
    for key, (field, _) in kind.settings().items():
        arguments[field.name] = operator.attrgetter(key)(valid)
    return kind(**arguments)


def _recipe(valid: Any) -> Recipe:
    lists = valid.reduce.model_dump() | valid.classifier.model_dump()
    del lists["method"]
    method = Method(
        reducer=valid.reduce.method,
        classifier=valid.classifier.method,
        values=lists,
        sweep=valid.evaluation.sweep,
    )
    training = valid.training.model_dump(
        exclude={"augment", "rooms", "backgrounds", "start_from", "prior", "ordinary"}
    )
    return Recipe(drop=valid.select.drop, method=method, seed=valid.seed, **training)


def _dotted_values(valid: Any) -> Values:
    values: Values = {}
    for name, value in valid.model_dump(mode="json").items():
        if isinstance(value, dict):
            values |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            values[name] = value
    return values
