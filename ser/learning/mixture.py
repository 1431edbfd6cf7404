"""The universal background model, and supervectors by MAP adaptation (Reynolds et al. 2000)."""

from dataclasses import dataclass

import numpy as np

from ser.runtime.arrays import Array, chunks

_ITERATIONS_PER_DOUBLING = 4
_FINAL_ITERATIONS = 8
_MIN_VARIANCE_SHARE = 0.01  # of each column's overall variance


@dataclass(frozen=True)
class Mixture:
    """Gaussians with diagonal covariances."""

    weights: Array  # components
    means: Array  # components x columns
    variances: Array  # components x columns

    def posteriors(self, frames: Array) -> Array:
        """P(component | frame), components x frames, for `frames` of frames x columns."""
        precision = 1 / self.variances
        spread = (self.means**2 * precision + np.log(self.variances)).sum(axis=1)
        terms = np.hstack([self.means * precision, -precision / 2]).astype(frames.dtype)
        logs = terms @ np.hstack([frames, frames**2]).T
        logs += (np.log(self.weights) - spread / 2).astype(frames.dtype)[:, None]
        logs -= logs.max(axis=0)
        np.exp(np.maximum(logs, -60, out=logs), out=logs)  # the bound avoids slow denormals
        return logs / logs.sum(axis=0)

    def adapted_means(self, frames: Array, relevance: float) -> Array:
        """Each mean moved towards its frames, by n / (n + relevance) for n of them."""
        posteriors = self.posteriors(frames)
        counts = posteriors.sum(axis=1, keepdims=True)
        return (posteriors @ frames + relevance * self.means) / (counts + relevance)

    def supervector(self, frames: Array, relevance: float) -> Array:
        """The means' offsets, scaled so that distances bound the KL divergence of two mixtures."""
        offsets = self.adapted_means(frames, relevance) - self.means
        return (offsets * np.sqrt(self.weights[:, None] / self.variances)).ravel()


def fit_mixture(frames: Array, components: int) -> Mixture:
    """Grow a mixture by dividing its heaviest components, which needs no random start."""
    mean = frames.mean(axis=0, dtype=np.float64)
    variance = frames.var(axis=0, dtype=np.float64) + 1e-10
    mixture = Mixture(np.ones(1), mean[None], variance[None])
    size = 1
    while size < components:
        mixture = _divide(mixture, min(size, components - size), variance)
        size = len(mixture.weights)
        iterations = _FINAL_ITERATIONS if size == components else _ITERATIONS_PER_DOUBLING
        for _ in range(iterations):
            mixture = reestimate(mixture, frames, _MIN_VARIANCE_SHARE * variance)
    return mixture


def _divide(mixture: Mixture, count: int, overall_variance: Array) -> Mixture:
    """Divide each of the `count` heaviest components in two, along its widest column."""
    heaviest = np.argsort(-mixture.weights, kind="stable")[:count]
    weights, means, variances = mixture.weights.copy(), mixture.means.copy(), mixture.variances
    widest = (variances[heaviest] / overall_variance).argmax(axis=1)
    step = np.sqrt(variances[heaviest]) * np.eye(means.shape[1])[widest] * 0.8
    weights[heaviest] /= 2
    means[heaviest] -= step
    return Mixture(
        np.concatenate([weights, weights[heaviest]]),
        np.vstack([means, means[heaviest] + 2 * step]),
        np.vstack([variances, variances[heaviest]]),
    )


def reestimate(mixture: Mixture, frames: Array, floor: Array) -> Mixture:
    """One step of expectation maximisation."""
    counts = np.full((len(mixture.weights), 1), 1e-10)
    sums, squares = np.zeros((2, *mixture.means.shape))
    for rows in chunks(len(frames)):
        posteriors = mixture.posteriors(frames[rows])
        counts += posteriors.sum(axis=1, keepdims=True)
        sums += posteriors @ frames[rows]
        squares += posteriors @ frames[rows] ** 2
    means = sums / counts
    variances = np.maximum(squares / counts - means**2, floor)
    return Mixture(counts[:, 0] / counts.sum(), means, variances)
