"""The figures for ratings, raters and groups, against published values and plain computations."""

import itertools

import numpy as np
import pytest
import scipy.stats

from ser.evaluation import concordance
from ser.evaluation.breakdown import NOT_GIVEN, gap, groups_from
from ser.evaluation.outcomes import Predictions
from ser.evaluation.raters import (
    Answer,
    among_raters,
    among_voters,
    distance_from_votes,
    interval_alpha,
    nominal_alpha,
)
from ser.evaluation.scorecard import LabelCard, RatingCard, Truth
from ser.evaluation.significance import paired_p_of_ccc, rating_intervals

# Krippendorff (2011), "Computing Krippendorff's alpha-reliability": four observers, with gaps.
OBSERVED = [[1, 1, 1], [2, 2, 3, 2], [3] * 4, [3] * 4, [2] * 4, [1, 2, 3, 4], [4] * 4, [1, 1, 2, 1],
            [2] * 4, [5] * 3, [1, 1]]  # fmt: skip


def lin(x, y):
    return 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)


def card_of(true, predicted, speakers, kind=LabelCard):
    true, predicted, n = np.array(true), np.array(predicted), len(true)
    table = Predictions(
        *(np.arange(n), np.ones(n, int), np.full(n, "1"), predicted, np.zeros(n)),
        *(np.zeros(n, bool), predicted),
    )
    return kind(table, Truth(true, {"speaker": np.array(speakers, str)}))


@pytest.mark.parametrize("origin", [0, 1e9])
def test_the_rates_are_their_definitions(random, origin):
    x = random.normal(size=(50, 2))
    y = 0.5 * x + random.normal(0.3, 0.5, x.shape)
    sums = concordance.moments(x + origin, y + origin, np.arange(50) % 7).sum(axis=0)
    pairs = list(zip(x.T, y.T, strict=True))
    assert [rate(sums) for rate in concordance.RATES.values()] == pytest.approx(
        [
            np.mean([lin(a, b) for a, b in pairs]),
            np.mean([scipy.stats.pearsonr(a, b)[0] for a, b in pairs]),
            np.sqrt(((x - y) ** 2).mean(axis=0)).mean(),
        ],
        abs=1e-6,
    )


def test_a_constant_guess_scores_nothing(random):
    x = random.normal(size=(20, 1))
    sums = concordance.moments(x, np.full_like(x, 0.3), np.zeros(20, int))[0]
    assert (concordance.ccc(sums), concordance.pearson(sums)) == pytest.approx((0, 0), abs=1e-9)


def test_intervals_cover_the_truth_where_speakers_differ(random):
    speaker, covered = np.arange(300) // 30, []
    for _ in range(150):
        x = random.normal(size=300) + 0.5 * random.normal(size=10)[speaker]
        y = x + 0.5 * random.normal(size=300) + 0.5 * random.normal(size=10)[speaker]
        bounds = rating_intervals(concordance.moments(x[:, None], y[:, None], speaker), 1, random)
        truth = dict(ccc=2.5 / 3, r=(1.25 / 1.75) ** 0.5, rmse=0.5**0.5)
        covered.append([bounds[name][0] < value < bounds[name][1] for name, value in truth.items()])
    assert (np.mean(covered, axis=0) >= 0.88).all()


def test_the_paired_test_swaps_whole_speakers(random):
    speaker, x = np.arange(60) // 10, random.normal(size=60)
    a, b = (x + random.normal(0, noise, 60) for noise in (0.6, 0.8))
    swaps = (np.array(swapped)[speaker] for swapped in itertools.product((False, True), repeat=6))
    leads = np.abs([lin(x, np.where(s, b, a)) - lin(x, np.where(s, a, b)) for s in swaps])
    first, second = (concordance.moments(x[:, None], y[:, None], speaker) for y in (a, b))
    assert paired_p_of_ccc(first, second, random) == np.mean(leads >= leads[0] - 1e-12) < 1
    assert paired_p_of_ccc(first, first, random) == 1


def test_alpha_is_krippendorffs():
    counts = np.array([np.bincount(unit, minlength=6) for unit in OBSERVED])
    assert nominal_alpha(counts) == pytest.approx(0.743, abs=5e-4)
    assert interval_alpha(OBSERVED) == pytest.approx(0.849, abs=5e-4)


def test_one_voter_against_the_rest_worked_by_hand():
    """Of a, a, b: each a meets a tie and is half right, and b is wrong. In a tie, both are."""
    votes = [{"a": 2, "b": 1}, {"b": 3}]
    card = card_of(["a", "b"], ["a", "a"], ["x", "y"])
    found = among_voters(card, votes, [Answer({"a": 1, "b": 1}, "a", "x", "tie.wav")], 0)
    assert found.one_rater.wa == pytest.approx(100 * (1 / 3 + 1 + 0) / 3)
    assert found.model.wa == pytest.approx(100 * (2 / 3 + 0 + 1 / 2) / 3)
    assert (found.recordings, found.answers) == (3, pytest.approx(8 / 3))
    assert among_voters(card, [{"a": 0.7, "b": 0.3}] * 2, [], 0) is None
    p = np.array([[2 / 3, 1 / 3], [0.5, 0.5]])
    assert distance_from_votes(["a", "b"], p, votes) == pytest.approx(25)


def test_one_rater_against_the_mean_of_the_rest(random):
    ratings = random.normal(size=(40, 1)) + random.normal(0, 0.6, (40, 3))
    predicted = ratings.mean(axis=1, keepdims=True) + random.normal(0, 0.3, (40, 1))
    card = card_of(ratings.mean(axis=1, keepdims=True), predicted, np.arange(40) % 5, RatingCard)
    found = among_raters(card, ratings.tolist(), 0)
    rest = ((ratings.sum(axis=1, keepdims=True) - ratings) / 2).ravel()
    assert found.one_rater.ccc == pytest.approx(lin(rest, ratings.ravel()))
    assert found.model.ccc == pytest.approx(lin(rest, predicted.repeat(3)))


def test_groups_are_respelled_and_numbers_put_in_ranges():
    groups, order = groups_from(["F", "f ", "M", "F", "NA", None], ranges=True)
    assert groups.tolist() == ["F", "F", "M", "F", NOT_GIVEN, NOT_GIVEN]
    groups, order = groups_from([*map(str, range(4, 20)), "adult"], ranges=True)
    assert order == ["4 to 7", "8 to 11", "12 to 15", "16 to 19", "adult", NOT_GIVEN]
    assert len(set(groups_from([*map(str, range(16))], ranges=False)[0])) == 16


def simulated_gap(random, groups, rates):
    speaker, true = np.arange(24 * 40) // 40, np.arange(24 * 40) % 2
    right = random.random(len(true)) < rates[groups] + random.normal(0, 0.08, 24)[speaker]
    card = card_of(true.astype(str), np.where(right, true, 1 - true).astype(str), speaker)
    return gap(card, groups.astype(str), 0)


@pytest.mark.parametrize(
    "groups", [np.arange(960) // 160, np.arange(960) // 2 % 4], ids=["of", "within"]
)
def test_a_gap_between_equal_groups_is_seldom_called_real(random, groups):
    gaps = [simulated_gap(random, groups, np.full(6, 0.7)) for _ in range(40)]
    assert sum(gap.interval[0] > 0 for gap in gaps) <= 4


def test_a_real_gap_is_found(random):
    found = simulated_gap(random, np.arange(960) // 480, np.array([0.6, 0.85]))
    assert (found.best, found.worst) == ("1", "0")
    assert 0 < found.interval[0] < 25 < found.interval[1]
    assert simulated_gap(random, np.arange(960) // 40, np.full(24, 0.7)).interval is None


def test_speakers_who_agree_by_luck_do_not_make_a_gap_certain():
    true, speaker = np.arange(40) % 2, np.arange(40) // 10
    wrong = (speaker > 1) & (np.arange(40) % 10 == 0)
    card = card_of(true.astype(str), (true ^ wrong).astype(str), speaker)
    found = gap(card, (speaker > 1).astype(str), 0)
    assert found.interval[0] < 0 < found.difference == pytest.approx(10)
