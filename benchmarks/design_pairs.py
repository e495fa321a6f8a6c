"""Discover, design, and run the follow-up: does assurance predict success?

    TRIALSIFT_DATA=/path/to/data uv run python benchmarks/design_pairs.py [FIRST_SEED [SEEDS]]

Each seed gives 36 benchtm trials (Sun et al. 2024): three endpoints, four scenarios and strengths
0, 1 and 2. The enriched follow-up draws new patients from the true model. It is run several times,
which steadies the share that succeed; the first run alone is shown too. The analyses are kept under
benchmarks/runs/, so delete them after a change to `analyze`.
"""

import sys
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import norm, ttest_ind
from validate import ENDPOINTS, RUNS, SCENARIOS, benchtm

import trialsift as ts
from trialsift.core.documents import document_bytes
from trialsift.core.seeds import stream
from trialsift.effects.likelihoods import RiskSets, cox
from trialsift.planning.basis import choose_basis
from trialsift.planning.proposals import Proposer
from trialsift.planning.record import Settings
from trialsift.trial.parsing import parse_rule
from trialsift.trial.table import Table

REPEATS = 10
# No phenotypes: a follow-up recruits by the printed rule alone, without the clustering.
METHODS = ["personas", "slopes", "ridge", "risk"]


def discovery(endpoint, scenario, strength, seed):
    folder = RUNS / "discoveries" / f"{endpoint}-{scenario}-{strength}-{seed}"
    if not (folder / "result.json").exists():
        trial = benchtm(endpoint, scenario, strength, seed).trial()
        record = ts.analyze(trial, methods=METHODS, resamples=99, n_jobs=1).record
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "result.json").write_bytes(document_bytes(record))
    return ts.load(folder).record


class World:
    """200,000 randomized patients with their outcomes, from which follow-up trials recruit."""

    def __init__(self, endpoint, scenario, strength):
        draws = [benchtm(endpoint, scenario, strength, 10**6 + i, 50_000).frame for i in range(4)]
        frame = pd.concat(draws, ignore_index=True)
        self.endpoint, self.column = endpoint, cache(Table(frame).column)
        self.arm = frame.arm.to_numpy()
        self.outcome = frame[["time", "event"] if endpoint == "survival" else ["y"]].to_numpy(float)

    def successes(self, eligible, randomized, rng):
        arms = [np.flatnonzero(eligible & (self.arm == arm)) for arm in (1, 0)]
        trials = ([rng.choice(rows, randomized // 2) for rows in arms] for _ in range(REPEATS))
        return [self.p(*(self.outcome[rows] for rows in trial)) < 0.025 for trial in trials]

    def p(self, treated, control):
        """One-sided: Welch's, the chi-squared or the log-rank test."""
        if self.endpoint == "continuous":
            return ttest_ind(treated[:, 0], control[:, 0], equal_var=False, alternative="greater")[
                1
            ]
        both, n = np.vstack([treated, control]), len(treated)
        if self.endpoint == "binary":
            return norm.sf((treated.mean() - control.mean()) / np.sqrt(2 * both.var() / n + 1e-12))
        risk_sets = RiskSets.of(*both.T, np.zeros(2 * n, int))
        _, score, information = cox(np.repeat([[1.0], [0.0]], n, axis=0), risk_sets)(np.zeros(1))
        return norm.cdf(score[0] / np.sqrt(information[0, 0] + 1e-12))


def pair(world, record, rng):
    basis = choose_basis(record, None)
    proposer = Proposer.of(basis, Settings())
    eligible = parse_rule(basis.group.rule, basis.group.variables).select(world.column)
    ours, naive = proposer.fixed("enriched").proposal, proposer.naive()
    row = {"verdict": record.verdict, "varies": proposer.belief.varies}
    for name, trial, promise in (("ours", ours, "assurance"), ("naive", naive, "promised")):
        if trial:
            successes = world.successes(eligible, trial.randomized, rng)
            row |= {
                f"{name}_n": trial.randomized,
                f"{name}_predicted": getattr(trial, promise),
                f"{name}_succeed": np.mean(successes),
                f"{name}_first": float(successes[0]),
            }
    return row


def summary(rows):
    cells = {"trials": len(rows), "P(varies)": f"{rows.varies.mean():.2f}"}
    for name in ("ours", "naive"):
        sized = rows.dropna(subset=f"{name}_n")
        predicted, succeed = sized[f"{name}_predicted"], sized[f"{name}_succeed"]
        miss, first = (100 * (predicted - seen) for seen in (succeed, sized[f"{name}_first"]))
        cells |= {
            f"{name}: sized": len(sized),
            f"{name}: median n": sized[f"{name}_n"].median(),
            f"{name}: says": f"{100 * predicted.mean():.1f}",
            f"{name}: gets": f"{100 * succeed.mean():.1f}",
            f"{name}: miss": f"{miss.mean():+.1f} ± {miss.sem():.1f}",
            f"{name}: first run": f"{first.mean():+.1f} ± {first.sem():.1f}",
        }
    return pd.Series(cells)


def main(first=0, count=25):
    rows = []
    for cell in product(ENDPOINTS, SCENARIOS, (0, 1, 2)):
        world = World(*cell)
        for seed in range(first, first + count):
            labels = dict(zip(("endpoint", "scenario", "strength"), cell, strict=True), seed=seed)
            rows.append(labels | pair(world, discovery(*cell, seed), stream(seed, str(cell))))
    rows = pd.DataFrame(rows).assign(all="all")
    rows.to_csv(RUNS / f"design_pairs_{first}.csv", index=False)
    groups = [rows.groupby(by).apply(summary) for by in ("all", "strength", "verdict", "endpoint")]
    print(pd.concat(groups).T.to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
