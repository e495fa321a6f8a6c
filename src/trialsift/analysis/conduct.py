"""`analyze`: scores, then candidates, then evidence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from operator import call
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from trialsift.analysis.extras import Extras
from trialsift.analysis.options import DEFAULT_METHODS, Options, trend_families
from trialsift.analysis.patients import patient_tables
from trialsift.analysis.record import SectionName
from trialsift.analysis.result import Result
from trialsift.analysis.searching import (
    balanced,
    is_wide,
    route_note,
    rule_family,
    wide_section,
    with_echoes,
)
from trialsift.analysis.summary import Summarizer
from trialsift.analysis.systems import Offers, collect_offers
from trialsift.core.arrays import Mask
from trialsift.core.errors import InputError, quoted
from trialsift.core.parallel import parallel_map
from trialsift.core.seeds import stream
from trialsift.effects.endpoint import Endpoint
from trialsift.effects.estimate import Estimate
from trialsift.effects.records import Describer
from trialsift.effects.scores import endpoint_of, score_trial
from trialsift.evidence.axes import Axis
from trialsift.evidence.calibration import calibrate
from trialsift.evidence.detectable import detectable_effect
from trialsift.evidence.findings import Finding, Judge, Signal, require_a_rule
from trialsift.evidence.offers import ArmEvidence, Context, Evidence
from trialsift.evidence.question import Question, default_min_size
from trialsift.evidence.verdict import SUGGESTIVE
from trialsift.evidence.wide import WideFamily
from trialsift.methods.hypotheses import hypotheses as declare
from trialsift.trial.table import as_list
from trialsift.trial.trial import Trial

_TYPICAL_SHARE = 0.3
_MOST_TYPICAL = 500  # variables that effects are planted on
# Finding the libraries takes longer than limiting them.
_thread_pools = cache(ThreadpoolController)


def analyze(
    trial: Trial,
    *,
    seed: int = 0,
    alpha: float = 0.05,
    hypotheses: Sequence[str] = (),
    methods: Sequence[str] | None = None,
    depth: int | None = None,
    min_size: int | None = None,
    resamples: int = 1024,
    prognostic: Any = None,
    transfer: Any = None,
    confirm: Any = None,
    phenotypes: Mapping[str, Any] | None = None,
    priors: Mapping[str, float] | None = None,
    strategist: Mapping[str, Any] | None = None,
    classifiers: bool = False,
    llm: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    progress: Callable[[str], object] | None = None,
) -> Result:
    """Ask whether the treatment's effect differs between patients, and for whom it is largest.

    Args:
        trial: the patients and the roles of their columns.
        seed: fixes folds and resamples.
        alpha: the level of the `differs` verdict. Intervals are always 95%.
        hypotheses: rules declared in advance, such as `"er > 0"`. They share half the prior weight.
        methods: any of "personas", "slopes", "ridge", "risk" and "phenotypes"; by default all.
            "grow" or "attractor" in place of "personas" picks the route through many covariates.
            With an empty list, only the hypotheses are tested.
        depth: search every rule of up to this many variables (1 to 4), and no others. With a
            route named, it is the most variables that the route may combine.
        min_size: the fewest patients, over all arms, in a searched subgroup and in its rest.
        resamples: permutations; four times as many are used when p is near a threshold.
        prognostic: a prognostic model, or the folder that holds it.
        transfer: a response model from another trial, or the folder that holds it.
        confirm: an earlier result, or its folder, whose subgroups are tested as fixed hypotheses.
        phenotypes: settings of the clustering.
        priors: weights on covariates (names or wildcards), against 1 for the others. They must be
            chosen without this trial's outcomes.
        strategist: its settings, such as `disease`, `mechanism` and `notes`; `{}` for none.
        classifiers: add the cross-validated table of standard classifiers.
        llm: the language model's `url` and `model`. Without it, none is used.
        n_jobs: threads; by default one per core. It never changes the result.
        progress: called with a short description as each stage begins.

    Raises:
        InputError: for settings or data that cannot be used.
        AnalysisError: if a computation fails. A failure is never reported as "no evidence".
    """
    if not isinstance(trial, Trial):
        raise InputError(f"`analyze` takes a Trial; got {type(trial).__name__}.")
    options = Options(
        seed,
        alpha,
        as_list(hypotheses),
        list(DEFAULT_METHODS) if methods is None else as_list(methods),
        depth,
        min_size,
        resamples,
        -1 if n_jobs is None else n_jobs,
    )
    # A threaded BLAS adds in an order that depends on the number of cores.
    with _thread_pools().limit(limits=1, user_api="blas"):
        context = Context(seed, options.n_jobs, progress or (lambda stage: None), llm)
        settings: dict[SectionName, Any] = {
            "prognostic": prognostic,
            "transfer": transfer,
            "confirm": confirm,
        }
        if "phenotypes" in options.methods:
            settings["phenotypes"] = phenotypes or {}
        elif phenotypes or trial.histories:
            raise InputError(
                'Only the method "phenotypes" reads notes and events. Add it to `methods`.'
            )
        trial, offers = collect_offers(trial, settings, context)
        extras = Extras(trial, priors, strategist, classifiers, context)
        return _analyze(trial, options, offers, extras, context.announce)


def _analyze(
    trial: Trial,
    options: Options,
    offers: Offers,
    extras: Extras,
    announce: Callable[[str], object],
) -> Result:
    seed, alpha, n_jobs = options.seed, options.alpha, options.n_jobs
    declared = declare(options.hypotheses, trial)
    if not (options.methods or declared or offers.families):
        cause = " The model gives every patient the same score." * bool(offers.by_name)
        raise InputError(f"There is nothing to test.{cause} Name a method or declare a hypothesis.")
    searching = options.searches_rules
    endpoint = endpoint_of(trial)
    weights = extras.weights
    rules = rule_family(trial.covariates, options, weights)
    only_declared = declared is not None and not searching
    if declared and only_declared:
        typical = np.array([c.members for c in declared.candidates])
    else:
        typical = _typical_subgroups(rules.tiers[0].axes)

    announce("Modelling each patient's outlook")
    overall = [_overall_effect(endpoint, code) for code in range(1, len(trial.arms))]
    # A question that was fixed in advance is about all of its patients alike.
    fixed = declared or offers.by_name.keys() - {"phenotypes"}
    by_precision = not (fixed or is_wide(options, len(trial.covariates)))
    scores = score_trial(endpoint, seed, n_jobs, offers.indices, by_precision)
    min_size = options.min_size or default_min_size(scores.arms)
    unasked = [
        Question(arm, [], min_size, moves_scores=isinstance(rules, WideFamily))
        for arm in scores.arms
    ]
    of_rules = [replace(q, families=[balanced(rules, q, seed)]) for q in unasked]
    questions = []
    for question, nominated in zip(of_rules, extras.nominations(of_rules, rules), strict=True):
        families = [*([] if only_declared else question.families), *filter(None, [declared])]
        families += offers.families
        families += trend_families(options.methods, trial, scores, question.arm, weights)
        if not (searching or declared or families[1:]):
            raise InputError(
                f"The methods {quoted(options.methods)} have no candidate here: slopes need a "
                "numeric covariate, the ridge several covariates, risk a prognosis, and phenotypes "
                "clusters. Add others."
            )
        questions.append(replace(question, families=families + nominated))
        require_a_rule(questions[-1].about_subgroups())

    count = sum(family.size for family in questions[0].families)
    questions = with_echoes(endpoint, questions, options, weights)
    announce(f"Searching {count:,} candidates, in the trial and in every resample")
    differs = calibrate(questions, options.resamples, (alpha, SUGGESTIVE), seed, n_jobs)
    announce("Asking whether anyone benefits")
    one_sided = [replace(question.about_subgroups(), one_sided=True) for question in questions]
    benefits = calibrate(one_sided, options.resamples, (alpha,), seed, n_jobs)

    announce("Correcting estimates for the search")

    critical = differs.critical(alpha)
    judges = [
        Judge(question, endpoint, estimate, differs, alpha)
        for question, estimate in zip(questions, overall, strict=True)
    ]
    tasks: list[Callable[[], Any]] = [
        *(partial(_findings, j, p, seed) for j, p in zip(judges, differs.p_by_arm, strict=True)),
        *(
            partial(detectable_effect, q, typical, critical, stream(seed, "power"))
            for q in questions
        ),
    ]
    done = parallel_map(call, tasks, n_jobs)
    arms = [
        ArmEvidence(judge, Describer(endpoint, i + 1), signals, findings, done[len(judges) + i])
        for i, (judge, (signals, findings)) in enumerate(zip(judges, done, strict=False))
    ]
    summarizer = Summarizer(endpoint, scores, rules, options)
    record = summarizer.record(arms, differs, benefits, offers.sections(Evidence(scores, arms)))
    if isinstance(rules, WideFamily):
        wide = wide_section(rules, options, dict(zip(trial.arms[1:], of_rules, strict=True)))
        notes = [*record.notes, route_note(options, len(trial.covariates))]
        sections = {"wide": wide, **record.sections}
        record = record.model_copy(update={"sections": sections, "notes": notes})
    record, files = extras.conclude(record, arms, of_rules)
    return Result(record, patient_tables(trial, scores, record, offers.files | files))


def _findings(judge: Judge, p: float, seed: int) -> tuple[list[Signal], list[Finding]]:
    signals = judge.signals(p, seed)
    return signals, judge.findings(signals)


def _overall_effect(endpoint: Endpoint, code: int) -> Estimate:
    trial = endpoint.trial
    if (estimate := endpoint.compare(trial.arm == code, trial.arm == 0)) is None:
        raise InputError(
            f'The effect of arm "{trial.arms[code]}" cannot be told apart from the terms in '
            "`adjust` and `strata`. Name fewer of them."
        )
    return estimate


def _typical_subgroups(axes: Sequence[Axis]) -> Mask:
    """For each variable that has one, its simple subgroup nearest to the typical size."""
    best = []
    for axis in axes[:: -(-len(axes) // _MOST_TYPICAL)]:
        distance = np.abs(axis.masks @ np.bincount(axis.bins) / len(axis.bins) - _TYPICAL_SHARE)
        condition = int((distance + 0.1 * (axis.prior < axis.prior.max())).argmin())
        best.append((distance[condition], axis.members(condition)))
    nearest = min(distance for distance, _ in best)
    return np.array([members for distance, members in best if distance <= nearest + 0.1])
