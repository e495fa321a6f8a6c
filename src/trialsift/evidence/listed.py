"""A family whose candidates are few enough to write down: slopes, scores, declared subgroups."""

from collections.abc import Sequence

import numpy as np

from trialsift.core.arrays import Floats
from trialsift.evidence.candidates import (
    Candidate,
    Scan,
    Weighed,
    log_sum_exp,
    systematic_draws,
    tilts,
)

_TINY = 1e-12


class ListedFamily:
    """Candidates that are all subgroups, or none. Their priors are equal, or follow `weights`.

    Subgroups that are `declared` are reported whatever the evidence for them.
    """

    def __init__(
        self,
        name: str,
        prior: float,
        candidates: Sequence[Candidate],
        declared: bool = False,
        weights: Floats | None = None,
    ) -> None:
        self.declared = declared
        self.name, self.prior, self.candidates = name, prior, list(candidates)
        self.size = len(self.candidates)
        tilt = tilts(np.ones(self.size) if weights is None else weights)
        self._log_priors = tilt[:, None] - np.log(self.size)
        self._columns = np.vstack([c.columns for c in candidates]).astype(np.float32)
        sizes = [len(c.columns) for c in candidates]
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._spread = np.concatenate(
            [np.broadcast_to(c.spread, len(c.columns)) for c in candidates]
        )
        self.of_subgroups = all(c.rule is not None for c in candidates)

    def contrasts(self, scan: Scan) -> Floats:
        """Directions x resamples: how many standard errors the scores rise along each."""
        share = (scan.measures[0] / scan.measures[0].sum()).astype(np.float32)
        centred = self._columns - (self._columns @ share)[:, None]
        return centred @ scan.scores.T / np.sqrt(centred**2 @ scan.variances.T + _TINY)

    def log_weights(self, scan: Scan) -> Floats:
        """Candidates x resamples: the log of prior times Bayes factor."""
        scores, variances = scan.scores.T, scan.variances.T
        if scan.one_sided:
            z_squared = np.maximum(
                *(
                    np.maximum(side @ scores, 0) ** 2 / (side @ variances + _TINY)
                    for side in (self._columns, 1 - self._columns)
                )
            )
        else:
            z_squared = self.contrasts(scan) ** 2
        log_factors = scan.log_bayes_factor(z_squared, self._spread[:, None])
        if len(log_factors) > self.size:
            log_factors = np.add.reduceat(log_factors, self._starts)
        return log_factors + self._log_priors

    def weigh(self, scan: Scan) -> Weighed:
        weights = self.log_weights(scan)
        return Weighed(
            log_sum_exp(weights),
            weights.max(axis=0),
            lambda resample: self.candidates[weights[:, resample].argmax()],
        )

    def sample(self, scan: Scan, draws: int) -> list[tuple[Candidate, float]]:
        hits = systematic_draws(self.log_weights(scan)[:, 0], draws)
        return [(self.candidates[i], count / draws) for i, count in hits.items()]
