"""The check that new patients' columns mean what the analysed trial's columns meant."""

import numpy as np
import pandas as pd

from trialsift.core.errors import InputError, in_rows, quoted
from trialsift.trial.columns import Column
from trialsift.trial.table import Table


def match_columns(table: Table, reference: pd.DataFrame) -> dict[str, Column]:
    """Each of the reference's columns, read from `table` and coded as in the reference."""
    return {name: _match(table, Column.from_series(reference[name])) for name in reference}


def _match(table: Table, known: Column) -> Column:
    column = table.column(known.name, categorical=known.levels is not None)
    if column.levels is None:
        return Column(known.name, column.values)
    found = [known.find(level) for level in column.levels]
    unseen = [i for i, value in enumerate(found) if value is None]
    if unseen:
        had = "numbers" if known.levels is None else quoted(known.levels)
        raise InputError(
            f'Column "{column.name}" holds {quoted(column.levels[i] for i in unseen)} '
            f"{in_rows(table.frame.index[np.isin(column.values, unseen)])}, but the analysed "
            f"trial had {had}. Recode those cells or leave them empty."
        )
    values = np.array([*found, np.nan])[np.nan_to_num(column.values, nan=-1).astype(int)]
    return Column(known.name, values, known.levels)
