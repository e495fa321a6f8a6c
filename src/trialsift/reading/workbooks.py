"""Sheets of an Excel workbook, indexed by their own row numbers."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from trialsift.core.errors import InputError, quoted, suggestion
from trialsift.core.limits import check_shape, check_unpacked
from trialsift.reading.headers import (
    BLANKS,
    ROWS_ABOVE,
    Fit,
    continues,
    header_fit,
    stacked,
    under_header,
)
from trialsift.trial.columns import name_key


@dataclass(frozen=True)
class _Sheet:
    rows: list[list[Any]]
    fit: Fit
    #: The first and last (row, column) of each block of merged cells.
    merged: list[tuple[tuple[int, int], tuple[int, int]]]


def read_workbook(path: Path, expected: Sequence[str], sheet: str | None) -> pd.DataFrame:
    """With no `sheet` named, the only one that has content, or that has the `expected` columns."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(f'"{path}"', unpacked, path.stat().st_size)
    with CalamineWorkbook.from_path(path) as book:
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        chosen = [name for name in names if sheet is None or name_key(name) == name_key(sheet)]
        if sheet is not None and not chosen:
            raise InputError(f'"{path}" has no sheet "{sheet}". {suggestion(sheet, names)}')
        sheets = {name: found for name in chosen if (found := _load(book, name, path, expected))}
    if not sheets:
        raise InputError(f'"{path}" has no table{f" in sheet {sheet!r}" * bool(sheet)}.')
    wanted = len(set(map(name_key, expected)))
    fitting = [found for found in sheets.values() if found.fit.expected == wanted]
    if len(sheets) > 1 and len(fitting) != 1:
        raise InputError(
            f'"{path}" has {len(sheets)} sheets: {quoted(sheets, 20)}. Choose one with --sheet, '
            "or repeat it to join several on the id."
        )
    return _as_frame((fitting or list(sheets.values()))[0], expected, path)


def _load(book: CalamineWorkbook, name: str, path: Path, expected: Sequence[str]) -> _Sheet | None:
    knows_merges = path.suffix.lower() != ".ods"
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
    except CalamineError as error:
        raise InputError(
            f'Cannot read sheet "{name}" of "{path}": {error}. A stray cell far from the table '
            "can cause this (Ctrl+End finds it). Delete it, or save the sheet as CSV."
        ) from error
    check_shape(f'Sheet "{name}" of "{path}"', sheet.total_height, sheet.total_width)
    if sheet.height < 2:
        return None
    rows = sheet.to_python(skip_empty_area=False)
    top = rows[: (sheet.start or (0, 0))[0] + ROWS_ABOVE + 1]
    fit = max(header_fit(row, above, expected) for above, row in enumerate(top))
    return _Sheet(rows, fit, sheet.merged_cell_ranges if knows_merges else [])


def _as_frame(sheet: _Sheet, expected: Sequence[str], path: Path) -> pd.DataFrame:
    rows, first = sheet.rows, 1 - sheet.fit.earliness
    first += first < len(rows) and continues(rows[first - 1], rows[first], expected)
    header = stacked(rows[first - 2], rows[first - 1]) if first > 1 else rows[0]
    # A site or an id that is merged down several rows is stored in the first alone.
    for (top, column), (bottom, _) in sheet.merged:
        if top >= first and column < len(header):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    # One stray cell can add a million empty rows.
    filled = {n: row for n, row in enumerate(rows[first:], first + 1) if row.count("") < len(row)}
    body = pd.DataFrame(list(filled.values()), list(filled), range(len(header)), object)
    return under_header(body.mask(body.isin(BLANKS)).infer_objects(), header, path)
