"""Which search of rules a table gets, and how the record says so."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Literal, TypeVar

from trialsift.analysis.options import Options
from trialsift.analysis.record import Section
from trialsift.core.documents import Frozen
from trialsift.core.seeds import stream
from trialsift.effects.endpoint import Endpoint
from trialsift.effects.records import Label
from trialsift.evidence.calibration import permutations
from trialsift.evidence.candidates import Family
from trialsift.evidence.grid import GridFamily
from trialsift.evidence.question import Question
from trialsift.evidence.wide import PILOT, WideFamily
from trialsift.methods.echoes import find_echoes
from trialsift.methods.personas.family import WIDE, personas, wide_personas
from trialsift.methods.personas.growing import Growing
from trialsift.methods.personas.shortlist import SIZE, Shortlisting
from trialsift.trial.columns import Column

# With no rules under test, one-variable rules still describe the result, at next to no cost.
_DESCRIBING_PRIOR = 1e-6
_BETTER_ROUTE = "grow"  # see docs/wide.md
_ROUTE_NAMES = {"grow": "screen and grow", "attractor": "the attractor search"}

Rules = TypeVar("Rules", bound=GridFamily)


class Shortlist(Frozen):
    arm: Label
    variables: list[str]


class WideSection(Frozen):
    route: Literal["grow", "attractor"]
    #: False if the user named the route.
    automatic: bool
    covariates: int
    depth: int
    #: The number of variables whose every pair was screened for a pure interaction.
    crossed: int
    shortlists: list[Shortlist]


def route_of(options: Options, count: int) -> str | None:
    """None where every rule is tried."""
    if options.route is None and options.searches_rules and options.depth is None and count > WIDE:
        return _BETTER_ROUTE
    return options.route


def is_wide(options: Options, count: int) -> bool:
    return options.route is not None or count > WIDE


def with_echoes(
    endpoint: Endpoint,
    questions: Sequence[Question],
    options: Options,
    weights: Mapping[str, float],
) -> list[Question]:
    """Part of the prior of rules and slopes, moved to those that show in the pooled outcome."""
    trial, names = endpoint.trial, {"personas", "slopes"}.intersection(options.methods)
    searched = [family for family in questions[0].families if family.name in names]
    # The routes through many covariates draw on the pooled outcome in their own way. With notes
    # or events, a rule's echo would outweigh the concept that it only approximates.
    if not searched or is_wide(options, len(trial.covariates)) or trial.histories:
        return list(questions)
    echoes = find_echoes(endpoint, replace(questions[0], families=searched), weights)
    prior, treated = sum(family.prior for family in searched), trial.arm > 0

    def lessened(family: Family) -> Family:
        family = copy(family)
        family.prior *= 1 - echoes.shares.sum() * (family.name in names)
        return family

    return [
        replace(
            q, families=[*map(lessened, q.families), *echoes.families(q.scores, treated, prior)]
        )
        for q in questions
    ]


def rule_family(
    covariates: Sequence[Column], options: Options, weights: Mapping[str, float] | None = None
) -> GridFamily:
    if route := route_of(options, len(covariates)):
        return wide_personas(covariates, route, options.seed, options.depth, weights)
    family = personas(covariates, options.depth if options.searches_rules else 1, weights)
    if not options.searches_rules:
        family.prior = _DESCRIBING_PRIOR
    return family


def balanced(family: Rules, question: Question, seed: int) -> Rules:
    """The family, ready for this question's scores."""
    if not isinstance(family, WideFamily):
        return family
    orders = permutations(question.arm.stratum, PILOT, stream(seed, "pilot"))
    reporting = question.scan(question.permuted_arm(orders), to_report=True)
    return family.balanced(question.resampled(orders), reporting)


def route_note(options: Options, count: int) -> str:
    route = _ROUTE_NAMES[str(route_of(options, count))]
    why = "As asked," if options.route else f"{count:,} covariates are too many to try in full, so"
    return f"{why} rules of several variables were sought by {route}."


def wide_section(
    family: WideFamily, options: Options, questions: Mapping[Label, Question]
) -> Section:
    axes, route = family.tiers[0].axes, family.route
    shortlists = []
    if isinstance(route, Shortlisting):
        for arm, question in questions.items():
            (chosen,) = route.choose(*family.leaders(question.scan(to_report=True)))
            shortlists.append(Shortlist(arm=arm, variables=[axes[i].variable for i in chosen]))
    content = WideSection(
        route="grow" if isinstance(route, Growing) else "attractor",
        automatic=options.route is None,
        covariates=len(axes),
        depth=family.depth,
        crossed=len(route.crossed) if isinstance(route, Growing) and family.depth > 1 else 0,
        shortlists=shortlists,
    )
    how = {
        "grow": "screening every covariate within the best shorter rules",
        "attractor": f"trying every set of the {SIZE} that an attractor search shortlisted",
    }
    methods = (
        f"Rules of up to {family.depth} covariates were found by {how[content.route]}, anew in "
        "every resample; each depth was weighted by what it gave in separate permutations."
    )
    return Section(methods=methods, content=content.model_dump(mode="json"))
