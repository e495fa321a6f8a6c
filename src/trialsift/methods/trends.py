"""Effects that change gradually: along one covariate, along all at once, or with baseline risk."""

from collections.abc import Sequence

import numpy as np

from trialsift.core.arrays import Floats
from trialsift.effects.design import feature_matrix, standardized, tamed
from trialsift.evidence.candidates import Candidate
from trialsift.evidence.listed import ListedFamily
from trialsift.trial.columns import Column

_SLOPES_PRIOR, _RIDGE_PRIOR, _RISK_PRIOR = 0.22, 0.1, 0.1
_MOST_DIRECTIONS = 50
# A diffuse effect has to be larger in total than a single one to be seen at all.
_RIDGE_TOTAL_SPREAD = 2.0


def slopes(covariates: Sequence[Column]) -> ListedFamily | None:
    numbers = [c for c in covariates if c.levels is None and len(c.distinct) > 2]
    columns = [standardized(tamed(column)[:, None]).T for column in numbers]
    candidates = [
        Candidate("slopes", (column.name,), direction)
        for column, direction in zip(numbers, columns, strict=True)
        if len(direction)
    ]
    return ListedFamily("slopes", _SLOPES_PRIOR, candidates) if candidates else None


def ridge(covariates: Sequence[Column], information: Floats) -> ListedFamily | None:
    """Small independent slopes in every covariate, as principal components."""
    features = feature_matrix(covariates)
    if features.shape[1] < 2:
        return None
    features = features - np.average(features, axis=0, weights=information)
    weighted = features * np.sqrt(information)[:, None]
    _, lengths, axes = np.linalg.svd(weighted, full_matrices=False)
    count = min(_MOST_DIRECTIONS, len(features) // 10, int((lengths > 1e-3 * lengths[0]).sum()))
    variances = lengths[:count] ** 2
    spread = _RIDGE_TOTAL_SPREAD * variances / variances.sum()
    directions = standardized(features @ axes[:count].T).T
    return ListedFamily("ridge", _RIDGE_PRIOR, [Candidate("ridge", (), directions, spread=spread)])


def risk(prognosis: Floats) -> ListedFamily | None:
    """A slope in the trial's own cross-fitted prognosis."""
    direction = standardized(tamed(Column("risk", prognosis))[:, None]).T
    if not len(direction):
        return None
    return ListedFamily("risk", _RISK_PRIOR, [Candidate("risk", (), direction)])
