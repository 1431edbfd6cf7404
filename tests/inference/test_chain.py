"""One chain for every front: the same rows, further stages, progress, cancelling and threads."""

import io
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from support import EMOTIONS, rows_of, run_ser, speech, write_wav

import ser
from ser.audio import RATE
from ser.inference import stages
from ser.report.writers import Columns


@pytest.fixture(scope="module")
def model(finished_run):
    return ser.load_model(finished_run / "model.ser")


def talk(voice, utterances=4):
    clips = (speech(EMOTIONS[n % 3], voice, n) for n in range(utterances))
    return np.concatenate([np.pad(clip, (RATE // 2, RATE)) for clip in clips])


def records(model, name, rows):
    return [Columns(model.labels).record(name, row) for row in rows]


@pytest.mark.parametrize("name", ["trained", "general"])
@pytest.mark.parametrize(
    ("rate", "layout"),
    [(16_000, "mono"), (8_000, "apart"), (44_100, "mixed"), (48_000, "opposed")],
)
def test_a_file_gives_identical_rows_through_every_front(
    name, rate, layout, finished_run, scratch, random, request
):
    path = finished_run / "model.ser" if name == "trained" else "general"
    model = request.getfixturevalue("model" if name == "trained" else "general")
    left = soxr.resample(talk(0), RATE, rate)
    right = (
        -left if layout == "opposed" else np.resize(soxr.resample(talk(3), RATE, rate), len(left))
    )
    write_wav("call.wav", 0.02 + (left if layout == "mono" else np.c_[left, right]), rate)
    samples = soundfile.read("call.wav", dtype="int16", always_2d=True)[0]
    apart = layout == "apart"

    expected = model.timeline("call.wav", per_channel=apart)
    assert len(expected) >= 3
    assert model.timeline(samples, rate, per_channel=apart) == expected

    stream = model.stream(rate, channels=samples.shape[1], per_channel=apart)
    blocks = np.split(samples, np.sort(random.integers(len(samples), size=200)))
    assert [row for block in blocks for row in stream.push(block)] + stream.flush() == expected

    options = ["--model", path, "--format", "json", *(["--per-channel"] if apart else [])]
    from_file = run_ser("predict", "call.wav", *options).stdout
    assert json.loads(from_file) == records(model, "call.wav", expected)
    pipe = io.BufferedReader(io.BytesIO((scratch / "call.wav").read_bytes()), 3_001)
    piped = run_ser("predict", "-", *options, stdin=pipe).stdout
    assert json.loads(piped) == records(model, "-", expected)


def test_summaries_are_those_of_the_command(model, finished_run, scratch):
    write_wav("call.wav", np.c_[talk(0), np.roll(talk(0), 2 * RATE)])
    options = "-o", finished_run, "--per-channel", "--summary", "--format", "json"
    printed = json.loads(run_ser("predict", "call.wav", *options).stdout)
    stream = model.stream(RATE, channels=2, per_channel=True)
    stream.push(soundfile.read("call.wav", dtype="int16")[0])
    stream.flush()
    columns = Columns(model.labels, summary=True)
    for summaries in (model.summary("call.wav", per_channel=True), stream.summaries):
        assert [columns.record("call.wav", s.overall, s) for s in summaries] == printed


def test_a_folder_goes_on_past_a_bad_file(model, scratch):
    write_wav("calls/a.wav", talk(0))
    (scratch / "calls/b.wav").write_bytes(b"")
    write_wav("calls/c.wav", talk(3))
    first, bad, last = model.timelines("calls", jobs=2)
    assert (first.rows, last.rows) == (model.timeline("calls/a.wav"), model.timeline("calls/c.wav"))
    assert (bad.path.name, bad.rows, bad.error) == ("b.wav", [], "empty: the file has no bytes")
    assert first.duration == len(talk(0)) / RATE


def test_turns_may_come_from_any_source(model, scratch):
    write_wav("call.wav", talk(0))
    (scratch / "call.rttm").write_text(
        "SPEAKER call 1 0 6 <NA> <NA> ann <NA> <NA>\nSPEAKER call 1 6 6 <NA> <NA> bob <NA> <NA>\n"
    )
    rows = model.timeline("call.wav", turns=[(0, 6, "ann"), (6, 12, "bob")])
    assert rows == model.timeline("call.wav", turns="call.rttm")
    assert {row.speaker for row in rows} == {"ann", "bob"}
    for turns in ([(3, 1, "ann")], [(0, "ann")]):
        with pytest.raises(ser.SerError, match="turn"):
            model.timeline("call.wav", turns=turns)


class TakingTurns(stages.Stage):
    """Says who spoke, and holds every piece back until the recording has ended."""

    names_speakers = True

    def __init__(self, model, options):
        super().__init__(model, options)
        self.pieces = []

    def push(self, piece):
        self.pieces.append(piece)
        return []

    def flush(self):
        for n, piece in enumerate(self.pieces):
            speaker = f"{n % 2 + 1} of {len(self.pieces)}"
            yield replace(piece, prediction=replace(piece.prediction, speaker=speaker))


def test_a_stage_is_one_class_and_reaches_every_front(model, finished_run, scratch, monkeypatch):
    write_wav("call.wav", talk(0))
    before = model.timeline("call.wav")
    monkeypatch.setattr(stages, "STAGES", [TakingTurns, *stages.STAGES])
    expected = [replace(row, speaker=f"{n % 2 + 1} of 4") for n, row in enumerate(before)]

    assert [timeline.rows for timeline in model.timelines(["call.wav"] * 2)] == [expected] * 2
    stream = model.stream(RATE)
    assert stream.push(soundfile.read("call.wav", dtype="int16")[0]) == []
    assert stream.flush() == expected
    printed = rows_of(run_ser("predict", "call.wav", "-o", finished_run, "--format", "csv").stdout)
    assert [row["speaker"] for row in printed] == [row.speaker for row in expected]


class ChangingSpeakers(stages.Stage):
    """Gives each piece to the other of two speakers."""

    speaker = "ann"

    def push(self, piece):
        self.speaker = "ann" if self.speaker == "bob" else "bob"
        return [replace(piece, prediction=replace(piece.prediction, speaker=self.speaker))]


def test_a_change_of_speaker_ends_a_row_within_an_utterance(model, monkeypatch):
    monkeypatch.setattr(stages, "STAGES", [ChangingSpeakers, *stages.STAGES])
    unbroken = np.concatenate([speech("anger", 0, n) for n in range(8)])
    stream = model.stream(RATE)
    rows = stream.push(np.pad(unbroken, (0, 3 * RATE)))
    assert len(rows) > 2
    assert all(first.end <= second.start for first, second in itertools.pairwise(rows))
    assert stream.flush() == []


class DroppingTheFirst(stages.Stage):
    def push(self, piece):
        return [replace(piece, features=None) if piece.prediction.start < 1 else piece]


def test_a_stage_may_drop_speech(model, monkeypatch):
    call, clip = talk(0)[RATE // 2 :], speech("anger")
    before = model.timeline(call, RATE)
    monkeypatch.setattr(stages, "STAGES", [DroppingTheFirst, *stages.STAGES])
    assert model.timeline(call, RATE) == before[1:]
    assert [row.label for row in model.timeline(clip, RATE)] == ["no-speech"]
    assert model.predict(clip, RATE).label == "no-speech"


def test_a_streams_summaries_stay_as_they_were_taken(model):
    stream, call = model.stream(RATE), talk(0)
    stream.push(call)
    kept = stream.summaries
    stream.push(call)
    assert kept == model.summary(call, RATE) != stream.summaries


def test_a_per_speaker_model_labels_a_folder_as_the_command_does(corpus, scratch):
    settings = {"training.per_speaker": True, "training.augment": [], "reduce.method": "lda"}
    model = ser.train(corpus, settings=settings, out="run")
    options = "-o", "run", "--speakers", "one", "--format", "json"
    printed = json.loads(run_ser("predict", corpus / "speaker0", *options).stdout)
    found = model.timelines(iter([corpus / "speaker0"]), speakers="one")
    assert [record for t in found for record in records(model, str(t.path), t.rows)] == printed


def test_progress_is_reported_and_the_work_can_be_cancelled(model, scratch):
    signal = np.resize(talk(0), 70 * RATE)
    paths = [write_wav(name, signal) for name in ("a.wav", "b.wav")]
    seen = []
    list(model.timelines(paths, progress=seen.append))
    assert seen == [
        ser.Progress(path, seconds, done, total=2)
        for n, path in enumerate(paths)
        for seconds, done in ((30, n), (60, n), (70, n), (70, n + 1))
    ]

    cancel, seen = threading.Event(), []
    with pytest.raises(ser.Cancelled):
        model.timeline("a.wav", progress=lambda p: (seen.append(p), cancel.set()), cancel=cancel)
    assert [progress.seconds for progress in seen] == [30]


@pytest.mark.parametrize("name", ["model", "general"])
def test_threads_may_share_a_model(name, request):
    model = request.getfixturevalue(name)
    calls = [talk(voice, 2) for voice in range(6)]

    def label(call):
        stream = model.stream(RATE)
        return model.timeline(call, RATE), model.predict(call, RATE), stream.push(call)

    expected = list(map(label, calls))
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(label, calls * 2)) == expected * 2
