"""The conventional analyses against statsmodels, on simulated data."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.optimize import approx_fprime
from scipy.stats import ttest_ind

import trialsift as ts
from trialsift.effects.likelihoods import RiskSets, cox, logistic
from trialsift.effects.scores import endpoint_of, score_trial

TERMS = {"adjust": ["x2", "x12"], "strata": ["x5"]}


def overall(trial):
    return endpoint_of(trial).compare(trial.arm == 1, trial.arm == 0)


def simulated(endpoint):
    return ts.simulate.planted_trial(endpoint, n=300, covariates=12, treated_share=0.7)


def test_welch():
    data = simulated("continuous")
    expected = ttest_ind(*(data.frame.y[data.frame.arm == a] for a in (1, 0)), equal_var=False)
    estimate = overall(data.trial())
    assert (estimate.p, estimate.df) == pytest.approx((expected.pvalue, expected.df))


def test_ancova_with_hc3_errors():
    data = simulated("continuous")
    fit = smf.ols("y ~ arm + x2 + x12 + x5", data.frame).fit(cov_type="HC3", use_t=True)
    estimate = overall(data.trial(**TERMS))
    assert (estimate.value, estimate.se, estimate.p) == pytest.approx(
        (fit.params.arm, fit.bse.arm, fit.pvalues.arm)
    )


def test_logistic_regression():
    data = simulated("binary")
    fit = smf.logit("y ~ arm + x2 + x12 + x5", data.frame).fit(disp=False)
    estimate = overall(data.trial(**TERMS))
    assert (estimate.value, estimate.se) == pytest.approx((fit.params.arm, fit.bse.arm))


def test_stratified_cox_with_ties():
    data = simulated("survival")
    data.frame["time"] = np.ceil(8 * data.frame.time)
    model = smf.phreg(
        "time ~ x12 + x2 + arm", data.frame, status="event", strata="x5", ties="efron"
    )
    fit, estimate = model.fit(), overall(data.trial(**TERMS))
    assert (estimate.value, estimate.se) == pytest.approx((fit.params[-1], fit.bse[-1]))


@pytest.mark.parametrize("model", ["logistic", "cox"])
def test_derivatives_match_finite_differences(model):
    rng = np.random.default_rng(1)
    x, event, beta = rng.normal(size=(80, 3)), rng.integers(0, 2, 80) * 1.0, rng.normal(size=3)
    risk_sets = RiskSets.of(rng.integers(1, 9, 80) * 1.0, event, rng.integers(0, 3, 80))
    likelihood = logistic(x, event) if model == "logistic" else cox(x, risk_sets)
    _, gradient, information = likelihood(beta)
    np.testing.assert_allclose(gradient, approx_fprime(beta, lambda b: likelihood(b)[0]), atol=1e-4)
    np.testing.assert_allclose(
        -information, approx_fprime(beta, lambda b: likelihood(b)[1]), atol=1e-4
    )


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_a_group_with_no_events_in_one_arm_gets_a_finite_ratio(kind):
    trial = simulated(kind).trial()
    endpoint = endpoint_of(trial)
    estimate = endpoint.compare((trial.arm == 1) & (endpoint.response == 0), trial.arm == 0)
    assert estimate.penalized
    assert -8 < estimate.value < -2


def test_the_prognosis_learns_curves_but_not_noise():
    data = simulated("continuous")
    x = data.frame
    truth = (x.x1**2 + x.x2 * x.x3).to_numpy()
    noise = np.random.default_rng(0).normal(size=len(x))

    def prediction(y):
        trial = ts.Trial(x.assign(y=y), **data.roles)
        return score_trial(endpoint_of(trial), 0, 1).prognosis.prediction[
            np.argsort(trial.positions)
        ]

    assert np.corrcoef(prediction(truth + noise), truth)[0, 1] > 0.93
    assert prediction(noise).var() < 0.03


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_an_adjusted_model_with_hardly_any_events_does_not_fail(kind):
    trial = simulated(kind).trial(**TERMS)
    endpoint, rng = endpoint_of(trial), np.random.default_rng(0)
    estimates = []
    for _ in range(60):
        rows = rng.random(trial.n) < np.where(endpoint.response == 1, 0.015, 0.3)
        estimates.append(endpoint.compare(rows & (trial.arm == 1), rows & (trial.arm == 0)))
    assert all(e is None or np.isfinite([e.value, e.se]).all() for e in estimates)
    assert any(e and e.penalized for e in estimates)
