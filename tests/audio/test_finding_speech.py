import numpy as np
import pytest
from support import noise, speech

from ser.audio import RATE
from ser.audio.speech import LEVEL, prepare
from ser.runtime.errors import AudioError


@pytest.mark.parametrize("level", [0, 1e-4, 3e-3])
def test_padding_and_gain_leave_prepared_speech_as_it_was(random, level):
    plain = prepare(speech())
    padded = np.r_[noise(random, 1.5, level), speech(), noise(random, 1.5, level)]
    np.testing.assert_allclose(prepare(padded / 10), plain, atol=1e-6)
    assert plain.std() == pytest.approx(LEVEL)
    assert len(speech()) - 0.3 * RATE < len(plain) <= len(speech()) - 0.19 * RATE


@pytest.mark.parametrize(
    ("signal", "reason"), [(np.zeros(RATE), "silent"), (np.ones(80), "too short")]
)
def test_nothing_to_analyse(signal, reason):
    with pytest.raises(AudioError, match=reason):
        prepare(signal.astype(np.float32))
