"""One GMLVQ classifier, as a scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from trialsift.core.arrays import Floats, Ints
from trialsift.core.checks import check_number, check_whole
from trialsift.core.errors import InputError
from trialsift.methods.prognostic.kernel import descend


class GMLVQ(ClassifierMixin, BaseEstimator):
    """Generalized matrix learning vector quantization: a prototype per class and a learned metric.

    Features are standardized first, and nothing in the fit is random.

    Args:
        steepness: of the sigmoid in the cost. At 0 every patient counts alike; larger values
            attend to those near the boundary.
        steps: of steepest descent. Fewer keep the metric nearer to the line between class means.

    Attributes:
        prototypes_: classes x features, in the features' own units.
        metric_: over the standardized features. Its diagonal, which sums to one, holds their
            relevances, and the rest their interactions.
        scale_: each feature's standard deviation.
    """

    def __init__(self, steepness: float = 0.0, steps: int = 30) -> None:
        self.steepness = steepness
        self.steps = steps

    def fit(self, X: Any, y: Any) -> "GMLVQ":
        check_number("steepness", self.steepness, 0)
        check_whole("steps", self.steps, 1)
        X, y = validate_data(self, X, y, dtype=float)
        self.classes_, codes = encode_classes(y)
        centre = X.mean(axis=0)
        self.scale_ = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
        standard = np.ascontiguousarray(((X - centre) / self.scale_).T)
        prototypes, self.metric_ = descend(
            standard, codes, len(self.classes_), float(self.steepness), int(self.steps)
        )
        self.prototypes_ = centre + prototypes * self.scale_
        return self

    def decision_function(self, X: Any) -> Floats:
        """Minus the squared distance to each prototype.

        With two classes it is one number: how much nearer the second prototype is.
        """
        nearness = -self._distances(X)
        return nearness[:, 1] - nearness[:, 0] if len(self.classes_) == 2 else nearness

    def predict(self, X: Any) -> Any:
        nearest = self._distances(X).argmin(axis=1)
        return self.classes_[nearest]

    def _distances(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        gaps = (X[:, None] - self.prototypes_) / self.scale_
        return (gaps @ self.metric_ * gaps).sum(axis=2)


def encode_classes(y: Any) -> tuple[Any, Ints]:
    if y.dtype.kind not in "biu":  # whole numbers are always classes, and the check is slow
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f'`y` holds one class only ("{classes[0]}"). Supply patients of both.')
    return classes, codes.astype(np.int64)
