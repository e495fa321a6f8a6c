"""The patients of a study with one arm, read and checked as a trial's are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialsift.core.errors import InputError, quoted
from trialsift.trial import adam, guards, leaks, ordering
from trialsift.trial.columns import Column
from trialsift.trial.outcomes import Binary, Continuous, Outcome, Survival
from trialsift.trial.repeats import check_repeats
from trialsift.trial.selection import Selection
from trialsift.trial.table import Table, is_simulated

_FEWEST = 20
_FEWEST_EVENTS = 5
_ARM = "(the one arm)"


class Cohort:
    """The arguments are those of `Trial`. Arrays are in an order fixed by the patients' values."""

    def __init__(
        self,
        frame: Any,
        outcome: Outcome,
        covariates: Sequence[str],
        id: str | None,
        categorical: Sequence[str],
        missing: Sequence[Any],
        where: str | None,
        parameter: str | None,
    ) -> None:
        if not isinstance(outcome, Continuous | Binary | Survival):
            raise InputError(f"`outcome` must be Continuous, Binary or Survival; got {outcome!r}.")
        table = Table(frame, missing, categorical)
        guards.check_codes(table)
        if id is None and adam.PARAMETER in table and adam.SUBJECT in table:
            id = adam.SUBJECT
        id = None if id is None else table.resolve(id)
        roles = {table.resolve(name): "the outcome" for name in outcome.columns}
        roles |= {} if id is None else {id: "the id"}
        names = table.expand(covariates, taken=roles)
        guards.check_roles(roles, names)
        adam.check_columns(table, _ARM, names)
        arm = pd.Series(0, table.frame.index, name=_ARM)
        selection = Selection(table.holding(pd.concat([table.frame, arm], axis=1)), _ARM, id)
        #: Without any ids that it names.
        self.where = None if where is None else selection.where(where)
        selection.analysis_records(parameter, repeated=False)
        table, self.remarks = selection.table, selection.remarks
        if id is not None:
            guards.check_ids(table.cells(id))
        _check_size(len(table.frame))
        outcomes = outcome.read(table)
        kept = np.flatnonzero(~np.any([column.missing for column in outcomes], axis=0))
        _check_size(len(kept))
        columns = [table.column(name) for name in names]
        guards.check_values(table, [*outcomes, *columns])
        outcomes = tuple(column.take(kept) for column in outcomes)
        _check_outcome(outcome, outcomes)
        varied = [c for c in (column.take(kept) for column in columns) if c.codes.max() > 0]
        if not varied:
            raise InputError(
                f"Every covariate ({quoted(names)}) is constant or empty, so there is nothing to "
                "search. Name columns that vary between patients."
            )

        self.outcome, self.n, self.id, self.parameter = outcome, len(kept), id, parameter
        self.simulated = is_simulated(frame)
        #: Patients with no outcome.
        self.left_out = len(table.frame) - self.n
        #: The analysed patients' rows, in the user's order.
        self.table = table.take(kept)
        if id is None:
            check_repeats(self.table, varied, outcomes)
        arranged = ordering.arrange(Column("", np.zeros(self.n)), outcomes, [varied])
        self.covariates, self.data_hash = arranged.groups[0], arranged.fingerprint
        self.outcomes = [column.take(arranged.rows) for column in outcomes]
        self._by_name = {column.name: column for column in self.covariates}
        leaks.check_baseline(self.covariates, [], [], np.zeros(self.n, int), self.outcomes)

    def column(self, name: str) -> Column:
        return self._by_name[name]


def _check_size(n: int) -> None:
    if n < _FEWEST:
        raise InputError(
            f"Only {n} patients are left with an outcome, and a search needs {_FEWEST}. Check the "
            "outcome column and `where`."
        )


def _check_outcome(outcome: Outcome, columns: Sequence[Column]) -> None:
    last = columns[-1]
    if isinstance(outcome, Continuous):
        enough = len(last.distinct) > 1
    else:
        events = last.values.sum()
        others = len(last.values) - events if isinstance(outcome, Binary) else events
        enough = min(events, others) >= _FEWEST_EVENTS
    if not enough:
        raise InputError(
            f'Outcome "{last.name}" is constant, or has fewer than {_FEWEST_EVENTS} events or '
            "non-events. Check the column, or choose another outcome."
        )
