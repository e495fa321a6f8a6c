"""Candidates that the outcome of all arms together points to.

A modifier changes the outcome of the treated, so it echoes in the pooled outcome: in the same
patients, with the same sign, and at a known size. Each pattern in the pooled outcome is either such
an echo or plain prognosis, and only the contrast between arms can tell which. That contrast is
uncorrelated with the pooled outcome, so the same candidates serve the trial and every resample.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from trialsift.core.arrays import Floats, Mask
from trialsift.effects.design import standardized
from trialsift.effects.endpoint import Endpoint
from trialsift.effects.precision import reweighted
from trialsift.effects.scores import Scores
from trialsift.evidence.candidates import Candidate, Family, systematic_draws
from trialsift.evidence.expected import ExpectedFamily
from trialsift.evidence.posterior import fit_posterior
from trialsift.evidence.question import Question

NAME = "echoes"
# The most that echoes take of the searched families' prior. A modifier that harms some as much as
# it helps others has no echo, and keeps the rest.
_LARGEST_SHARE = 0.5
_MOST_PATTERNS = 7
# The chance that a pattern is real is one half at this log Bayes factor, where the search stops.
_EVEN_ODDS = -0.4
# Beyond this many standard errors a pattern is plain prognosis, or a modifier that needs no help.
_TOO_STRONG = 6.0
_LUCK = 0.9  # a pattern that was searched for looks a little larger than it is
_DRAWS, _DRAWN_VALUES = (16, 128), 2**22  # candidates are written out, so large trials keep fewer


@dataclass(frozen=True)
class Echoes:
    candidates: list[Candidate]
    #: They sum to the share of the searched families' prior that the echoes take.
    shares: Floats
    #: Each candidate's standardized contrast of the pooled outcome.
    contrasts: Floats

    def families(self, scores: Scores, treated: Mask, prior: float) -> list[Family]:
        """For one arm's `scores`. `treated` covers every arm but the control."""
        per_contrast = np.sqrt(scores.weight.sum() / scores.information.sum())
        per_contrast *= _LUCK / np.average(treated, weights=scores.information)
        is_rule = np.array([candidate.rule is not None for candidate in self.candidates])
        return [
            ExpectedFamily(
                NAME,
                prior * self.shares[kind].sum(),
                [self.candidates[position] for position in kind],
                self.shares[kind],
                per_contrast * self.contrasts[kind],
            )
            for kind in map(np.flatnonzero, (is_rule, ~is_rule))
            if len(kind)
        ]


def find_echoes(endpoint: Endpoint, question: Question, priors: Mapping[str, float]) -> Echoes:
    """Search the pooled outcome with the question's families, one pattern after another.

    `priors` holds the variables' relative weights; those that it leaves out have 1.
    """
    trial = endpoint.trial
    draws = int(np.clip(_DRAWN_VALUES // trial.n, *_DRAWS))
    candidates: list[Candidate] = []
    chances, contrasts, patterns = [], [], np.empty((trial.n, 0))
    for _ in range(_MOST_PATTERNS):
        scores = _pooled_scores(endpoint, question.scores, patterns)
        pooled = replace(question, arm=replace(question.arm, constant=scores))
        posterior = fit_posterior(pooled, scores.residual, draws // 2)
        candidates += posterior.candidates
        chances.append(posterior.probability * expit(posterior.log_evidence - _EVEN_ODDS))
        contrasts.append(posterior.contrasts)
        if posterior.log_evidence < _EVEN_ODDS:
            break
        patterns = np.hstack([patterns, standardized(posterior.fitted()[:, None].astype(float))])

    z = np.concatenate(contrasts)
    weights = np.concatenate(chances) / (1 + (z / _TOO_STRONG) ** 4)
    weights *= _favour(candidates, trial.covariate_names, priors)
    hits = systematic_draws(np.log(weights), draws)
    kept, counts = list(hits), np.array(list(hits.values()))
    share = _LARGEST_SHARE * min(weights.sum(), 1)
    return Echoes([candidates[position] for position in kept], share * counts / draws, z[kept])


def _pooled_scores(endpoint: Endpoint, tested: Scores, patterns: Floats) -> Scores:
    """What the arms' means and the `patterns` leave, as if every patient had been treated."""
    arm = endpoint.trial.arm
    fit = endpoint.fit(arm, patterns, np.full(patterns.shape[1], 0.5))
    fit = reweighted(fit, tested.precision, arm, patterns)
    residual = endpoint.direction * fit.residual
    if not endpoint.is_ratio:
        # A noisier arm must count for less, or its noise would be in both statistics.
        noise = tested.residual / endpoint.unit
        variance = np.bincount(arm, noise**2) / np.bincount(arm, tested.information)
        residual /= np.maximum(variance, 1e-12)[arm]
    return Scores(residual, fit.information, np.ones(len(arm)), endpoint.is_ratio)


def _favour(
    candidates: Sequence[Candidate], names: Sequence[str], priors: Mapping[str, float]
) -> Floats:
    """At most one: a pattern stays as unlikely as the weights of its variables make it."""
    usual = np.mean([priors.get(name, 1.0) for name in names])
    products = [np.prod([priors.get(n, 1.0) / usual for n in c.variables]) for c in candidates]
    return np.minimum(products, 1)
