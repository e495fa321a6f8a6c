"""The contract between the methods, which propose, and the engine, which judges.

A method offers a `Family` of candidates. It may look at covariates and at anything learned outside
this trial. Whatever it does with this trial's outcomes, it must do inside `Family.weigh`, to every
resample alike. The trial itself is weighed as a scan of one resample.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb
from typing import Protocol

import numpy as np

from trialsift.core.arrays import Floats, Mask
from trialsift.trial.rules import Rule


@dataclass(frozen=True, eq=False)
class Candidate:
    """One way in which the effect might vary."""

    method: str
    variables: tuple[str, ...]
    #: Directions x patients. A subgroup has one row of true and false; a ridge has many rows,
    #: uncorrelated with each other.
    columns: Floats | Mask
    #: Selects the same patients as `columns`, for a subgroup.
    rule: Rule | None = None
    #: Each direction's prior variance, relative to that of a single-direction candidate.
    spread: Floats | float = 1.0
    #: Whether patients with no value belong to neither side, as a clustering's outliers do.
    leaves_out_missing: bool = False

    @property
    def members(self) -> Mask:
        return self.columns[0].astype(bool, copy=False)


@dataclass(frozen=True)
class Scan:
    """Resamples of the scores, and how a candidate's contrast of them becomes a Bayes factor."""

    #: Resamples x patients, in single precision.
    scores: Floats
    #: Of each score. They average one in every resample.
    variances: Floats
    #: Measures x patients. The first is the information that candidates are centred with.
    measures: Floats
    #: A searched rule must hold at least this much of each measure, and so must its complement.
    minimum: Floats
    #: The prior variance of a standardized contrast.
    prior_variance: float
    #: False: does the effect differ? Each resample's scores then sum to zero.
    #: True: does a subgroup or its complement benefit? Only subgroups can answer that.
    one_sided: bool = False
    #: Multiplies every squared contrast.
    gain: float = 1.0
    #: Whether it serves to pick and correct subgroups, and not to test.
    to_report: bool = False
    #: For such a scan: the scores with the arm's sign taken off, which measure the outlook.
    pooled: Floats | None = None

    def log_bayes_factor(self, z_squared: Floats | float, spread: Floats | float = 1.0) -> Floats:
        variance = self.prior_variance * spread
        return (self.gain * z_squared * variance / (1 + variance) - np.log1p(variance)) / 2


@dataclass(frozen=True)
class Weighed:
    """A family's evidence in each resample of a scan. Priors sum to one within the family."""

    #: The log of the prior-weighted sum of Bayes factors.
    log_evidence: Floats
    #: The part of it behind the family's best candidate; minus infinity where it has none.
    log_lead: Floats
    #: That candidate, for a given resample.
    lead: Callable[[int], Candidate]


class Family(Protocol):
    #: The family's weight relative to the others.
    prior: float

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int:
        """How many candidates it holds."""

    @property
    def of_subgroups(self) -> bool:
        """Whether its candidates have rules. Only such a family gets one-sided scans."""

    def weigh(self, scan: Scan) -> Weighed: ...

    def sample(self, scan: Scan, draws: int) -> list[tuple[Candidate, float]]:
        """Candidates that stand for the family's posterior in the scan's first resample.

        Their weights sum to one. Equal input gives an equal sample.
        """


def log_sum_exp(values: Floats) -> Floats:
    """Over the first axis; several times faster than SciPy's in single precision."""
    peak = np.maximum(values.max(axis=0), -1e30)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - peak).sum(axis=0)) + peak


def tilts(weights: Floats, depth: int = 1) -> Floats:
    """Per variable: summed over a set of `depth`, the log of its prior over an even one.

    A set's prior is in proportion to the product of its variables' weights.
    """
    weights = weights / weights.mean()
    ending_at = weights
    for _ in range(depth - 1):
        ending_at = weights * np.r_[0, np.cumsum(ending_at)[:-1]]
    mean_product = ending_at.sum() / comb(len(weights), depth)
    return (np.log(weights) - np.log(mean_product) / depth).astype(np.float32)


def systematic_draws(log_weights: Floats, draws: int, offset: float = 0.5) -> dict[int, int]:
    """How often each position is hit by evenly spaced draws in proportion to its weight."""
    cumulative = np.cumsum(np.exp(log_weights.astype(float) - log_weights.max()))
    hits = np.searchsorted(cumulative, (np.arange(draws) + offset) / draws * cumulative[-1])
    positions, counts = np.unique(hits, return_counts=True)
    return dict(zip(positions.tolist(), counts.tolist(), strict=True))
