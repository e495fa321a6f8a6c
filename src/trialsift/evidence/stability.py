"""How often the search would pick the same patients again."""

import numpy as np

from trialsift.core.arrays import Floats, Mask
from trialsift.evidence.question import Question

REPEATS = 128
#: Two subgroups count as the same split when their memberships correlate this well.
SAME_SPLIT = 0.7


def repeat_picks(question: Question, residual: Floats, rng: np.random.Generator) -> Mask:
    """Repeats x patients: the subgroup picked after adding a fresh trial's worth of noise.

    Multiplying each score by 0 or 2 adds that noise, but also doubles the variance that
    studentizes it; `gain` undoes this.
    """
    multipliers = 2 * rng.integers(0, 2, (REPEATS, len(residual)), np.int8)
    weighed = question.weigh(question.scan(residual=residual * multipliers, to_report=True, gain=2))
    return np.array([weighed.lead(repeat).members for repeat in range(REPEATS)])


def correlations(members: Mask, others: Mask) -> Floats:
    """Of one membership with each row of `others`; zero where either is constant."""
    share, shares = members.mean(), others.mean(axis=1)
    covariance = (others & members).mean(axis=1) - share * shares
    return covariance / np.sqrt(np.maximum(share * (1 - share) * shares * (1 - shares), 1e-12))


def stability(members: Mask, picks: Mask) -> float:
    return float((np.abs(correlations(members, picks)) >= SAME_SPLIT).mean())
