"""The choice of the one subgroup that stands for the evidence."""

from dataclasses import replace

import numpy as np

from trialsift.core.arrays import Floats
from trialsift.evidence.candidates import Candidate
from trialsift.evidence.posterior import Posterior
from trialsift.evidence.question import Question

# The fitted variation is searched as if it stood this many standard errors out: enough to earn a
# second variable when one variable describes it poorly.
_SIGNAL = 5.0
_CLEARLY_BETTER = 1.1


def best_subgroup(question: Question, residual: Floats, posterior: Posterior) -> Candidate:
    """The rule with the most evidence, unless another describes the model average clearly better.

    That happens when the evidence lies in a trend, while the best rule owes its rank to chance.
    `question` holds the families of subgroups only.
    """
    scan = question.scan(residual=residual, to_report=True)
    weight, fitted = posterior.weight / posterior.weight.mean(), posterior.fitted().astype(float)
    fitted /= np.abs(fitted).max() or 1
    smooth = weight * fitted * _SIGNAL / np.sqrt(weight @ fitted**2 or 1)

    def expected_contrast(candidate: Candidate) -> float:
        share = np.average(candidate.members, weights=weight)
        return float(abs(smooth @ candidate.members) / np.sqrt(max(share * (1 - share), 1e-12)))

    strongest = question.weigh(scan).lead(0)
    nearest = question.weigh(replace(scan, scores=smooth.astype(np.float32)[None])).lead(0)
    is_better = expected_contrast(nearest) > _CLEARLY_BETTER * expected_contrast(strongest)
    return nearest if is_better else strongest
