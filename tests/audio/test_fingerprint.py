import numpy as np
import pytest
from support import encode, speech

from ser.audio.degrade.changes import mixed, telephone
from ser.audio.fingerprint import duplicate_pairs, fingerprint
from ser.audio.read import read
from ser.audio.speech import prepare

TAKES = [speech("neutral", voice, seed) for voice in (0, 3) for seed in range(6)]


def pairs(signals):
    return {
        tuple(sorted(pair)) for pair in duplicate_pairs([fingerprint(prepare(x)) for x in signals])
    }


@pytest.mark.parametrize(
    "change",
    [
        lambda x, _: 0.7 * x,
        lambda x, _: np.pad(x, (7_777, 3_000)),
        lambda x, _: x[len(x) // 4 + 3 : -len(x) // 5],
        lambda x, _: telephone(x),
        lambda x, _: mixed(x, np.random.default_rng(0).standard_normal(len(x), np.float32), 25),
        lambda x, folder: read(encode(folder / "a.mp3", x, "libmp3lame")),
        lambda x, folder: read(encode(folder / "a.ogg", x, "libopus", 48_000)),
    ],
)
def test_a_changed_copy_is_found_and_no_other_take(tmp_path, change):
    changed = [change(TAKES[n], tmp_path) for n in (2, 9)]
    assert pairs([*TAKES, *changed]) == {(2, 12), (9, 13)}


def test_a_short_shared_jingle_makes_no_copy():
    assert not pairs([np.r_[TAKES[0][:10_000], x, y] for x, y in (TAKES[1:3], TAKES[3:5])])


def test_real_takes_of_one_sentence_are_no_copies(shared_data):
    files = [*shared_data.glob("emodb/wav/*.wav"), *shared_data.glob("ravdess/*07/*.flac")]
    found = [{files[n].stem for n in pair} for pair in pairs(map(read, files))]
    assert found == [{"03-01-03-01-02-01-07", "03-01-03-01-02-02-07"}]  # the same samples
