"""Files that state their columns' types and labels: SAS, Stata, SPSS, Dataset-JSON, Parquet."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from trialsift.core.errors import InputError
from trialsift.core.limits import check_shape, check_unpacked
from trialsift.reading.text import read_text
from trialsift.trial.columns import cell_text

READSTAT = {".xpt": "xport", ".sas7bdat": "sas7bdat", ".dta": "dta", ".sav": "sav", ".zsav": "sav"}
_NUMERIC_TYPES = ("integer", "float", "double", "decimal")
_XPT_RECORD = 80


def read_statistical(path: Path, encoding: str | None) -> pd.DataFrame:
    import pyreadstat

    kind, size = READSTAT[path.suffix.lower()], path.stat().st_size
    check_unpacked(f'"{path}"', size, size)
    # A transport file has no row count, so only its length can show that it was cut short.
    if kind == "xport" and size % _XPT_RECORD:
        raise InputError(f'"{path}" is not a whole SAS transport file. Copy or export it again.')
    read = getattr(pyreadstat, f"read_{kind}")
    try:
        _, meta = read(path, metadataonly=True, encoding=encoding)
        check_shape(f'"{path}"', meta.number_rows or 0, meta.number_columns)
        frame, meta = read(path, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f'Cannot read "{path}": {error}. Check that it is whole; if its text is not UTF-8, '
            "name the encoding, as in --encoding cp1252."
        ) from error
    # Stata's default is single precision, which the library widens with false digits.
    narrow = [name for name, type in meta.readstat_variable_types.items() if type == "float"]
    frame = frame.astype({name: "float32" for name in narrow if frame[name].dtype.kind == "f"})
    return _described(
        frame.infer_objects(), meta.column_names_to_labels, meta.variable_value_labels
    )


def read_dataset_json(path: Path, encoding: str | None, by_line: bool) -> pd.DataFrame:
    text = read_text(path, encoding)
    try:
        if by_line:
            head, *rows = (json.loads(line) for line in text.split("\n") if line.strip())
        else:
            head = json.loads(text)
            rows = head["rows"]
        columns = {column["name"]: column for column in head["columns"]}
        records, widths = head.get("records", len(rows)), set(map(len, rows))
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(
            f'"{path}" is not CDISC Dataset-JSON 1.1, with "columns" and rows ({error}). Export '
            "it again, or as CSV."
        ) from error
    if records != len(rows) or widths - {len(columns)}:
        raise InputError(
            f'"{path}" should have {records!r} records of {len(columns)} values each, but does '
            "not. Check that it was saved whole."
        )
    frame = pd.DataFrame(rows, columns=list(columns))
    for name, column in columns.items():
        if column.get("dataType") in _NUMERIC_TYPES and frame[name].dtype.kind == "O":
            frame[name] = pd.to_numeric(frame[name])
    return _described(frame, {name: column.get("label") for name, column in columns.items()}, {})


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    meta = parquet.read_metadata(path)
    check_shape(f'"{path}"', meta.num_rows, meta.num_columns)
    unpacked = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
    check_unpacked(f'"{path}"', unpacked, path.stat().st_size)
    frame = pd.read_parquet(path)
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return frame


def _described(
    frame: pd.DataFrame, labels: Mapping[str, Any], values: Mapping[str, Mapping[Any, str]]
) -> pd.DataFrame:
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    frame.attrs["labels"] = {name: cell_text(label) for name, label in labels.items() if label}
    frame.attrs["value_labels"] = {
        name: {cell_text(code): label for code, label in by_code.items()}
        for name, by_code in values.items()
    }
    return frame
