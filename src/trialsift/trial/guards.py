"""Refusals of trials that cannot be analysed as given."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialsift.core.arrays import Ints
from trialsift.core.errors import InputError, in_rows, quoted
from trialsift.trial.columns import Column, cell_text
from trialsift.trial.outcomes import Binary, Continuous, Outcome
from trialsift.trial.table import Table, resolve

FEWEST_PATIENTS = 40
FEWEST_PER_ARM = 5
FEWEST_EVENTS = 5


def check_roles(
    roles: Mapping[str, str], covariates: Sequence[str], *others: Sequence[str]
) -> None:
    if not covariates:
        raise InputError("Name at least one column, measured at baseline, under `covariates`.")
    for names in (covariates, *others):
        for name in names:
            if name in roles:
                raise InputError(
                    f'Column "{name}" is {roles[name]}, so it cannot also be a covariate, an '
                    "adjustment term or a stratum. Remove it from that list."
                )


def check_codes(table: Table) -> None:
    for entry in table.missing:
        if owner := entry.rpartition("=")[0]:
            resolve(owner, table.names)


def check_ids(cells: pd.Series) -> None:
    """Ids are compared as written: 1.1 and 1.10 are two patients."""
    ids = cells.map(cell_text)
    if (empty := cells.isna() | (ids == "")).any():
        raise InputError(
            f'Column "{cells.name}" has no id {in_rows(cells.index[empty])}. '
            "Give every patient an id, or remove rows that are not patients."
        )
    if (repeated := ids.duplicated(keep=False)).any():
        raise InputError(
            f'Column "{cells.name}" repeats {quoted(ids[repeated].unique(), 3)} '
            f"{in_rows(cells.index[repeated])}. Keep one row per patient: drop the repeats, or "
            "choose one of each with `where`."
        )


def check_sizes(name: str, arms: Sequence[Any], arm: Ints, rows: pd.Index, offered: int) -> None:
    if len(arm) < FEWEST_PATIENTS:
        cause = f" (of {offered:,}; the rest lack the outcome or a term)" * (offered > len(arm))
        raise InputError(
            f'Only {len(arm)} patients in column "{name}" can be analysed{cause}. That is too few '
            f"to search for subgroups: supply at least {FEWEST_PATIENTS}."
        )
    for code, label in enumerate(arms):
        if (size := int((arm == code).sum())) < FEWEST_PER_ARM:
            place = f", {in_rows(rows[arm == code])}" * (size > 0)
            raise InputError(
                f'Arm "{label}" of column "{name}" has {size} patients with an outcome{place}; '
                f"an arm needs {FEWEST_PER_ARM}. Correct the value, declare it with `missing`, "
                "or choose arms with `treated`."
            )


def check_outcome(
    outcome: Outcome, columns: Sequence[Column], arms: Sequence[Any], arm: Ints
) -> None:
    first, last = columns[0], columns[-1]
    if len(first.distinct) == 1:
        raise InputError(
            f'Outcome "{first.name}" is constant: every patient has the same value'
            f"{', so there are no events to compare' * isinstance(outcome, Binary)}. "
            "Check the column, or choose another outcome."
        )
    if isinstance(outcome, Continuous):
        for code, label in enumerate(arms[1:], 1):
            if np.ptp(first.values[arm == code]) == np.ptp(first.values[arm == 0]) == 0:
                raise InputError(
                    f'Outcome "{first.name}" is constant within arms "{arms[0]}" and "{label}". '
                    "Check the column, or choose another outcome."
                )
        return
    states = {"events": last.values == 1}
    if isinstance(outcome, Binary):
        states["patients without the event"] = last.values == 0
    for state, found in states.items():
        if found.sum() < FEWEST_EVENTS:
            raise InputError(
                f'Column "{last.name}" has {found.sum() or "no"} {state}; a search needs at least '
                f"{FEWEST_EVENTS}. Check how the column is coded, or choose another outcome."
            )
        for code, label in enumerate(arms):
            if not found[arm == code].any():
                raise InputError(
                    f'Column "{last.name}" has no {state} in arm "{label}", so the ratio is zero '
                    "or infinite in every subgroup alike. Check how the column is coded, or "
                    "choose another outcome or other arms."
                )


def check_terms(adjust: Sequence[Column], strata: Sequence[Column]) -> None:
    for column in (*strata, *adjust):
        levels, n = len(column.distinct), len(column.values)
        if column.levels is not None and levels > n / 2:
            raise InputError(
                f'Column "{column.name}" has {levels:,} levels for {n:,} patients, too many for '
                "a stratum or a categorical term. Group its values, or adjust for it as a number."
            )
