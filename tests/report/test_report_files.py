import io
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from ser.features.tracks import Tracks
from ser.pipeline.prediction import Prediction
from ser.report import canvas
from ser.report.documents import report_files
from ser.report.figures import figures
from ser.report.spectrogram import tracks_plot
from ser.report.waveform import timeline_plot

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # missing glyphs, failed layouts


def test_the_files_state_their_protocol_and_are_repeatable(results, monkeypatch):
    files = report_files(results, Path(), embed_audio=False)
    others = ("paper", "ablation", "emotions", "speakers", "confusion", "sweep", "features")
    stems = ["table", *(f"tables/{name}" for name in others)]
    tables = {f"{stem}.{form}" for stem in stems for form in ("md", "csv", "tex")}
    drawn = ("confusion", "sweep", "contribution", "space", "features")
    pictures = {f"figures/{name}.{form}" for name in drawn for form in ("png", "pdf")}
    assert files.keys() == {"report.html", *tables, *pictures}
    assert all(results.protocol.description in files[name] for name in tables)
    assert all("prosodic" in files[name] for name in tables)
    assert "Left out 2 recordings: silent." in files["table.md"]
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")  # the clock, as Matplotlib sees it
    assert report_files(results, Path(), embed_audio=False) == files


def test_a_pdf_has_its_title_in_its_properties_alone():
    def drawn(title):
        with canvas.look():
            figure = canvas.figure(4, 3, title)
            figure.subplots().plot([0, 1])
            return canvas.for_page_and_paper(figure)

    first_drawn, other = drawn("Alpha"), drawn("Ultra")
    assert first_drawn["png"] != other["png"]
    assert b"/Title (Alpha)" in first_drawn["pdf"]
    assert first_drawn["pdf"].replace(b"Alpha", b"Ultra") == other["pdf"]


def test_the_barest_results(results):
    only = results.of_primary.model_copy(update={"sweep": [], "per_speaker": {}})
    bare = {
        "paper": None,
        "strongest": [],
        "space": None,
        "mistakes": [],
        "methods": {"klddp": only},
    }
    files = report_files(results.model_copy(update=bare), Path(), embed_audio=False)
    stems = {Path(name).stem for name in files}
    assert stems == {"table", "emotions", "confusion", "report"}
    assert "There were no mistakes." in files["report.html"]
    assert "Holm" not in files["table.md"]


def columns_of(png, colour):
    """Where a colour occurs, as shares of the picture's width."""
    pixels = imread(io.BytesIO(png))[..., :3]
    found = (np.abs(pixels - to_rgb(colour)).max(axis=2) < 0.05).any(axis=0)
    return np.flatnonzero(found) / len(found)


def test_hostile_labels_in_one_dimension_draw_without_complaint(hostile, make_results, caplog):
    only = hostile.of_primary.model_copy(update={"sweep": []})
    space = make_results(hostile.labels, dimensions=1).space
    results = hostile.model_copy(
        update={"space": space, "methods": {"klddp": only}, "strongest": []}
    )
    assert len(columns_of(figures(results)["space.png"], canvas.GREEN))
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_text_that_no_font_has_is_spelt_out():
    assert canvas.legible("é\x1b\U0010fffd") == r"é\x1b\U0010fffd"
    assert canvas.legible("a" * 50 + "z") == "a" * 11 + "…" + "a" * 10 + "z"


def test_no_two_of_many_classes_look_alike():
    assert len({(canvas.colour(i), canvas.marker(i)) for i in range(72)}) == 72


def test_three_hours_of_timeline_put_each_emotion_at_its_time():
    peaks = np.full((3 * 360_000, 2), 0.5, np.float32)
    parts = [
        Prediction(1, 0, 1_000, "$_^$", 0.9, {"$_^$": 0.9, "愤怒": 0.1}),
        Prediction(1, 9_800, 10_800, "愤怒", 0.8, {"$_^$": 0.2, "愤怒": 0.8}),
    ]
    png = timeline_plot("$_^$", peaks, [*parts, Prediction(2, 0, 10_800)], ["$_^$", "愤怒"])
    assert columns_of(png, canvas.colour(0)).max() < 0.2
    assert columns_of(png, canvas.colour(1)).min() > 0.85


def test_unfamiliar_speech_is_hatched():
    def ink(unfamiliar):
        parts = [Prediction(None, 0, 10, "a", 1.0, {"a": 1.0}, unfamiliar=unfamiliar)]
        pixels = imread(io.BytesIO(timeline_plot("a", np.ones((1_000, 1)), parts, ["a"])))[..., :3]
        return (np.abs(pixels - to_rgb(canvas.colour(0))).max(axis=2) < 0.2).sum()

    assert 0.1 < ink(True) / ink(False) < 0.7


def test_tracks_are_drawn_on_the_recordings_own_time_axis():
    flat = np.ones(100)
    tracks = Tracks(4.0, 3.0, np.zeros((100, 257)), 200 * flat, np.full((3, 100), np.nan), flat)
    assert columns_of(tracks_plot("a.wav", tracks), canvas.BLUE).min() > 0.7
