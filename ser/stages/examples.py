"""The recordings that can be learnt from, as a dataset."""

import functools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ser.model.dataset import Dataset, check_labels, check_speakers
from ser.model.prediction import NO_SPEECH
from ser.model.tuning import effort_for
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log
from ser.stages.clips import OK, Clip, column
from ser.stages.measure import ORIGINAL
from ser.stages.run import Run


@dataclass(frozen=True)
class Examples:
    clips: list[Clip]
    data: Dataset
    column_names: list[str]  # of the matrix that Fisher selection sees
    notes: list[str]

    @property
    def rows(self) -> Array:
        return np.arange(len(self.clips))


def require_labels(run: Run) -> None:
    if run.corpus.why_unlabelled:
        raise SerError(run.corpus.why_unlabelled)


def labelled_clips(run: Run) -> list[Clip]:
    require_labels(run)
    return [clip for clip in run.clips if clip.status == OK and clip.recording.label is not None]


@functools.lru_cache(maxsize=1)
def examples(run: Run) -> Examples:
    config = run.config
    clips, notes = _without_straddling_duplicates(labelled_clips(run))
    named = np.array([clip.recording.label for clip in clips])
    check_labels(named)
    labels, y = np.unique(named, return_inverse=True)
    _check_settings(run, labels.tolist(), clips)

    copies = config.training.augment
    if failed := [clip for clip in run.measurer.measure(clips, copies) if clip.status != OK]:
        raise SerError(f"{failed[0].recording.file}: {failed[0].status}. Run the command again.")
    data = Dataset(
        tuple(run.measurer.view(clips, view) for view in (ORIGINAL, *copies)),
        tuple(labels.tolist()),
        y,
        column(clips, "speaker"),
        np.array([clip.sound for clip in clips]),
        run.measurer.view(run.background)["supervector"] if run.background else None,
    )
    if config.training.landmarks and not effort_for(data, config).scalable:
        log.warning("training.landmarks has no effect within training.exact_rows.")
    return Examples(clips, data, _column_names(run), notes)


def _without_straddling_duplicates(clips: list[Clip]) -> tuple[list[Clip], list[str]]:
    """A recording filed under two speakers or folds could be tested after being trained on."""
    homes: dict[int, tuple[str | None, str | None]] = {}
    kept, dropped = [], []
    for clip in clips:
        home = clip.recording.speaker, clip.recording.fold
        if homes.setdefault(clip.sound, home) == home:
            kept.append(clip)
        else:
            dropped.append(clip.recording.file)
    if not dropped:
        return kept, []
    note = (
        f"Left out {counted(len(dropped), 'duplicate')} of recordings that are filed under "
        f"another speaker or fold: {some_of(dropped, 3)}"
    )
    log.warning(note)
    return kept, [note]


def _check_settings(run: Run, labels: list[str], clips: list[Clip]) -> None:
    settings = run.config.supervector
    if NO_SPEECH in labels:
        raise SerError(f"'{NO_SPEECH}' is ser's own label. Rename yours with corpus.merge.")
    if run.config.training.per_speaker:
        check_speakers(column(clips, "speaker"))
        pairs = {(clip.recording.speaker, clip.recording.label) for clip in clips}
        ranges = Counter(str(speaker) for speaker, _ in pairs)
        if narrow := sorted(speaker for speaker, count in ranges.items() if count == 1):
            raise SerError(
                "Per-speaker normalisation would erase the emotion of speakers who have only "
                f"one: {some_of(narrow)}. Leave them out, or turn training.per_speaker off."
            )
    if "supervector" not in run.config.features.sets:
        return
    if settings.background:
        if not run.background:
            raise SerError(
                f"supervector.background: no recording in {settings.background} is usable."
            )
        sounds = {clip.sound for clip in clips}
        if shared := [clip.recording.file for clip in run.background if clip.sound in sounds]:
            raise SerError(
                f"supervector.background shares recordings with the corpus ({some_of(shared, 3)}), "
                "so the UBM would have heard the test folds. Use other recordings."
            )
    elif settings.neutral and settings.neutral.casefold() not in map(str.casefold, labels):
        log.warning(f"No label is '{settings.neutral}', so the UBM uses all training recordings.")


def _column_names(run: Run) -> list[str]:
    components = range(1, run.config.supervector.components + 1)
    return [
        f"{prefix}{column.removeprefix('frame_')}"
        for name, extractor in run.measurer.analysis.extractors().items()
        for prefix in ([f"gaussian{n}_" for n in components] if name == "supervector" else [""])
        for column in extractor.names
    ]
