"""The files of `ser select`, `ser reduce` and `ser train`, which all learn from everything."""

import numpy as np

from ser.commands.columns import cells, columns_in_use
from ser.commands.copies import row_digest, sketches_of
from ser.commands.dataset import Examples
from ser.config.load import model_values
from ser.config.schema import Config
from ser.pipeline.adapting import Adapter
from ser.pipeline.baseline import neutral_rows
from ser.pipeline.file import to_bytes
from ser.pipeline.frontend import fit_frontend
from ser.pipeline.inner import NOT_BY_SPEAKER
from ser.pipeline.recipe import Recipe, describe_approximation
from ser.pipeline.recogniser import Recogniser
from ser.pipeline.training import Trainer
from ser.runtime.errors import some_of
from ser.runtime.progress import log
from ser.runtime.text import csv_text, rating_headers
from ser.store.folder import Content

SELECTION, EMBEDDING = "selection.csv", "embedding.csv"
# Choosing the projection fits the classifier too, so `reduce` leaves the whole model for `train`.
FITTED = ".ser/model"


def selection_files(examples: Examples, recipe: Recipe) -> dict[str, Content]:
    data, base = examples.for_model.data, examples.base
    if base:
        frontend = base.model.pipeline.frontend
    else:
        frontend, _ = fit_frontend(data, data.learnable_rows, recipe)
    ranks = 1 + np.argsort(np.argsort(-frontend.scores, kind="stable"))
    rows = zip(data.names, frontend.scores.tolist(), frontend.kept.tolist(), ranks, strict=True)
    log.info(f"Kept {frontend.kept.sum():,} of {len(frontend.kept):,} features by Fisher score.")
    return {SELECTION: csv_text([("feature", "score", "kept", "rank"), *rows])}


def fit_recogniser(examples: Examples, config: Config) -> Recogniser:
    data, base, recipe = examples.for_model.data, examples.base, config.recipe
    if (approximation := recipe.approximation(data.size)).scalable:
        log.warning(describe_approximation(approximation))
    log.info("Choosing the settings by cross-validation.")
    rows = data.learnable_rows
    trainer = Adapter(data, rows, recipe, base) if base else Trainer(data, rows, recipe)
    if not trainer.by_speaker:
        log.warning(NOT_BY_SPEAKER)
    pipeline = trainer.fit()
    chosen = ", ".join(f"{name} {value}" for name, value in pipeline.settings.items())
    log.info(f"Chose: {chosen or 'nothing, as there are no settings'}.")
    if not pipeline.converged:
        log.warning("The SVM stopped before it converged. A smaller classifier.C would help.")
    used = np.unique(examples.for_model.pooling.utterance[rows])
    learnt = (
        f"{len(task.labels)} labels" if (task := pipeline.task).labels else some_of(task.outputs)
    )
    log.info(f"Trained on {len(used):,} recordings of {learnt}.")
    if len(used) < len(examples.utterances):
        log.info(
            f"The split's {len(examples.utterances) - len(used):,} test recordings are kept out."
        )
    digests = np.unique(data.digests[rows])
    sketches = sketches_of([examples.traits[n] for n in used] if examples.traits else [])
    parts = (one for one in (examples.utterances[n] for n in used) if one.id != one.file)
    files = {str(one.file_digest) for one in parts}.union(base.model.files if base else ())
    files.update(filter(None, (row_digest(examples.utterances[n]) for n in used)))
    return Recogniser(
        pipeline,
        trainer.fit_novelty(),
        examples.for_model.cutting.model_lengths,
        tuple(extractor.weights_digest for extractor in data.extractors),
        np.union1d(digests, base.model.digests) if base else digests,
        model_values(config),
        data.prior(rows, pipeline.task.labels),
        neutral_rows(pipeline.frontend, data, rows, recipe),
        sketches=base.model.sketches + sketches if base else sketches,
        files=tuple(sorted(files)),
    )


def reduction_files(examples: Examples, model: Recogniser) -> dict[str, Content]:
    data, pipeline = examples.for_model.data, model.pipeline
    X = pipeline.frontend(data.views[0], data.speakers)
    Z = examples.for_model.pooling(pipeline.embed(X)).astype(np.float32)
    optional = columns_in_use(examples.utterances, "start", "end", "channel")
    first = ["file", "label", "speaker", *optional]
    header = [*first, *(f"z{n + 1}" for n in range(Z.shape[1]))]
    targets = list(model.targets)
    rows = (
        [*cells(one, first), *z, *map(one.targets.get, targets)]
        for one, z in zip(examples.utterances, Z, strict=True)
    )
    return {
        EMBEDDING: csv_text([header + rating_headers(targets, header)]) + csv_text(rows),
        FITTED: to_bytes(model),
    }
