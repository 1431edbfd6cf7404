import numpy as np
import pytest

from ser.audio import RATE
from ser.audio.read import read
from ser.audio.synthesis import VOWELS, vowel
from ser.features.pitch import track_pitch
from ser.features.roots import polynomial_roots
from ser.features.tracks import tracks


@pytest.mark.parametrize("name", VOWELS)
@pytest.mark.parametrize("tilt", [0.0, 1.0, 2.0])
def test_pitch_of_synthetic_vowels_is_within_one_percent(name, tilt):
    for hertz in np.geomspace(70, 550, 12):
        track = track_pitch(vowel(np.full(RATE // 2, hertz), VOWELS[name], tilt))
        np.testing.assert_allclose(track[5:-5], hertz, rtol=0.01)


def test_pitch_follows_a_glide_on_time():
    glide = np.geomspace(100, 300, RATE)
    np.testing.assert_allclose(
        track_pitch(vowel(glide, VOWELS["a"]))[5:-5], glide[80::160][5:-5], rtol=0.01
    )


def test_noise_is_unvoiced(random):
    assert not track_pitch(random.standard_normal(RATE, np.float32)).any()


@pytest.mark.parametrize("name", VOWELS)
@pytest.mark.parametrize("hertz", [90, 100, 110, 120, 130, 140])
def test_formants_of_synthetic_vowels_are_within_eight_percent(name, hertz):
    found = tracks(vowel(np.full(RATE // 2, float(hertz)), VOWELS[name])).formants
    np.testing.assert_allclose(np.nanmedian(found, axis=1), VOWELS[name], rtol=0.08)


@pytest.mark.parametrize("count", [0, 1, 17, 200])
def test_known_roots_are_found(random, count):
    pairs = random.uniform(0.6, 0.99, (count, 5)) * np.exp(
        0.55j * (np.arange(1, 6) + random.uniform(-0.4, 0.4, (count, 5)))
    )
    roots = np.hstack([pairs, pairs.conj(), random.uniform(0.1, 0.7, (count, 2)) * [1, -1]])
    polynomials = np.array([np.poly(row).real for row in roots]).reshape(count, 13)
    real, imaginary = polynomial_roots(np.ascontiguousarray(polynomials.T))
    distances = np.abs((real + 1j * imaginary).T[:, :, None] - roots[:, None, :])
    assert real.shape == (12, count)
    assert (distances.min(axis=1) < 1e-3).all()


def test_pitch_agrees_with_praat_on_emodb(shared_data):
    parselmouth = pytest.importorskip("parselmouth")
    ours, theirs = [], []
    for path in sorted((shared_data / "emodb" / "wav").glob("*.wav")):
        signal = read(path)
        praat = parselmouth.Sound(signal.astype(float), RATE).to_pitch_ac(
            0.01, 60, pitch_ceiling=600
        )
        theirs.append(praat.selected_array["frequency"])
        ours.append(track_pitch(signal)[(praat.xs() * 100).astype(int)])
    ours, theirs = np.concatenate(ours), np.concatenate(theirs)
    both = (ours > 0) & (theirs > 0)
    gross, agreement = (
        np.mean(abs(ours[both] / theirs[both] - 1) > 0.2),
        np.mean((ours > 0) == (theirs > 0)),
    )
    print(f"gross pitch errors {gross:.2%}, same voicing {agreement:.2%}")
    assert gross <= 0.03
    assert agreement >= 0.88
