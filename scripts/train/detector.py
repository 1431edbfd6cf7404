"""Train the speech detector, and write ser/audio/detector.npz. docs/speech.md lists the data.

It needs the peers extra, espeak-ng and fluidsynth. Each folder is drawn from as often as it is
named. A tenth of the files are kept out, and the loss on them is printed.
"""

import argparse
import dataclasses
import math
import os
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path

from scripts.common import ONE_THREAD

os.environ.update(ONE_THREAD)

import numpy as np
import torch
from torch import nn

from scripts.train import clips, synthetic
from scripts.train.scenes import Bank, scene
from ser.audio.bands import BANDS
from ser.audio.detector import DILATIONS, WEIGHTS
from ser.corpora import find_audio
from ser.runtime.cores import usable_cores
from ser.runtime.errors import AudioError
from ser.runtime.workers import Workers

WIDTH, FILTERS, BATCH = 80, 8, 24
CLIPS_PER_GROUP = {"speech": 2_400, "sounds": 1_200, "music": 1_200, "crowds": 1_500, "noise": 400}
PARTIES, PARTY_SIZE = 60, 24  # sets of recordings that are mixed with each other


class Network(nn.Module):
    """As `ser.audio.detector` runs it, but with batch normalisation and shared front weights."""

    def __init__(self) -> None:
        super().__init__()
        self.front = nn.Conv2d(1, FILTERS, (7, 3), stride=(2, 1), padding=(3, 0))
        self.mix = nn.Linear(FILTERS * BANDS // 2, WIDTH)
        self.wide = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH, bias=False) for _ in DILATIONS)
        self.norms = nn.ModuleList(nn.BatchNorm1d(WIDTH) for _ in DILATIONS)
        self.mixes = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in DILATIONS)
        self.out = nn.Linear(WIDTH, 2)

    def front_as_dense(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The convolution over bands, as one matrix of 3 frames' bands x outputs, and its bias."""
        impulses = torch.eye(3 * BANDS).reshape(-1, 1, 3, BANDS).transpose(2, 3)
        bias = self.front.bias.repeat_interleave(BANDS // 2)
        return self.front(impulses).flatten(1) - bias, bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        weight, bias = self.front_as_dense()
        x = self.mix(torch.relu(taps(x, 1) @ weight + bias))
        for dilation, wide, norm, mix in zip(
            DILATIONS, self.wide, self.norms, self.mixes, strict=True
        ):
            x = x + mix(torch.relu(norm(wide(taps(x, dilation)).flatten(0, 1)))).view_as(x)
        return self.out(x)

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        layers = {"front": self.front_as_dense()}
        plain = {"mix": self.mix, "out": self.out} | {
            f"mix{n}": m for n, m in enumerate(self.mixes)
        }
        layers |= {name: (layer.weight.T, layer.bias) for name, layer in plain.items()}
        for n, (wide, norm) in enumerate(zip(self.wide, self.norms, strict=True)):
            scale = norm.weight / (norm.running_var + norm.eps).sqrt()
            layers[f"wide{n}"] = wide.weight.T * scale, norm.bias - norm.running_mean * scale
        return {
            f"{name}.{part}": np.ascontiguousarray(tensor.numpy(), np.float16)
            for name, pair in layers.items()
            for part, tensor in zip(("weight", "bias"), pair, strict=True)
        }


def taps(x: torch.Tensor, dilation: int) -> torch.Tensor:
    padded = nn.functional.pad(x, (0, 0, 2 * dilation, 0))
    return torch.cat([padded[:, n * dilation :][:, : x.shape[1]] for n in range(3)], dim=2)


@dataclasses.dataclass(frozen=True)
class Job:
    """`count` clips to `make` from one source."""

    kind: str
    group: int
    number: int  # of the source in its group
    held_out: bool
    make: Callable[..., list[clips.Clip]]
    source: object
    count: int

    @property
    def seed(self) -> tuple[int, int]:
        return self.group, self.number


def make_clips(job: Job) -> list[clips.Clip]:
    try:
        return job.make(np.random.default_rng(job.seed), job.source, job.count)
    except AudioError as error:
        print(f"Skipped {job.source}: {error}", flush=True)
        return []


def make_banks(given: argparse.Namespace) -> list[Bank]:
    """Make two banks of clips: the first to train on, and the second to check with."""
    random = np.random.default_rng(0)
    speech = [find_audio(folder) for folder in given.speech]
    groups = [("speech", clips.speech_clips, files) for files in speech]
    groups += [("sounds", clips.sound_clips, find_audio(folder)) for folder in given.sounds]
    groups += [("music", clips.sound_clips, find_audio(folder)) for folder in given.music]
    groups += [
        ("speech", clips.speech_clips, [None] * 50),
        ("speech", clips.overlap_clips, parties(random, speech)),
        ("crowds", clips.crowd_clips, parties(random, speech)),
        ("music", clips.music_clips, [given.soundfont] * 40),
        ("sounds", clips.synthetic_clips, list(synthetic.NON_SPEECH) * 20),
        ("noise", clips.synthetic_clips, [synthetic.noise] * 20),
    ]
    jobs = []
    for group, (kind, make, sources) in enumerate(groups):
        total = CLIPS_PER_GROUP[kind]
        if sources[0] is None:  # synthetic speech
            total //= 3
        per_source = math.ceil(total / len(sources))
        for n in random.permutation(len(sources))[:total]:
            name = f"{getattr(sources[n], 'name', '')} {n}"
            held_out = zlib.crc32(name.encode()) % 10 == 0
            jobs.append(Job(kind, group, n, held_out, make, sources[n], per_source))
    made = {job.seed: found for job, found in Workers(usable_cores()).each(make_clips, jobs)}
    return [
        bank_of([job for job in jobs if not job.held_out], made),
        bank_of([job for job in jobs if job.held_out], made),
    ]


def parties(random: np.random.Generator, folders: list[list[Path]]) -> list[list[Path]]:
    def recording() -> Path:
        files = folders[random.integers(len(folders))]
        return files[random.integers(len(files))]

    return [[recording() for _ in range(PARTY_SIZE)] for _ in range(PARTIES)]


def bank_of(jobs: list[Job], made: dict[tuple[int, int], list[clips.Clip]]) -> Bank:
    """Gather these jobs' clips by kind and group."""
    by_kind: dict[str, dict] = {kind: {} for kind in CLIPS_PER_GROUP}
    for job in jobs:
        by_kind[job.kind].setdefault(job.group, []).extend(made[job.seed])
    return Bank(**{kind: list(groups.values()) for kind, groups in by_kind.items()})


def loss_on(network: Network, random: np.random.Generator, bank: Bank, size: int) -> torch.Tensor:
    scenes = zip(*(scene(random, bank) for _ in range(size)), strict=True)
    x, y = (torch.from_numpy(np.stack(part)).float() for part in scenes)
    weights = torch.where(y == clips.UNSURE, 0, torch.tensor([1, 0.3]))
    return nn.functional.binary_cross_entropy_with_logits(
        network(x), 0.005 + 0.99 * y.relu(), weights
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, holding in ("speech", "clean speech"), ("music", "music"), ("sounds", "other sounds"):
        parser.add_argument(
            f"--{name}", type=Path, nargs="+", required=True, help=f"folders of {holding}"
        )
    parser.add_argument("--soundfont", type=Path, required=True, help="a General MIDI sound font")
    parser.add_argument("--clips", type=Path, help="a file in which to keep the clips between runs")
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    given = parser.parse_args()

    if given.clips and given.clips.exists():
        training, held_out = pickle.loads(given.clips.read_bytes())
    else:
        training, held_out = make_banks(given)
        if given.clips:
            given.clips.write_bytes(pickle.dumps((training, held_out)))

    held_out = dataclasses.replace(held_out, noise=training.noise)  # there is too little to share
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network, random = Network(), np.random.default_rng(0)
    matrices = [layer.weight for layer in (network.mix, *network.wide, *network.mixes)]
    others = [p for p in network.parameters() if not any(p is matrix for matrix in matrices)]
    optimisers = (
        torch.optim.Muon(matrices, 0.008, weight_decay=0.02),
        torch.optim.AdamW(others, 0.005, weight_decay=0),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda n: min((n + 1) / 100, 1 - n / given.steps)
        )
        for optimiser in optimisers
    ]
    for step in range(1, given.steps + 1):
        network.zero_grad()
        loss_on(network.train(), random, training, BATCH).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        for stepping in (*optimisers, *schedules):
            stepping.step()
        if step % 1_000 == 0 or step == given.steps:
            with torch.no_grad():
                losses = (
                    loss_on(network.eval(), np.random.default_rng(1), bank, 400)
                    for bank in (training, held_out)
                )
                print(step, *(f"{loss:.4f}" for loss in losses), flush=True)
            np.savez_compressed(given.out, **network.arrays())


if __name__ == "__main__":
    main()
