"""How alike one glottal period is to the next: jitter, shimmer and harmonicity.

Periods are found by waveform matching, and the measures are defined as Praat's manual has them.
"""

from typing import NamedTuple

import numpy as np

from ser.audio import HOP, RATE
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

# Neighbours that differ by more than these factors are a break in the voice, and are not compared.
_MAX_PERIOD_FACTOR = 1.3
_MAX_AMPLITUDE_FACTOR = 1.6
_MIN_CORRELATION = 0.3
_HARMONICITY_WINDOW_SAMPLES = 266  # one period of the lowest pitch
_MAX_HNR_DB = 40.0


class Perturbation(NamedTuple):
    """Each has a value for each period that could be compared. The usual figure is its mean."""

    jitter: Array  # the change of period, over the mean period
    rap: Array  # relative average perturbation: the same from the mean of three, so without glides
    shimmer: Array  # the change of amplitude, in dB
    apq3: Array  # its distance from the mean of three, over that mean


def perturbation(speech: Array, hertz: Array) -> Perturbation:
    """Measure jitter and shimmer from period to period. `hertz` is the pitch track."""
    pulses, amplitudes = _pulses(speech, hertz)
    expected = RATE / hertz[pulses // HOP]
    periods, match = _recurrences(speech, pulses - expected / 2, expected, expected, 0.25)
    periods[(match < _MIN_CORRELATION) | (amplitudes == 0)] = 0
    with np.errstate(divide="ignore", invalid="ignore"):  # a period of 0 parts two voiced runs
        period_steps = np.abs(np.diff(np.log(periods)))
        amplitude_steps = np.abs(np.diff(np.log(amplitudes)))
    regular_pairs = period_steps <= np.log(_MAX_PERIOD_FACTOR)
    level_pairs = regular_pairs & (amplitude_steps <= np.log(_MAX_AMPLITUDE_FACTOR))
    regular_triples = regular_pairs[1:] & regular_pairs[:-1]
    level_triples = level_pairs[1:] & level_pairs[:-1]
    mean_period = periods.sum() / np.count_nonzero(periods) if periods.any() else 1
    middles = amplitudes[1:-1][level_triples]
    bends = np.diff(amplitudes, 2)[level_triples] / 3  # the mean of three, less the middle one
    return Perturbation(
        jitter=np.abs(np.diff(periods))[regular_pairs] / mean_period,
        rap=np.abs(np.diff(periods, 2))[regular_triples] / 3 / mean_period,
        shimmer=amplitude_steps[level_pairs] * 20 / np.log(10),
        apq3=np.abs(bends) / (middles + bends),
    )


def harmonicity(speech: Array, hertz: Array) -> Array:
    """The harmonics-to-noise ratio of each voiced frame, in dB (Boersma, 1993)."""
    voiced = np.flatnonzero(hertz)
    periods = RATE / hertz[voiced]
    sizes = np.full(len(voiced), _HARMONICITY_WINDOW_SAMPLES)
    spans = sizes + 1.1 * periods + 4
    starts = ((voiced + 0.5) * HOP - spans / 2).clip(0, len(speech) - spans)
    _, match = _recurrences(speech, starts, sizes, periods, 0.08)
    match = match.clip(0.1, 1 - 10 ** (-_MAX_HNR_DB / 10))
    return 10 * np.log10(match / (1 - match))


@kernel
def _pulses(speech: Array, hertz: Array) -> tuple[Array, Array]:
    """Find the sample at each period's highest peak, and the amplitude around it.

    The last pulse of a voiced run gets an amplitude of 0.
    """
    pulses = np.zeros(len(speech) // 8, np.int64)
    amplitudes = np.zeros(len(speech) // 8)
    cubes = 0.0
    for sample in speech:
        cubes += sample * sample * sample
    sign = 1 if cubes >= 0 else -1  # so that a recording's polarity does not matter
    count = 0
    start = 0  # of the search for the next pulse
    in_run = False
    while start // HOP < len(hertz):
        period = RATE / max(hertz[start // HOP], 60)
        search_periods = 0.45 if in_run else 1.0
        peak = start
        for i in range(start, min(start + int(period * search_periods), len(speech))):
            if sign * speech[i] > sign * speech[peak]:
                peak = i
        reach = int(0.2 * period)
        voiced = peak // HOP < len(hertz) and hertz[start // HOP] > 0 and hertz[peak // HOP] > 0
        if not (voiced and reach <= peak < len(speech) - reach):
            amplitudes[max(count - 1, 0)] = 0
            start = (start // HOP + 1) * HOP
            in_run = False
            continue
        energy = total = 0.0
        for i in range(-reach, reach + 1):
            weight = (1 - (i / (0.2 * period)) ** 2) ** 2
            energy += (weight * speech[peak + i]) ** 2
            total += weight**2
        pulses[count] = peak
        amplitudes[count] = np.sqrt(energy / total)
        count += 1
        start = peak + int(0.8 * RATE / hertz[peak // HOP])
        in_run = True
    return pulses[:count], amplitudes[:count]


@kernel
def _recurrences(
    speech: Array, starts: Array, sizes: Array, periods: Array, leeway: float
) -> tuple[Array, Array]:
    """For each stretch: the lag near its period at which it recurs best, and the correlation."""
    lags, matches = np.zeros(len(starts)), np.zeros(len(starts))
    for n in range(len(starts)):
        start, size = int(starts[n]), int(sizes[n])
        min_lag = int(periods[n] / (1 + leeway))
        max_lag = int(periods[n] * (1 + leeway)) + 1
        if start < 0 or start + size + max_lag + 1 > len(speech):
            continue
        stretch = speech[start:]
        energy = np.float32(1e-12)
        for i in range(size):
            energy += stretch[i] * stretch[i]
        before = middle = 0.0
        for lag in range(min_lag - 1, max_lag + 2):
            later = speech[start + lag :]
            product, power = np.float32(0), np.float32(1e-12)
            for i in range(size):
                product += stretch[i] * later[i]
                power += later[i] * later[i]
            after = product / np.sqrt(energy * power)
            if lag > min_lag and before < middle >= after:  # a peak, placed by a parabola
                shift = 0.5 * (before - after) / (before - 2 * middle + after)
                height = middle + 0.25 * shift * (after - before)
                if height > matches[n]:
                    lags[n], matches[n] = lag - 1 + shift, height
            before, middle = middle, after
    return lags, matches
