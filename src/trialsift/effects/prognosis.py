"""Each patient's outlook apart from treatment, predicted by models that never saw that patient.

A lasso takes the straight-line part, small boosted trees take what it leaves, and the endpoint's
own model weighs the two.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import lightgbm
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from trialsift.core.arrays import Floats, Ints, Mask, indicators
from trialsift.core.parallel import parallel_map
from trialsift.core.seeds import stream
from trialsift.effects.endpoint import Endpoint, WorkingFit

FOLDS = 5
_PENALTIES = np.geomspace(0.9, 0.01, 20)  # as shares of the one that removes every feature
_FIRST_ROUNDS = 12
_MOST_ROUNDS = 400
# Trees must raise the out-of-fold log-likelihood by about this much to be worth their noise.
_WORTHWHILE_GAIN = 1.0


@dataclass(frozen=True)
class Prognosis:
    #: Per patient, on the link scale. All zero when the covariates predict nothing.
    prediction: Floats
    #: A ranking of patients that exists even then.
    ranking: Floats


def fit_prognosis(endpoint: Endpoint, features: Floats, seed: int, n_jobs: int) -> Prognosis:
    arm, n = endpoint.trial.arm, len(features)
    held_out = _folds(n, seed)
    base = endpoint.fit(arm, np.empty((n, 0)), np.empty(0))
    by_fold, ranking = _lasso(features, base, arm, held_out)
    linear = _out_of_fold(
        [features[rows] @ b for rows, b in zip(held_out, by_fold, strict=True)], held_out
    )
    (slope,), fit = _stack(endpoint, linear[:, None])
    starts = [fit.link + slope * (features @ beta - linear) for beta in by_fold]
    curved = _trees(endpoint, features, fit, starts, held_out, n_jobs)
    parts = np.column_stack([linear, curved])
    prediction = parts @ _stack(endpoint, parts)[0]
    return Prognosis(prediction, prediction if prediction.any() else ranking)


def _folds(n: int, seed: int) -> list[Mask]:
    """Held-out patients for each fit. Small trials average several splits, to steady them."""
    repeats = 3 if n <= 300 else 2 if n <= 3000 else 1
    splits = [stream(seed, "folds", repeat).permutation(n) % FOLDS for repeat in range(repeats)]
    return [split == fold for split in splits for fold in range(FOLDS)]


def _out_of_fold(predictions: Sequence[Floats], held_out: Sequence[Mask]) -> Floats:
    total = np.zeros((len(held_out[0]), *predictions[0].shape[1:]))
    for prediction, rows in zip(predictions, held_out, strict=True):
        total[rows] += prediction
    return total * FOLDS / len(held_out)


def _gain(prediction: Floats, fit: WorkingFit) -> Floats:
    """Roughly, the log-likelihood that each column would add with its best positive weight."""
    centred = prediction - np.average(prediction, axis=0, weights=fit.information)
    dispersion = fit.residual @ fit.residual / fit.information.sum()
    information = np.maximum(fit.information @ centred**2, 1e-12)
    return np.maximum(fit.residual @ centred, 0) ** 2 / (2 * dispersion * information)


def _stack(endpoint: Endpoint, parts: Floats) -> tuple[Floats, WorkingFit]:
    """Non-negative weights for the columns of `parts`, and the model that they give."""
    used = np.ptp(parts, axis=0) > 0
    while True:
        fit = endpoint.fit(endpoint.trial.arm, parts[:, used], np.full(used.sum(), 0.5))
        weights = np.zeros(len(used))
        weights[used] = fit.coefficients
        if weights.min() >= 0:
            return weights, fit
        used[weights.argmin()] = False


def _lasso(
    features: Floats, base: WorkingFit, arm: Ints, held_out: Sequence[Mask]
) -> tuple[list[Floats], Floats]:
    """Each fold's coefficients at the best penalty, and predictions at the lightest one."""
    arms, root = indicators(arm), np.sqrt(base.information)
    weighted = arms * base.information[:, None]
    # Centring within arms keeps an imbalance between them out of the coefficients.
    x = (features - arms @ (weighted.T @ features / weighted.sum(axis=0)[:, None])) * root[:, None]
    y = base.residual / np.maximum(root, 1e-9)
    n, size = x.shape
    penalties = max(np.abs(x.T @ y).max(initial=0) / n, 1e-12) * _PENALTIES
    # Far below the noise a wide lasso only interpolates, and slowly.
    noise = np.sqrt((y @ y / n) * base.information.mean() / n)
    penalties = penalties[penalties >= min(noise * min(size / n, 1.0), penalties[0])]
    with warnings.catch_warnings():
        # A rough solution predicts as well, and the held-out patients judge it either way.
        warnings.simplefilter("ignore", ConvergenceWarning)
        paths = [
            lasso_path(x[~rows], y[~rows], alphas=penalties, tol=1e-3)[1]
            if size
            else np.zeros((0, len(penalties)))
            for rows in held_out
        ]
    predictions = _out_of_fold(
        [features[rows] @ path for rows, path in zip(held_out, paths, strict=True)], held_out
    )
    best = _gain(predictions, base).argmax()
    return [path[:, best] for path in paths], predictions[:, -1]


def _trees(
    endpoint: Endpoint,
    features: Floats,
    fit: WorkingFit,
    starts: Sequence[Floats],
    held_out: Sequence[Mask],
    n_jobs: int,
) -> Floats:
    """Out-of-fold predictions, doubling the rounds for as long as that pays."""
    n, size = features.shape
    best, best_gain = np.zeros(n), _WORTHWHILE_GAIN
    if size == 0:
        return best
    settings = {
        "objective": endpoint.objective,
        "num_leaves": 4 if n < 1500 else 8,
        "learning_rate": 0.15,
        "min_data_in_leaf": int(np.clip(n // 25, 5, 50)),
        "lambda_l2": 3.0,
        "poisson_max_delta_step": 0.2,
        "max_bin": 31,
        "metric": "none",
        "num_threads": 1,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "verbosity": -1,
    }
    boosters: dict[int, lightgbm.Booster] = {}

    def boost(fold: int, rounds: int) -> Floats:
        if fold not in boosters:
            train = ~held_out[fold]
            data = lightgbm.Dataset(
                features[train],
                endpoint.response[train],
                init_score=starts[fold][train],
                params=settings,
            )
            boosters[fold] = lightgbm.Booster(settings, data)
        for _ in range(rounds - boosters[fold].current_iteration()):
            boosters[fold].update()
        held = features[held_out[fold]]
        return np.asarray(boosters[fold].predict(held, raw_score=True, num_threads=1))

    rounds = _FIRST_ROUNDS
    while rounds <= _MOST_ROUNDS:
        by_fold = parallel_map(partial(boost, rounds=rounds), range(len(held_out)), n_jobs)
        prediction = _out_of_fold(by_fold, held_out)
        gain = float(_gain(prediction, fit))
        if gain < 1.02 * best_gain:
            break
        best, best_gain, rounds = prediction, gain, 2 * rounds
    return best
