from types import SimpleNamespace

import numpy as np
import pytest
import sklearn.metrics

from ser.evaluation import metrics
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


def test_a_class_with_one_speaker_counts_in_every_resample(random):
    by_speaker = np.tile(np.diag([50.0, 50, 0]), (10, 1, 1))
    by_speaker[0, 2, 0] = 5  # never recognised, so UA is 66.7 whoever is drawn
    assert intervals(by_speaker, 1, random)["ua"] == pytest.approx([63.7, 69.5], abs=0.1)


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
