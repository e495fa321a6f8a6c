"""Refusals of columns that cannot be baseline measurements: ids, the arm, the outcome."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from trialsift.core.arrays import Floats, Ints, Mask
from trialsift.core.errors import InputError, quoted
from trialsift.trial.columns import Column, name_words

#: Matches the `name_words` of a column that identifies patients.
ID_NAME = (
    r"usubjid|(pat(ient)?|subj(ect)?|participant|person|record|pt?)? ?(id|idnum|nr|no|number)"
    r"|patient|subject|participant|mrn"
)
# Randomization produces a given pattern less often than this, so seeing it means a leak.
_BEYOND_CHANCE = 1e-8
# Repeated measurements of one quantity correlate up to about 0.98.
_COPY_CORRELATION = 0.99
_EXACT_CORRELATION = 0.9999


def crossed(columns: Sequence[Column], n: int) -> Ints:
    """One code for each combination of the columns' values."""
    codes: Ints = np.zeros(n, int)
    for column in columns:
        codes = np.unique(codes * n + column.codes, return_inverse=True)[1]
        if codes.max(initial=0) == n - 1:  # every row stands alone already
            break
    return codes


def grouped(column: Column) -> Ints:
    """The levels, or up to ten ranges of a number, with missing as a group of its own."""
    codes = column.codes
    ranges = min(10, len(codes) // 10)
    if column.levels is not None or codes.max() < ranges:
        return codes
    return np.where(column.missing, ranges, (_ranks(codes) * ranges / len(codes)).astype(int))


def check_baseline(
    covariates: Sequence[Column],
    adjust: Sequence[Column],
    strata: Sequence[Column],
    arm: Ints,
    outcomes: Sequence[Column],
) -> None:
    stratum = crossed(strata, len(arm))
    _check_strata(strata, stratum, arm)
    adjusted = {column.name for column in adjust}
    # Who was still seen at the last visit is an outcome too.
    last = outcomes[-1]
    outcomes = [*outcomes, *[Column(last.name, last.missing * 1.0)] * bool(last.missing.any())]
    seen = [(~outcome.missing, outcome.take(~outcome.missing)) for outcome in outcomes]
    for column in {c.name: c for c in (*strata, *adjust, *covariates)}.values():
        if column.codes.max() == 0:
            continue
        if _looks_like_id(column):
            raise InputError(
                f'Column "{column.name}" looks like an id: nearly every patient has a value of '
                "their own. Remove it from the covariates; it can be named as `id`."
            )
        if _gives_away_arm(grouped(column), arm, stratum):
            raise InputError(
                f'Column "{column.name}" gives away the arm, so it cannot have been measured '
                "before randomization. Remove it; if allocation depended on it, name it under "
                "`strata`."
            )
        limit = _EXACT_CORRELATION if column.name in adjusted else _COPY_CORRELATION
        for rows, outcome in seen:
            if _copies(column if rows.all() else column.take(rows), outcome, limit):
                raise InputError(
                    f'Column "{column.name}" copies the outcome "{outcome.name}". Remove it; if '
                    "it is the outcome's own baseline value, also name it under `adjust`."
                )
    for rows, outcome in seen:
        _check_sum([*covariates, *adjust], outcome, rows)


def _check_strata(strata: Sequence[Column], stratum: Ints, arm: Ints) -> None:
    for code in range(1, arm.max() + 1):
        shared = np.intersect1d(stratum[arm == 0], stratum[arm == code])
        if np.isin(stratum[arm == code], shared).mean() < 0.5:
            raise InputError(
                f"The strata ({quoted(c.name for c in strata)}) give away the arm: most treated "
                "patients share a stratum with no control patient. Name fewer or coarser strata."
            )


def _looks_like_id(column: Column) -> bool:
    distinct, present = column.distinct, int((~column.missing).sum())
    if column.levels is not None:
        return len(distinct) > max(20, present / 2)
    if len(distinct) < max(present, 2) or (distinct % 1).any():
        return False
    # Whole-number measurements packed this densely would have a dozen ties; ids have none.
    is_dense = present / np.median(np.diff(distinct)) >= 40
    is_named = re.fullmatch(rf"(.* )?({ID_NAME})", name_words(column.name)) and present >= 20
    return bool(is_dense or is_named or _fills_its_digits(distinct))


def _fills_its_digits(distinct: Floats) -> bool:
    """Whether numbers lie evenly from 0 or 100000 to 999999, say, as no measurement does."""
    n = len(distinct)
    if n < 40 or distinct[0] < 0 or distinct[-1] < 10_000:
        return False
    top = 10 ** np.ceil(np.log10(distinct[-1]))
    bottom = top / 10 * (distinct[0] >= top / 10)
    gaps = np.abs((distinct - bottom) / (top - bottom) - np.linspace(0, 1, n))
    # Kolmogorov's distance, and the two ends. Random numbers fail fewer than one time in a hundred.
    return bool(gaps.max() < 1.8 / np.sqrt(n) and max(gaps[0], gaps[-1]) < 6 / n)


def _ranks(codes: Ints) -> Floats:
    counts = np.bincount(codes)
    return (np.cumsum(counts) - counts / 2)[codes]


def _explained(groups: Ints, centred: Floats) -> tuple[float, int]:
    """The share of variance that lies between groups, and its degrees of freedom."""
    counts = np.bincount(groups)
    between = (np.bincount(groups, centred) ** 2 / np.maximum(counts, 1)).sum()
    return float(between / (centred @ centred)), int((counts > 0).sum()) - 1


def _gives_away_arm(groups: Ints, arm: Ints, stratum: Ints) -> bool:
    for code in range(1, arm.max() + 1):
        pair = (arm == 0) | (arm == code)
        group, treated, block = groups[pair], arm[pair] == code, stratum[pair]
        chance = (np.bincount(block, treated) / np.maximum(np.bincount(block), 1))[block]
        share, df = _explained(group, treated - chance)
        if share > 0.5 and chdtrc(df, share * len(group)) < 100 * _BEYOND_CHANCE:
            return True
        # A large group that lies wholly in one arm, such as everyone with a dose above zero.
        pure = np.bincount(group, treated) * np.bincount(group, ~treated) == 0
        log_chance = np.bincount(group, np.log(np.where(treated, chance, 1 - chance)))
        if (log_chance[pure] < np.log(_BEYOND_CHANCE)).any():
            return True
    return False


def _copies(column: Column, outcome: Column, limit: float) -> bool:
    """By which cells are missing, or by the values of the others."""
    missing, target = column.missing, outcome.codes
    if not missing.any():
        return _values_copy(column, target, limit)
    flag = Column(column.name, missing * 1.0)
    rest = column.take(~missing), outcome.take(~missing).codes
    return _values_copy(flag, target, limit) or _values_copy(*rest, limit)


def _values_copy(column: Column, target: Ints, limit: float) -> bool:
    codes = column.codes
    if len(codes) < 20 or codes.max() == 0 or target.max() == 0:
        return False
    is_flag, is_number = target.max() == 1, column.levels is None
    if is_flag or not is_number:
        ranks = _ranks(target)
        share, df = _explained(grouped(column), ranks - ranks.mean())
        rare = is_flag and not _common_enough(target)
        if share > (0.9 if is_flag else limit**2) and df < len(codes) / 4 and not rare:
            return True
    if is_flag:
        return is_number and _one_cut_predicts(codes, target)
    # A flag derived from the outcome, such as "responder".
    if codes.max() == 1 and _one_cut_predicts(target, codes, share=0.999):
        return True
    ours, theirs = (_ranks(one) - len(one) / 2 for one in (codes, target))
    return is_number and bool((ours @ theirs) ** 2 >= limit**2 * (ours @ ours) * (theirs @ theirs))


def _common_enough(flag: Ints) -> bool:
    """Whether a match with this 0/1 column could not come about by chance."""
    rarer = min(flag.sum(), (1 - flag).sum())
    return bool(rarer * np.log(rarer / len(flag)) < np.log(_BEYOND_CHANCE))


def _one_cut_predicts(ordered: Ints, flag: Ints, share: float = 0.9) -> bool:
    """Whether a cut-off on `ordered` explains `share` of the variance of a 0/1 `flag`."""
    if not _common_enough(flag):
        return False
    n, centred = len(flag), flag - flag.mean()
    below = np.cumsum(np.bincount(ordered))[:-1]
    between = np.cumsum(np.bincount(ordered, centred))[:-1] ** 2 * n / (below * (n - below))
    return bool(between.max() >= share * (centred @ centred))


def _check_sum(columns: Sequence[Column], outcome: Column, seen: Mask) -> None:
    """Catch an outcome that is a sum of columns, such as change = final - baseline."""
    numeric = list({c.name: c for c in columns if c.levels is None}.values())
    numeric = [c for c in numeric if c.missing.mean() < 0.2 and len(c.distinct) > 1]
    if not numeric or len(outcome.distinct) < 10 or seen.sum() < 2 * len(numeric):
        return
    complete = np.flatnonzero(~np.any([c.missing for c in numeric], axis=0)[seen])
    rows = complete[:: max(1, len(complete) // (10 * len(numeric) + 1000))]
    if len(rows) < 2 * len(numeric) + 20 or len(np.unique(outcome.values[rows])) < 10:
        return
    places = np.flatnonzero(seen)[rows]
    x = np.column_stack([c.values[places] for c in numeric])
    x, y = x - x.mean(axis=0), outcome.values[rows] - outcome.values[rows].mean()
    x, y = x / np.maximum(x.std(axis=0), 1e-300), y / y.std()
    weights = np.linalg.lstsq(x, y)[0]
    if np.var(y - x @ weights) < 1 - _EXACT_CORRELATION**2:
        names = sorted(c.name for c, w in zip(numeric, weights, strict=True) if abs(w) > 0.05)
        raise InputError(
            f'Columns {quoted(names)} together copy the outcome "{outcome.name}". Remove the one '
            "that was measured after randomization."
        )
