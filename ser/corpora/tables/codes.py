"""Numbers that do not belong with the others in their column: codes for no answer, and slips."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterator

_CODE = re.compile(r"-1|-?(?:9*[89]|9+[67]|77+|88+)")  # as in SPSS: 9, 98, -99, 997, 888
_SPIKE_CELLS = 5  # so many at the end of a scale, and none next to them, are no chance
_MANY_CELLS = 10
_CELLS_TO_SHOW_A_SCALE = 30  # fewer may well stop short of its ends
_MAX_END_VALUES = 20  # different ones that are tried at either end
_SLIP_SHARE = 0.05
_TAIL_SHARE = 0.07
_SHORT_SCALE_TOP = 10  # of the longest scale that is counted in points


def is_code(value: float) -> bool:
    """Whether it is one of the usual codes for a missing value."""
    return value.is_integer() and bool(_CODE.fullmatch(str(int(value))))


def odd_codes(counts: Counter[float], *, classes: bool = False) -> list[float]:
    """The usual codes that lie apart from the other values. `counts` has the cells of each."""
    for outer, inner, others in _possible_codes(counts):
        if len(others) >= 2 and _lie_apart(outer, others, counts, classes=classes):
            rest = Counter({value: counts[value] for value in inner})
            return sorted(outer + odd_codes(rest, classes=classes))
    return []


def _possible_codes(
    counts: Counter[float],
) -> Iterator[tuple[list[float], list[float], list[float]]]:
    """Yield the codes at one end, all the other values, and those of them that show the scale."""
    postponed = []
    for outer, inner in _cuts(counts, is_end=is_code):
        # Codes at the other end, such as 99 beside -99, say nothing of the scale.
        others = [value for value in inner if abs(value) < 90 or not is_code(value)]
        if outer[0] > inner[-1] > 0 and inner[-1] not in others:
            postponed.append((outer, inner, inner))
        else:
            yield outer, inner, others
    # A 98 below 999 is first tried as a code too. If it is none, it is a rating like the rest.
    yield from postponed


def _lie_apart(
    codes: list[float], others: list[float], counts: Counter[float], *, classes: bool
) -> bool:
    """Whether these codes are off the scale that the others use. Both lists are in order."""
    gap = _gap(codes, others)
    width = others[-1] - others[0]
    step = max(high - low for low, high in itertools.pairwise(others))
    if codes[-1] < 0 <= others[0]:  # nothing else is negative
        if gap > step:
            return True
        if others[-1] <= 1:  # a scale from -1 to 1
            return False
        return classes or not _is_tail(counts, top=others[-1])
    if -1 in codes:
        return False
    if min(map(abs, codes)) > _SHORT_SCALE_TOP:
        return gap >= width and gap > 2 * step
    hole = len(others) > 3 and gap >= 2 and gap > step  # as before 9, on a scale to 5 or 7
    spike = sum(counts[code] for code in codes) >= _SPIKE_CELLS
    far_nine = gap >= width and 9 in map(abs, codes)
    return hole and (spike or far_nine)


def _is_tail(counts: Counter[float], top: float) -> bool:
    """Whether -1, the only negative value, may be where the use of a scale around 0 thins out."""
    if top <= 3 and counts[-1] < _MANY_CELLS:
        return True
    thinning = counts[-1] <= counts[0] + 1 and counts[0] <= 0.6 * max(counts.values())
    return top <= 5 and thinning and counts[-1] < _TAIL_SHARE * counts.total()


def slips(counts: Counter[float]) -> list[float]:
    """The few values that lie far beyond all the others, as 45 does for 4.5."""
    max_cells = max(2, _SLIP_SHARE * counts.total())
    for outer, inner in _cuts(counts):
        cells = sum(counts[value] for value in outer)
        if cells > max_cells or len(inner) < 3 or counts.total() - cells < _MANY_CELLS:
            continue
        if _are_slips(outer, inner, counts):
            return outer
    return []


def _are_slips(outer: list[float], inner: list[float], counts: Counter[float]) -> bool:
    gap = _gap(outer, inner)
    width = inner[-1] - inner[0]
    in_points = all((2 * value).is_integer() and abs(value) <= _SHORT_SCALE_TOP for value in inner)
    if not in_points:
        is_lone = len(outer) == 1 and counts[outer[0]] == 1
        return gap > 3 * width or (is_lone and _lacks_its_point(outer[0], counts))
    if min(map(abs, outer)) <= _SHORT_SCALE_TOP:
        return False
    if counts[inner[-1]] >= max(3, _SLIP_SHARE * counts.total()):  # the scale ends there
        return gap > max(4, width / 2)
    return gap > max(4, 1.5 * width)


def _lacks_its_point(value: float, counts: Counter[float]) -> bool:
    """Whether it is far beyond a short scale on which its tenth lies, as 25 is for 2.5."""
    others = [other for other in counts.elements() if other != value]
    low, high = min(others), max(others)
    if not max(abs(low), abs(high)) <= _SHORT_SCALE_TOP < abs(value):
        return False
    # Amounts that crowd near 0 have a long tail, in which a lone value is no surprise.
    if 0 <= low < 1 and statistics.median(others) < 0.4 * high:
        return False
    widths = 1 if len(others) >= _CELLS_TO_SHOW_A_SCALE else 2
    return low <= value / 10 <= high and _gap([value], [low, high]) > widths * (high - low)


def _cuts(
    counts: Counter[float], is_end: Callable[[float], bool] = lambda _: True
) -> Iterator[tuple[list[float], list[float]]]:
    """The values at one end and all the others, both in order, for each of the outermost cuts."""
    values = sorted(counts)
    for size in range(1, min(len(values), _MAX_END_VALUES + 1)):
        for outer, inner in ((values[-size:], values[:-size]), (values[:size], values[size:])):
            if all(map(is_end, outer)):
                yield outer, inner


def _gap(outer: list[float], inner: list[float]) -> float:
    return max(outer[0] - inner[-1], inner[0] - outer[-1])
