"""`design`: from an analysis to the trials that could follow it."""

from dataclasses import replace
from os import PathLike
from typing import Any

from threadpoolctl import threadpool_limits

import trialsift
from trialsift.analysis.result import PRIVATE, Result, load
from trialsift.core.arrays import Mask
from trialsift.core.checks import workers
from trialsift.core.documents import validated
from trialsift.core.errors import InputError
from trialsift.planning.advice import advise
from trialsift.planning.basis import choose_basis
from trialsift.planning.eligibility import criteria, criteria_notes, exclusions
from trialsift.planning.fixed import FIXED
from trialsift.planning.patients import Patients
from trialsift.planning.proposals import Proposer
from trialsift.planning.record import Chances, Record, Settings
from trialsift.planning.result import Design
from trialsift.planning.simulation import Simulator
from trialsift.trial.table import as_list

_WITHOUT_PRIVATE = (
    f'The result came without its "{PRIVATE}" folder, so there are no simulations, adaptive '
    "design, gain from the prognostic score or table of exclusions."
)


def design(
    result: Result | str | PathLike[str], *, n_jobs: int | None = None, **settings: Any
) -> Design:
    """Compare all-comers, enriched, both-populations and adaptive designs for the next trial.

    Args:
        result: an analysis of any verdict, or the folder where it was saved.
        n_jobs: threads; by default one per core. It never changes the result.
        subgroup: its name, which also picks the arm. By default, the most promising arm's first.
        power: the target, at the corrected effect (default 0.9).
        alpha: two-sided (default 0.05). Only a significant benefit counts as success.
        ratio: patients treated for each control patient (default 1).
        dropout: the share who give no outcome; by default, as in the analysed trial.
        patients: judge every design at this number randomized, in place of sizing it.
        max_patients: the largest trial to propose (default 20,000, or twice the analysed one).
        screening_rate: patients screened per unit of time. It gives a duration.
        follow_up: the time that each patient is followed. For a time to event it is in that
            column's unit, sets the number of events, and by default is as in the analysed trial.
        screening_cost, patient_cost, time_cost: per patient screened, per patient randomized, and
            per unit of time.
        interim: the share of the adaptive trial's patients in its first stage (default 0.5).
        futility: it stops if z is below this in everyone and in the subgroup (default 0).
        narrowing: it narrows if z in the rest is below this and the subgroup's (default 0.5).
        demographics: covariates to tabulate exclusions by; by default sex, age and race.
        simulations: simulated trials behind each figure (default 10,000).
        seed: fixes the simulations.

    Raises:
        InputError: for settings that cannot be used. An effect that no trial can show is not an
            error: that design then has an `obstacle` in place of a size.
    """
    if isinstance(result, str | PathLike):
        result = load(result)
    if not isinstance(result, Result):
        raise InputError(f"`design` takes a result or its folder; got {type(result).__name__}.")
    settings["demographics"] = as_list(settings.get("demographics"))
    chosen = validated(Settings, settings, "the design's settings")
    # A threaded BLAS adds in an order that depends on the number of cores.
    with threadpool_limits(limits=1, user_api="blas"):
        return Design(_record(result, chosen, workers(n_jobs)))


def _record(result: Result, settings: Settings, n_jobs: int) -> Record:
    basis = choose_basis(result.record, settings.subgroup)
    proposer = Proposer.of(basis, settings)
    try:
        rows = result.tables.rows
    except InputError:
        excluded, notes = None, [_WITHOUT_PRIVATE]
    else:
        members = result.patients[basis.group.name].to_numpy(bool)
        excluded, notes = exclusions(basis, rows, members, settings.demographics)
        proposer = with_patients(proposer, result, members, n_jobs)

    planner, belief = proposer.planner, proposer.belief
    designs = {name: proposer.fixed(name) for name in FIXED}
    designs["adaptive"], adaptive = proposer.adaptive()
    naive = proposer.naive()
    sized = [naive, *(option.proposal for option in designs.values())]
    recommended, advice = advise(basis, designs, planner.settings)
    return Record(
        format=1,
        version=trialsift.__version__,
        advice=advice,
        recommended=recommended,
        source=basis.source(),
        settings=planner.settings,
        chances=Chances(
            effect_varies=belief.varies,
            everyone_benefits=belief.mean(1.0 * (belief.everyone > 0)),
            subgroup_benefits=belief.mean(1.0 * (belief.subgroup > 0)),
        ),
        designs=designs,
        shared_alpha=2 * planner.shared_level,
        naive=naive,
        curves=proposer.curves([trial.randomized for trial in sized if trial]),
        adaptive=adaptive,
        criteria=criteria(basis),
        exclusions=excluded,
        notes=criteria_notes(basis) + notes,
    )


def with_patients(proposer: Proposer, result: Result, members: Mask, n_jobs: int) -> Proposer:
    """Add the simulations, and the gain from the prognostic score."""
    planner, patients = proposer.planner, Patients(result, proposer.basis, members)
    populations = planner.everyone, planner.subgroup, planner.rest
    everyone, subgroup, rest = (
        patients.pool(rows, population, planner.settings.follow_up)
        for rows, population in zip(patients.groups, populations, strict=True)
    )
    whole, inside = map(patients.variance_left, patients.groups[:2])
    return replace(
        proposer,
        simulator=Simulator(planner, everyone, subgroup, rest, n_jobs),
        adjusted=replace(planner, variance_left=(whole, inside)),
    )
