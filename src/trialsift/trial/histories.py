"""Patients' notes and events from before randomization."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from trialsift.core.arrays import Floats, Ints, Mask
from trialsift.core.documents import Frozen
from trialsift.core.errors import InputError, in_rows, quoted
from trialsift.trial import guards, sdtm
from trialsift.trial.columns import Column, id_texts, level_key, name_key, read_column
from trialsift.trial.table import Table

_TIME_NAME = re.compile(
    r"(^|[^a-z])(days?|weeks?|months?|years?|a?visit(n|no|num|dy)?|timepoint|epoch|cycle|period"
    r"|when|onset|start|end|stop|duration)($|[^a-z])"
    r"|(date|time|timestamp|day|dtc|dtm?|stdy|endy|^ady|^dy)($|[^a-z])"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?([-/.])\d\d?\1\d{4}|\d\d?-?[A-Za-z]{3}-?\d{4}")


class Source(Frozen):
    """What became of the rows of one table. Each row is counted once."""

    name: str
    #: False for a table with no day column, all of which counts as baseline.
    dated: bool
    used: int
    other_patients: int
    after_randomization: int
    #: SDTM rows that began earlier, but were written down at a later visit.
    recorded_later: int
    undated_excluded: int
    empty_or_repeated: int
    #: Of the rows used, those with a blank day that the user declared to be baseline.
    undated_used: int
    #: Columns that were not read as metadata: they hold times, or copy the patients' table.
    set_aside: list[str]


@dataclass(frozen=True)
class Histories:
    """Both tables have a `patient` (a position), a `day` (NaN if unknown), a `text` and `details`.

    The details are an event's metadata, as pairs of name and value. A table that was not given is
    None.
    """

    n: int
    notes: pd.DataFrame | None
    events: pd.DataFrame | None
    sources: tuple[Source, ...]

    @cached_property
    def fingerprints(self) -> Floats:
        """Per patient, a number that depends on the history's content alone."""
        total = np.zeros(self.n, np.uint64)
        for rows in (self.notes, self.events):
            if rows is not None:
                total *= np.uint64(3)
                np.add.at(total, rows.patient.to_numpy(), _hashes(rows))
        return (total >> np.uint64(11)).astype(float)

    @property
    def recorded(self) -> Mask:
        """Whether each patient has any note or event."""
        return self.fingerprints > 0

    def take(self, positions: Ints) -> "Histories":
        """These patients, with their rows in an order fixed by content."""
        place = np.full(self.n, -1)
        place[positions] = np.arange(len(positions))

        def moved(rows: pd.DataFrame | None) -> pd.DataFrame | None:
            if rows is None:
                return None
            rows = rows.assign(patient=place[rows.patient]).loc[lambda r: r.patient >= 0]
            return rows.iloc[np.lexsort((_hashes(rows), rows.patient))].reset_index(drop=True)

        return replace(self, n=len(positions), notes=moved(self.notes), events=moved(self.events))


def read_histories(
    table: Table, id: str | None, notes: Any, events: Any, undated: str | None
) -> Histories | None:
    """The histories of the table's patients, in its order; None if there are no such tables."""
    if undated not in (None, "baseline", "exclude"):
        raise InputError(f'`undated` must be "baseline" or "exclude"; got {undated!r}.')
    given = {
        "notes": _tables(notes, "notes", table.missing),
        "events": _tables(events, "events", table.missing),
    }
    if not any(given.values()):
        return None
    if id is None:
        raise InputError("Notes and events are joined to patients by id. Name that column as `id`.")
    guards.check_ids(table.cells(id))
    patients = {
        name: _patients(table, id, part, name)
        for parts in given.values()
        for name, part in parts.items()
    }
    domains = [(part, patients[n]) for n, part in given["events"].items() if sdtm.domain(part)]
    origins = sdtm.day_zero(table, domains)
    found: dict[str, list[pd.DataFrame]] = {"notes": [], "events": []}
    sources = []
    for kind, parts in given.items():
        for name, part in parts.items():
            if kind == "events" and sdtm.domain(part):
                rows = sdtm.read_rows(part, origins[patients[name]])
                if not rows.dated:
                    wanted = f'"{sdtm.domain(part)}STDY"', "the study day of the start"
                    _refuse_times(name, _times(part, part.names), *wanted)
            else:
                column = "text" if kind == "notes" else "event"
                rows = _read_rows(part, name, column, table, id, patients[name])
            kept, source = _baseline(rows, patients[name], part, name, undated)
            found[kind].append(kept)
            sources.append(source)
    joined = (pd.concat(parts, ignore_index=True) if parts else None for parts in found.values())
    return Histories(len(table.frame), next(joined), next(joined), tuple(sources))


def history_columns(notes: Any, events: Any) -> list[str]:
    parts = _tables(notes, "notes") | _tables(events, "events")
    return [name for part in parts.values() for name in part.names]


def _tables(given: Any, kind: str, missing: Sequence[str] = ()) -> dict[str, Table]:
    """By the name that messages call each one."""
    several = isinstance(given, list | tuple) and not any(isinstance(r, dict) for r in given[:1])
    tables = {}
    for number, one in enumerate(given if several else [] if given is None else [given], 1):
        if isinstance(one, str | PathLike):
            raise InputError(f"`{kind}` takes tables, not paths. Read the file into a table first.")
        part = Table(one, missing)
        label = sdtm.domain(part) or (number if several and len(given) > 1 else "")
        name = f"{kind} table {label}".strip()
        tables[f"{name} ({number})" if name in tables else name] = part
    return tables


def _column(part: Table, name: str, *wanted: str) -> pd.Series:
    for option in wanted:
        if option in part:
            return part.cells(option)
    raise InputError(
        f'The {name} has no column "{wanted[0]}"; it has {quoted(part.names, 12) or "none"}. '
        "Rename the column that holds it."
    )


def _patients(table: Table, id: str, part: Table, name: str) -> Ints:
    """Each row's patient as a position in `table`, or -1."""
    by_subject = "USUBJID" in table and sdtm.domain(part)
    ours = table.cells("USUBJID" if by_subject else id)
    theirs = _column(part, name, str(ours.name), "id", "USUBJID")
    if (blank := id_texts(theirs) == "").any():
        raise InputError(
            f'Column "{theirs.name}" of the {name} has no id {in_rows(theirs.index[blank])}. Fill '
            "it in, or remove those rows."
        )
    # Where one side was read as numbers, 7 and "007" are the same patient.
    spell = level_key if {ours.dtype.kind, theirs.dtype.kind} & set("iuf") else str
    places = {spell(text): place for place, text in enumerate(id_texts(ours))}
    found = np.array([places.get(spell(text), -1) for text in id_texts(theirs)], int)
    if len(found) and found.max() < 0:
        raise InputError(
            f'No id in column "{theirs.name}" of the {name} ({quoted(theirs.unique(), 2)}) is in '
            f'the patients\' column "{ours.name}" ({quoted(ours, 2)}). Write them the same way.'
        )
    return found


def _read_rows(
    part: Table, name: str, column: str, table: Table, id: str, patients: Ints
) -> sdtm.Rows:
    texts = _column(part, name, column)
    roles = {name_key(known) for known in (id, _column(part, name, id, "id", "USUBJID").name)}
    others = [n for n in part.names if name_key(n) not in {*roles, column, "day"}]
    times, dated = _times(part, others), "day" in part
    if not dated:
        _refuse_times(name, times, '"day"', "the days since randomization (0 or less is baseline)")
    day = _days(part, name) if dated else np.full(len(texts), np.nan)
    details = {n: sdtm.texts(part, n) for n in others} if column == "event" else {}
    # An end date lies in the future, and a column copied from the patients' table may be the arm.
    aside = [n for n in details if n in times or _is_copied(details[n], n, table, patients)]
    return sdtm.Rows(
        # A note keeps its line breaks, which end the scope of a heading or a denial.
        text=[
            plain and unicodedata.normalize("NFKC", str(cell)).strip()
            for plain, cell in zip(sdtm.texts(part, column), texts, strict=True)
        ],
        details={n: values for n, values in details.items() if n not in aside},
        day=day,
        dated=dated,
        before=day <= 0,
        after=day > 0,
        recorded_later=np.zeros(len(day), bool),
        set_aside=sorted(aside),
    )


def _times(part: Table, names: list[str]) -> list[str]:
    """The columns that hold times, by their names or their cells."""

    def is_time(name: str) -> bool:
        spellings = name, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
        return (
            any(_TIME_NAME.search(name_key(spelling)) for spelling in spellings)
            or part.cells(name).dtype.kind in "mM"
            or any(map(_DATE.match, map(str, part.cells(name))))
        )

    return list(filter(is_time, names))


def _refuse_times(name: str, times: list[str], wanted: str, meaning: str) -> None:
    if times:
        raise InputError(
            f"The {name} has no column {wanted}, so all of it would count as baseline, yet "
            f"{quoted(times)} looks like a time. Add {wanted}, {meaning}, or drop that column."
        )


def _days(part: Table, name: str) -> Floats:
    cells = part.cells("day")
    written = pd.Series(sdtm.texts(part, "day"), dtype=object)
    days = pd.to_numeric(written, errors="coerce").to_numpy(float)
    if (wrong := ~np.isfinite(days) & (written != "").to_numpy()).any():
        raise InputError(
            f'Column "{cells.name}" of the {name} holds {quoted(written[wrong].unique(), 3)} '
            f"{in_rows(cells.index[wrong])}. Write the number of days since randomization: "
            "negative before it, and 0 on that day."
        )
    guards.check_values(part, [Column(str(cells.name), days)])
    return days + 0.0


def _is_copied(values: list[str], name: str, table: Table, patients: Ints) -> bool:
    if name not in table or not (known := patients >= 0).any():
        return False
    theirs = np.array(sdtm.texts(table, name), object)[patients[known]]
    pairs = set(zip(theirs, np.array(values, object)[known], strict=True))
    return all(level_key(first) == level_key(second) for first, second in pairs)


def _baseline(
    rows: sdtm.Rows, patients: Ints, part: Table, name: str, undated: str | None
) -> tuple[pd.DataFrame, Source]:
    names = sorted(rows.details, key=name_key)
    stated = [(name_key(n), _spelled_alike(rows.details[n])) for n in names]
    details = [
        tuple((key, values[i]) for key, values in stated if values[i]) for i in range(len(patients))
    ]
    frame = pd.DataFrame({"patient": patients, "day": rows.day}).assign(
        text=pd.Series(rows.text, dtype=object), details=pd.Series(details, dtype=object)
    )
    left = np.ones(len(frame), bool)

    def drop(unwanted: Mask) -> int:
        dropped = left & unwanted
        left[dropped] = False
        return int(dropped.sum())

    others, after, later = map(drop, (patients < 0, rows.after, rows.recorded_later))
    empty = drop((frame.text == "").to_numpy())
    blank = ~rows.before & rows.dated
    if undated is None and (blank & left).any():
        codes = [code for code in part.missing if "=" not in code]
        raise InputError(
            f"The {name} has no day {in_rows(part.frame.index[blank & left])}, so those rows may "
            'come from after randomization. Fill in the days, or set `undated` to "baseline" or '
            '"exclude".'
            + f" The declared {quoted(codes)} counts as no day; if it is a real day, confine it to "
            "its own columns, as COLUMN=CODE." * bool(codes)
        )
    excluded = drop(blank & (undated == "exclude"))
    repeated = drop(frame.assign(left=left).duplicated().to_numpy())
    return frame[left], Source(
        name=name,
        dated=rows.dated,
        used=int(left.sum()),
        other_patients=others,
        after_randomization=after,
        recorded_later=later,
        undated_excluded=excluded,
        empty_or_repeated=empty + repeated,
        undated_used=int((blank & left).sum()),
        set_aside=rows.set_aside,
    )


def _spelled_alike(values: list[str]) -> list[str]:
    column = read_column(pd.Series(values, dtype=object), categorical=True)
    return column.to_series().astype(object).fillna("").tolist()


def _hashes(rows: pd.DataFrame) -> Ints:
    content = [repr(row) for row in zip(rows.day.tolist(), rows.text, rows.details, strict=True)]
    return pd.util.hash_array(np.array(content, object))
