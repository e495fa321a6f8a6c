"""The check, where no id is named, that no patient has several rows.

A patient who is counted twice makes chance look like evidence. Different patients can look alike
too, so alike rows prove nothing until they show what a sample of patients would not.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from trialsift.core.arrays import Ints
from trialsift.core.errors import InputError, in_rows, quoted
from trialsift.trial.columns import Column, id_texts, name_words
from trialsift.trial.leaks import ID_NAME, crossed, grouped
from trialsift.trial.table import Table

_BEYOND_CHANCE = 1e-6
# How far from chance to certainty alike rows must go in sharing an arm. The chance of an arm may
# itself vary a little with the covariates, and a lot with the outcome.
_BY_BASELINE, _BY_OUTCOME = 0.5, 0.9
_FEWEST_IDS = 10
_REMEDY = (
    "Keep one row per patient: drop the repeats, choose one of each with `where`, or, for repeated "
    "measures, name `id` and `visit`. If they are all different people, name their `id`."
)


def check_repeats(
    table: Table,
    baseline: Sequence[Column],
    outcomes: Sequence[Column],
    arm: Ints | None = None,
    strata: Sequence[Column] = (),
) -> None:
    """All hold the same rows in the same order. A study with one arm gives no `arm`."""
    n = len(table.frame)
    for position, name in enumerate(table.names):
        if re.fullmatch(ID_NAME, name_words(name)):
            _check_unnamed_id(table.frame.iloc[:, position], baseline, arm)
    for columns, blocks, share in (
        (baseline, strata, _BY_BASELINE),
        ([*baseline, *outcomes], [*strata, Column("", grouped(outcomes[0]) * 1.0)], _BY_OUTCOME),
    ):
        kind = crossed([*blocks, *columns], n)
        sizes = np.bincount(kind)
        if len(sizes) == n:
            return
        if _recur_evenly(sizes) if arm is None else _share_arms(kind, arm, blocks, share):
            rows = table.frame.index[kind == sizes.argmax()]
            raise InputError(
                f"{n - len(sizes):,} of {n:,} rows repeat another row in every baseline column, as "
                f"{in_rows(sorted(rows, key=str))}, too regularly for chance: patients seem to "
                f"have several rows each. {_REMEDY}"
            )


def _check_unnamed_id(cells: pd.Series, baseline: Sequence[Column], arm: Ints | None) -> None:
    """Numbers that start again at each site repeat too, but with other arms and covariates."""
    ids = id_texts(cells)
    rows = (ids.duplicated(keep=False) & (ids != "")).to_numpy(bool)
    if not rows.any() or ids.nunique() < _FEWEST_IDS:
        return
    patient = pd.factorize(ids[rows])[0]

    def is_constant(values: np.ndarray) -> bool:
        stated = ~np.isnan(values := values[rows])
        some = np.empty(patient.max() + 1)
        some[patient[stated]] = values[stated]
        return bool((values == some[patient])[stated].all())

    if arm is not None and not is_constant(arm):
        return
    others = [column for column in baseline if column.name != cells.name]
    if sum(is_constant(column.values) for column in others) > len(others) / 2:
        raise InputError(
            f'Column "{cells.name}" repeats {quoted(ids[rows].unique(), 3)} '
            f"{in_rows(cells.index[rows])}, so patients seem to have several rows each. {_REMEDY}"
        )


def _share_arms(kind: Ints, arm: Ints, blocks: Sequence[Column], share: float) -> bool:
    """Randomization parts patients who look alike. It never parts the rows of one patient."""
    block = crossed(blocks, len(arm))
    by_kind, by_block = (np.zeros((codes.max() + 1, arm.max() + 1)) for codes in (kind, block))
    np.add.at(by_kind, (kind, arm), 1)
    np.add.at(by_block, (block, arm), 1)
    chances = np.empty_like(by_kind)
    chances[kind] = (by_block / by_block.sum(axis=1, keepdims=True))[block]
    sizes = by_kind.sum(axis=1)
    alike = sizes > 1
    unparted = int((by_kind.max(axis=1) == sizes)[alike].sum())
    chance = min((chances[alike] ** sizes[alike, None]).sum(axis=1).mean(), 1)
    return bool(
        unparted / alike.sum() >= chance + share * (1 - chance)
        and bdtrc(unparted - 1, int(alike.sum()), chance) < _BEYOND_CHANCE
    )


def _recur_evenly(sizes: Ints) -> bool:
    """Whether one number of alike rows, such as the number of visits, stands out.

    In a sample from any population, if f(k) kinds of patient occur k times, then k! f(k) is
    log-convex. Each count is allowed four standard errors, which is 2 on the scale of its root.
    """
    roots = np.sqrt(np.bincount(sizes, minlength=sizes.max() + 2))
    k = np.arange(2, len(roots) - 1)
    most = np.sqrt((k + 1) / k) * (roots[k - 1] + 2) * (roots[k + 1] + 2)
    return bool((roots[k] > 2 + np.sqrt(most)).any())
