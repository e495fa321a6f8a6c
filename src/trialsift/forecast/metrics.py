"""Scores of a forecast under every bootstrap resample at once.

`weights` has a row for each resample and a column for each programme. Row 0 is the data itself.
"""

import numpy as np

from trialsift.core.arrays import Floats, Ints
from trialsift.core.seeds import stream
from trialsift.effects.records import Interval


def bootstrap_weights(units: Ints, seed: int, resamples: int = 1000) -> Floats:
    """Resamples whole units, since the programmes of one target or drug rise and fall together."""
    count = units.max() + 1
    drawn = stream(seed, "bootstrap").multinomial(count, np.full(count, 1 / count), resamples)
    return np.vstack([np.ones(count), drawn]).astype(np.float32)[:, units]


def roc_auc(success: Floats, forecast: Floats, weights: Floats) -> Floats:
    hits, misses = _by_forecast(success, forecast, weights)
    above = hits.cumsum(axis=1) - hits / 2
    return _ratio((above * misses).sum(axis=1), hits.sum(axis=1) * misses.sum(axis=1))


def pr_auc(success: Floats, forecast: Floats, weights: Floats) -> Floats:
    """Average precision."""
    hits, misses = _by_forecast(success, forecast, weights)
    precision = hits.cumsum(axis=1) / np.maximum((hits + misses).cumsum(axis=1), 1)
    return _ratio((precision * hits).sum(axis=1), hits.sum(axis=1))


def brier(success: Floats, forecast: Floats, weights: Floats) -> Floats:
    return mean((success - forecast) ** 2, weights)


def mean(values: Floats, weights: Floats) -> Floats:
    return _ratio(weights @ values, weights.sum(axis=1))


def interval(values: Floats) -> Interval:
    """The 95% percentile interval, over the resamples in which the score exists."""
    low, high = np.nanquantile(values, [0.025, 0.975])
    return Interval(estimate=float(values[0]), low=float(low), high=float(high))


def _by_forecast(success: Floats, forecast: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weight of successes and of failures at each distinct forecast, highest first."""
    order = np.argsort(-forecast, kind="stable")
    firsts = np.flatnonzero(np.diff(forecast[order], prepend=np.inf))
    ordered = weights[:, order].astype(float)
    hits = np.add.reduceat(ordered * success[order], firsts, axis=1)
    return hits, np.add.reduceat(ordered, firsts, axis=1) - hits


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)
