"""The effect among patients above a rising cut-off, with a band that holds for all at once."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from trialsift.core.arrays import Floats, Mask
from trialsift.evidence.offers import ArmEvidence
from trialsift.methods.transfer.records import Cutoff, Outcomes

_MOST_POINTS = 40
# Neighbouring points differ by this many patients, or their difference would give outcomes away.
_FEWEST_BETWEEN = 8
_FEWEST_PER_ARM = 10
_PANELS = 5
_DRAWS = 20_000


@dataclass(frozen=True)
class Curve:
    #: Everyone first.
    points: list[Cutoff]
    members: list[Mask]
    critical: float


def effect_curve(
    arm: ArmEvidence, scores: Floats, cutoffs: Floats, rng: np.random.Generator
) -> Curve:
    describer, question = arm.describer, arm.judge.question
    everyone = np.ones(len(scores), bool)
    size = describer.count(everyone)
    gap, found = max(_FEWEST_BETWEEN, size / _MOST_POINTS), [(None, everyone, arm.judge.overall)]
    for cutoff in cutoffs.tolist():
        members = scores > cutoff
        sides = members & describer.treated, members & describer.control
        if min(side.sum() for side in sides) < _FEWEST_PER_ARM:
            break
        if describer.count(members) <= size - gap:
            size = describer.count(members)
            if estimate := describer.endpoint.compare(*sides):
                found.append((cutoff, members, estimate))

    weight = question.scores.unweighted().weight
    critical = simultaneous_critical(np.array([weight @ members for _, members, _ in found]), rng)
    points = []
    for cutoff, members, estimate in found:
        value, margin = estimate.value, stdtrit(estimate.df, ndtr(critical)) * estimate.se
        points.append(
            Cutoff(
                cutoff=cutoff,
                n=describer.count(members),
                effect=describer.effect_of(estimate),
                band=describer.interval(value, value - margin, value + margin),
            )
        )
    return Curve(points, [members for _, members, _ in found], critical)


def simultaneous_critical(information: Floats, rng: np.random.Generator) -> float:
    """The 95th percentile of the largest |z| over nested groups that hold this `information`.

    Their scores add up like a Brownian motion, as at the interim looks of a sequential trial.
    """
    rising = np.sort(information)
    steps = rng.standard_normal((_DRAWS, len(rising))) * np.sqrt(np.diff(rising, prepend=0))
    largest = np.abs(steps.cumsum(axis=1) / np.sqrt(rising)).max(axis=1)
    return max(float(np.quantile(largest, 0.95)), 1.959964)


def outcomes_by_arm(arm: ArmEvidence, curve: Curve) -> list[Outcomes]:
    """In everyone, then in about the top four fifths, three fifths, and so on."""
    sizes = np.array([point.n for point in curve.points])
    wanted = sizes[0] * (1 - np.arange(_PANELS) / _PANELS)
    return [
        Outcomes(cutoff=curve.points[i].cutoff, by_arm=arm.describer.by_arm(curve.members[i]))
        for i in np.unique(np.abs(sizes - wanted[:, None]).argmin(axis=1))
    ]
