"""Tables and outcomes as the flags describe them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from trialsift.cli.options import pairs
from trialsift.reading.files import read_table
from trialsift.reading.joining import converted
from trialsift.reading.plan import Plan
from trialsift.reading.trials import planned_outcome, read_history_files
from trialsift.trial.outcomes import Outcome
from trialsift.trial.table import Table

#: The flags that `read_file` uses up.
READING = ("sheet", "encoding", "rename", "rescale")
Flags = Mapping[str, Any]


def read_file(file: Path, expected: Iterable[str | None], flags: Flags) -> pd.DataFrame:
    """`expected` names some of the columns, as they are called after any renaming."""
    names = pairs(flags.get("rename"))
    old = {new: old for old, new in names.items()}
    wanted = [old.get(name, name) for name in expected if name]
    frame = read_table(file, wanted, flags.get("sheet"), flags.get("encoding"))
    return converted(frame, names, pairs(flags.get("rescale")), flags.get("missing", []))


def read_new_patients(
    file: Path, id: str | None, missing: Sequence[str], expected: Iterable[str], flags: Flags
) -> tuple[pd.DataFrame, pd.Series, dict[str, Any]]:
    """The table, its ids and the options of `assign`. `id` and `missing` are the analysis's."""
    id, missing = flags.get("id", id), [*missing, *flags.get("missing", [])]
    frame = read_file(file, [id, *expected], {**flags, "missing": missing})
    table = Table(frame)
    id = id if id and id in table else flags.get("id")
    histories = read_history_files(
        flags.get("notes"), flags.get("events", []), id, flags.get("encoding")
    )
    options = {"missing": missing, "id": id, "undated": flags.get("undated"), **histories}
    return frame, table.ids(id), options


def read_outcome(frame: pd.DataFrame, flags: Flags) -> Outcome:
    # Only rows that have an arm decide the outcome's kind. With no arm, those that have an outcome.
    roles = {**flags, "outcome": [flags["outcome"]], "arm": flags.get("arm", flags["outcome"])}
    return planned_outcome(Plan.model_construct(**roles), Table(frame, flags.get("missing", ())))
