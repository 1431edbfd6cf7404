import numpy as np
import pytest
from support import speech

from ser.audio import RATE
from ser.audio.degrade import DEGRADATIONS
from ser.audio.segment import LONGEST_SECONDS, segments
from ser.audio.sound import sound_from_array
from ser.audio.speech import LEVEL, could_be_speech, prepare
from ser.runtime.errors import AudioError


def noise(random, seconds, level, colour=0):
    size = int(seconds * RATE)
    hertz = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 20)
    shaped = np.fft.irfft(np.fft.rfft(random.normal(size=size)) / hertz ** (colour / 2), size)
    return (level * shaped / shaped.std()).astype(np.float32)


@pytest.mark.parametrize("level", [0, 1e-4, 3e-3])
def test_padding_and_gain_leave_prepared_speech_as_it_was(random, level):
    plain = prepare(speech())
    padded = np.r_[noise(random, 1.5, level), speech(), noise(random, 1.5, level)]
    np.testing.assert_allclose(prepare(padded / 10), plain, atol=1e-6)
    assert plain.std() == pytest.approx(LEVEL)
    assert len(speech()) - 0.3 * RATE < len(plain) <= len(speech()) - 0.19 * RATE


@pytest.mark.parametrize(
    ("signal", "reason"), [(np.zeros(RATE), "silent"), (np.ones(80), "too short")]
)
def test_nothing_to_analyse(signal, reason):
    with pytest.raises(AudioError, match=reason):
        prepare(signal.astype(np.float32))


def test_only_speech_could_be_speech(random):
    tone = np.sin(np.arange(2 * RATE, dtype=np.float32) * 0.1)
    hush = np.zeros(RATE, np.float32)
    others = [hush, tone, np.r_[hush, tone, hush], speech()[: RATE // 4]]
    others += [noise(random, seconds, 0.1, colour) for colour in (0, 1, 2) for seconds in (1, 10)]
    assert [could_be_speech(signal) for signal in others] == [False] * len(others)
    assert could_be_speech(speech())
    assert could_be_speech(
        speech() + noise(random, len(speech()) / RATE + 1, 0.03)[: len(speech())]
    )


def test_a_telephone_copy_has_nothing_above_4_khz():
    power = np.abs(np.fft.rfft(DEGRADATIONS["telephone"](speech("anger")))) ** 2
    assert power[len(power) // 2 :].sum() < 1e-7 * power.sum()


@pytest.mark.parametrize("hiss", [0, 1e-3])
def test_every_utterance_of_a_long_stream_is_found_once(random, hiss):
    parts, starts = [], []
    for seed in range(70):
        parts.append(np.zeros(int(random.uniform(0.6, 2) * RATE)))
        starts.append(sum(map(len, parts)) / RATE)
        parts.append(speech(seed=seed) * random.uniform(0.2, 1))
    signal = np.concatenate(parts)
    signal += random.normal(0, hiss, len(signal))
    *found, whole = segments(sound_from_array(signal, RATE), per_channel=False, pause=0.5)
    np.testing.assert_allclose([one.start for one in found], starts, atol=0.2)
    assert (whole.end, len(whole.signal)) == (len(signal) / RATE, 0)


def test_speech_without_pauses_is_cut_into_utterances_with_nothing_lost():
    signal = np.concatenate([speech(seed=seed) for seed in range(10)] * 9)
    *found, whole = segments(sound_from_array(signal, RATE), per_channel=False, pause=0.5)
    assert max(one.end - one.start for one in found) <= LONGEST_SECONDS
    assert sum(one.end - one.start for one in found) == pytest.approx(whole.end, abs=0.3)


def test_a_muted_stretch_does_not_turn_rumble_into_speech(random):
    talk = np.concatenate([np.pad(speech(seed=seed), 12_000) for seed in range(12)])
    talk += noise(random, len(talk) / RATE + 1, 0.005, colour=2)[: len(talk)]
    signal = np.r_[np.zeros(6 * RATE), talk]
    found = segments(sound_from_array(signal, RATE), per_channel=False, pause=0.5)
    lengths = [one.end - one.start for one in found if could_be_speech(one.signal)]
    assert len(lengths) >= 12
    assert sum(lengths) < 0.65 * len(talk) / RATE


def test_crosstalk_is_dropped_but_a_quiet_interruption_is_not():
    loud = np.concatenate([np.pad(speech(seed=seed), 12_000) for seed in range(8)])
    quiet = loud / 50
    interruption = speech("sadness", 3) / 12
    quiet[12_000:][: len(interruption)] += interruption
    found = segments(sound_from_array(np.c_[loud, quiet], RATE), per_channel=True, pause=0.5)
    assert sorted(one.channel for one in found if not one.whole) == [1] * 8 + [2]
