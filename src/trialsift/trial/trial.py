"""A randomized trial, validated and ready to analyse."""

import copy
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

from trialsift.core.arrays import Ints, Mask
from trialsift.core.errors import InputError, listing, quoted
from trialsift.core.limits import check_counts
from trialsift.trial import adam, guards, leaks, ordering
from trialsift.trial.columns import Column, name_key
from trialsift.trial.histories import history_columns, read_histories
from trialsift.trial.longitudinal import Schedule, read_schedule
from trialsift.trial.outcomes import Outcome, Repeated
from trialsift.trial.repeats import check_repeats
from trialsift.trial.selection import Selection
from trialsift.trial.table import Table, as_list
from trialsift.trial.visits import Visits


class Trial:
    """One row per patient, with the role of each column.

    Args:
        frame: a pandas DataFrame, or anything that converts to one (polars, Arrow).
        arm: the column of randomized arms.
        control: the control arm's value in that column.
        outcome: `Continuous`, `Binary`, `Survival` or `Repeated`.
        covariates: columns measured before randomization, to be searched. Wildcards work.
        treated: the arms to compare with control; by default, all the others.
        adjust: terms of the conventional analysis.
        strata: columns that the randomization was stratified by.
        id: the column that identifies patients.
        categorical: numeric columns whose numbers are only labels, such as site.
        missing: codes that mean "no value": -9 in every column, or "score=-9" in one.
        where: a rule that patients must meet, such as `"itt == 1"`.
        parameter: in an ADaM data set, the PARAMCD to analyse.
        notes: a table of clinical notes: id, text and optionally day.
        events: a table of events: id, day, event and any metadata. SDTM MH and CM work as they are.
        undated: "baseline" or "exclude", for rows with a blank day in a dated table.
        inputs: further baseline columns that a model reads. They are checked but not searched.

    Raises:
        InputError: naming the column, the rows and the remedy.

    Every array attribute covers the analysed patients, in an order fixed by their values.
    """

    def __init__(
        self,
        frame: Any,
        *,
        arm: str,
        control: Any,
        outcome: Outcome,
        covariates: Sequence[str],
        treated: Sequence[Any] | None = None,
        adjust: Sequence[str] = (),
        strata: Sequence[str] = (),
        id: str | None = None,
        categorical: Sequence[str] = (),
        missing: Sequence[Any] = (),
        where: str | None = None,
        parameter: str | None = None,
        notes: Any = None,
        events: Any = None,
        undated: str | None = None,
        inputs: Sequence[str] = (),
    ) -> None:
        self._arguments: dict[str, Any] = {
            name: value for name, value in locals().items() if name != "self"
        }
        if not isinstance(outcome, Outcome):
            raise InputError(
                f"`outcome` must be Continuous, Binary, Survival or Repeated; got {outcome!r}."
            )
        table = Table(frame, missing, categorical)
        self.outcome, self.missing, self.parameter = outcome, table.missing, parameter
        self.simulated = table.simulated
        if id is None and adam.PARAMETER in table and adam.SUBJECT in table:
            id = adam.SUBJECT
        self.id = None if id is None else table.resolve(id)

        guards.check_codes(table, history_columns(notes, events))
        roles = _roles(table, arm, outcome, id)
        named = [table.expand(names, taken=roles) for names in (covariates, adjust, strata)]
        inputs = table.expand(inputs)
        guards.check_roles(roles, *named, inputs)
        baseline_names = list(dict.fromkeys(chain(*named, inputs)))
        self.arm_name = table.resolve(arm)
        adam.check_columns(table, self.arm_name, baseline_names)

        selection = Selection(table, self.arm_name, self.id)
        long = isinstance(outcome, Repeated) and outcome.visit is not None
        constant = [self.arm_name, *baseline_names] if long else None
        self.where = None if where is None else selection.where(where, constant)
        selection.analysis_records(parameter, isinstance(outcome, Repeated))
        visits = selection.widen(outcome, baseline_names) if isinstance(outcome, Repeated) else None
        selection.with_an_arm()
        #: Control first, then the treated arms.
        self.arms = selection.compared(control, treated)
        table, self.left_out, self.remarks = selection.table, selection.left_out, selection.remarks
        check_counts("The trial", patients=len(table.frame))
        arms = table.column(arm)
        searched, terms = ([table.column(name) for name in names] for names in named[:2])
        blocks = [table.column(name, categorical=True) for name in named[2]]
        outcomes, kept = self._read_outcomes(table, visits, terms)
        guards.check_values(table, [*outcomes, *searched, *terms])

        selection.leave_out("no outcome", arms.take(~kept))
        for column in (*terms, *blocks):
            selection.leave_out(f'no value for "{column.name}"', arms.take(kept & column.missing))
            kept &= ~column.missing
        guards.check_total(self.arm_name, int(kept.sum()), len(kept))
        self.covariate_names = [column.name for column in searched]
        #: What the file calls the columns that have a role.
        self.labels = adam.labels(
            table, [*roles, *baseline_names], table.expand(outcome.columns)[0]
        )
        histories = read_histories(table, self.id, notes, events, undated)
        carried = [table.column(name) for name in inputs if name not in self.covariate_names]
        tie_breaks = [] if histories is None else [Column("", histories.fingerprints)]
        extras = [*carried, *tie_breaks]
        self._arrange(np.flatnonzero(kept), arms, outcomes, searched, terms, blocks, extras)
        #: The analysed patients' rows of the user's table.
        self.table = table.take(self.positions)
        self.histories = None if histories is None else histories.take(self.positions)
        #: Columns that a system computed from baseline data.
        self.derived: list[Column] = []
        self.ids = table.ids(id).iloc[self.positions]

        rows = table.frame.index[self.positions]
        guards.check_sizes(self.arm_name, self.arms, self.arm, rows)
        if self.schedule is None:
            guards.check_outcome(outcome, self.outcomes, self.arms, self.arm)
        else:
            compared = list(compress(self.outcomes, self.schedule.weights))
            guards.check_attendance(compared, self.arms, self.arm)
        guards.check_terms(self.adjust, self.strata)
        self._set_aside_constants()
        self._note_codes(table, [c.name for c in (*outcomes, *searched, *terms, *blocks)])
        baseline = self.covariates + [column.take(self.positions) for column in carried]
        leaks.check_baseline(baseline, self.adjust, self.strata, self.arm, self.outcomes)
        if self.id is None:
            check_repeats(self.table, self.baseline, self.outcomes, self.arm, self.strata)

    def with_inputs(self, names: Sequence[str]) -> "Trial":
        """The same trial, with these columns checked as baseline measurements too."""
        known = {column.name for column in self.baseline}
        if absent := [name for name in names if name not in self.table]:
            raise InputError(
                f"There is no column {quoted(absent)}, which the model needs. If it is "
                f"called something else here, use --rename OLD={absent[0]} or [rename] in the plan."
            )
        if all(self.table.resolve(name) in known for name in names):
            return self
        arguments = dict(self._arguments)
        arguments["inputs"] = [*as_list(arguments["inputs"]), *names]
        return Trial(**arguments)

    def with_derived(self, columns: Sequence[Column], searched: Sequence[str]) -> "Trial":
        """The same trial with more columns, of which those named in `searched` are covariates."""
        trial = copy.copy(self)
        trial.derived = [*self.derived, *columns]
        trial.covariates = self.covariates + [c for c in columns if c.name in searched]
        return trial

    def unused_name(self, name: str) -> str:
        """A name for a derived column that the user's table does not hold."""
        taken = map(name_key, [*self.table.names, *(column.name for column in self.derived)])
        return self.unused_name(name + "_") if name_key(name) in taken else name

    @property
    def n(self) -> int:
        return len(self.arm)

    def column(self, name: str) -> Column:
        """A baseline column, or a derived one, by name."""
        columns = chain(self.covariates, self.adjust, self.strata, self.derived)
        return next(column for column in columns if column.name == name)

    @property
    def baseline(self) -> list[Column]:
        """Covariates, adjustment terms and strata, each once."""
        columns: dict[str, Column] = {}
        for column in (*self.covariates, *self.adjust, *self.strata):
            columns.setdefault(column.name, column)
        return list(columns.values())

    def __repr__(self) -> str:
        return f"<Trial: {self.n:,} patients, arms {self.arms}, {len(self.covariates)} covariates>"

    def _read_outcomes(
        self, table: Table, visits: Visits | None, terms: Sequence[Column]
    ) -> tuple[tuple[Column, ...], Mask]:
        """The outcome's columns, and the patients who have enough of them."""
        #: The visits of a repeated outcome, one for each of `outcomes`.
        self.schedule: Schedule | None = None
        if not isinstance(self.outcome, Repeated):
            columns = self.outcome.read(table)
            return columns, ~np.any([column.missing for column in columns], axis=0)
        assert visits is not None
        self.schedule, columns, remarks = read_schedule(table, self.outcome, visits, terms)
        self.remarks += remarks
        return columns, ~np.all([column.missing for column in columns], axis=0)

    def _arrange(
        self, rows: Ints, arms: Column, outcomes: Sequence[Column], *groups: Sequence[Column]
    ) -> None:
        """Keep `rows` of every column, in the canonical order."""

        def kept(columns: Sequence[Column]) -> Sequence[Column]:
            return columns if len(rows) == len(arms.values) else [c.take(rows) for c in columns]

        arranged = ordering.arrange(arms.take(rows), kept(outcomes), [*map(kept, groups)])
        self.data_hash = arranged.fingerprint
        #: Each analysed patient's place among the table's rows.
        self.positions = rows[arranged.rows]
        self.covariates, self.adjust, self.strata = arranged.groups[:3]
        self.outcomes = tuple(column.take(self.positions) for column in outcomes)
        #: Positions in `arms`: 0 is control.
        self.arm = np.zeros(len(rows), int)
        for code, label in enumerate(self.arms):
            self.arm[arms.values[self.positions] == arms.find(label)] = code
        #: One code for each combination of the strata.
        self.stratum = leaks.crossed(self.strata, len(rows))

    def _note_codes(self, table: Table, names: Sequence[str]) -> None:
        """A code meant for one column can be a real value in another, so say what it blanked."""
        counts = {name: table.coded_missing(name) for name in names}
        if blanked := [f'{count:,} in "{name}"' for name, count in counts.items() if count]:
            self.remarks.append(
                f"Cells read as missing because of a declared code: {listing(blanked, 20)}. "
                "To confine a code to one column, write it as COLUMN=CODE."
            )

    def _set_aside_constants(self) -> None:
        constant = {c.name for c in self.covariates if c.codes.max() == 0}
        self.remarks += [
            f'Covariate "{name}" is the same for every analysed patient and was set aside.'
            for name in self.covariate_names
            if name in constant
        ]
        if len(constant) == len(self.covariates):
            raise InputError(
                f"Every covariate ({quoted(self.covariate_names)}) is constant or empty, so there "
                "is nothing to search. Name columns that vary between patients."
            )
        self.covariates = [c for c in self.covariates if c.name not in constant]
        self.covariate_names = [name for name in self.covariate_names if name not in constant]


def _roles(table: Table, arm: str, outcome: Outcome, id: str | None) -> dict[str, str]:
    """The columns that can never be covariates, with what each is instead."""
    if table.frame.empty:
        raise InputError("The table has no patients. Check that it has rows below its header.")
    wanted = [
        (arm, "the arm"),
        *((name, "the outcome") for given in outcome.columns for name in table.expand(given)),
        (id, "the id"),
    ]
    roles: dict[str, str] = {}
    for given, role in wanted:
        if given is None:
            continue
        name = table.resolve(given)
        if name in roles:
            raise InputError(
                f'Column "{name}" is named twice, as {roles[name]} and as {role}. '
                "Give each role its own column."
            )
        roles[name] = role
    return roles
