"""The check that new patients' columns mean what they meant to a model or an analysis.

Other units must be told from another population, such as an enriched one. Other units move a
distribution and stretch it by the same factor, while another population keeps about its spread or
is a part of the first.
"""

from collections.abc import Sequence

import numpy as np

from trialsift.core.arrays import Floats, Mask
from trialsift.core.documents import Frozen
from trialsift.core.errors import InputError, in_rows, quoted, suggestion
from trialsift.trial.columns import Column
from trialsift.trial.table import Table

_PERCENTS = (5, 25, 50, 75, 95)
_SPREADS_IN_RANGE = 3.3  # from the 5th percentile to the 95th, in a normal distribution
_FEWEST_TO_JUDGE = 10
_SMALL_FACTOR, _LARGE_FACTOR = 1.9, 6.0
_TOLERATED_SHARE = 0.1


class Profile(Frozen):
    """What a column held when a model was made. It is shareable: no patient's value is in it."""

    name: str
    levels: tuple[str, ...] | None = None
    #: The 5th, 25th, 50th, 75th and 95th percentiles of a measurement, to three digits.
    percentiles: tuple[float, float, float, float, float] | None = None
    #: The values of a column of numbers that has only two.
    codes: tuple[float, ...] | None = None

    @classmethod
    def of(cls, column: Column) -> "Profile":
        if column.levels is not None or column.missing.all():
            return cls(name=column.name, levels=column.levels)
        if len(column.distinct) == 2:
            return cls(name=column.name, codes=tuple(column.distinct))
        found = [float(f"{v:.3g}") for v in _percentiles(column).tolist()]
        return cls.model_validate({"name": column.name, "percentiles": found})


def match_columns(table: Table, profiles: Sequence[Profile]) -> dict[str, Column]:
    """Each profile's column, read from `table` and coded as it was then.

    An absent column, an unseen level or other units are refused by name.
    """
    if absent := [profile.name for profile in profiles if profile.name not in table]:
        raise InputError(
            f"There is no column {quoted(absent)}, which the original data had. "
            f"{suggestion(absent[0], table.names)} If it has another name here, use "
            f"--rename OLD={absent[0]} or [rename] in the plan."
        )
    return {profile.name: _match(table, profile) for profile in profiles}


def _percentiles(column: Column) -> Floats:
    """As `np.nanpercentile` gives them, whose overhead would take seconds over a table of genes."""
    values = np.sort(column.values[~column.missing])
    places = np.multiply(_PERCENTS, (len(values) - 1) / 100)
    return np.interp(places, np.arange(len(values)), values)


def _match(table: Table, profile: Profile) -> Column:
    column = table.column(profile.name, categorical=profile.levels is not None)
    values = column.values
    if column.levels is not None:
        known = Column(profile.name, np.empty(0), profile.levels)
        # A level with a value label may have been known by its code.
        codes = column.aliases or column.levels
        found = [
            known.find(code) if (value := known.find(level)) is None else value
            for level, code in zip(column.levels, codes, strict=True)
        ]
        values = column.recoded(found)
        _refuse_unseen(table, column, np.isnan(values) & ~column.missing, profile)
    if profile.codes is not None and set(profile.codes) <= {0, 1, 2}:
        _refuse_unseen(table, column, ~np.isin(values, profile.codes) & ~column.missing, profile)
    matched = Column(profile.name, values, profile.levels)
    if profile.percentiles is not None:
        _check_units(table, matched, np.array(profile.percentiles))
    return matched


def _refuse_unseen(table: Table, column: Column, unseen: Mask, profile: Profile) -> None:
    if not unseen.any():
        return
    had = profile.levels or [f"{code:g}" for code in profile.codes or ()]
    raise InputError(
        f'Column "{column.name}" holds {quoted(column.take(unseen).labels())} '
        f"{in_rows(table.frame.index[unseen])}, but the original data had "
        f"{quoted(had) or 'numbers'}. Recode those cells or leave them empty."
    )


def _check_units(table: Table, column: Column, old: Floats) -> None:
    column, rows = column.take(~column.missing), table.frame.index[~column.missing]
    if len(rows) == 0 or old[0] == old[-1]:
        return
    new, excess = _percentiles(column), _beyond_reach(column.values, old)
    far = excess > 0
    if far.all() or (len(rows) >= _FEWEST_TO_JUDGE and _rescaled(old, new)):
        found = f"has a median of {new[2]:.3g}"
        remedy = f"Convert it, as with --rescale {column.name}=FACTOR or [rescale] in the plan."
    # A second unit stands apart from the rest, where a long tail would not.
    elif far.mean() >= _TOLERATED_SHARE and (
        np.median(excess[far]) - np.quantile(excess[~far], 0.95) > np.log(4)
    ):
        found = f"is about {np.median(column.values[far]):.3g} {in_rows(rows[far])}"
        remedy = "Convert those cells, or declare a code for no value with `missing`."
    else:
        return
    raise InputError(
        f'Column "{column.name}" {found}, but in the original data nine in ten values lay between '
        f"{old[0]:g} and {old[-1]:g}, so the units must differ. {remedy}"
    )


def _beyond_reach(values: Floats, old: Floats) -> Floats:
    """The log of how many times each value lies beyond any patient's in the old units."""
    low, _, median, _, high = old
    if low <= 0:
        return np.log(np.maximum(np.abs(values) / max(-low, abs(high)), 1) / 50)
    # Positive measurements are often skewed, so distance is judged by ratios.
    spread = np.log(high / low) / _SPREADS_IN_RANGE
    reach = np.clip(np.log(5), 10 * spread, max(50 * spread, np.log(1.5)))
    return np.abs(np.log(np.where(values > 0, values, median) / median)) - reach


def _rescaled(first: Floats, second: Floats) -> bool:
    """Whether two sets of percentiles look like one measurement in two units."""
    # Either population may be the enriched one, so only their order of size matters.
    small, large = sorted((first, second), key=lambda percentiles: np.abs(percentiles[1:]).sum())
    ranges = np.ptp(small), np.ptp(large)
    if min(ranges) == 0:
        return False
    sizes = [np.abs(p[1:4]).max() or np.abs(p).max() for p in (small, large)]
    factor, stretch = sizes[1] / sizes[0], ranges[1] / ranges[0]
    if factor > 1.5 and abs(large[2] - small[2]) > 8 * max(ranges) / _SPREADS_IN_RANGE:
        return True  # nowhere near each other, as Celsius and Fahrenheit
    apart = large[1] > small[-1] and small[3] < large[0]
    if apart and factor > _SMALL_FACTOR and abs(np.log(stretch / factor)) < np.log(1.4):
        return True  # as kilograms and pounds
    around_zero = small[1] < 0 < small[3]
    gap = max(large[0] - small[-1], small[0] - large[-1])
    if around_zero and (stretch > 10 or gap > 2 * ranges[0]):
        return True  # as z-scores and the raw measurement, or a change in two units
    if min(factor, stretch) < _LARGE_FACTOR or (around_zero and large[1] < 0 < large[3]):
        return False
    # The low end of a skewed measurement is smaller too, but it is a fair share of the whole, and
    # its shape is another.
    covered = np.ptp(np.interp(small[[0, -1]], large, _PERCENTS))
    if covered < 1 and not small[0] <= large[0] <= small[-1]:
        return True
    present = (small[1:4] != 0) | (large[1:4] != 0)
    with np.errstate(divide="ignore"):
        ratios = np.r_[large[1:4][present] / small[1:4][present], stretch]
    return bool(ratios.max() < 2 * ratios.min())
