"""The files of `ser select`, `ser reduce` and `ser train`, which all learn from everything."""

import numpy as np

from ser.config.load import model_values
from ser.config.schema import Config
from ser.corpora.cells import cells, columns_in_use
from ser.examples.duplicates import row_digest, sketches_of
from ser.examples.making import Examples
from ser.pipeline.adapting import Adapter
from ser.pipeline.file import to_bytes
from ser.pipeline.finishing import fit_head
from ser.pipeline.fitted import Pipeline
from ser.pipeline.frontend import fit_frontend
from ser.pipeline.heads import TrainedHead
from ser.pipeline.inner import NOT_BY_SPEAKER
from ser.pipeline.recipe import Recipe, describe_approximation
from ser.pipeline.recogniser import Provenance, Recogniser
from ser.pipeline.training import Trainer
from ser.runtime.progress import log
from ser.runtime.text import csv_text, rating_headers
from ser.store.folder import Content

SELECTION, EMBEDDING = "selection.csv", "embedding.csv"
# Choosing the projection fits the classifier too, so `reduce` leaves the whole model for `train`.
FITTED = ".ser/model"


def selection_files(examples: Examples, recipe: Recipe) -> dict[str, Content]:
    data, base = examples.for_model.data, examples.base
    rows = data.by_content(data.learnable_rows)
    frontend = base.frontend if base else fit_frontend(data, rows, recipe)[0]
    scores, kept = frontend.scaler.scores, frontend.scaler.kept
    ranks = 1 + np.argsort(np.argsort(-scores, kind="stable"))
    table = zip(data.names, scores.tolist(), kept.tolist(), ranks, strict=True)
    log.info(f"Kept {kept.sum():,} of {len(kept):,} features by Fisher score.")
    return {SELECTION: csv_text([("feature", "score", "kept", "rank"), *table])}


def fit_recogniser(examples: Examples, config: Config) -> tuple[Recogniser, TrainedHead]:
    """The model, and its head that was fitted. One that is adapted keeps any other heads."""
    data, base, recipe = examples.for_model.data, examples.base, config.recipe
    if (approximation := recipe.approximation(data.size)).scalable:
        log.warning(describe_approximation(approximation))
    log.info("Choosing the settings by cross-validation.")
    rows = data.by_content(data.learnable_rows)
    trainer = Adapter(data, rows, recipe, base) if base else Trainer(data, rows, recipe)
    if not trainer.by_speaker:
        log.warning(NOT_BY_SPEAKER)
    head = fit_head(trainer, data, rows, recipe)
    _report(head.pipeline, examples)
    model = Recogniser(
        assembler=trainer.frontend.assembler,
        heads=base.model.heads if base else {},
        lengths=examples.for_model.cutting.model_lengths,
        weights=tuple(extractor.weights_digest for extractor in data.extractors),
        training=_provenance(examples, config),
    )
    return model.with_head(head), head


def _report(pipeline: Pipeline, examples: Examples) -> None:
    chosen = ", ".join(f"{name} {value}" for name, value in pipeline.settings.items())
    log.info(f"Chose: {chosen or 'nothing, as there are no settings'}.")
    if not pipeline.converged:
        log.warning("The SVM stopped before it converged. A smaller classifier.C would help.")
    used = len(examples.whole.learnable_rows)
    log.info(f"Trained on {used:,} recordings of {pipeline.task.description}.")
    if kept_out := len(examples.utterances) - used:
        log.info(f"The split's {kept_out:,} test recordings are kept out.")


def _provenance(examples: Examples, config: Config) -> Provenance:
    """Of the recordings that are learnt from, and of those behind a model that is adapted."""
    used = examples.whole.learnable_rows
    utterances = [examples.utterances[n] for n in used]
    digests = np.unique(examples.whole.digests[used])
    sketches = sketches_of([examples.traits[n] for n in used] if examples.traits else [])
    files = {str(u.file_digest) for u in utterances if u.id != u.file}
    files.update(row_digest(u) for u in utterances if u.imported)
    if examples.base:
        earlier = examples.base.model.training
        digests = np.union1d(digests, earlier.digests)
        sketches = earlier.sketches + sketches
        files.update(earlier.files)
    return Provenance(model_values(config), digests, sketches, tuple(sorted(files)))


def reduction_files(examples: Examples, model: Recogniser, head: TrainedHead) -> dict[str, Content]:
    data, pipeline = examples.for_model.data, head.pipeline
    X = pipeline.scaler(model.assembler(data.views[:1], data.speakers))
    Z = examples.for_model.pooling(pipeline.embed(X)).astype(np.float32)
    optional = columns_in_use(examples.utterances, "start", "end", "channel")
    first = ["file", "label", "speaker", *optional]
    header = [*first, *(f"z{n + 1}" for n in range(Z.shape[1]))]
    targets = list(head.targets)
    rows = (
        [*cells(utterance, first), *z, *map(utterance.targets.get, targets)]
        for utterance, z in zip(examples.utterances, Z, strict=True)
    )
    return {
        EMBEDDING: csv_text([header + rating_headers(targets, header)]) + csv_text(rows),
        FITTED: to_bytes(model),
    }
