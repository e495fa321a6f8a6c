"""What the analysed trial leaves open about the true effects. Assurance averages power over it.

The corrected effect assumes that the effect varies between patients. It may not, and then the
subgroup has the overall effect; so the belief is a mixture of the two.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from trialsift.core.arrays import Floats
from trialsift.effects.rejection import Values
from trialsift.planning.basis import Basis

# A Fibonacci lattice covers two dimensions evenly, so assurance needs no random numbers.
_POINTS, _STRIDE = 610, 377


@dataclass(frozen=True)
class Effects:
    """Benefits: differences or log ratios, signed so that more is better."""

    everyone: Values
    subgroup: Values


@dataclass(frozen=True)
class Belief:
    """Possible true effects, each with its probability."""

    everyone: Floats
    subgroup: Floats
    probability: Floats
    varies: float

    @property
    def effects(self) -> Effects:
        return Effects(self.everyone, self.subgroup)

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.probability))

    def draw(self, rng: np.random.Generator, count: int) -> Effects:
        chosen = rng.choice(len(self.probability), count, p=self.probability)
        return Effects(self.everyone[chosen], self.subgroup[chosen])


def believe(basis: Basis) -> Belief:
    overall, corrected = basis.comparison.overall, basis.group.corrected
    place = np.arange(_POINTS)
    first, second = (ndtri((k % _POINTS + 0.5) / _POINTS) for k in (place, place * _STRIDE))
    everyone = basis.benefit(overall.estimate) - _luck_of_the_arm(basis) + overall.se * first

    centre = basis.benefit(corrected.estimate)
    gap = centre - basis.benefit(overall.estimate)
    # The interval was stretched to protect its coverage; its shorter side least.
    spread = min(abs(basis.benefit(end) - centre) for end in (corrected.low, corrected.high)) / 1.96
    # The corrected interval holds the overall effect's error too.
    subgroup = everyone + gap + np.sqrt(max(spread**2 - overall.se**2, 0)) * second

    varies = _chance_that_it_varies(basis)
    return Belief(
        np.r_[everyone, everyone],
        np.r_[everyone, subgroup],
        np.repeat([1 - varies, varies], _POINTS) / _POINTS,
        varies,
    )


def _chance_that_it_varies(basis: Basis) -> float:
    """Even odds, shared between the arms, times the search's own average Bayes factor."""
    record, p = basis.record, basis.group.heterogeneity_p
    log_odds = basis.comparison.statistic - np.log(len(record.comparisons))
    # The subgroup's p-value bounds the factor at 1 / (-e p ln p), unless no resample did as well.
    if p > 1.5 / (record.search.chance.resamples + 1):
        p = min(p, 1 / np.e)
        log_odds = min(log_odds, -np.log(-np.e * p * np.log(p)))
    return float(expit(log_odds))


def _luck_of_the_arm(basis: Basis) -> float:
    """The best of several arms is partly luck: shrink its lead, as far as noise explains it."""
    effects = [comparison.overall for comparison in basis.record.comparisons]
    benefits = np.array([basis.benefit(effect.estimate) for effect in effects])
    lead = basis.benefit(basis.comparison.overall.estimate) - benefits.mean()
    if lead <= 0:
        return 0.0
    # About half of each variance is the shared control's, which cancels between arms.
    noise = np.mean([effect.se**2 for effect in effects]) / 2
    return float(lead * min(1, noise / benefits.var(ddof=1)))
