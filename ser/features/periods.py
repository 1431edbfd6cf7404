"""How alike one glottal period is to the next: jitter, shimmer and harmonicity.

Periods are found by waveform matching, and the measures are defined as Praat's manual has them.
"""

from typing import NamedTuple

import numpy as np

from ser.audio import HOP, RATE
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

# Neighbours that differ by more than these factors are a break in the voice, and are not compared.
_PERIOD_FACTOR, _AMPLITUDE_FACTOR = 1.3, 1.6
_LEAST_MATCH = 0.3
_HARMONICITY_WINDOW = 266  # one period of the lowest pitch
_HIGHEST_HNR = 40.0


class Perturbation(NamedTuple):
    """Each has a value for each period that could be compared. The usual figure is its mean."""

    jitter: Array  # the change of period, over the mean period
    rap: Array  # relative average perturbation: the same from the mean of three, so without glides
    shimmer: Array  # the change of amplitude, in dB
    apq3: Array  # its distance from the mean of three, over that mean


def perturbation(speech: Array, hertz: Array) -> Perturbation:
    """`hertz` is the pitch track."""
    pulses, amplitudes = _pulses(speech, hertz)
    expected = RATE / hertz[pulses // HOP]
    periods, match = _recurrences(speech, pulses - expected / 2, expected, expected, 0.25)
    periods[(match < _LEAST_MATCH) | (amplitudes == 0)] = 0
    with np.errstate(divide="ignore", invalid="ignore"):  # a period of 0 parts two voiced runs
        steps, gains = (np.abs(np.diff(np.log(one))) for one in (periods, amplitudes))
    regular = steps <= np.log(_PERIOD_FACTOR)
    level = regular & (gains <= np.log(_AMPLITUDE_FACTOR))
    mean_period = periods.sum() / max(np.count_nonzero(periods), 1) or 1
    middles = amplitudes[1:-1][level[1:] & level[:-1]]
    bends = np.diff(amplitudes, 2)[level[1:] & level[:-1]] / 3
    return Perturbation(
        np.abs(np.diff(periods))[regular] / mean_period,
        np.abs(np.diff(periods, 2))[regular[1:] & regular[:-1]] / 3 / mean_period,
        gains[level] * 20 / np.log(10),
        np.abs(bends) / (middles + bends),
    )


def harmonicity(speech: Array, hertz: Array) -> Array:
    """The harmonics-to-noise ratio of each voiced frame, in dB (Boersma, 1993)."""
    voiced = np.flatnonzero(hertz)
    periods, sizes = RATE / hertz[voiced], np.full(len(voiced), _HARMONICITY_WINDOW)
    spans = sizes + 1.1 * periods + 4
    starts = ((voiced + 0.5) * HOP - spans / 2).clip(0, len(speech) - spans)
    _, match = _recurrences(speech, starts, sizes, periods, 0.08)
    match = match.clip(0.1, 1 - 10 ** (-_HIGHEST_HNR / 10))
    return 10 * np.log10(match / (1 - match))


@kernel
def _pulses(speech: Array, hertz: Array) -> tuple[Array, Array]:
    """The highest peak of each period, and the amplitude around it; 0 for the last of a run."""
    pulses, amplitudes = np.zeros(len(speech) // 8, np.int64), np.zeros(len(speech) // 8)
    cubes = 0.0
    for sample in speech:
        cubes += sample * sample * sample
    sign = 1 if cubes >= 0 else -1  # so that a recording's polarity does not matter
    count = first = 0
    running = False
    while first // HOP < len(hertz):
        period = RATE / max(hertz[first // HOP], 60)
        at = first
        for i in range(first, min(first + int(period * (0.45 if running else 1)), len(speech))):
            if sign * speech[i] > sign * speech[at]:
                at = i
        reach = int(0.2 * period)
        voiced = at // HOP < len(hertz) and hertz[first // HOP] > 0 and hertz[at // HOP] > 0
        if not (voiced and reach <= at < len(speech) - reach):
            amplitudes[max(count - 1, 0)], first, running = 0, (first // HOP + 1) * HOP, False
            continue
        energy = total = 0.0
        for i in range(-reach, reach + 1):
            weight = (1 - (i / (0.2 * period)) ** 2) ** 2
            energy, total = energy + (weight * speech[at + i]) ** 2, total + weight**2
        pulses[count], amplitudes[count] = at, np.sqrt(energy / total)
        count, first, running = count + 1, at + int(0.8 * RATE / hertz[at // HOP]), True
    return pulses[:count], amplitudes[:count]


@kernel
def _recurrences(
    x: Array, starts: Array, sizes: Array, periods: Array, leeway: float
) -> tuple[Array, Array]:
    """For each stretch: the lag near its period at which it recurs best, and the correlation."""
    lags, matches = np.zeros(len(starts)), np.zeros(len(starts))
    for n in range(len(starts)):
        start, size = int(starts[n]), int(sizes[n])
        least, most = int(periods[n] / (1 + leeway)), int(periods[n] * (1 + leeway)) + 1
        if start < 0 or start + size + most + 1 > len(x):
            continue
        own, energy = x[start:], np.float32(1e-12)
        for i in range(size):
            energy += own[i] * own[i]
        before = middle = 0.0
        for lag in range(least - 1, most + 2):
            later, product, power = x[start + lag :], np.float32(0), np.float32(1e-12)
            for i in range(size):
                product += own[i] * later[i]
                power += later[i] * later[i]
            after = product / np.sqrt(energy * power)
            if lag > least and before < middle >= after:  # a peak, placed by a parabola
                shift = 0.5 * (before - after) / (before - 2 * middle + after)
                height = middle + 0.25 * shift * (after - before)
                if height > matches[n]:
                    lags[n], matches[n] = lag - 1 + shift, height
            before, middle = middle, after
    return lags, matches
