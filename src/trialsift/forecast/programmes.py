"""The user's table as a frame of programmes, with fixed names and types for its columns.

Only the columns read here can reach a forecast. `end` and `success` are read apart, by
`with_outcomes`, which prediction never calls.
"""

import re
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from trialsift.core.errors import InputError, quoted
from trialsift.forecast import cells
from trialsift.forecast.names import KEYS
from trialsift.forecast.phases import PHASE_REMEDY, is_transition, parse_phase, phase_label
from trialsift.forecast.registry import study_table
from trialsift.forecast.synonyms import Synonyms
from trialsift.trial.columns import level_key
from trialsift.trial.table import Table

COUNTS = ("enrolment", "arms", "primary_endpoints", "secondary_endpoints", "sites")
AGES = ("min_age", "max_age")
CHOICES = ("masking", "allocation", "sex", "healthy_volunteers", "countries")
INPUTS = (*KEYS, "smiles", "icd_codes", "criteria", *COUNTS, *AGES, *CHOICES)
NAMED = "named:"  # the prefix of a column that the user named as a feature

_ALIASES = {"enrolment": ("enrollment",), "primary_endpoints": ("endpoints",)}
_OUTCOMES = {"1": 1, "yes": 1, "success": 1, "0": 0, "no": 0, "failure": 0}
_PER_YEAR = {"": 1, "year": 1, "month": 12, "week": 52.18, "day": 365.25, "hour": 8766}
_PER_YEAR |= {"minute": 525_960}


def open_programmes(data: Any, protocols: Any = None, for_training: bool = False) -> Table:
    """A table or a JSON file of registry records; `protocols` fills its blank cells, by id."""
    if isinstance(data, str | PathLike) and str(data).lower().endswith((".json", ".json.gz")):
        data = study_table(data)
    table = cells.open_table(data, ("id", "start", "end", "phase", "success", *INPUTS))
    ids = cells.texts(cells.filled(cells.required(table, "the table of programmes", "id")))
    if not ids:
        raise InputError("The table of programmes has no rows. Add one for each programme.")
    if protocols is None:
        return table
    ids = [text.upper() for text in ids]
    studies = study_table(protocols, for_training=for_training).set_index("id")
    if not studies.index.isin(ids).any():
        raise InputError(
            f'No registry record matches column "id", which holds {quoted(ids, 3)}. '
            "Use NCT numbers as ids, or leave the records out."
        )
    frame = table.frame.copy()
    for name, registered in studies.reindex(ids).items():
        own = _column(table, name)
        pairs = zip(cells.texts(own), cells.texts(registered), strict=True)
        frame[own.name] = [mine or theirs for mine, theirs in pairs]
    return Table(frame)


def read_programmes(table: Table, synonyms: Synonyms, named: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each of the table's, in order. `row` holds the table's own row labels."""
    phase = _column(table, "phase")
    columns: dict[str, Any] = {
        "row": list(table.frame.index),
        "id": cells.texts(table.cells("id")),
        "start": cells.dates(_column(table, "start"), last_day=False),
        "phase": np.array(cells.parsed(phase, parse_phase, np.nan, PHASE_REMEDY), float),
        "transition": [is_transition(text) for text in cells.texts(phase)],
        "criteria": cells.texts(_column(table, "criteria")),
        "area": cells.texts(_column(table, "area")),
        "smiles": cells.lists(_column(table, "smiles")),
        "icd_codes": [
            tuple(sorted({code.upper().replace(".", "") for code in codes if code}))
            for codes in cells.lists(_column(table, "icd_codes"))
        ],
    }
    for kind in KEYS:
        columns[f"{kind}_given"] = given = cells.lists(_column(table, kind))
        columns[kind] = [synonyms.keys(kind, names) for names in given]
    for name in COUNTS:
        columns[name] = cells.numbers(_column(table, name), low=0)
    for name in AGES:
        remedy = 'Write an age like 18 or "6 months".'
        columns[name] = np.array(cells.parsed(_column(table, name), _years, np.nan, remedy), float)
    for name in CHOICES:
        columns[name] = cells.lists(_column(table, name))
    for name in named:
        columns[NAMED + name] = cells.texts(table.cells(name))
    return pd.DataFrame(columns)


def with_outcomes(programmes: pd.DataFrame, table: Table) -> pd.DataFrame:
    success = cells.parsed(
        cells.required(table, "the table of programmes", "success"),
        lambda text: _OUTCOMES[level_key(text)],
        np.nan,
        "Write 1 for success and 0 for failure, and leave the cell empty while it is unknown.",
    )
    end = cells.dates(_column(table, "end"), last_day=True)
    return programmes.assign(end=end, success=np.array(success, float))


def places(programmes: pd.DataFrame) -> pd.Series:
    """What identifies a row: an id may have one for each phase."""
    return programmes["id"] + " in phase " + programmes["phase"].map(phase_label)


def given(programmes: pd.DataFrame, name: str) -> pd.Series:
    """Which programmes have a value in a column."""
    column = programmes[name]
    return column.notna() if column.dtype.kind in "fM" else column.map(len) > 0


def _column(table: Table, name: str) -> pd.Series:
    return cells.optional(table, name, *_ALIASES.get(name, ()))


def _years(text: str) -> float:
    if not (match := re.fullmatch(r"(\d+\.?\d*)\s*([a-z]*?)s?", text.lower())):
        raise ValueError(text)
    return float(match[1]) / _PER_YEAR[match[2]]
