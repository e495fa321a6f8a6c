"""What every kind of outcome must supply. This is the only place where endpoints differ."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from trialsift.core.arrays import Floats, Ints, Mask
from trialsift.effects.design import independent_columns, term_matrix
from trialsift.effects.estimate import Estimate
from trialsift.trial.trial import Trial

Scale: TypeAlias = Literal["mean_difference", "odds_ratio", "hazard_ratio"]


@dataclass(frozen=True)
class WorkingFit:
    """A model with prognostic terms and one constant effect per arm. Arrays are per patient."""

    residual: Floats
    information: Floats
    #: The fitted value on the link scale, from which boosted trees start.
    link: Floats
    #: One per prognostic term.
    coefficients: Floats


class Endpoint(ABC):
    scale: ClassVar[Scale]
    #: The LightGBM objective whose likelihood matches the working model.
    objective: ClassVar[str]
    #: What the objective is fitted to.
    response: Floats
    #: +1 if a larger value on the link scale is better for the patient, else -1.
    direction: int
    #: The size of one unit of `response` on the effect's own scale.
    unit: float = 1.0

    def __init__(self, trial: Trial) -> None:
        self.trial = trial

    @property
    def is_ratio(self) -> bool:
        return self.scale != "mean_difference"

    def compare(self, treated: Mask, control: Mask) -> Estimate | None:
        """The conventional analysis of two groups; None where it cannot be estimated."""
        if min(treated.sum(), control.sum()) < 2:
            return None
        rows = treated | control
        return self._compare(rows, treated[rows].astype(float))

    def _terms(self, rows: Mask, with_strata: bool = True) -> Floats:
        columns = self.trial.adjust + self.trial.strata * with_strata
        terms = term_matrix([column.take(rows) for column in columns], int(rows.sum()))
        return independent_columns(terms)

    @abstractmethod
    def _compare(self, rows: Mask, treated: Floats) -> Estimate | None: ...

    @property
    @abstractmethod
    def model(self) -> str:
        """The name of the conventional analysis."""

    @abstractmethod
    def fit(self, arm: Ints, terms: Floats, ridge: Floats) -> WorkingFit:
        """Fit the working model to all patients, with a ridge penalty for each term."""

    def final_fit(self, arm: Ints, terms: Floats, ridge: Floats, features: Floats) -> WorkingFit:
        """The fit that gives the scores. It may use `features` to repair the model's form."""
        return self.fit(arm, terms, ridge)

    @abstractmethod
    def describe(self, rows: Mask) -> dict[str, Any]:
        """Aggregate outcomes of one group of patients."""

    def absolute(self, treated: Mask, control: Mask, horizon: float | None) -> Estimate | None:
        """The unadjusted difference in the outcome's own units, where the scale is a ratio."""
        return None

    def horizon(self, groups: Sequence[Mask]) -> float | None:
        """The time up to which `absolute` compares the groups, if it depends on one."""
        return None


def with_unpenalized(leading: int, ridge: Floats) -> Floats:
    return np.r_[np.zeros(leading), ridge]
