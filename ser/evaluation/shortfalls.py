"""Where an evaluation's test sets, statistics, search or solver fell short."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ser.evaluation.contenders import Contender
from ser.evaluation.outcomes import Outcome
from ser.evaluation.scorecard import Scorecard
from ser.evaluation.significance import least_p
from ser.runtime.errors import counted, some_of


def shortfalls(
    contenders: Mapping[str, Contender], outcomes: Mapping[str, Sequence[Outcome]], card: Scorecard
) -> Iterator[str]:
    """A sentence for each shortfall. `card` is the primary method's."""
    if untested := card.untested:
        yield f"No recording of {some_of(untested)} is tested, so UA is the mean over the others."

    comparisons = len(contenders) - 1
    min_p = least_p(card.units, comparisons)
    if comparisons and min_p >= 0.05:
        units = counted(card.units, "speaker" if card.by_speaker else "source recording")
        yield (
            f"With {units} and {counted(comparisons, 'comparison')}, no p can fall below "
            f"{min_p:.3f}, however large the difference."
        )

    at_edges = []
    for name, by_fold in outcomes.items():
        if unconverged := [outcome for outcome in by_fold if not outcome.converged]:
            folds = counted(len(unconverged), "fold")
            yield f"The SVM of {name} stopped before it converged in {folds}."
        counts = Counter(edge for outcome in by_fold for edge in outcome.edges)
        in_most_folds = [edge for edge, count in counts.items() if 2 * count > len(by_fold)]
        if in_most_folds and not contenders[name].ablation:
            at_edges.append(f"{name} chose {', '.join(in_most_folds)}")
    if at_edges:
        yield f"In most folds, {'; '.join(at_edges)}. A longer list of values might do better."
