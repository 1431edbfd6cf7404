"""How common each label is where a model is used."""

from collections.abc import Iterable, Mapping

from ser.runtime.arrays import Array
from ser.runtime.errors import SerError


def under(probabilities: Array, prior: Iterable[float]) -> Array:
    """By Bayes' rule, from those of equally common labels: rows x labels."""
    odds = probabilities * list(prior)
    return odds / odds.sum(axis=1, keepdims=True)


def decide(probabilities: Mapping[str, float], thresholds: Mapping[str, float]) -> str:
    """The label to give. One with a threshold is given exactly where it reaches that."""
    excess = {a: probabilities[a] / thresholds[a] for a in probabilities if a in thresholds}
    others = [label for label in probabilities if label not in thresholds]
    if not others or any(probabilities[label] >= thresholds[label] for label in excess):
        return max(excess, key=excess.__getitem__)
    return max(others, key=probabilities.__getitem__)


def restated(
    prior: Mapping[str, float], shares: Mapping[str, float], origin: str
) -> dict[str, float]:
    """`prior` with these `shares`. The other labels divide what is left, in their old proportions.

    If there are no others, the shares may be any positive numbers, such as counts.
    """
    for label, share in shares.items():
        if not 0 < share < 1e100:
            raise SerError(f"{origin}: the share of {label} must be above 0, not {share:g}.")
    others = {label: share for label, share in prior.items() if label not in shares}
    left = 1 - sum(shares.values())
    if others and left < 1e-9:
        raise SerError(
            f"{origin}: the shares add up to {1 - left:g}, which leaves none for {min(others)}. "
            "Write shares such as 0.05, or give every label one."
        )
    new = {
        label: shares.get(label) or left * prior[label] / sum(others.values()) for label in prior
    }
    return {label: share / sum(new.values()) for label, share in new.items()}
