"""Trials in which the effect is the same for everyone, but a careless test would say otherwise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from trialsift.core.arrays import Floats
from trialsift.core.seeds import stream
from trialsift.simulate.simulated import (
    SimulatedTrial,
    allocate,
    censored,
    check_choice,
    draw_covariates,
    draw_outcome,
    two_arms,
)

_EFFECT = 0.5


@dataclass(frozen=True)
class _Case:
    """Each public method is one case."""

    rng: np.random.Generator
    covariates: int

    def _start(self, n: int = 500, share: float = 0.5) -> tuple[pd.DataFrame, Floats, Floats]:
        x = draw_covariates(n, self.covariates, self.rng)
        outlook = 0.7 * x.x1 + 0.4 * x.x2 + 0.5 * (x.x5 == "yes") + 0.3 * (x.x3.abs() - 0.8)
        return x, allocate(n, share, self.rng).astype(float), outlook.to_numpy()

    def _with_noise(self, noise: Floats) -> SimulatedTrial:
        x, arm, outlook = self._start(len(noise))
        return two_arms("continuous", x, arm, {"y": outlook + _EFFECT * arm + noise}, _EFFECT)

    def _strong_prognosis(self, endpoint: str, effect: float) -> SimulatedTrial:
        x, arm, _ = self._start(2000)
        outlook = 0.8 * x.x1 + 0.6 * (x.x2**2 - 1) + 1.2 * ((x.x3 > 0) & (x.x5 == "yes")) - 0.7
        outcome = draw_outcome(endpoint, outlook.to_numpy() + effect * arm, self.rng)
        return two_arms(endpoint, x, arm, outcome, effect)

    def unequal_variance(self) -> SimulatedTrial:
        """The variance differs by arm and by a covariate, with 3:1 allocation."""
        x, arm, outlook = self._start(share=0.75)
        noise = self.rng.normal(size=len(x)) * (2 - arm) * np.exp(0.4 * x.x1.to_numpy())
        return two_arms("continuous", x, arm, {"y": outlook + _EFFECT * arm + noise}, _EFFECT)

    def skewed(self) -> SimulatedTrial:
        return self._with_noise(self.rng.lognormal(size=500))

    def heavy_tails(self) -> SimulatedTrial:
        return self._with_noise(self.rng.standard_t(3, 500))

    def outlier(self) -> SimulatedTrial:
        return self._with_noise(self.rng.normal(size=500) + 50 * (np.arange(500) == 0))

    def sixty_patients(self) -> SimulatedTrial:
        return self._with_noise(self.rng.normal(size=60))

    def allocation_by_stratum(self) -> SimulatedTrial:
        x, arm, outlook = self._start()
        for level, share in (("yes", 0.75), ("no", 1 / 3)):
            rows = (x.x5 == level).to_numpy()
            arm[rows] = allocate(rows.sum(), share, self.rng)
        outcome = draw_outcome("continuous", outlook + _EFFECT * arm, self.rng)
        return two_arms("continuous", x, arm, outcome, _EFFECT, strata=["x5"])

    def missing_outcomes(self) -> SimulatedTrial:
        """A quarter are missing: treated patients with high x1, and controls with low x1."""
        x, arm, outlook = self._start()
        y = draw_outcome("continuous", outlook + _EFFECT * arm, self.rng)["y"]
        lost = self.rng.random(len(x)) < expit(-1.4 + 1.2 * (2 * arm - 1) * x.x1.to_numpy())
        return two_arms("continuous", x, arm, {"y": np.where(lost, np.nan, y)}, _EFFECT)

    def large_odds_ratio(self) -> SimulatedTrial:
        return self._strong_prognosis("binary", np.log(3))

    def large_hazard_ratio(self) -> SimulatedTrial:
        return self._strong_prognosis("survival", np.log(0.4))

    def uneven_censoring(self) -> SimulatedTrial:
        """Treated patients with high x1 leave early, and so do controls with low x1."""
        x, arm, outlook = self._start()
        leaving = self.rng.exponential(2 * np.exp(-1.2 * (2 * arm - 1) * x.x1.to_numpy()))
        failure = self.rng.exponential(np.exp(_EFFECT * arm - outlook))
        return two_arms("survival", x, arm, censored(failure, np.minimum(leaving, 2)), -_EFFECT)

    def delayed_effect(self) -> SimulatedTrial:
        """No effect until time 0.4, then a hazard ratio of 0.35 for everyone."""
        x, arm, outlook = self._start()
        failure = self.rng.exponential(np.exp(-outlook))
        failure += arm * np.maximum(failure - 0.4, 0) * (1 / 0.35 - 1)
        outcome = censored(failure, self.rng.uniform(1.5, 2.5, len(x)))
        return two_arms("survival", x, arm, outcome, np.log(0.35))

    def crossing_hazards(self) -> SimulatedTrial:
        """The hazard rises with time for some patients and falls for the others."""
        x, arm, outlook = self._start(1000)
        effect = np.log(0.5)
        shape = np.where(x.x5 == "yes", 0.7, 1.5)
        failure = self.rng.exponential(np.exp(-effect * arm - outlook / 2)) ** (1 / shape)
        return two_arms("survival", x, arm, censored(failure, np.full(len(x), 3.0)), effect)

    def few_events(self) -> SimulatedTrial:
        """About twenty events, in a binary outcome."""
        x, arm, outlook = self._start()
        outcome = draw_outcome("binary", outlook - 4 + _EFFECT * arm, self.rng)
        return two_arms("binary", x, arm, outcome, _EFFECT)

    def few_deaths(self) -> SimulatedTrial:
        """About twenty events, in a survival outcome."""
        x, arm, outlook = self._start()
        outcome = draw_outcome("survival", outlook - 3.6 - _EFFECT * arm, self.rng)
        return two_arms("survival", x, arm, outcome, -_EFFECT)

    def tied_times(self) -> SimulatedTrial:
        """Events are only seen at six visits."""
        x, arm, outlook = self._start()
        outcome = draw_outcome("survival", outlook - _EFFECT * arm, self.rng)
        outcome["time"] = np.ceil(4 * outcome["time"])
        return two_arms("survival", x, arm, outcome, -_EFFECT)

    def four_arms(self) -> SimulatedTrial:
        """Three doses, each with its own constant effect and variance, share one control."""
        x, _, outlook = self._start(600)
        arm = self.rng.permutation(len(x)) % 4
        y = outlook + _EFFECT * arm + self.rng.normal(size=len(x)) * (1 + arm / 4)
        trial = two_arms("continuous", x, arm, {"y": y}, _EFFECT)
        effect = pd.DataFrame({dose: _EFFECT * dose for dose in (1, 2, 3)}, index=x.index)
        return SimulatedTrial(trial.frame, effect, trial.roles)


_CASES: dict[str, Callable[[_Case], SimulatedTrial]] = {
    name: case for name, case in vars(_Case).items() if not name.startswith("_")
}
AWKWARD_CASES = tuple(_CASES)


def awkward_trial(case: str, *, covariates: int = 20, seed: int = 0) -> SimulatedTrial:
    """One of `AWKWARD_CASES`. A verdict of `differs` on any of them is a false finding."""
    check_choice("case", case, AWKWARD_CASES)
    return _CASES[case](_Case(stream(seed, f"awkward {case}"), max(covariates, 5)))
