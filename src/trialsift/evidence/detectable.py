"""The smallest subgroup effect that this search, in this trial, would probably have found."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from trialsift.core.arrays import Mask
from trialsift.effects.likelihoods import logistic, maximize
from trialsift.evidence.calibration import permutations
from trialsift.evidence.question import Question, batch_size

POWER = 0.8
_TRIALS = 256
# Planted effects span this range of standard errors; the second is for trials too small for the
# first, where studentizing caps the statistic.
_RANGES = ((2.5, 6.5), (5.0, 15.0))
# Planting in scores is linear and assumes a perfect prognosis. A real ratio loses about a tenth of
# its logarithm to both, as simulated trials show.
_RATIO_ALLOWANCE = 1.1


@dataclass(frozen=True)
class Detectable:
    #: The effect in the subgroup minus that in the rest, on the link scale.
    difference: float
    #: The planted subgroups' average share of the patients.
    share: float


def detectable_effect(
    question: Question, subgroups: Mask, critical: float, rng: np.random.Generator
) -> Detectable | None:
    """Plant effects in resamples of the trial's own scores, and search each one.

    `subgroups` (subgroups x patients) take turns. None if no effect reaches the power.
    """
    scores, share = question.scores, float(subgroups.mean())
    noise = np.sqrt(np.mean(scores.residual**2) * np.sum(scores.centred_arm**2))
    se = noise / scores.weight.sum() / np.sqrt(share * (1 - share))
    stratum = question.arm.stratum
    width = batch_size(len(stratum))
    for low, high in _RANGES:
        sizes, found = np.linspace(low, high, _TRIALS), []
        for part in np.split(sizes, _TRIALS // width):
            arm = question.permuted_arm(permutations(stratum, width, rng))
            effect = subgroups[rng.integers(len(subgroups), size=width)] * (se * part)[:, None]
            residual = scores.residual + scores.information * arm * effect
            found.append(question.statistic(arm, residual) > critical)
        x = np.column_stack([np.ones(_TRIALS), np.log(sizes / sizes.mean())])
        (level, slope), _ = maximize(logistic(x, np.concatenate(found) * 1.0), np.full(2, 1e-3))
        if level + slope * x[-1, 1] > logit(POWER) and slope > 0:
            size = sizes.mean() * np.exp((logit(POWER) - level) / slope)
            allowance = _RATIO_ALLOWANCE if scores.known_variance else 1
            return Detectable(float(size * se * allowance), share)
    return None
