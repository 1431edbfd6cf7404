import numpy as np
import pytest
import scipy.stats
from support import speech

import ser
from ser.audio import RATE
from ser.audio.read import read
from ser.audio.speech import prepare
from ser.audio.synthesis import VOWELS, vowel
from ser.features import balance, contours, harmonics, spectrum
from ser.features.formants import track_weighted_formants
from ser.features.periods import harmonicity, perturbation
from ser.features.pitch import track_pitch
from ser.features.voice import NAMES, voice_features


def named(signal):
    return dict(zip(NAMES, voice_features(prepare(signal.astype(np.float32))), strict=True))


def pulses(periods, amplitudes):
    """Through one resonator, which has died away before the next pulse."""
    since = np.maximum(np.arange(int(periods.sum()))[:, None] - np.cumsum(periods), 0)
    signal = (np.exp(-since / 20) * np.sin(2 * np.pi * 700 * since / RATE)) @ amplitudes
    return signal.astype(np.float32)


@pytest.mark.parametrize(("jitter", "shimmer"), [(0, 0), (0.01, 0), (0, 0.05), (0.02, 0.08)])
def test_jitter_and_shimmer_are_those_that_were_put_in(random, jitter, shimmer):
    periods = 133.3 * (1 + jitter * random.normal(size=200))
    amplitudes = 1 + shimmer * random.normal(size=200)
    signal = pulses(periods, amplitudes)
    found = perturbation(signal, track_pitch(signal))
    decibels = np.abs(np.diff(20 * np.log10(amplitudes))).mean()
    assert found.jitter.mean() == pytest.approx(np.abs(np.diff(periods)).mean() / 133.3, abs=1e-3)
    assert found.rap.mean() == pytest.approx(np.abs(np.diff(periods, 2)).mean() / 400, abs=1e-3)
    assert found.shimmer.mean() == pytest.approx(decibels, abs=0.06)
    assert found.apq3.mean() == pytest.approx(np.abs(np.diff(amplitudes, 2)).mean() / 3, abs=4e-3)


@pytest.mark.parametrize("decibels", [5, 10, 20, 30])
@pytest.mark.parametrize("hertz", [97, 233])
def test_harmonicity_is_the_ratio_of_a_vowel_to_added_noise(random, decibels, hertz):
    clean = vowel(np.full(RATE, float(hertz)), VOWELS["a"])
    noisy = np.float32(clean + random.normal(0, clean.std() * 10 ** (-decibels / 20), RATE))
    assert np.median(harmonicity(noisy, track_pitch(noisy))) == pytest.approx(decibels, abs=2)


def test_voice_quality_agrees_with_praat_on_emodb(shared_data):
    parselmouth = pytest.importorskip("parselmouth")
    call, limits = parselmouth.praat.call, (0, 0, 1e-4, 0.02, 1.3)
    ours, theirs = [], []
    for path in sorted((shared_data / "emodb" / "wav").glob("*.wav"))[::4]:
        signal = prepare(read(path))
        values = dict(zip(NAMES, voice_features(signal), strict=True))
        ours.append([values[f"{n}_mean"] for n in ("jitter", "rap", "shimmer", "apq3")])
        ours[-1].append(harmonicity(signal, track_pitch(signal)).mean())
        sound = parselmouth.Sound(signal.astype(float), RATE)
        points = call(sound, "To PointProcess (periodic, cc)", 60, 600)
        theirs.append(
            [call(points, f"Get jitter ({kind})", *limits) for kind in ("local", "rap")]
            + [
                call([sound, points], f"Get shimmer ({k})", *limits, 1.6)
                for k in ("local_dB", "apq3")
            ]
            + [call(sound.to_harmonicity_cc(0.01, 60), "Get mean", 0, 0)]
        )
    for name, a, b in zip(
        ("jitter", "rap", "shimmer", "apq3", "hnr"),
        np.transpose(ours),
        np.transpose(theirs),
        strict=True,
    ):
        print(f"{name}: {a.mean():.4f}, Praat {b.mean():.4f}, r {np.corrcoef(a, b)[0, 1]:.2f}")
        assert np.corrcoef(a, b)[0, 1] > 0.8
        assert a.mean() == pytest.approx(b.mean(), rel=0.25)


@pytest.mark.parametrize("name", VOWELS)
def test_weighted_formants_hold_under_a_high_voice(random, name):
    for hertz in range(90, 261, 10):
        clean = vowel(np.full(RATE // 2, float(hertz)), VOWELS[name])
        signal = np.float32(clean + random.normal(0, clean.std() / 100, len(clean)))
        found = track_weighted_formants(signal, np.arange(5, 45))[:3]
        np.testing.assert_allclose(np.median(found, axis=1), VOWELS[name], rtol=0.06)


def test_harmonic_levels_of_known_harmonics(random):
    time, amplitudes = np.arange(RATE) / RATE, {1: 1, 2: 0.5, 3: 0.3, 4: 0.05, 13: 0.1}
    signal = sum(a * np.sin(2 * np.pi * 187.5 * n * time) for n, a in amplitudes.items())
    levels = harmonics.harmonic_levels(np.float32(signal / 20), np.arange(100), np.full(100, 187.5))
    np.testing.assert_allclose(np.median(levels[:3], axis=1), [6.02, 20, 20], atol=0.1)


def test_the_cepstral_peak_falls_as_a_voice_gets_breathy(random):
    clean = vowel(np.full(RATE, 120.0), VOWELS["a"])
    peaks = [
        named(clean + random.normal(0, clean.std() * n, RATE))["cpp_mean"] for n in (0.01, 0.1, 0.5)
    ]
    assert peaks[0] > peaks[1] + 2 > peaks[2] + 4


def test_the_balance_of_known_spectra():
    hertz = spectrum.FREQUENCIES
    flat, falling = np.ones(len(hertz)), 10 ** (-0.6 * hertz / 1_000)
    power = np.float32([flat, falling] * spectrum.emphasis_gain(spectrum.PRE_EMPHASIS))
    white, tilted = (
        dict(zip(balance.NAMES, frame, strict=True)) for frame in balance.spectral_balance(power).T
    )
    expected = dict(
        alpha_ratio=10 * np.log10(4_000 / 940),
        hammarberg=0,
        centroid=np.log2(3_719),
        spread=np.log2(7_344 / 12**0.5),
        skewness=0,
        flatness=0,
        entropy=np.log2(235),
        rolloff50=np.log2(3_719),
        slope_mid=0,
    )
    assert {name: white[name] for name in expected} == pytest.approx(expected, abs=0.02)
    for band in ("low", "mid", "high"):
        assert tilted[f"slope_{band}"] == pytest.approx(-6, abs=0.01)
    assert tilted["hammarberg"] == pytest.approx(6 * (2 - 0.0625), abs=0.01)
    assert tilted["skewness"] == pytest.approx(np.arcsinh(2), abs=0.02)  # an exponential's


def test_weighted_statistics_are_those_of_repeated_frames(random):
    contour, weights = random.normal(size=40), random.integers(1, 5, 40)
    found = dict(
        zip(contours.STATISTICS, contours.statistics(contour[None], weights)[0], strict=True)
    )
    values, time = np.repeat(contour, weights), np.repeat(np.linspace(-1, 1, 40), weights)
    expected = dict(
        mean=values.mean(),
        std=values.std(),
        skew=scipy.stats.skew(values),
        trend=np.polyfit(time, values, 1)[0],
        bend=np.polyfit(time, values, 2)[0],
    )
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("rate", [3, 6, 12])
def test_a_tremolo_shows_at_its_own_rate(rate):
    swing = 1 + 0.6 * np.sin(2 * np.pi * rate * np.arange(2 * RATE) / RATE)
    values = named(vowel(np.full(2 * RATE, 200.0), VOWELS["a"]) * swing)
    assert max(contours.MODULATION_HZ, key=lambda r: values[f"modulation_envelope2_{r}hz"]) == rate


def test_each_name_has_its_own_value():
    """An octave's rise, getting louder."""
    values = named(vowel(np.geomspace(110, 220, RATE), VOWELS["e"]) * np.linspace(0.3, 1, RATE))
    expected = dict(
        f0_median=30, f0_trend=6, f1_frequency_mean=530, f2_frequency_mean=1_840, outline_f0_5=4.8
    )
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.06)
    assert values["correlation_f0_loudness"] > 0.8
    assert values["f0_near30"] > 0.5 > 0.01 > values["f0_near48"]
    assert len(set(NAMES)) == len(NAMES)
    assert len(set(names := ser.feature_names("acoustic"))) == len(names)


def test_polarity_and_level_change_nothing():
    np.testing.assert_allclose(
        *(list(named(gain * speech()).values()) for gain in (1, -0.25)), rtol=1e-3, atol=1e-3
    )
