"""An evaluation's results, which are `results.json`. Rates of labels are percentages.

A field with a default is in the file only if it was passed to its class, so it is passed only where
it applies. Fields may be added within a format, but none is removed or given another meaning.
"""

import json
from typing import Any, Generic, TypeAlias, TypeVar

from pydantic import BaseModel

from ser.runtime.errors import SerError

FORMAT = 1
RATINGS_FORMAT = 2  # it lacks the fields that only labels have

Interval = list[float]  # the lower and upper bounds at 95%
Number = int | float
Scores = TypeVar("Scores", bound=BaseModel)


class Rates(BaseModel):
    wa: float  # weighted accuracy: the share of recordings that are right
    ua: float  # unweighted accuracy: the mean recall of the labels
    f1: float  # the mean F1 score of the labels


class RatesWithIntervals(Rates):
    wa_interval: Interval
    ua_interval: Interval
    f1_interval: Interval


class LabelRates(BaseModel):
    recordings: int
    recall: float
    precision: float
    f1: float


class Detection(BaseModel):
    """One label against all the others, by the probabilities that `ser predict` would give."""

    said: int  # how often it is the most probable label
    confidence: float | None  # its mean probability then, in percent
    right: float | None  # and how often it is right
    auc: float  # from 0 to 1, as is the next
    average_precision: float
    threshold: float  # that passes `Results.false_alarms` of the other recordings
    recall_at_threshold: float
    precisions: list[float]  # at recalls of 2, 4, ... 100%
    predict_options: list[str] = []  # with which `ser predict`, given the model, applies it


class SpeakerRates(BaseModel):
    recordings: int
    wa: float
    ua: float


class CorpusRates(RatesWithIntervals):
    """The rates of a corpus, of a set of a split, or of a group in a breakdown."""

    recordings: int
    speakers: int = 0
    labels: list[str]
    chance: float
    ua_among_all: float | None = None  # had the model not been held to the corpus's labels


class SweepPoint(Rates):
    dimension: Number  # a mean over the folds


class Ablation(BaseModel):
    of: str  # the full method
    setting: str  # which is 0 here


class Bin(BaseModel):
    """One bin of a reliability diagram."""

    predictions: int
    confidence: float
    right: float


class Chosen(BaseModel):
    """What a method is, for labels and ratings alike."""

    description: str
    dimension: int  # the median over the folds
    chosen: list[dict[str, Any]]  # the settings of each fold
    unfamiliar: float | None = None
    p: float | None = None  # this and the next: against the primary method
    p_holm: float | None = None
    ablation: Ablation | None = None


class MethodResults(Chosen, RatesWithIntervals):
    """One method's figures, from its held-out predictions."""

    confusion: list[list[int]]  # true x predicted, in the order of `Results.labels`
    per_label: dict[str, LabelRates]
    per_speaker: dict[str, SpeakerRates] = {}
    per_corpus: dict[str, CorpusRates] = {}
    per_split: dict[str, CorpusRates] = {}  # where several sets are scored
    as_predicted: Rates | None = None  # under the model's prior, if that gives other labels
    detection: dict[str, Detection] = {}
    calibration_error: float | None = None  # from 0 to 1
    reliability: list[Bin] = []
    sweep: list[SweepPoint] = []
    contribution: list[float] = []  # cumulative, for 1, 2, ... components
    ua_difference: float | None = None  # from the primary method
    # Against the method that it is an ablation of:
    ua_difference_from_full: float | None = None
    p_from_full: float | None = None
    p_holm_from_full: float | None = None


class Concordance(BaseModel):
    ccc: float  # the concordance correlation coefficient
    r: float  # Pearson's
    rmse: float  # on the ratings' own scale


class RatingRates(Concordance):
    ccc_interval: Interval
    r_interval: Interval
    rmse_interval: Interval


class TargetRates(RatingRates):
    """The rates of each target, and their means."""

    per_target: dict[str, RatingRates]


class RatingGroup(TargetRates):
    recordings: int
    speakers: int


class SpeakerRatings(BaseModel):
    recordings: int
    per_target: dict[str, Concordance]


class RatingMethod(Chosen, TargetRates):
    per_speaker: dict[str, SpeakerRatings] = {}  # these three: of the primary method
    per_corpus: dict[str, RatingGroup] = {}
    per_split: dict[str, RatingGroup] = {}
    ccc_difference: float | None = None  # from the primary method


class Gap(BaseModel):
    """The best group's lead over the worst, in UA or CCC."""

    best: str
    worst: str
    difference: float
    interval: Interval | None  # corrected for all the pairs; none if a group has one speaker


class Breakdown(BaseModel, Generic[Scores]):
    groups: dict[str, Scores]
    gap: Gap | None


class Raters(BaseModel, Generic[Scores]):
    recordings: int  # with two answers or more, ties included
    answers: float  # their mean count
    alpha: float  # Krippendorff's
    one_rater: Scores  # this and the next: against the other raters
    model: Scores


class CorpusSummary(BaseModel):
    path: str  # where the files' names start
    known_as: str | None
    recordings: int
    speakers: int | None
    left_out: dict[str, int]  # by reason
    names: list[str] = []  # of several corpora


class ProtocolSummary(BaseModel):
    name: str
    kind: str  # such as "Speaker-independent"
    description: str
    speakers_held_out: bool | None
    per_speaker: bool
    folds: int
    repeats: int
    resampled: str  # the unit of intervals and tests: "speakers" or "recordings"
    notes: list[str]
    speakers_from: str | None = None


class PaperRow(BaseModel):
    method: str
    published_rate: float | None
    published_dimension: int | None
    nested_rate: float
    nested_dimension: int
    best_rate: float | None = None  # this and the rest are read off the test curve
    best_dimension: Number | None = None
    standard_hit_rate: float | None = None
    minimum_dimension: Number | None = None


class PaperTable(BaseModel):
    name: str
    source: str
    rows: list[PaperRow]
    components_for_90: int | None = None
    published_components_for_90: int | None = None


class Clip(BaseModel):
    file: str
    start: float | None
    end: float | None
    speaker: str | None
    channel: int | None = None


class Mistake(Clip):
    label: str
    predicted: str
    confidence: float


class Miss(Clip):
    target: str
    label: float
    predicted: float


class StrongFeature(BaseModel):
    name: str
    family: str
    score: float  # Fisher's


class Points(BaseModel):
    points: list[list[float]]  # recordings x the leading dimensions
    labels: list[int]  # indices into `Results.labels`


class Embedding(BaseModel):
    training: Points
    held_out: Points


class Circumstances(BaseModel):
    """How an evaluation came about."""

    format: int
    primary: str  # the method that `ser train` would fit
    corpus: CorpusSummary
    protocol: ProtocolSummary
    features: str | None = None  # their name
    classifier: str
    seed: int
    versions: dict[str, str]
    config: dict[str, Any]
    audio_embedded: bool
    strongest: list[StrongFeature] = []
    model: str | None = None  # the file that was scored, if one was given


class Results(Circumstances):
    """Every figure of an evaluation on labels. The attributes are the keys of `results.json`."""

    labels: list[str]
    chance: float  # the UA of guessing
    methods: dict[str, MethodResults]
    mistakes: list[Mistake]  # the most confident ones
    by: dict[str, Breakdown[CorpusRates]] = {}
    raters: Raters[RatesWithIntervals] | None = None
    distance_from_votes: float | None = None
    false_alarms: float | None = None
    confounds: dict[str, float] = {}  # the UA of guessing from each trait alone
    space: Embedding | None = None
    paper: PaperTable | None = None

    @property
    def targets(self) -> list[str]:
        """The names of the ratings that were predicted: none."""
        return []

    @property
    def of_primary(self) -> MethodResults:
        """`methods[primary]`."""
        return self.methods[self.primary]


class RatingResults(Circumstances):
    """Every figure of an evaluation on ratings. The attributes are the keys of `results.json`."""

    targets: list[str]
    methods: dict[str, RatingMethod]
    mistakes: list[Miss]  # the largest, in deviations of their target
    by: dict[str, Breakdown[RatingGroup]] = {}
    raters: dict[str, Raters[RatingRates]] = {}  # by target
    points: dict[str, list[list[float]]]  # by target, a sample of true and predicted ratings

    @property
    def of_primary(self) -> RatingMethod:
        """`methods[primary]`."""
        return self.methods[self.primary]


AnyResults: TypeAlias = Results | RatingResults


def to_json(results: AnyResults) -> str:
    return json.dumps(results.model_dump(exclude_unset=True), indent=1, allow_nan=False)


def from_json(content: str | bytes, name: str) -> AnyResults:
    """Read results as any release wrote them. `name` says in messages where it came from."""
    try:
        stored = json.loads(content)
        if stored["format"] > RATINGS_FORMAT:
            raise SerError(f"{name} is from a newer ser. Upgrade ser.")
        if "kind" not in stored["protocol"]:
            _unpack_names(stored)
        return (RatingResults if "targets" in stored else Results).model_validate(stored)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SerError(f"{name} is not a results.json of ser's, or it is damaged.") from error


def _unpack_names(stored: dict[str, Any]) -> None:
    """Add the fields that 0.1.0 kept only inside text: `klddp-t0`, `Speaker-dependent: 5 folds`."""
    stored["protocol"]["kind"] = stored["protocol"]["description"].partition(":")[0]
    for name, method in stored["methods"].items():
        full, _, zeroed = name.partition("-")
        if zeroed:
            method["ablation"] = {"of": full, "setting": zeroed.removesuffix("0")}
