"""Ties and dropped labels return in the raters' table, so they are placed and filtered too."""

import pytest

from ser.corpora.manifest import DROPPED, STRAY, TIE
from ser.corpora.reading import EXCLUDED
from ser.corpora.speaker_sources import NO_SPEAKER
from ser.corpora.splits import NO_SPLIT

VOTES = {"clear": ("sad", "sad", "calm"), "tie": ("sad", "calm", ""), "odd": ("odd", "odd", "sad")}
RATERS = "rater1,rater2,rater3"


def places(manifest):
    return {u.file: (u.split, u.fold, u.left_out) for u in manifest.utterances}


@pytest.mark.parametrize("source", ["split", "fold", "folders"])
def test_tied_and_dropped_recordings_get_their_set_of_the_split(read_rows, source):
    sets = {"Training": "train", "eval": "dev", "Test": "test"}
    reasons = {"clear": None, "tie": TIE, "odd": DROPPED}
    rows, expected = [], {}
    for name, split in sets.items():
        for kind, votes in VOTES.items():
            if source == "folders":
                rows.append([f"{name}/{kind}.wav", *votes])
            else:
                rows.append([f"{len(rows)}.wav", *votes, name])
            expected[rows[-1][0]] = (split, None, reasons[kind])
    header = f"file,{RATERS}" if source == "folders" else f"file,{RATERS},{source}"
    assert places(read_rows(header, rows, drop=["odd"])) == expected


@pytest.mark.parametrize("kind", ["tie", "odd"])
@pytest.mark.parametrize(
    ("cell", "split"), [("", None), ("spare", None), ("val", "dev"), ("test2", "test2")]
)
def test_a_set_that_no_usable_recording_has_is_no_error(read_rows, kind, cell, split):
    rows = [(*VOTES["clear"], "train"), (*VOTES["clear"], "test"), (*VOTES[kind], cell)]
    last = read_rows(f"{RATERS},split", rows, drop=["odd"] if kind == "odd" else []).utterances[-1]
    assert last.split == split
    assert (last.left_out == NO_SPLIT) == (split is None)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"exclude": [f"{kind}.flac" for kind in VOTES]}, EXCLUDED),
        ({"pattern": "{speaker}/*"}, STRAY),
        ({"layout": "speaker"}, NO_SPEAKER),
    ],
)
def test_every_filter_overrides_a_tie_and_a_dropped_label(read_rows, settings, reason):
    kept = [(f"{name}/{n}.wav", *VOTES["clear"]) for name in ("ann", "bob") for n in range(3)]
    filtered = [(f"{kind}.wav", *votes) for kind, votes in VOTES.items()]
    manifest = read_rows(f"file,{RATERS}", kept + filtered, drop=["odd"], **settings)
    assert manifest.left_out == {reason: ["clear.wav", "odd.wav", "tie.wav"]}
