"""The roots of many linear predictors' polynomials at once, by Durand-Kerner iteration."""

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

ORDER = 12  # of the polynomials; the compiler needs to know it

_LANES = 16  # polynomials that are solved together, in SIMD loops
_MAX_ITERATIONS = 100

# Where each part of the work buffer starts. With one buffer of a fixed size, the compiler can see
# that they don't overlap. The first three are ORDER x lanes, and the last two have one row.
_ROOTS_X = 0
_ROOTS_Y = ORDER * _LANES
_COEFFICIENTS = 2 * ORDER * _LANES
_NEXT_X = 3 * ORDER * _LANES
_NEXT_Y = _NEXT_X + _LANES
_WORK_SIZE = _NEXT_Y + _LANES


@kernel
def polynomial_roots(polynomials: Array) -> tuple[Array, Array]:
    """The real and imaginary parts of the roots of each monic column, both `ORDER` x columns.

    Each lane works through a run of neighbouring columns, and starts from the roots of the last.
    A step moves a root z = x + iy by the polynomial's value there, over the product of z's gaps
    from the other roots. It is one function so that the loop over lanes stays SIMD.
    """
    single = np.float32
    zero, unity = single(0), single(1)
    count = polynomials.shape[1]
    real = np.empty((ORDER, count), single)
    imaginary = np.empty((ORDER, count), single)
    work = np.empty(_WORK_SIZE, single)
    for i in range(ORDER * _LANES):
        angle = 2 * np.pi * (i // _LANES + 0.4) / ORDER
        work[_ROOTS_X + i] = 0.93 * np.cos(angle)
        work[_ROOTS_Y + i] = 0.93 * np.sin(angle)

    run_length = (count + _LANES - 1) // _LANES
    for position in range(run_length):
        for i in range(ORDER * _LANES):
            column = min(i % _LANES * run_length + position, count - 1)
            work[_COEFFICIENTS + i] = polynomials[1 + i // _LANES, column]
            work[_ROOTS_Y + i] += single(0.01)  # conjugates could never part into two real roots
        for _ in range(_MAX_ITERATIONS):
            movement = single(0)
            for root in range(ORDER):
                row = root * _LANES
                for lane in range(_LANES):
                    x, y = work[_ROOTS_X + row + lane], work[_ROOTS_Y + row + lane]
                    # As two statements, this compiles to code that rounds differently.
                    value_x, value_y, product_x, product_y = unity, zero, unity, zero
                    for i in range(ORDER):
                        other = i * _LANES + lane
                        value_x, value_y = (
                            value_x * x - value_y * y + work[_COEFFICIENTS + other],
                            value_x * y + value_y * x,
                        )
                        # A root's gap from itself counts as 1, which leaves the product as it is.
                        stand_in = unity if i == root else zero
                        gap_x = x - work[_ROOTS_X + other] + stand_in
                        gap_y = y - work[_ROOTS_Y + other]
                        product_x, product_y = (
                            product_x * gap_x - product_y * gap_y,
                            product_x * gap_y + product_y * gap_x,
                        )
                    scale = single(1) / (product_x**2 + product_y**2 + single(1e-30))
                    step_x = (value_x * product_x + value_y * product_y) * scale
                    step_y = (value_y * product_x - value_x * product_y) * scale
                    x, y = x - step_x, y - step_y
                    # The roots lie inside the unit circle, so a leap far outside it is cut short.
                    shrink = single(1.5) / max(abs(x), abs(y), single(1.5))
                    work[_NEXT_X + lane], work[_NEXT_Y + lane] = x * shrink, y * shrink
                    movement += min(step_x**2 + step_y**2, single(1))
                for lane in range(_LANES):
                    work[_ROOTS_X + row + lane] = work[_NEXT_X + lane]
                    work[_ROOTS_Y + row + lane] = work[_NEXT_Y + lane]
            if movement < 1e-6:
                break
        busy_lanes = (count - position + run_length - 1) // run_length
        for lane in range(busy_lanes):
            column = lane * run_length + position
            for root in range(ORDER):
                real[root, column] = work[_ROOTS_X + root * _LANES + lane]
                imaginary[root, column] = work[_ROOTS_Y + root * _LANES + lane]
    return real, imaginary
