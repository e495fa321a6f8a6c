"""What `analyze` returns, and how it is saved and loaded."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from trialsift.analysis.patients import PatientTables, calls, memberships, patient_list
from trialsift.analysis.record import FORMAT, Comparison, Record
from trialsift.core.errors import InputError
from trialsift.core.storage import check_destination, write_files
from trialsift.report.spreadsheet import csv_bytes
from trialsift.trial.table import Table, as_list

REPORT, RECORD, PRIVATE = "report.html", "result.json", "private"
_PATIENTS, _ROWS, _SCORES = (
    f"{PRIVATE}/{n}" for n in ("patients.csv", "rows.parquet", "scores.parquet")
)
FILES = (_PATIENTS, _ROWS, _SCORES, REPORT, RECORD)


class Result:
    """The verdict and subgroups of one analysis.

    `record` is the shareable part, with the same fields as result.json.
    """

    def __init__(self, record: Record, private: PatientTables | None) -> None:
        self.record, self._private = record, private

    @property
    def verdict(self) -> str:
        """One of "differs", "suggestive" and "no_evidence"."""
        return self.record.verdict

    @property
    def heterogeneity_p(self) -> float:
        """Against a constant effect, adjusted for every rule, method and arm that was tried."""
        return self.record.heterogeneity_p

    @property
    def comparisons(self) -> list[Comparison]:
        return self.record.comparisons

    @property
    def subgroups(self) -> pd.DataFrame:
        """One row per listed subgroup; each arm's best candidate for enrichment comes first."""
        rows = []
        for comparison in self.comparisons:
            for group in comparison.subgroups:
                row = {"name": group.name, "arm": comparison.arm}
                row |= group.model_dump(include={"method", "rule", "variables", "n"})
                for kind in ("corrected", "naive", "rest"):
                    effect = getattr(group, kind)
                    for suffix, field in (("", "estimate"), ("_low", "low"), ("_high", "high")):
                        row[kind + suffix] = getattr(effect, field, float("nan"))
                last = {"stability", "supported", "direction", "heterogeneity_p"}
                rows.append(row | group.model_dump(include=last))
        return pd.DataFrame(rows)

    @property
    def patients(self) -> pd.DataFrame:
        """The analysed patients: id, membership of each subgroup, and the call."""
        rows = self._tables.rows
        return patient_list(
            self.record, rows.iloc[:, 0], memberships(self.record, rows, Table(rows))
        )

    def assign(self, patients: Any, *, missing: Sequence[Any] = ()) -> pd.DataFrame:
        """One true/false column per listed subgroup, supported or not.

        `missing` adds codes for "no value" to those of the analysed trial.
        """
        table = Table(patients, [*self.record.settings.missing, *as_list(missing)])
        return memberships(self.record, self._tables.rows, table)

    def call(self, patients: Any, *, missing: Sequence[Any] = ()) -> pd.Series:
        """For each patient "benefit", "harm" or "no call", from supported subgroups only."""
        return calls(self.record, self.assign(patients, missing=missing))

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        return self.record.model_dump(mode="json")

    def to_html(self) -> str:
        """The content of report.html."""
        from trialsift.report.page import render_page  # plotting is slow to import

        return render_page(self.to_dict())

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write report.html, result.json and private/, replacing an earlier result there."""
        folder = Path(folder)
        check_output_folder(folder)
        files = {
            _PATIENTS: csv_bytes(self.patients),
            _ROWS: self._tables.rows.to_parquet(),
            _SCORES: self._tables.scores.to_parquet(),
            REPORT: self.to_html().encode(),
            RECORD: json.dumps(self.to_dict(), indent=1, allow_nan=False).encode(),
        }
        write_files(folder, files, private=[PRIVATE])
        return folder

    def __str__(self) -> str:
        from trialsift.report.text import render_text

        return render_text(self.to_dict())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from trialsift.report.page import render_fragment

        return render_fragment(self.to_dict())

    @property
    def _tables(self) -> PatientTables:
        if self._private is None:
            raise InputError(
                f'This result was loaded without its "{PRIVATE}" folder, which this step needs. '
                "Use the folder that the analysis wrote."
            )
        return self._private


def load(folder: str | PathLike[str]) -> Result:
    """Open a saved result. Without private/, all works but what concerns single patients."""
    folder = Path(folder)
    record = _read_record(folder)
    paths = [folder / _ROWS, folder / _SCORES]
    try:
        if not all(path.exists() for path in paths):
            return Result(record, None)
        tables = PatientTables(*map(pd.read_parquet, paths))
    except PermissionError:
        return Result(record, None)
    except (OSError, ValueError) as error:
        raise InputError(
            f'"{folder / PRIVATE}" is damaged ({error}). Run the analysis again.'
        ) from error
    if tables.rows.attrs.get("input_hash") != record.input_hash:
        raise InputError(
            f'"{folder / PRIVATE}" is from another analysis than {RECORD}. Run it again.'
        )
    return Result(record, tables)


def check_output_folder(folder: Path) -> None:
    """Only an earlier result may be overwritten."""
    check_destination(folder, FILES)
    if taken := [name for name in FILES if (folder / name).exists()]:
        try:
            _read_record(folder)
        except InputError:
            raise InputError(
                f'"{folder}" holds a {taken[-1]} that is not part of a result this version can '
                "read. Move it away or choose another folder."
            ) from None


def _read_record(folder: Path) -> Record:
    path = folder / RECORD
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f'Cannot read "{path}" ({error}). Name the folder that an analysis wrote.'
        ) from error
    found = content.get("format") if isinstance(content, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise InputError(
            f'"{path}" has format {found}, but this version reads {FORMAT}. Upgrade trialsift.'
        )
    try:
        return Record.model_validate(content)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(
            f'"{path}" is not a result, or is damaged at "{place}". Run the analysis again.'
        ) from error
