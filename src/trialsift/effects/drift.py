"""A Cox model in which a covariate's own effect may change with time.

Treatment changes who is still at risk late in follow-up. A covariate whose hazards are not
proportional would therefore pose as a modifier of the effect, unless its drift is modelled. The
drift is the same in every arm, so a real modifier is left to be found.
"""

import numpy as np

from trialsift.core.arrays import Floats, Ints
from trialsift.effects.likelihoods import RiskSets, cox, maximize

_MOST_PERIODS = 6
_EVENTS_PER_PERIOD = 20
# A feature's drift is modelled once it stands this many standard errors out.
_EVIDENT = 2.8
_MOST_DRIFTING = 4
_RIDGE = 1.0


def fit_drifting(
    time: Floats, event: Floats, arm: Ints, terms: Floats, ridge: Floats, features: Floats
) -> tuple[Floats, Floats]:
    """Each patient's expected events, and the coefficients of `terms`."""
    n, count = len(time), int(np.clip(event.sum() // _EVENTS_PER_PERIOD, 1, _MOST_PERIODS))
    ends = np.unique([*np.quantile(time[event == 1], np.arange(1, count) / count), np.inf])
    # One row for each patient in each period that the patient enters.
    period, patient = np.nonzero(time > np.r_[-np.inf, ends[:-1]][:, None])
    seen = event[patient] * (time[patient] <= ends[period])
    stratum = arm[patient] * len(ends) + period
    risk_sets = RiskSets.of(np.minimum(time[patient], ends[period]), seen, stratum)
    lateness = period - np.average(period, weights=seen)
    in_period = period[:, None] == np.arange(len(ends))

    x, squares = terms[patient], features**2
    for _ in range(_MOST_DRIFTING + 1):
        beta, _ = maximize(cox(x, risk_sets), ridge)
        expected = risk_sets.expected(np.exp(x @ beta))
        trend = np.bincount(patient, (seen - expected) * lateness, n)
        variance = np.bincount(patient, expected * lateness**2, n)
        drift = np.abs(trend @ features) / np.sqrt(np.maximum(variance @ squares, 1e-12))
        if drift.max(initial=0) < _EVIDENT:
            break
        x = np.hstack([x, features[patient, drift.argmax()][:, None] * in_period])
        ridge = np.r_[ridge, np.full(len(ends), _RIDGE)]
    return np.bincount(patient, expected, n).astype(float), beta[: terms.shape[1]]
