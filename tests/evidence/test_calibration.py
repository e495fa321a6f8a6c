"""Small seeded versions of the studies in benchmarks/validate.py."""

import numpy as np
import pytest
from scipy.stats import binom

import trialsift as ts
from trialsift.evidence.calibration import Calibration, permutations

QUICK = {"resamples": 39, "n_jobs": 1}


def analyses(simulated, **options):
    return [ts.analyze(one.trial(), **QUICK | options) for one in simulated]


def assert_at_most(flags, rate):
    """Fails one time in a thousand when the true rate is `rate`."""
    assert sum(flags) <= binom.isf(0.001, len(flags), rate)


def test_permutations_stay_within_strata():
    stratum = np.random.default_rng(0).integers(0, 4, 50)
    orders = permutations(stratum, 20, np.random.default_rng(1))
    assert (stratum[orders] == stratum).all()
    assert (np.sort(orders) == np.arange(50)).all()
    assert len(np.unique(orders, axis=0)) == 20


def test_the_trial_counts_as_one_resample_and_ties_count_against_it():
    assert Calibration(np.array([9.0, 2.0]), np.array([1.0, 2.0, 3.0])).p_by_arm == [0.25, 0.75]


def test_awkward_trials_with_a_constant_effect_rarely_differ():
    cases = ts.simulate.AWKWARD_CASES
    trials = [ts.simulate.awkward_trial(c, covariates=5, seed=s) for c in cases for s in range(12)]
    p = np.array([result.heterogeneity_p for result in analyses(trials)])
    assert_at_most(p <= 0.05, 0.05)
    assert_at_most(p <= 0.2, 0.2)
    assert all(one.min() < 0.5 < one.max() for one in p.reshape(len(cases), -1))


@pytest.mark.parametrize("endpoint", ["continuous", "binary", "survival"])
def test_with_no_effect_nothing_is_claimed_and_the_winners_curse_is_removed(endpoint):
    trials = [
        ts.simulate.planted_trial(endpoint, "constant", n=300, covariates=6, seed=seed)
        for seed in range(40)
    ]
    comparisons = [result.comparisons[0] for result in analyses(trials)]
    best = [comparison.subgroups[0] for comparison in comparisons]
    link = float if endpoint == "continuous" else np.log
    assert_at_most([c.verdict == "differs" for c in comparisons], 0.05)
    assert_at_most([c.benefit_p <= 0.05 for c in comparisons], 0.05)
    assert_at_most([link(g.corrected.low) * link(g.corrected.high) > 0 for g in best], 0.05)
    corrected, naive = (
        np.mean([link(getattr(group, kind).estimate) for group in best])
        for kind in ("corrected", "naive")
    )
    assert abs(corrected) < 0.55 * abs(naive)


@pytest.mark.parametrize("method", ["slopes", "ridge", "risk"])
def test_each_trend_alone_keeps_its_level(method):
    trials = [
        ts.simulate.awkward_trial("unequal_variance", covariates=5, seed=s) for s in range(30)
    ]
    assert_at_most([r.verdict != "no_evidence" for r in analyses(trials, methods=[method])], 0.2)


def test_the_effect_called_detectable_is_usually_detected():
    null = ts.simulate.planted_trial(shape="constant", n=300, covariates=6)
    size = ts.analyze(null.trial()).comparisons[0].detectable.contrast
    trials = [
        ts.simulate.planted_trial(benefit=size, n=300, covariates=6, seed=s) for s in range(40)
    ]
    assert 0.6 <= np.mean([result.verdict == "differs" for result in analyses(trials)]) <= 0.95


def test_crossing_hazards_neither_pose_as_a_modifier_nor_hide_one():
    trials = [
        ts.simulate.awkward_trial("crossing_hazards", covariates=5, seed=s) for s in range(20)
    ]
    assert_at_most([result.verdict == "differs" for result in analyses(trials)], 0.05)
    frame = trials[0].frame
    frame.loc[(frame.x5 == "no") & (frame.arm == 1), "time"] *= 2
    assert ts.analyze(trials[0].trial(strata=["x5"])).subgroups.variables[0] == ["x5"]
