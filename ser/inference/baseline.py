"""Correct for a speaker, line or room by ordinary speech from it. Most error is such an offset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ser.inference.chain import Chain
from ser.inference.listening import End
from ser.inference.piece import Piece
from ser.inference.recordings import Recording
from ser.pipeline.heads import ANY_VOICE, LabelHead
from ser.pipeline.prediction import Voice
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError

MIN_SPEECH_SECONDS = 5  # a minute is better

_USUAL_DISTANCE = 1.2  # from the training rows, of a new speaker in the same setting


def with_baseline(chain: Chain, recordings: Sequence[Recording]) -> Recogniser:
    """The chain's model, corrected by the speech in these recordings.

    A channel with enough speech of its own is corrected by that, and any other by all of it.
    """
    head = _correctable_head(chain.model)
    pieces = _spoken_pieces(chain, recordings)
    seconds = np.array([piece.prediction.speech_seconds for piece in pieces])
    if seconds.sum() < MIN_SPEECH_SECONDS:
        raise SerError(
            f"The baseline has {seconds.sum():.1f} s of speech, and needs {MIN_SPEECH_SECONDS}. "
            "Give about a minute of ordinary speech."
        )
    X = head.pipeline.scaler(np.array([piece.features for piece in pieces]))
    offsets = {ANY_VOICE: offset(head, X, seconds)}
    channels = np.array([piece.prediction.voice.channel for piece in pieces])
    for channel in np.unique(channels[channels > 0]).tolist():
        on_channel = np.where(channels == channel, seconds, 0)
        if on_channel.sum() >= MIN_SPEECH_SECONDS:
            offsets[Voice(channel)] = offset(head, X, on_channel)
    return chain.model.with_head(replace(head, offsets=offsets))


def offset(head: LabelHead, X: Array, seconds: Array) -> Array:
    """What takes ordinary rows to neutral or, the more unfamiliar they are, towards the centre."""
    assert head.neutral is not None
    centre, neutral = head.neutral
    shares = seconds / seconds.sum()
    contrast = min(1.0, _USUAL_DISTANCE / (shares @ head.novelty.density.distances(X)))
    return (shares @ X - centre - contrast * (neutral - centre)).astype(X.dtype)


def _correctable_head(model: Recogniser) -> LabelHead:
    head = model.label_head("A baseline")
    if model.per_speaker:
        raise SerError("This model normalises each speaker already, so it takes no baseline.")
    if head.neutral is None:
        raise SerError(
            "A baseline needs a model that has recorded where neutral speech lies. This one has "
            "no neutral label, or is from ser 0.1.0: train it again."
        )
    return head


def _spoken_pieces(chain: Chain, recordings: Sequence[Recording]) -> list[Piece]:
    pieces = []
    for recording, part in chain.encode(recordings):
        if isinstance(part, End) and part.failure:
            raise AudioError(f"The baseline {recording.path}: {part.failure}.")
        if isinstance(part, Piece) and part.features is not None:
            pieces.append(part)
    return pieces
