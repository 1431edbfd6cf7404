"""Where an evaluation's test sets, statistics, search or solver fell short."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ser.evaluation.nested import Contender
from ser.evaluation.outcomes import Outcome
from ser.evaluation.scorecard import LabelCard, Scorecard
from ser.evaluation.significance import least_p
from ser.runtime.errors import counted, some_of


def shortfalls(
    contenders: Mapping[str, Contender], by_name: Mapping[str, Sequence[Outcome]], card: Scorecard
) -> Iterator[str]:
    """A sentence for each. `card` is the primary method's."""
    if isinstance(card, LabelCard) and (untested := sorted({*card.labels} - {*card.true})):
        yield f"No recording of {some_of(untested)} is tested, so UA is the mean over the others."
    rivals = len(contenders) - 1
    if rivals and (least := least_p(card.units, rivals)) >= 0.05:
        units = counted(card.units, "speaker" if card.by_speaker else "source recording")
        yield (
            f"With {units} and {counted(rivals, 'comparison')}, no p can fall below {least:.3f}, "
            "however large the difference."
        )
    at_edge = []
    for name, outcomes in by_name.items():
        counts = Counter(edge for outcome in outcomes for edge in outcome.edges)
        usual = [edge for edge, count in counts.items() if 2 * count > len(outcomes)]
        if usual and not contenders[name].ablation:
            at_edge.append(f"{name} chose {', '.join(usual)}")
        if count := sum(not outcome.converged for outcome in outcomes):
            yield f"The SVM of {name} stopped before it converged in {counted(count, 'fold')}."
    if at_edge:
        yield f"In most folds, {'; '.join(at_edge)}. A longer list of values might do better."
