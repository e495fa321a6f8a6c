"""The whole protocol, from a cohort's table to a validated index."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialsift.core.errors import InputError, quoted
from trialsift.effects.concordance import auc
from trialsift.methods.prognostic.ensemble import FEWEST_PER_CLASS
from trialsift.methods.prognostic.estimator import PrognosticIndex
from trialsift.methods.prognostic.model import measurements
from trialsift.methods.prognostic.records import Independent
from trialsift.methods.prognostic.summaries import by_group
from trialsift.trial import guards, leaks
from trialsift.trial.columns import Column
from trialsift.trial.outcomes import Binary
from trialsift.trial.overlap import shared_patients
from trialsift.trial.repeats import check_repeats
from trialsift.trial.selection import Selection
from trialsift.trial.table import Table, is_simulated

# A fit's time grows with the square of this, and the protocol makes 70,000 fits.
_MOST_FEATURES = 50
_MOST_GROUPS = 12


def train_index(
    cohort: Any,
    *,
    outcome: str,
    covariates: Sequence[str],
    adjust: Sequence[str] = (),
    level: Any = None,
    rate: str | None = None,
    percentiles: tuple[float, float] = (20, 60),
    id: str | None = None,
    categorical: Sequence[str] = (),
    missing: Sequence[Any] = (),
    where: str | None = None,
    test: Any = None,
    group: str | None = None,
    downsamples: int = 400,
    repeats: int = 10,
    seed: int = 0,
    n_jobs: int | None = None,
) -> PrognosticIndex:
    """Train an index on the cohort's complete rows, and cross-validate it for its card.

    Args:
        cohort: a table with one row per patient.
        outcome: a column that says who declined later: 1, yes or true, unless `level` says.
        covariates: the index's inputs, measured at baseline.
        adjust: confounders, which are regressed out of the inputs.
        rate: a column with the future rate of change, whose `percentiles` place the strata.
        test: an independent cohort, in which the index is shown by `group` (or by the outcome).
        repeats: of the ten-fold cross-validation.

    The other arguments are those of `Trial`, `analyze` and `PrognosticIndex`.
    """
    table = Table(cohort, missing, categorical)
    guards.check_codes(table)
    named = ((outcome, "the outcome"), (rate, "the future rate"), (id, "the id"))
    roles = {table.resolve(name): role for name, role in named if name is not None}
    confounders = table.expand(adjust, taken=roles)
    inputs = table.expand(covariates, taken=[*roles, *confounders])
    guards.check_roles(roles, inputs, confounders)
    if both := [name for name in inputs if name in confounders]:
        raise InputError(
            f"{quoted(both)} would be regressed out of itself. Name it as a covariate, for the "
            "index to use it, or under `adjust`, to take its influence out, but not both."
        )
    if group is not None and test is None:
        raise InputError("`group` names a column of the independent cohort. Give that as `test`.")
    selection = Selection(table, table.resolve(outcome), id and table.resolve(id))
    where = None if where is None else selection.where(where)
    left_out = {f"does not meet {where}": len(table.frame) - len(selection.table.frame)}
    table = selection.table
    if id is not None:
        guards.check_ids(table.cells(id))

    binary, names = Binary(outcome, "lower", level), [*inputs, *confounders]
    (declined,) = binary.read(table)
    kept = np.ones(len(table.frame), bool)
    for column in (declined, *map(table.column, names)):
        left_out[f'no value for "{column.name}"'] = int((kept & column.missing).sum())
        kept &= ~column.missing
    left_out = {reason: count for reason, count in left_out.items() if count}
    table, declined = table.keep(kept), declined.take(kept)
    columns = [table.column(name) for name in names]
    _check_cohort(table, declined, columns, confounders, left_out)
    if id is None:
        check_repeats(table, columns, [declined])
    if rate is not None:
        guards.check_values(table, [table.column(rate)])

    x = pd.DataFrame({column.name: column.to_series() for column in columns})
    x.attrs["simulated"] = is_simulated(cohort)
    y = declined.to_series().astype(int)
    index = PrognosticIndex(
        confounders, downsamples=downsamples, percentiles=percentiles, random_state=seed
    ).fit(x, y, None if rate is None else table.column(rate).to_series())
    # The independent cohort goes first, so that a fault in it costs no waiting.
    independent = None if test is None else _independent(index, Table(test, missing), binary, group)
    index.model_ = index.model_.model_copy(
        update={
            "independent": independent,
            "validation": index.cross_validate(x, y, repeats=repeats, n_jobs=n_jobs),
            "where": where,
            "left_out": left_out,
            "declining_levels": table.column(outcome).take(declined.values == 1).labels(),
        }
    )
    return index


def _check_cohort(
    table: Table,
    declined: Column,
    columns: Sequence[Column],
    confounders: Sequence[str],
    left_out: dict[str, int],
) -> None:
    stable, declining = np.bincount(declined.values.astype(int), minlength=2)
    if min(stable, declining) < FEWEST_PER_CLASS:
        lost = "".join(f"; {count:,} left out: {reason}" for reason, count in left_out.items())
        raise InputError(
            f'Column "{declined.name}" has {stable:,} stable and {declining:,} declining patients'
            f"{lost}. Each class needs {FEWEST_PER_CLASS}: check the coding, or supply more."
        )
    if constant := [column.name for column in columns if len(column.distinct) == 1]:
        raise InputError(f"{quoted(constant)} is the same for every patient. Leave it out.")
    guards.check_values(table, columns)
    leaks.check_baseline(columns, [], [], np.zeros(len(declined.values), int), [declined])
    if (count := measurements(columns, confounders).inputs.shape[1]) > _MOST_FEATURES:
        raise InputError(
            f"The covariates make {count:,} features, counting each level, and a full metric "
            f"is learned for at most {_MOST_FEATURES}. Name fewer, or merge levels."
        )


def _independent(
    index: PrognosticIndex, table: Table, outcome: Binary, group: str | None
) -> Independent:
    try:
        patients = index.model_.read(table)
        column = table.column(group or outcome.column, categorical=True)
        declined = np.full(len(table.frame), np.nan)
        if outcome.column in table:
            declined = outcome.read(table)[0].values
    except InputError as error:
        raise InputError(f"In the independent cohort: {error}") from None
    if shared := shared_patients(index.fingerprints_, patients.fingerprints):
        raise InputError(
            f"{shared:,} patients of the independent cohort are in the training cohort too. "
            "Remove them from one of the two."
        )
    if not 0 < len(labels := column.labels()) <= _MOST_GROUPS:
        raise InputError(
            f'Column "{column.name}" of the independent cohort has {len(labels):,} values. Name '
            f"one with up to {_MOST_GROUPS}, such as the diagnosis, as `group`."
        )
    values = index.model_.index(patients)
    found = by_group(values, column.values, labels)
    rising = sorted(found.groups, key=lambda box: box.percentiles[2] if box.percentiles else np.inf)
    known = ~np.isnan(values + declined)
    return Independent(
        group=column.name,
        by_group=found.model_copy(update={"groups": rising}),
        auc=auc(values[known], declined[known]),
    )
