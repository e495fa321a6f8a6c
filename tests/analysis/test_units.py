import pytest

import trialsift as ts


@pytest.mark.parametrize(("endpoint", "column"), [("continuous", "y"), ("survival", "time")])
def test_the_outcomes_unit_changes_nothing(endpoint, column):
    data = ts.simulate.planted_trial(endpoint, benefit=0.6, n=400, covariates=12)
    first = ts.analyze(data.trial(), resamples=99)
    data.frame[column] *= 30.4375
    second = ts.analyze(data.trial(), resamples=99)
    one, other = (result.comparisons[0] for result in (first, second))
    assert other.statistic == pytest.approx(one.statistic, abs=1e-3)
    assert (other.heterogeneity_p, other.subgroups[0].rule) == (
        one.heterogeneity_p,
        one.subgroups[0].rule,
    )
    assert first.record.input_hash != second.record.input_hash
