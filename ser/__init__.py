"""Speech emotion recognition. The names in `__all__` are the public API; see docs/api.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ser.api import (
        Cancelled,
        Model,
        Prediction,
        Progress,
        RatingResults,
        Results,
        SerError,
        Stream,
        Summary,
        Timeline,
        evaluate,
        extract_features,
        feature_names,
        load_model,
        load_results,
        train,
    )
    from ser.learning.estimators import (
        KLDDP,
        KPCA,
        LDA,
        LLDDP,
        LPP,
        MFA,
        PCA,
        SVM,
        DiffusionMap,
        FisherSelector,
    )

__version__ = "0.3.0"

__all__ = [
    "KLDDP",
    "KPCA",
    "LDA",
    "LLDDP",
    "LPP",
    "MFA",
    "PCA",
    "SVM",
    "Cancelled",
    "DiffusionMap",
    "FisherSelector",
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
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Import on first use: scikit-learn alone takes longer to load than `ser predict` to run."""
    if name not in __all__:
        raise AttributeError(f"module 'ser' has no attribute '{name}'")
    api = importlib.import_module("ser.api")
    return getattr(
        api if hasattr(api, name) else importlib.import_module("ser.learning.estimators"), name
    )
