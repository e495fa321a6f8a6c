"""How often the search would pick the same patients again."""

import numpy as np

from trialsift.core.arrays import Floats, Mask
from trialsift.evidence.question import ESTIMATING_VARIANCE, Question

REPEATS = 128
#: Two subgroups count as the same split when their memberships correlate this well.
SAME_SPLIT = 0.7


def repeat_picks(question: Question, residual: Floats, rng: np.random.Generator) -> Mask:
    """Repeats x patients: the subgroup picked after adding a fresh trial's worth of noise.

    Multiplying each score by 0 or 2 adds that noise, but also doubles the sum of squares that
    studentizes it; `gain` undoes this.
    """
    observed = question.observed(residual)
    columns = observed * rng.integers(0, 2, (len(observed), REPEATS), np.int8)
    centred_arm = question.scores.centred_arm.astype(np.float32)[:, None]
    scan = question.scan(
        question.without_constant(columns, centred_arm), ESTIMATING_VARIANCE, to_report=True, gain=2
    )
    weighed = question.weigh(scan)
    return np.array([weighed.lead(column).members for column in range(REPEATS)])


def correlations(members: Mask, others: Mask) -> Floats:
    """Of one membership with each row of `others`; zero where either is constant."""
    share, shares = members.mean(), others.mean(axis=1)
    covariance = (others & members).mean(axis=1) - share * shares
    return covariance / np.sqrt(np.maximum(share * (1 - share) * shares * (1 - shares), 1e-12))


def stability(members: Mask, picks: Mask) -> float:
    return float((np.abs(correlations(members, picks)) >= SAME_SPLIT).mean())
