"""`ser evaluate --model`: score a trained model on another labelled corpus."""

import json
from pathlib import Path

import numpy as np

from ser.config.load import as_values, changed_keys, read_values, validate
from ser.config.schema import Config
from ser.evaluation.metrics import confusions, unweighted_accuracy
from ser.evaluation.protocol import Fold
from ser.evaluation.summary import Json, Outcomes
from ser.learning.classifiers import CLASSIFIERS
from ser.learning.reducers import REDUCERS
from ser.model.dataset import check_speakers
from ser.model.file import load_recogniser
from ser.model.recogniser import Recogniser
from ser.runtime.errors import SerError, counted, some_of
from ser.stages import evaluate, results
from ser.stages.cache import digest, file_digest
from ser.stages.clips import Clip, column
from ser.stages.examples import labelled_clips
from ser.stages.folder import RunFolder, open_folder
from ser.stages.measure import Measurer
from ser.stages.request import Request, resolve
from ser.stages.run import Run


def transfer(
    request: Request, model_file: Path, weights: str | None, *, embed_audio: bool
) -> tuple[Json, list[str]]:
    """The results, and the names of the files written. The folder's own run is left as it is."""
    model = load_recogniser(model_file, weights)
    with open_folder(request.out) as folder:
        config = _settings(request, folder)
        run = Run(folder, config, request.workers, folder.memory)
        run.measurer = Measurer(model.analysis, folder.cache, request.workers)
        clips, notes = _testable(labelled_clips(run), model)
        outcomes, more_notes = _score(run, clips, model)

        words = f"Cross-corpus: {model_file.name}, unchanged, on recordings that it never heard"
        if model.per_speaker:
            words += "; per-speaker normalisation, which uses the speakers' unlabelled recordings"
        protocol = {
            "name": "transfer",
            "description": f"{words}. Whether it heard their speakers is not known.",
            "speakers_held_out": None,
            "per_speaker": model.per_speaker,
            "folds": 1,
            "repeats": 1,
            "notes": notes + more_notes,
        }
        summary = results.describe(run, clips, outcomes, protocol)
        summary["methods"][summary["primary"]]["description"] = REDUCERS[summary["primary"]].summary
        summary |= {
            "classifier": CLASSIFIERS[model.config["classifier.method"]].summary,
            "model": str(model_file.resolve()),
            "config": {k: v for k, v in as_values(config).items() if k.startswith("corpus.")}
            | model.config,
            "audio_embedded": embed_audio,
        }
        stage, place = _destination(folder, run)
        files = results.files(
            summary, clips, outcomes, folder.path / place, embed_audio=embed_audio
        )
        key = digest(file_digest(model_file), run.keys["extract"])
        folder.stage(
            stage,
            key,
            {f"{place}/{name}": content for name, content in files.items()},
            precious=True,
        )
        return json.loads(json.dumps(summary)), folder.publish({}, None, folder.memory)


def _destination(folder: RunFolder, run: Run) -> tuple[str, str]:
    """The stage's name and its folder: `evaluation/`, unless there is a run that owns that."""
    if not folder.memory:
        return "evaluate", evaluate.PLACE
    place = f"transfer/{run.corpus.root.name}"
    return place, place


def _settings(request: Request, folder: RunFolder) -> Config:
    """Those about the corpus. For all else, a model keeps its own."""
    source = request.config_source
    for key in sorted(
        changed_keys(validate((read_values(source) if source else {}) | request.typed()))
    ):
        if not key.startswith(("corpus.", "seed")):
            raise SerError(f"{key} cannot be set beside --model: a model keeps its own settings.")
    config, _ = resolve(request, folder)
    return Config(corpus=config.corpus, seed=config.seed)


def _testable(clips: list[Clip], model: Recogniser) -> tuple[list[Clip], list[str]]:
    """Those with a label that the model knows, and that it was not trained on."""
    known = {label.casefold() for label in model.labels}
    labels = {str(clip.recording.label) for clip in clips}
    foreign = sorted(label for label in labels if label.casefold() not in known)
    if len(labels) - len(foreign) < 2:
        raise SerError(
            f"The model knows {some_of(model.labels, 12)}, but the corpus has "
            f"{some_of(sorted(labels), 12)}. Two must match; corpus.merge can rename labels."
        )
    shared = [clip for clip in clips if clip.recording.label not in foreign]
    heard = set(model.sounds.tolist())
    unheard = [clip for clip in shared if clip.sound not in heard]
    if len({clip.recording.label for clip in unheard}) < 2:
        raise SerError(
            "The model was trained on these very recordings, so their score would mean nothing. "
            "Run `ser evaluate` without --model to cross-validate."
        )
    notes = [f"Not scored, since the model lacks them: {some_of(foreign, 20)}."] if foreign else []
    if count := len(shared) - len(unheard):
        notes.append(f"Left out {counted(count, 'recording')} that the model was trained on.")
    return unheard, notes


def _score(run: Run, clips: list[Clip], model: Recogniser) -> tuple[Outcomes, list[str]]:
    speakers = column(clips, "speaker")
    if model.per_speaker:
        check_speakers(speakers)
    chances, unfamiliar = model.judge(run.measurer.view(clips), speakers)
    labels, y = np.unique([str(clip.recording.label) for clip in clips], return_inverse=True)
    position = {label.casefold(): i for i, label in enumerate(model.labels)}
    shared = np.array([position[label.casefold()] for label in labels])
    among_shared = chances[:, shared] + 1e-300
    outcome = {
        "predicted": among_shared.argmax(axis=1).tolist(),
        "confidence": (among_shared.max(axis=1) / among_shared.sum(axis=1)).tolist(),
        "unfamiliar": unfamiliar.tolist(),
        "chosen": model.reduction.settings,
        "dimension": model.reduction(np.zeros((1, len(model.frontend.mean)))).shape[1],
    }
    notes = [f"{unfamiliar.mean():.0%} of the recordings are unfamiliar to the model."]
    if unused := [label for i, label in enumerate(model.labels) if i not in shared]:
        freely = confusions(shared[y], chances.argmax(axis=1), np.zeros_like(y), len(model.labels))
        notes.append(
            f"The corpus lacks the model's {some_of(unused, 20)}, so it chose among the shared "
            f"labels. Choosing among all its own, its UA is {unweighted_accuracy(freely)[0]:.1f}."
        )
    folds = [Fold(1, "1", np.arange(len(y)))]
    result = {"methods": {model.reduction.method: outcome}}
    return Outcomes(tuple(labels.tolist()), y, speakers, folds, [result]), notes
