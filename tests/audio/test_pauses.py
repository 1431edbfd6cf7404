"""Codecs that send little or nothing in a pause. The frames are synthetic."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest
from support import encode, speech

from ser.audio import RATE
from ser.audio.read import read
from ser.runtime.errors import AudioError

# The signature, the header and size of a speech frame, and the header of a comfort-noise frame.
NARROW = (b"#!AMR\n", 0x3C, 32, 0x44)
WIDE = (b"#!AMR-WB\n", 0x14, 33, 0x4C)
NO_DATA = b"\x7c"


def sounding_seconds(signal):
    """For each second, whether its middle has sound."""
    seconds = signal[: len(signal) // RATE * RATE].reshape(-1, RATE)
    return (seconds[:, 2_000:-2_000].std(axis=1) > 1e-6).tolist()


def amr_frames(kind, random):
    """A second each: a pause, sound, a pause, sound, a pause."""
    _, header, size, noise_header = kind
    pause = ([bytes([noise_header]) + bytes(5)] + [NO_DATA] * 9) * 5
    sound = [bytes([header]) + random.bytes(size - 1) for _ in range(50)]
    return pause + sound + pause + sound + pause


def mux(path, source, packets, time_base):
    """`packets` are bytes with their timestamps, in the codec of the stream `source`."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream_from_template(source, opaque=True)
        for content, pts, duration in packets:
            packet = av.Packet(content)
            packet.stream, packet.time_base = stream, time_base
            packet.pts, packet.dts, packet.duration = pts, pts, duration
            container.mux(packet)
    return path


@pytest.mark.parametrize("kind", [NARROW, WIDE], ids=["narrow", "wide"])
@pytest.mark.parametrize("suffix", ["amr", "3gp"])
def test_amr_keeps_its_pauses(tmp_path, random, kind, suffix):
    frames = amr_frames(kind, random)
    path = tmp_path / "a.amr"
    path.write_bytes(kind[0] + b"".join(frames))
    if suffix == "3gp":
        with av.open(str(path)) as source:
            packets = [(frame, n, 1) for n, frame in enumerate(frames)]
            path = mux(tmp_path / "a.3gp", source.streams.audio[0], packets, Fraction(1, 50))
    signal = read(path)
    assert len(signal) == 5 * RATE
    assert sounding_seconds(signal) == [False, True, False, True, False]


def test_amr_goes_on_after_a_damaged_header_but_not_after_many(tmp_path, random):
    frames = amr_frames(NARROW, random)
    frames[70] = b"\xff" + frames[70][1:]
    path = tmp_path / "a.amr"
    path.write_bytes(NARROW[0] + b"".join(frames))
    assert len(read(path)) == 5 * RATE
    frames[50:100] = [random.bytes(1_600)]
    path.write_bytes(NARROW[0] + b"".join(frames))
    with pytest.raises(AudioError, match="damaged"):
        read(path)


def test_g729_keeps_its_comfort_noise(tmp_path, random):
    """In the ITU's bitstream format, where each bit is a word."""

    def frame(bits):
        words = [0x6B21, bits, *random.choice([0x7F, 0x81], bits)]
        return np.array(words, "<u2").tobytes()

    sound = b"".join(frame(80) for _ in range(100))
    pause = (frame(16) + frame(0) * 9) * 10
    path = tmp_path / "a.bit"
    path.write_bytes(sound + pause + sound + pause)
    signal = read(path)
    assert len(signal) == 4 * RATE
    assert sounding_seconds(signal) == [True, False, True, False]


@pytest.mark.parametrize("sent", ["one byte", "nothing"])
def test_opus_keeps_its_pauses(tmp_path, sent):
    whole = encode(tmp_path / "whole.webm", np.resize(speech(), 4 * RATE), "libopus", 48_000)
    with av.open(io.BytesIO(whole.read_bytes())) as source:
        packets = []
        for n, packet in enumerate(p for p in source.demux() if p.size):
            if not 50 <= n < 150 or n % 20 == 0:
                packets.append((bytes(packet), n, 1))
            elif sent == "one byte":
                packets.append((bytes(packet)[:1], n, 1))
        path = mux(tmp_path / "a.webm", source.streams.audio[0], packets, Fraction(1, 50))
    assert len(read(path)) == pytest.approx(4 * RATE, abs=0.02 * RATE)


def test_a_call_as_sox_writes_it(shared_data):
    signal = read(shared_data / "cases/calls/amr-pauses/call.amr")
    assert len(signal) == 492 * 320
    for start, end in [(0.5, 2.11), (2.81, 4.42), (5.12, 6.56), (7.26, 9.13)]:
        spoken = signal[round(start * RATE) : round(end * RATE)]
        before = signal[round((start - 0.3) * RATE) : round((start - 0.05) * RATE)]
        assert spoken.std() > 100 * before.std()
