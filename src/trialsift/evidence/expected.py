"""A listed family in which each candidate comes with the contrast that it should show."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from trialsift.core.arrays import Floats
from trialsift.evidence.candidates import Candidate, Scan, Weighed, log_sum_exp
from trialsift.evidence.listed import ListedFamily

# The prior variance around the expected contrast, relative to that of an ordinary candidate.
_SPREAD = 1 / 6


class ExpectedFamily(ListedFamily):
    """`expected` holds each candidate's standardized contrast, were it the true modifier."""

    def __init__(
        self,
        name: str,
        prior: float,
        candidates: Sequence[Candidate],
        weights: Floats,
        expected: Floats,
    ) -> None:
        super().__init__(name, prior, candidates, weights=weights)
        self._expected = expected[:, None]
        by_variables = defaultdict(list)
        for position, candidate in enumerate(candidates):
            by_variables[frozenset(candidate.variables)].append(position)
        self._groups = list(by_variables.values())

    def log_weights(self, scan: Scan) -> Floats:
        if scan.one_sided:
            return super().log_weights(scan)
        z, variance = np.sqrt(scan.gain) * self.contrasts(scan), scan.prior_variance * _SPREAD
        miss = (z - self._expected) ** 2 / (1 + variance)
        return (z**2 - miss - np.log1p(variance)) / 2 + self._log_priors

    def weigh(self, scan: Scan) -> Weighed:
        """As in the grid, evidence picks the variables first and the cut-offs second."""
        weights = self.log_weights(scan)
        masses = np.array([log_sum_exp(weights[group]) for group in self._groups])

        def lead(resample: int) -> Candidate:
            group = self._groups[masses[:, resample].argmax()]
            return self.candidates[group[weights[group, resample].argmax()]]

        return Weighed(log_sum_exp(masses), masses.max(axis=0), lead)
