"""The trial that a model learns from, and the number per patient that it learns to predict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialsift.core.arrays import Floats, Mask
from trialsift.core.errors import InputError, quoted
from trialsift.effects.likelihoods import RiskSets
from trialsift.effects.records import Label
from trialsift.methods.transfer.records import Unit
from trialsift.methods.transfer.response import responds
from trialsift.trial import adam, guards, leaks, ordering
from trialsift.trial.columns import Column
from trialsift.trial.outcomes import Binary, Outcome, Repeated, Survival
from trialsift.trial.repeats import check_repeats
from trialsift.trial.rules import Cut
from trialsift.trial.selection import LeftOut, Selection
from trialsift.trial.table import Table, as_list
from trialsift.trial.trial import Trial

_FEWEST_PATIENTS = 20


@dataclass(frozen=True)
class Source:
    """Patients and covariates are in an order fixed by their values."""

    covariates: list[Column]
    outcome: Column
    is_treated: Mask
    #: What is predicted. More is better for the patient.
    y: Floats
    unit: Unit
    treated: list[Label]
    control: Label | None
    left_out: dict[str, int]
    remarks: list[str]


def benefit_source(trial: Trial, response: Cut | None, seed: int, n_jobs: int) -> Source:
    """Each patient's score from the evidence engine, scaled so that it averages to the effect."""
    from trialsift.effects.scores import endpoint_of, score_trial  # loads LightGBM

    if len(trial.arms) > 2:
        raise InputError(
            f"A model learns the benefit of one treatment, but there are {quoted(trial.arms[1:])}. "
            "Choose one with `treated`."
        )
    scored, order = trial, np.arange(trial.n)
    if response is not None:
        scored = _with_response(trial, response)
        order = np.argsort(scored.positions)
    endpoint = endpoint_of(scored)
    (arm,) = score_trial(endpoint, seed, n_jobs).arms
    scores = arm.constant
    varying = scores.residual * scores.centred_arm - scores.effect * scores.weight
    overall = endpoint.compare(arm.treated, arm.control)
    level = arm.no_effect.effect if overall is None else endpoint.direction * overall.value
    return Source(
        trial.covariates,
        trial.outcomes[0],
        trial.arm > 0,
        (level + varying / scores.weight.mean())[order],
        endpoint.scale,
        trial.arms[1:],
        trial.arms[0],
        _by_reason(trial.left_out),
        trial.remarks,
    )


def _with_response(trial: Trial, response: Cut) -> Trial:
    name = trial.outcomes[0].name
    responded = responds(response, trial.outcomes[0].values)
    _check_responders(responded, f'"{response}"', "Move the threshold")
    frame = {column.name: column.to_series() for column in trial.baseline}
    frame |= {trial.arm_name: trial.arm, name: responded}
    # The rows are known to be different patients, however alike a yes or no makes them look.
    number = "_".join(["number", *frame])
    return Trial(
        frame | {number: np.arange(trial.n)},
        id=number,
        arm=trial.arm_name,
        control=0,
        outcome=Binary(name, "higher"),
        covariates=trial.covariate_names,
        adjust=[column.name for column in trial.adjust],
        strata=[column.name for column in trial.strata],
    )


def response_source(
    table: Table,
    *,
    outcome: Outcome,
    response: Cut | None,
    covariates: Sequence[str],
    arm: str | None,
    control: Any,
    treated: Any,
    id: str | None,
    where: str | None,
    parameter: str | None,
) -> Source:
    """The treated patients' own outcomes. Without an `arm`, everyone was treated."""
    if isinstance(outcome, Repeated):
        raise InputError(
            "Response is learned from one value per patient. Choose a visit with `where`, or name "
            "a `control` arm to learn the benefit from all visits."
        )
    guards.check_codes(table)
    roles = {table.resolve(name): "the outcome" for name in outcome.columns}
    roles |= {table.resolve(n): role for n, role in ((arm, "the arm"), (id, "the id")) if n}
    names = table.expand(covariates, taken=roles)
    guards.check_roles(roles, names)
    if arm is not None:
        adam.check_columns(table, table.resolve(arm), names)
    selection = _selection(table, arm, id, where, parameter)
    table, arms = selection.table, selection.table.column(selection.arm)
    chosen = _treated_values(arms, control, treated)

    outcomes, columns = outcome.read(table), [table.column(name) for name in names]
    guards.check_values(table, [*outcomes, *columns])
    is_treated = np.isin(arms.values, chosen)
    is_seen = ~np.any([column.missing for column in outcomes], axis=0)
    selection.leave_out("not in the treated arm", arms.take(~is_treated))
    selection.leave_out("no outcome", arms.take(is_treated & ~is_seen))
    rows = np.flatnonzero(is_treated & is_seen)
    if len(rows) < _FEWEST_PATIENTS:
        raise InputError(
            f'Only {len(rows)} treated patients have a value for "{outcomes[0].name}". That is too '
            f"few to learn from: supply at least {_FEWEST_PATIENTS}."
        )
    outcomes = tuple(column.take(rows) for column in outcomes)
    columns = [column.take(rows) for column in columns]
    if selection.id is None:
        check_repeats(table.take(rows), columns, outcomes)
    arranged = ordering.arrange(Column("", np.zeros(len(rows))), outcomes, [columns])
    outcomes = tuple(column.take(arranged.rows) for column in outcomes)
    columns, remarks = _varying(arranged.groups[0])
    y, unit = _response(outcome, outcomes, response)
    leaks.check_baseline(columns, [], [], np.zeros(len(y), int), outcomes)
    if response is not None:
        leaks.check_baseline(columns, [], [], np.zeros(len(y), int), [Column(str(response), y)])
    return Source(
        columns,
        outcomes[0],
        np.ones(len(y), bool),
        y,
        unit,
        [arms.label(value) for value in chosen if arm is not None],
        None,
        _by_reason(selection.left_out),
        selection.remarks + remarks,
    )


def _selection(
    table: Table, arm: str | None, id: str | None, where: str | None, parameter: str | None
) -> Selection:
    if table.frame.empty:
        raise InputError("The table has no patients. Check that it has rows below its header.")
    if arm is None:
        arm = "_".join(["arm", *table.names])  # no column's name
        table = table.holding(table.frame.assign(**{arm: 1.0}))
    if id is None and adam.PARAMETER in table and adam.SUBJECT in table:
        id = adam.SUBJECT
    selection = Selection(table, arm, id and table.resolve(id))
    if where is not None:
        selection.where(where)
    selection.analysis_records(parameter, repeated=False)
    selection.with_an_arm()
    if id is not None:
        guards.check_ids(selection.table.cells(id))
    return selection


def _treated_values(arms: Column, control: Any, treated: Any) -> list[float]:
    controls = {arms.require(label, "the control arm") for label in as_list(control)}
    named = {arms.require(label, "a treated arm") for label in as_list(treated)}
    if named & controls:
        raise InputError(f'Arm "{control}" is both control and treated. Remove it from `treated`.')
    others = set(arms.distinct) - controls
    if not named and len(others) != 1:
        raise InputError(
            f'Column "{arms.name}" holds {quoted(arms.labels())}. Name the `treated` arm to learn '
            "who responds in it, and the `control` arm too to learn who benefits."
        )
    return sorted(named or others)


def _varying(columns: Sequence[Column]) -> tuple[list[Column], list[str]]:
    constant = [column.name for column in columns if len(column.distinct) < 2]
    if len(constant) == len(columns):
        raise InputError(
            f"Every covariate ({quoted(constant)}) is constant or empty, so there is nothing to "
            "learn from. Name columns that vary between patients."
        )
    remarks = [f'Covariate "{name}" does not vary and was set aside.' for name in constant]
    return [column for column in columns if column.name not in constant], remarks


def _response(
    outcome: Outcome, columns: Sequence[Column], response: Cut | None
) -> tuple[Floats, Unit]:
    values, name = columns[0].values, columns[0].name
    sign = 1 if outcome.better in ("higher", "longer") else -1
    if isinstance(outcome, Survival):
        event = columns[1].values
        if event.sum() < guards.FEWEST_EVENTS:
            raise InputError(
                f'Column "{columns[1].name}" has {event.sum():.0f} events among the treated; a '
                f"model needs {guards.FEWEST_EVENTS}. Check how the column is coded."
            )
        expected = RiskSets.of(values, event, np.zeros(len(event), int)).expected(event * 0 + 1)
        return sign * (expected - event), "log_rank"
    if response is not None:
        responded = responds(response, values)
        _check_responders(responded, f'"{response}"', "Move the threshold")
        return responded, "probability"
    if isinstance(outcome, Binary):
        responded = values if sign > 0 else 1 - values
        _check_responders(responded, f'Column "{name}"', "Check how it is coded")
        return responded, "probability"
    if np.ptp(values) == 0:
        raise InputError(f'Outcome "{name}" is constant. Check the column, or choose another.')
    return sign * values, "outcome"


def _check_responders(responded: Floats, subject: str, remedy: str) -> None:
    if min(responded.sum(), (1 - responded).sum()) < guards.FEWEST_EVENTS:
        raise InputError(
            f"{subject} makes responders of {responded.sum():,.0f} of {len(responded):,} patients. "
            f"A model needs {guards.FEWEST_EVENTS} who respond and as many who do not. {remedy}."
        )


def _by_reason(groups: Sequence[LeftOut]) -> dict[str, int]:
    counts = Counter[str]()
    for group in groups:
        counts[group.reason] += group.n
    return dict(counts)
