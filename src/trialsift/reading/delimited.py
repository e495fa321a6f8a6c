"""A CSV file as a table of text, indexed by the row numbers that a spreadsheet would show."""

import csv
import gzip
import io
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from trialsift.core.errors import InputError
from trialsift.trial.columns import name_key

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 20
_COMMA_NUMBER = r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?"
_MAYBE_THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}"


def read_csv(path: Path, expected: Sequence[str], encoding: str | None = None) -> pd.DataFrame:
    """The header is the row that holds the `expected` columns, so a title may stand above it."""
    text = _read_text(path, encoding)
    try:
        delimiter, above, header, start = _find_header(text, expected)
    except (csv.Error, ValueError) as error:
        raise InputError(f'"{path}" has no header row of column names. Save it as CSV.') from error
    body = text[start:].encode()
    if not body.strip():
        raise InputError(f'"{path}" has no rows below its header. Check that it was saved whole.')

    # Arrow numbers the rows of `body` from 1.
    short: list[int] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        short.append(row.number)
        if row.text.strip(f'{delimiter} \t\x1a"'):
            ragged.append(row)
        return "skip"

    positions = [str(i) for i in range(len(header))]
    frame = arrow_csv.read_csv(
        io.BytesIO(body),
        arrow_csv.ReadOptions(column_names=positions, use_threads=False, block_size=len(body) + 1),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
    ).to_pandas()
    if ragged:
        raise InputError(
            f'Row {ragged[0].number + above + 1} of "{path}" has {ragged[0].actual_columns} cells, '
            f"but the header has {len(header)}. Complete or remove that row, and put quotes around "
            f"any cell that holds {delimiter!r}."
        )
    frame.index = pd.RangeIndex(1, len(frame) + len(short) + 1).difference(short) + above + 1
    frame = frame.apply(lambda cells: cells.str.strip())
    frame = frame[(frame != "").any(axis="columns")]
    if delimiter != ",":
        frame = _with_decimal_points(frame, certain=delimiter == ";")
    return frame.set_axis([" ".join(name.split()) for name in header], axis="columns")


def _read_text(path: Path, encoding: str | None) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig") as file:
            return str(file.read())
    except UnicodeError as error:
        raise InputError(
            f'"{path}" is not {encoding or "UTF-8"} text. Save it as "CSV UTF-8", or name its '
            "encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    except LookupError as error:
        raise InputError(f'There is no encoding "{encoding}". Try cp1252 or utf-16.') from error
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f'Cannot read "{path}": {reason}. Check the path and the file.') from error


def _find_header(text: str, expected: Sequence[str]) -> tuple[str, int, list[str], int]:
    """The delimiter, the rows above the header, its cells, and where the next row starts."""
    wanted, options = {name_key(name) for name in expected}, []
    for delimiter in _DELIMITERS:
        lines = io.StringIO(text[:2_000_000])
        rows = csv.reader(iter(lines.readline, ""), delimiter=delimiter, skipinitialspace=True)
        try:
            for above, cells in enumerate(islice(rows, _ROWS_ABOVE_HEADER + 1)):
                fit = (len(wanted & set(map(name_key, cells))), len(cells), -above)
                options.append((fit, (delimiter, above, cells, lines.tell())))
        except csv.Error:
            continue  # under the wrong delimiter, a wide row is one overlong cell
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
