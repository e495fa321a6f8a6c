"""Cut-offs near evenly spaced quantiles, written as a clinician would write them."""

import math
from decimal import Decimal

import numpy as np

from trialsift.core.arrays import Floats

# How far, as a share of the patients, a cut-off may move to become a rounder number.
_LEEWAY = 0.022


def roundest(low: float, high: float, near: float) -> float:
    """The number in [low, high) with the fewest digits, preferring those that end in 0 or 5."""
    top = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(top + 1, top - 16, -1):
        for multiple in (5, 1):
            step = multiple * 10.0**power
            first = math.floor(low / step)
            last = math.ceil(high / step)
            if last - first > 40:
                return low
            options = [k for k in range(first, last + 1) if low - step / 2 < k * step < high]
            numbers = [float(Decimal(k * multiple).scaleb(power)) for k in options]
            if numbers := [number for number in numbers if low <= number < high]:
                return min(numbers, key=lambda number: abs(number - near))
    return low


def cutoffs(values: Floats, groups: int) -> Floats:
    """For each boundary between `groups` equal groups, the nearest round cut-off `x <= c`."""
    distinct, counts = np.unique(values, return_counts=True)
    below = np.cumsum(counts)[:-1] / len(values)
    found = []
    for target in np.arange(1, groups) / groups:
        distance = np.abs(below - target)
        nearest = int(distance.argmin())
        gaps = np.flatnonzero(distance <= max(_LEEWAY, distance[nearest]))
        low, high = distinct[gaps[0]], distinct[gaps[-1] + 1]
        found.append(roundest(float(low), float(high), float(distinct[nearest])))
    return np.array(found)


def distinct_cutoffs(cuts: Floats, distinct: Floats) -> Floats:
    """Without cut-offs that select the same patients as a lower one."""
    cuts = np.sort(cuts)
    return cuts[np.unique(np.searchsorted(distinct, cuts, side="right"), return_index=True)[1]]
