"""The strategist's three turns in an analysis: before the outcomes, between rounds, and last."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from trialsift.analysis.priors import CovariateNames, weights_section
from trialsift.analysis.record import Record, Section
from trialsift.analysis.searching import balanced
from trialsift.core.arrays import Mask
from trialsift.core.documents import document_bytes, validated
from trialsift.core.errors import InputError
from trialsift.core.seeds import stream
from trialsift.evidence.candidates import Candidate, Family
from trialsift.evidence.grid import GridFamily
from trialsift.evidence.held_out import HeldOutFamily, best_rule, within
from trialsift.evidence.offers import ArmEvidence, Context
from trialsift.evidence.question import Question
from trialsift.evidence.wide import WideFamily
from trialsift.language.client import LanguageModel
from trialsift.methods.personas.attractor import Attractor
from trialsift.methods.personas.family import wide_personas
from trialsift.methods.personas.shortlist import Shortlisting, Thirds
from trialsift.methods.strategist import audit
from trialsift.methods.strategist.memory import Memory
from trialsift.methods.strategist.priors import advise_priors
from trialsift.methods.strategist.rounds import Rounds, Sighting
from trialsift.methods.strategist.section import ArmRounds, Nominee
from trialsift.methods.strategist.settings import Briefing, StrategistSettings
from trialsift.methods.strategist.story import narrate
from trialsift.trial.table import resolve
from trialsift.trial.trial import Trial

NAME = "strategist"
_NOMINEES_PRIOR = 0.05
_SMALLEST_COHORT = 20  # patients of the two arms compared
_MOST_COHORTS = 4
_FIRST_LEADING = 5


class Strategist:
    """Its `weights` are fixed as it is made, before any outcome is modelled."""

    def __init__(
        self, settings: Any, trial: Trial, written: Mapping[str, float], context: Context
    ) -> None:
        given = validated(StrategistSettings, settings, "the strategist's settings")
        self._trial, self._seed, self._memory = trial, context.seed, None
        self._briefing = Briefing(**given.model_dump(include=set(Briefing.model_fields)))
        if given.replay is not None:
            earlier = self._fitting(audit.read_log(given.replay), given)
            self._briefing, self._recalled = earlier.briefing, earlier.recalled
            self._counsel = audit.Counsel(None, earlier)
        else:
            model = None if context.llm is None else LanguageModel(context.llm, context.seed)
            self._counsel = audit.Counsel(model, None)
            self._memory = Memory(given.memory, given.trial, trial) if given.memory else None
            self._recalled = self._memory.recall() if self._memory else []

        self._discovery = stream(context.seed, "discovery").permutation(trial.n) % 2 == 0
        self._cohorts = [self._sub_cohorts(number) for number in range(self._briefing.rounds)]
        self._nominees: dict[int, list[Sighting]] = {}
        names = CovariateNames(trial.covariates)
        groups = {
            group: sorted(names.expand(patterns, f'The group "{group}"'))
            for group, patterns in self._briefing.groups.items()
        }
        labels = {column.name: trial.labels.get(column.name, "") for column in trial.covariates}
        advised = advise_priors(self._counsel, self._briefing, labels, groups, self._recalled)
        self._written, self._advised = written, advised
        # Of the priors alone: a model that fails here may still answer later.
        self._adviser = next((e.model for e in self._counsel.exchanges if e.model), "rules")
        self.weights = advised | {name: w * advised.get(name, 1.0) for name, w in written.items()}

    def _fitting(self, log: audit.AuditLog, given: StrategistSettings) -> audit.AuditLog:
        # Advice given after another trial's rounds, or on another split, has seen these outcomes.
        if (log.input_hash, log.seed) != (self._trial.data_hash, self._seed):
            raise InputError(
                f"The audit log is from other data or another seed (it had seed {log.seed}). "
                "Replay it on the trial that wrote it, or remove `replay`."
            )
        for name in sorted(given.model_fields_set & set(Briefing.model_fields)):
            if getattr(given, name) != getattr(log.briefing, name):
                raise InputError(
                    f'The audit log was written with another "{name}". Remove that setting, or '
                    "remove `replay`."
                )
        return log

    def _sub_cohorts(self, number: int) -> dict[str, Mask]:
        """Of the discovery patients: a column's largest levels, or two random halves."""
        trial = self._trial
        if self._briefing.cohorts is None:
            half = stream(self._seed, "cohorts", number).permutation(trial.n) % 2
            return {f"half {i + 1}": self._discovery & (half == i) for i in range(2)}
        column = trial.column(resolve(self._briefing.cohorts, [c.name for c in trial.baseline]))
        levels = {
            str(column.label(v)): self._discovery & (column.values == v) for v in column.distinct
        }
        largest = sorted(levels, key=lambda level: -levels[level].sum())[:_MOST_COHORTS]
        if len(largest) < 2 or levels[largest[1]].sum() < _SMALLEST_COHORT:
            raise InputError(
                f'Column "{column.name}" cannot give the `cohorts`: that needs two values with '
                f"about {2 * _SMALLEST_COHORT} patients each. Name another, or remove the setting."
            )
        return {level: levels[level] for level in largest}

    def families(self, questions: Sequence[Question], rules: Family) -> list[list[Family]]:
        """For each arm, what the rounds nominate: to be judged on the patients they never saw.

        They go no deeper than the search of `rules`, and do not run where that only describes.
        """
        if not (self._cohorts and isinstance(rules, GridFamily) and rules.prior > _NOMINEES_PRIOR):
            return [[] for _ in questions]
        if not isinstance(rules, WideFamily):
            depth = len(rules.tiers) + (rules.growth is not None)
            rules = wide_personas(self._trial.covariates, "grow", self._seed, depth, self.weights)
        thirds = Thirds.of(rules.tiers[0].axes, rules.splits)
        for index, question in enumerate(questions):
            self._nominees[index] = self._run_rounds(index, question, rules, thirds)
        chosen = ([seen.candidate for seen in found] for found in self._nominees.values())
        return [
            [HeldOutFamily(NAME, _NOMINEES_PRIOR, c, ~self._discovery)] if c else [] for c in chosen
        ]

    def _run_rounds(
        self, index: int, question: Question, rules: WideFamily, thirds: Thirds
    ) -> list[Sighting]:
        compared = question.arm.treated | question.arm.control
        if (compared & self._discovery).sum() < _SMALLEST_COHORT:
            return []
        question = within(question, self._discovery)
        family = balanced(rules, question, self._seed)
        places = {axis.variable: place for place, axis in enumerate(rules.tiers[0].axes)}

        def find(rows: Mask, opening: Sequence[str]) -> Candidate | None:
            if (rows & compared).sum() < _SMALLEST_COHORT:
                return None
            route = Shortlisting(thirds, Attractor(self._seed, [places[name] for name in opening]))
            return best_rule(replace(within(question, rows), families=[family.by_route(route)]))

        heaviest = sorted(self.weights, key=lambda name: (-self.weights[name], places[name]))
        leading = [name for name in heaviest[:_FIRST_LEADING] if self.weights[name] > 1]
        title = f"arm {self._trial.arms[index + 1]}"
        return Rounds(self._counsel, title, question, find, leading).nominees(self._cohorts)

    def conclude(
        self, record: Record, arms: Sequence[ArmEvidence]
    ) -> tuple[Section, dict[str, bytes], list[str]]:
        """The section, the audit log by its path, and what went wrong. The memory is updated."""
        narrative = narrate(self._counsel, record.model_dump(mode="json"))
        exchanges = self._counsel.exchanges
        log = document_bytes(
            audit.AuditLog(
                format=1,
                input_hash=record.input_hash,
                seed=self._seed,
                briefing=self._briefing,
                recalled=self._recalled,
                exchanges=exchanges,
            )
        )
        notes = list(
            dict.fromkeys(
                f"{e.fault} The fixed rules advised instead." for e in exchanges if e.fault
            )
        )
        groups = [group for comparison in record.comparisons for group in comparison.subgroups]
        if self._memory:
            try:
                supported = [(g.variables, g.rule) for g in groups if g.supported]
                self._memory.remember(self._briefing.disease, supported)
            except InputError as error:
                notes.append(f"This trial was not added to the memory. {error}")
        section = weights_section(
            self.weights,
            len(self._trial.covariates),
            written=len(self._written),
            advised=len(self._advised),
            adviser=self._adviser,
            disease=self._briefing.disease,
            rounds=[
                self._arm_rounds(arms[index], found) for index, found in self._nominees.items()
            ],
            seen_before={
                g.name: sum(r.trials for r in self._recalled if r.variables == sorted(g.variables))
                for g in groups
            },
            narrative=narrative,
            audit_sha256=sha256(log).hexdigest(),
        )
        return section, {audit.FILE: log}, notes

    def _arm_rounds(self, evidence: ArmEvidence, found: Sequence[Sighting]) -> ArmRounds:
        arm, unseen = evidence.describer, ~self._discovery
        nominees = [
            Nominee(
                rule=str(seen.candidate.rule),
                variables=list(seen.candidate.variables),
                shared=seen.shared,
                recurring=seen.recurring,
                unseen=arm.effect(unseen & seen.candidate.members),
                unseen_rest=arm.effect(unseen & ~seen.candidate.members),
            )
            for seen in found
        ]
        return ArmRounds(
            arm=arm.label,
            discovery=arm.count(self._discovery),
            unseen=arm.count(unseen),
            nominees=nominees,
            p=evidence.judge.family_p(NAME),
        )
