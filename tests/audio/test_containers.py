"""Containers as recorders write them, on synthetic sound."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from support import encode, speech, write_wav
from threadpoolctl import threadpool_limits

import ser
from ser.audio.decode import open_sound
from ser.audio.read import read
from ser.runtime.errors import AudioError

SIGNAL = np.resize(speech(), 48_000)


def mux(path, *tracks):
    """Each track is a list of start times, at each of which it has one second of sound."""
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("pcm_s16le", rate=16_000, layout="mono") for _ in tracks]
        for stream, starts in zip(streams, tracks, strict=True):
            for start in starts:
                samples = (SIGNAL[None, :16_000] * 32_767).astype(np.int16)
                frame = av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")
                frame.sample_rate, frame.time_base = 16_000, Fraction(1, 16_000)
                frame.pts = 16_000 * start
                container.mux(stream.encode(frame))
    return path


def test_each_track_is_a_channel_and_keeps_its_times(tmp_path):
    with open_sound(mux(tmp_path / "a.mkv", [0, 1, 40], [5])) as sound:
        seconds = np.vstack(list(sound.blocks)).reshape(41, 16_000, 2)
    heard = [np.flatnonzero(channel).tolist() for channel in seconds.any(axis=1).T]
    assert heard == [[0, 1, 40], [5]]


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.mp4", "a.caf", "a.sph", "a.au"])
def test_a_file_that_is_cut_short_says_so(tmp_path, name):
    if name[2:] in ("caf", "sph", "au"):
        form = {"a.sph": "NIST"}.get(name)
        soundfile.write(path := tmp_path / name, SIGNAL, 16_000, "PCM_16", format=form)
    else:
        path = encode(tmp_path / name, SIGNAL, "aac", video=True)
    assert len(read(path)) == pytest.approx(48_000, abs=3_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 95 // 100])
    with pytest.raises(AudioError, match="cut short"):
        read(path)


@pytest.mark.parametrize(
    ("suffix", "subtype"), [("ul", "ULAW"), ("ALAW", "ALAW"), ("sln", "PCM_16")]
)
def test_telephone_files_are_at_8_khz(tmp_path, suffix, subtype):
    soundfile.write(raw := io.BytesIO(), SIGNAL, 8_000, subtype, "LITTLE", "RAW")
    (tmp_path / f"a.{suffix}").write_bytes(raw.getvalue())
    expected = read(write_wav(tmp_path / "a.wav", SIGNAL, 8_000, subtype))
    np.testing.assert_allclose(read(tmp_path / f"a.{suffix}"), expected, atol=1e-6)


def test_a_rate_that_changes_midway(tmp_path):
    parts = (
        encode(tmp_path / "a.mp2", SIGNAL, "mp2", rate).read_bytes() for rate in (32_000, 44_100)
    )
    (tmp_path / "both.mp2").write_bytes(b"".join(parts))
    assert len(read(tmp_path / "both.mp2")) == pytest.approx(96_000, abs=2_000)


@pytest.mark.parametrize("length", [0x7FFFEFFF, 0x7FFF0000, 0x7FFFFFD3, 0xFFFFFFF7])
def test_placeholder_lengths(tmp_path, length):
    content = write_wav(tmp_path / "a.wav", SIGNAL).read_bytes()
    (tmp_path / "a.wav").write_bytes(content[:40] + length.to_bytes(4, "little") + content[44:])
    assert len(read(tmp_path / "a.wav")) == 48_000


def test_the_apis_features_do_not_depend_on_the_threads_of_blas():
    def features(threads):
        with threadpool_limits(threads):
            return ser.extract_features(np.tile(SIGNAL, 3), 16_000)

    np.testing.assert_array_equal(features(1), features(4))
