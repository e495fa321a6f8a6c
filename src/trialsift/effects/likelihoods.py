"""The logistic and Cox likelihoods, and the Newton solver that maximizes both."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from trialsift.core.arrays import Floats, Ints
from trialsift.core.errors import AnalysisError
from trialsift.effects.estimate import Estimate

#: Coefficients to the log-likelihood, its gradient, and minus its Hessian.
Likelihood: TypeAlias = Callable[[Floats], tuple[float, Floats, Floats]]

_MOST_STEPS = 100
# Keeps a nuisance term finite when it separates the outcome; moves estimates by under 1e-8.
_JITTER = 1e-9
# No finite log ratio is this large or uncertain: the likelihood is monotone.
_RUNAWAY = 12.0
_WEAK_RIDGE = 0.1


def maximize(likelihood: Likelihood, ridge: Floats) -> tuple[Floats, Floats]:
    """The coefficients that maximize the ridge-penalized likelihood, and their information."""
    ridge = ridge + _JITTER

    def penalized(beta: Floats) -> tuple[float, Floats, Floats]:
        with np.errstate(all="ignore"):
            value, gradient, information = likelihood(beta)
        return (
            value - float(ridge @ beta**2) / 2,
            gradient - ridge * beta,
            information + np.diag(ridge),
        )

    beta = np.zeros(len(ridge))
    value, gradient, information = penalized(beta)
    for _ in range(_MOST_STEPS):
        try:
            step = np.linalg.solve(information, gradient)
        except np.linalg.LinAlgError:
            break
        if abs(gradient @ step) < 1e-13:
            return beta, information
        for _ in range(50):
            attempt = penalized(beta + step)
            if attempt[0] >= value - 1e-12 * abs(value) and np.isfinite(attempt[2]).all():
                break
            step /= 2
        else:
            break
        beta, (value, gradient, information) = beta + step, attempt
    raise AnalysisError("A regression model did not converge, so there is no verdict.")


def first_coefficient(likelihood: Likelihood, size: int) -> Estimate | None:
    """The Wald estimate of the first coefficient; None if the data say nothing about it.

    Where it runs off to infinity, a log-F(1, 1) prior holds it (Greenland and Mansournia 2015).
    """

    def with_prior(beta: Floats) -> tuple[float, Floats, Floats]:
        value, gradient, information = likelihood(beta)
        share = expit(beta[0])
        gradient[0] += 0.5 - share
        information[0, 0] += share * (1 - share)
        return value + beta[0] / 2 - np.logaddexp(0, beta[0]), gradient, information

    def standard_error(information: Floats) -> float:
        values, axes = np.linalg.eigh(information)
        return float(np.sqrt(axes[0] ** 2 @ (1 / np.maximum(values, _JITTER))))

    if standard_error(likelihood(np.zeros(size))[2]) > 1e3:
        return None
    with suppress(AnalysisError):  # several terms can run away together
        beta, information = maximize(likelihood, np.zeros(size))
        if max(abs(beta[0]), standard_error(information)) < _RUNAWAY:
            return Estimate(float(beta[0]), standard_error(information))
    beta, information = maximize(with_prior, np.r_[0, np.full(size - 1, _WEAK_RIDGE)])
    return Estimate(float(beta[0]), standard_error(information), penalized=True)


def logistic(x: Floats, y: Floats, weight: Floats | float = 1.0) -> Likelihood:
    def likelihood(beta: Floats) -> tuple[float, Floats, Floats]:
        eta = x @ beta
        risk = expit(eta)
        return (
            float((weight * (y * eta - np.logaddexp(0, eta))).sum()),
            x.T @ (weight * (y - risk)),
            (x.T * (weight * risk * (1 - risk))) @ x,
        )

    return likelihood


@dataclass(frozen=True)
class RiskSets:
    """Stratified risk sets with Efron's treatment of ties.

    Patients are grouped into moments (a stratum and a time), sorted by stratum, then time.
    """

    event: Floats
    moment: Ints  # per patient
    order: Ints  # patients sorted by moment
    starts: Ints  # per moment: its first place in `order`
    strata: list[slice]  # the moments of each stratum
    event_moment: Ints  # per event, sorted
    event_share: Floats  # per event: 0, 1/d, ... (d-1)/d among the d events of its moment

    @classmethod
    def of(cls, time: Floats, event: Floats, stratum: Ints) -> "RiskSets":
        order = np.lexsort((time, stratum))
        new_stratum = np.r_[True, np.diff(stratum[order]) != 0]
        new_moment = new_stratum | np.r_[True, np.diff(time[order]) != 0]
        moment = np.empty(len(time), int)
        moment[order] = np.cumsum(new_moment) - 1
        starts = np.flatnonzero(new_moment)
        edges = [*np.flatnonzero(new_stratum[starts]), len(starts)]
        events = np.sort(moment[event == 1])
        rank = np.arange(len(events)) - np.searchsorted(events, events)
        strata = [slice(*pair) for pair in pairwise(edges)]
        return cls(event, moment, order, starts, strata, events, rank / np.bincount(events)[events])

    def at_risk(self, values: Floats) -> Floats:
        """For each event, the sums of `values` (patients x columns) over those at risk."""
        later = np.add.reduceat(values[self.order], self.starts)
        tied = np.add.reduceat((values * self.event[:, None])[self.order], self.starts)
        for part in self.strata:
            later[part] = np.cumsum(later[part][::-1], axis=0)[::-1]
        return later[self.event_moment] - self.event_share[:, None] * tied[self.event_moment]

    def expected(self, hazard: Floats) -> Floats:
        """Each patient's expected number of events, given relative hazards."""
        jump = 1 / self.at_risk(hazard[:, None])[:, 0]
        size = len(self.starts)
        cumulative = np.bincount(self.event_moment, jump, size)
        spared = np.bincount(self.event_moment, jump * self.event_share, size)
        for part in self.strata:
            cumulative[part] = np.cumsum(cumulative[part])
        return hazard * (cumulative[self.moment] - self.event * spared[self.moment])


def cox(x: Floats, risk_sets: RiskSets) -> Likelihood:
    with_ones = np.column_stack([np.ones(len(x)), x])

    def likelihood(beta: Floats) -> tuple[float, Floats, Floats]:
        eta = x @ beta
        eta -= eta.max()
        hazard = np.exp(eta)
        sums = risk_sets.at_risk(with_ones * hazard[:, None])
        means = sums[:, 1:] / sums[:, :1]
        expected = risk_sets.expected(hazard)
        return (
            float(eta @ risk_sets.event - np.log(sums[:, 0]).sum()),
            x.T @ (risk_sets.event - expected),
            (x.T * expected) @ x - means.T @ means,
        )

    return likelihood
