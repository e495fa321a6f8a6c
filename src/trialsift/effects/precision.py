"""Less weight for patients whose outcomes are noisier.

The weights are a function of covariates, fitted to other patients. So a constant difference in
means stays constant under them, which ranks and winsorizing cannot promise.
"""

import numpy as np

from trialsift.core.arrays import Floats, Ints, indicators
from trialsift.effects.endpoint import WorkingFit
from trialsift.effects.folds import Folds
from trialsift.effects.lasso import cross_lasso

# The held-out log-likelihood that a model of the spread must gain: about 2.8 standard errors.
_EVIDENT_GAIN = 4.0
_SPREADS = (0.5, 2.5)  # the least and most, relative to the average


def fit_precision(fit: WorkingFit, arm: Ints, features: Floats, seed: int) -> Floats:
    """Per patient, one over the predicted variance. All one unless the spread evidently varies."""
    n = len(arm)
    if features.shape[1] == 0:
        return np.ones(n)
    size = np.abs(fit.residual) / np.sqrt(np.maximum(fit.information, 1e-18))
    excess = size / np.maximum(np.bincount(arm, size) / np.bincount(arm), 1e-12)[arm] - 1
    sizes = WorkingFit(excess, np.ones(n), np.zeros(n), np.empty(0))
    lasso = cross_lasso(lambda training: features, sizes, arm, Folds.draw(n, seed))
    if lasso.gain < _EVIDENT_GAIN:
        return np.ones(n)
    precision = np.clip(1 + lasso.held_out, *_SPREADS) ** -2
    return precision / precision.mean()


def reweighted(fit: WorkingFit, precision: Floats | float, arm: Ints, terms: Floats) -> WorkingFit:
    """A linear working model of `arm` and `terms`, fitted again with these weights."""
    if np.ptp(precision) == 0:
        return fit
    residual, information = fit.residual * precision, fit.information * precision
    x = np.hstack([indicators(arm), terms])
    shift = x @ np.linalg.lstsq((x.T * information) @ x, residual @ x)[0]
    return WorkingFit(
        residual - information * shift, information, fit.link + shift, fit.coefficients
    )
