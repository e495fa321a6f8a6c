"""Tables as CSV that a spreadsheet will not run."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    safe = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(_as_text))
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n").encode()


def _as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
