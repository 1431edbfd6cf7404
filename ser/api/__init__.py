"""The Python API, which gives the command line's numbers by the command line's code."""

from ser.api.features import extract_features, feature_names
from ser.api.model import Model, load_model
from ser.api.stream import Stream
from ser.api.training import evaluate, load_results, train
from ser.evaluation.results import RatingResults, Results
from ser.pipeline.prediction import Prediction
from ser.runtime.errors import SerError

__all__ = [
    "Model",
    "Prediction",
    "RatingResults",
    "Results",
    "SerError",
    "Stream",
    "evaluate",
    "extract_features",
    "feature_names",
    "load_model",
    "load_results",
    "train",
]
