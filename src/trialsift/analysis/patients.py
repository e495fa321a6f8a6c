"""Everything patient-level: the analysed rows, memberships and calls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trialsift.analysis.record import Record
from trialsift.analysis.systems import derive
from trialsift.trial.columns import Column
from trialsift.trial.histories import Histories
from trialsift.trial.matching import Profile, match_columns
from trialsift.trial.parsing import parse_rule
from trialsift.trial.rules import Lookup
from trialsift.trial.table import Table
from trialsift.trial.trial import Trial

if TYPE_CHECKING:  # assigning patients should not wait for the model libraries
    from trialsift.effects.scores import TrialScores

NO_CALL = "no call"


@dataclass(frozen=True)
class PatientTables:
    """Both have one row per analysed patient, in the order of the user's table."""

    #: The id, arm, outcome and baseline columns, as they were understood.
    rows: pd.DataFrame
    scores: pd.DataFrame
    #: What the systems keep, by path under private/.
    files: Mapping[str, bytes]


def patient_tables(
    trial: Trial, scores: "TrialScores", record: Record, files: Mapping[str, bytes]
) -> PatientTables:
    order = np.argsort(trial.positions)
    rows = {trial.arm_name: pd.Categorical.from_codes(trial.arm, [str(a) for a in trial.arms])}
    columns = (*trial.outcomes, *trial.baseline, *trial.derived)
    rows |= {column.name: column.to_series().array for column in columns}
    id_name = trial.id or _unused_name("row", rows)
    ids = trial.ids if trial.ids.dtype.kind in "iuf" else trial.ids.map(str).astype(str)
    by_patient = {"prognosis": scores.prognosis.prediction}
    for comparison, arm in zip(record.comparisons, scores.arms, strict=True):
        by_patient |= {
            f"{name}: {comparison.arm}": getattr(arm.constant.unweighted(), name)
            for name in ("residual", "information", "centred_arm")
        }
    analysed, scored = (
        pd.DataFrame(columns).iloc[order].reset_index(drop=True)
        for columns in ({id_name: ids.to_numpy()} | rows, by_patient)
    )
    analysed.attrs["input_hash"] = record.input_hash
    return PatientTables(analysed, scored, files)


def _unused_name(name: str, taken: Any) -> str:
    return _unused_name(name + "_", taken) if name in taken else name


def new_columns(
    record: Record, private: PatientTables, table: Table, histories: Histories | None
) -> dict[str, Column]:
    """The columns that the record's subgroups name, for patients who were not analysed."""
    needed = {name: None for c in record.comparisons for g in c.subgroups for name in g.variables}
    columns: dict[str, Column] = {}
    for name, section in record.sections.items():
        if needed.keys() & section.derived:
            columns |= derive(name, private.files, table, histories)
    known = [Column.from_series(private.rows[name]) for name in needed if name not in columns]
    return columns | match_columns(table, [Profile.of(column) for column in known])


def memberships(record: Record, lookup: Lookup, index: pd.Index) -> pd.DataFrame:
    """One true/false column for each subgroup of the record."""
    subgroups = [group for comparison in record.comparisons for group in comparison.subgroups]
    return pd.DataFrame(
        {g.name: parse_rule(g.rule, g.variables).select(lookup) for g in subgroups},
        index=index,
    )


def calls(record: Record, members: pd.DataFrame) -> pd.Series:
    """What supported subgroups say of each patient. Where they disagree, there is no call."""
    said = np.full(len(members), "", object)
    for comparison in record.comparisons:
        inside = {
            direction: members[
                [g.name for g in comparison.subgroups if g.supported and g.direction == direction]
            ]
            .to_numpy(bool)
            .any(axis=1)
            for direction in ("benefit", "harm")
        }
        source = f" from {comparison.arm}" if len(record.comparisons) > 1 else ""
        for direction, rows in inside.items():
            said[rows & (inside["benefit"] != inside["harm"])] += f"; {direction}{source}"
    return pd.Series([text[2:] or NO_CALL for text in said], index=members.index, name="call")


def patient_list(record: Record, ids: pd.Series, members: pd.DataFrame) -> pd.DataFrame:
    """The id, each subgroup's membership, and the call."""
    ids = ids.rename(_unused_name(str(ids.name), [*members.columns, "call"]))
    return pd.concat([ids, members, calls(record, members)], axis="columns")
