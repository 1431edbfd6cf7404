"""`ser inspect`: what was understood of a corpus, and what is wrong with it. It keeps nothing."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ser.audio import RATE
from ser.audio.decode import open_sound
from ser.audio.fingerprint import fingerprint
from ser.audio.lengths import Lengths
from ser.audio.read import read, read_spans, sample_digest
from ser.audio.segment import as_one_utterance
from ser.audio.speech import find_speech
from ser.corpora import Manifest, Utterance, emodb_problems
from ser.corpora.hints import speaker_patterns
from ser.corpora.left_out import misplaced_times
from ser.corpora.manifest import by_source
from ser.corpora.tables.feature_rows import with_rows
from ser.corpora.unpack import PARQUET
from ser.examples.duplicates import duplicate_groups
from ser.features.tracks import tracks
from ser.pipeline.task import MIN_PER_LABEL
from ser.report.survey import Survey
from ser.run.given_features import with_table
from ser.run.inputs import read_corpus
from ser.run.memory import NO_RECORDINGS, resolve
from ser.run.request import Request
from ser.runtime.arrays import Array, chunks
from ser.runtime.errors import AudioError, SerError, counted, some_of
from ser.runtime.progress import progress
from ser.runtime.workers import Workers
from ser.store.folder import RunFolder, Update, open_folder

_FILES_PER_TASK = 32
_MAX_PATTERNS = 4  # that are suggested for finding the speakers
_FULL_SCALE = 0.99
_CLIPPED_SHARE = 0.001  # of samples; a recording normalised to its peak touches it only once


@dataclass(frozen=True)
class _Look:
    """What reading an utterance showed."""

    utterance: Utterance
    rate: int = 0
    channels: int = 0
    clipped: bool = False
    speech: bool = True
    fingerprint: Array | None = None


def inspect(request: Request) -> Survey:
    """Read every recording that the request names, and sum up what was found."""
    manifest = _manifest(request)
    looks = _look_at_all(manifest, request.workers)
    manifest = replace(manifest, utterances=tuple(look.utterance for look in looks))
    usable = manifest.usable
    decoded = [look for look in looks if not look.utterance.left_out]

    speakers: dict[str, Counter[str | None]] = defaultdict(Counter)
    for utterance in usable:
        if utterance.speaker:
            speakers[utterance.speaker][utterance.label] += 1
    labels = Counter(utterance.label for utterance in usable if utterance.label)
    targets = usable[0].ratings if usable else {}
    return Survey(
        source=", ".join(map(str, request.sources)) or str(manifest.root),
        layout=manifest.layout,
        found=len(looks),
        durations=[utterance.duration or 0.0 for utterance in usable],
        rates=dict(Counter(look.rate for look in decoded).most_common()),
        channels=dict(Counter(look.channels for look in decoded).most_common()),
        corpora=Counter(utterance.corpus for utterance in usable if utterance.corpus),
        labels=dict(sorted(labels.items())),
        ratings={name: [utterance.targets[name] for utterance in usable] for name in targets},
        raters=[count for count in map(_answers, usable) if count > 1],
        speakers=dict(sorted(speakers.items())),
        notes=_notes(manifest, knows_speakers=bool(speakers)),
        problems=[
            *manifest.doubts,
            *_file_problems(manifest, looks),
            *_duplicates(decoded),
            *_corpus_problems(manifest, Counter() if targets else labels, speakers),
        ],
    )


def _answers(utterance: Utterance) -> float:
    """How many raters answered for it."""
    return max([sum(utterance.votes.values()), *map(len, utterance.ratings.values())])


def _notes(manifest: Manifest, *, knows_speakers: bool) -> list[str]:
    notes = [*manifest.notes, *manifest.caveats]
    if manifest.why_unlabelled and manifest.why_unlabelled not in manifest.doubts:
        notes.append(manifest.why_unlabelled)
    if not knows_speakers:
        notes += itertools.islice(speaker_patterns(manifest.usable), _MAX_PATTERNS)
    return notes


def _manifest(request: Request) -> Manifest:
    if not (path := request.recording):
        config = resolve(request, RunFolder(request.out)).config
        if not config.corpus.folders:
            raise SerError(NO_RECORDINGS)
        manifest, table = read_corpus(config.corpus), with_table(config, config.extractors)[1]
        return with_rows(manifest, table) if table else manifest
    if path.suffix.lower() == f".{PARQUET}":
        raise SerError(f"{path} is a Parquet file. Give the folder of its dataset.")
    if request.config or request.labels or request.overrides:
        raise SerError("-c, --labels and --set apply to a folder, not to one recording.")
    return Manifest(path.parent, "one file", (Utterance(path.name, root=path.parent),))


def _look_at_all(manifest: Manifest, workers: Workers) -> list[_Look]:
    """One for each utterance, in the manifest's order."""
    files = by_source(manifest.usable)
    tasks = [files[part] for part in chunks(len(files), _FILES_PER_TASK)]
    looks = [_Look(utterance) for utterance in manifest.utterances if utterance.left_out]
    with progress("Reading", len(files)) as advance:
        for task, found in workers.each(_look_at_files, tasks):
            looks += found
            advance(len(task))
    return sorted(looks, key=lambda look: (look.utterance.file, look.utterance.start or 0))


def _look_at_files(files: Sequence[list[Utterance]]) -> list[_Look]:
    return [look for utterances in files for look in _look_at_file(utterances)]


def _look_at_file(utterances: list[Utterance]) -> list[_Look]:
    """For the utterances of one file and channel."""
    first, samples, at_full_scale = utterances[0], 0, 0
    try:
        with open_sound(first.path) as sound:
            for block in sound.blocks:
                samples += block.size
                at_full_scale += int(np.count_nonzero(np.abs(block) >= _FULL_SCALE))
    except AudioError as error:
        return [_Look(replace(utterance, left_out=str(error))) for utterance in utterances]
    clipped = at_full_scale > _CLIPPED_SHARE * samples
    signals = read_spans(first.path, [utterance.span for utterance in utterances], first.channel)
    return [
        replace(
            _look_at(utterance, signal), rate=sound.rate, channels=sound.channels, clipped=clipped
        )
        for utterance, signal in zip(utterances, signals, strict=True)
    ]


def _look_at(utterance: Utterance, signal: Array | AudioError) -> _Look:
    if isinstance(signal, AudioError):
        return _Look(replace(utterance, left_out=str(signal)))
    try:
        words = fingerprint(signal[find_speech(signal)])
    except AudioError as error:
        return _Look(replace(utterance, left_out=str(error)))
    utterance = replace(utterance, duration=len(signal) / RATE, sample_digest=sample_digest(signal))
    speech = as_one_utterance(signal, Lengths())[0].speech is not None
    return _Look(utterance, speech=speech, fingerprint=words)


def _file_problems(manifest: Manifest, looks: list[_Look]) -> Iterator[str]:
    problems = {f"left out ({reason})": files for reason, files in manifest.left_out.items()}
    read = [look for look in looks if not look.utterance.left_out]
    problems["clipped"] = [look.utterance.file for look in read if look.clipped]
    problems["in which no speech is heard"] = [
        look.utterance.file for look in read if not look.speech
    ]
    for problem, files in problems.items():
        if files:
            yield f"{counted(len(files), 'recording')} {problem}: {some_of(files)}"
    if misplaced := misplaced_times(manifest):
        yield misplaced


def _duplicates(decoded: Sequence[_Look]) -> Iterator[str]:
    utterances = [look.utterance for look in decoded]
    fingerprints = [look.fingerprint for look in decoded if look.fingerprint is not None]
    by_group = defaultdict(list)
    for utterance, group in zip(
        utterances, duplicate_groups(utterances, fingerprints), strict=True
    ):
        by_group[group].append(utterance)
    sets = [same for same in by_group.values() if len(same) > 1]
    disputed = [same for same in sets if len({utterance.label for utterance in same}) > 1]
    if sets:
        yield f"{counted(len(sets), 'set')} of duplicates: {_named(sets)}"
    if disputed:
        count = counted(len(disputed), "set")
        yield f"{count} of duplicates whose labels differ: {_named(disputed)}"


def _named(sets: Sequence[Sequence[Utterance]]) -> str:
    return some_of(f"({some_of((utterance.file for utterance in same), 3)})" for same in sets)


def _corpus_problems(
    manifest: Manifest, labels: Counter[str], speakers: dict[str, Counter[str | None]]
) -> Iterator[str]:
    folds_of = defaultdict(set)
    for utterance in manifest.usable:
        folds_of[utterance.speaker].add(utterance.fold)
    if len(labels) == 1:
        yield "Only one label; learning needs two."
    elif labels and (narrow := [name for name, counts in speakers.items() if len(counts) == 1]):
        yield f"{counted(len(narrow), 'speaker')} with a single emotion: {some_of(narrow)}"
    if scarce := [label for label, count in labels.items() if count < MIN_PER_LABEL]:
        yield f"Labels with fewer than {MIN_PER_LABEL} recordings: {some_of(scarce)}"
    if labels and len(speakers) < 2:
        yield "Speakers cannot be held out, so an evaluation will be speaker-dependent."
    elif shared := [name for name, folds in folds_of.items() if name and len(folds) > 1]:
        yield f"The table's folds share speakers, so they are speaker-dependent: {some_of(shared)}"
    emodb = [
        utterance
        for utterance in manifest.usable
        if (utterance.corpus or manifest.known_as) == "emodb"
    ]
    if emodb:
        yield from emodb_problems({utterance.file: utterance.duration or 0 for utterance in emodb})


def plot_recording(path: Path, out: Path) -> Path:
    """Draw one recording's tracks into the run folder, and return the picture's path."""
    from ser.report.spectrogram import tracks_plot

    try:
        picture = tracks_plot(path.name, tracks(read(path)))
    except AudioError as error:
        raise SerError(f"{path}: {error}") from error
    name = f"inspect/{path.stem}.png"
    with open_folder(out) as folder:
        update = Update(folder)
        update.stage(name, str(path.resolve()), {name: picture}, precious=True)
        update.publish()
    return out / name
