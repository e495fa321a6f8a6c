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
from trialsift.evidence.candidates import Candidate
from trialsift.evidence.correction import Corrected, correct
from trialsift.evidence.listed import ListedFamily
from trialsift.evidence.posterior import Posterior, fit_posterior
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
    picks: Mask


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


def find_signals(
    question: Question,
    endpoint: Endpoint,
    calibration: Calibration,
    p: float,
    alpha: float,
    seed: int,
) -> list[Signal]:
    """The best subgroup; then others, while what is left unexplained still beats chance."""
    scores, signals = question.scores, []
    residual = scores.residual
    while True:
        posterior = fit_posterior(question, residual)
        lead = _lead(question, endpoint, residual, posterior)
        picks = repeat_picks(question, residual, stream(seed, "stability", len(signals)))
        signals.append(Signal(lead, p, posterior, picks))
        if p > alpha or len(signals) == _MOST_SIGNALS:
            return signals
        residual = residual - scores.information * scores.centred_arm * posterior.fitted()
        p = max(p, calibration.p(question.statistic(residual=residual)[0]))
        if p > alpha:
            return signals


def list_findings(
    question: Question,
    endpoint: Endpoint,
    calibration: Calibration,
    signals: Sequence[Signal],
    alpha: float,
) -> list[Finding]:
    """Each signal's better side, its other side if that is harmed, then the declared subgroups."""
    arm, incomplete = question.arm, {c.name for c in endpoint.trial.baseline if c.missing.any()}
    findings: list[Finding] = []

    def judge(
        candidate: Candidate, p: float, signal: Signal, posteriors: list[Posterior]
    ) -> Finding:
        members = candidate.members
        naive = endpoint.compare(members & arm.treated, members & arm.control)
        if naive is None or candidate.rule is None:
            raise InputError(
                f"The effect where {candidate.rule} cannot be estimated: those patients have "
                "too few events, or too few are in one arm. Widen or drop that hypothesis."
            )
        corrected = correct(endpoint, arm, posteriors, members, naive)
        supported = p <= alpha and corrected.excludes_zero
        return Finding(
            candidate,
            candidate.rule,
            p,
            naive,
            corrected,
            stability(members, signal.picks),
            supported,
        )

    def is_new(candidate: Candidate) -> bool:
        return not any((f.candidate.members == candidate.members).all() for f in findings)

    def shared(signal: Signal) -> list[Posterior]:
        return [signal.posterior, *(s.posterior for s in signals if s is not signal)]

    declared = [
        (family, i, candidate)
        for family in question.families
        if isinstance(family, ListedFamily)
        for i, candidate in enumerate(family.candidates)
        if candidate.rule is not None
    ]
    for signal in signals:
        sides = [signal.lead, _complement(signal.lead, incomplete)]
        if signal.posterior.probability @ signal.posterior.deviation(sides[0].members)[0] < 0:
            sides.reverse()
        for side in sides:
            if not (is_new(side) and _estimable(question, endpoint, side.members)):
                continue
            # The user's own wording is kept for a subgroup that the user declared.
            named = next((c for *_, c in declared if (c.members == side.members).all()), side)
            finding = judge(named, signal.p, signal, shared(signal))
            harmed = endpoint.direction * finding.corrected.value < 0 and signal.p <= SUGGESTIVE
            if side is sides[0] or harmed or named is not side or not findings:
                findings.append(finding)

    observed = question.scan()
    for family, i, candidate in declared:
        if not is_new(candidate):
            continue
        twins = [s for s in signals if _same_split(s.lead.members, candidate.members)]
        log_prior = question.log_priors[list(question.families).index(family)]
        p = calibration.p(family.log_weights(observed)[i, 0] + log_prior)
        if twins:
            findings.append(judge(candidate, min(p, twins[0].p), twins[0], shared(twins[0])))
        else:
            # The search did not choose it, so only the choice among its own family is paid for.
            own = fit_posterior(replace(question, families=[family]), question.scores.residual)
            findings.append(judge(candidate, p, signals[0], [own]))
    return findings


def _same_split(first: Mask, second: Mask) -> bool:
    return bool(abs(correlations(first, second[None])[0]) >= SAME_SPLIT)


def _estimable(question: Question, endpoint: Endpoint, members: Mask) -> bool:
    arm = question.arm
    return endpoint.compare(members & arm.treated, members & arm.control) is not None


def _complement(candidate: Candidate, incomplete: set[str]) -> Candidate:
    rule = candidate.rule and everyone_else(candidate.rule, incomplete)
    return replace(candidate, columns=~candidate.members[None], rule=rule)


def _lead(
    question: Question, endpoint: Endpoint, residual: Floats, posterior: Posterior
) -> Candidate:
    """The best rule with an estimable effect on both sides; failing that, on one."""
    scan = question.scan(residual=residual, to_report=True)
    weighed = question.weigh(scan)
    options = [weighed.lead(0)] if np.isfinite(weighed.log_lead[0]) else []
    options += [posterior.candidates[i] for i in np.argsort(-posterior.probability, kind="stable")]
    for enough in (all, any):
        for option in options:
            sides = (option.members, ~option.members)
            if option.rule and enough(_estimable(question, endpoint, side) for side in sides):
                return option
    raise no_rule_error(question.min_size)


def no_rule_error(min_size: int) -> InputError:
    return InputError(
        f"No covariate splits this trial into two groups of at least {min_size} patients with "
        "both arms and enough events in each. Add covariates, or lower `min_size`."
    )
