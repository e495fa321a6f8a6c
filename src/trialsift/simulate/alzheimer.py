"""A simulated Alzheimer's trial in the image of AMARANTH. No real patient is in it."""

import numpy as np
import pandas as pd

from trialsift.core.seeds import stream
from trialsift.simulate.simulated import SimulatedTrial
from trialsift.trial.outcomes import Continuous

ARMS = ("placebo", "20 mg", "50 mg")
RESPONDERS = "amyloid <= 90 and grey_matter > 0.45"


def alzheimer_trial(*, n: int = 2200, seed: int = 0) -> SimulatedTrial:
    """Three arms, no overall effect, and a responder group planted at the high dose.

    The outcome is the change in CDR-SB (a dementia rating) over 104 weeks; lower is better.
    Patients who meet `RESPONDERS`, about a third, stand for the slow progressors of the published
    re-analysis. They decline by 2.2 points on placebo and by 1.0 on 50 mg. The others decline by
    2.7 on placebo, and by enough more on 50 mg to cancel that benefit. The 20 mg dose does nothing.
    """
    rng = stream(seed, "alzheimer")
    stage = rng.normal(size=n)

    def measure(mean: float, sd: float, with_stage: float) -> np.ndarray:
        return mean + sd * (with_stage * stage + np.sqrt(1 - with_stage**2) * rng.normal(size=n))

    x = pd.DataFrame(
        {
            "age": measure(71.5, 7, 0.1).clip(55, 85).round(),
            "sex": rng.choice(["female", "male"], n, p=[0.53, 0.47]),
            "race": rng.choice(["White", "Asian", "Black", "other"], n, p=[0.8, 0.13, 0.03, 0.04]),
            "hispanic": rng.choice(["no", "yes"], n, p=[0.91, 0.09]),
            "education_years": measure(14, 3, 0).clip(6, 22).round(),
            "apoe4_alleles": np.searchsorted([-0.5, 1.0], measure(0, 1, 0.25)),
            "amyloid": measure(92, 28, 0.55).clip(25).round(1),
            "grey_matter": measure(0.445, 0.06, -0.65).round(3),
            "mmse": measure(22.5, 2.8, -0.4).clip(20, 30).round(),
            "adas_cog13": measure(29, 8, 0.4).clip(5).round(),
            "cdr_sb": (2 * measure(3.9, 1.5, 0.4)).clip(1).round() / 2,
        }
    )
    responder = ((x.amyloid <= 90) & (x.grey_matter > 0.45)).to_numpy()
    benefit = 1.2
    high_dose = np.where(responder, -benefit, benefit * responder.sum() / (~responder).sum())
    arm = rng.permutation(n) % len(ARMS)
    decline = 2.65 - 0.3 * responder + 0.06 * (x.adas_cog13 - 29) - 0.08 * (x.mmse - 22.5)
    change = decline + (arm == 2) * high_dose + rng.normal(scale=2.2, size=n)
    withdrew = rng.random(n) < 0.04
    frame = x.assign(
        patient=[f"SIM-{number:04d}" for number in range(1, n + 1)],
        arm=np.array(ARMS)[arm],
        cdr_sb_change=np.where(withdrew, np.nan, (2 * change).round() / 2),
    )
    return SimulatedTrial(
        frame,
        pd.DataFrame({ARMS[1]: 0.0, ARMS[2]: high_dose}),
        {
            "arm": "arm",
            "control": ARMS[0],
            "outcome": Continuous("cdr_sb_change", better="lower"),
            "covariates": list(x),
            "id": "patient",
        },
    )
