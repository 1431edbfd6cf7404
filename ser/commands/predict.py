"""`ser predict`: the model as it is asked for, the chain, and where its rows go."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from ser.audio.live import RawFormat
from ser.audio.segment import PAUSE_SECONDS
from ser.batch.output import Output
from ser.corpora import speaker_from_name
from ser.inference.baseline import with_baseline
from ser.inference.chain import Chain
from ser.inference.listening import Options
from ser.inference.recordings import STDIN, Recording, expand, is_bare, with_speakers, with_turns
from ser.inference.restating import with_only, with_prior, with_thresholds
from ser.pipeline.file import GENERAL, MODEL, load_recogniser
from ser.pipeline.recogniser import Recogniser
from ser.runtime.errors import SerError, counted
from ser.runtime.progress import log
from ser.runtime.workers import Workers


@dataclass(frozen=True)
class ModelChoice:
    """The options that say which model to use, and how to restate it."""

    model: Path | None
    run: Path | None  # the run folder, if one is named
    weights: str | None
    only: Sequence[str]
    prior: Sequence[str]
    threshold: Sequence[str]

    def load(self, default_run: Path) -> Recogniser:
        model = load_recogniser(self.model or self._default(default_run), self.weights)
        if self.only:
            model = with_only(model, ",".join(self.only).split(","), "--only")
        if self.prior:
            model = with_prior(model, ",".join(self.prior), "--prior")
        if self.threshold:
            model = with_thresholds(model, ",".join(self.threshold), "--threshold")
        return model

    def _default(self, default_run: Path) -> Path:
        """The run folder's model, or the built-in one if no folder is named and no run is here."""
        if self.run or _has_a_run(default_run):
            return (self.run or default_run) / MODEL
        log.info(f"Using the built-in model '{GENERAL}', as no other is named and no run is here.")
        return Path(GENERAL)


def _has_a_run(folder: Path) -> bool:
    """Plots and TextGrids make a run folder too, but nothing was ever to be trained in that."""
    if (folder / MODEL).exists():
        return True
    if not os.path.lexists(folder):
        return False
    from ser.store.state import read_state, state_file

    return not state_file(folder).is_file() or bool(read_state(folder).memory)


@dataclass(frozen=True)
class Inputs:
    """The files to label, and all that the options say about them."""

    files: list[Path]
    options: Options
    raw: RawFormat | None  # of standard input, and of files without a header
    turns: Path | None
    speakers: str | None  # for a per-speaker model, who is one: "one", "folder" or "file"

    @classmethod
    def of(
        cls,
        inputs: Sequence[Path],
        *,
        per_channel: bool,
        pause: float | None,
        whole: bool,
        turns: Path | None,
        speakers: str | None,
        rate: int | None,
        encoding: str | None,
        channels: int | None,
    ) -> "Inputs":
        """Refuses options that contradict each other, before any audio is read."""
        if whole and (per_channel or turns or pause is not None):
            raise SerError(
                "--whole gives one row, so it takes no --per-channel, --turns or --pause."
            )
        if speakers and turns:
            raise SerError("--turns says who the speakers are. Leave out --speakers.")
        files = expand(inputs)
        return cls(
            files=files,
            options=Options(per_channel, PAUSE_SECONDS if pause is None else pause, whole),
            raw=_raw_format(files, rate, encoding, channels),
            turns=turns,
            speakers=speakers,
        )

    def recordings(self, model: Recogniser) -> list[Recording]:
        self._check_speakers(model)
        recordings = [Recording.of_file(path, self.raw) for path in self.files]
        if self.turns:
            return with_turns(recordings, self.turns)
        if model.per_speaker:
            return with_speakers(recordings, self.speakers)
        return recordings

    def _check_speakers(self, model: Recogniser) -> None:
        if self.speakers and not model.per_speaker:
            raise SerError("--speakers is for a model trained with training.per_speaker: true.")
        named = self.speakers or self.turns or all(map(speaker_from_name, self.files))
        if model.per_speaker and not named:
            raise SerError(
                "This model normalises each speaker by their own recordings. Say who is one "
                "speaker: --speakers one (all inputs), folder, or file (for long recordings), "
                "or --turns."
            )

    @property
    def settings(self) -> tuple[str, bool]:
        """What a batch must keep to when it is resumed, as every journal has spelt it."""
        options = self.options
        text = (
            f"Segmentation(per_channel={options.per_channel}, pause={options.pause}, "
            f"whole={options.whole}, turns=None, speakers={self.speakers!r}, raw={self.raw!r})"
        )
        return text, bool(self.turns)


def _raw_format(
    files: Sequence[Path], rate: int | None, encoding: str | None, channels: int | None
) -> RawFormat | None:
    values = {"--channels": channels, "--encoding": encoding, "--rate": rate}
    given = [option for option, value in values.items() if value is not None]
    if not given:
        return None
    if not any(map(is_bare, files)):
        raise SerError(f"{given[0]} is for raw samples on standard input (-), or in .pcm files.")
    if rate is None:
        raise SerError(f"{given[0]} is for raw samples, which need --rate too.")
    return RawFormat(rate, encoding or RawFormat.encoding, 1 if channels is None else channels)


def predict_audio(
    model: Recogniser,
    audio: Inputs,
    baseline: Sequence[Path],
    output: Output,
    annotations: Sequence[str],
    run: Path,
    workers: Workers,
) -> None:
    """Write the rows to `output`, and any `annotations` into the `run` folder."""
    chain = Chain(model, audio.options, workers)
    recordings = audio.recordings(model)
    if STDIN in baseline:
        raise SerError("--baseline takes files and folders, not standard input.")
    if baseline:
        ordinary = [Recording.of_file(path, audio.raw) for path in expand(baseline)]
        in_pieces = replace(chain, options=replace(audio.options, whole=False))
        chain = replace(chain, model=with_baseline(in_pieces, ordinary))

    with ExitStack() as stack:
        sink = None
        if annotations:
            from ser.batch.annotator import Annotator

            sink = stack.enter_context(Annotator(annotations, model.labels, run, audio.files)).add
        failures = output.write_audio(chain, recordings, audio.settings, sink)
    if failures:
        raise SerError(f"Could not read {counted(failures, 'input')}; see above.")


def predict_table(model: Recogniser, table: Path, output: Output) -> None:
    """Write a row for each of a feature table's."""
    from ser.inference.from_table import label_table

    output.write_rows(model, label_table(model, table))
