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
from ser.pipeline.task import FEWEST_PER_LABEL
from ser.report.survey import Survey
from ser.run.given_features import with_table
from ser.run.listings import read_corpus
from ser.run.memory import NO_RECORDINGS, resolve
from ser.run.request import Request
from ser.runtime.arrays import Array, chunks
from ser.runtime.errors import AudioError, SerError, counted, some_of
from ser.runtime.progress import progress
from ser.store.folder import RunFolder, Update, open_folder

_FULL_SCALE = 0.99
_CLIPPED_SHARE = 0.001  # of samples; a recording normalised to its peak touches it only once


@dataclass(frozen=True)
class _Look:
    utterance: Utterance
    rate: int = 0
    channels: int = 0
    clipped: bool = False
    speech: bool = True
    fingerprint: Array | None = None


def inspect(request: Request) -> Survey:
    manifest = _manifest(request)
    files = by_source(manifest.usable)
    looks = [_Look(one) for one in manifest.utterances if one.left_out]
    with progress("Reading", len(files)) as advance:
        for task, found in request.workers.each(_look, [files[p] for p in chunks(len(files), 32)]):
            looks += found
            advance(len(task))
    looks.sort(key=lambda look: (look.utterance.file, look.utterance.start or 0))
    manifest = replace(manifest, utterances=tuple(look.utterance for look in looks))

    usable, decoded = manifest.usable, [look for look in looks if not look.utterance.left_out]
    speakers: dict[str, Counter[str | None]] = defaultdict(Counter)
    for one in usable:
        if one.speaker:
            speakers[one.speaker][one.label] += 1
    labels = Counter(one.label for one in usable if one.label)
    return Survey(
        source=", ".join(map(str, request.sources)) or str(manifest.root),
        layout=manifest.layout,
        found=len(looks),
        durations=[one.duration or 0.0 for one in usable],
        rates=dict(Counter(look.rate for look in decoded).most_common()),
        channels=dict(Counter(look.channels for look in decoded).most_common()),
        corpora=Counter(one.corpus for one in usable if one.corpus),
        labels=dict(sorted(labels.items())),
        ratings=_ratings(usable),
        raters=[
            n
            for u in usable
            if (n := max([sum(u.votes.values()), *map(len, u.ratings.values())])) > 1
        ],
        speakers=dict(sorted(speakers.items())),
        notes=[
            *manifest.notes,
            *manifest.caveats,
            *(why for why in [manifest.why_unlabelled] if why and why not in manifest.doubts),
            *itertools.islice(speaker_patterns([] if speakers else usable), 4),
        ],
        problems=[
            *manifest.doubts,
            *_file_problems(manifest, looks),
            *_duplicates(decoded),
            *_corpus_problems(manifest, labels if not _ratings(usable) else Counter(), speakers),
        ],
    )


def _ratings(usable: Sequence[Utterance]) -> dict[str, list[float]]:
    return {
        name: [one.targets[name] for one in usable] for own in usable[:1] for name in own.ratings
    }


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


def _look(files: Sequence[list[Utterance]]) -> list[_Look]:
    looks = []
    for utterances in files:
        first = utterances[0]
        try:
            with open_sound(first.path) as sound:
                counts = [((np.abs(b) >= _FULL_SCALE).sum(), b.size) for b in sound.blocks]
        except AudioError as error:
            looks += [_Look(replace(one, left_out=str(error))) for one in utterances]
            continue
        clipped = sum(n for n, _ in counts) > _CLIPPED_SHARE * sum(size for _, size in counts)
        signals = read_spans(first.path, [one.span for one in utterances], first.channel)
        for one, signal in zip(utterances, signals, strict=True):
            try:
                if isinstance(signal, AudioError):
                    raise signal
                words = fingerprint(signal[find_speech(signal)])
            except AudioError as error:
                looks.append(_Look(replace(one, left_out=str(error))))
                continue
            one = replace(one, duration=len(signal) / RATE, sample_digest=sample_digest(signal))
            speech = as_one_utterance(signal, Lengths())[0].speech is not None
            looks.append(_Look(one, sound.rate, sound.channels, clipped, speech, words))
    return looks


def _file_problems(manifest: Manifest, looks: list[_Look]) -> Iterator[str]:
    groups = {f"left out ({reason})": files for reason, files in manifest.left_out.items()}
    groups["clipped"] = [look.utterance.file for look in looks if look.clipped]
    groups["in which no speech is heard"] = [k.utterance.file for k in looks if not k.speech]
    for problem, files in groups.items():
        if files:
            yield f"{counted(len(files), 'recording')} {problem}: {some_of(files)}"
    yield from filter(None, [misplaced_times(manifest)])


def _duplicates(decoded: Sequence[_Look]) -> Iterator[str]:
    utterances, sets = [look.utterance for look in decoded], defaultdict(list)
    fingerprints = [look.fingerprint for look in decoded if look.fingerprint is not None]
    for one, group in zip(utterances, duplicate_groups(utterances, fingerprints), strict=True):
        sets[group].append(one)
    twins = [same for same in sets.values() if len(same) > 1]
    disputed = [same for same in twins if len({recording.label for recording in same}) > 1]
    for groups, what in ((twins, "of duplicates"), (disputed, "of duplicates whose labels differ")):
        if groups:
            named = (f"({some_of((one.file for one in same), 3)})" for same in groups)
            yield f"{counted(len(groups), 'set')} {what}: {some_of(named)}"


def _corpus_problems(
    manifest: Manifest, labels: Counter[str], speakers: dict[str, Counter[str | None]]
) -> Iterator[str]:
    folds_of = defaultdict(set)
    for one in manifest.usable:
        folds_of[one.speaker].add(one.fold)
    if len(labels) == 1:
        yield "Only one label; learning needs two."
    elif labels and (narrow := [name for name, own in speakers.items() if len(own) == 1]):
        yield f"{counted(len(narrow), 'speaker')} with a single emotion: {some_of(narrow)}"
    if scarce := [label for label, count in labels.items() if count < FEWEST_PER_LABEL]:
        yield f"Labels with fewer than {FEWEST_PER_LABEL} recordings: {some_of(scarce)}"
    if labels and len(speakers) < 2:
        yield "Speakers cannot be held out, so an evaluation will be speaker-dependent."
    elif shared := [name for name, folds in folds_of.items() if name and len(folds) > 1]:
        yield f"The table's folds share speakers, so they are speaker-dependent: {some_of(shared)}"
    emodb = [one for one in manifest.usable if (one.corpus or manifest.known_as) == "emodb"]
    if emodb:
        yield from emodb_problems({one.file: one.duration or 0 for one in emodb})


def plot_recording(path: Path, out: Path) -> Path:
    """Draw one recording's tracks into the run folder, and return the picture's path."""
    from ser.report.waveform import tracks_plot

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
