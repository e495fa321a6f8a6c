"""What the library's learners leave behind: plain arrays, which can be saved as data."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numba import njit
from scipy.spatial.distance import cdist
from scipy.special import expit

from trialsift.core.arrays import Floats, Ints

#: The columns of `Trees.nodes`. A node's children are LEFT and LEFT + 1; a leaf's LEFT is 0.
FEATURE, THRESHOLD, LEFT, VALUE = range(4)
_BATCH = 1024  # patients: their similarities to 3,000 support vectors take 25 MB
_INVERSE_LINKS = {"identity": np.asarray, "logit": expit}


class Predictor(Protocol):
    def predict(self, x: Floats) -> Floats:
        """The expected outcome, or the probability of a 1."""


def link_for(binary: bool) -> str:
    return "logit" if binary else "identity"


@dataclass(frozen=True)
class Linear:
    coefficients: Floats
    intercept: float
    link: str

    def predict(self, x: Floats) -> Floats:
        return _INVERSE_LINKS[self.link](x @ self.coefficients + self.intercept)


@dataclass(frozen=True)
class Hinges:
    """A linear model in products of two hinges. The first three arrays are terms x 2."""

    features: Ints
    knots: Floats
    #: +1 or -1 for the side of the knot on which the hinge rises; 0 for a factor of one.
    sides: Ints
    #: The lowest and highest value of each feature in training: products extrapolate wildly.
    limits: Floats
    coefficients: Floats
    intercept: float
    link: str

    def predict(self, x: Floats) -> Floats:
        terms = hinge_terms(np.clip(x, *self.limits), self.features, self.knots, self.sides)
        return Linear(self.coefficients, self.intercept, self.link).predict(terms)


def hinge_terms(x: Floats, features: Ints, knots: Floats, sides: Ints) -> Floats:
    return (np.maximum(sides * (x[:, features] - knots), 0) + (sides == 0)).prod(axis=2)


@dataclass(frozen=True)
class Radial:
    """A linear model in the similarity to each support vector."""

    #: Patients' own features, divided by `widths`.
    support: Floats
    widths: Floats
    coefficients: Floats
    intercept: float
    link: str

    def predict(self, x: Floats) -> Floats:
        line = Linear(self.coefficients, self.intercept, self.link)
        batches = np.split(x / self.widths, range(_BATCH, len(x), _BATCH))
        return np.concatenate([line.predict(similarity(batch, self.support)) for batch in batches])


def similarity(first: Floats, second: Floats) -> Floats:
    return np.exp(-cdist(first, second, "sqeuclidean"))


@dataclass(frozen=True)
class Trees:
    """A sum of trees."""

    nodes: Floats
    #: The first node of each tree.
    roots: Ints
    intercept: float
    link: str

    def predict(self, x: Floats) -> Floats:
        sums = _sums(self.nodes, self.roots, np.array(x, float, order="C"))
        return _INVERSE_LINKS[self.link](sums + self.intercept)


# The arrays can come from a file, so bounds are checked, and a walk only ever moves forward.
@njit(cache=True, nogil=True, boundscheck=True)
def leaf_value(nodes: Floats, node: int, x: Floats, row: int) -> float:
    while nodes[node, LEFT] > node + 0.5:
        goes_right = x[row, int(nodes[node, FEATURE])] > nodes[node, THRESHOLD]
        node = int(nodes[node, LEFT] + 0.5) + goes_right
    return nodes[node, VALUE]


@njit(cache=True, nogil=True)
def _sums(nodes: Floats, roots: Ints, x: Floats) -> Floats:
    sums = np.zeros(len(x))
    for root in roots:
        for row in range(len(x)):
            sums[row] += leaf_value(nodes, root, x, row)
    return sums


@dataclass(frozen=True)
class Outside:
    """An estimator of the user's."""

    estimator: Any
    binary: bool

    def predict(self, x: Floats) -> Floats:
        if self.binary and hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(x)[:, 1]
        return np.ravel(self.estimator.predict(x)).astype(float)
