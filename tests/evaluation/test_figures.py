from types import SimpleNamespace

import numpy as np
import pytest
import sklearn.metrics

from ser.evaluation import metrics
from ser.evaluation.detection import detection
from ser.evaluation.papers import paper_table, standard_hit_rate
from ser.evaluation.results import SweepPoint
from ser.evaluation.significance import holm, intervals, paired_p_value


def speakers_with(rights, each=20):
    """One confusion matrix for each speaker, with that many right in each of two classes."""
    return np.array([[[r, each - r], [each - r, r]] for r in rights], float)


def test_rates_are_scikit_learns(random):
    truth, predicted = random.choice(4, (2, 200), p=[0.5, 0.3, 0.15, 0.05])
    confusion = metrics.confusions(truth, predicted, np.zeros(200, int), 4)[0]
    assert [rate(confusion) / 100 for rate in metrics.RATES.values()] == pytest.approx(
        [
            sklearn.metrics.accuracy_score(truth, predicted),
            sklearn.metrics.balanced_accuracy_score(truth, predicted),
            sklearn.metrics.f1_score(truth, predicted, average="macro"),
        ]
    )


def test_calibration_error_worked_by_hand():
    confidence, right = np.array([0.95, 0.95, 0.55, 0.55]), np.array([1, 0, 1, 1])
    assert metrics.calibration_error(confidence, right) == pytest.approx(0.45)


@pytest.mark.parametrize("speakers", [2, 4, 10])
def test_intervals_cover_the_truth_when_speakers_differ(random, speakers):
    covered = 0
    for _ in range(150):
        rights = random.binomial(20, random.beta(7, 3, speakers))
        low, high = intervals(speakers_with(rights), 1, random)["ua"]
        covered += low <= 70 <= high
    assert 0.9 <= covered / 150 < 1


def test_a_perfect_score_on_a_few_recordings_is_not_certain(random):
    assert intervals(speakers_with([2, 2], each=2), 1, random)["wa"] == pytest.approx(
        [67.6, 100], abs=0.1
    )


@pytest.mark.parametrize("sizes", [(100, 100, 100), (300, 30), (400, 10), (400, 4), (400, 100, 4)])
@pytest.mark.parametrize("rare_recall", [0.15, 0.5, 0.85])
def test_the_interval_of_ua_covers_the_truth_with_a_rare_class(monkeypatch, sizes, rare_recall):
    monkeypatch.setattr("ser.evaluation.significance._RESAMPLES", 50)
    random, count = np.random.default_rng(0), len(sizes)
    y, recalls = np.repeat(np.arange(count), sizes), np.r_[np.full(count - 1, 0.85), rare_recall]
    covered = 0
    for _ in range(400):
        speaker = random.permutation(len(y)) % 10
        recall = (recalls + random.uniform(-0.12, 0.12, (10, count)))[speaker, y]
        predicted = (y + (random.random(len(y)) > recall)) % count
        low, high = intervals(metrics.confusions(y, predicted, speaker, count), 1, random)["ua"]
        covered += low <= 100 * recalls.mean() <= high
    assert covered / 400 >= 0.93


def test_detection_figures_are_scikit_learns_and_the_threshold_holds(random):
    from sklearn.metrics import average_precision_score, roc_auc_score

    true = random.random(500) < 0.1
    p = np.round((random.random(500) + 0.5 * true) / 1.5, 2)  # with ties
    found = detection(p, true, p > 0.6, 0.05)
    assert found.auc == pytest.approx(roc_auc_score(true, p))
    assert found.average_precision == pytest.approx(average_precision_score(true, p))
    assert (
        np.mean(p[~true] >= found.threshold) <= 0.05 < np.mean(p[~true] >= found.threshold - 1e-3)
    )
    assert found.recall_at_threshold == pytest.approx(100 * np.mean(p[true] >= found.threshold))


def test_repeats_buy_no_certainty():
    first, second = speakers_with([15, 12, 18, 11, 16]), speakers_with([14, 13, 15, 9, 12])
    once, often = (
        [
            *intervals(n * first, n, np.random.default_rng(0))["ua"],
            paired_p_value(n * first, n * second, None),
        ]
        for n in (1, 25)
    )
    assert often == pytest.approx(once)


def test_the_paired_test_worked_by_hand(random):
    better, worse = speakers_with([15, 12, 18, 11, 16]), speakers_with([14, 11, 15, 9, 12])
    assert paired_p_value(better, worse, random) == 2 / 2**5
    assert paired_p_value(better, better, random) == 1
    sampled = paired_p_value(speakers_with([11] * 12 + [9] * 4), speakers_with([10] * 16), random)
    assert sampled == pytest.approx(0.0768, abs=0.01)  # the sign test's, for 12 of 16


def test_holm_worked_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_equations_12_and_13():
    rates = {5: 60, 10: 77, 20: 75, 40: 76.5, 80: 80, 99: 70}
    sweep = [SweepPoint(dimension=d, wa=rate, ua=0, f1=0) for d, rate in rates.items()]
    assert standard_hit_rate(sweep[:-1]) == (76, 40)
    assert standard_hit_rate(sweep) == (76, None)


@pytest.mark.parametrize(
    ("corpus", "rate"), [("emodb", 76.59), ("enterface", 55.62), ("ravdess", None)]
)
def test_published_figures_belong_to_their_corpus(corpus, rate):
    (row,) = paper_table(
        "lddp", corpus, {"klddp": SimpleNamespace(wa=50, dimension=6, sweep=[])}
    ).rows
    assert row.published_rate == rate
