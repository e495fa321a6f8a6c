"""What `analyze` returns, and how it is saved and loaded."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from trialsift.analysis.patients import PatientTables, calls, memberships, new_columns, patient_list
from trialsift.analysis.record import FORMAT, Comparison, Record
from trialsift.core.documents import document_bytes, read_document
from trialsift.core.errors import InputError, quoted
from trialsift.core.storage import check_folder, write_folder
from trialsift.report.spreadsheet import csv_bytes
from trialsift.trial.columns import Column, name_key
from trialsift.trial.histories import read_histories
from trialsift.trial.longitudinal import PerPatient
from trialsift.trial.table import Table, as_list

REPORT, RECORD, PRIVATE = "report.html", "result.json", "private"
OUTCOMES = "outcomes.json"
_PATIENTS, _ROWS, _SCORES = (
    f"{PRIVATE}/{n}" for n in ("patients.csv", "rows.parquet", "scores.parquet")
)
_FILES = (_PATIENTS, _ROWS, _SCORES, REPORT, RECORD)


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
        rows = self.tables.rows
        members = memberships(self.record, lambda name: Column.from_series(rows[name]), rows.index)
        return patient_list(self.record, rows.iloc[:, 0], members)

    def assign(
        self,
        patients: Any,
        *,
        missing: Sequence[Any] = (),
        id: str | None = None,
        notes: Any = None,
        events: Any = None,
        undated: str | None = None,
    ) -> pd.DataFrame:
        """One true/false column per listed subgroup, supported or not, beside the table's rows.

        `missing` adds codes for "no value" to those of the analysed trial. The other arguments are
        those of `Trial`, for subgroups that rest on notes or events.
        """
        table = Table(patients, [*self.record.settings.missing, *as_list(missing)])
        # A file of new patients may hold the codes without their labels.
        known = {name_key(name): labels for name, labels in self.record.value_labels.items()}
        table.value_labels = known | table.value_labels
        id, rows = id or self.record.settings.id, table.frame.index
        if id is not None and id in table and self.record.settings.outcome.visit:
            table = PerPatient(table, id)
        histories = read_histories(table, id, notes, events, undated)
        columns = new_columns(self.record, self.tables, table, histories)
        members = memberships(self.record, columns.__getitem__, table.frame.index)
        return (
            members.iloc[table.patient].set_axis(rows) if isinstance(table, PerPatient) else members
        )

    def call(self, patients: Any, **options: Any) -> pd.Series:
        """For each patient "benefit", "harm" or "no call", from supported subgroups only.

        The options are those of `assign`.
        """
        return calls(self.record, self.assign(patients, **options))

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        return self.record.model_dump(mode="json")

    def to_html(self) -> str:
        """The content of report.html."""
        from trialsift.report.page import render_page  # plotting is slow to import

        return render_page(self.to_dict())

    def files(self) -> dict[str, bytes]:
        """All that `save` writes, by path."""
        from trialsift.report.exports import tables_and_plots

        page = self.to_html()
        subgroups = self.subgroups.assign(variables=lambda table: table.variables.str.join(", "))
        return {
            _PATIENTS: csv_bytes(self.patients),
            _ROWS: self.tables.rows.to_parquet(),
            _SCORES: self.tables.scores.to_parquet(),
            **{f"{PRIVATE}/{name}": content for name, content in self.tables.files.items()},
            "tables/subgroups.csv": csv_bytes(subgroups.assign(simulated=self.record.simulated)),
            **tables_and_plots(page, self.record.simulated),
            REPORT: page.encode(),
            RECORD: document_bytes(self.record),
        }

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the report, the record, tables/, plots/ and private/ over any earlier result."""
        folder = Path(folder)
        write_folder(folder, "result", self.files(), private=[PRIVATE])
        return folder

    def __str__(self) -> str:
        from trialsift.report.text import render_text

        return render_text(self.to_dict())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from trialsift.report.page import render_fragment

        return render_fragment(self.to_dict())

    @property
    def tables(self) -> PatientTables:
        """The patient-level part: the content of private/."""
        if self._private is None:
            raise InputError(
                f'This result was loaded without its "{PRIVATE}" folder, which this step needs. '
                "Use the folder that the analysis wrote."
            )
        return self._private


def read_record(folder: Path) -> Record:
    if (folder / OUTCOMES).exists() and not (folder / RECORD).exists():
        names = quoted(sorted(str(path.parent) for path in folder.glob(f"*/{RECORD}")))
        raise InputError(f'"{folder}" holds several outcomes. Name one of {names}.')
    return read_document(folder / RECORD, Record, FORMAT, "a result")


def load(folder: str | PathLike[str]) -> Result:
    """Open a saved result. Without private/, all works but what concerns single patients."""
    folder = Path(folder)
    record = read_record(folder)
    paths = [folder / _ROWS, folder / _SCORES]
    try:
        if not all(path.exists() for path in paths):
            return Result(record, None)
        kept = (path for name in record.sections for path in (folder / PRIVATE / name).rglob("*"))
        files = {
            p.relative_to(folder / PRIVATE).as_posix(): p.read_bytes() for p in kept if p.is_file()
        }
        tables = PatientTables(pd.read_parquet(paths[0]), pd.read_parquet(paths[1]), files)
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
    check_folder(folder, "result", _FILES)
