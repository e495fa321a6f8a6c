"""Two-arm trials with an effect of a chosen shape."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from trialsift.core.arrays import Floats
from trialsift.core.seeds import stream
from trialsift.simulate.simulated import SimulatedTrial, check_choice, draw_covariates, randomized

#: Who gets the extra benefit. The gradual shapes have about the spread of a 0/1 rule.
SHAPES: dict[str, Callable[[pd.DataFrame], Any]] = {
    "constant": lambda x: np.zeros(len(x)),
    "step": lambda x: x.x1 > 0.5,
    "band": lambda x: x.x1.abs() < 0.5,
    "pair": lambda x: (x.x1 > 0) & (x.x5 == "yes"),
    "triple": lambda x: (x.x1 > -0.4) & (x.x3 <= 0.4) & (x.x5 == "yes"),
    "slope": lambda x: x.x1 / 2,
    "diffuse": lambda x: (x.x1 + x.x2 + x.x3 + x.x4 + x.x6) / 5.5,
}
_FEWEST_COVARIATES = 6


def planted_trial(
    endpoint: str = "continuous",
    shape: str = "step",
    *,
    benefit: float = 1.0,
    overall: float = 0.0,
    n: int = 500,
    covariates: int = 10,
    treated_share: float = 0.5,
    seed: int = 0,
) -> SimulatedTrial:
    """Each patient's benefit is `overall` plus `benefit` times the shape.

    Benefits are in standard deviations, log odds or minus log hazards: positive is good. The
    outlook depends on x1, x2, x4 and x5, and not in a straight line.
    """
    check_choice("shape", shape, SHAPES)
    rng = stream(seed, f"planted {endpoint} {shape}")
    x = draw_covariates(n, covariates, rng, _FEWEST_COVARIATES)
    gain = overall + benefit * np.asarray(SHAPES[shape](x), float)
    return randomized(endpoint, x, outlook(x), gain, treated_share, rng)


def outlook(x: pd.DataFrame) -> Floats:
    return (0.3 * x.x1 + 0.5 * x.x2 + 0.6 * (x.x4.abs() - 0.8) + 0.4 * (x.x5 == "yes")).to_numpy()
