"""SDTM domains such as MH and CM as events, placed before or after randomization."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialsift.core.arrays import Floats, Ints, Mask
from trialsift.core.errors import InputError, in_rows, quoted
from trialsift.trial.columns import MISSING_WORDS, cell_text, level_key
from trialsift.trial.table import Table

# End dates, visits and outcomes are never read: they come from after randomization.
_METADATA = {
    "CAT": "category",
    "SEV": "severity",
    "BODSYS": "body system",
    "CLAS": "class",
    "INDC": "indication",
    "DOSE": "dose",
    "DOSFRQ": "frequency",
    "ROUTE": "route",
}
_REFERENCE_DATES = ("RANDDT", "RFSTDTC", "TRTSDT")
_ISO_DATE = re.compile(r"\d{4}(-\d\d){0,2}(?!\d)")


@dataclass(frozen=True)
class Rows:
    """A table of notes or events, with what is known of each row's time."""

    text: list[str]
    details: dict[str, list[str]]
    #: Since randomization; NaN if unknown.
    day: Floats
    dated: bool
    #: A row is neither when its time is unknown.
    before: Mask
    after: Mask
    recorded_later: Mask
    set_aside: list[str]


def texts(part: Table, name: str) -> list[str]:
    """A column's cells as text, empty where they hold no value or a declared code for none."""
    positions, uniques = pd.factorize(part.cells(name))
    codes = set(map(level_key, part.codes(name)))
    written = [
        "" if text.casefold() in MISSING_WORDS or (codes and level_key(text) in codes) else text
        for text in map(cell_text, uniques.tolist())
    ]
    return np.array([*written, ""], object)[positions].tolist()


def domain(part: Table) -> str | None:
    """The two letters that start the names of an SDTM table's variables."""
    names = [name.upper() for name in part.names]
    topics = [name[:2] for name in names if name[2:] in ("TERM", "TRT")]
    return topics[0] if topics and "USUBJID" in names and "EVENT" not in names else None


def day_zero(table: Table, domains: Sequence[tuple[Table, Ints]]) -> Floats:
    """Each patient's date of randomization, or failing that of study day 1; last, NaN for nobody.

    It comes from the patients' table, or from any row that has both a date and a study day.
    """
    origins = np.full(len(table.frame) + 1, np.nan)
    if not domains:
        return origins
    for part, patients in domains:
        for date, day in (("STDTC", "STDY"), ("DTC", "DY")):
            implied = _exact(part, f"{domain(part)}{date}") - _days(part, f"{domain(part)}{day}")
            np.fmin.at(origins, patients[patients >= 0], implied[patients >= 0])
    # Falling back on the first dose would let in whatever happened between the two.
    written = np.array(_texts(table, "RANDDT"), object)
    if (unread := (written != "") & np.isnan(_exact(table, "RANDDT"))).any():
        raise InputError(
            f'Column "RANDDT" holds {quoted(written[unread], 2)} '
            f"{in_rows(table.frame.index[unread])}, and events are placed by it. Write dates as "
            "2020-06-15."
        )
    for name in reversed(_REFERENCE_DATES):
        origins[:-1] = _first_known(_exact(table, name), origins[:-1])
    return origins


def read_rows(part: Table, origin: Floats) -> Rows:
    """`origin` is each row's `day_zero`."""
    prefix = str(domain(part))
    reported = _texts(part, f"{prefix}TERM" if f"{prefix}TERM" in part else f"{prefix}TRT")
    coded, occurred = _texts(part, f"{prefix}DECOD"), _texts(part, f"{prefix}OCCUR")
    start = _days(part, f"{prefix}STDY")
    first, last = (date - origin for date in _span(part, f"{prefix}STDTC"))
    # A study day is exact, but counts from the first dose, which may follow randomization.
    start = np.where(first == last, first, start)
    earliest, latest = _first_known(start, first), _first_known(start, last)
    recorded = _first_known(
        _exact(part, f"{prefix}DTC") - origin,
        _first_known(_days(part, f"{prefix}DY"), _days(part, "VISITDY")),
    )
    # What starts on the first day of dosing may already answer to the dose.
    after = earliest >= 0
    day = (earliest + np.fmin(latest, recorded)) / 2
    details = {label: _texts(part, prefix + suffix) for suffix, label in _METADATA.items()}
    return Rows(
        text=[
            "" if happened.upper() == "N" else code or term
            for code, term, happened in zip(coded, reported, occurred, strict=True)
        ],
        details={"kind": [prefix] * len(day), **details},
        day=np.round(np.minimum(day, 0)) + 0.0,
        dated=any(prefix + end in part for end in ("STDY", "STDTC", "DY", "DTC"))
        or "VISITDY" in part,
        before=~after & ((latest < 0) | (recorded <= 0)),
        after=after,
        recorded_later=recorded > 0,
        set_aside=[],
    )


def _texts(part: Table, name: str) -> list[str]:
    found = texts(part, name) if name in part else [""] * len(part.frame)
    return ["" if text.upper() == "UNCODED" else text for text in found]


def _days(part: Table, name: str) -> Floats:
    """Study days, which have no day 0, as days since study day 1."""
    days = pd.to_numeric(pd.Series(_texts(part, name), dtype=object), errors="coerce")
    return (days - (days > 0)).to_numpy(float)


def _span(part: Table, name: str) -> tuple[Floats, Floats]:
    """The first and last day that each ISO date, which may be a year or a month, can mean."""
    written = _texts(part, name)
    spans = dict.fromkeys(written, (np.nan, np.nan))
    for text in spans:
        if match := _ISO_DATE.match(text):
            try:
                date = np.datetime64(match.group())
            except ValueError:
                continue
            first, following = np.array([date, date + 1]).astype("M8[D]").astype(float)
            spans[text] = (first, following - 1)
    first, last = np.array([spans[text] for text in written]).reshape(-1, 2).T
    return first, last


def _exact(part: Table, name: str) -> Floats:
    first, last = _span(part, name)
    return np.where(first == last, first, np.nan)


def _first_known(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first), second, first)
