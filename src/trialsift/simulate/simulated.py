"""A simulated trial with its truth, and the steps that the simulators share."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from trialsift.core.arrays import Floats, Ints
from trialsift.core.errors import InputError, suggestion
from trialsift.trial.outcomes import Binary, Continuous, Outcome, Survival
from trialsift.trial.trial import Trial

OUTCOMES: dict[str, Outcome] = {
    "continuous": Continuous("y", better="higher"),
    "binary": Binary("y", better="higher"),
    "survival": Survival("time", event="event"),
}


@dataclass(frozen=True)
class SimulatedTrial:
    frame: pd.DataFrame
    #: One column per treated arm: each patient's true effect against control, as a difference, a
    #: log odds ratio or a log hazard ratio.
    effect: pd.DataFrame
    #: The arguments of `Trial` that describe `frame`.
    roles: dict[str, Any]

    def __post_init__(self) -> None:
        # `Trial` reads this mark, and every output of the analysis then carries the label.
        self.frame.attrs["simulated"] = True

    def trial(self, **changes: Any) -> Trial:
        return Trial(self.frame, **(self.roles | changes))


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f'There is no {name} "{value}". {suggestion(value, choices)}')


def draw_covariates(n: int, count: int, rng: np.random.Generator, fewest: int = 1) -> pd.DataFrame:
    """x1, x2, ...: correlated normals, but every 5th is yes/no and every 12th has four levels."""
    if count < fewest:
        raise InputError(f"`covariates` must be at least {fewest}; got {count}.")
    latent = rng.normal(size=(count, n))
    for j in range(1, count):
        latent[j] = 0.3 * latent[j - 1] + np.sqrt(1 - 0.3**2) * latent[j]
    columns: dict[str, Any] = {}
    for j, values in enumerate(latent, 1):
        if j % 5 == 0:
            columns[f"x{j}"] = np.where(values > 0, "yes", "no")
        elif j % 12 == 0:
            columns[f"x{j}"] = np.array(list("abcd"))[np.searchsorted([-0.8, 0, 0.6], values)]
        else:
            columns[f"x{j}"] = values.round(3)
    # A copy gathers the columns into a few blocks, or pandas warns when more are added.
    return pd.DataFrame(columns).copy()


def allocate(n: int, treated_share: float, rng: np.random.Generator) -> Ints:
    return (rng.permutation(n) < round(n * treated_share)).astype(int)


def draw_outcome(endpoint: str, link: Floats, rng: np.random.Generator) -> dict[str, Any]:
    """Unit normal noise, a logistic draw, or exponential times of which about half are seen."""
    if endpoint == "continuous":
        return {"y": link + rng.normal(size=len(link))}
    if endpoint == "binary":
        return {"y": (rng.random(len(link)) < expit(link)).astype(int)}
    return censored(rng.exponential(np.exp(-link)), rng.uniform(0.5, 1.5, len(link)))


def censored(failure: Floats, follow_up: Floats) -> dict[str, Any]:
    return {"time": np.minimum(failure, follow_up), "event": (failure <= follow_up).astype(int)}


def randomized(
    endpoint: str,
    x: pd.DataFrame,
    outlook: Floats,
    gain: Floats,
    treated_share: float,
    rng: np.random.Generator,
) -> SimulatedTrial:
    """Draw arms and outcomes. A `gain` above zero is good, so it lowers a hazard."""
    check_choice("endpoint", endpoint, OUTCOMES)
    arm, effect = allocate(len(x), treated_share, rng), -gain if endpoint == "survival" else gain
    return two_arms(endpoint, x, arm, draw_outcome(endpoint, outlook + arm * effect, rng), effect)


def two_arms(
    endpoint: str, x: pd.DataFrame, arm: Any, outcome: dict[str, Any], effect: Any, **roles: Any
) -> SimulatedTrial:
    return SimulatedTrial(
        x.assign(arm=arm, **outcome),
        pd.DataFrame({1: effect}, index=x.index),
        {"arm": "arm", "control": 0, "outcome": OUTCOMES[endpoint], "covariates": list(x), **roles},
    )
