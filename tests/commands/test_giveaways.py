"""A feature table's column that is nearly the answer is refused, and real measurements are not."""

import numpy as np
import pandas as pd
import pytest
from support import QUICK, refusal, results_in, run_ser

from ser.examples.giveaways import _copies_numbers

ROWS = 120
LABELS = np.repeat(["anger", "fear", "neutral", "sadness"], ROWS // 4)
CODES = np.unique(LABELS, return_inverse=True)[1].astype(float)
RATINGS = np.random.default_rng(1).uniform(1, 5, ROWS).round(2)


def evaluate(column, random, *more):
    """The command, for these labels and ratings, on noise and the one `column`."""
    files = [f"{n}.wav" for n in range(ROWS)]
    answers = {"label": LABELS, "liking": RATINGS, "speaker": np.arange(ROWS) % 5}
    pd.DataFrame({"file": files, **answers}).to_csv("labels.csv", index=False)
    noise = {f"f{n}": random.normal(size=ROWS) for n in range(4)}
    table = pd.DataFrame({"file": files, "extra": column, **noise})
    table.sample(frac=1, random_state=0).to_csv("features.csv", index=False)
    return "evaluate", "--features", "features.csv", "--labels", "labels.csv", *QUICK, *more


def with_some(values, replacements, share=0.05):
    changed = np.random.default_rng(2).permutation(ROWS) < share * ROWS
    return np.where(changed, replacements, values)


@pytest.mark.parametrize(
    "column",
    [
        pytest.param(with_some(CODES, np.nan), id="emptied"),
        pytest.param(with_some(CODES, (CODES + 2) % 4), id="changed"),
        pytest.param(with_some(CODES, (CODES + 1) % 4, 0.2) / 7, id="much changed and scaled"),
        pytest.param(with_some(CODES, 999), id="with a code for missing"),
        pytest.param(with_some(CODES == 1, 1, 0.01), id="marking one label"),
        pytest.param(7 * np.arange(ROWS), id="numbered with gaps"),
        pytest.param(np.arange(ROWS) // 5, id="numbered within each speaker"),
    ],
)
def test_a_near_copy_of_the_label_is_refused(column, scratch, random):
    assert "gives the answer away in extra" in refusal(*evaluate(column, random))


@pytest.mark.parametrize(
    "column",
    [
        pytest.param(with_some(RATINGS, np.nan), id="emptied"),
        pytest.param(with_some(-RATINGS, -RATINGS[::-1], 0.1), id="changed and reversed"),
        pytest.param(with_some(RATINGS, 999), id="with a code for missing"),
        pytest.param(RATINGS.round(), id="rounded"),
    ],
)
def test_a_near_copy_of_the_rating_is_refused(column, scratch, random):
    command = evaluate(column, random, "--set", "corpus.target=liking")
    assert "gives the answer away in extra" in refusal(*command)


def test_row_numbers_in_the_order_of_the_labels_are_not_learnt(scratch, random):
    run_ser(*evaluate(np.arange(ROWS), random))
    assert results_in("ser-run")["methods"]["klddp"]["ua"] < 40


def test_strong_measurements_are_learnt(scratch, random):
    counts = random.normal(10 + 3 * CODES, 2).round()
    run_ser(*evaluate(counts, random))
    assert results_in("ser-run")["methods"]["klddp"]["ua"] > 45

    loudness = random.normal(RATINGS, 0.4)
    run_ser(*evaluate(loudness, random, "--set", "corpus.target=liking"))
    assert results_in("ser-run")["methods"]["klddp"]["ccc"] > 0.8


def test_columns_that_are_nearly_all_zeros_are_not_taken_for_each_other(random):
    for _ in range(300):
        feature = np.where(random.random(200) < 0.1, random.random(200), 0)
        rare_votes = np.where(random.random(200) < 0.1, random.choice([0.5, 1], 200), 0)
        assert not _copies_numbers(feature, rare_votes)
