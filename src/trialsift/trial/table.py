"""The user's table, with columns found by name and typed on demand."""

import copy
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import pandas as pd

from trialsift.core.errors import InputError, suggestion
from trialsift.core.limits import check_shape
from trialsift.trial.columns import Column, cell_text, level_key, name_key, read_column
from trialsift.trial.labelled import with_labels


def as_list(value: Any) -> list[Any]:
    """A lone name or level counts as a list of one, and None as an empty list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def resolve(name: Any, names: Sequence[str]) -> str:
    """The one entry of `names` meant by `name`: exact, or else apart from case and padding."""
    matches = [other for other in names if other == str(name)]
    matches = matches or [other for other in names if name_key(other) == name_key(name)]
    if not matches:
        raise InputError(f'There is no column "{name}". {suggestion(name, names)}')
    if len(matches) > 1:
        raise InputError(f'{len(matches)} columns are named "{name}". Rename all but one.')
    return matches[0]


def is_simulated(data: Any) -> bool:
    return bool(getattr(data, "attrs", {}).get("simulated", False))


class Table:
    """Only the columns that are asked for are typed, so the others can hold anything.

    A frame's `attrs` may hold "labels" (by column), "value_labels" (by column, then by code) and
    "simulated".
    """

    def __init__(self, data: Any, missing: Any = (), categorical: Any = ()) -> None:
        self.frame = _as_frame(data)
        check_shape("The table", *self.frame.shape)
        attrs = getattr(data, "attrs", {})
        self.simulated = is_simulated(data)
        self.labels: dict[str, str] = dict(attrs.get("labels", {}))
        self.value_labels: dict[str, Mapping[str, str]] = {
            name_key(name): {cell_text(code): str(label) for code, label in labels.items()}
            for name, labels in attrs.get("value_labels", {}).items()
        }
        self._index_names()
        self.missing = [cell_text(code) for code in as_list(missing)]
        for entry in self.missing:
            if re.search(r"\d\s*[,;]|[,;]\s*-?\d", entry.rpartition("=")[2]):
                raise InputError(
                    f'`missing` takes one code at a time, but got "{entry}". Repeat --missing, or '
                    "in a plan write a list, as in missing = [-9, -99]."
                )
        self.categorical = set(self.expand(categorical))

    def _index_names(self) -> None:
        self.names: list[str] = list(self.frame.columns)
        self._by_key: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            self._by_key[name_key(name)].append(name)

    def __contains__(self, name: Any) -> bool:
        return name_key(name) in self._by_key

    def resolve(self, name: Any) -> str:
        return resolve(name, self._by_key.get(name_key(name), self.names))

    def expand(self, patterns: Any, taken: Collection[str] = ()) -> list[str]:
        """Column names for names and wildcards. A wildcard passes over `taken` columns."""
        found: list[str] = []
        for pattern in (part for text in as_list(patterns) for part in self._split(str(text))):
            if pattern in self or not ("*" in pattern or "?" in pattern):
                found.append(self.resolve(pattern))
                continue
            glob = name_key(pattern).replace("[", "[[]")
            matches = [n for n in self.names if fnmatchcase(name_key(n), glob) and n not in taken]
            if not matches:
                raise InputError(
                    f'No column matches "{pattern}". {suggestion(pattern, self.names)}'
                )
            found += matches
        return list(dict.fromkeys(found))

    def _split(self, text: str) -> Iterator[str]:
        """At commas, except those that are part of a column's name."""
        parts, start = text.split(","), 0
        while start < len(parts):
            ends = range(min(start + 20, len(parts)), start + 1, -1)
            end = next((e for e in ends if ",".join(parts[start:e]) in self), start + 1)
            if (name := ",".join(parts[start:end])).strip():
                yield name if name in self else name.strip()
            start = end

    def cells(self, name: Any) -> pd.Series:
        return self.frame[self.resolve(name)]

    def column(self, name: Any, categorical: bool = False) -> Column:
        cells, labels = self.cells(name), self.value_labels.get(name_key(name))
        column = read_column(cells, self.codes(name), categorical or cells.name in self.categorical)
        return with_labels(column, labels) if labels else column

    def coded_missing(self, name: Any) -> int:
        """How many of a column's cells the declared codes turn into missing values."""
        if not (codes := self.codes(name)):
            return 0
        with_codes, without = (read_column(self.cells(name), c, True) for c in (codes, ()))
        return int(with_codes.missing.sum() - without.missing.sum())

    def codes(self, name: Any) -> list[str]:
        """A missing code applies to every column, unless it is written as COLUMN=CODE."""
        entries = (entry.rpartition("=") for entry in self.missing)
        given = [code for owner, _, code in entries if name_key(owner) in ("", name_key(name))]
        labels, keys = self.value_labels.get(name_key(name), {}), set(map(level_key, given))
        return given + [code for code, label in labels.items() if level_key(label) in keys]

    def ids(self, name: str | None) -> pd.Series:
        """The named column, or else the rows' own labels."""
        if name is None:
            return pd.Series(self.frame.index.to_flat_index(), index=self.frame.index, name="row")
        cells = self.cells(name)
        # SAS, SPSS and Excel hold every number as a float, but patient 7 is not "7.0".
        whole = (
            cells.dtype.kind == "f"
            and ((cells % 1 == 0) & (cells.abs() < 2**53) | cells.isna()).all()
        )
        return cells.astype("Int64" if cells.hasnans else "int64") if whole else cells

    def take(self, positions: Any) -> "Table":
        return self.holding(self.frame.iloc[positions])

    def keep(self, rows: Any) -> "Table":
        return self if rows.all() else self.holding(self.frame[rows])

    def holding(self, frame: pd.DataFrame) -> "Table":
        """Another frame, read with this table's codes and labels."""
        table = copy.copy(self)
        table.frame = frame
        if not frame.columns.equals(self.frame.columns):
            table._index_names()
        return table


def _as_frame(data: Any) -> pd.DataFrame:
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    try:
        frame = pd.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Expected a table with one row per patient, got {type(data).__name__}. "
            "Pass a pandas, polars or Arrow table."
        ) from error
    frame.attrs = {}  # pandas would copy them with every column that is taken
    return frame.set_axis([str(name) for name in frame.columns], axis="columns")
