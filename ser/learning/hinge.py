"""The linear SVM of two classes, by dual coordinate descent (Hsieh et al. 2008).

That method penalises the intercept, as libsvm does not. So after each pass the penalty is centred
on the intercept so far: the method of multipliers, for the constraint sum(alpha y) = 0.
"""

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.jit import kernel


def fit_hinge(
    Z: Array, positive: Array, negative: Array, cost: float, tolerance: float, passes: int
) -> tuple[Array, float, bool]:
    """Return the weights, the intercept, and whether every margin came within `tolerance`.

    `positive` and `negative` index the two classes' rows of `Z`, which is float32. Each class's
    rows share `cost` equally. The work is bounded by that of `passes` over all the rows.
    """
    X, sign, bound, middle, curvature, stiffness = _dual_problem(Z, positive, negative, cost)
    w, alpha, intercept, converged = _descend(
        X, sign, bound, curvature, stiffness, tolerance, passes
    )
    return w, _final_intercept(X, sign, bound, middle, w, alpha, intercept), converged


@kernel
def _dual_problem(
    Z: Array, positive: Array, negative: Array, cost: float
) -> tuple[Array, Array, Array, Array, Array, float]:
    """Set up the problem. Returns:

    - `X`: the two classes' rows, centred on `middle`, each times its sign;
    - `sign` and `bound`: each row's class as 1 or -1, and the most that its alpha may be;
    - `middle`: the point halfway between the classes' means;
    - `curvature`: each row's squared length;
    - `stiffness`: how far the intercept moves for a unit of sum(alpha sign).
    """
    size, width = len(positive) + len(negative), Z.shape[1]
    X = np.empty((size, width), np.float32)
    middle = np.zeros(width, np.float32)
    sign = np.empty(size, np.float32)
    bound = np.empty(size, np.float32)
    for i in range(size):
        if i < len(positive):
            row, class_size, sign[i] = positive[i], len(positive), 1
        else:
            row, class_size, sign[i] = negative[i - len(positive)], len(negative), -1
        bound[i] = cost / class_size
        for j in range(width):
            X[i, j] = Z[row, j]
            middle[j] += Z[row, j] * np.float32(0.5 / class_size)
    curvature = np.empty(size, np.float32)
    stiffness = 1e-12
    for i in range(size):
        length = np.float32(0)
        for j in range(width):
            X[i, j] = sign[i] * (X[i, j] - middle[j])
            length += X[i, j] * X[i, j]
        curvature[i] = length
        stiffness += float(length) / (2 * size)
    return X, sign, bound, middle, curvature, stiffness


@kernel
def _descend(
    X: Array,
    sign: Array,
    bound: Array,
    curvature: Array,
    stiffness: float,
    tolerance: float,
    passes: int,
) -> tuple[Array, Array, float, bool]:
    """Improve one alpha at a time. Returns w, the alphas, the intercept, and whether it converged.

    Each pass visits the first `active` rows of `order`, shuffling them as it goes. A row that is
    held firmly at a bound is moved behind those, until the rest has settled.
    """
    size, width = X.shape
    w = np.zeros(width, np.float32)
    alpha = np.zeros(size, np.float32)
    order = np.empty(size, np.int64)
    for i in range(size):
        order[i] = i
    intercept = 0.0
    imbalance = 0.0  # sum(alpha sign), which should become 0
    last_violation = np.inf
    active = size
    random_state = 1
    visits = 0
    converged = False
    while visits < passes * size and not converged:
        all_active = active == size
        visits += active + 1
        violation = 0.0
        position = 0
        while position < active:
            random_state = (random_state * 1_664_525 + 1_013_904_223) & 0xFFFFFFFF
            pick = position + (random_state * (active - position) >> 32)
            i = order[pick]
            order[pick] = order[position]
            margin = np.float32(0)
            for j in range(width):
                margin += w[j] * X[i, j]
            gradient = margin + sign[i] * intercept - 1
            held = (alpha[i] == 0 and gradient > 0) or (alpha[i] == bound[i] and gradient < 0)
            if held and abs(gradient) > last_violation:
                active -= 1
                order[position] = order[active]
                order[active] = i
                continue
            order[position] = i
            position += 1
            if not held:
                violation = max(violation, abs(gradient))
                unbounded = alpha[i] - gradient / (curvature[i] + stiffness)
                new_alpha = np.float32(min(max(unbounded, 0), bound[i]))
                step = new_alpha - alpha[i]
                alpha[i] = new_alpha
                imbalance += step * sign[i]
                intercept += step * sign[i] * stiffness
                for j in range(width):
                    w[j] += step * X[i, j]
        intercept += imbalance * stiffness
        last_violation = max(violation, abs(imbalance) * stiffness)
        if last_violation < tolerance:
            converged = all_active  # or else the rows that were set aside are checked next
            active = size
            last_violation = np.inf
    return w, alpha, intercept, converged


@kernel
def _final_intercept(
    X: Array, sign: Array, bound: Array, middle: Array, w: Array, alpha: Array, intercept: float
) -> float:
    """The intercept for rows that are not centred on `middle`.

    With no row on the margin, a whole range of intercepts is optimal, and its centre is taken.
    """
    size, width = X.shape
    low, high = -np.inf, np.inf
    for i in range(size):
        margin = np.float32(0)
        for j in range(width):
            margin += w[j] * X[i, j]
        touching = sign[i] * (1 - margin)  # the intercept that puts this row on the margin
        can_grow, can_shrink = alpha[i] < bound[i], alpha[i] > 0
        if sign[i] > 0:
            limits_below, limits_above = can_grow, can_shrink
        else:
            limits_below, limits_above = can_shrink, can_grow
        if limits_below:
            low = max(low, touching)
        if limits_above:
            high = min(high, touching)
    if low < high:
        intercept = (low + high) / 2
    for j in range(width):
        intercept -= w[j] * middle[j]
    return intercept
