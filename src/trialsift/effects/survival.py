"""Time-to-event outcomes: Cox regression, Kaplan-Meier curves and restricted means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialsift.core.arrays import Floats, Ints, Mask
from trialsift.effects.drift import fit_drifting
from trialsift.effects.endpoint import Endpoint, WorkingFit
from trialsift.effects.estimate import Estimate
from trialsift.effects.likelihoods import RiskSets, cox, first_coefficient, maximize
from trialsift.trial.trial import Trial

# Curves are read off a regular grid, so that no patient's own time is shared.
_STEPS_PER_TICK = 20
_MOST_TICKS = 7


@dataclass(frozen=True)
class KaplanMeier:
    """Arrays over the distinct event times."""

    times: Floats
    survival: Floats
    at_risk: Ints
    events: Ints

    @classmethod
    def of(cls, time: Floats, event: Floats) -> "KaplanMeier":
        times, events = np.unique(time[event == 1], return_counts=True)
        at_risk = len(time) - np.searchsorted(np.sort(time), times)
        return cls(times, np.cumprod(1 - events / at_risk), at_risk, events)

    def at(self, times: Floats) -> Floats:
        return np.r_[1.0, self.survival][np.searchsorted(self.times, times, side="right")]

    def restricted_mean(self, horizon: float) -> Estimate:
        count = np.searchsorted(self.times, horizon, side="right")
        areas = np.diff(np.r_[0, self.times[:count], horizon]) * np.r_[1, self.survival[:count]]
        remaining = np.cumsum(areas[::-1])[::-1][1:]
        at_risk, events = self.at_risk[:count], self.events[:count]
        variance = (remaining**2 * events / at_risk / np.maximum(at_risk - events, 1)).sum()
        return Estimate(float(areas.sum()), float(np.sqrt(variance)))


class SurvivalEndpoint(Endpoint):
    scale = "hazard_ratio"
    # Given the baseline hazard, Cox's likelihood is a Poisson one.
    objective = "poisson"

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self.time, self.response = (column.values for column in trial.outcomes)
        self.direction = -1 if trial.outcome.better == "longer" else 1

    @property
    def model(self) -> str:
        return "Cox regression with Efron's method for ties"

    def _compare(self, rows: Mask, treated: Floats) -> Estimate | None:
        if not self.response[rows].any():
            return None
        risk_sets = RiskSets.of(self.time[rows], self.response[rows], self.trial.stratum[rows])
        x = np.column_stack([treated - treated.mean(), self._terms(rows, with_strata=False)])
        return first_coefficient(cox(x, risk_sets), x.shape[1])

    def fit(self, arm: Ints, terms: Floats, ridge: Floats) -> WorkingFit:
        # A baseline hazard for each arm: an effect that is delayed for everyone is still constant.
        risk_sets = RiskSets.of(self.time, self.response, arm)
        beta, _ = maximize(cox(terms, risk_sets), ridge)
        expected = risk_sets.expected(np.exp(terms @ beta))
        return self._working_fit(expected, beta)

    def final_fit(self, arm: Ints, terms: Floats, ridge: Floats, features: Floats) -> WorkingFit:
        expected, beta = fit_drifting(self.time, self.response, arm, terms, ridge, features)
        return self._working_fit(expected, beta)

    def _working_fit(self, expected: Floats, beta: Floats) -> WorkingFit:
        link = np.log(np.maximum(expected, 1e-12))
        return WorkingFit(self.response - expected, expected, link, beta)

    def describe(self, rows: Mask) -> dict[str, Any]:
        time, event = self.time[rows], self.response[rows]
        summary: dict[str, Any] = {"n": len(time), "events": int(event.sum())}
        if len(time):
            tick = _round_step(self.time.max() / _MOST_TICKS)
            ticks = np.arange(int(self.time.max() / tick) + 1) * tick
            step = tick / _STEPS_PER_TICK
            grid = np.arange(int(np.ceil(time.max() / step)) + 1) * step
            summary["curve"] = {
                "step": step,
                "survival": KaplanMeier.of(time, event).at(grid).round(4).tolist(),
                "ticks": ticks.tolist(),
                "at_risk": (time >= ticks[:, None]).sum(axis=1).tolist(),
            }
        return summary

    def horizon(self, groups: Sequence[Mask]) -> float | None:
        """The longest follow-up that every group reaches, rounded down to two digits."""
        reached = min(self.time[group].max(initial=0) for group in groups)
        if reached == 0:
            return None
        digit = 10 ** (np.floor(np.log10(reached)) - 1)
        return float(f"{np.floor(reached / digit + 1e-9) * digit:.2g}")

    def absolute(self, treated: Mask, control: Mask, horizon: float | None) -> Estimate | None:
        if horizon is None or not (treated.any() and control.any()):
            return None
        first, second = (
            KaplanMeier.of(self.time[rows], self.response[rows]).restricted_mean(horizon)
            for rows in (treated, control)
        )
        se = float(np.hypot(first.se, second.se))
        return Estimate(first.value - second.value, se) if se > 0 else None


def _round_step(least: float) -> float:
    power = 10 ** np.floor(np.log10(least))
    return float(next(m * power for m in (1, 2, 5, 10) if m * power >= least))
