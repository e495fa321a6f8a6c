"""The compiled search against a plain twin that builds every rule's membership."""

from itertools import combinations, product
from math import comb

import numpy as np
import pytest
from scipy.special import logsumexp

from trialsift.evidence.candidates import Scan
from trialsift.evidence.grid import GridFamily, Growth, Tier
from trialsift.methods.personas.conditions import axes_of
from trialsift.trial.columns import Column

RESAMPLES = 19  # more than one block of lanes, and not a whole number of them


def make_columns(n):
    rng = np.random.default_rng(n)
    return [
        Column("number", np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n))),
        Column("flag", rng.integers(0, 2, n) * 1.0),
        Column("level", rng.integers(0, 4, n) * 1.0, tuple("abcd")),
        Column("count", rng.poisson(1.5, n) * 1.0),
        Column("other", rng.normal(size=n)),
    ]


def make_scan(n, one_sided, signal=0.0):
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(RESAMPLES, n)) + signal
    if not one_sided:
        scores -= scores.mean(axis=1, keepdims=True)
    variances = rng.uniform(0.5, 1.5, scores.shape)
    measures = np.array([rng.uniform(0.1, 1, n), np.ones(n)])
    values = (scores.astype("f4"), variances.astype("f4"))
    return Scan(*values, measures, np.array([5, 11.5]), 9.0, one_sided)


def plain_log_factor(scan, members):
    """One rule's log Bayes factor in each resample, or None if the rule is too small or large."""
    if any((scan.measures @ side < scan.minimum).any() for side in (members, ~members)):
        return None
    if scan.one_sided:
        sides = (members, ~members)
        z = np.max([scan.scores @ s / np.sqrt(scan.variances @ s) for s in sides], axis=0).clip(0)
    else:
        centred = members - np.average(members, weights=scan.measures[0])
        z = scan.scores @ centred / np.sqrt(scan.variances @ centred**2)
    return (0.9 * z**2 - np.log(10)) / 2


def plain_set(scan, axes):
    """For one set of variables: each rule's members, raw prior, and log weight per resample."""
    rules = []
    for conditions in product(*(range(len(axis.rules)) for axis in axes)):
        parts = list(zip(axes, conditions, strict=True))
        members = np.all([axis.members(c) for axis, c in parts], axis=0)
        if (factor := plain_log_factor(scan, members)) is not None:
            rules.append((members, np.prod([axis.prior[c] for axis, c in parts]), factor))
    members, priors, factors = map(np.array, zip(*rules, strict=True))
    return members, priors, factors + np.log(priors / priors.sum())[:, None]


@pytest.mark.parametrize("one_sided", [False, True])
@pytest.mark.parametrize(("depth", "n"), [(1, 150), (2, 150), (3, 150), (4, 200), (2, 2500)])
def test_exhaustive_search(depth, n, one_sided):
    axes, scan = [axes_of(c)[depth - 1] for c in make_columns(n)], make_scan(n, one_sided)
    sets = [plain_set(scan, chosen) for chosen in combinations(axes, depth)]
    masses = np.array([logsumexp(weights, axis=0) for *_, weights in sets]) - np.log(len(sets))

    weighed = GridFamily("rules", 1, [Tier(axes, depth, 1)]).weigh(scan)
    np.testing.assert_allclose(weighed.log_evidence, logsumexp(masses, axis=0), atol=1e-3)
    for resample in range(RESAMPLES):
        members, _, weights = sets[masses[:, resample].argmax()]
        best = members[weights[:, resample] > weights[:, resample].max() - 1e-3]
        assert (best == weighed.lead(resample).members).all(axis=1).any()


@pytest.mark.parametrize(("one_sided", "n"), [(False, 300), (True, 300), (False, 4500)])
def test_growth_happens_inside_each_resample(one_sided, n):
    axes, scan = [axes_of(c)[1] for c in make_columns(n)], make_scan(n, one_sided)
    pairs = {chosen: plain_set(scan, chosen) for chosen in combinations(axes, 2)}
    masses = {chosen: logsumexp(weights, axis=0) for chosen, (*_, weights) in pairs.items()}
    expected = []
    for resample in range(RESAMPLES):
        terms = [mass[resample] - np.log(len(pairs)) for mass in masses.values()]
        for chosen in sorted(pairs, key=lambda key: -masses[key][resample])[:2]:
            members, priors, weights = pairs[chosen]
            parent = weights[:, resample].argmax()
            for axis in set(axes) - set(chosen):
                for condition, prior in enumerate(axis.prior):
                    factor = plain_log_factor(scan, members[parent] & axis.members(condition))
                    if factor is not None:
                        prior = 99 * priors[parent] * prior / comb(len(axes), 3)
                        terms.append(factor[resample] + np.log(prior))
        expected.append(logsumexp(terms) - np.log(100))

    family = GridFamily("rules", 1, [Tier(axes, 2, 1)], Growth(2, 99))
    np.testing.assert_allclose(family.weigh(scan).log_evidence, expected, atol=1e-3)


def test_an_overwhelming_signal_does_not_overflow():
    columns = make_columns(2500)
    scan = make_scan(2500, False, signal=3 * columns[1].values)
    weighed = GridFamily("rules", 1, [Tier([axes_of(c)[0] for c in columns], 1, 1)]).weigh(scan)
    expected = plain_log_factor(scan, columns[1].values == 1) - np.log(len(columns))
    np.testing.assert_allclose(weighed.log_evidence, expected, rtol=1e-4)
    assert expected.min() > 1000


def test_the_sample_follows_the_posterior():
    axes, scan = [axes_of(c)[1] for c in make_columns(150)], make_scan(150, False)
    sets = [plain_set(scan, chosen) for chosen in combinations(axes, 2)]
    members = np.vstack([members for members, *_ in sets])
    weights = np.exp(np.concatenate([weights[:, 0] for *_, weights in sets]))
    sample = GridFamily("rules", 1, [Tier(axes, 2, 1)]).sample(scan, 2000)
    np.testing.assert_allclose(
        sum(weight * candidate.members for candidate, weight in sample),
        np.average(members, axis=0, weights=weights),
        atol=0.02,
    )
