"""What an outside index adds to a trial: columns, candidates and a section of the record."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trialsift.core.arrays import Floats
from trialsift.core.documents import document_bytes
from trialsift.core.errors import InputError
from trialsift.effects.concordance import auc, harrell_c
from trialsift.effects.design import standardized, tamed
from trialsift.effects.endpoint import Endpoint
from trialsift.effects.records import Interval
from trialsift.effects.survival import SurvivalEndpoint
from trialsift.evidence.candidates import Candidate, Scan
from trialsift.evidence.listed import ListedFamily
from trialsift.evidence.offers import ArmEvidence, Evidence, Offer
from trialsift.methods.prognostic.model import PrognosticModel
from trialsift.methods.prognostic.placing import INDEX, KEPT, STRATUM, Placing
from trialsift.methods.prognostic.records import STRATA, ArmEffects, Section, StratumEffect
from trialsift.methods.prognostic.summaries import by_group
from trialsift.methods.prognostic.transitions import describe_transitions, later_index
from trialsift.trial.columns import Column
from trialsift.trial.rules import OneOf
from trialsift.trial.trial import Trial

NAME = "prognostic"
# Together they weigh as much as the whole default search.
_STRATA_PRIOR, _SLOPE_PRIOR = 0.6, 0.4


@dataclass(frozen=True)
class OutsideIndex:
    model: PrognosticModel
    fingerprints: list[str]
    later: Mapping[str, str]

    @property
    def inputs(self) -> list[str]:
        return [profile.name for profile in self.model.columns]

    def offer(self, trial: Trial) -> Offer:
        model = self.model
        placing = Placing(
            model=model,
            index=trial.unused_name(INDEX),
            stratum=trial.unused_name(STRATUM),
            fingerprints=self.fingerprints,
        )
        patients = model.read(trial.table)
        index, stratum = placing.columns(patients)
        if len(index.distinct) < 2:
            raise InputError(
                "The prognostic index is missing or the same for every analysed patient. Check "
                f"that they have values for {', '.join(self.inputs)}."
            )
        placing.refuse_cohort(patients)
        later = later_index(model, trial, self.later) if self.later else None

        def describe(evidence: Evidence) -> Section:
            return Section(
                index=index.name,
                stratum=stratum.name,
                inputs=model.inputs,
                confounders=model.confounders,
                cohort_n=model.n,
                cohort_simulated=model.simulated,
                cohort_auc=model.validation.auc if model.validation else None,
                concordance=_concordance(index.values, evidence.endpoint),
                balance=by_group(index.values, trial.arm, trial.arms),
                effects=[_effects(arm, stratum) for arm in evidence.arms],
                transitions=None
                if later is None
                else describe_transitions(trial, index.values, later, self.later),
            )

        return Offer(
            families=_families(index, stratum),
            describe=describe,
            methods=(
                "The prognostic index was the scalar projection of an ensemble of generalized "
                f"matrix learning vector quantization models, trained on {model.n:,} "
                f"{'simulated ' * model.simulated}people outside the trial. Its strata (stable, "
                "below 0; slow, 0 to 1; rapid, above 1) and a linear trend in it were candidates, "
                "and it was added to the covariates of the search and of the prognostic model."
            ),
            columns=[index, stratum],
            searched=[index.name],
            indices=[index.name],
            files={KEPT: document_bytes(placing)},
        )


class _Strata(ListedFamily):
    """As for a searched rule, a stratum or its rest that is too small earns no weight."""

    def log_weights(self, scan: Scan) -> Floats:
        inside = self._columns @ scan.measures.T
        smaller = np.minimum(inside, scan.measures.sum(axis=1) - inside)
        large_enough = (smaller >= scan.minimum).all(axis=1)
        return np.where(large_enough[:, None], super().log_weights(scan), -np.inf)


def _families(index: Column, stratum: Column) -> list[ListedFamily]:
    slope = Candidate(NAME, (index.name,), standardized(tamed(index)[:, None]).T)
    strata = [
        Candidate(NAME, (stratum.name,), members[None], OneOf(stratum.name, (label,)))
        for code, label in enumerate(STRATA)
        if 0 < (members := stratum.values == code).sum() < len(members)
    ]
    families = [_Strata(NAME, _STRATA_PRIOR, strata)] if strata else []
    return [*families, *([ListedFamily(NAME, _SLOPE_PRIOR, [slope])] if len(slope.columns) else [])]


def _effects(evidence: ArmEvidence, stratum: Column) -> ArmEffects:
    arm = evidence.describer
    return ArmEffects(
        arm=arm.label,
        heterogeneity_p=evidence.judge.family_p(NAME),
        strata=[
            StratumEffect(
                stratum=label,
                n=arm.count(members),
                naive=arm.effect(members),
                corrected=evidence.corrected(members),
                by_arm=arm.by_arm(members),
            )
            for code, label in enumerate(STRATA)
            if arm.count(members := stratum.values == code)
        ],
    )


def _concordance(index: Floats, endpoint: Endpoint) -> Interval | None:
    rows = (endpoint.trial.arm == 0) & ~np.isnan(index)
    score, response = -endpoint.direction * index[rows], endpoint.response[rows]
    if isinstance(endpoint, SurvivalEndpoint):
        return harrell_c(score, endpoint.time[rows], response)
    return auc(score, response)
