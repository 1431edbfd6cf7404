"""An evaluation's results, which are `results.json`. Rates are percentages.

A field with a default is in the file only where it applies. Fields may be added within a format,
but none is removed or given another meaning.
"""

import json
from typing import Any

from pydantic import BaseModel

from ser.runtime.errors import SerError

FORMAT = 1

Interval = list[float]  # the lower and upper bounds at 95%
Number = int | float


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


class SpeakerRates(BaseModel):
    recordings: int
    wa: float
    ua: float


class CorpusRates(RatesWithIntervals):
    recordings: int
    labels: list[str]
    chance: float
    ua_among_all: float | None = None  # had the model not been held to the corpus's labels


class SweepPoint(Rates):
    dimension: Number  # a mean over the folds


class Ablation(BaseModel):
    of: str  # the full method
    setting: str  # which is 0 here


class MethodResults(RatesWithIntervals):
    """One method's figures, from its held-out predictions."""

    description: str
    dimension: int  # the median over the folds
    chosen: list[dict[str, Any]]  # the settings of each fold
    confusion: list[list[int]]  # true x predicted, in the order of `Results.labels`
    per_label: dict[str, LabelRates]
    per_speaker: dict[str, SpeakerRates] = {}
    per_corpus: dict[str, CorpusRates] = {}
    per_split: dict[str, CorpusRates] = {}  # where several sets are scored
    as_predicted: Rates | None = None  # under the model's prior, if that gives other labels
    detection: dict[str, Detection] = {}
    calibration_error: float | None = None  # from 0 to 1
    unfamiliar: float | None = None
    sweep: list[SweepPoint] = []
    contribution: list[float] = []  # cumulative, for 1, 2, ... components
    # Against the primary method:
    ua_difference: float | None = None
    p: float | None = None
    p_holm: float | None = None
    # Against the method that it is an ablation of:
    ablation: Ablation | None = None
    ua_difference_from_full: float | None = None
    p_from_full: float | None = None
    p_holm_from_full: float | None = None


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


class Mistake(BaseModel):
    file: str
    start: float | None
    end: float | None
    speaker: str | None
    label: str
    predicted: str
    confidence: float
    channel: int | None = None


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


class Results(BaseModel):
    """Every figure of an evaluation. The attributes are the keys of `results.json`."""

    format: int
    primary: str  # the method that `ser train` would fit
    labels: list[str]
    chance: float  # the UA of guessing
    corpus: CorpusSummary
    protocol: ProtocolSummary
    methods: dict[str, MethodResults]
    classifier: str
    mistakes: list[Mistake]  # the most confident ones
    seed: int
    versions: dict[str, str]
    config: dict[str, Any]
    audio_embedded: bool
    false_alarms: float | None = None
    confounds: dict[str, float] = {}  # the UA of guessing from each trait alone
    strongest: list[StrongFeature] = []
    space: Embedding | None = None  # of the first fold
    paper: PaperTable | None = None
    model: str | None = None  # the file that was scored, if one was given

    @property
    def of_primary(self) -> MethodResults:
        """`methods[primary]`."""
        return self.methods[self.primary]


def to_json(results: Results) -> str:
    return json.dumps(results.model_dump(exclude_unset=True), indent=1, allow_nan=False)


def from_json(content: str | bytes, name: str) -> Results:
    """As any release wrote it. `name` says in messages where it came from."""
    try:
        stored = json.loads(content)
        if stored["format"] > FORMAT:
            raise SerError(f"{name} is from a newer ser. Upgrade ser.")
        if "kind" not in stored["protocol"]:
            _unpack_names(stored)
        return Results.model_validate(stored)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SerError(f"{name} is not a results.json of ser's, or it is damaged.") from error


def _unpack_names(stored: dict[str, Any]) -> None:
    """0.1.0 kept two facts only inside text: `klddp-t0`, and `Speaker-dependent: 5 folds`."""
    stored["protocol"]["kind"] = stored["protocol"]["description"].partition(":")[0]
    for name, method in stored["methods"].items():
        full, _, zeroed = name.partition("-")
        if zeroed:
            method["ablation"] = {"of": full, "setting": zeroed.removesuffix("0")}
