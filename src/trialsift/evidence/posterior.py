"""The model average over candidates: what varies, and by how much once selection is paid for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from trialsift.core.arrays import Floats, Ints, Mask
from trialsift.evidence.candidates import Candidate
from trialsift.evidence.question import ESTIMATING_VARIANCE, Question

_DRAWS = 256


@dataclass(frozen=True)
class Posterior:
    """Candidates with their probabilities, given that the effect does vary.

    A "direction" is one row of a candidate's columns.
    """

    candidates: list[Candidate]
    probability: Floats
    #: Directions x patients, centred on each patient's information about the effect.
    directions: Floats
    #: Per candidate: its first direction.
    starts: Ints
    #: Per direction: the mean and variance of its coefficient, given its candidate.
    mean: Floats
    variance: Floats
    weight: Floats
    #: Per direction: how many standard errors the scores rise along it.
    contrasts: Floats
    #: The log of the average Bayes factor against a constant effect.
    log_evidence: float

    def deviation(self, members: Mask) -> tuple[Floats, Floats]:
        """Given each candidate, the mean and variance of a subgroup's effect minus everyone's."""
        within = self.weight * members
        contrast = within / within.sum() - self.weight / self.weight.sum()
        loading = self.directions @ contrast.astype(np.float32)
        return (
            np.add.reduceat(loading * self.mean, self.starts),
            np.add.reduceat(loading**2 * self.variance, self.starts),
        )

    def fitted(self) -> Floats:
        """Each patient's expected effect minus everyone's."""
        sizes = np.diff([*self.starts, len(self.mean)])
        return (np.repeat(self.probability, sizes) * self.mean).astype(np.float32) @ self.directions

    def importance(self) -> dict[str, float]:
        """The probability that each variable is part of the explanation."""
        return self._total([c.variables for c in self.candidates])

    def without_variables(self) -> dict[str, float]:
        """The probability of each method, such as the ridge, that singles out no variable."""
        return self._total([() if c.variables else (c.method,) for c in self.candidates])

    def _total(self, keys: Sequence[Sequence[str]]) -> dict[str, float]:
        totals: dict[str, float] = defaultdict(float)
        for names, probability in zip(keys, self.probability, strict=True):
            for name in names:
                totals[name] += float(probability)
        return dict(totals)


def fit_posterior(question: Question, residual: Floats, draws: int = _DRAWS) -> Posterior:
    scan = question.scan(residual=residual, to_report=True)
    evidence = np.array([family.weigh(scan).log_evidence[0] for family in question.families])
    evidence = evidence + question.log_priors
    sample = [
        (candidate, share * weight)
        for family, share in zip(question.families, softmax(evidence), strict=True)
        if share * draws > 0.05
        for candidate, weight in family.sample(scan, int(np.ceil(share * draws)))
    ]
    candidates = [candidate for candidate, _ in sample]
    probability = np.array([weight for _, weight in sample])
    log_evidence = float(np.logaddexp.reduce(evidence))
    return _sized(candidates, probability / probability.sum(), log_evidence, question, residual)


def resized(posterior: Posterior, question: Question, residual: Floats) -> Posterior:
    """The same candidates and probabilities, with the coefficients that other scores give."""
    found = (posterior.candidates, posterior.probability, posterior.log_evidence)
    return _sized(*found, question, residual)


def _sized(
    candidates: list[Candidate],
    probability: Floats,
    log_evidence: float,
    question: Question,
    residual: Floats,
) -> Posterior:
    weight = question.scores.weight
    (score,), (variance,) = question.studentize(question.scores.centred_arm, residual)
    unit = score.std()
    directions = np.vstack([c.columns for c in candidates], dtype=np.float32)
    directions -= (directions @ (weight / weight.sum()).astype(np.float32))[:, None]
    squares, standard = directions**2, (score / unit).astype(np.float32)
    information = np.maximum(squares @ weight.astype(np.float32), 1e-12) / unit
    contrast = directions @ standard
    noise = np.maximum(squares @ (variance / unit**2).astype(np.float32), 1e-12)

    spread = np.concatenate([np.broadcast_to(c.spread, len(c.columns)) for c in candidates])
    # A normal prior would shave a fixed share off even an overwhelming contrast.
    prior = np.maximum(ESTIMATING_VARIANCE * spread, (contrast**2 / noise - 1) * (spread >= 1))
    shrink = prior / (1 + prior)
    return Posterior(
        candidates,
        probability,
        directions,
        np.cumsum([0, *(len(c.columns) for c in candidates[:-1])]),
        shrink * contrast / information,
        shrink * noise / information**2,
        weight,
        contrast / np.sqrt(noise),
        log_evidence,
    )
