import numpy as np
import pandas as pd
import pytest

import trialsift as ts
from trialsift.trial.repeats import check_repeats
from trialsift.trial.table import Table


def patients(n=300, seed=0, treated=0.5):
    rng = np.random.default_rng(seed)
    age, arm = rng.integers(40, 80, n), (rng.random(n) < treated) * 1
    return pd.DataFrame(
        {
            "arm": arm,
            "age": age,
            "months": 12 * age,
            "old": age > 65,
            "sex": rng.choice(["F", "M"], n),
            "site": np.arange(n) // 10,
            "weight": rng.normal(80, 10, n).round(2),
            "y": rng.normal(size=n) + arm,
        }
    )


def long(frame, visits=4):
    rows = frame.loc[frame.index.repeat(visits)].reset_index(drop=True)
    return rows.assign(y=rows.y + np.random.default_rng(0).normal(size=len(rows)))


def two_arms(frame, covariates, **roles):
    outcome = ts.Continuous("y", "higher")
    return ts.Trial(frame, arm="arm", control=0, outcome=outcome, covariates=covariates, **roles)


def one_arm(frame, covariates):
    table = Table(frame)
    check_repeats(table, [*map(table.column, table.expand(covariates))], [table.column("y")])


@pytest.mark.parametrize("read", [two_arms, one_arm])
@pytest.mark.parametrize(
    ("frame", "covariates"),
    [
        (long(patients()), "age,weight"),
        (long(patients(100)), "age,sex,site"),
        (long(patients().reset_index(names="Subject ID")), "sex"),
        (pd.concat([patients()] * 2), "sex"),
        (pd.concat([patients(), patients()[:120]]), "age,weight"),
        (patients().reset_index(names="id").iloc[[*range(300), 7]], "age,sex"),
    ],
)
def test_patients_with_several_rows_are_refused(frame, covariates, read):
    with pytest.raises(ts.InputError, match=r"in rows .* several rows each"):
        read(frame, covariates)


def test_a_few_copies_are_seen_and_a_named_id_vouches_for_twins():
    frame = pd.concat([patients(), patients()[:25]], ignore_index=True)
    with pytest.raises(ts.InputError, match="26 of 325 rows"):  # one pair is alike by chance
        two_arms(frame, "age,weight")
    assert two_arms(frame.reset_index(), "age,weight", id="index").n == 325


@pytest.mark.parametrize("covariates", ["sex", "age,sex", "age,months,old,sex", "site,age"])
@pytest.mark.parametrize(("n", "treated"), [(60, 0.5), (300, 0.85), (3000, 0.5)])
def test_patients_who_only_look_alike_pass(covariates, n, treated):
    for seed in range(3):
        frame = patients(n, seed, treated).round({"y": 0})
        assert two_arms(frame, covariates).n == n
        one_arm(frame, covariates)


@pytest.mark.parametrize(
    ("changes", "roles"),
    [
        ({"y": lambda f: (f.y + 5 * f.arm).round()}, {}),  # the outcome all but tells the arm
        ({"id": lambda f: f.index % 50}, {}),  # numbered within each site
        ({"arm": lambda f: (f.index % 10 < np.where(f.old, 9, 1)) * 1}, {"strata": "old"}),
        ({"age": lambda f: f.index // 2 % 90, "sex": "F", "arm": lambda f: f.index % 2}, {}),
    ],
)
def test_designs_that_make_alike_rows_pass(changes, roles):
    assert two_arms(patients().assign(**changes), "age,sex", **roles).n == 300


@pytest.mark.parametrize("study", ["single arm", "index"])
def test_studies_without_arms_refuse_repeated_patients_too(study):
    cohort, roles = (
        ts.simulate.alzheimer_cohort(),
        {"covariates": ["age", "education_years", "sex"]},
    )
    twice = pd.concat([cohort, cohort], ignore_index=True)
    with pytest.raises(ts.InputError, match="several rows each"):
        if study == "index":
            ts.train_index(twice, outcome="declined", **roles)
        ts.single_arm_personas(twice, outcome=ts.Binary("declined", "lower"), **roles)
