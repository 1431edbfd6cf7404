"""Bytes from a pipe give the samples that they give as a file. The sound is synthetic."""

import io
import struct

import numpy as np
import pytest
import soundfile
from support import encode, speech

from ser.audio import RATE
from ser.audio.decode import open_sound
from ser.audio.live import ENCODINGS, RawFormat, open_stream
from ser.runtime.errors import AudioError

PCM = np.round(speech() * 2**15).astype("<i2")
SIGNAL = PCM / 2**15
LIST = b"LIST" + struct.pack("<I", 2_004) + b"INFO" + b"x" * 2_000


class Trickle(io.BytesIO):
    """A pipe on which a few bytes arrive at a time."""

    portion = 331

    def read1(self, size):
        return self.read(min(size, self.portion))


def assert_both_give(content, expected):
    with open_sound(content) as sound:
        np.testing.assert_array_equal(np.vstack(list(sound.blocks)).ravel(), expected)
    sound = open_stream(Trickle(content), None)
    assert sound.rate == RATE
    np.testing.assert_array_equal(np.vstack(list(sound.blocks)).ravel(), expected)


def wav(sound, length=None, *, bits=16, width=2, channels=1, tag=1):
    length = len(sound) if length is None else length
    frame = width * channels
    description = struct.pack("<IHHIIHH", 16, tag, channels, RATE, RATE * frame, frame, bits)
    start = b"RIFF" + struct.pack("<I", length + 36) + b"WAVEfmt " + description
    return start + b"data" + struct.pack("<I", length) + sound


def written(samples, subtype, form, endian=None):
    soundfile.write(content := io.BytesIO(), samples, RATE, subtype, endian, form)
    return content.getvalue()


@pytest.mark.parametrize("length", [None, 2**31])
@pytest.mark.parametrize("padding", ["sign", "zero"])
@pytest.mark.parametrize("low_byte", [0, 1])
def test_24_bits_in_4_bytes_as_arecord_writes_them(length, padding, low_byte):
    samples = (np.repeat(PCM, 2).astype("<i4") << 8) + low_byte
    words = samples if padding == "sign" else samples & 0xFFFFFF
    content = wav(words.tobytes(), length, bits=24, width=4, channels=2)
    assert_both_give(content, samples / 2**23)


def test_24_bits_in_the_high_3_of_4_bytes():
    loud_first = np.r_[20_000, PCM].astype("<i4")
    assert_both_give(wav((loud_first << 16).tobytes(), bits=24, width=4), loud_first / 2**15)


@pytest.mark.parametrize("length", [None, 8_000, 0, 0x7FFF0000])
@pytest.mark.parametrize("after", [b"", LIST, b"id3 \x0a\0\0\0ID3\x03" + bytes(6)])
def test_all_of_the_sound_is_read_and_no_chunk_after_it(length, after):
    assert_both_give(wav(PCM.tobytes(), length) + after, SIGNAL)


def test_quiet_mu_law_after_the_stated_end_is_not_taken_for_a_chunk():
    sound = b"mnopqrst" * 1_000
    raw = {"format": "RAW", "subtype": "ULAW", "samplerate": RATE, "channels": 1}
    expected, _ = soundfile.read(io.BytesIO(sound), **raw)
    assert_both_give(wav(sound, 800, bits=8, width=1, tag=7), expected)


@pytest.mark.parametrize("length", [None, 2**31])
def test_wavs_in_a_row(length):
    first = wav(PCM.tobytes(), length)
    assert_both_give(first + LIST + first + first, np.tile(SIGNAL, 3))
    other = wav(PCM.tobytes(), channels=2, width=2)
    with pytest.raises(AudioError, match="another format"):
        list(open_stream(Trickle(first + other), None).blocks)


@pytest.mark.parametrize("endian", ["BIG", "LITTLE"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("length", [None, b"\xff" * 4, bytes(4)])
def test_au_in_either_byte_order(endian, subtype, length):
    content = written(SIGNAL, subtype, "AU", endian)
    expected, _ = soundfile.read(io.BytesIO(content))
    assert_both_give(content[:8] + (length or content[8:12]) + content[12:], expected)


@pytest.mark.parametrize(("form", "endian"), [("WAV", "BIG"), ("RF64", None), ("WAVEX", None)])
def test_other_kinds_of_wav(form, endian):
    assert_both_give(written(PCM, "PCM_16", form, endian), SIGNAL)


@pytest.mark.parametrize(
    ("name", "codec", "named"),
    [
        ("a.webm", "libopus", "WebM"),
        ("a.ogg", "libopus", "Ogg"),
        ("a.m4a", "aac", "MP4"),
        ("a.aac", "aac", "AAC"),
        ("a.ts", "aac", "MPEG-TS"),
        ("a.mp3", "libmp3lame", "MP3"),
        ("untagged.mp3", "libmp3lame", "MP3"),
        ("a.mp2", "mp2", "MP3"),
        ("a.flac", "flac", "FLAC"),
        ("a.aiff", "pcm_s16be", "AIFF"),
        ("a.caf", "pcm_s16le", "CAF"),
        ("a.wav", "pcm_s16le", "WAV"),
        ("a.au", "pcm_s16be", "AU"),
    ],
)
def test_a_container_is_not_taken_for_raw_samples(tmp_path, name, codec, named):
    content = encode(tmp_path / name, SIGNAL, codec).read_bytes()
    if name == "untagged.mp3":
        content = content[content.index(b"\xff") :]
    pipe = Trickle(content)
    pipe.portion = 3
    with pytest.raises(AudioError, match=f"not raw samples.*{named}"):
        list(open_stream(pipe, RawFormat(RATE)).blocks)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_raw_samples_are_never_refused(random, encoding):
    noises = [random.normal(0, 10 ** random.uniform(-5, -1), 9_000) for _ in range(200)]
    contents = [written(noise, ENCODINGS[encoding], "RAW", "LITTLE") for noise in noises]
    # Silence, and steady sounds that start as a frame of MP3 or AAC, or a transport stream, does.
    steady = [b"\xff", b"\0", b"G", b"\xff\xfb\x94\x00", b"\xff\xf1\x50\x80\x20\x1f\xfc\x00"]
    contents += [period * 9_000 for period in steady]
    contents += [b"\xff\xfb\x90" + content[3:] for content in contents[:50]]
    width = {"s16le": 2, "f32le": 4}.get(encoding, 1)
    for content in contents:
        sound = open_stream(io.BytesIO(content), RawFormat(8_000, encoding))
        assert sum(len(block) for block in sound.blocks) == len(content) // width
