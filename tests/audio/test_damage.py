"""Seeded damage to synthetic recordings."""

import av
import numpy as np
import pytest
import scipy.signal
import soundfile
from support import EMOTIONS, encode, speech, write_wav

from ser.audio import RATE
from ser.audio.decode import open_sound
from ser.audio.read import read, utterance
from ser.runtime.errors import AudioError

SIGNAL = np.concatenate([speech(emotion, 1, n) for n, emotion in enumerate(EMOTIONS * 2)])
FORMATS = [
    ("a.aac", "aac"),
    ("a.m4a", "aac"),
    ("a.m4a", "alac"),
    ("a.mp3", "libmp3lame"),
    ("a.ac3", "ac3"),
    ("a.flac", "flac"),
]


def decoded(content):
    with open_sound(bytes(content)) as sound:
        return utterance(sound)


def delay_seconds(signal, clean):
    """How much later than in `clean` its last stretch comes."""
    start = len(clean) - 3 * RATE // 2
    match = scipy.signal.correlate(signal[start - RATE :], clean[start : start + RATE], "valid")
    return (match.argmax() - RATE) / RATE


@pytest.mark.parametrize(("name", "codec"), FORMATS)
def test_a_few_damaged_bytes_leave_later_speech_at_its_time(tmp_path, random, name, codec):
    content = encode(tmp_path / name, SIGNAL, codec, 44_100).read_bytes()
    clean = decoded(content)
    for _ in range(12):
        damaged = bytearray(content)
        for place in random.integers(len(content) // 5, len(content) // 2, 2):
            damaged[place : place + 8] = random.bytes(8)
        signal = decoded(damaged)
        # Where the container has no timestamps, the loss is judged by its bytes.
        assert abs(delay_seconds(signal, clean)) < (0.05 if name == "a.aac" else 0.002)
        assert np.abs(signal).max() < 10


@pytest.mark.parametrize(("name", "codec"), FORMATS)
def test_much_damage_is_reported(tmp_path, random, name, codec):
    content = bytearray(encode(tmp_path / name, SIGNAL, codec, 44_100).read_bytes())
    fifth = len(content) // 5
    content[fifth : 2 * fifth] = random.bytes(fifth)
    with pytest.raises(AudioError, match="damaged"):
        decoded(content)


def remux(source, path, options):
    with av.open(str(source)) as reader, av.open(str(path), "w", options=options) as writer:
        stream = writer.add_stream_from_template(reader.streams.audio[0], opaque=True)
        for packet in reader.demux():
            if packet.size:
                packet.stream = stream
                writer.mux(packet)
    return path


@pytest.mark.parametrize("name", ["a.aac", "a.m4a"])
def test_a_partial_last_frame_loses_only_that_frame(tmp_path, name):
    source = encode(tmp_path / "source.m4a", SIGNAL, "aac")
    options = {"movflags": "faststart"} if name == "a.m4a" else {}
    content = remux(source, tmp_path / name, options).read_bytes()
    clean = decoded(content)
    for missing in range(1, 400, 23):
        signal = decoded(content[:-missing])
        assert len(signal) >= len(clean) - 3 * 1_024
        np.testing.assert_allclose(signal[:-4_096], clean[: len(signal) - 4_096], atol=1e-3)


def test_a_damaged_timestamp_moves_nothing(tmp_path):
    path = encode(tmp_path / "a.webm", SIGNAL, "libopus", 48_000)
    content = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        packet = list(container.demux())[50]
        content[content.index(bytes(packet)) - 3] += 40  # ten seconds later
    np.testing.assert_array_equal(decoded(content), read(path))


def test_a_tag_at_a_splice_is_no_damage(tmp_path, random):
    content = encode(tmp_path / "a.aac", SIGNAL, "aac").read_bytes()
    tag = b"ID3\x03\0\0\0\x01\0\0" + random.bytes(2**14)
    assert len(decoded(content + tag + content)) == 2 * len(decoded(content))


def test_a_padded_mp3_of_variable_rate_is_not_cut_short(tmp_path):
    path = tmp_path / "a.mp3"
    soundfile.write(path, np.pad(SIGNAL, RATE), RATE, compression_level=0, bitrate_mode="VARIABLE")
    assert len(decoded(path.read_bytes() + bytes(100_000))) >= len(read(path))


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_a_few_samples_that_are_no_sound_are_silence(tmp_path, bad):
    spoilt, silenced = SIGNAL.copy(), SIGNAL.copy()
    spoilt[[0, 9_000, 9_001]], silenced[[0, 9_000, 9_001]] = bad, 0
    np.testing.assert_array_equal(
        read(write_wav(tmp_path / "a.wav", spoilt, subtype="FLOAT")),
        read(write_wav(tmp_path / "b.wav", silenced, subtype="FLOAT")),
    )
