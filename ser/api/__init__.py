"""The Python API, which gives the command line's numbers by the command line's code."""

from ser.api.features import extract_features, feature_names
from ser.api.model import Model, load_model
from ser.api.runs import evaluate, load_results, train
from ser.api.stream import Stream
from ser.evaluation.results import RatingResults, Results
from ser.inference.summary import Summary
from ser.inference.timeline import Timeline
from ser.inference.watching import Cancelled, Progress
from ser.pipeline.prediction import Prediction
from ser.runtime.errors import SerError

__all__ = [
    "Cancelled",
    "Model",
    "Prediction",
    "Progress",
    "RatingResults",
    "Results",
    "SerError",
    "Stream",
    "Summary",
    "Timeline",
    "evaluate",
    "extract_features",
    "feature_names",
    "load_model",
    "load_results",
    "train",
]
