"""Overall effects against R (stats, sandwich, survival) on ACTG 175 and GBSG."""

import json

import numpy as np
import pandas as pd
import pytest

import trialsift as ts
from trialsift.effects.scores import endpoint_of


def reference(data, name):
    return json.loads((data / "reference" / f"{name}.json").read_text())


def first_comparison(trial):
    return ts.analyze(trial, resamples=19, depth=1).comparisons[0]


def assert_equal(effect, expected, link=float):
    ours = [link(effect.estimate), link(effect.low), link(effect.high)]
    assert ours == pytest.approx([expected[k] for k in ("estimate", "lower", "upper")], abs=1e-6)
    if hasattr(effect, "p"):
        assert effect.p == pytest.approx(expected["p"], rel=1e-6, abs=0)


def actg175(data, outcome, **roles):
    frame = pd.read_csv(data / "trials/actg175.csv")
    return ts.Trial(frame, arm="arms", control=0, outcome=outcome, covariates=["age"], **roles)


def gbsg(data, **roles):
    frame, outcome = pd.read_csv(data / "trials/gbsg.csv"), ts.Survival("rfstime", event="status")
    return ts.Trial(frame, arm="hormon", control=0, outcome=outcome, covariates=["er"], **roles)


@pytest.mark.parametrize("treated", [[1], None])
def test_continuous(data, treated):
    expected, outcome = reference(data, "actg175"), ts.Continuous("cd420", "higher")
    welch = first_comparison(actg175(data, outcome, treated=treated))
    ancova = first_comparison(actg175(data, outcome, treated=treated, adjust=["cd40"]))
    assert_equal(welch.overall, expected["welch"])
    assert_equal(ancova.overall, expected["ancova"]["hc3"])


def test_binary(data):
    expected = reference(data, "actg175")
    comparison = first_comparison(actg175(data, ts.Binary("cens", "lower")))
    assert_equal(comparison.overall, expected["odds_ratio"]["log_or"], np.log)
    assert_equal(comparison.absolute, expected["risk_difference"]["wald"])


@pytest.mark.parametrize(("name", "strata"), [("unadjusted", []), ("stratified_meno", ["meno"])])
def test_cox(data, name, strata):
    expected = reference(data, "survival_gbsg")["cox"][name]["efron"]["log_hr"]
    assert_equal(first_comparison(gbsg(data, strata=strata)).overall, expected, np.log)


def test_restricted_mean(data):
    expected, trial = reference(data, "survival_gbsg")["rmst"], gbsg(data)
    ours = endpoint_of(trial).absolute(trial.arm == 1, trial.arm == 0, expected["tau"])
    difference = expected["difference"]
    assert (ours.value, ours.se) == pytest.approx(
        (difference["estimate"], difference["se"]), abs=1e-6
    )
