"""The rows of a long table that the model can use, typed and checked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialsift.core.arrays import Ints, Mask
from trialsift.core.errors import InputError, in_rows, quoted
from trialsift.effects.mixed.formula import ModelFormula
from trialsift.trial.columns import cell_text
from trialsift.trial.levels import read_levels
from trialsift.trial.outcomes import read_numbers
from trialsift.trial.table import Table
from trialsift.trial.visits import Visits, check_one_row_per_visit, read_visits


@dataclass(frozen=True)
class Sample:
    """Rows are sorted by patient and visit, so the table's own order changes nothing."""

    #: The formula's columns: floats, or Categoricals of the levels that occur.
    frame: pd.DataFrame
    patient: Ints
    visits: Visits
    #: The visit's column as the formula spells it, if it is there.
    visit_term: str | None
    #: How many rows each column's missing values cost; a row counts once, under the first.
    dropped: dict[str, int]


def read_sample(
    table: Table, formula: ModelFormula, subject: str, visit: str, order_matters: bool
) -> Sample:
    ids = table.cells(subject)
    visits = read_visits(table.cells(visit), table.codes(visit), strict=order_matters)
    if ids.name == visits.name:
        raise InputError(f'Column "{ids.name}" cannot be both `subject` and `visit`. Name two.')
    visit_term = next((n for n in formula.columns if table.cells(n).name == visits.name), None)

    columns = {name: _outcome(table, name) for name in formula.outcome_columns}
    for name in formula.columns:
        if name == visit_term:
            columns[name] = pd.Categorical.from_codes(visits.codes, list(visits.labels))
        else:
            columns[name] = _predictor(table, name, name in formula.factors)
    frame = pd.DataFrame(columns, index=table.frame.index)

    used, dropped = np.ones(len(frame), bool), {}
    for name in frame.columns.drop(visit_term or []):
        if lost := int((used & frame[name].isna()).sum()):
            dropped[name] = lost
            used &= frame[name].notna().to_numpy()
    if not used.any():
        cause = f"each lacks {quoted(dropped)}" if dropped else "the table is empty"
        raise InputError(f"No row can be analysed: {cause}. Check the table and the formula.")

    # Ids are compared as written: 1.1 and 1.10 are two patients.
    codes, distinct = pd.factorize(ids)
    texts = np.array([*map(cell_text, distinct.tolist()), ""])
    _require(ids, used & (texts == "")[codes], "patient")
    _require(table.cells(visit), used & (visits.codes < 0), "visit")
    ranks = np.unique(texts, return_inverse=True)[1]
    patient = np.unique(ranks[codes[used]], return_inverse=True)[1]
    when = visits.codes[used]
    order = np.lexsort([when, patient])
    if not np.diff((patient * len(visits.labels) + when)[order]).all():
        check_one_row_per_visit(
            pd.Series(texts[codes[used]], frame.index[used], name=ids.name),
            pd.Series(np.array(visits.labels, object)[when], name=visits.name),
        )

    frame = frame[used].iloc[order]
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    visits = Visits(visits.name, visits.labels, when[order])
    return Sample(frame, patient[order], visits, visit_term, dropped)


def _require(cells: pd.Series, lacking: Mask, what: str) -> None:
    if lacking.any():
        raise InputError(
            f'Column "{cells.name}" names no {what} {in_rows(cells.index[lacking])}, where there '
            "is an outcome. Fill those cells or remove the rows."
        )


def _outcome(table: Table, name: str) -> np.ndarray:
    column = table.column(name)
    if column.aliases:
        column = read_numbers(table, name, "The outcome")
    if column.levels is not None:
        raise InputError(
            f'The outcome "{name}" holds categories ({quoted(column.levels, 3)}). '
            "This model needs a numeric outcome."
        )
    return column.values


def _predictor(table: Table, name: str, as_factor: bool) -> np.ndarray | pd.Categorical:
    cells = table.cells(name)
    column = table.column(name, as_factor)
    if column.levels is None:
        whole = len(column.distinct) and not (column.distinct % 1).any()
        if whole and pd.api.types.infer_dtype(cells) == "string":
            # R would make a factor of it, which suits site "701" and ruins age "71".
            raise InputError(
                f'Column "{cells.name}" holds whole numbers as text, which could be codes or '
                f"amounts. Write C({name}) for codes, or convert the column to numbers."
            )
        return column.values
    if column.aliases:
        return column.to_series().array
    labels, codes = read_levels(cells, table.codes(name))
    return pd.Categorical.from_codes(codes, labels)
