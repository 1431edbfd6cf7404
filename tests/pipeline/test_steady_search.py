"""What the search chooses depends on the audio and the labels, and not on names or rounding."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import run_ser

from ser.learning.search import search

GRID = {"ridge": [0.1, 1, 10], "t": [1, 2, 4], "dimension": [4, 8, 12], "C": [0.1, 1, 10]}
MIDDLE = {"ridge": 1, "t": 2, "dimension": 8, "C": 1}


def test_losses_that_differ_by_rounding_leave_the_middle_of_each_list(random):
    for _ in range(20):
        assert search(GRID, lambda _: 1 + random.uniform(0, 1e-3)) == MIDDLE


def test_a_real_gain_is_taken_and_the_ties_beside_it_are_not(random):
    def loss(settings):
        return (0.9 if settings["dimension"] == 12 else 1) + random.uniform(0, 1e-3)

    for _ in range(20):
        assert search(GRID, loss) == MIDDLE | {"dimension": 12}


def test_a_ridge_that_needs_less_diffusion_is_found():
    losses = {(1, 2): 1.0, (10, 1): 0.5}

    def loss(settings):
        return losses.get((settings["ridge"], settings["t"]), 2.0)

    assert search(GRID, loss) == MIDDLE | {"ridge": 10, "t": 1}


def predictions(table, out, settings):
    """By each recording's first name. Leaving one speaker out keeps the outer folds the same."""
    Path(out).mkdir()
    for source, file in zip(table["source"], table["file"], strict=True):
        shutil.copy(source, Path(out, file))
    table[["file", "label", "speaker"]].to_csv(f"{out}.csv", index=False)
    options = [
        word for setting in ("evaluation.compare=", *settings) for word in ("--set", setting)
    ]
    run_ser("evaluate", out, "--labels", f"{out}.csv", "-o", f"{out}-run", *options)
    rows = pd.read_csv(f"{out}-run/evaluation/predictions.csv").set_index("file")
    return rows.loc[table["file"], ["predicted", "confidence"]].to_numpy().tolist()


@pytest.mark.parametrize(
    "settings",
    [
        ["training.inner_folds=2"],
        ["training.augment=", "training.exact_rows=0", "training.landmarks=20"],
        ["training.augment=", "features.sets=supervector", "supervector.components=2"],
    ],
    ids=["default", "approximate", "supervectors"],
)
def test_renaming_speakers_and_files_changes_no_prediction(corpus, scratch, random, settings):
    sources = sorted(corpus.glob("*/*/*.wav"))
    named = pd.DataFrame(
        {
            "source": sources,
            "file": [f"{n:02}.wav" for n in range(len(sources))],
            "label": [source.parts[-2] for source in sources],
            "speaker": [source.parts[-3] for source in sources],
        }
    )
    new_names = dict(zip(named["speaker"].unique(), ["zoe", "bob", "yan", "al"], strict=True))
    renamed = named.assign(
        file=random.permutation(named["file"]), speaker=named["speaker"].map(new_names)
    )
    assert predictions(renamed, "renamed", settings) == predictions(named, "named", settings)
