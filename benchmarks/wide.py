"""Simulation studies of wide trials and the strategist. Each prints a table.

    uv run python benchmarks/wide.py STUDY [FIRST_SEED]

`priors` and `bad_advice` need TRIALSIFT_DATA. Every trial's row is saved under benchmarks/runs/.
Studies of the verdict alone skip the estimates, and use few resamples: the level holds with any.
"""

import copy
import sys
import time
import warnings
from dataclasses import replace
from itertools import product
from typing import get_args
from unittest.mock import patch

import numpy as np
import pandas as pd
from scenes import SCENARIOS, benchtm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from validate import RUNS, rate

import trialsift as ts
from trialsift.analysis.classifiers import INPUTS, preference_task
from trialsift.analysis.discovery import discover
from trialsift.analysis.extras import Extras
from trialsift.analysis.options import DEFAULT_METHODS, Options, trend_families
from trialsift.analysis.searching import balanced, rule_family, with_echoes
from trialsift.analysis.standard_models import CLASSIFIERS, classify
from trialsift.analysis.systems import collect_offers
from trialsift.effects.design import feature_matrix
from trialsift.effects.scores import endpoint_of, score_trial
from trialsift.evidence.calibration import calibrate
from trialsift.evidence.held_out import best_rule, within
from trialsift.evidence.offers import Context
from trialsift.evidence.question import Question, default_min_size
from trialsift.methods.personas.attractor import Attractor
from trialsift.methods.personas.dynamics import Dynamics
from trialsift.methods.personas.family import WIDE
from trialsift.methods.personas.shortlist import SIZE, Shortlisting, Thirds
from trialsift.methods.strategist.audit import Counsel
from trialsift.simulate import PERSONAS, wide_trial
from trialsift.trial.columns import Column

OPTIONS = Options(0, 0.05, [], list(DEFAULT_METHODS), None, None, 39, 1)
CONTEXT = Context(0, 1, lambda stage: None, None)
TRUE_MODIFIERS = {1: ["X11"], 2: ["X14"], 3: ["X14", "X1"], 4: ["X14", "X4"]}


def seeds(first, count):
    return range(first, first + count)


def table(name, rows):
    rows = pd.DataFrame(rows)
    RUNS.mkdir(exist_ok=True)
    rows.to_csv(RUNS / f"wide_{name}.csv", index=False)
    return rows


def show(rows, by, columns):
    grouped = rows.groupby(by, sort=False)
    print(grouped[columns].agg(rate).assign(trials=grouped.size()).to_string(), flush=True)


def mean(values):
    return f"{values.mean():.3f} ± {values.sem():.3f}"


class Scored:
    """A trial with its scores, which several searches can share."""

    def __init__(self, trial, clusters=True):
        self.trial, self.offers = collect_offers(
            trial, {"phenotypes": {} if clusters else None}, CONTEXT
        )
        self.endpoint, wide = endpoint_of(self.trial), len(trial.covariates) > WIDE
        self.scores = score_trial(self.endpoint, 0, 1, by_precision=not wide)
        min_size = default_min_size(self.scores.arms)
        self.unasked = Question(self.scores.arms[0], [], min_size, moves_scores=wide)

    def test(self, rules=None, resamples=39, priors=None, strategist=None):
        """Whether the default analysis says `differs`, and its question of the rules alone."""
        extras = Extras(self.trial, priors, strategist, False, CONTEXT)
        weights = extras.weights
        rules = rules or rule_family(self.trial.covariates, OPTIONS, weights)
        of_rules = replace(self.unasked, families=[balanced(rules, self.unasked, 0)])
        trends = trend_families(OPTIONS.methods, self.trial, self.scores, of_rules.arm, weights)
        (nominated,) = extras.nominations([of_rules], rules)
        question = replace(
            of_rules, families=[*of_rules.families, *self.offers.families, *trends, *nominated]
        )
        questions = with_echoes(self.endpoint, [question], OPTIONS, weights)
        return calibrate(questions, resamples, (), 0, 1).p_by_arm[0] <= 0.05, of_rules


def jaccard(first, second):
    return (first & second).sum() / max((first | second).sum(), 1)


def whole_analysis(persona, seed):
    simulated = wide_trial(persona=persona, overall=0.4 * (persona == "none"), seed=seed)
    result = ts.analyze(simulated.trial(), resamples=199, n_jobs=1)
    group, effect = result.comparisons[0].subgroups[0], simulated.effect[1]
    members = result.assign(simulated.frame)[group.name]
    truth = effect[members].mean()
    exact = set(group.variables) == set(PERSONAS[persona][0])
    return {
        "persona": persona,
        "differs": result.verdict == "differs",
        "variables": exact,
        "overlap": jaccard(members, effect > 1) >= 0.7,
        "recovered": group.supported and exact and jaccard(members, effect > 1) >= 0.7,
        "covers": group.corrected.low <= truth <= group.corrected.high,
        "bias": group.corrected.estimate - truth,
        "naive bias": group.naive.estimate - truth,
    }


def recovery(first):
    """`analyze` at 400 x 300: a three-variable persona, then a constant effect."""
    jobs = [
        *product(["triple"], range(first, first + 100)),
        *product(["none"], seeds(first, 20)),
    ]
    rows = table("recovery", [whole_analysis(*job) for job in jobs])
    show(rows, "persona", ["differs", "variables", "overlap", "recovered", "covers"])
    print(rows.groupby("persona")[["bias", "naive bias"]].agg(mean).to_string())


def noise(first):
    """False findings at 400 x 300, where the effect is the same for everyone."""
    rows = []
    cases = ("continuous", "binary", "survival", "continuous, 3:1", "binary, 3:1")
    for case, seed in ((c, s) for s in seeds(first, 40) for c in cases):
        simulated = wide_trial(case.split(",")[0], "none", overall=0.4, seed=seed)
        if "3:1" in case:  # the arms' variances differ too
            x, rng = simulated.frame, np.random.default_rng(seed)
            x["arm"] = (rng.permutation(len(x)) % 4 > 0) * 1
            spread = (1 + x.arm) * np.exp(0.3 * x.x3)
            x["y"] = 0.5 * x.x2 + 0.4 * x.arm + spread * rng.normal(size=len(x))
            if "binary" in case:
                x["y"] = (rng.logistic(size=len(x)) < 0.5 * x.x2 - 0.4 - 1.6 * x.arm) * 1
        rows.append({"case": case, "differs": Scored(simulated.trial()).test()[0]})
    rows = table("noise", rows)
    show(rows, "case", ["differs"])
    print("all:", rate(rows.differs))


def routes(first):
    """Both routes and one-variable screening, and what their shortlists hold."""
    rows, lists = [], []
    for seed in seeds(first, 10):
        for count, persona in product((300, 2000), ("triple", "crossed")):
            simulated = wide_trial(persona=persona, covariates=count, seed=seed)
            scored, wanted = Scored(simulated.trial(), clusters=False), set(PERSONAS[persona][0])
            truth = simulated.effect[1].to_numpy()[scored.trial.positions] > 0
            grow = rule_family(scored.trial.covariates, OPTIONS)
            axes, rng = grow.tiers[0].axes, np.random.default_rng(seed)
            thirds, labels = Thirds.of(axes, grow.splits), {"covariates": count, "persona": persona}
            choosers = {
                "attractor": Attractor(0),
                "screening": lambda search, leaders: leaders.parts[:, :SIZE, 0, 0],
                "no memory": Attractor(0, dynamics=Dynamics(memory=False)),
                "no early stop": Attractor(0, dynamics=Dynamics(early_stopping=False)),
                "random": lambda *_, rng=rng, count=count: [rng.choice(count, SIZE, replace=False)],
            }
            for name in ("grow", "attractor", "screening"):
                family = (
                    grow.by_route(Shortlisting(thirds, choosers[name]))
                    if name in choosers
                    else grow
                )
                differs, of_rules = scored.test(family)
                lead = best_rule(of_rules)
                overlap = max(jaccard(side, truth) for side in (lead.members, ~lead.members))
                recovered = differs and set(lead.variables) == wanted and overlap >= 0.7
                rows.append(labels | {"route": name, "differs": differs, "recovered": recovered})
            start = grow.leaders(scored.unasked.scan(to_report=True))
            for name, choose in choosers.items():
                held = wanted & {axes[i].variable for i in choose(*start)[0]}
                lists.append(labels | {"shortlist": name, "share": len(held) / len(wanted)})
    show(table("routes", rows), ["covariates", "persona", "route"], ["differs", "recovered"])
    by = ["covariates", "persona", "shortlist"]
    print(table("shortlists", lists).groupby(by, sort=False).share.agg(mean).unstack().to_string())


def papers_recipe(question, trial):
    """Discover on everyone, relabel by persona, drop the rest, and only then cross-validate."""
    personas = discover(question, trial.column)
    calls = sum(persona.call * persona.members for persona in personas)
    names = dict.fromkeys(name for persona in personas for name in persona.variables)
    x, y = feature_matrix([trial.column(name) for name in names])[calls != 0], calls[calls != 0] > 0
    if min(y.sum(), (~y).sum()) < 5:
        return np.nan
    splits = product(CLASSIFIERS, StratifiedKFold(5, shuffle=True, random_state=0).split(x, y))
    return np.mean(
        [roc_auc_score(y[b], classify(name, x[a], y[a], x[b], 0)) for name, (a, b) in splits]
    )


def noise_auc(first):
    """The mean AUC of six classifiers when the outcome is a coin toss, at the paper's sizes."""
    rows = []
    warnings.simplefilter("ignore", ConvergenceWarning)
    for n, count, trials in ((52, 292, 25), (172, 362, 20), (87, 25_000, 10)):
        # Only the outcomes are drawn anew, which saves preparing the covariates each time.
        trial = copy.copy(wide_trial("binary", "none", n=n, covariates=count, seed=first).trial())
        unasked = Scored(trial, clusters=False).unasked
        rules = balanced(rule_family(trial.covariates, OPTIONS), unasked, 0)
        for seed in seeds(first, trials):
            trial.outcomes = (Column("y", np.random.default_rng(seed).integers(0, 2, n) * 1.0),)
            scores = replace(unasked.scores, residual=trial.outcomes[0].values)
            question = replace(unasked, arm=replace(unasked.arm, constant=scores), families=[rules])
            question, inputs = within(question, np.ones(n, bool)), INPUTS[-2:]
            found = preference_task(endpoint_of(trial), question, seed).table(seed, 1, inputs)
            ours = (
                pd.DataFrame(map(dict, found.rows))
                .astype({"auc": float})
                .groupby("inputs")
                .auc.mean()
            )
            row = {"size": f"{n} x {count}", "paper's recipe": papers_recipe(question, trial)}
            rows.append(row | dict(ours) | {"coverage": found.coverage})
    rows = table("noise_auc", rows)
    print(rows.groupby("size", sort=False).agg(mean).T.to_string())
    print(rows.drop(columns="size").agg(mean).to_string())


def five(scenario, seed, right):
    """Five variables that include the true modifiers, or that leave them and a stand-in out."""
    true = TRUE_MODIFIERS[scenario]
    others = [name for j in range(1, 31) if (name := f"X{j}") not in [*true, "X12"]]
    drawn = np.random.default_rng([scenario, seed]).permutation(others).tolist()
    return (true * right + drawn)[:5]


def priors(first):
    """Detection on benchtm at strength 2. Weight 19 is what the strategist gives five picks."""
    rows = []
    for seed, scenario in ((s, c) for s in seeds(first, 50) for c in SCENARIOS):
        scored = Scored(benchtm("continuous", scenario, 2, seed).trial())
        chosen = {
            "even": [],
            "right": five(scenario, seed, True),
            "wrong": five(scenario, seed, False),
        }
        found = {
            k: scored.test(resamples=99, priors=dict.fromkeys(v, 19))[0] for k, v in chosen.items()
        }
        rows.append({"scenario": scenario} | found)
    rows = table("priors", rows)
    show(rows, "scenario", ["even", "right", "wrong"])
    print(rows[["even", "right", "wrong"]].agg(rate).to_string())
    print(
        "right - even:",
        mean(rows.right * 1 - rows.even),
        "wrong - even:",
        mean(rows.wrong * 1 - rows.even),
    )


def bad_advice(first):
    """False findings on benchtm at strength 0, with a strategist that chases every fluke."""

    def advise(self, stage, instructions, prompt, by_rule):
        if "variables" in prompt:  # all its weight on prognostic variables, which mislead most
            picks = [
                {"name": n, "rating": 3, "reason": ""} for n in ("X1", "X8", "X11", "X14", "X17")
            ]
            return type(by_rule)(picks=picks)
        shown = prompt["personas"]
        flukes = sorted(shown, key=lambda name: -abs(shown[name]["z"]))
        allowed = get_args(get_args(type(by_rule).model_fields["lead"].annotation)[0])
        lead = [name for name in allowed if name in shown[flukes[0]]["variables"]]
        return type(by_rule)(lead=lead, share=flukes[:2], recurring=flukes[:3], reason="")

    rows = []
    with patch.object(Counsel, "ask", advise):
        for seed, scenario in ((s, c) for s in seeds(first, 75) for c in SCENARIOS):
            scored = Scored(benchtm("continuous", scenario, 0, seed).trial(), clusters=False)
            rows.append({"scenario": scenario, "differs": scored.test(strategist={"rounds": 2})[0]})
    rows = table("bad_advice", rows)
    show(rows, "scenario", ["differs"])
    print("all:", rate(rows.differs))


STUDIES = (recovery, noise, routes, noise_auc, priors, bad_advice)

if __name__ == "__main__":
    studies = {study.__name__: study for study in STUDIES}
    if len(sys.argv) < 2 or sys.argv[1] not in studies:
        sys.exit(f"{__doc__}\nSTUDY is one of: {', '.join(studies)}")
    studies[sys.argv[1]](int(sys.argv[2]) if len(sys.argv) > 2 else 0)
    print(f"{time.process_time():.0f} s of CPU")
