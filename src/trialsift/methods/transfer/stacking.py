"""The Super Learner (van der Laan, Polley and Hubbard 2007), and its outer cross-validation.

With K folds, the library is fitted without each fold, and without each pair of folds. The fit
without folds j and k serves twice: it predicts j for the ensemble that is tested on k, and k for
the one tested on j. So five folds cost 16 fits, where a nested loop would take 36.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations
from zlib import crc32

import numpy as np
from scipy.optimize import nnls
from threadpoolctl import ThreadpoolController

from trialsift.core.arrays import Floats, Ints
from trialsift.core.parallel import parallel_map
from trialsift.core.seeds import stream
from trialsift.effects.concordance import auc
from trialsift.effects.records import Interval
from trialsift.methods.transfer.bart import Sampled
from trialsift.methods.transfer.ensemble import Ensemble, Member, encoded
from trialsift.methods.transfer.imputation import Imputer, fixed_rounds
from trialsift.methods.transfer.library import Learner, mean, screen
from trialsift.methods.transfer.records import LearnerRow, Performance

FEWEST_FOLDS = 3  # the outer cross-validation leaves out two at a time
# Learners that predict alike would otherwise trade all their weight on noise. In patients' worth of
# the best learner's squared error; the mean is exempt.
_RIDGE = 15.0
_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True)
class Stacked:
    ensemble: Ensemble
    learners: list[LearnerRow]
    performance: Performance | None
    #: Per patient, in the order given: the prediction of an ensemble that never saw them.
    held_out: Floats | None


@dataclass(frozen=True)
class _Task:
    x: Floats
    levels: Ints
    y: Floats
    binary: bool
    fold: Ints
    library: Sequence[Learner]
    seed: int


@dataclass(frozen=True)
class _Round:
    """The library, fitted once."""

    #: Patients x learners; NaN for patients who were trained on, and for learners that failed.
    predictions: Floats
    #: By position in the library.
    failures: dict[int, str]
    members: dict[int, Member]


def stack(
    x: Floats,
    levels: Ints,
    y: Floats,
    library: Sequence[Learner],
    *,
    binary: bool,
    folds: int,
    evaluate: bool,
    seed: int,
    n_jobs: int,
) -> Stacked:
    """`x` and `levels` are as in `Ensemble`. The library's first learner is the mean."""
    order, folds = np.lexsort([*x.T, y]), min(folds, len(y))
    x, y = x[order], y[order]
    fold = stratified_folds(y, folds, binary, stream(seed, "stacking folds"))
    sizes = (0, 1, 2) if evaluate else (0, 1)
    left_out = [chosen for size in sizes for chosen in combinations(range(folds), size)]
    work = partial(_fit_library, _Task(x, levels, y, binary, fold, library, seed))
    with _thread_pools().limit(limits=1, user_api="blas"), fixed_rounds():
        rounds = dict(zip(left_out, parallel_map(work, left_out, n_jobs), strict=True))

    def gathered(*also: int) -> Floats:
        """Cross-validated predictions, by fits that have not seen the folds `also` either."""
        table = np.full((len(y), len(library)), np.nan)
        for k in set(range(folds)) - set(also):
            table[fold == k] = rounds[tuple(sorted((k, *also)))].predictions[fold == k]
        return table

    validated, final = gathered(), rounds[()]
    failures = {i: why for key in left_out[folds::-1] for i, why in rounds[key].failures.items()}
    weights = stacking_weights(validated, y, list(failures))
    learners = [
        LearnerRow(learner=learner.label, weight=0, risk=None, auc=None, failure=failures[i])
        if i in failures
        else _learner_row(learner.label, weights[i], validated[:, i], y, fold)
        for i, learner in enumerate(library)
    ]
    kept = [i for i in final.members if i not in failures]
    ensemble = Ensemble([final.members[i] for i in kept], weights[kept], binary, x, levels, seed)
    if not evaluate:
        return Stacked(ensemble, learners, None, None)

    outer = np.empty(len(y))
    for k in range(folds):
        held = fold == k
        shares = stacking_weights(gathered(k)[~held], y[~held], list(rounds[k,].failures))
        outer[held] = (np.nan_to_num(validated[held]) * shares).sum(axis=1)
    performance = _performance(outer, validated[:, 0], y, fold)
    return Stacked(ensemble, learners, performance, outer[np.argsort(order)])


def stratified_folds(y: Floats, folds: int, binary: bool, rng: np.random.Generator) -> Ints:
    """Patients are dealt out in order of outcome, so each fold gets its share of every range."""
    hands = np.tile(np.arange(folds), (len(y) // folds + 1, 1))
    dealt = (hands if binary else rng.permuted(hands, axis=1)).ravel()
    return dealt[np.argsort(np.lexsort((rng.permutation(len(y)), y)))]


def stacking_weights(predictions: Floats, y: Floats, failed: Sequence[int] = ()) -> Floats:
    """Non-negative least squares, with a light ridge and weights that sum to one.

    The sum is part of the fit. Rescaling afterwards would undo the shrinkage that a weak signal
    needs.
    """
    usable = np.isfinite(predictions.sum(axis=0))
    usable[list(failed)] = False
    # A learner that only repeats the mean must not take its weight.
    usable[1:] &= ~np.isclose(predictions[:, 1:], predictions[:, :1], 1e-12, 0).all(axis=0)
    errors = predictions[:, usable] - y[:, None]
    errors /= np.linalg.norm(errors[:, 0]) or 1
    sizes = np.linalg.norm(errors, axis=0)
    ridge = np.eye(len(sizes))[1:] * sizes.min() * np.sqrt(_RIDGE / len(y))
    # Among all w >= 0, |errors w|^2 + (sum w - 1)^2 is least at a multiple of the solution.
    system = np.vstack([errors, ridge, np.ones(len(sizes))])
    weights = np.zeros(len(usable))
    weights[usable] = nnls(system, np.r_[np.zeros(len(system) - 1), 1], maxiter=100 * len(usable))[
        0
    ]
    return weights / weights.sum()


def library_notes(learners: Sequence[LearnerRow], left_out: dict[str, str]) -> list[str]:
    notes = [f'Learner "{name}" was left out: {reason}' for name, reason in left_out.items()]
    notes += [
        f'Learner "{row.learner}" failed and has weight zero ({row.failure}).'
        for row in learners
        if row.failure
    ]
    if not any(row.weight for row in learners[1:]):
        notes.append(
            "Every learner has weight zero, so the ensemble predicts the mean for everyone."
        )
    return notes


def _fit_library(task: _Task, left_out: tuple[int, ...]) -> _Round:
    """Imputation and screening see the training patients only."""
    held = np.isin(task.fold, left_out)
    imputer = Imputer(task.x[~held], task.levels > 0, task.seed)
    x, y = encoded(imputer.filled_donors(), task.levels), task.y[~held]
    # With nobody held out, a few training patients still show whether a learner can predict.
    new = encoded(imputer.fill(task.x[held]), task.levels) if left_out else x[:5]
    number = crc32(repr(left_out).encode())
    features: dict[bool, Ints] = {False: np.arange(x.shape[1])}
    if any(learner.screened for learner in task.library):
        features[True] = screen(x, y, stream(task.seed, "screen", number))

    done = _Round(np.full((len(task.y), len(task.library)), np.nan), {}, {})
    can_learn = np.ptp(y) > 0 and np.ptp(x, axis=0).any()
    for i, learner in enumerate(task.library):
        fit, columns = learner.fit if can_learn else mean, features[learner.screened]
        rng = stream(task.seed, learner.label, number)
        try:
            member = Member(learner.label, columns, fit(x[:, columns], y.copy(), task.binary, rng))
            predicted = member.predict(new, task.binary)
            if predicted.shape != (len(new),) or not np.isfinite(predicted).all():
                raise ValueError("it did not give one finite prediction per patient")
        except Exception as error:  # a learner can be anyone's code
            done.failures[i] = f"{type(error).__name__}: {error}"
            continue
        if left_out:
            done.predictions[held, i] = predicted
        elif isinstance(member.predictor, Sampled):
            done.members[i] = replace(member, predictor=member.predictor.as_trees())
        else:
            done.members[i] = member
    return done


def _learner_row(label: str, weight: float, predicted: Floats, y: Floats, fold: Ints) -> LearnerRow:
    found = auc(predicted, y, within=fold)
    risk = float(np.mean((predicted - y) ** 2))
    return LearnerRow(
        learner=label, weight=weight, risk=risk, auc=found.estimate if found else None
    )


def _performance(predicted: Floats, baseline: Floats, y: Floats, fold: Ints) -> Performance:
    losses = (predicted - y) ** 2
    risk, margin = losses.mean(), 1.959964 * losses.std(ddof=1) / np.sqrt(len(y))
    return Performance(
        auc=auc(predicted, y, within=fold),
        risk=Interval(estimate=risk, low=max(risk - margin, 0), high=risk + margin),
        risk_of_mean=float(np.mean((baseline - y) ** 2)),
        folds=int(fold.max()) + 1,
    )
