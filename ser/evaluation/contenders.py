"""The methods that an evaluation runs: the configured one, its rivals and their ablations."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ser.config.schema import RBF, Config
from ser.evaluation.outcomes import Outcome
from ser.evaluation.results import Ablation
from ser.learning.fitting import Method
from ser.learning.reducers import REDUCERS

_ABLATED_VALUES = {"t": 0, "tau": 0.0}  # of LDDP's settings


@dataclass(frozen=True)
class Contender:
    """A row of the table of methods."""

    reducer: str
    ablation: Ablation | None = None
    summary: str | None = None  # if it is not one of the reducers
    classifier: str | None = None  # if it is not the configured one
    rival: bool = False  # then its search is given room, so that no list of ours holds it back

    @property
    def description(self) -> str:
        if self.summary:
            return self.summary
        without = f", with {self.ablation.setting} = 0" if self.ablation else ""
        return REDUCERS[self.reducer].summary + without

    def method(self, configured: Method) -> Method:
        """The method to fit: the configured one, but for what this contender changes."""
        values = dict(configured.values)
        if self.ablation:
            values[self.ablation.setting] = (_ABLATED_VALUES[self.ablation.setting],)
        classifier = self.classifier or configured.classifier
        return Method(self.reducer, classifier, values, configured.sweep, roomy=self.rival)

    def chosen_fields(self, outcomes: Sequence[Outcome]) -> dict[str, Any]:
        """The fields of a `results.Chosen` that say what it is, and what each fold chose."""
        fields: dict[str, Any] = {
            "description": self.description,
            "dimension": statistics.median_low(outcome.dimension for outcome in outcomes),
            "chosen": [outcome.chosen for outcome in outcomes],
        }
        if self.ablation:
            fields["ablation"] = self.ablation
        return fields


def contenders_of(config: Config) -> dict[str, Contender]:
    """The contenders by the names that tables show, the configured method first."""
    method = config.recipe.method
    named = {name: Contender(name, rival=name != method.reducer) for name in config.reducers}
    if RBF in config.evaluation.compare and (method.reducer, method.classifier) != ("none", RBF):
        summary = "no reduction, with an RBF SVM"
        named[RBF] = Contender("none", summary=summary, classifier=RBF, rival=True)
    for name in config.reducers:
        if config.evaluation.ablation and "tau" in REDUCERS[name].settings:
            for setting in _ABLATED_VALUES:
                ablation = Ablation(of=name, setting=setting)
                named[f"{name}-{setting}0"] = replace(named[name], ablation=ablation)
    return named
