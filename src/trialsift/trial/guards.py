"""Refusals of trials that cannot be analysed as given."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialsift.core.arrays import Ints
from trialsift.core.errors import InputError, in_rows, quoted
from trialsift.core.limits import check_counts
from trialsift.trial.columns import Column, id_texts, name_key
from trialsift.trial.outcomes import Binary, Continuous, Outcome
from trialsift.trial.table import Table

FEWEST_PATIENTS = 40
FEWEST_PER_ARM = 5
FEWEST_EVENTS = 5
_MISSING_CODES = {-9999, -999, -99, -9, 99, 999, 9999, 99999}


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


def check_codes(table: Table, elsewhere: Sequence[str] = ()) -> None:
    """A code may be confined to a column of the table, or to one of those named `elsewhere`."""
    for entry in table.missing:
        owner = entry.rpartition("=")[0]
        if owner and name_key(owner) not in map(name_key, elsewhere):
            table.resolve(owner)


def check_ids_present(cells: pd.Series) -> None:
    if (empty := id_texts(cells) == "").any():
        raise InputError(
            f'Column "{cells.name}" has no id {in_rows(cells.index[empty])}. '
            "Give every patient an id, or remove rows that are not patients."
        )


def check_ids(cells: pd.Series) -> None:
    check_ids_present(cells)
    ids = id_texts(cells)
    if (repeated := ids.duplicated(keep=False)).any():
        raise InputError(
            f'Column "{cells.name}" repeats {quoted(ids[repeated].unique(), 3)} '
            f"{in_rows(cells.index[repeated])}. Keep one row per patient: drop the repeats, "
            "choose one of each with `where`, or, for repeated measures, name the `visit`."
        )


def check_arm_codes(arms: Column, treated: Sequence[float]) -> None:
    codes = arms.as_numbers()
    for value in treated if len(treated) > 1 and codes.levels is None else ():
        code = codes.values[arms.values == value][0]
        if code in _MISSING_CODES:
            raise InputError(
                f'Column "{arms.name}" holds {code:g} for {(arms.values == value).sum():,} '
                f"patients, which looks like a code for no arm. Declare it with --missing={code:g}"
                ", or, if it is an arm, name the arms with `treated`."
            )


def check_values(table: Table, columns: Sequence[Column]) -> None:
    """Refuse too many levels, and what looks like an undeclared code among measurements."""
    vouched = {name_key(entry.rpartition("=")[0]) for entry in table.missing}
    for column in columns:
        values = column.distinct
        if column.levels is not None:
            if len(values) <= len(column.values) / 2:  # more than that is an id, and is told so
                check_counts(f'Column "{column.name}"', levels=len(values))
        elif len(values) > 2 and name_key(column.name) not in vouched:
            for code, nearest in (values[:2], values[:-3:-1]):
                if code in _MISSING_CODES:
                    _refuse_code(table, column, code, nearest)


def _refuse_code(table: Table, column: Column, code: float, nearest: float) -> None:
    rows = column.values == code
    far = abs(code - nearest) > 3 * np.ptp(column.values[~rows & ~column.missing])
    if rows.sum() > 1 and (far or code < 0 <= nearest):
        raise InputError(
            f'Column "{column.name}" holds {code:g} {in_rows(table.frame.index[rows])}, apart from '
            f"all its other values, so it looks like a code for no value. Declare it with "
            f'--missing={code:g}. If it is a real value, pass --missing "{column.name}=NA".'
        )


def check_total(name: str, analysed: int, offered: int) -> None:
    if analysed < FEWEST_PATIENTS:
        cause = f" (of {offered:,}; the rest lack the outcome or a term)" * (offered > analysed)
        raise InputError(
            f'Only {analysed} patients in column "{name}" can be analysed{cause}. That is too few '
            f"to search for subgroups: supply at least {FEWEST_PATIENTS}."
        )


def check_sizes(name: str, arms: Sequence[Any], arm: Ints, rows: pd.Index) -> None:
    for code, label in enumerate(arms):
        if (size := int((arm == code).sum())) < FEWEST_PER_ARM:
            place = f", {in_rows(rows[arm == code])}" * (size > 0)
            raise InputError(
                f'Arm "{label}" of column "{name}" has {size} patients with an outcome{place}; '
                f"an arm needs {FEWEST_PER_ARM}. Correct the value, declare it with `missing`, "
                "or choose arms with `treated`."
            )


def check_attendance(columns: Sequence[Column], arms: Sequence[Any], arm: Ints) -> None:
    """`columns` are the visits at which the arms are compared."""
    for column in columns:
        for code, label in enumerate(arms):
            if (count := int((~column.missing[arm == code]).sum())) < 2:
                raise InputError(
                    f'Arm "{label}" has {count} patients with "{column.name}", so its effect there '
                    "is not estimable. Choose another visit with `at`, or other arms."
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
