"""False `differs` with a prognostic index when the hazard ratio is 0.5 in every patient.

    uv run python benchmarks/prognostic_level.py FIRST_SEED TRIALS

It is one cell of the study `null` in prognostic.py, with only the p-value computed, so that many
trials are cheap. Each trial's row is saved under benchmarks/runs/.
"""

import sys

import pandas as pd
from prognostic import planted_index
from validate import FEW, RUNS, rate

import trialsift as ts
from trialsift.analysis.options import DEFAULT_METHODS, Options, trend_families
from trialsift.analysis.searching import rule_family, with_echoes
from trialsift.analysis.systems import collect_offers
from trialsift.effects.scores import endpoint_of, score_trial
from trialsift.evidence.calibration import calibrate
from trialsift.evidence.offers import Context
from trialsift.evidence.question import Question, default_min_size

OPTIONS = Options(0, 0.05, [], list(DEFAULT_METHODS), None, None, FEW["resamples"], 1)


def p_values(seed, index):
    trial = ts.simulate.planted_trial("survival", "constant", overall=0.7, seed=seed).trial()
    settings = {"prognostic": index, "phenotypes": {}}
    trial, offers = collect_offers(trial, settings, Context(0, 1, lambda stage: None, None))
    endpoint = endpoint_of(trial)
    scores = score_trial(endpoint, 0, 1, offers.indices)
    (arm,), min_size = scores.arms, default_min_size(scores.arms)
    trends = trend_families(OPTIONS.methods, trial, scores, arm, {})
    default = [rule_family(trial.covariates, OPTIONS), *offers.families, *trends]
    searches = {
        "default": with_echoes(endpoint, [Question(arm, default, min_size)], OPTIONS, {}),
        "index alone": [Question(arm, offers.by_name["prognostic"].families, min_size)],
    }
    return {
        name: calibrate(questions, OPTIONS.resamples, (), seed, 1).p_by_arm[0]
        for name, questions in searches.items()
    }


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    first, count = map(int, sys.argv[1:])
    index, seeds = planted_index(), range(first, first + count)
    rows = pd.DataFrame([p_values(seed, index) for seed in seeds], seeds)
    RUNS.mkdir(exist_ok=True)
    rows.to_csv(RUNS / f"prognostic_level_{first}.csv")
    for name, p in rows.items():
        print(f"{name}: p <= 0.05 in {rate(p <= 0.05)}%, p <= 0.2 in {rate(p <= 0.2)}%")
