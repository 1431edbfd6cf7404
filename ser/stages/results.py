"""An evaluation's files: `predictions.csv`, `results.json`, and the report made from them."""

import json
import platform
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

import numpy as np

from ser import __version__
from ser.evaluation.summary import Json, Outcomes, summarise
from ser.runtime.text import csv_text
from ser.stages.clips import Clip, cells, extra_columns, left_out
from ser.stages.folder import Content
from ser.stages.run import Run

FORMAT = 1
RESULTS = "results.json"
PREDICTIONS = "predictions.csv"

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "soundfile", "soxr", "av")
_MISTAKES_SHOWN = 12


def describe(run: Run, clips: Sequence[Clip], outcomes: Outcomes, protocol: Json) -> Json:
    """What every `results.json` holds, whether from cross-validation or from a given model."""
    methods = summarise(outcomes, run.config.seed)
    primary = next(iter(methods))
    return {
        "format": FORMAT,
        "primary": primary,
        "labels": outcomes.labels,
        "chance": 100 / len(outcomes.labels),
        "corpus": {
            "path": str(run.corpus.root),
            "known_as": run.corpus.known_as,
            "recordings": len(clips),
            "speakers": None if outcomes.speakers is None else len(np.unique(outcomes.speakers)),
            "left_out": {reason: len(files) for reason, files in left_out(run.clips).items()},
        },
        "protocol": protocol | {"resampled": "speakers" if outcomes.by_speaker else "recordings"},
        "methods": methods,
        "mistakes": _mistakes(clips, outcomes, primary),
        "seed": run.config.seed,
        "versions": {"ser": __version__, "python": platform.python_version()}
        | {name: metadata.version(name) for name in _LIBRARIES},
    }


def files(
    results: Json, clips: Sequence[Clip], outcomes: Outcomes, place: Path, *, embed_audio: bool
) -> dict[str, Content]:
    """By name within `place`, the folder that they are bound for."""
    from ser.report.files import report_files

    text = json.dumps(results, indent=1, allow_nan=False)
    return {
        PREDICTIONS: csv_text(_prediction_rows(clips, outcomes)),
        RESULTS: text,
        **report_files(json.loads(text), place, embed_audio=embed_audio),
    }


def _prediction_rows(clips: Sequence[Clip], outcomes: Outcomes) -> Iterator[list[object]]:
    facts, extra = ["file", "speaker", "label"], extra_columns(clips, ("start", "end"))
    yield ["method", "repeat", "fold", *facts, "predicted", "confidence", *extra]
    for method in outcomes.results[0]["methods"]:
        for fold, result in zip(outcomes.folds, outcomes.of(method), strict=True):
            for i, row in enumerate(fold.test):
                yield [
                    *(method, fold.repeat, fold.name, *cells(clips[row], facts)),
                    outcomes.labels[result["predicted"][i]],
                    round(result["confidence"][i], 4) if "confidence" in result else None,
                    *cells(clips[row], extra),
                ]


def _mistakes(clips: Sequence[Clip], outcomes: Outcomes, method: str) -> list[Json]:
    """The most confident ones of the first repeat."""
    predicted, confidence = (
        outcomes.gather(outcomes.of(method), key)[0] for key in ("predicted", "confidence")
    )
    wrong = [i for i in np.argsort(-confidence, kind="stable") if predicted[i] != outcomes.y[i]]
    facts = ("file", "start", "end", "speaker", "label")
    return [
        dict(zip(facts, cells(clips[i], facts), strict=True))
        | {"predicted": outcomes.labels[predicted[i]], "confidence": confidence[i]}
        for i in wrong[:_MISTAKES_SHOWN]
    ]
