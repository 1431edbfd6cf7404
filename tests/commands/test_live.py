"""Standard input, the push-and-flush object, and an uploaded file's bytes."""

import csv
import io
import json
import signal
import subprocess

import numpy as np
import pytest
import soundfile
import soxr
from support import EMOTIONS, SER, assert_same_predictions, encode, speech, write_wav

import ser
from ser.audio import RATE

CALL = np.concatenate([np.pad(speech(e, 1, n), 8_000) for n, e in enumerate(EMOTIONS * 2)])


def encoded(samples, rate, subtype, form="WAV"):
    soundfile.write(content := io.BytesIO(), samples, rate, subtype, format=form)
    return content.getvalue()


def from_file(predict, content, *options):
    with open("-.wav", "wb") as file:  # noqa: PTH123
        file.write(content)
    return predict("./-.wav", *options).stdout.replace("-.wav", "-")


@pytest.mark.parametrize(
    ("encoding", "subtype"),
    [("s16le", "PCM_16"), ("f32le", "FLOAT"), ("mulaw", "ULAW"), ("alaw", "ALAW")],
)
def test_raw_samples_and_wav_give_the_files_rows(predict, scratch, encoding, subtype):
    narrow = soxr.resample(CALL, RATE, 8_000)
    expected = from_file(predict, wav := encoded(narrow, 8_000, subtype))
    assert expected.count("\n") == 7
    assert_same_predictions(predict("-", stdin=wav).stdout, expected)
    raw = encoded(narrow, 8_000, subtype, "RAW")
    assert_same_predictions(
        predict("-", "--rate", 8_000, "--encoding", encoding, stdin=raw).stdout, expected
    )


@pytest.mark.parametrize("length", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_piped_wav_that_does_not_know_its_length(predict, scratch, length):
    wav = encoded(np.c_[CALL, np.roll(CALL, 20_000)], RATE, "PCM_24")
    piped = wav[:40] + length.to_bytes(4, "little") + wav[44:]
    assert_same_predictions(
        predict("-", "--per-channel", stdin=piped).stdout, from_file(predict, wav, "--per-channel")
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", (), "nothing came"),
        (bytes(9_000), (), "give --rate"),
        (encoded(CALL, RATE, "PCM_16", "FLAC"), (), "it is FLAC"),
        (b"#!AMR\n" + bytes(9_000), ("--rate", 8_000), "it is AMR"),
        (encoded(CALL, RATE, "PCM_16"), ("--rate", 8_000), "it has a header"),
        (encoded(CALL, RATE, "PCM_16")[:30], (), "cut short"),
        (encoded(CALL, RATE, "IMA_ADPCM"), (), "cannot hold"),
        (bytes(9_000), ("--encoding", "alaw"), "need --rate"),
        (bytes(9_000), ("--rate", 16), "in hertz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stream_that_cannot_be_read(predict, content, options, message):
    assert message in predict("-", *options, stdin=content, status=1).stderr


def test_an_utterance_is_printed_while_the_pipe_is_still_open(finished_run):
    command = [
        *SER,
        "predict",
        "-",
        "--rate",
        "16000",
        "-o",
        finished_run,
        "--format",
        "jsonl",
        "-j",
        "2",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as live:
        for emotion in ("anger", "sadness"):
            utterance = np.pad(speech(emotion, 1)[:-1_600], (0, RATE))
            live.stdin.write(encoded(utterance, RATE, "PCM_16", "RAW"))
            live.stdin.flush()
            assert json.loads(live.stdout.readline())["label"] == emotion
        live.stdin.close()
    assert live.returncode == 0


def test_ctrl_c_ends_a_stream_with_its_results_kept(finished_run, scratch):
    model = ("--model", finished_run / "model.ser")
    command = [*SER, "predict", "-", "--rate", "16000", *model, "--textgrid"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as live:
        live.stdin.write(encoded(CALL, RATE, "PCM_16", "RAW"))
        live.stdin.flush()
        live.stdout.readline()
        live.send_signal(signal.SIGINT)
        printed = live.stdout.read()
    assert (live.returncode, b"overall" in printed) == (130, True)
    assert "anger" in (scratch / "ser-run/predictions/stdin.TextGrid").read_text()


@pytest.mark.parametrize("kind", ["floats", "integers", "bytes"])
def test_pushing_gives_the_timeline(finished_run, kind):
    model = ser.load_model(finished_run / "model.ser")
    pcm = np.round(soxr.resample(CALL, RATE, 44_100) * 2**15).astype(np.int16)
    samples = {"floats": pcm / 2**15, "integers": pcm, "bytes": pcm.tobytes()}[kind]
    stream = model.stream(44_100)
    rows = [
        row for at in range(0, len(samples), 881) for row in stream.push(samples[at : at + 881])
    ]
    rows += stream.push(samples[:0]) + stream.flush()
    expected = model.timeline(pcm, 44_100)
    assert [(r.start, r.end, r.label) for r in rows] == [
        (r.start, r.end, r.label) for r in expected
    ]
    assert [r.confidence for r in rows] == pytest.approx([r.confidence for r in expected], abs=0.01)
    with pytest.raises(ser.SerError, match="has been flushed"):
        stream.push(samples)


def test_an_uploaded_files_bytes(finished_run, scratch):
    model = ser.load_model(finished_run / "model.ser")
    for path in (write_wav("a.flac", CALL), encode("a.m4a", CALL, "aac")):
        with path.open("rb") as upload:
            assert (
                model.timeline(path.read_bytes()) == model.timeline(upload) == model.timeline(path)
            )
    with pytest.raises(ser.SerError, match="content: unreadable"):
        model.predict(b"not audio at all")


def test_a_nan_does_not_end_a_stream(predict, scratch):
    spoilt, silenced = CALL.copy(), CALL.copy()
    spoilt[20_000], silenced[20_000] = np.nan, 0
    assert_same_predictions(
        predict("-", stdin=encoded(spoilt, RATE, "FLOAT")).stdout,
        from_file(predict, encoded(silenced, RATE, "FLOAT")),
    )


def test_a_stream_that_fails_keeps_the_rows_that_were_heard(predict):
    broken = np.r_[CALL[:-8_000], np.full(RATE // 2, np.nan)]
    result = predict("-", stdin=encoded(broken, RATE, "FLOAT"), status=1)
    assert "damaged" in result.stderr
    labels = [row["label"] for row in csv.DictReader(io.StringIO(result.stdout))]
    assert labels[:6] == list(EMOTIONS * 2)


def test_a_push_that_fails_keeps_its_rows_for_flush(finished_run):
    stream = ser.load_model(finished_run / "model.ser").stream(RATE)
    with pytest.raises(ser.SerError, match="damaged"):
        stream.push(np.r_[CALL, np.full(RATE, np.nan)])
    assert [row.label for row in stream.flush()] == list(EMOTIONS * 2)


@pytest.mark.parametrize("portion", [1, 4_096])
def test_pushing_a_container_is_refused(finished_run, scratch, portion):
    content = encode("a.webm", CALL, "libopus").read_bytes()
    stream = ser.load_model(finished_run / "model.ser").stream(RATE)
    with pytest.raises(ser.SerError, match=r"WebM.*not raw samples.*Model\.timeline"):
        [stream.push(content[at : at + portion]) for at in range(0, 8 * portion, portion)]
