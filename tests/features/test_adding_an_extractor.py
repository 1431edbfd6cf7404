"""One class and one row in the table are all that a new feature set takes."""

from dataclasses import dataclass

import numpy as np
import pytest
from support import QUICK, refusal, results_in, rows_of, run_ser, speech, write_wav

import ser
from ser.features.extractor import Extractor, setting
from ser.features.registry import EXTRACTORS


@dataclass(frozen=True)
class Bands(Extractor):
    """The long-term spectrum."""

    name = "bands"

    count: int = setting(8, "How many bands.", least=2, most=64)

    @property
    def names(self):
        return [f"band{n}" for n in range(self.count)]

    def extract(self, batch):
        spectra = (np.abs(np.fft.rfft(signal)) ** 2 for signal in batch)
        return [np.log([b.mean() for b in np.array_split(power, self.count)]) for power in spectra]


@dataclass(frozen=True)
class RevisedBands(Bands):
    versions = (1, 2)

    def extract(self, batch):
        return [values if self.version == 1 else -values for values in super().extract(batch)]


OWN = ("--set", "features.sets=bands", "--set", "select.drop=0", *QUICK)


@pytest.fixture(autouse=True)
def _table_row(monkeypatch):
    monkeypatch.setitem(EXTRACTORS, Bands.name, Bands)


def test_it_trains_saves_and_predicts_with_its_own_setting(corpus, scratch, decoded):
    run_ser("run", corpus, *OWN, "--set", "bands.count=12")
    assert (
        "bands:\n  # How many bands.\n  count: 12" in (scratch / "ser-run/config.yaml").read_text()
    )
    assert results_in("ser-run")["strongest"][0]["family"] == "band"
    rows = rows_of(run_ser("predict", corpus, "--format", "csv").stdout)
    assert np.mean([row["label"] in row["file"] for row in rows]) > 2 / 3  # twice chance

    run_ser("extract", "--set", "bands.count=5")  # the setting is part of the stored values' key
    with np.load("ser-run/features.npz") as stored:
        assert (stored["X"].shape, len(decoded)) == ((48, 5), 2 * 48)


def test_its_setting_is_checked_like_any_other(corpus, scratch):
    assert "bands.count: got '1'" in refusal("extract", corpus, "--set", "bands.count=1")
    idle = run_ser("extract", corpus, "--set", "bands.count=4").stderr
    assert "bands.count has no effect without bands in features.sets" in idle


def test_a_model_keeps_the_version_that_it_was_trained_on(corpus, scratch, monkeypatch):
    clip = write_wav("a.wav", speech("anger", 1))
    run_ser("train", corpus, *OWN, "-o", "old")
    before = ser.load_model("old/model.ser").predict(clip)

    monkeypatch.setitem(EXTRACTORS, Bands.name, RevisedBands)
    assert ser.load_model("old/model.ser").predict(clip) == before
    run_ser("train", corpus, *OWN, "-o", "new")
    with np.load("old/features.npz") as old, np.load("new/features.npz") as new:
        np.testing.assert_array_equal(new["X"], -old["X"])

    monkeypatch.setitem(EXTRACTORS, Bands.name, Bands)
    assert "needs bands features from a newer ser" in refusal("predict", clip, "-o", "new")
