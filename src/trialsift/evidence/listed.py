"""A family whose candidates are few enough to write down: slopes, scores, declared subgroups."""

from collections.abc import Sequence

import numpy as np

from trialsift.core.arrays import Floats
from trialsift.evidence.candidates import Candidate, Scan, Weighed, systematic_draws

_TINY = 1e-12


class ListedFamily:
    """Candidates with equal prior weight."""

    def __init__(self, name: str, prior: float, candidates: Sequence[Candidate]) -> None:
        self.name, self.prior, self.candidates = name, prior, list(candidates)
        self.size = len(self.candidates)
        self._columns = np.vstack([c.columns for c in candidates]).astype(np.float32)
        sizes = [len(c.columns) for c in candidates]
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._spread = np.concatenate(
            [np.broadcast_to(c.spread, len(c.columns)) for c in candidates]
        )
        self._is_subgroup = np.array([c.rule is not None for c in candidates])

    def log_weights(self, scan: Scan) -> Floats:
        """Candidates x columns: the log of prior times Bayes factor."""
        scores, squares = scan.scores, scan.scores**2
        if scan.one_sided:
            if not self._is_subgroup.any():
                return np.full((self.size, scan.width), -np.inf)
            z_squared = np.maximum(
                *(
                    np.maximum(side @ scores, 0) ** 2 / (side @ squares + _TINY)
                    for side in (self._columns, 1 - self._columns)
                )
            )
        else:
            means = np.average(self._columns, axis=1, weights=scan.measures[:, 0])
            centred = self._columns - means[:, None].astype(np.float32)
            z_squared = (centred @ scores) ** 2 / (centred**2 @ squares + _TINY)
        variance = (scan.prior_variance * self._spread)[:, None]
        log_factors = (scan.gain * z_squared * variance / (1 + variance) - np.log1p(variance)) / 2
        weights = np.add.reduceat(log_factors, self._starts) - np.log(self.size)
        return np.where(self._is_subgroup[:, None] | (not scan.one_sided), weights, -np.inf)

    def weigh(self, scan: Scan) -> Weighed:
        weights = self.log_weights(scan)
        subgroups = np.where(self._is_subgroup[:, None], weights, -np.inf)
        return Weighed(
            np.logaddexp.reduce(weights),
            subgroups.max(axis=0),
            lambda column: self.candidates[subgroups[:, column].argmax()],
        )

    def sample(self, scan: Scan, draws: int) -> list[tuple[Candidate, float]]:
        hits = systematic_draws(self.log_weights(scan)[:, 0], draws)
        return [(self.candidates[i], count / draws) for i, count in hits.items()]
