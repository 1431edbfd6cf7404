"""Time the encoder features beside transformers and CTranslate2, each on one core.

All get every tenth recording of EMO-DB and RAVDESS, decoded. The peers get ser's shortcuts: the
trimmed speech at its own length, and no layer past the last one that is used. CTranslate2 returns
only that last layer, so it could not stand in for ser. Neither peer can leave out frames, as
`general` does. Needs the peers extra.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from scripts.common import arguments, table_head, table_row, timed

RATE, ROUNDS = 16_000, 2
PEERS = ("transformers, float32", "transformers, bfloat16", "CTranslate2, int8")


def through_ser(job: dict):
    import ser

    return lambda signal: ser.extract_features(signal, RATE, config=job["preset"])


def truncated(job: dict):
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        job["encoder"], encoder_layers=max(job["layers"]), decoder_layers=1
    )
    front = transformers.WhisperFeatureExtractor(model.config.num_mel_bins)
    options = {"sampling_rate": RATE, "padding": "do_not_pad", "return_tensors": "np"}
    return model.eval(), lambda signal: front(signal, **options).input_features


def through_transformers(job: dict, precision: str):
    import torch
    from torch.nn.functional import gelu, layer_norm

    model, log_mel = truncated(job)
    kind = getattr(torch, precision)
    encoder = model.model.encoder.to(kind)

    @torch.inference_mode()
    def pooled(signal):
        x = torch.from_numpy(log_mel(signal)).to(kind)
        x = gelu(encoder.conv2(gelu(encoder.conv1(x)))).transpose(1, 2)
        x = x + encoder.embed_positions.weight[: x.shape[1]]
        states = []
        for layer in encoder.layers:
            x = layer(x, None)
            states.append(x)
        return [layer_norm(states[n - 1], x.shape[-1:]).mean(dim=1) for n in job["layers"]]

    return pooled


def through_ctranslate2(job: dict, precision: str):
    import ctranslate2
    from ctranslate2.converters.transformers import WhisperLoader

    model, log_mel = truncated(job)
    model.generation_config.alignment_heads = [[0, 0]]  # the one decoder layer that is left
    spec = WhisperLoader().get_model_spec(model)
    words = ["<|endoftext|>", *map(str, range(1, model.config.vocab_size))]
    spec.register_vocabulary(words)
    spec.validate()
    spec.optimize(precision)
    with tempfile.TemporaryDirectory() as folder:
        spec.save(folder)
        whisper = ctranslate2.models.Whisper(folder, compute_type=precision, intra_threads=1)

    def pooled(signal):
        mel = ctranslate2.StorageView.from_array(np.ascontiguousarray(log_mel(signal), np.float32))
        return np.asarray(whisper.encode(mel)).mean(axis=1)

    return pooled


def measure(who: str, job: dict) -> None:
    """Print the milliseconds a file that ser or one of `PEERS` takes."""
    name, _, precision = who.partition(", ")
    peer = {"transformers": through_transformers, "CTranslate2": through_ctranslate2}.get(name)
    compute = peer(job, precision) if peer else through_ser(job)
    signals = list(np.load(job["speech" if peer else "recordings"]).values())
    for signal in signals[:5]:
        compute(signal)
    start = time.perf_counter()
    for signal in signals:
        compute(signal)
    print(1000 * (time.perf_counter() - start) / len(signals))


def milliseconds(who: str, job: dict) -> float:
    """Run `measure` in a process of its own, on one core."""
    command = sys.executable, "-m", __spec__.name, "--measure", who, json.dumps(job)
    return float(timed(*command, cores=1).output)


def main() -> None:
    from ser.audio.read import read
    from ser.audio.speech import prepare
    from ser.config.load import read_values, validate

    parser = arguments(__doc__)
    parser.add_argument(
        "--presets", nargs="+", default=["whisper-base", "whisper-small", "general"]
    )
    given = parser.parse_args()
    signals = []
    for pattern in ("emodb/wav/*.wav", "ravdess/*/*.flac"):
        signals += [read(path) for path in sorted(given.data.glob(pattern))[::10]]
    table_head("Preset", "ser, ms a file", *PEERS)
    with tempfile.TemporaryDirectory() as folder:
        files = {name: str(Path(folder, f"{name}.npz")) for name in ("recordings", "speech")}
        np.savez(files["recordings"], *signals)
        for preset in given.presets:
            (whisper,) = validate(read_values(preset)).extractors
            margin = int(whisper.silence * RATE)
            np.savez(files["speech"], *(np.pad(prepare(signal), margin) for signal in signals))
            job = files | {"preset": preset, "encoder": whisper.encoder, "layers": whisper.layers}
            rounds = [[milliseconds(who, job) for who in ("ser", *PEERS)] for _ in range(ROUNDS)]
            ours, *others = np.min(rounds, axis=0)
            cells = (f"{other:.1f} ({other / ours:.1f}x)" for other in others)
            table_row(f"`{preset}`", f"{ours:.1f}", *cells)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2], json.loads(sys.argv[3]))
    else:
        main()
