"""Two-arm trials with far more covariates than can be searched in full."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from trialsift.core.seeds import stream
from trialsift.simulate.simulated import SimulatedTrial, check_choice, draw_covariates, randomized

#: The variables of each persona, and who is in it. The three-variable ones hold 28% of patients.
PERSONAS: dict[str, tuple[tuple[str, ...], Callable[[pd.DataFrame], Any]]] = {
    "none": ((), lambda x: np.zeros(len(x))),
    "triple": (("x7", "x18", "x29"), lambda x: (x.x7 > -0.4) & (x.x18 <= 0.4) & (x.x29 > -0.4)),
    "mixed": (
        ("x7", "x20", "x29"),
        lambda x: (x.x7 > -0.85) & (x.x20 == "yes") & (x.x29.abs() < 1.04),
    ),
    # A pure interaction: the effect is the same on average at every value of either variable.
    "crossed": (("x7", "x18"), lambda x: (x.x7 > 0) == (x.x18 > 0)),
}
_FEWEST_COVARIATES = 30


def wide_trial(
    endpoint: str = "continuous",
    persona: str = "triple",
    *,
    benefit: float = 2.2,
    overall: float = 0.0,
    n: int = 400,
    covariates: int = 300,
    seed: int = 0,
) -> SimulatedTrial:
    """Each patient's benefit is `overall`, plus `benefit` inside the persona.

    Benefits are in standard deviations of the noise, log odds or minus log hazards. The outlook
    depends on x1, x2 and x4, which are in no persona.
    """
    check_choice("persona", persona, PERSONAS)
    rng = stream(seed, f"wide {endpoint} {persona}")
    x = draw_covariates(n, covariates, rng, _FEWEST_COVARIATES)
    outlook = 0.3 * x.x1 + 0.5 * x.x2 + 0.4 * (x.x4.abs() - 0.8)
    gain = overall + benefit * np.asarray(PERSONAS[persona][1](x), float)
    return randomized(endpoint, x, outlook.to_numpy(), gain, 0.5, rng)
