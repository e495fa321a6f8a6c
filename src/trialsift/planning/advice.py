"""Which design the evidence supports, and the sentences that say so."""

from collections.abc import Mapping

from trialsift.effects.records import Effect
from trialsift.planning.basis import Basis
from trialsift.planning.record import DesignName, Option, Proposal, Settings
from trialsift.report.design_wording import chance, obstacle
from trialsift.report.wording import is_shaky

_TRIALS = {
    "all_comers": "an all-comers trial of {n:,} patients",
    "enriched": "an enriched trial of {n:,} patients ({screened:,} screened)",
    "both": "a trial of {n:,} patients that tests both everyone and the subgroup",
    "adaptive": "an adaptive trial of up to {n:,} patients that starts with everyone",
}


def advise(
    basis: Basis, designs: Mapping[DesignName, Option], settings: Settings
) -> tuple[DesignName | None, list[str]]:
    opening, order = _reading(basis)
    for name in order:
        if proposal := designs[name].proposal:
            return name, [*opening, *_recommendation(name, proposal)]
    if not order:
        return None, [*opening, "No trial is recommended: overall, the treatment did harm."]
    first = next(name for name in order if designs[name].obstacle != "needs_private")
    reason = obstacle(first, designs[first].obstacle, settings.model_dump())
    return None, [*opening, f"No trial is recommended. {reason}"]


def _reading(basis: Basis) -> tuple[list[str], list[DesignName]]:
    """What the evidence says about enrichment, and the designs that it allows, the best first."""
    group = basis.group
    where = f"{group.name} ({basis.words.rule(dict(group))})"
    harms = _clear_sign(basis, basis.comparison.overall) < 0
    everyone: list[DesignName] = [] if harms else ["all_comers"]
    refusal = "The data do not support enrichment."
    if basis.verdict == "no_evidence":
        return [
            refusal,
            f"There is no evidence that the effect in {where} differs from that in other "
            "patients. The designs that rest on it are shown for comparison only.",
        ], everyone
    if basis.benefit(group.naive.estimate) <= basis.benefit(
        (group.rest or basis.comparison.overall).estimate
    ):
        return [refusal, f"Patients in {where} did no better than the others."], everyone
    if group.direction == "harm":
        return [refusal, f"Even in {where}, the corrected effect favours control."], everyone

    rest = _clear_sign(basis, group.rest)
    if group.supported and rest > 0:
        return [
            "The effect differs, but there is no reason to leave patients out.",
            f"The benefit is larger in {where}, and the other patients benefit too.",
        ], ["both", "all_comers", "enriched"]
    if group.supported and rest == 0 and is_shaky(dict(group)):
        return [
            "The effect differs, but it is too early to leave patients out.",
            f"Patients in {where} benefit, but the rule is uncertain (stability "
            f"{group.stability:.0%}), and an enriched trial would stake everything on it.",
        ], ["adaptive", "both", "enriched"]
    if group.supported:
        return [
            "The data support enrichment.",
            f"Patients in {where} benefit more than the others, after correction for the search.",
        ], ["enriched"]
    opening = "The data do not yet justify an enriched trial."
    if basis.verdict == "suggestive":
        reason = f"There is a hint, not proof, of a larger benefit in {where}."
    else:
        reason = f"The effect differs between patients, but a benefit in {where} is not shown."
        if rest < 0:
            return [
                "Only an enriched trial can be defended, and it is a gamble.",
                f"{reason} The other patients did worse on treatment.",
            ], ["enriched"]
    return [opening, reason], [] if harms else ["adaptive", "both", "all_comers"]


def _clear_sign(basis: Basis, effect: Effect | None) -> int:
    """1 for an interval that shows benefit, -1 for harm, and otherwise 0."""
    if effect is None:
        return 0
    low, high = sorted(map(basis.benefit, (effect.low, effect.high)))
    return int(low > 0) - int(high < 0)


def _recommendation(name: DesignName, proposal: Proposal) -> list[str]:
    trial = _TRIALS[name].format(n=proposal.randomized, screened=proposal.screened)
    sentences = [
        f"The design that fits the evidence is {trial}.",
        f"It has {chance(proposal.power)} power if the estimates are right. Allowing for their "
        f"uncertainty, its chance of success (assurance) is {chance(proposal.assurance)}.",
    ]
    return sentences + ["It is more likely to fail than to succeed."] * (proposal.assurance < 0.5)
