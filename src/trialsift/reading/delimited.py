"""A CSV or TSV file, indexed by the row numbers that a spreadsheet would show."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from trialsift.core.errors import InputError
from trialsift.core.limits import check_shape
from trialsift.reading.headers import BLANKS, ROWS_ABOVE, header_fit, under_header
from trialsift.reading.text import read_utf8
from trialsift.trial.columns import name_key

_DELIMITERS = ",;\t|"
_COMMA_NUMBER = r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?"
_MAYBE_THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}"
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n)|.+")
_HEAD = 2**24  # bytes: enough for the widest header


def read_csv(path: Path, expected: Sequence[str], encoding: str | None = None) -> pd.DataFrame:
    """The header is the row that holds the `expected` columns, whose cells stay as written."""
    content = read_utf8(path, encoding)
    try:
        delimiter, above, header, start = _find_header(content, expected)
    except ValueError as error:
        raise InputError(f'"{path}" has no header row of column names. Save it as CSV.') from error
    if not re.compile(rb"\S").search(content, start):
        raise InputError(f'"{path}" has no rows below its header. Check that it was saved whole.')
    # Counting lines takes time, and a short file cannot have too many.
    check_shape(f'"{path}"', content.count(b"\n") if len(content) > 2**27 else 0, len(header))

    commas = delimiter != "," and re.compile(rb",(?<=\d,)\d").search(content, start) is not None
    written = set(map(name_key, expected))
    as_text = [i for i, name in enumerate(header) if commas or name_key(name) in written]
    block = max(2**22, 4096 * len(header))
    table, odd = _parse(content, start, delimiter, len(header), as_text, block)
    if odd:  # only a single block knows its rows' numbers
        table, odd = _parse(content, start, delimiter, len(header), as_text, None)
    for row in odd:
        if row.text.strip(f'{delimiter} \t\x1a"'):
            raise InputError(
                f'Row {row.number + above + 1} of "{path}" has {row.actual_columns} cells, but '
                f"the header has {len(header)}. Complete or remove that row, and put quotes around "
                f"any cell that holds {delimiter!r}."
            )
    frame = table.to_pandas()
    numbers = pd.RangeIndex(1, len(frame) + len(odd) + 1).difference([row.number for row in odd])
    frame.index = numbers + above + 1
    for name, kind in zip(table.column_names, table.schema.types, strict=True):
        if pa.types.is_string(kind):
            frame[name] = frame[name].str.strip()
    if commas:
        frame = _with_decimal_points(frame, certain=delimiter == ";")
    return under_header(frame, header, path)


def _parse(
    content: bytes,
    start: int,
    delimiter: str,
    width: int,
    as_text: Sequence[int],
    block: int | None,
) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """The table, and the rows that were skipped for having too few or too many cells."""
    odd: list[arrow_csv.InvalidRow] = []

    def skip(row: arrow_csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    table = arrow_csv.read_csv(
        pa.py_buffer(content)[start:],
        arrow_csv.ReadOptions(
            column_names=[str(i) for i in range(width)],
            use_threads=block is not None,
            block_size=block or min(len(content) + 1, 2**31 - 1),
        ),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=content.find(b'"', start) >= 0,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        arrow_csv.ConvertOptions(
            column_types={str(i): pa.string() for i in as_text},
            null_values=BLANKS,
            true_values=[],
            false_values=[],
        ),
    )
    return table, odd


def _find_header(content: bytes, expected: Sequence[str]) -> tuple[str, int, list[str], int]:
    """The delimiter, the rows above the header, its cells, and where the next row starts."""
    options = []
    for delimiter in _DELIMITERS:
        end = 0

        def lines() -> Iterator[str]:
            nonlocal end
            for line in _LINE.finditer(content, 0, _HEAD):
                end = line.end()
                yield line.group().decode(errors="replace")

        rows = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):  # under the wrong delimiter, a wide row is one overlong cell
            for above, cells in enumerate(islice(rows, ROWS_ABOVE + 1)):
                options.append((header_fit(cells, above, expected), (delimiter, above, cells, end)))
    return max(options, key=lambda option: option[0])[1]


def _with_decimal_points(frame: pd.DataFrame, certain: bool) -> pd.DataFrame:
    """Rewrite 1.234,5 as 1234.5 in a file that uses decimal commas.

    Semicolons between cells make that `certain`; otherwise 1,234 alone proves nothing.
    """
    numeric = frame.apply(lambda cells: cells.str.fullmatch(_COMMA_NUMBER))
    proof = numeric & frame.apply(lambda cells: cells.str.contains(",", regex=False))
    if not certain:
        proof &= ~frame.apply(lambda cells: cells.str.fullmatch(_MAYBE_THOUSANDS))
    if not proof.any(axis=None):
        return frame
    # A column with its own decimal points, such as 1.5 beside 1.125, keeps them.
    pointed = (~numeric & frame.apply(lambda cells: cells.str.fullmatch(r"[-+]?\d*\.\d+"))).any()
    rewritten = frame.apply(lambda cells: cells.str.replace(".", "").str.replace(",", "."))
    return frame.mask(numeric & ~pointed, rewritten)
