"""Which model a command uses, and how it is restated for the place where it is used."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from ser.corpora.labels import common_names
from ser.pipeline.file import GENERAL
from ser.pipeline.prior import restated
from ser.pipeline.recogniser import Recogniser
from ser.runtime.errors import SerError, some_of, suggest
from ser.runtime.progress import log

MODEL = "model.ser"
EQUAL = "equal"

Prior: TypeAlias = str | Mapping[str, float]


def default_model(out: Path, *, named: bool) -> Path:
    """The run folder's, or the built-in one if no folder is `named` and there is no run here."""
    if named or (out / MODEL).exists() or (os.path.lexists(out) and not _without_a_run(out)):
        return out / MODEL
    log.info(f"Using the built-in model '{GENERAL}', as no other is named and no run is here.")
    return Path(GENERAL)


def _without_a_run(out: Path) -> bool:
    """Plots and TextGrids make a run folder too, but nothing was ever to be trained in it."""
    from ser.store.state import read_state, state_file

    return state_file(out).is_file() and not read_state(out).memory


def matching(names: Iterable[str], labels: Sequence[str]) -> dict[str, str]:
    """Each of `names` that means one of the `labels`, with that label: `Angry` is anger."""
    own = sorted(set(names))
    common = common_names([labels, own])
    known = {common[label]: label for label in labels}
    return {name: known[common[name]] for name in own if common[name] in known}


def with_only(model: Recogniser, names: Sequence[str]) -> Recogniser:
    """Choosing among these labels alone."""
    _needs_labels(model, "--only")
    wanted = set(_labels(names, model.labels, "--only"))
    if len(wanted) < 2:
        raise SerError("--only needs two or more labels to choose among, such as anger,neutral.")
    kept = {label: share for label, share in model.prior.items() if label in wanted}
    thresholds = {label: p for label, p in model.thresholds.items() if label in wanted}
    return replace(model, prior=restated(kept, {}, "--only"), thresholds=thresholds)


def with_prior(model: Recogniser, prior: Prior) -> Recogniser:
    _needs_labels(model, "--prior")
    return replace(model, prior=restate(model.prior, prior, "--prior"))


def restate(old: Mapping[str, float], prior: Prior, origin: str) -> dict[str, float]:
    """`prior` is `equal`, shares by label, or those as text: `anger=0.02,neutral=0.9`."""
    if isinstance(prior, str) and prior.strip().lower() == EQUAL:
        prior = dict.fromkeys(old, 1.0)
    return restated(old, _by_label(prior, list(old), origin), origin)


def with_thresholds(model: Recogniser, thresholds: Prior) -> Recogniser:
    """Each of these labels is given exactly where its probability reaches its threshold."""
    _needs_labels(model, "--threshold")
    given = _by_label(thresholds, model.labels, "--threshold")
    if wrong := [label for label, p in given.items() if not 0 < p <= 1]:
        raise SerError(f"--threshold: that of {wrong[0]} must be above 0, and at most 1.")
    if len(given) == len(model.labels):
        raise SerError("--threshold must leave a label without one, for speech that reaches none.")
    return replace(model, thresholds=given)


def _needs_labels(model: Recogniser, option: str) -> None:
    if model.targets:
        raise SerError(f"{option} is about labels, but this model rates {some_of(model.targets)}.")


def _by_label(given: Prior, known: Sequence[str], origin: str) -> dict[str, float]:
    pairs = _parse(given, origin) if isinstance(given, str) else list(given.items())
    labels = _labels([name for name, _ in pairs], known, origin)
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise SerError(f"{origin} gives {twice[0]} twice. Keep one.")
    return {label: number for label, (_, number) in zip(labels, pairs, strict=True)}


def _parse(text: str, origin: str) -> list[tuple[str, float]]:
    pairs = []
    for part in text.split(","):
        name, _, number = (side.strip() for side in part.rpartition("="))
        try:
            pairs.append((name, float(number.removesuffix("%")) / 100 ** number.endswith("%")))
        except ValueError:
            name = ""
        if not name:
            raise SerError(
                f"{origin}: '{part}' is not LABEL=NUMBER. Write numbers with a decimal point, "
                "such as anger=0.02,sadness=0.1."
            )
    return pairs


def _labels(names: Sequence[str], labels: Sequence[str], origin: str) -> list[str]:
    found = []
    for name in (name.strip() for name in names):
        if (label := name if name in labels else matching([name], labels).get(name)) is None:
            raise SerError(f"{origin}: '{name}' is not among the labels. {suggest(name, labels)}")
        found.append(label)
    return found
