"""Time the encoder features beside the usual padded `transformers` call, on one core.

Both get the same decoded recordings: every tenth of EMO-DB and of RAVDESS.
Needs the peers extra.
"""

import os
import time

from common import ONE_THREAD, arguments, table_head, table_row


def main() -> None:
    data = arguments(__doc__).parse_args().data
    os.environ.update(ONE_THREAD)
    import torch
    import transformers

    from ser.audio import RATE
    from ser.audio.read import read
    from ser.audio.speech import prepare
    from ser.config.load import read_values, validate

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    table_head("Preset", "Corpus", "ser, ms a file", "transformers", "Ratio")
    for preset in ("whisper-base", "whisper-small"):
        (extractor,) = validate(read_values(preset)).extractors
        encoder = transformers.WhisperModel.from_pretrained(extractor.encoder).encoder.eval()
        front = transformers.WhisperFeatureExtractor.from_pretrained(extractor.encoder)

        def padded(signal, encoder=encoder, front=front):
            features = front(signal, sampling_rate=RATE, return_tensors="pt").input_features
            return encoder(features, output_hidden_states=True)

        for corpus, pattern in (("EMO-DB", "emodb/wav/*.wav"), ("RAVDESS", "ravdess/*/*.flac")):
            signals = [read(path) for path in sorted(data.glob(pattern))[::10]]
            ours = milliseconds(lambda x, e=extractor: e.extract([prepare(x)]), signals)
            theirs = milliseconds(padded, signals[:6])  # padding makes every file cost the same
            table_row(f"`{preset}`", corpus, f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}")


def milliseconds(compute, signals) -> float:
    compute(signals[0])
    start = time.perf_counter()
    for signal in signals:
        compute(signal)
    return 1000 * (time.perf_counter() - start) / len(signals)


if __name__ == "__main__":
    main()
