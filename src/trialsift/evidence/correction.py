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
) -> Corrected:
    """The first posterior enters in full; any others add their mean and variance."""
    scores = arm.constant
    score = (scores.residual - scores.effect * scores.information * scores.centred_arm) * (
        scores.centred_arm
    )
    probability = posteriors[0].probability
    means, variances = posteriors[0].deviation(members)
    for other in posteriors[1:]:
        mean, variance = other.deviation(members)
        average = other.probability @ mean
        means = means + average
        variances = variances + other.probability @ (variance + (mean - average) ** 2)
    errors = np.sqrt(variances + score @ score / scores.weight.sum() ** 2)

    if endpoint.is_ratio:
        # Scores are a linear approximation, and conditional on prognosis. Only the distance from
        # their own naive figure is carried over to the refitted one, in standard errors.
        information = scores.weight[members].sum()
        stretch = naive.se * np.sqrt(information)
        shift = (means - score[members].sum() / information) * stretch
        means, errors = naive.value + endpoint.direction * shift, errors * stretch
    else:
        means = endpoint.direction * (arm.no_effect.effect + means)

    value = float(probability @ means)
    return Corrected(
        value,
        min(_quantile(0.025, probability, means, errors), value - naive.margin),
        max(_quantile(0.975, probability, means, errors), value + naive.margin),
    )


def _quantile(level: float, probability: Floats, means: Floats, errors: Floats) -> float:
    """Of a mixture of normal distributions."""
    low, high = (means - 5 * errors).min(), (means + 5 * errors).max()

    def excess(share: float) -> float:
        return float(probability @ ndtr((low + share * (high - low) - means) / errors)) - level

    return float(low + brentq(excess, 0, 1) * (high - low))
