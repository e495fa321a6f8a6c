"""A subgroup's effect with the winner's curse taken out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from trialsift.core.arrays import Floats, Mask
from trialsift.effects.endpoint import Endpoint
from trialsift.effects.estimate import Estimate
from trialsift.effects.scores import ArmScores
from trialsift.evidence.posterior import Posterior


@dataclass(frozen=True)
class Corrected:
    """A posterior mean and 95% interval, treated against control, on the link scale."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def correct(
    endpoint: Endpoint,
    arm: ArmScores,
    posteriors: Sequence[Posterior],
    members: Mask,
    naive: Estimate,
    overall: Estimate,
) -> Corrected:
    """The first posterior enters in full; any others add their mean and variance."""
    scores = arm.constant.unweighted()
    score = scores.residual * scores.centred_arm - scores.effect * scores.weight
    probability = posteriors[0].probability
    means, variances = posteriors[0].deviation(members)
    for other in posteriors[1:]:
        mean, variance = other.deviation(members)
        average = other.probability @ mean
        means = means + average
        variances = variances + other.probability @ (variance + (mean - average) ** 2)
    errors = np.sqrt(variances + score @ score / scores.weight.sum() ** 2)

    means = endpoint.direction * means

    if endpoint.is_ratio:
        # Scores are a linear approximation, and conditional on prognosis, so their scale is tied
        # to the refitted one at both ends: a candidate that explains all of the subgroup's
        # contrast gives the naive estimate, and one that explains none gives the overall one.
        information = scores.weight[members].sum()
        stretch = naive.se * np.sqrt(information)
        seen = endpoint.direction * score[members].sum() / information
        explained = np.clip(means * seen / (seen**2 + 1e-12), 0, 1)
        gap = naive.value - overall.value - seen * stretch
        means, errors = overall.value + means * stretch + explained * gap, errors * stretch
    else:
        means = means + endpoint.direction * arm.no_effect.unweighted().effect

    value = float(probability @ means)
    # The approximation shrinks a large real ratio too far, so that side gets more room.
    centres = (value, (value + naive.value) / 2 if endpoint.is_ratio else value)
    return Corrected(
        value,
        min(_quantile(0.025, probability, means, errors), min(centres) - naive.margin),
        max(_quantile(0.975, probability, means, errors), max(centres) + naive.margin),
    )


def _quantile(level: float, probability: Floats, means: Floats, errors: Floats) -> float:
    """Of a mixture of normal distributions."""
    low, high = (means - 5 * errors).min(), (means + 5 * errors).max()

    def excess(share: float) -> float:
        return float(probability @ ndtr((low + share * (high - low) - means) / errors)) - level

    return float(low + brentq(excess, 0, 1) * (high - low))
