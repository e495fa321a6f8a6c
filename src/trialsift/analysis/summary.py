"""From the engine's findings to the record: natural scales, counts and context."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from itertools import count

import numpy as np

import trialsift
from trialsift.analysis import record as rec
from trialsift.analysis.options import Options
from trialsift.core.arrays import Mask
from trialsift.effects.course import course
from trialsift.effects.endpoint import Endpoint
from trialsift.effects.records import Course, Describer
from trialsift.effects.repeated import RepeatedEndpoint
from trialsift.effects.scores import TrialScores
from trialsift.evidence.calibration import Calibration
from trialsift.evidence.detectable import POWER
from trialsift.evidence.findings import Finding, Signal
from trialsift.evidence.grid import GridFamily
from trialsift.evidence.offers import ArmEvidence
from trialsift.evidence.question import Question
from trialsift.evidence.verdict import verdict
from trialsift.methods.personas.stand_ins import stand_ins
from trialsift.trial.columns import cell_text
from trialsift.trial.outcomes import Continuous, Repeated, Survival
from trialsift.trial.table import as_list

_OUTLIER_SPREADS = 6  # robust standard deviations of the residuals
_HISTOGRAM_BINS = 40


class Summarizer:
    def __init__(
        self, endpoint: Endpoint, scores: TrialScores, rules: GridFamily, options: Options
    ) -> None:
        self.endpoint, self.scores, self.rules, self.options = endpoint, scores, rules, options
        self.trial = endpoint.trial
        self._numbers = count(1)

    def record(
        self,
        arms: Sequence[ArmEvidence],
        differs: Calibration,
        benefits: Calibration,
        sections: dict[rec.SectionName, rec.Section],
    ) -> rec.Record:
        trial, p = self.trial, min(differs.p_by_arm)
        return rec.Record(
            format=1,
            version=trialsift.__version__,
            seed=self.options.seed,
            input_hash=trial.data_hash,
            simulated=trial.simulated,
            n=trial.n,
            covariates=trial.covariate_names,
            heterogeneity_p=p,
            verdict=verdict(p, self.options.alpha),
            model=self.endpoint.model,
            comparisons=[self._comparison(i, arm, differs, benefits) for i, arm in enumerate(arms)],
            search=self._search(arms[0].judge.question, differs),
            left_out=[rec.LeftOut(**asdict(group)) for group in trial.left_out],
            notes=trial.remarks + self._outlier_notes(),
            settings=self._settings(),
            labels=trial.labels,
            value_labels={
                column.name: dict(zip(column.aliases, column.levels or (), strict=True))
                for column in trial.baseline
                if column.aliases
            },
            sections=sections,
        )

    def _comparison(
        self, index: int, evidence: ArmEvidence, differs: Calibration, benefits: Calibration
    ) -> rec.Comparison:
        arm = evidence.describer
        everyone = np.ones(self.trial.n, bool)
        detectable = None
        if found := evidence.detectable:
            contrast = arm.natural(found.difference)
            detectable = rec.Detectable(contrast=contrast, share=found.share, power=POWER)
        return rec.Comparison(
            arm=arm.label,
            control=self.trial.arms[0],
            n=arm.count(everyone),
            scale=self.endpoint.scale,
            overall=arm.effect_of(evidence.judge.overall),
            absolute=arm.absolute([everyone])[0],
            by_arm=arm.by_arm(everyone),
            heterogeneity_p=differs.p_by_arm[index],
            benefit_p=benefits.p_by_arm[index],
            verdict=verdict(differs.p_by_arm[index], self.options.alpha),
            statistic=differs.observed[index],
            subgroups=[self._subgroup(arm, finding) for finding in evidence.findings],
            importance=self._importance(evidence.signals),
            risk_quarters=self._risk_quarters(arm),
            detectable=detectable,
            course=self._course(arm, everyone),
        )

    def _subgroup(self, arm: Describer, finding: Finding) -> rec.Subgroup:
        candidate, corrected = finding.candidate, finding.corrected
        members, rule = candidate.members, finding.rule
        absolute, rest_absolute = arm.absolute([members, ~members])
        similar = stand_ins(rule, self.trial.column, self.rules.tiers[0].axes)
        return rec.Subgroup(
            name=f"S{next(self._numbers)}",
            method=candidate.method,
            rule=str(rule),
            variables=list(candidate.variables),
            n=arm.count(members),
            naive=arm.effect_of(finding.naive),
            corrected=arm.interval(corrected.value, corrected.low, corrected.high),
            rest=arm.effect(~members),
            stability=finding.stability,
            supported=finding.supported,
            direction="benefit" if self.endpoint.direction * corrected.value > 0 else "harm",
            heterogeneity_p=finding.p,
            absolute=absolute,
            rest_absolute=rest_absolute,
            by_arm=arm.by_arm(members),
            rest_by_arm=arm.by_arm(~members),
            course=self._course(arm, members, ~members),
            stand_ins=[
                rec.StandIn.model_validate(vars(s) | {"rule": str(s.rule)}) for s in similar
            ],
        )

    def _course(self, arm: Describer, *groups: Mask) -> Course | None:
        if not isinstance(self.endpoint, RepeatedEndpoint):
            return None
        return course(self.endpoint, arm, groups)

    def _importance(self, signals: Sequence[Signal]) -> list[rec.Importance]:
        def in_any(tables: Sequence[dict[str, float]], name: str) -> float:
            return float(1 - np.prod([1 - min(table.get(name, 0.0), 1) for table in tables]))

        by_variable = [signal.posterior.importance() for signal in signals]
        by_method = [signal.posterior.without_variables() for signal in signals]
        names = dict.fromkeys([*self.trial.covariate_names, *(n for t in by_variable for n in t)])
        entries = [
            rec.Importance(name=name, kind="covariate", share=in_any(by_variable, name))
            for name in names
        ] + [
            rec.Importance(name=name, kind="method", share=in_any(by_method, name))
            for name in dict.fromkeys(name for table in by_method for name in table)
        ]
        return sorted(entries, key=lambda entry: -entry.share)

    def _risk_quarters(self, arm: Describer) -> list[rec.RiskQuarter]:
        risk = -self.endpoint.direction * self.scores.prognosis.ranking
        quarter = np.searchsorted(np.quantile(risk, [0.25, 0.5, 0.75]), risk)
        groups = [quarter == q for q in range(4)]
        return [
            rec.RiskQuarter(
                quarter=q,
                n=arm.count(rows),
                effect=arm.effect(rows),
                absolute=absolute,
                by_arm=arm.by_arm(rows),
            )
            for q, (rows, absolute) in enumerate(zip(groups, arm.absolute(groups), strict=True), 1)
        ]

    def _search(self, question: Question, differs: Calibration) -> rec.Search:
        counts, edges = np.histogram(differs.chance, _HISTOGRAM_BINS)
        priors, sizes = defaultdict[str, float](float), Counter[str]()
        for family, log_prior in zip(question.families, question.log_priors, strict=True):
            priors[family.name] += np.exp(log_prior)
            sizes[family.name] += family.size
        return rec.Search(
            families=[
                rec.FamilySummary(name=name, prior=prior, candidates=sizes[name])
                for name, prior in priors.items()
            ],
            exhaustive_depth=self.rules.tiers[-1].depth,
            grown=self.rules.growth is not None,
            min_size=question.min_size,
            prognostic=bool(self.scores.prognosis.prediction.any()),
            by_precision=question.scores.is_weighted,
            chance=rec.Chance(
                resamples=len(differs.chance),
                edges=edges.tolist(),
                counts=counts.tolist(),
                critical=differs.critical(self.options.alpha),
            ),
        )

    def _outlier_notes(self) -> list[str]:
        if not isinstance(self.trial.outcome, Continuous):
            return []
        residual = self.scores.arms[0].constant.unweighted().residual
        distance = np.abs(residual - np.median(residual))
        spread = np.quantile(distance, 0.95) / 1.96  # a median fails on scores with few values
        if not (outliers := int((distance > _OUTLIER_SPREADS * spread).sum())):
            return []
        return [
            f"{outliers:,} outcome{'s lie' if outliers > 1 else ' lies'} more than "
            f"{_OUTLIER_SPREADS} robust standard deviations from the predicted value. Such values "
            "stay in the analysis and lower its power; check that they are not entry errors."
        ]

    def _settings(self) -> rec.Settings:
        trial, options, outcome = self.trial, self.options, self.trial.outcome
        status: dict[str, object] = {}
        if isinstance(outcome, Repeated) and (schedule := trial.schedule) is not None:
            status = {
                "column": schedule.name,
                "visit": outcome.visit and trial.table.resolve(outcome.visit),
                "baseline": outcome.baseline and trial.table.resolve(outcome.baseline),
                "covariance": outcome.covariance,
                "change": schedule.change is not None,
                "visits": schedule.labels,
                "weights": schedule.weights.tolist(),
                "columns": [column.name for column in trial.outcomes],
            }
        if isinstance(outcome, Survival):
            status = {"censor" if outcome.event is None else "event": trial.outcomes[1].name}
        return rec.Settings(
            arm=trial.arm_name,
            outcome=rec.OutcomeRecord.model_validate(
                {
                    "kind": type(outcome).__name__.lower(),
                    "column": trial.outcomes[0].name,
                    "better": outcome.better,
                    "level": [cell_text(one) for one in as_list(getattr(outcome, "level", None))],
                    **status,
                }
            ),
            adjust=[column.name for column in trial.adjust],
            strata=[column.name for column in trial.strata],
            id=trial.id,
            where=trial.where,
            parameter=trial.parameter,
            missing=trial.missing,
            alpha=options.alpha,
            hypotheses=options.hypotheses,
            methods=options.methods,
            depth=options.depth,
            min_size=options.min_size,
            resamples=options.resamples,
        )
