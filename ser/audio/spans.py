"""Divide an utterance's frames into the spans of its pieces."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ser.audio.bands import STEPS_PER_SECOND
from ser.audio.history import History
from ser.audio.lengths import Lengths, cuts
from ser.runtime.arrays import Array

_SURE_LOG_ODDS = 2.25
_MIN_SURE_FRAMES = 8
_SHORTEST_UNSURE_BURST_FRAMES = 8
_LONGEST_GAP_FRAMES = 25  # no piece spans a longer stretch without speech, whatever the pause
_NON_SPEECH_DB = 15  # by which a frame counts as quieter, for cutting, if it is surely no speech


class Span(NamedTuple):
    """The detector's frames from `start` up to `stop`."""

    start: int
    stop: int


def piece_spans(history: History, speech: Span, lengths: Lengths, *, alone: bool) -> list[Span]:
    """The pieces of `speech`, each from its first frame of speech to its last.

    `alone` says that no piece of this utterance came before, so a short one may stay whole.
    """
    spans = []
    for frames in _runs(_speech_frames(history, speech), _LONGEST_GAP_FRAMES):
        start, stop = _span_of(frames)
        if alone and (stop - start) / STEPS_PER_SECOND <= lengths.longest_whole:
            spans.append(Span(start, stop))
            continue
        doubt_db = _NON_SPEECH_DB * expit(-history.log_odds(start, stop))
        cut_frames = start + np.array(cuts(history.levels_db(start, stop) - doubt_db, lengths), int)
        parts = np.split(frames, np.searchsorted(frames, cut_frames))
        spans += [_span_of(part) for part in parts if len(part)]
    return spans


def is_surely_speech(history: History, span: Span) -> bool:
    sure_frames = np.count_nonzero(history.log_odds(span.start, span.stop) > _SURE_LOG_ODDS)
    return bool(sure_frames >= _MIN_SURE_FRAMES)


def _speech_frames(history: History, speech: Span) -> Array:
    """The frames of speech, less flickers of the detector, which would drag in other sound."""
    log_odds = history.log_odds(speech.start, speech.stop)
    frames: list[int] = []
    for burst in _runs(np.flatnonzero(np.isfinite(log_odds)), 1):
        if len(burst) >= _SHORTEST_UNSURE_BURST_FRAMES or log_odds[burst].max() > _SURE_LOG_ODDS:
            frames += burst.tolist()
    return speech.start + np.array(frames, int)


def _runs(frames: Array, longest_step: int) -> list[Array]:
    """Split wherever a frame is more than `longest_step` after the last."""
    if not len(frames):
        return []
    return np.split(frames, np.flatnonzero(np.diff(frames) > longest_step) + 1)


def _span_of(frames: Array) -> Span:
    return Span(int(frames[0]), int(frames[-1]) + 1)
