"""From a table's cells to a typed column, without ever guessing in silence."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from trialsift.core.arrays import Floats, Ints, Mask
from trialsift.core.errors import InputError, in_rows, quoted, suggestion

MISSING_WORDS = frozenset({"", ".", "na", "n/a", "#n/a", "nan", "null", "<na>"})
_YES_NO = {"y": "yes", "true": "yes", "n": "no", "false": "no"}
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_GENOTYPE = re.compile(r"(([a-z])/?\2)+", re.IGNORECASE)
_MOST_LEVELS_WITH_DIGITS = 12
_TIMES = ("date", "datetime", "time", "timedelta")


@dataclass(frozen=True)
class Column:
    """Numbers, or positions in `levels` when the column is categorical. NaN is missing."""

    name: str
    values: Floats
    levels: tuple[str, ...] | None = None
    #: The code that the file holds for each level, where `levels` are its value labels.
    aliases: tuple[str, ...] = ()

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    @cached_property
    def distinct(self) -> Floats:
        return np.unique(self.values[~self.missing])

    @cached_property
    def codes(self) -> Ints:
        """0, 1, ... for each distinct value, with missing as the last."""
        return np.unique(self.values, return_inverse=True)[1]

    def label(self, value: float) -> str | int | float:
        """What the user's table holds for one of `values`."""
        return plain_number(value) if self.levels is None else self.levels[int(value)]

    def labels(self) -> list[str | int | float]:
        return [self.label(value) for value in self.distinct]

    def find(self, label: Any) -> float | None:
        """The value that stands for `label`, or None if the column cannot hold it."""
        text = cell_text(label)
        if self.levels is None:
            if _NUMBER.fullmatch(text):
                return float(text)
            return {"yes": 1.0, "no": 0.0}.get(level_key(text))
        key, matches = level_key(text), []
        for spellings in (self.levels, self.aliases):
            matches += [float(i) for i, other in enumerate(spellings) if level_key(other) == key]
        if len(set(matches)) > 1:
            raise InputError(
                f'In column "{self.name}", "{text}" is the label of one value and the code of '
                "another. Give the values labels that are not numbers."
            )
        if not matches and text in ("0", "1"):
            return self.find("yes" if text == "1" else "no")
        return matches[0] if matches else None

    def as_numbers(self) -> "Column":
        """The codes behind value labels, if they are numbers; otherwise the column itself."""
        if not (self.aliases and all(map(_NUMBER.fullmatch, self.aliases))):
            return self
        return Column(self.name, self.recoded(map(float, self.aliases)))

    def recoded(self, by_level: Iterable[float | None]) -> Floats:
        """Each patient's number, given one for each level. None is missing."""
        return np.array([*by_level, None], float)[np.nan_to_num(self.values, nan=-1).astype(int)]

    def require(self, label: Any, role: str) -> float:
        """Like `find`, for a label that must occur."""
        value = self.find(label)
        if value is None or value not in self.values:
            raise InputError(
                f'Column "{self.name}" has no value "{label}" for {role}. '
                + suggestion(label, self.labels())
            )
        return value

    def take(self, rows: Ints | Mask) -> "Column":
        return replace(self, values=self.values[rows])

    @classmethod
    def from_series(cls, series: pd.Series) -> "Column":
        """The inverse of `to_series`."""
        if not isinstance(series.dtype, pd.CategoricalDtype):
            return cls(series.name, series.to_numpy(float))
        codes = series.cat.codes.to_numpy(float)
        return cls(series.name, np.where(codes < 0, np.nan, codes), tuple(series.cat.categories))

    def to_series(self) -> pd.Series:
        if self.levels is None:
            return pd.Series(self.values, name=self.name)
        codes = np.nan_to_num(self.values, nan=-1).astype(int)
        return pd.Series(pd.Categorical.from_codes(codes, list(self.levels)), name=self.name)


def plain_number(value: float) -> int | float:
    return int(value) if float(value).is_integer() and abs(value) < 1e15 else float(value)


def cell_text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return str(plain_number(float(cell)))
    return " ".join(str(cell).replace("\N{MINUS SIGN}", "-").replace("\0", "").split())


def id_texts(cells: pd.Series) -> pd.Series:
    """Ids as they are written, so that 1.1 and 1.10 differ; empty where there is none."""
    if cells.dtype.kind in "iu" or isinstance(cells.dtype, pd.StringDtype):
        return cells.astype("string").str.strip().fillna("")
    return cells.astype(object).map(cell_text).mask(cells.isna(), "").astype("string")


def level_key(text: str) -> str:
    """Spellings of one level share a key. Case counts only in genotypes such as AA, Aa, aa."""
    if _NUMBER.fullmatch(text):
        # float() would merge long codes that differ in their last digits.
        return str(int(text) if text.isdigit() else plain_number(float(text)))
    key = name_key(text).rstrip(".")
    return text if _GENOTYPE.fullmatch(text) else _YES_NO.get(key, key)


def name_key(name: Any) -> str:
    """Text apart from its case, its padding and the way its letters are encoded."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def name_words(name: Any) -> str:
    """A name in lower case, with its signs turned into spaces."""
    return " ".join(re.findall(r"[^\W_]+", name_key(name)))


def read_column(cells: pd.Series, missing: Sequence[Any] = (), categorical: bool = False) -> Column:
    """Type one column. `missing` lists codes, such as -9, that also mean "no value"."""
    name = str(cells.name)
    codes_for_missing = {level_key(cell_text(code)) for code in missing}
    categorical = categorical or isinstance(cells.dtype, pd.CategoricalDtype)
    if cells.dtype.kind in "mM" or (cells.dtype == object and infer_dtype(cells) in _TIMES):
        raise InputError(
            f'Column "{name}" holds dates or durations. Turn it into a number, such as days '
            "since diagnosis."
        )
    if cells.dtype.kind == "f" and cells.dtype.itemsize < 8:
        # Widened as it stands, a single-precision 0.4 would lie above the cut-off 0.4.
        narrow = cells.to_numpy(f"f{cells.dtype.itemsize}", na_value=np.nan)
        cells = pd.Series(narrow.astype(str).astype(float), cells.index, name=name)
    if cells.dtype.kind in "iuf" and not categorical:
        return _numeric(cells, cells.to_numpy(float, na_value=np.nan), codes_for_missing)

    is_text = isinstance(cells.dtype, pd.StringDtype) and len(cells) > 0
    if is_text and not categorical and not str(cells.array[0])[:1].isalpha():
        with suppress(ValueError):  # the usual case, plain numbers, needs no look at each cell
            plain = cells.mask(cells.str.lower().isin(MISSING_WORDS)).astype("float64[pyarrow]")
            return _numeric(cells, plain.to_numpy(float, na_value=np.nan), codes_for_missing)

    # Work on the distinct cells only; position -1 (a true NaN) picks the blank at the end.
    positions, uniques = pd.factorize(cells)
    texts = [*map(cell_text, uniques.tolist()), ""]
    if not categorical and any("." in text and _THOUSANDS.fullmatch(text) for text in texts):
        # Beside 1,234.5, the comma in 1,234 cannot be a decimal one.
        texts = [text.replace(",", "") if _THOUSANDS.fullmatch(text) else text for text in texts]
    counts = np.bincount(positions % len(texts), minlength=len(texts))
    is_number = np.array([_NUMBER.fullmatch(text) is not None for text in texts])
    present = np.array([text.casefold() not in MISSING_WORDS for text in texts])
    if codes_for_missing:
        present &= [level_key(text) not in codes_for_missing for text in texts]
    if not categorical:
        if is_number[present].all():
            numbers = [float(t) if p else np.nan for t, p in zip(texts, present, strict=True)]
            return _numeric(cells, np.array(numbers)[positions], codes_for_missing)
        words = present & ~is_number
        with_digits = present & [re.match(r"\W{0,2}\d", text) is not None for text in texts]
        if counts[is_number & with_digits].sum() >= counts[words].sum() or with_digits.sum() > max(
            _MOST_LEVELS_WITH_DIGITS, present.sum() / 2
        ):
            raise InputError(
                f'Column "{name}" looks numeric but holds {quoted(np.array(texts)[words], 3)} '
                f"{in_rows(cells.index[words[positions]])}. Write plain numbers there, declare "
                "a code with `missing`, or name the column under `categorical`."
            )

    spelling: dict[str, str] = {}
    for i in sorted(np.flatnonzero(present), key=lambda i: (-counts[i], texts[i])):
        spelling.setdefault(level_key(texts[i]), texts[i])
    keys = sorted(spelling, key=_natural_order)
    position = {key: float(i) for i, key in enumerate(keys)}
    values = [position[level_key(t)] if p else np.nan for t, p in zip(texts, present, strict=True)]
    return Column(name, np.array(values)[positions], tuple(spelling[key] for key in keys))


def _numeric(cells: pd.Series, values: Floats, codes_for_missing: set[str]) -> Column:
    if np.isinf(values).any():
        raise InputError(
            f'Column "{cells.name}" is infinite {in_rows(cells.index[np.isinf(values)])}. '
            "Correct those cells or leave them empty."
        )
    codes = [float(code) for code in codes_for_missing if _NUMBER.fullmatch(code)]
    # Adding zero turns -0.0 into 0.0, which hashes and prints differently.
    values = values + 0.0
    if codes:
        values[np.isin(values, codes)] = np.nan
    return Column(str(cells.name), values)


def _natural_order(text: str) -> list[Any]:
    """Sorts "5 mg" before "20 mg"."""
    parts = re.split(r"(\d+)", text)
    return [*(int(part) if i % 2 else part for i, part in enumerate(parts)), -1, text]
