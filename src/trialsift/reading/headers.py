"""Where a hand-kept table starts, and what of it is empty."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialsift.core.errors import InputError, quoted
from trialsift.trial.columns import MISSING_WORDS, cell_text, name_key

#: A title and notes may take this many rows above the header.
ROWS_ABOVE = 20
_LETTER = re.compile(r"[^\W\d_]")
_NUMBER = r"[-+]?[\d.,]*\d"
BLANKS = [spelling for word in MISSING_WORDS for spelling in (word, word.upper())]


class Fit(NamedTuple):
    """How well a row would serve as the header; the greatest wins."""

    expected: int
    #: Distinct cells that hold letters: a header has more than a title or a patient has.
    words: int
    earliness: int


def header_fit(cells: Sequence[Any], above: int, expected: Iterable[str]) -> Fit:
    words = {name_key(cell) for cell in cells if isinstance(cell, str) and _LETTER.search(cell)}
    return Fit(len(set(map(name_key, expected)) & words), len(words), -above)


def continues(upper: Sequence[Any], lower: Sequence[Any], expected: Iterable[str]) -> bool:
    """Whether `lower` is a header's second row: it heads more columns, and is no patient."""
    top, bottom = ([name_key(cell) for cell in row] for row in (upper, lower))
    keys = set(map(name_key, expected)) & set(top) or {next(filter(None, top), "")}
    pairs = list(zip(top, bottom, strict=True))
    return any(b and not a for a, b in pairs) and not any(b and a in keys for a, b in pairs)


def stacked(upper: Sequence[Any], lower: Sequence[Any]) -> list[str]:
    """The lower row's headings. The upper row fills its gaps and tells its repeats apart."""
    top, bottom = [*map(cell_text, upper)], [*map(cell_text, lower)]
    groups: Iterable[str] = accumulate(top, lambda left, own: own or left)
    longer = [f"{group} {name}".strip() for group, name in zip(groups, bottom, strict=True)]
    short_uses, long_uses = (Counter(map(name_key, names)) for names in (bottom, longer))
    return [
        (both if short_uses[name_key(name)] > long_uses[name_key(both)] else name)
        if name
        else above
        for above, name, both in zip(top, bottom, longer, strict=True)
    ]


def under_header(body: pd.DataFrame, header: Sequence[Any], path: Path) -> pd.DataFrame:
    """The columns that have a heading and the rows that hold anything, under tidy names."""
    if words := _second_header(body):
        raise InputError(
            f'Row {body.index[0]} of "{path}" holds words ({quoted(words, 3)}) above columns of '
            "numbers, so it looks like a second header row, of labels or units. Keep one row of "
            "column names, and delete any other header rows."
        )
    names = [cell_text(name) for name in header]
    if not all(names):  # row numbers, margins and jottings beside the table
        body = body.iloc[:, [i for i, name in enumerate(names) if name]]
    empty = np.arange(len(body))
    for position in range(body.shape[1]):
        cells = body.iloc[empty, position]
        blank = cells.isna()
        if cells.dtype.kind == "O":
            blank |= cells.astype(str).str.strip() == ""
        if not len(empty := empty[blank.to_numpy()]):
            break
    body = body.drop(body.index[empty]) if len(empty) else body
    return body.set_axis([name for name in names if name], axis="columns")


def _second_header(body: pd.DataFrame) -> list[str]:
    """The first row's words above numbers, if the row describes the columns and no patient."""
    if body.empty:
        return []
    top = body.iloc[:100]
    first = ["" if pd.isna(cell) else cell for cell in top.iloc[0]]
    if not all(
        isinstance(c, str) and (_LETTER.search(c) or not re.search(r"\d", c)) for c in first
    ):
        return []
    words = {i: cell_text(cell) for i, cell in enumerate(first) if cell not in BLANKS}
    # An id and one word, such as "ND", could be a patient's.
    if 0 in words and len(set(words.values())) < 3:
        return []
    below = {i: top.iloc[1:, i].dropna().map(cell_text).astype(str) for i in words}
    if any((below[i] == word).any() for i, word in words.items()):  # as an arm would
        return []
    return [words[i] for i, cells in below.items() if cells.str.fullmatch(_NUMBER).sum() >= 10]
