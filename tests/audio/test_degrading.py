"""The degraded copies that training learns from."""

import numpy as np
import pytest
from support import noise, speech, write_wav

from ser.audio import RATE
from ser.audio.degrade import CHANGES, VERSION, Degradation, parse_copy
from ser.audio.degrade.changes import changes_by_name, telephone
from ser.audio.degrade.recorded import Recorded
from ser.audio.degrade.rooms import reverberated, synthetic_response, without_delay
from ser.audio.speech import find_speech

SPEECH = speech("anger")
SPOKEN = SPEECH[find_speech(SPEECH)]


def decibels(signal, reference):
    return 20 * np.log10(signal.std() / reference.std())


def share_above(hertz, signal):
    power = np.abs(np.fft.rfft(signal)) ** 2
    return power[np.fft.rfftfreq(len(signal), 1 / RATE) > hertz].sum() / power.sum()


def recorded(tmp_path, sound):
    return Recorded.of({"digest": write_wav(tmp_path / "a.wav", sound, subtype="FLOAT")})


def test_a_telephone_copy_has_nothing_above_4_khz():
    assert share_above(4_000, telephone(SPEECH)) < 1e-7


@pytest.mark.parametrize(("name", "loudest", "faintest"), [("babble", 6, 24), ("noise", 10, 30)])
def test_backgrounds_lie_as_far_down_as_the_manual_says(random, name, loudest, faintest):
    change = changes_by_name()[name]
    below = [-decibels(change(SPEECH, random) - SPEECH, SPOKEN) for _ in range(100)]
    assert loudest <= min(below) < loudest + 2
    assert faintest - 2 < max(below) <= faintest


def test_synthetic_rooms_range_from_dry_to_a_hall(random):
    def reverberation_seconds(response):
        """By Schroeder's integration, from 10 to 25 dB down."""
        left = np.cumsum(response[::-1].astype(float) ** 2)[::-1]
        left_db = 10 * np.log10(left / left[200])
        return 4 * ((left_db > -25).sum() - (left_db > -10).sum()) / RATE

    seconds = [reverberation_seconds(synthetic_response(random)) for _ in range(100)]
    assert 0.1 < np.quantile(seconds, 0.05) < 0.3
    assert 1.3 < np.quantile(seconds, 0.95) < 2.5


def test_a_recorded_room_adds_its_echo_and_no_delay():
    response = np.zeros(RATE, np.float32)
    response[[3_000, 3_800]] = 1, 0.5
    expected = SPEECH + 0.5 * np.pad(SPEECH, (800, 0))[: len(SPEECH)]
    np.testing.assert_allclose(reverberated(SPEECH, without_delay(response)), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["babble", "noise"])
def test_half_of_the_backgrounds_are_the_users(tmp_path, random, name):
    whistle = np.sin(2 * np.pi * 7_500 * np.arange(RATE) / RATE) / 2
    change = changes_by_name(backgrounds=recorded(tmp_path, whistle))[name]
    theirs = [share_above(7_400, change(SPEECH, random) - SPEECH) > 0.9 for _ in range(200)]
    assert np.mean(theirs) == pytest.approx(0.5, abs=0.1)


def test_half_of_the_rooms_are_the_users(tmp_path, random):
    anechoic = np.eye(RATE // 10)[500] / 2
    room = changes_by_name(rooms=recorded(tmp_path, anechoic))["room"]
    dry = [np.corrcoef(room(SPEECH, random), SPEECH)[0, 1] > 0.999 for _ in range(200)]
    assert np.mean(dry) == pytest.approx(0.5, abs=0.1)


def test_every_step_is_taken_and_each_choice_equally_often():
    degrade, speeds = Degradation("slower/faster/faster+telephone"), []
    for gain in np.linspace(0.5, 1, 150, dtype=np.float32):
        copy = degrade(gain * SPEECH)
        assert share_above(4_100, copy) < 1e-6
        speeds.append(round(len(SPOKEN) / len(copy[find_speech(copy)]), 1))
    assert set(speeds) == {0.9, 1.1}
    assert speeds.count(1.1) / 150 == pytest.approx(2 / 3, abs=0.1)


def test_a_recording_always_gets_the_same_copy():
    first, second = (Degradation("room+babble")(SPEECH.copy()) for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_a_copy_keeps_no_more_background_than_prediction_would(random):
    """Trimming alone keeps all of a restless background, which training would then rely on."""
    swelling = noise(random, 4, 0.1 * SPEECH.std()) * (1 + np.sin(np.arange(4 * RATE) / 700)) ** 2
    recording = (np.pad(SPEECH, (RATE, 3 * RATE - len(SPEECH))) + swelling).astype(np.float32)
    assert len(recording[find_speech(recording)]) > 3 * RATE
    assert len(SPOKEN) <= len(Degradation("telephone")(recording)) < len(SPOKEN) + 0.6 * RATE


def test_no_copy_is_the_original():
    degrade = Degradation("none/none/none/telephone")
    for gain in np.linspace(0.5, 1, 20, dtype=np.float32):
        assert share_above(4_100, degrade(gain * SPEECH)) < 1e-6


def test_a_change_to_the_copies_comes_with_a_new_version():
    """Or else stored features of the old copies would be served."""
    time = np.arange(RATE // 2)
    probe = ((time % 100 - 50) * (time % 2_000) / 2**18).astype(np.float32)
    changes = changes_by_name()
    copies = [changes[name](probe, np.random.default_rng(0)) for name in CHANGES]
    roughness = [np.abs(np.diff(copy)).sum() for copy in copies]
    assert VERSION == 3
    assert roughness == pytest.approx([3818.3, 66.1, 92.32, 110.1, 93.36, 86.05, 60.01], rel=1e-3)


def test_a_copy_may_be_typed_loosely_and_a_slip_is_named():
    assert parse_copy(" Room + babble / NONE") == "room+babble/none"
    with pytest.raises(ValueError, match=r"'rooms' is not known.*room"):
        parse_copy("rooms+noise")
    for text in ("room+", "room babble"):
        with pytest.raises(ValueError, match="between its changes"):
            parse_copy(text)
    with pytest.raises(ValueError, match="leave it empty"):
        parse_copy("none")
