import os

import numpy as np
import pytest
import scipy.special
from support import speech

from ser.audio import RATE
from ser.features.whisper import encoder as whisper
from ser.features.whisper.weights import read_weights
from ser.runtime.errors import SerError


def test_gelu_is_the_exact_one():
    x = np.linspace(-12, 12, 4_001, dtype=np.float32)[None]
    exact = x * (1 + scipy.special.erf(x / 2**0.5)) / 2
    np.testing.assert_allclose(whisper._gelu(x.copy()), exact, atol=3e-6)


@pytest.mark.parametrize("seconds", [1.3, 30])
def test_layers_match_transformers(tiny_whisper, seconds):
    if not os.environ.get("CI"):
        pytest.importorskip("transformers", reason="needs the peers extra")
    import torch
    import transformers

    signal = np.resize(speech(), int(seconds * RATE))
    features = transformers.WhisperFeatureExtractor()(
        signal, sampling_rate=RATE, padding="do_not_pad", return_tensors="pt"
    ).input_features
    encoder = transformers.WhisperModel.from_pretrained(tiny_whisper).encoder.eval()
    encoder.config.max_source_positions = frames = features.shape[2] // 2
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(
        encoder.embed_positions.weight[:frames]
    )
    with torch.inference_mode():
        expected = encoder(features, output_hidden_states=True).hidden_states[1:4]

    mel = whisper.log_mel(signal, 80)
    np.testing.assert_allclose(mel, features[0].T, atol=1e-3)
    for ours, theirs in zip(
        whisper.layer_outputs(mel, read_weights(tiny_whisper, 3), 3), expected, strict=True
    ):
        np.testing.assert_allclose(ours, theirs[0], atol=2e-3, rtol=2e-3)


def test_long_audio_is_pooled_over_windows(tiny_whisper):
    weights = read_weights(tiny_whisper, 1)
    halves = [np.resize(speech(emotion), 16 * RATE) for emotion in ("anger", "sadness")]
    first, second, both = (
        whisper.pooled_layers(signal, weights, (1,))[0, 0]
        for signal in (*halves, np.concatenate(halves))
    )
    np.testing.assert_allclose(both, (first + second) / 2, atol=1e-5)
    assert np.abs(first - second).max() > 0.1


def test_a_layer_that_the_encoder_lacks_is_refused(tiny_whisper):
    with pytest.raises(SerError, match=r"asks for layer 5, but .* has 4"):
        read_weights(tiny_whisper, 5)


def test_being_offline_gets_a_message_with_the_way_out(monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(SerError, match=r"Cannot fetch openai/whisper-base.*work offline"):
        read_weights("openai/whisper-base", 1)
