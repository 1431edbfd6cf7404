"""The rows of a comparison: which runs, on different corpora, are of one and the same system."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from ser.config.load import validate
from ser.config.render import inline
from ser.config.schema import FEATURE_TABLE, Values
from ser.evaluation.finished_run import Run
from ser.evaluation.results import AnyResults
from ser.report import wording
from ser.runtime.errors import some_of

# What the table's columns say already, and what does not make a system another.
_IGNORED_KEYS = ("corpus.", "evaluation.", "seed", "features.sets", FEATURE_TABLE, "reduce.method")


@dataclass(frozen=True)
class System:
    """The same features and settings, on one corpus or more."""

    runs: dict[int, Run]  # by the index of their corpus
    distinction: str = ""  # the settings that tell it from other systems of the same name

    @property
    def name(self) -> str:
        return ", ".join(run.name for run in self.runs.values())

    @property
    def features(self) -> str:
        names = [wording.features(run.results) for run in self.runs.values()]
        return " / ".join(dict.fromkeys(names))

    @property
    def method(self) -> str:
        results = self._first
        given = ", as given" if results.model else ""
        return f"{results.primary} + {results.config['classifier.method']}{given}{self.distinction}"

    @cached_property
    def settings(self) -> Values:
        """The settings that make it this system."""
        # An earlier release's results lack those that have been added since.
        values = validate({}).values | self._first.config
        kept = {key: value for key, value in values.items() if not key.startswith(_IGNORED_KEYS)}
        return kept | {"consensus": "soft" if values["corpus.consensus"] == "soft" else "majority"}

    @property
    def key(self) -> tuple[str, str, Values]:
        """What its runs have in common."""
        # Each corpus has a feature table of its own, so that counts by its width alone.
        table = Path(self._first.config.get(FEATURE_TABLE) or "").name
        return wording.features(self._first).replace(table, ""), self.method, self.settings

    def likeness(self, other: "System") -> float:
        """How alike the names of their features are, from 0 to 1."""
        return SequenceMatcher(None, self.features, other.features).ratio()

    @property
    def _first(self) -> AnyResults:
        return next(iter(self.runs.values())).results


def systems_of(corpora: Sequence[Sequence[Run]]) -> list[System]:
    """Gather each corpus's runs into systems, each with at most one run for a corpus."""
    systems: list[System] = []
    for corpus, runs in enumerate(corpora):
        for run in runs:
            new = System({corpus: run})
            matches = [s for s in systems if corpus not in s.runs and s.key == new.key]
            if matches:
                max(matches, key=new.likeness).runs[corpus] = run
            else:
                systems.append(new)
    return [replace(system, distinction=_distinction(system, systems)) for system in systems]


def _distinction(system: System, systems: Sequence[System]) -> str:
    """The settings in which it differs from its namesakes, in brackets, or else nothing."""
    namesakes = [s for s in systems if (s.features, s.method) == (system.features, system.method)]
    differences = [
        f"{key}={inline(value)}"
        for key, value in system.settings.items()
        if any(other.settings.get(key) != value for other in namesakes)
    ]
    return f" ({some_of(differences, 2)})" if differences else ""
