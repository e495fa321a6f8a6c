"""One arm's scores and the families that are weighed against them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialsift.core.arrays import Floats, Ints
from trialsift.effects.scores import ArmScores, Scores
from trialsift.evidence.candidates import Candidate, Family, Scan, Weighed

#: The prior variance of a standardized contrast when testing, and when estimating.
TESTING_VARIANCE = 9.0
ESTIMATING_VARIANCE = 25.0

# Each side of a searched rule should expect this many patients, and this much information (about
# as many events), in the smaller arm and the comparison respectively.
_EXPECTED_PER_SIDE = 5
_SMALLEST_SHARE = 0.05
_ALWAYS_ENOUGH = 250
_LARGEST_MINIMUM = 0.25
_FEWEST_TO_REPORT = 2
# "Everyone benefits" against "some subgroup does".
_PRIOR_ON_EVERYONE = 0.3
_CACHE_FLOATS = 2**21


@dataclass(frozen=True)
class Question:
    """Does the effect differ (or with `one_sided`, does anyone benefit) in this arm?"""

    arm: ArmScores
    families: Sequence[Family]
    min_size: int
    one_sided: bool = False

    @property
    def scores(self) -> Scores:
        return self.arm.no_effect if self.one_sided else self.arm.constant

    def columns(self, orders: Ints, residual: Floats | None = None) -> Floats:
        """Patients x resamples: the scores when the centred arm is read in each of `orders`."""
        residual = self.scores.residual if residual is None else residual
        centred = self.scores.centred_arm.astype(np.float32).take(orders)
        columns = centred * (residual / self.scores.residual.std()).astype(np.float32)[:, None]
        return columns if self.one_sided else self.without_constant(columns, centred)

    def observed(self, residual: Floats | None = None) -> Floats:
        return self.columns(np.arange(len(self.arm.treated))[:, None], residual)

    def without_constant(self, columns: Floats, centred_arm: Floats) -> Floats:
        """Refit the constant effect in each column, which centres every candidate at once."""
        weight = centred_arm**2 * self.scores.information.astype(np.float32)[:, None]
        return columns - weight * (columns.sum(axis=0) / weight.sum(axis=0))

    def scan(
        self,
        columns: Floats,
        prior_variance: float = TESTING_VARIANCE,
        to_report: bool = False,
        gain: float = 1.0,
    ) -> Scan:
        """A test must not depend on who got which arm; a rule `to_report` needs both arms."""
        information, n = self.scores.information, len(columns)
        compared = (self.arm.treated | self.arm.control).mean()
        least = min(_EXPECTED_PER_SIDE / compared, _LARGEST_MINIMUM * information.sum())
        measures, minimum = [information, np.ones(n)], [least, self.min_size - 0.5]
        if to_report:
            measures += [self.arm.treated, self.arm.control]
            minimum += [_FEWEST_TO_REPORT - 0.5] * 2
        size = np.sqrt(np.einsum("ij,ij->j", columns, columns) / n)
        return Scan(
            (columns / np.maximum(size, 1e-30)).astype(np.float32, copy=False),
            np.column_stack(measures),
            np.array(minimum),
            prior_variance,
            self.one_sided,
            gain,
        )

    @property
    def log_priors(self) -> Floats:
        priors = np.array([family.prior for family in self.families])
        return np.log(priors / priors.sum())

    def weigh(self, scan: Scan) -> Weighed:
        """All families as one."""
        weighed = [family.weigh(scan) for family in self.families]
        leads = np.array([w.log_lead for w in weighed]) + self.log_priors[:, None]
        evidence = np.array([w.log_evidence for w in weighed]) + self.log_priors[:, None]

        def lead(column: int) -> Candidate:
            return weighed[leads[:, column].argmax()].lead(column)

        return Weighed(np.logaddexp.reduce(evidence), leads.max(axis=0), lead)

    def statistic(self, columns: Floats) -> Floats:
        """For each column, the log of the prior-weighted average Bayes factor."""
        scan = self.scan(columns)
        evidence = self.weigh(scan).log_evidence
        if not self.one_sided:
            return evidence
        z_squared = np.maximum(scan.scores.sum(axis=0), 0) ** 2 / len(columns)
        shrink = TESTING_VARIANCE / (1 + TESTING_VARIANCE)
        everyone = (shrink * z_squared + np.log(1 - shrink)) / 2
        return np.logaddexp(
            everyone + np.log(_PRIOR_ON_EVERYONE), evidence + np.log(1 - _PRIOR_ON_EVERYONE)
        )


def default_min_size(arms: Sequence[ArmScores]) -> int:
    """The fewest patients, over all arms, on each side of a searched rule."""
    n = len(arms[0].treated)
    smallest_arm = min(min(arm.treated.sum(), arm.control.sum()) for arm in arms)
    wanted = max(_EXPECTED_PER_SIDE * n / smallest_arm, min(_SMALLEST_SHARE * n, _ALWAYS_ENOUGH))
    return int(min(wanted, _LARGEST_MINIMUM * n))


def batch_width(n: int) -> int:
    """How many columns to scan at once, so that they stay in the processor's cache."""
    return int(np.clip(2 ** np.floor(np.log2(_CACHE_FLOATS / n)), 64, 256))
