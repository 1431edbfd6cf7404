"""Training and evaluation from Python."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from threadpoolctl import threadpool_limits

from ser.api.audio import StrPath
from ser.api.model import Model, load_model
from ser.config.load import checked_values
from ser.config.schema import FEATURE_TABLE, START
from ser.evaluation.results import AnyResults, from_json
from ser.pipeline.file import MODEL
from ser.run.evaluation_files import EVALUATION, RESULTS
from ser.run.request import Request
from ser.run.running import run_command
from ser.run.transfer import transfer
from ser.runtime.errors import SerError
from ser.runtime.workers import Workers

Paths: TypeAlias = StrPath | Sequence[StrPath]


def train(
    source: Paths = (),
    *,
    start_from: StrPath | None = None,
    config: StrPath | None = None,
    labels: Paths = (),
    features: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    out: StrPath | None = None,
    jobs: int = 1,
) -> Model:
    """Fit a recogniser on all the recordings, as `ser train` does.

    Args:
        source: a folder of recordings, a list with one for each corpus, or a YAML config.
        start_from: a model file, or "general", to adapt to them, as with `--from`.
        config: a preset or a YAML file.
        labels: a label table, or one for each folder.
        features: a table of features to use in place of ser's own, as with `--features`.
        settings: values that override the config, such as `{"reduce.method": "lda"}`.
        out: a run folder to work in and to remember all this. Without one, nothing is kept but
            the features, in the feature store.
        jobs: how many processes to use. With more than one, a script must start its work under
            `if __name__ == "__main__":`.
    """
    named = {START: start_from, FEATURE_TABLE: features}
    with _request(source, named, config, labels, settings, out, jobs) as request:
        run_command("train", request)
        return load_model(request.out / MODEL)


def evaluate(
    source: Paths = (),
    *,
    model: Model | StrPath | None = None,
    start_from: StrPath | None = None,
    config: StrPath | None = None,
    labels: Paths = (),
    features: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    out: StrPath | None = None,
    jobs: int = 1,
) -> AnyResults:
    """Cross-validate, as `ser evaluate` does; or with `model`, score that on the recordings.

    The other arguments are those of `train`. With `out`, the tables and the report are kept there.
    Rates in the results are percentages. With `corpus.target`, they are `RatingResults`.
    """
    named = {START: start_from, FEATURE_TABLE: features}
    with _request(source, named, config, labels, settings, out, jobs) as request:
        if model is None:
            finished = run_command("evaluate", request)
        elif isinstance(model, Model):
            finished = transfer(request, model._recogniser, Path(MODEL), embed_audio=False)
        else:
            recogniser = load_model(model)._recogniser
            finished = transfer(request, recogniser, Path(model), embed_audio=False)
    assert finished.results
    return finished.results


def load_results(path: StrPath) -> AnyResults:
    """Read a `results.json`, or that of a run folder, as any release wrote it."""
    file = Path(path, EVALUATION, RESULTS) if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise SerError(f"There are no results at {file}. Run `ser evaluate`.")
    return from_json(file.read_bytes(), str(file))


@contextmanager
def _request(
    source: Paths,
    paths: Mapping[str, StrPath | None],
    config: StrPath | None,
    labels: Paths,
    settings: Mapping[str, Any] | None,
    out: StrPath | None,
    jobs: int,
) -> Iterator[Request]:
    if jobs < 1:
        raise SerError(f"jobs must be 1 or more, not {jobs}.")
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))  # as the command does, for the same sums
        if out is None:
            out = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        given_paths = {key: path for key, path in paths.items() if path is not None}
        overrides = [
            checked_values(_with_text_paths(values), "settings", Path())
            for values in (settings or {}, given_paths)
        ]
        yield Request(
            sources=_paths(source),
            config=None if config is None else os.fspath(config),
            out=Path(out),
            labels=_paths(labels),
            overrides=tuple(overrides),
            workers=Workers(jobs),
        )


def _paths(given: Paths | None) -> tuple[Path, ...]:
    return (Path(given),) if isinstance(given, str | os.PathLike) else tuple(map(Path, given or ()))


def _with_text_paths(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_text_paths(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_text_paths, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
