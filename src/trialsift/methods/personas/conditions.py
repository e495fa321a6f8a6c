"""The conditions that a rule may place on one variable. Deeper rules get fewer of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import TypeAlias

import numpy as np

from trialsift.core.arrays import Floats, Ints
from trialsift.evidence.axes import Axis
from trialsift.methods.personas.cutoffs import cutoffs, distinct_cutoffs, roundest
from trialsift.trial.columns import Column
from trialsift.trial.rules import Cut, Missing, Rule, among, join

#: The rule, the bins that it selects, and its weight before normalization.
_Option: TypeAlias = tuple[Rule, list[int], float]

_FINEST = 20
_INTERVAL_WEIGHT = 0.2  # all of a variable's intervals, against all its half-lines
_MISSING_WEIGHT = 0.1


@dataclass(frozen=True)
class Resolution:
    #: Of the cut-offs at every twentieth of the patients, use every `cut_step`-th.
    cut_step: int
    #: The same for the ends of intervals; 0 for none.
    interval_step: int
    #: The commonest levels stand alone, and the others are pooled.
    levels: int
    #: The most sets of levels to try; small sets and their complements come first.
    level_sets: int


RESOLUTIONS = (
    Resolution(1, 2, 40, 500),
    Resolution(2, 4, 12, 30),
    Resolution(4, 0, 7, 14),
    Resolution(5, 0, 4, 8),
)


def axes_of(column: Column) -> list[Axis]:
    """The variable's axis for rules of one, two, three and four variables."""
    distinct = column.distinct
    if column.levels is not None or len(distinct) <= 2:
        return [_axis(column, *_level_options(column, r)) for r in RESOLUTIONS]
    cuts = cutoffs(column.values[~column.missing], _FINEST)

    def every(step: int) -> Floats:
        if len(distinct) <= _FINEST // step:
            return np.array([roundest(low, high, low) for low, high in pairwise(distinct.tolist())])
        return distinct_cutoffs(cuts[step - 1 :: step], distinct)

    return [
        _axis(column, *_cut_options(column, every(r.cut_step), r.interval_step // r.cut_step))
        for r in RESOLUTIONS
    ]


def _cut_options(column: Column, cuts: Floats, interval_step: int) -> tuple[Ints, list[_Option]]:
    name, last = column.name, len(cuts)
    below = [Cut(name, "<=", cut) for cut in cuts.tolist()]
    options: list[_Option] = []
    for i, rule in enumerate(below):
        options.append((rule, list(range(i + 1)), 0.5 / last))
        options.append((rule.negated(), list(range(i + 1, last + 1)), 0.5 / last))
    if interval_step:
        ends = range(last) if last <= 4 else range(interval_step - 1, last, interval_step)
        intervals = list(combinations(ends, 2))
        for i, j in intervals:
            between = join("and", below[i].negated(), below[j])
            options.append((between, list(range(i + 1, j + 1)), _INTERVAL_WEIGHT / len(intervals)))
    return np.searchsorted(cuts, column.values), options


def _level_options(column: Column, resolution: Resolution) -> tuple[Ints, list[_Option]]:
    distinct, codes = column.distinct, column.codes
    present = codes < len(distinct)
    # Order by size, then by first patient: neither depends on how a level is spelled.
    first = np.unique(codes[present], return_index=True)[1]
    rank = np.argsort(np.lexsort((first, -np.bincount(codes[present]))))
    bin_of = np.minimum(rank, resolution.levels - 1)
    n_bins = int(bin_of.max()) + 1
    options: list[_Option] = []
    for size, sets in enumerate(_level_sets(n_bins, resolution.level_sets), 1):
        options += [
            (among(column, np.isin(bin_of, chosen)), list(chosen), 1 / size / len(sets))
            for chosen in sets
        ]
    return np.r_[bin_of, 0][codes], options


def _level_sets(n_bins: int, most: int) -> Iterator[list[tuple[int, ...]]]:
    """Sets of one level, then of two, and so on, each with its complement."""
    for size in range(1, n_bins // 2 + 1):
        sets = list(combinations(range(n_bins), size))
        if 2 * size < n_bins:
            sets += [tuple(i for i in range(n_bins) if i not in chosen) for chosen in sets]
        most -= len(sets)
        if most < 0:
            return
        yield sets


def _axis(column: Column, bins: Ints, options: list[_Option]) -> Axis:
    missing = column.missing
    n_bins = int(bins[~missing].max()) + 1
    if missing.any():
        weight = _MISSING_WEIGHT / 2 * (sum(option[2] for option in options) or 1)
        options.append((Missing(column.name), [n_bins], weight))
        options.append((Missing(column.name, absent=False), list(range(n_bins)), weight))
        bins, n_bins = np.where(missing, n_bins, bins), n_bins + 1
    masks = np.zeros((len(options), n_bins), bool)
    for mask, (_, selected, _) in zip(masks, options, strict=True):
        mask[selected] = True
    prior = np.array([option[2] for option in options])
    rules = tuple(option[0] for option in options)
    return Axis(column.name, bins.astype(np.uint8), masks, rules, prior / prior.sum())
