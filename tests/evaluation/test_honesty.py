"""What an evaluation must never do: learn from the test fold, or find skill in noise."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from support import dataset, fit_model, outputs

from ser.config.load import validate
from ser.config.schema import EvaluationSettings
from ser.evaluation.contenders import contenders_of
from ser.evaluation.label_results import summarise_labels
from ser.evaluation.nested import FoldTask, run_fold
from ser.evaluation.protocol import Fold, make_protocol
from ser.evaluation.scorecard import Truth
from ser.learning.classifiers import CLASSIFIERS
from ser.learning.reducers import REDUCERS
from ser.pipeline.file import to_bytes
from ser.runtime.errors import SerError

BASE = {"evaluation.compare": []}
VARIANTS = [
    *({"reduce.method": name} for name in REDUCERS),
    *({"classifier.method": name} for name in CLASSIFIERS if name != "svm"),
    {"training.per_speaker": True},
    {"training.exact_rows": 0, "training.landmarks": 60},
]
TEST, TRAIN = np.arange(24), np.arange(24, 144)


def run(data, config, fold):
    return run_fold(FoldTask(data, config.recipe, contenders_of(config), fold))


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_test_folds_data_cannot_change_what_is_fitted(random, variant):
    data, config = dataset(random), validate(BASE | variant)
    changed = copy.deepcopy(data)
    changed.y[TEST] = np.roll(changed.y[TEST], 1)
    for rows in (rows for view in changed.views for rows in view.values()):
        rows[TEST] = 9 * random.normal(size=rows[TEST].shape)

    model = fit_model(data, TRAIN, variant)
    assert to_bytes(fit_model(changed, TRAIN, variant)) == to_bytes(model)

    # The fold's predictions are that very model's, on the old data and on the new.
    head = model.heads["labels"]
    for version in (data, changed):
        (outcome,) = run(version, config, Fold(1, "1", TEST, TRAIN)).outcomes.values()
        view = {name: rows[TEST] for name, rows in version.views[0].items()}
        # All rows at once, as in a fold: one at a time rounds differently in the last digit.
        features = model.assembler([view], version.speakers[TEST])
        chances = head.probabilities(head.scale(features, voices=()))
        assert outputs(model, view, version.speakers[TEST]) == pytest.approx(chances, abs=1e-4)
        assert outcome.chosen == head.pipeline.settings
        assert outcome.confidence == chances.max(axis=1).tolist()
        assert outcome.predicted == [model.labels[i] for i in chances.argmax(axis=1)]


def test_a_rivals_labels_are_those_of_the_model_that_it_would_train(random):
    data, fold = dataset(random), Fold(1, "1", TEST, TRAIN)
    rival = run(data, validate({"evaluation.compare": "lda"}), fold).outcomes["lda"]
    alone = run(data, validate(BASE | {"reduce.method": "lda"}), fold).outcomes["lda"]
    assert (rival.chosen, rival.predicted) == (alone.chosen, alone.predicted)


def evaluate(data):
    config = validate(BASE)
    folds = make_protocol(data, config.evaluation, 0).folds
    outcomes = {"klddp": [run(data, config, fold).outcomes["klddp"] for fold in folds]}
    truth = Truth(data.task.decode(data.y), data.groups)
    contenders = contenders_of(config)
    methods = summarise_labels(contenders, outcomes, folds, truth, seed=0, false_alarms=0.05)
    return dict(methods["klddp"])


def with_folds(data, column):
    return replace(data, groups={**data.groups, "fold": column.astype(str)})


def test_shuffled_labels_score_at_chance_and_true_ones_do_not(random):
    data = dataset(random, each=48)
    equal = dict.fromkeys(data.task.labels, 1)
    assert evaluate(data)["ua"] > 75
    shuffled = evaluate(replace(data, y=random.permutation(data.y), stated_prior=equal))
    assert shuffled["ua"] == pytest.approx(100 / 3, abs=8)  # three standard errors
    assert shuffled["calibration_error"] < 0.08


@pytest.mark.parametrize(
    ("speakers", "settings", "name", "folds"),
    [
        (12, {}, "loso", 12),
        (13, {}, "speakers", 5),
        (10, {"folds": 3, "repeats": 4}, "speakers", 12),
        (1, {}, "stratified", 5),
    ],
)
def test_the_default_protocol(random, speakers, settings, name, folds):
    data = dataset(random, speakers)
    protocol = make_protocol(data, EvaluationSettings(**settings), 0)
    assert (protocol.name, len(protocol.folds)) == (name, folds)
    assert protocol.description.startswith(
        "Speaker-dependent" if speakers == 1 else "Speaker-independent"
    )
    tested = np.concatenate([fold.test for fold in protocol.folds])
    assert set(np.bincount(tested, minlength=len(data.y))) == {settings.get("repeats", 1)}
    for fold in protocol.folds if speakers > 1 else ():
        assert not set(data.speakers[fold.test]) & set(data.speakers[fold.train])


def test_identical_recordings_share_a_fold_when_speakers_are_unknown(random):
    data = replace(dataset(random), groups={}, digests=np.arange(144) % 72)
    for fold in make_protocol(data, EvaluationSettings(repeats=3), 0).folds:
        assert not set(data.digests[fold.test]) & set(data.digests[fold.train])


def test_a_fold_column_is_used_and_labelled_for_what_it_is(random):
    data, settings = dataset(random), EvaluationSettings()
    assert make_protocol(with_folds(data, np.arange(144) // 48), settings, 0).speakers_held_out
    mixed = make_protocol(with_folds(data, np.arange(144) % 2), settings, 0)
    assert (mixed.name, mixed.speakers_held_out) == ("table", False)
    assert mixed.description.startswith("Speaker-dependent")


def test_repeats_of_fixed_folds_are_refused(random):
    with pytest.raises(SerError, match="don't apply"):
        make_protocol(dataset(random), EvaluationSettings(protocol="loso", repeats=2), 0)
