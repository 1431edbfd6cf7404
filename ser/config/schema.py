"""Every setting, with its default and its meaning. Config files and the reference come from it."""

from collections.abc import Collection
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from ser.audio.degrade import DEGRADATIONS
from ser.corpora import LAYOUTS
from ser.features.sets import FEATURE_SETS, Analysis
from ser.features.whisper import STATISTICS
from ser.learning.classifiers import CLASSIFIERS
from ser.learning.reducers import REDUCERS
from ser.learning.solver import parse_dimension
from ser.runtime.errors import suggest

T = TypeVar("T")

PROTOCOLS = ("auto", "loso", "speakers", "table", "stratified")
PAPERS = ("lddp", "gmm-svm")


def _one_of(choices: Collection[str]) -> AfterValidator:
    def check(value: str) -> str:
        if (name := value.strip().lower()) not in choices:
            raise ValueError(f"'{value}' is not known. {suggest(value, choices)}")
        return name

    return AfterValidator(check)


def _as_list(value: Any) -> Any:
    return () if value is None else value if isinstance(value, list | tuple) else (value,)


def _not_empty(values: tuple[T, ...]) -> tuple[T, ...]:
    if not values:
        raise ValueError("it needs at least one value.")
    return values


# A single value stands for a list of one.
List = Annotated[
    tuple[T, ...], BeforeValidator(_as_list), AfterValidator(lambda v: tuple(dict.fromkeys(v)))
]
Some = Annotated[List[T], AfterValidator(_not_empty)]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Count = Annotated[int, Field(ge=1, le=1_000)]
Dimension = Annotated[Any, PlainValidator(parse_dimension)]
ReducerName = Annotated[str, _one_of(REDUCERS)]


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

    path: str | None = _setting(None, "The folder of recordings.")
    labels: str | None = _setting(
        None, "A table of file, label and perhaps speaker, fold, start, end."
    )
    layout: Annotated[str, _one_of(["auto", *LAYOUTS])] = _setting(
        "auto", f"How paths give labels and speakers: auto, {_names(LAYOUTS)}."
    )
    pattern: str | None = _setting(None, "Or your own naming, such as '{speaker}_{label}_*'.")
    merge: dict[str, Some[str]] = _setting({}, "Labels to join, such as {negative: [anger, fear]}.")
    keep: List[str] = _setting((), "Use only these labels.")
    drop: List[str] = _setting((), "Leave out these labels.")
    exclude: List[str] = _setting((), "Leave out these files.")


class FeatureSettings(Section):
    """What is measured in each recording."""

    sets: Some[Annotated[str, _one_of(FEATURE_SETS)]] = _setting(
        ("prosodic",), f"One or more of {_names(FEATURE_SETS)}. Each gets the same total variance."
    )
    encoder: str = _setting("openai/whisper-base", "For whisper: a Hugging Face name or a folder.")
    layers: Some[Count] = _setting((2, 3, 4), "For whisper: the layers to pool, counted from 1.")
    pooling: Some[Annotated[str, _one_of(STATISTICS)]] = _setting(
        STATISTICS, "For whisper: what is taken of them over time: mean, std."
    )
    silence: Annotated[float, Field(ge=0, le=5)] = _setting(
        0.0, "For whisper: seconds of silence that the encoder hears at each end."
    )

    @property
    def analysis(self) -> Analysis:
        return Analysis(self.sets, self.encoder, self.layers, self.pooling, self.silence)


class SupervectorSettings(Section):
    """The universal background model (UBM) of the supervector set."""

    components: Annotated[int, Field(ge=1, le=2_048)] = _setting(64, "Gaussians in the mixture.")
    relevance: Positive = _setting(16.0, "The relevance factor of MAP adaptation.")
    neutral: str | None = _setting(
        "neutral", "The label whose training recordings the UBM is fitted on; if none has it, all."
    )
    background: str | None = _setting(None, "Or a folder of other recordings to fit it on.")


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
    width: Some[Positive] = _setting((2.0, 8.0), "The kernel's rho^2, in total feature variances.")
    neighbours: Some[Count] = _setting((10,), "Nearest neighbours joined in a graph.")
    graph: Some[Annotated[str, _one_of(["binary", "heat"])]] = _setting(
        ("binary",), "Their weights: binary (0 or 1) or heat."
    )


class ClassifierSettings(Section):
    """The classifier. Lists are searched, as above."""

    method: Annotated[str, _one_of(CLASSIFIERS)] = _setting("svm", f"One of {_names(CLASSIFIERS)}.")
    C: Some[Positive] = _setting((0.1, 1.0, 10.0), "The SVM's cost, on rows of total variance 1.")
    svm_width: Some[Positive] = _setting((0.5, 2.0, 8.0), "For svm-rbf: rho^2, as reduce.width.")
    k: Some[Count] = _setting((5, 11, 25), "For knn: the neighbours that vote.")


class TrainingSettings(Section):
    """How a model is fitted, for use and inside each fold."""

    augment: List[Annotated[str, _one_of(DEGRADATIONS)]] = _setting(
        ("telephone", "noise"), f"Also learn from degraded copies: {_names(DEGRADATIONS)}."
    )
    per_speaker: bool = _setting(
        False, "Normalise features within each speaker. A different protocol, and labelled so."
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

    protocol: Annotated[str, _one_of(PROTOCOLS)] = _setting(
        "auto", "auto, loso (one speaker a fold), speakers, table (its fold column) or stratified."
    )
    folds: Annotated[int, Field(ge=2, le=1_000)] | None = _setting(
        None, "Folds for the speakers and stratified protocols; 5 if not given."
    )
    repeats: Count = _setting(1, "Repeats of those two, each with a new random partition.")
    compare: List[ReducerName] = _setting(("none", "pca", "lda"), "Methods to show beside yours.")
    sweep: List[Dimension] = _setting((), "Also score every method at each of these dimensions.")
    ablation: bool = _setting(False, "Also run the LDDP methods with t = 0, and with tau = 0.")
    paper: Annotated[str, _one_of(PAPERS)] | None = _setting(
        None, f"Show a paper's table beside ours: {_names(PAPERS)}."
    )


class Config(Section):
    corpus: CorpusSettings = CorpusSettings()
    features: FeatureSettings = FeatureSettings()
    supervector: SupervectorSettings = SupervectorSettings()
    select: SelectSettings = SelectSettings()
    reduce: ReduceSettings = ReduceSettings()
    classifier: ClassifierSettings = ClassifierSettings()
    training: TrainingSettings = TrainingSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    seed: Annotated[int, Field(ge=0, lt=2**32)] = _setting(
        0, "Decides how speakers fall into folds."
    )

    @property
    def methods(self) -> tuple[str, ...]:
        """The reducers that an evaluation runs, the configured one first."""
        return tuple(dict.fromkeys([self.reduce.method, *self.evaluation.compare]))
