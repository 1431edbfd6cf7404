"""Decide, frame by frame, where an utterance starts and when it is over."""

import math

from ser.audio.detector import HORIZON

_START_LOG_ODDS = 0.0
_STAY_LOG_ODDS = -1.5  # speech goes on until it has surely stopped
_SILENCE_BELOW_PEAK_DB = 40
_PEAK_DECAY_DB_PER_FRAME = 0.1

_SHORTEST_QUIET_FRAMES = 3  # before an utterance may end early
_AMPLE_FORESIGHT_FRAMES = 8
_LIKELY_QUIET_LOG_ODDS = 0.0
_SURELY_QUIET_LOG_ODDS = -1.5


class Endpointer:
    """Follows one channel. Positions are the detector's frames from the recording's start."""

    def __init__(self, pause_frames: int) -> None:
        self.next_frame = 0
        self.speech_start: int | None = None  # of the speech that has not been given out
        self.speech_end = 0
        self._pause_frames = pause_frames
        self._peak_db = -math.inf

    def hear(self, log_odds: float, level_db: float) -> bool:
        """Take the next frame, and return whether it is speech."""
        frame = self.next_frame
        self.next_frame += 1
        speaking = self.speech_start is not None and self.speech_end == frame
        threshold = _STAY_LOG_ODDS if speaking else _START_LOG_ODDS
        # The level finds the shortest pauses, which the detector bridges.
        is_speech = log_odds > threshold and level_db > self._peak_db - _SILENCE_BELOW_PEAK_DB
        if is_speech:
            if self.speech_start is None:
                self.speech_start = frame
            self.speech_end = frame + 1
            self._peak_db = max(level_db, self._peak_db - _PEAK_DECAY_DB_PER_FRAME)
        return is_speech

    def is_over(self, log_odds_ahead: float) -> bool:
        """Whether a whole pause has followed the speech, or the detector foresees that it will."""
        if self.speech_start is None:
            return False
        quiet_frames = self.next_frame - self.speech_end
        if quiet_frames >= self._pause_frames:
            return True
        frames_foreseen_beyond_pause = quiet_frames + HORIZON - self._pause_frames
        if quiet_frames < _SHORTEST_QUIET_FRAMES or frames_foreseen_beyond_pause < 0:
            return False
        if frames_foreseen_beyond_pause < _AMPLE_FORESIGHT_FRAMES:
            return log_odds_ahead < _SURELY_QUIET_LOG_ODDS
        return log_odds_ahead < _LIKELY_QUIET_LOG_ODDS

    def end_utterance(self) -> None:
        self.speech_start = None
        self._peak_db = -math.inf
