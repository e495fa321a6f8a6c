import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import trialsift as ts
from trialsift.trial.selection import LeftOut

N = 200
SURVIVAL = ts.Survival("time", event="died")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": np.arange(N) + 1001,
            "arm": ["placebo", "drug"] * (N // 2),
            "y": rng.normal(size=N),
            "time": rng.exponential(size=N),
            "died": rng.integers(0, 2, N),
            "age": rng.integers(40, 80, N),
            "sex": rng.choice(["F", "M"], N),
            "noise": rng.normal(size=N),
        }
    )


def trial(frame, **changes):
    roles = {"arm": "arm", "control": "placebo", "outcome": ts.Continuous("y", "higher")}
    return ts.Trial(frame, **roles | {"covariates": ["age", "sex"]} | changes)


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        ({}, {"covariates": ["agee"]}, 'no column "agee". Did you mean "age"'),
        ({}, {"covariates": ["lab_*"]}, "No column matches"),
        ({}, {"covariates": []}, "at least one column"),
        ({}, {"covariates": ["y"]}, '"y" is the outcome'),
        ({}, {"control": "plcebo"}, 'Did you mean "placebo"'),
        ({}, {"treated": ["placebo"]}, "both control and treated"),
        ({"arm": "placebo"}, {}, "one arm only"),
        ({"arm": lambda f: f.arm.mask(f.index == 7, "drgu")}, {}, '"drgu" .* in row 7'),
        ({"y": 1.0}, {}, '"y" is constant'),
        ({"y": lambda f: f.y.where(f.index < 39)}, {}, "Only 39 patients"),
        ({"died": 0}, {"outcome": SURVIVAL}, '"died" has no events'),
        ({"died": lambda f: f.died * (f.arm == "drug")}, {"outcome": SURVIVAL}, 'in arm "placebo"'),
        ({"died": lambda f: f.died.mask(f.index == 3, 2)}, {"outcome": SURVIVAL}, "has 3.* row 3"),
        ({"died": lambda f: f.died + 1}, {"outcome": SURVIVAL}, "which one marks the event"),
        ({"time": lambda f: f.time.mask(f.index == 5, -1)}, {"outcome": SURVIVAL}, "in row 5"),
        ({"id": lambda f: f.id.replace(1005, 1001)}, {"id": "id"}, '"1001" in rows 0, 4'),
        ({}, {"covariates": ["id"]}, "looks like an id"),
        ({"sex": lambda f: "P" + f.id.astype(str)}, {}, '"sex" looks like an id'),
        ({"age": 1, "sex": "F"}, {}, "nothing to search"),
        ({}, {"strata": ["noise"]}, "too many for a stratum"),
        ({}, {"where": "age > 200"}, "No patient meets"),
    ],
)
def test_bad_input_is_refused_by_name(frame, columns, roles, message):
    with pytest.raises(ts.InputError, match=message):
        trial(frame.assign(**columns), **roles)


@pytest.mark.parametrize(
    "leak",
    [
        lambda f: f.arm.map({"placebo": "kit A", "drug": "kit B"}),
        lambda f: (f.arm == "drug") * 5 + f.noise,
        lambda f: f.noise.where(f.arm == "drug"),
        lambda f: (f.arm == "drug") & (f.noise > 0),
    ],
)
def test_a_covariate_that_gives_away_the_arm(frame, leak):
    with pytest.raises(ts.InputError, match='"leak" gives away the arm'):
        trial(frame.assign(leak=leak), covariates=["age", "leak"])


@pytest.mark.parametrize(
    ("leak", "roles"),
    [
        (lambda f: -3 * f.y + 0.01 * f.noise, {}),
        (lambda f: np.exp(f.y), {}),
        (lambda f: f.y > 0.3, {}),
        (lambda f: f.y + f.age, {}),
        (lambda f: (1.0 * (f.y > 0)).where(f.index > 0), {}),
        (lambda f: f.died.where(f.noise > -1), {"outcome": SURVIVAL}),
        (lambda f: f.time * 365, {"outcome": SURVIVAL}),
        (lambda f: f.died.map({0: "alive", 1: "dead"}), {"outcome": SURVIVAL}),
        (lambda f: f.noise.where(f.died == 1), {"outcome": ts.Binary("died", "lower")}),
    ],
)
def test_a_covariate_that_copies_the_outcome(frame, leak, roles):
    with pytest.raises(ts.InputError, match=r'"leak".* cop(y|ies) the outcome'):
        trial(frame.assign(leak=leak), covariates=["age", "leak"], **roles)


def test_sparse_record_numbers_are_ids_but_large_measurements_are_not(frame):
    rng = np.random.default_rng(1)
    for name, low, high in (("chart", 10**5, 10**6), ("chart", 0, 10**8), ("Hosp_No", 3e5, 5e5)):
        numbers = low + rng.choice(int(high - low), N, replace=False)
        with pytest.raises(ts.InputError, match=f'"{name}" looks like an id'):
            trial(frame.assign(**{name: numbers}), covariates=[name])
    for count in (rng.normal(4e5, 9e4, N), rng.lognormal(12, 1, N), rng.uniform(2e5, 1e6, N)):
        assert trial(frame.assign(count=count.round()), covariates=["count"]).n == N


def test_a_strong_baseline_measurement_is_no_copy(frame):
    assert trial(frame.assign(base=frame.y + 0.25 * frame.noise), covariates=["base"]).n == N


def test_everyone_left_out_is_counted_by_arm(frame):
    frame.loc[0, "arm"] = None
    frame.loc[[1, 2, 3], "y"] = np.nan
    frame.loc[[4, 5], "age"] = np.nan
    frame.loc[6, "noise"] = np.nan
    analysed = trial(frame, adjust=["noise"], where="id != 1200")
    assert analysed.left_out == [
        LeftOut('does not meet id != "(1 withheld)"', "drug", 1),
        LeftOut("no arm", None, 1),
        LeftOut("no outcome", "drug", 2),
        LeftOut("no outcome", "placebo", 1),
        LeftOut('no value for "noise"', "placebo", 1),
    ]
    assert analysed.n == N - 6


def test_a_constant_covariate_is_set_aside_with_a_note(frame):
    analysed = trial(frame.assign(sex="F"))
    assert analysed.covariate_names == ["age"]
    assert '"sex"' in analysed.remarks[0]


def test_a_wildcard_passes_over_the_other_roles(frame):
    analysed = trial(frame[["id", "arm", "y", "age"]], covariates=["*"], id="id")
    assert analysed.covariate_names == ["age"]


def test_censoring_codes_mean_the_opposite_of_event_codes(frame):
    censored = frame.assign(cnsr=(1 - frame.died) * (1 + frame.index % 3))
    by_censor = trial(censored, outcome=ts.Survival("time", censor="cnsr"))
    assert by_censor.data_hash == trial(frame, outcome=SURVIVAL).data_hash


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, pd.DataFrame.convert_dtypes])
def test_other_tables_give_the_same_trial(frame, convert):
    assert trial(convert(frame)).data_hash == trial(frame).data_hash


def test_the_users_table_is_untouched(frame):
    before = frame.copy()
    trial(frame, missing=[50])
    pd.testing.assert_frame_equal(frame, before)


def test_a_missing_code_spares_ids_can_be_confined_and_is_counted(frame):
    frame.loc[:2, ["age", "y"]] = 1001
    assert trial(frame, id="id", missing=[1001]).n == N - 3
    confined = trial(frame, id="id", missing=["AGE=1001"])
    assert (confined.n, confined.column("age").missing.sum()) == (N, 3)
    assert '3 in "age"' in confined.remarks[0]
    with pytest.raises(ts.InputError, match='no column "aeg"'):
        trial(frame, missing=["aeg=1001"])


def test_ids_are_compared_as_written(frame):
    assert trial(frame.assign(id=[f"1.{i}" for i in frame.index]), id="id").n == N
