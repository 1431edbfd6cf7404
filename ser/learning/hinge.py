"""The linear SVM of two classes, by dual coordinate descent (Hsieh et al. 2008).

That method penalises the intercept, as libsvm does not. So after each pass the penalty is centred
on the intercept so far: the method of multipliers, for the constraint sum(alpha y) = 0.
"""

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.jit import kernel


@kernel
def fit_hinge(
    Z: Array, first: Array, second: Array, cost: float, tolerance: float, passes: int
) -> tuple[Array, float, bool]:
    """The weights, the intercept, and whether every margin came within `tolerance`.

    `first` and `second` are the positive and the negative rows of `Z`, which is float32. Each
    class's rows share `cost` equally. The work is bounded by that of `passes` over all the rows.
    """
    size, width = len(first) + len(second), Z.shape[1]
    X, middle = np.empty((size, width), np.float32), np.zeros(width, np.float32)
    sign, bound = np.empty(size, np.float32), np.empty(size, np.float32)
    for i in range(size):
        positive = i < len(first)
        row, share = (first[i], len(first)) if positive else (second[i - len(first)], len(second))
        sign[i], bound[i] = 1 if positive else -1, cost / share
        for j in range(width):
            X[i, j] = Z[row, j]
            middle[j] += Z[row, j] * np.float32(0.5 / share)
    curvature, stiffness = np.empty(size, np.float32), 1e-12
    for i in range(size):
        length = np.float32(0)
        for j in range(width):
            X[i, j] = sign[i] * (X[i, j] - middle[j])
            length += X[i, j] * X[i, j]
        curvature[i] = length
        stiffness += float(length) / (2 * size)

    w, alpha, order = (
        np.zeros(width, np.float32),
        np.zeros(size, np.float32),
        np.empty(size, np.int64),
    )
    for i in range(size):
        order[i] = i
    intercept = imbalance = 0.0
    active, clearance, state, work = size, np.inf, 1, 0
    converged = False
    while work < passes * size and not converged:
        whole, worst, at = active == size, 0.0, 0
        work += active + 1
        while at < active:
            state = (state * 1_664_525 + 1_013_904_223) & 0xFFFFFFFF
            pick = at + (state * (active - at) >> 32)
            i, order[pick] = order[pick], order[at]
            margin = np.float32(0)
            for j in range(width):
                margin += w[j] * X[i, j]
            gradient = margin + sign[i] * intercept - 1
            stuck = (alpha[i] == 0 and gradient > 0) or (alpha[i] == bound[i] and gradient < 0)
            if stuck and abs(gradient) > clearance:  # it is set aside until the rest has settled
                active -= 1
                order[at], order[active] = order[active], i
                continue
            order[at], at = i, at + 1
            if not stuck:
                worst = max(worst, abs(gradient))
                free = alpha[i] - gradient / (curvature[i] + stiffness)
                moved = np.float32(min(max(free, 0), bound[i]))
                step, alpha[i] = moved - alpha[i], moved
                imbalance += step * sign[i]
                intercept += step * sign[i] * stiffness
                for j in range(width):
                    w[j] += step * X[i, j]
        intercept += imbalance * stiffness
        clearance = max(worst, abs(imbalance) * stiffness)
        if clearance < tolerance:
            converged, active, clearance = whole, size, np.inf
    low, high = -np.inf, np.inf
    for i in range(size):
        margin = np.float32(0)
        for j in range(width):
            margin += w[j] * X[i, j]
        touching = sign[i] * (1 - margin)  # the intercept that puts this row on the margin
        if alpha[i] < bound[i] if sign[i] > 0 else alpha[i] > 0:
            low = max(low, touching)
        if alpha[i] > 0 if sign[i] > 0 else alpha[i] < bound[i]:
            high = min(high, touching)
    if low < high:  # with no row on the margin, a whole range is optimal
        intercept = (low + high) / 2
    for j in range(width):
        intercept -= w[j] * middle[j]
    return w, intercept, converged
