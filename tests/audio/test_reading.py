import struct

import numpy as np
import pytest
import scipy.io.wavfile
import soundfile
import soxr
from support import encode, speech, write_wav

import ser
from ser.audio import RATE
from ser.audio.decode import open_sound
from ser.audio.read import read, read_spans
from ser.runtime import limits
from ser.runtime.errors import AudioError

SIGNAL = np.round(speech() * 32768) / 32768


def similarity(a, b):
    """The normalised cross-correlation's peak, since codecs add delay."""
    size = len(a) + len(b)
    lags = np.fft.irfft(np.fft.rfft(a, size) * np.fft.rfft(b, size).conj())
    return lags.max() / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_lossless_containers_give_the_same_features(tmp_path, rate):
    pcm = np.round(soxr.resample(SIGNAL, RATE, rate) * 32768).astype(np.int16)
    expected = ser.extract_features(write_wav(tmp_path / "a.wav", pcm, rate))
    for name, subtype in [("b.flac", "PCM_24"), ("c.aiff", "PCM_16"), ("d é 声.WAV", "PCM_32")]:
        path = write_wav(tmp_path / name, pcm, rate, subtype)
        np.testing.assert_array_equal(ser.extract_features(path), expected)
    for samples in (
        pcm,
        pcm.astype(np.int64),
        pcm.astype(np.int32) << 16,
        pcm / 32768,
        np.stack([pcm, pcm]),
    ):
        np.testing.assert_array_equal(ser.extract_features(samples, rate), expected)


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "alac"), ("a.avi", "pcm_s16le")])
def test_both_decoders_give_the_same_samples(tmp_path, name, codec):
    path = encode(tmp_path / name, SIGNAL, codec, video=name.endswith("avi"))
    np.testing.assert_array_equal(read(path), read(write_wav(tmp_path / "a.wav", SIGNAL)))


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp3", "libmp3lame", 44_100),
        ("a.opus", "libopus", 48_000),
        ("a.webm", "libopus", 48_000),
        ("a.m4a", "aac", 22_050),
        ("a.mp4", "aac", 48_000),
    ],
)
def test_lossy_formats(tmp_path, name, codec, rate):
    path = encode(tmp_path / name, SIGNAL, codec, rate, video=name.endswith("mp4"))
    assert similarity(read(path), SIGNAL) > 0.95


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        ("a.ogg", "VORBIS"),
        *(("a.wav", s) for s in ("ULAW", "ALAW", "PCM_U8", "IMA_ADPCM", "DOUBLE")),
    ],
)
def test_other_encodings(tmp_path, name, subtype):
    assert similarity(read(write_wav(tmp_path / name, SIGNAL, RATE, subtype)), SIGNAL) > 0.98


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_unusual_wavs_decode_as_scipy_decodes_them(shared_data):
    paths = [
        path for path in (shared_data / "wav-formats").glob("*.wav") if "ulaw" not in path.name
    ]
    assert len(paths) == 13
    for path in paths:
        rate, expected = scipy.io.wavfile.read(path)
        if expected.dtype.kind != "f":
            expected = expected / 2 ** (8 * expected.itemsize - 1) - (expected.dtype.kind == "u")
        with open_sound(path) as sound:
            assert sound.rate == rate
            np.testing.assert_allclose(
                np.vstack(list(sound.blocks)).ravel(), expected.ravel(), atol=1e-6
            )


@pytest.mark.parametrize("length", [0, 0xFFFFFFFF])
def test_a_wav_that_never_got_its_length_is_read_whole(tmp_path, length):
    path = write_wav(tmp_path / "a.wav", SIGNAL)
    expected, content = read(path), bytearray(path.read_bytes())
    content[4:8] = content[40:44] = struct.pack("<I", length)
    path.write_bytes(content)
    np.testing.assert_array_equal(read(path), expected)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.rf64", "a.aiff"])
def test_a_file_cut_short_is_reported(tmp_path, name):
    path = write_wav(tmp_path / name, SIGNAL)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(AudioError, match="cut short"):
        read(path)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_many_samples_that_are_no_sound_are_refused(tmp_path, bad):
    spoilt = np.r_[SIGNAL, np.full(RATE // 2, bad), SIGNAL]
    with pytest.raises(AudioError, match="damaged"):
        read(write_wav(tmp_path / "a.wav", spoilt, subtype="FLOAT"))


def test_offset_and_opposite_phase_change_nothing(tmp_path):
    signal = soxr.resample(SIGNAL, RATE, 48_000)
    plain, shifted, opposed = (
        read(write_wav(tmp_path / "a.wav", samples, 48_000, "FLOAT"))
        for samples in (signal, signal + 0.3, np.c_[signal, -signal])
    )
    np.testing.assert_allclose(shifted, plain, atol=1e-6)
    np.testing.assert_allclose(opposed, plain, atol=1e-6)


@pytest.mark.parametrize(("channels", "ratio"), [(2, 1), (4, 1), (6, 5), (8, 5)])
def test_the_centre_of_surround_sound_counts_most(tmp_path, random, channels, ratio):
    samples = random.normal(0, 0.1, (4 * RATE, channels))
    mix = read(write_wav(tmp_path / "a.wav", samples, subtype="FLOAT"))
    weights = np.linalg.lstsq(samples, mix)[0]
    assert weights.max() / weights[0] == pytest.approx(ratio, rel=0.01)
    assert ratio == 1 or weights.argmax() == 2


def test_spans_are_cut_exactly_across_blocks(tmp_path, random):
    path = write_wav(tmp_path / "a.wav", random.uniform(-0.5, 0.5, 100 * RATE))
    whole = read(path)
    spans = [(None, 1), (0.5, 65), (2, 3), (70, 71), (99, None), (99.5, 105), (101, 102)]
    *parts, overshot, beyond = read_spans(path, spans)
    for (start, end), part in zip(spans, parts, strict=False):
        np.testing.assert_array_equal(part, whole[int((start or 0) * RATE) : end and end * RATE])
    assert "past the end" in str(overshot)
    assert "past the end" in str(beyond)


def test_an_endless_utterance_is_refused_without_being_held(tmp_path):
    # At one sample a second, this small file would resample to 64 GB.
    soundfile.write(tmp_path / "a.wav", np.zeros(10**6), 1)
    with pytest.raises(AudioError, match=f"{limits.UTTERANCE_SECONDS} s"):
        read(tmp_path / "a.wav")


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.webm", "libopus")])
def test_a_lossy_file_that_states_its_length_is_checked_against_it(tmp_path, name, codec):
    path = encode(tmp_path / name, np.tile(SIGNAL, 3), codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(AudioError, match="cut short"):
        read(path)


def test_padding_or_a_splice_does_not_lose_an_mp3(tmp_path):
    path = encode(tmp_path / "a.mp3", SIGNAL, "libmp3lame")
    path.write_bytes(path.read_bytes() * 2 + bytes(1_024))
    assert len(read(path)) == pytest.approx(2 * len(SIGNAL), rel=0.1)


def test_sound_after_a_wavs_stated_end_is_read_but_a_tag_is_not(tmp_path):
    path = write_wav(tmp_path / "a.wav", SIGNAL)
    content, expected = path.read_bytes(), read(path)
    stale = content[:40] + struct.pack("<I", 8_000) + content[44:]
    for changed in (stale, content + b"LIST" + struct.pack("<I", 4_000) + bytes(4_000)):
        path.write_bytes(changed)
        np.testing.assert_array_equal(read(path), expected)


def test_a_tag_in_another_encoding_does_no_harm(tmp_path):
    path = encode(tmp_path / "a.webm", SIGNAL, "libopus", 48_000)
    expected = read(path)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf").replace(b"Lavc", b"L\xe4vc"))
    np.testing.assert_array_equal(read(path), expected)
