"""A repeated outcome as one column per visit, from a long table or a wide one."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from trialsift.core.arrays import Floats
from trialsift.core.errors import InputError, in_rows, quoted
from trialsift.trial import guards
from trialsift.trial.columns import Column, cell_text, id_texts, name_key
from trialsift.trial.outcomes import Repeated, read_numbers
from trialsift.trial.table import Table, as_list
from trialsift.trial.visits import (
    Visits,
    at_baseline,
    before_treatment,
    check_one_row_per_visit,
    read_visits,
    time_order,
)

_MOST_VISITS = 40
_A_CHANGE = r"p?chg|(?<!ex)change|delta"


@dataclass(frozen=True)
class Schedule:
    """The visits, earliest first. Each has one column of outcomes."""

    #: What was measured.
    name: str
    labels: list[str | int | float]
    #: Each visit's share of the estimand.
    weights: Floats
    #: The same for the change from baseline; None if the data do not give that change.
    change: Floats | None


class PerPatient(Table):
    """A row for each patient of a long table. A column that varies within one cannot be read."""

    def __init__(self, long: Table, id: str) -> None:
        guards.check_ids_present(long.cells(id))
        vars(self).update(vars(long))
        self._long, self._id, self._ids = long, id, id_texts(long.cells(id))
        #: For each row of the long table, its patient's row here.
        self.patient, self._patients = pd.factorize(self._ids)
        self._first = np.unique(self.patient, return_index=True)[1]
        self.frame = long.frame.iloc[self._first].copy()
        self._settled: set[str] = set()

    def settle(self, name: str) -> None:
        """Check a column now, and hold its values in the frame."""
        self.frame[name] = self._stated(name).array
        self._settled.add(name)

    def column(self, name: Any, categorical: bool = False) -> Column:
        if name not in self._long or self.resolve(name) in self._settled:
            return super().column(name, categorical)
        cells = self._stated(name).iloc[self._patients.get_indexer(id_texts(self.cells(self._id)))]
        return self._long.holding(cells.to_frame()).column(name, categorical)

    def _stated(self, name: str) -> pd.Series:
        """For each patient, a cell that states the column's value, if any does."""
        values, patient = self._long.column(name).values, self.patient
        rows, stated = self._first.copy(), np.flatnonzero(~np.isnan(values))
        rows[patient[stated]] = stated
        if len(varying := stated[values[stated] != values[rows[patient[stated]]]]):
            raise InputError(
                f'Column "{name}" changes between the visits of patients '
                f"{quoted(self._ids.iloc[varying].unique(), 3)}, "
                f"{in_rows(self._ids.index[varying])}. Arms and baseline columns must be constant "
                "within a patient: use the baseline value."
            )
        return self._long.cells(name).iloc[rows]


def widened(
    table: Table, outcome: Repeated, id: str | None, constant: Sequence[str]
) -> tuple[Table, Visits]:
    """One row per patient, with a column for each visit. `constant` columns must not vary."""
    if outcome.visit is None:
        names = table.expand(outcome.column)
        with suppress(InputError):  # names that tell no time keep the user's order
            names = [names[i] for i in time_order(names, "the outcome")]
        return table, Visits("", tuple(names), np.arange(len(names)))
    if id is None:
        raise InputError("A table with a row for each visit needs `id`, the column of patients.")
    name, ids = table.resolve(outcome.columns[0]), id_texts(table.cells(id))
    patients = PerPatient(table, id)
    y = read_numbers(table, name, "A repeated outcome").values
    visits, seen = _visits(table, outcome.visit), ~np.isnan(y)
    if (unplaced := seen & (visits.codes < 0)).any():
        raise InputError(
            f'Column "{visits.name}" names no visit {in_rows(table.frame.index[unplaced])}, where '
            "there is an outcome. Fill those cells or remove the rows."
        )
    if len(visits.labels) > _MOST_VISITS:
        raise InputError(
            f'Column "{visits.name}" has {len(visits.labels):,} visits, and the limit is '
            f"{_MOST_VISITS}. Name the planned visit, not the day on which it took place."
        )
    when = pd.Series(np.array(visits.labels, object)[visits.codes[seen]], name=visits.name)
    check_one_row_per_visit(ids[seen], when)

    for column in constant:
        patients.settle(column)
    frame = patients.frame
    by_visit = np.full((len(frame), len(visits.labels)), np.nan)
    by_visit[patients.patient[seen], visits.codes[seen]] = y[seen]
    names = [_visit_column(name, label) for label in visits.labels]
    outcomes = pd.DataFrame(by_visit, frame.index, names)
    return patients.holding(pd.concat([frame, outcomes], axis="columns")), visits


def read_schedule(
    table: Table, outcome: Repeated, visits: Visits, terms: Sequence[Column]
) -> tuple[Schedule, tuple[Column, ...], list[str]]:
    """From a table with one row per patient: the schedule, its columns, and remarks."""
    name = _measure(table, outcome, visits)
    names = [_visit_column(name, v) if outcome.visit else str(v) for v in visits.labels]
    columns = [read_numbers(table, column, "A repeated outcome") for column in names]
    if outcome.baseline is not None:
        if re.search(r"(?<![a-z])(p?chg|change)(?![a-z])", name_key(name)):
            raise InputError(
                f'"{name}" is a change already, and `baseline` would subtract "{outcome.baseline}" '
                "from it again. To make that column a term of the model, name it under `adjust`."
            )
        start = read_numbers(table, outcome.baseline, "The outcome's baseline").values
        columns = [Column(column.name, column.values - start) for column in columns]

    # At baseline, a change is zero for everyone and a score may be a term of the model.
    void = [_is_known(column, terms) for column in columns]
    remarks = [
        f'Visit "{label}" only repeats the baseline, so it is not an outcome in the model.'
        for label, is_void in zip(visits.labels, void, strict=True)
        if is_void
    ]
    # A visit that nobody attended still counts in the distance between the others.
    spaced = outcome.covariance.startswith(("ar", "toep"))
    kept = [i for i, c in enumerate(columns) if not void[i] and (spaced or len(c.distinct))]
    attended = np.array([len(columns[i].distinct) > 0 for i in kept], bool)
    if not attended.any():
        raise InputError(f'Outcome "{name}" is empty or constant at every visit. Check the column.')
    labels = [visits.labels[i] for i in kept]
    early = before_treatment(labels)
    if not (attended & ~early).any():  # as when every column is named chg_bl_...
        early[:] = False
    is_start = (np.arange(len(labels)) == early.sum() - 1) & [at_baseline(v) for v in labels]
    weights = _weights(
        Visits(visits.name or name, tuple(labels), visits.codes), outcome.at, attended & ~early
    )
    described = name_key(f"{name} {table.labels.get(name, '')}")
    change = None
    if outcome.baseline is not None or re.search(_A_CHANGE, described):
        change = weights
    elif is_start.any():
        change = weights - is_start
    return Schedule(name, labels, weights, change), tuple(columns[i] for i in kept), remarks


def _visits(table: Table, name: str) -> Visits:
    cells = table.cells(name)
    if name_key(name) == "avisit" and "AVISITN" in table:
        order = cells.groupby(table.column("AVISITN").values).first()
        levels = pd.unique(np.array([*order.dropna(), *cells.dropna()], object))
        cells = cells.astype(pd.CategoricalDtype(levels, ordered=True))
    visits = read_visits(cells, table.codes(name))
    named = table.value_labels.get(name_key(name), {})
    labels = tuple(named.get(cell_text(label), label) for label in visits.labels)
    return Visits(visits.name, labels, visits.codes)


def _is_known(column: Column, terms: Sequence[Column]) -> bool:
    seen = ~column.missing
    if seen.sum() < guards.FEWEST_PER_ARM:
        return False
    return len(column.distinct) == 1 or any(
        term.levels is None and (term.values[seen] == column.values[seen]).all() for term in terms
    )


def _weights(visits: Visits, at: object, later: np.ndarray) -> Floats:
    asked = as_list(at)
    if not asked:
        chosen = np.flatnonzero(later)[-1:]
    elif [name_key(label) for label in asked] == ["average"]:
        chosen = np.flatnonzero(later)
    else:
        chosen = np.unique([visits.position(label) for label in asked])
    return np.isin(np.arange(len(later)), chosen) / len(chosen)


def _measure(table: Table, outcome: Repeated, visits: Visits) -> str:
    """The outcome's column, or what the names of a wide table's columns share."""
    if outcome.visit is not None:
        return table.resolve(outcome.columns[0])
    names = [str(label) for label in visits.labels]
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return re.sub(r"[\W_]*\d*$", "", "".join(letters[0] for letters in alike)) or names[-1]


def _visit_column(name: str, label: object) -> str:
    return f"{name} at {label}"
