import numpy as np
import pandas as pd
import pytest

import trialsift as ts
from trialsift.effects.scores import endpoint_of, score_trial


def noisy_where_x6_is_high(shape="constant", benefit=0.0, seed=0):
    data = ts.simulate.planted_trial(shape=shape, benefit=benefit, n=1000, seed=seed)
    noise = np.random.default_rng(seed).normal(size=1000)
    data.frame["y"] += 4 * noise * (data.frame.x6 > 0.5)
    return data


def scores_of(data, by_precision=True):
    trial = data.trial()
    return trial, score_trial(endpoint_of(trial), 0, 1, (), by_precision).arms[0].constant


def test_noisy_patients_count_for_less():
    trial, scores = scores_of(noisy_where_x6_is_high())
    x6 = trial.column("x6").values
    assert scores.precision[x6 > 1].mean() < scores.precision[x6 < 0].mean() / 3
    assert scores.effect == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("endpoint", ["continuous", "binary", "survival"])
def test_an_even_spread_changes_nothing(endpoint):
    data = ts.simulate.planted_trial(endpoint, "constant")
    weighted, plain = (scores_of(data, asked)[1] for asked in (True, False))
    np.testing.assert_array_equal(weighted.residual, plain.residual)


def test_the_weights_find_a_modifier_and_the_report_names_them():
    result = ts.analyze(noisy_where_x6_is_high("step", 1.5).trial(), resamples=99)
    assert result.verdict == "differs"
    assert result.to_dict()["search"]["by_precision"]
    group = result.comparisons[0].subgroups[0]
    assert group.variables == ["x1"]


def test_an_uneven_spread_alone_is_no_finding():
    p = [
        ts.analyze(noisy_where_x6_is_high(seed=seed).trial(), resamples=39).heterogeneity_p
        for seed in range(12)
    ]
    assert np.mean(p) > 0.3
    assert np.sum(np.array(p) <= 0.05) <= 2


@pytest.mark.parametrize("settings", [{"depth": 1}, {"hypotheses": ["marker == 1"]}])
def test_a_subgroup_is_not_given_the_effect_of_its_quiet_patients(settings):
    """With the marker, quiet patients gain 1 and noisy ones lose 1."""
    rng, n = np.random.default_rng(0), 8000
    marker, noisy, arm = rng.integers(0, 2, (3, n))
    y = arm * marker * (1 - 2 * noisy) + rng.normal(size=n) * (1 + 2 * noisy)
    frame = {"marker": marker, "noisy": noisy, "arm": arm, "y": y}
    outcome = ts.Continuous("y", better="higher")
    trial = ts.Trial(frame, arm="arm", control=0, outcome=outcome, covariates=["marker", "noisy"])
    result = ts.analyze(trial, resamples=39, **settings)
    groups = result.comparisons[0].subgroups
    assert result.record.search.by_precision == ("depth" in settings)
    if "hypotheses" in settings:
        assert not next(g for g in groups if g.rule == "marker == 1").supported
    members = result.assign(pd.DataFrame(frame))
    for group in groups:
        truth = (marker * (1 - 2 * noisy))[members[group.name]].mean()
        assert group.corrected.low < truth < group.corrected.high
    assert (result.tables.scores["information: 1"].round(9) == 1).all()
