"""Binary outcomes: logistic regression, and the risk difference."""

from typing import Any

import numpy as np
from scipy.special import expit

from trialsift.core.arrays import Floats, Ints, Mask, indicators
from trialsift.effects.endpoint import Endpoint, WorkingFit, with_unpenalized
from trialsift.effects.estimate import Estimate
from trialsift.effects.likelihoods import first_coefficient, logistic, maximize
from trialsift.trial.trial import Trial


class BinaryEndpoint(Endpoint):
    scale = "odds_ratio"
    objective = "binary"

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self.response = trial.outcomes[0].values
        self.direction = 1 if trial.outcome.better == "higher" else -1

    @property
    def model(self) -> str:
        return "logistic regression"

    def _compare(self, rows: Mask, treated: Floats) -> Estimate | None:
        y = self.response[rows]
        if np.ptp(y) == 0:
            return None
        x = np.column_stack([treated - treated.mean(), np.ones(len(y)), self._terms(rows)])
        return first_coefficient(logistic(x, y), x.shape[1])

    def fit(self, arm: Ints, terms: Floats, ridge: Floats) -> WorkingFit:
        arms = indicators(arm)
        x = np.hstack([arms, terms])
        beta, _ = maximize(logistic(x, self.response), with_unpenalized(arms.shape[1], ridge))
        link = x @ beta
        risk = expit(link)
        return WorkingFit(self.response - risk, risk * (1 - risk), link, beta[arms.shape[1] :])

    def describe(self, rows: Mask) -> dict[str, Any]:
        return {"n": int(rows.sum()), "events": int(self.response[rows].sum())}

    def absolute(self, treated: Mask, control: Mask, horizon: float | None) -> Estimate | None:
        if not (treated.any() and control.any()):
            return None
        first, second = self.response[treated], self.response[control]
        se = float(np.sqrt(first.var() / len(first) + second.var() / len(second)))
        return Estimate(float(first.mean() - second.mean()), se) if se > 0 else None
