"""From one arm's evidence to the subgroups that are reported, each with its corrected effect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialsift.core.arrays import Floats, Mask
from trialsift.core.errors import InputError
from trialsift.core.seeds import stream
from trialsift.effects.endpoint import Endpoint
from trialsift.effects.estimate import Estimate
from trialsift.evidence.calibration import Calibration
from trialsift.evidence.candidates import Candidate, Family
from trialsift.evidence.correction import Corrected, correct
from trialsift.evidence.listed import ListedFamily
from trialsift.evidence.picking import best_subgroup
from trialsift.evidence.posterior import Posterior, fit_posterior, resized
from trialsift.evidence.question import Question
from trialsift.evidence.stability import SAME_SPLIT, correlations, repeat_picks, stability
from trialsift.evidence.verdict import SUGGESTIVE
from trialsift.trial.rules import Rule, everyone_else

_MOST_SIGNALS = 3


@dataclass(frozen=True)
class Signal:
    """One source of variation in the effect, and the subgroup that best describes it."""

    lead: Candidate
    p: float
    posterior: Posterior
    #: Repeats x patients: what the search picks when it is repeated.
    picks: Floats


@dataclass(frozen=True)
class Finding:
    candidate: Candidate
    rule: Rule
    #: The search-adjusted p-value for "the effect here differs from that in the rest".
    p: float
    naive: Estimate
    corrected: Corrected
    stability: float
    supported: bool


@dataclass(frozen=True)
class Judge:
    """Turns one arm's calibrated evidence into findings."""

    question: Question
    endpoint: Endpoint
    overall: Estimate
    calibration: Calibration
    alpha: float

    def signals(self, p: float, seed: int) -> list[Signal]:
        """The best subgroup; then others, while what is left unexplained still beats chance."""
        question, scores = self.question, self.question.scores
        # Precision weights find a subgroup, but would give it the effect of its quietest patients.
        plain = replace(question, arm=replace(question.arm, constant=scores.unweighted()))
        signals: list[Signal] = []
        residual, plain_residual = scores.residual, plain.scores.residual
        while not signals or p <= self.alpha:
            posterior = fit_posterior(question, residual)
            sizes = resized(posterior, plain, plain_residual) if scores.is_weighted else posterior
            picks = repeat_picks(question, residual, stream(seed, "stability", len(signals)))
            signals.append(Signal(self._lead(residual, posterior), p, sizes, picks))
            if p > self.alpha or len(signals) == _MOST_SIGNALS:
                break
            residual = residual - scores.shift(posterior.fitted())
            plain_residual = plain_residual - plain.scores.shift(sizes.fitted())
            p = max(p, self.calibration.p(question.statistic(residual=residual)[0]))
        return signals

    def findings(self, signals: Sequence[Signal]) -> list[Finding]:
        """Each signal's better side, its other side if harmed, then the declared subgroups."""
        findings: list[Finding] = []
        declared = self._declared()

        def is_new(candidate: Candidate) -> bool:
            return not any(_is_same(finding.candidate, candidate) for finding in findings)

        for signal in signals:
            for i, side in enumerate(self._sides(signal)):
                if not is_new(side):
                    continue
                # The user's own wording is kept for a subgroup that the user declared.
                named = next((c for c, *_ in declared if _is_same(c, side)), side)
                finding = self._finding(named, signal.p, signal, _led_by(signal, signals))
                if finding.supported and signal is not signals[0] and named is side:
                    stands = self._stands_alone(finding, findings, _led_by(signal, signals))
                    finding = replace(finding, supported=stands)
                harmed = self.endpoint.direction * finding.corrected.value < 0
                if i == 0 or (harmed and signal.p <= SUGGESTIVE) or named is not side:
                    findings.append(finding)

        for candidate, family, p in declared:
            if not is_new(candidate):
                continue
            twin = next((s for s in signals if _is_same_split(s.lead, candidate)), None)
            if twin:
                posteriors = _led_by(twin, signals)
                findings.append(self._finding(candidate, min(p, twin.p), twin, posteriors))
            else:
                # The search did not choose it, so only the choice within its family is paid for.
                alone = replace(self.question, families=[family])
                posteriors = [fit_posterior(alone, alone.scores.residual)]
                findings.append(self._finding(candidate, p, signals[0], posteriors))
        return findings

    def corrected(self, members: Mask, signals: Sequence[Signal]) -> Corrected | None:
        """The effect in any patients, under the model average; None if it cannot be estimated."""
        if (naive := self._naive(members)) is None:
            return None
        posteriors = [signal.posterior for signal in signals]
        return correct(self.endpoint, self.question.arm, posteriors, members, naive, self.overall)

    def family_p(self, name: str) -> float | None:
        """The search-adjusted p-value that the named families' own share of the evidence earns."""
        question, scan = self.question, self.question.scan()
        shares = [
            family.weigh(scan).log_evidence[0] + log_prior
            for family, log_prior in zip(question.families, question.log_priors, strict=True)
            if family.name == name
        ]
        return self.calibration.p(np.logaddexp.reduce(shares)) if shares else None

    def _stands_alone(
        self, finding: Finding, earlier: Sequence[Finding], posteriors: Sequence[Posterior]
    ) -> bool:
        """Whether the effect holds in the patients whom no earlier subgroup has called.

        Any split inherits an effect from the responders that it happens to contain.
        """
        added, sign = finding.candidate.members, np.sign(finding.corrected.value)
        for other in earlier:
            if other.supported and np.sign(other.corrected.value) == sign:
                added = added & ~other.candidate.members
        if not added.any():
            return True
        if (naive := self._naive(added)) is None or sign * naive.value <= naive.margin:
            return False
        there = correct(self.endpoint, self.question.arm, posteriors, added, naive, self.overall)
        return there.excludes_zero and bool(np.sign(there.value) == sign)

    def _declared(self) -> list[tuple[Candidate, Family, float]]:
        """Listed subgroups, each with the p-value that its own share of the evidence earns."""
        question, scan = self.question, self.question.scan()
        return [
            (candidate, family, self.calibration.p(weight + log_prior))
            for family, log_prior in zip(question.families, question.log_priors, strict=True)
            if isinstance(family, ListedFamily) and family.declared
            for candidate, (weight,) in zip(
                family.candidates, family.log_weights(scan), strict=True
            )
        ]

    def _finding(
        self, candidate: Candidate, p: float, signal: Signal, posteriors: Sequence[Posterior]
    ) -> Finding:
        members, rule = candidate.members, candidate.rule
        if (naive := self._naive(members)) is None or rule is None:
            raise InputError(
                f"The effect where {rule} cannot be estimated: those patients have too few "
                "events, or too few are in one arm. Widen or drop that hypothesis."
            )
        corrected = correct(
            self.endpoint, self.question.arm, posteriors, members, naive, self.overall
        )
        supported = p <= self.alpha and corrected.excludes_zero
        steadiness = stability(members, signal.picks)
        return Finding(candidate, rule, p, naive, corrected, steadiness, supported)

    def _naive(self, members: Mask) -> Estimate | None:
        arm = self.question.arm
        return self.endpoint.compare(members & arm.treated, members & arm.control)

    def _sides(self, signal: Signal) -> list[Candidate]:
        """The lead and its complement, the better first; only those that can be estimated."""
        lead, posterior = signal.lead, signal.posterior
        lookup, others = self.endpoint.trial.column, ~lead.members
        rule = lead.rule and everyone_else(lead.rule, lookup)
        if lead.rule and lead.leaves_out_missing:
            rule = lead.rule.negated()
            others = rule.select(lookup)
        sides = [lead, replace(lead, columns=others[None], rule=rule)]
        if posterior.probability @ posterior.deviation(lead.members)[0] < 0:
            sides.reverse()
        return [side for side in sides if self._naive(side.members)]

    def _lead(self, residual: Floats, posterior: Posterior) -> Candidate:
        """The best rule with an estimable effect on both sides; failing that, on one."""
        best = best_subgroup(self.question.about_subgroups(), residual, posterior)
        others = [
            posterior.candidates[i] for i in np.argsort(-posterior.probability, kind="stable")
        ]
        for enough in (all, any):
            for option in (best, *others):
                if option.rule and enough(map(self._naive, (option.members, ~option.members))):
                    return option
        raise _no_rule_error(self.question)


def require_a_rule(question: Question) -> None:
    if not np.isfinite(question.weigh(question.scan(to_report=True)).log_lead[0]):
        raise _no_rule_error(question)


def _no_rule_error(question: Question) -> InputError:
    return InputError(
        f"No covariate splits this trial into two groups of at least {question.min_size} patients "
        "with both arms and enough events in each. Add covariates, or lower `min_size`."
    )


def _led_by(signal: Signal, signals: Sequence[Signal]) -> list[Posterior]:
    return [signal.posterior, *(other.posterior for other in signals if other is not signal)]


def _is_same(first: Candidate, second: Candidate) -> bool:
    return bool((first.members == second.members).all())


def _is_same_split(first: Candidate, second: Candidate) -> bool:
    return bool(abs(correlations(first.members, second.members[None])[0]) >= SAME_SPLIT)
