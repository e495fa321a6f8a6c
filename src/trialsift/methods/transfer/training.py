"""`train_transfer`: from a source trial to a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import trialsift
from trialsift.core.checks import check_whole, workers
from trialsift.core.errors import InputError
from trialsift.methods.transfer.library import assemble
from trialsift.methods.transfer.model import TransferModel, digests
from trialsift.methods.transfer.packing import pack
from trialsift.methods.transfer.populations import summarize
from trialsift.methods.transfer.records import Card, SourceOutcome, Target
from trialsift.methods.transfer.response import read_threshold
from trialsift.methods.transfer.source import benefit_source, response_source
from trialsift.methods.transfer.stacking import FEWEST_FOLDS, library_notes, stack
from trialsift.trial.columns import cell_text
from trialsift.trial.matching import Profile
from trialsift.trial.outcomes import Continuous, Outcome
from trialsift.trial.overlap import Fingerprints
from trialsift.trial.rules import Cut
from trialsift.trial.table import Table, as_list
from trialsift.trial.trial import Trial


def train_transfer(
    frame: Any,
    *,
    outcome: Outcome,
    covariates: Sequence[str],
    arm: str | None = None,
    control: Any = None,
    treated: Sequence[Any] | None = None,
    response: str | float | None = None,
    target: str | None = None,
    adjust: Sequence[str] = (),
    strata: Sequence[str] = (),
    id: str | None = None,
    categorical: Sequence[str] = (),
    missing: Sequence[Any] = (),
    where: str | None = None,
    parameter: str | None = None,
    learners: Any = None,
    extra_learners: Any = None,
    screen: bool = True,
    folds: int = 5,
    seed: int = 0,
    n_jobs: int | None = None,
) -> TransferModel:
    """Learn from one trial a score to test in another, with `analyze(trial, transfer=model)`.

    The roles of the columns are those of `Trial`, and the library's settings those of
    `SuperLearner`. Patients without an outcome are left out; missing covariates are imputed.

    Args:
        arm: without it, every patient counts as treated.
        response: a threshold on a continuous outcome, such as `"change <= -0.5"`.
        target: "benefit" (the default when `control` is named) or "response" among the treated.
            `adjust` and `strata` matter for benefit only.

    Raises:
        InputError: naming the column, the rows and the remedy.
    """
    if not isinstance(outcome, Outcome):
        raise InputError(f"`outcome` must be Continuous, Binary or Survival; got {outcome!r}.")
    check_whole("seed", seed, 0)
    check_whole("folds", folds, FEWEST_FOLDS)
    aim, n_jobs = _target(target, arm, control, treated), workers(n_jobs)
    library, left_out = assemble(learners, extra_learners, screen)
    table = Table(frame, missing, categorical)
    threshold = None if response is None else _threshold(response, outcome, table)
    roles: dict[str, Any] = {"arm": arm, "control": control, "treated": treated, "id": id}
    roles |= {"outcome": outcome, "covariates": covariates, "where": where, "parameter": parameter}
    if aim == "response":
        source = response_source(table, response=threshold, **roles)
    else:
        roles |= {"adjust": adjust, "strata": strata, "categorical": categorical}
        source = benefit_source(Trial(frame, missing=missing, **roles), threshold, seed, n_jobs)

    binary = source.unit == "probability"
    stacked = stack(
        np.column_stack([column.values for column in source.covariates]),
        np.array([len(column.levels or ()) for column in source.covariates]),
        source.y,
        library,
        binary=binary,
        folds=folds,
        evaluate=True,
        seed=int(seed),
        n_jobs=n_jobs,
    )
    assert stacked.performance is not None
    patients = Fingerprints.of(source.covariates, source.outcome, source.is_treated)
    private = pack(stacked.ensemble, patients)
    card = Card(
        format=1,
        version=trialsift.__version__,
        seed=seed,
        simulated=table.simulated,
        target=aim,
        outcome=SourceOutcome.model_validate(
            {
                "kind": type(outcome).__name__.lower(),
                "column": table.expand(outcome.columns)[0],
                "better": outcome.better,
                "level": [cell_text(one) for one in as_list(getattr(outcome, "level", None))],
                "response": threshold and str(threshold),
            }
        ),
        unit=source.unit,
        treated=source.treated,
        control=source.control,
        n=len(source.y),
        responders=int(source.y.sum()) if binary else None,
        left_out=source.left_out,
        profiles=[Profile.of(column) for column in source.covariates],
        population=[summarize(column) for column in source.covariates],
        learners=stacked.learners,
        performance=stacked.performance,
        notes=source.remarks + library_notes(stacked.learners, left_out),
        private=digests(private),
    )
    return TransferModel(card, private)


def _target(target: str | None, arm: str | None, control: Any, treated: Any) -> Target:
    if arm is None and (control is not None or as_list(treated)):
        raise InputError("`control` and `treated` are values of a column. Name it as `arm`.")
    if target not in (None, "response", "benefit"):
        raise InputError(f'`target` must be "response" or "benefit"; got {target!r}.')
    if target == "benefit" and control is None:
        raise InputError("Benefit is learned by comparing arms. Name the `arm` and its `control`.")
    return "response" if target == "response" or control is None else "benefit"


def _threshold(response: str | float, outcome: Outcome, table: Table) -> Cut:
    if not isinstance(outcome, Continuous):
        raise InputError(
            "A response threshold needs a continuous outcome with one value per patient. Leave it "
            "out: a binary, repeated or time-to-event outcome is learned as it is."
        )
    return read_threshold(response, table.names, table.resolve(outcome.column), outcome.better)
