"""`ser select`, `ser reduce` and `ser train`. Each first redoes what it needs of the others."""

import numpy as np

from ser.model.file import read_part, to_bytes
from ser.model.frontend import Frontend, fit_frontend
from ser.model.recogniser import Reduction
from ser.model.training import finish_recogniser, fit_reduction
from ser.model.tuning import describe_effort, effort_for
from ser.runtime.progress import log
from ser.runtime.text import csv_text
from ser.stages.clips import cells, extra_columns
from ser.stages.examples import examples, require_labels
from ser.stages.extract import extract
from ser.stages.run import Run

MODEL = "model.ser"
OUTPUTS = ("selection.csv", "embedding.csv", MODEL)
_FRONTEND = ".ser/frontend"
_REDUCTION = ".ser/reduction"


def select(run: Run) -> None:
    require_labels(run)
    extract(run)
    if run.fresh("select"):
        return
    found = examples(run)
    frontend, _ = fit_frontend(found.data, found.rows, run.config)
    ranks = 1 + np.argsort(np.argsort(-frontend.scores, kind="stable"))
    rows = zip(
        found.column_names, frontend.scores.tolist(), frontend.kept.tolist(), ranks, strict=True
    )
    log.info(f"Kept {frontend.kept.sum():,} of {len(frontend.kept):,} features by Fisher score.")
    table = csv_text([("feature", "score", "kept", "rank"), *rows])
    run.deliver("select", {"selection.csv": table, _FRONTEND: to_bytes(frontend)})


def reduce(run: Run) -> None:
    select(run)
    if run.fresh("reduce"):
        return
    found, config = examples(run), run.config
    if (effort := effort_for(found.data, config)).scalable:
        log.warning(describe_effort(effort))
    log.info(f"Choosing the settings of {config.reduce.method} by cross-validation.")
    frontend = read_part(run.folder.locate(_FRONTEND), Frontend)
    reduction = fit_reduction(found.data, found.rows, config, frontend)
    chosen = ", ".join(f"{name} {value}" for name, value in reduction.settings.items())
    log.info(f"Chose: {chosen or 'nothing, as there are no settings'}.")

    Z = reduction(frontend(found.data.views[0], found.rows, found.data.speakers)).astype(np.float32)
    first = ["file", "label", "speaker", *extra_columns(found.clips, ("start", "end"))]
    rows = ([*cells(clip, first), *z] for clip, z in zip(found.clips, Z, strict=True))
    table = csv_text([[*first, *(f"z{n + 1}" for n in range(Z.shape[1]))]]) + csv_text(rows)
    run.deliver("reduce", {"embedding.csv": table, _REDUCTION: to_bytes(reduction)})


def train(run: Run) -> None:
    reduce(run)
    if run.fresh("train"):
        return
    found = examples(run)
    frontend = read_part(run.folder.locate(_FRONTEND), Frontend)
    reduction = read_part(run.folder.locate(_REDUCTION), Reduction)
    model = finish_recogniser(
        found.data, found.rows, run.config, run.measurer.analysis, frontend, reduction
    )
    log.info(f"Trained on {len(found.rows):,} recordings of {len(model.labels)} labels.")
    run.deliver("train", {MODEL: to_bytes(model)}, precious=True)
