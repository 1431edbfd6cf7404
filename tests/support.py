"""Synthetic inputs, and ways to run the command."""

import csv
import io
import itertools
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import ser
from ser.audio import RATE
from ser.audio.lengths import Lengths
from ser.audio.synthesis import babble
from ser.cli import cli
from ser.commands.demo import MANNERS, VOICES
from ser.config.load import validate
from ser.pipeline.dataset import Dataset
from ser.pipeline.finishing import fit_head
from ser.pipeline.prediction import Prediction
from ser.pipeline.recogniser import Provenance, Recogniser
from ser.pipeline.task import Classification
from ser.pipeline.training import Trainer

SER = (sys.executable, "-m", "ser")
EMOTIONS = ("anger", "neutral", "sadness")
MEASURES = (
    "pitch_mean",
    "pitch_std",
    "pitch_flux",
    "duration_speech_rate",
    "mfcc1_mean",
    "zcr_mean",
)
# Without copies or comparisons, for tests that are about something else.
QUICK = ("--set", "training.augment=", "--set", "evaluation.compare=")


def speech(emotion="neutral", voice=0, seed=0):
    return babble(VOICES[voice], MANNERS[emotion], np.random.default_rng([voice, seed]))


def noise(random, seconds, level, colour=0):
    size = int(seconds * RATE)
    hertz = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 20)
    shaped = np.fft.irfft(np.fft.rfft(random.normal(size=size)) / hertz ** (colour / 2), size)
    return (level * shaped / shaped.std()).astype(np.float32)


def keypad(seconds=3):
    """Touch tones, as loud as speech."""
    time, keys = (
        np.arange(RATE // 8) / RATE,
        itertools.product((697, 770, 852), (1_209, 1_336, 1_477)),
    )
    beeps = [
        np.pad(np.sin(2 * np.pi * np.outer(key, time)).sum(axis=0) / 5, (0, RATE // 10))
        for key in keys
    ]
    return np.resize(np.concatenate(beeps), seconds * RATE).astype(np.float32)


def write_wav(path, signal, rate=RATE, subtype="PCM_16"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, signal, rate, subtype)
    return Path(path)


def write_corpus(folder, seed=0, names=EMOTIONS):
    for voice, (number, emotion), take in itertools.product(
        (0, 2, 3, 5), enumerate(EMOTIONS), range(4)
    ):
        signal = speech(emotion, voice, 100 * seed + 10 * number + take)
        write_wav(folder / f"speaker{voice}" / names[number] / f"{take}.wav", signal)
    return folder


def write_study(corpus, folder):
    """Synthetic tables for `write_corpus`: ratings, votes, speakers and six features."""
    random, files = np.random.default_rng(0), sorted(Path(corpus).glob("*/*/*.wav"))
    tables = {
        "ratings": [
            ["file", "label", *(f"{t}_{n}" for t in ("arousal", "valence") for n in "123")]
        ],
        "votes": [["file", "rater", "label"]],
        "speakers": [["speaker", "sex", "age"]],
        "egemaps": [["file", "start", "end", *MEASURES]],
    }
    for n, path in enumerate(files):
        file, emotion = path.relative_to(corpus).as_posix(), EMOTIONS.index(path.parent.name)
        means = np.repeat([4.5 - 1.5 * emotion, (2, 3.5, 1.5)[emotion]], 3)
        tables["ratings"].append([file, path.parent.name, *random.normal(means, 0.3).round(1)])
        strays = (0, 1, 2) if n % 12 == 5 else (0, 0, n % 2)
        tables["votes"] += [[file, r, EMOTIONS[(emotion + s) % 3]] for r, s in enumerate(strays)]
        values = dict(zip(ser.feature_names(), ser.extract_features(path), strict=True))
        tables["egemaps"].append([file, "0 days", "NaT", *map(values.get, MEASURES)])
    tables["speakers"] += [[f"speaker{n}", "MF"[n > 2], 20 + 9 * n] for n in (0, 2, 3, 5)]
    for name, rows in tables.items():
        with Path(folder, f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return Path(folder)


def encode(path, signal, codec, rate=RATE, video=False):
    """Through FFmpeg, into the container that the suffix names."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        if video:
            pictures = container.add_stream("mpeg4", rate=25, width=32, height=32)
        sound = container.add_stream(codec, rate=rate, layout="mono")
        samples = np.round(signal * 32768).astype(np.int16)[None]
        frame = av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*sound.encode(frame), *sound.encode(None)])
        if video:
            black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            container.mux([*pictures.encode(black), *pictures.encode(None)])
    return Path(path)


def run_ser(*arguments, status=0, stdin=None):
    """In this process. An exception that the command lets through fails the test."""
    arguments = [str(argument) for argument in arguments]
    if arguments[0] not in ("init", "download", "cache", "compare") and not {
        "-j",
        "--help",
        "--version",
    } & set(arguments):
        arguments += ["-j", "1"]
    result = CliRunner().invoke(cli, arguments, stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def refusal(*arguments):
    return run_ser(*arguments, status=1).stderr


def spawn_ser(*arguments, **options):
    done = subprocess.run([*SER, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def rows_of(source):
    text = source if isinstance(source, str) else source.read_text(encoding="utf-8")
    return list(csv.DictReader(io.StringIO(text)))


def results_in(folder):
    return json.loads((Path(folder) / "evaluation" / "results.json").read_text())


def contents(folder):
    """The bytes of a run folder's visible files, by name."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".ser" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def assert_same_predictions(found, expected, tolerance=2e-3):
    """Two CSV files or texts hold the same rows, but for rounding in the probabilities."""
    for ours, theirs in zip(rows_of(found), rows_of(expected), strict=True):
        for key, value in theirs.items():
            if value and (key == "confidence" or key.startswith("p_")):
                assert float(ours[key]) == pytest.approx(float(value), abs=tolerance), (key, theirs)
            else:
                assert ours[key] == value, (key, theirs)


def blobs(random, rows=90, columns=12, classes=3, separation=1.0):
    y = np.arange(rows) % classes
    X = random.normal(size=(rows, columns)) @ random.normal(size=(columns, columns)) / columns**0.5
    return X + separation * random.normal(size=(classes, columns))[y], y


def dataset(random, speakers=6, each=24, columns=50, separation=0.4):
    """Features with a class effect, a speaker effect, frames, and one noisy copy."""
    X, y = blobs(random, speakers * each, columns, separation=separation)
    who = np.arange(len(y)) // each
    X = (X + 0.5 * random.normal(size=(speakers, columns))[who]).astype(np.float32)
    frames = (random.normal(size=(len(y), 30, 4)) + X[:, None, :4]).astype(np.float32)
    original = {"prosodic": X, "supervector": frames}
    copy = {k: v + 0.3 * random.standard_normal(v.shape, np.float32) for k, v in original.items()}
    extractors = validate({"features.sets": list(original), "supervector.components": 4}).extractors
    groups = {"speaker": who.astype(str)}
    task = Classification(EMOTIONS)
    return Dataset(extractors, (original, copy), task, y, groups, np.arange(len(y)))


def fit_model(data, rows, values):
    recipe = validate(values).recipe
    trainer = Trainer(data, rows, recipe)
    head = fit_head(trainer, data, rows, recipe)
    if labels := data.task.labels:
        head = replace(head, prior=dict.fromkeys(labels, 1 / len(labels)))
    return Recogniser(
        assembler=trainer.frontend.assembler,
        heads={head.kind: head},
        lengths=Lengths(),
        weights=("",) * len(data.extractors),
        training=Provenance(values, data.digests[rows]),
    )


def outputs(model, view, speakers=None):
    """Utterances x the model's probabilities, and then its ratings."""
    rows = [model.judge(x, Prediction(None, 0, 0)) for x in model.assembler([view], speakers)]
    return np.array([[*row.probabilities.values(), *row.ratings.values()] for row in rows])
