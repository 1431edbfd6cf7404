from collections import Counter

import librosa
import numpy as np
import pytest
import scipy.fft
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st
from support import speech

import ser
from ser.audio import RATE
from ser.audio.speech import prepare
from ser.audio.synthesis import VOWELS, vowel
from ser.features import spectrum
from ser.features.functionals import DESCRIPTOR, describe, running_median
from ser.features.supervector import cepstral_frames
from ser.runtime.errors import AudioError


def named(signal):
    return dict(zip(ser.feature_names(), ser.extract_features(signal, RATE), strict=True))


def test_the_families_of_table_1():
    names = ser.feature_names()
    families = Counter(name.split("_")[0].rstrip("0123456789") for name in set(names))
    assert families == dict(energy=80, pitch=25, zcr=18, duration=9, formant=120, mfcc=156)


def test_a_descriptor_worked_by_hand():
    values = dict(zip(DESCRIPTOR, describe(np.array([[1.0, 2, 4, 9]]))[0], strict=True))
    expected = dict(max=9, min=1, mean=4, median=3, std=9.5**0.5, range=8)
    expected |= dict(
        delta_max=5, delta_median=2, delta2_min=1, delta2_mean=2, flux=2 / 3, flux2=0.5
    )
    assert {name: values[name] for name in expected} == pytest.approx(expected)


def test_no_difference_is_taken_across_a_gap():
    values = describe(np.array([[1.0, 2, 50, 52]]), np.array([True, False, True]))[0]
    assert values[DESCRIPTOR.index("delta_max")] == 2
    assert values[DESCRIPTOR.index("delta2_range")] == 0


def test_running_median_is_scipys(random):
    rows = random.normal(size=(3, 40))
    expected = scipy.ndimage.median_filter(rows, (1, 5), mode="nearest")
    np.testing.assert_allclose(running_median(rows), expected, rtol=1e-6)


def test_each_name_has_its_own_value():
    """Two vowels, 0.6 s rising and 0.4 s falling by an octave a second, around 0.2 s of hiss."""
    rising = vowel(110 * 2 ** (np.arange(9_600) / RATE), VOWELS["a"])
    falling = vowel(220 * 2 ** (-np.arange(6_400) / RATE), VOWELS["a"])
    values = named(np.r_[rising, np.random.default_rng(0).normal(0, 0.02, 3_200), falling])
    expected = {
        "pitch_min": 24,
        "pitch_max": 36,
        "pitch_rise_max": 12,
        "pitch_fall_mean": 12,
        "duration_voiced_frames": 100,
        "duration_voiced_segments": 2,
        "duration_longest_voiced": 0.6,
        "duration_speech_rate": 2 / 1.2,
        "zcr_max": 0.52,
        "formant1_frequency_median": 730,
        "formant2_frequency_median": 1_090,
        "formant3_frequency_median": 2_440,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.06)
    assert values["duration_longest_unvoiced"] == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(("hertz", "band"), [(250, "low"), (1_000, "mid"), (4_000, "high")])
def test_a_tone_stands_out_in_its_own_band(hertz, band):
    values = named(np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE))
    levels = {name: values[f"energy_{name}_median"] for name in ("low", "mid", "high")}
    assert levels.pop(band) > 15 + max(levels.values())  # the window leaks into the others


def test_cepstra_are_those_of_librosas_spectrogram_and_filters():
    signal = prepare(speech())
    emphasised = np.pad(np.r_[0, signal[1:] - 0.97 * signal[:-1]], 176)
    stft = librosa.stft(
        emphasised, n_fft=512, hop_length=160, win_length=400, window=np.hamming(400), center=False
    )
    filters = librosa.filters.mel(
        sr=RATE, n_fft=512, n_mels=26, fmin=20, fmax=7_400, htk=True, norm=None
    )
    mel = filters @ (np.abs(stft) ** 2 + spectrum.NOISE_FLOOR[:, None])
    expected = scipy.fft.dct(np.log(mel), axis=0, norm="ortho")[:13].T
    # librosa's triangles have the same corners, and are straight in hertz as ours are.
    np.testing.assert_allclose(
        spectrum.cepstra(spectrum.power_spectra(signal), first=0), expected, atol=2e-3
    )


def test_frames_have_42_values_with_librosas_deltas():
    frames = cepstral_frames(prepare(speech()))
    assert frames.shape[1] == 42
    np.testing.assert_allclose(frames[:, :14].mean(axis=0), 0, atol=1e-4)
    expected = librosa.feature.delta(frames[:, :28], width=5, axis=0, mode="nearest")
    np.testing.assert_allclose(frames[:, 14:], expected, atol=1e-4)


@given(
    st.integers(0, 2**32 - 1), st.integers(1, 9_000), st.sampled_from(range(5)), st.floats(-5, 5)
)
def test_any_signal_gives_finite_features_or_a_reason(seed, length, kind, decades):
    random, time = np.random.default_rng(seed), np.arange(length)
    signal = [
        random.normal(size=length),
        np.sin(time * random.uniform(0, np.pi)),
        np.sign(np.sin(time * random.uniform(0, 0.3))),
        random.uniform(size=length) < 0.002,
        time > length / 2,
    ][kind] * 10**decades
    try:
        assert np.isfinite(ser.extract_features(signal, RATE, config="acoustic")).all()
    except AudioError as error:
        assert str(error).startswith(("too short", "silent"))
