"""What a search of one arm returns, and how it is saved and loaded."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import JsonValue

from trialsift.analysis.classifier_record import ClassifierTable
from trialsift.analysis.cohort import Cohort
from trialsift.analysis.patients import NO_CALL
from trialsift.core.documents import Frozen, document_bytes, read_document
from trialsift.core.errors import InputError
from trialsift.core.storage import check_folder, write_folder
from trialsift.effects.records import Interval
from trialsift.report.exports import tables_and_plots
from trialsift.report.spreadsheet import csv_bytes
from trialsift.trial.matching import Profile, match_columns
from trialsift.trial.parsing import parse_rule
from trialsift.trial.rules import Lookup
from trialsift.trial.table import Table, as_list

FORMAT = 1
RECORD, REPORT, _PATIENTS = "personas.json", "report.html", "private/patients.csv"
_KIND = "single-arm result"


class Outlook(Frozen):
    n: int
    #: The mean, the share with the event, or events over those expected of the whole study.
    value: Interval | None


class PersonaRecord(Frozen):
    name: str
    call: str
    #: The second persona holds only patients who are not in the first.
    rule: str
    variables: list[str]
    #: Adjusted for the search, against an outcome that no covariate predicts.
    p: float
    supported: bool
    naive: Outlook
    #: Of the patients given this call by searches that never saw them.
    held_out: Outlook


class PersonasRecord(Frozen):
    format: Literal[1]
    #: Nothing was randomized, so no persona says who gains from the treatment.
    claim: Literal["prognostic"] = "prognostic"
    version: str
    seed: int
    input_hash: str
    simulated: bool
    outcome: str
    kind: str
    better: str
    alpha: float
    route: str | None
    covariates: int
    missing: list[str]
    left_out: int
    overall: Outlook
    personas: list[PersonaRecord]
    profiles: list[Profile]
    classifiers: ClassifierTable | None
    #: The values of the outcome that count as the event, if the user named them.
    level: list[str] = []
    #: The id column, and what else chose the patients and shaped the search.
    id: str | None = None
    settings: dict[str, JsonValue] = {}
    notes: list[str] = []


class Personas:
    """Prognostic personas. `record` is shareable, and is all that `assign` needs."""

    def __init__(self, record: PersonasRecord, cohort: Cohort | None = None) -> None:
        self.record, self._cohort = record, cohort

    def assign(self, patients: Any, *, missing: Sequence[Any] = ()) -> pd.DataFrame:
        """Membership of each persona, and the call that the supported ones make."""
        table = Table(patients, [*self.record.missing, *as_list(missing)])
        columns = match_columns(table, self.record.profiles)
        return self._assign(columns.__getitem__, table.frame.index)

    def _assign(self, lookup: Lookup, index: pd.Index) -> pd.DataFrame:
        found = pd.DataFrame(index=index)
        call = pd.Series(NO_CALL, index=found.index)
        for persona in self.record.personas:
            meets = parse_rule(persona.rule, persona.variables).select(lookup)
            found[persona.name] = members = meets & ~found.to_numpy(bool).any(axis=1)
            call[members & persona.supported] = persona.call
        return found.assign(call=call.to_numpy())

    @property
    def patients(self) -> pd.DataFrame:
        """The analysed patients: id, memberships and the call."""
        if self._cohort is None:
            raise InputError(f"Loaded personas hold no patients. They are in {_PATIENTS}.")
        table = self._cohort.table
        members = self._assign(table.column, table.frame.index)
        return pd.concat([table.ids(self._cohort.id), members], axis="columns")

    def to_dict(self) -> dict[str, Any]:
        return self.record.model_dump(mode="json")

    def to_html(self) -> str:
        from trialsift.report.single_arm import render_single_arm  # templates are slow to import

        return render_single_arm(self.to_dict())

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write report.html, personas.json, tables/ and private/patients.csv."""
        page = self.to_html()
        files = {
            **tables_and_plots(page, self.record.simulated),
            _PATIENTS: csv_bytes(self.patients),
            REPORT: page.encode(),
            RECORD: document_bytes(self.record),
        }
        write_folder(Path(folder), _KIND, files, private=["private"])
        return Path(folder)

    def __str__(self) -> str:
        from trialsift.report.single_arm import single_arm_text

        return single_arm_text(self.to_dict())

    __repr__ = __str__


def check_personas_folder(folder: Path) -> None:
    check_folder(folder, _KIND, (_PATIENTS, REPORT, RECORD))


def load_personas(folder: str | PathLike[str]) -> Personas:
    return Personas(read_document(Path(folder) / RECORD, PersonasRecord, FORMAT, f"a {_KIND}"))
