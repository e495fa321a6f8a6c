import shutil

import numpy as np
import pytest

import trialsift as ts
from trialsift.methods.transfer.training import train_transfer
from trialsift.trial.columns import Column
from trialsift.trial.overlap import Fingerprints, refuse_overlap, shared_patients

ALONE = {"methods": [], "resamples": 99, "n_jobs": 1}


def second(shape="step", seed=7, **changes):
    settings = {"benefit": 1.5, "n": 300, "covariates": 6} | changes
    return ts.simulate.planted_trial(shape=shape, seed=seed, **settings)


def first_retest(result):
    return result.record.sections["confirm"].content["subgroups"][0]


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({}, "confirmed"),
        ({"endpoint": "survival", "n": 600}, "confirmed"),
        ({"overall": -1.5}, "difference_only"),
        ({"benefit": -1.5, "overall": 2.5}, "reversed"),
        ({"shape": "constant", "overall": 1.0}, "not_confirmed"),
    ],
)
def test_each_way_that_a_second_trial_can_answer(found, changes, status):
    result = ts.analyze(second(**changes).trial(), confirm=found, **ALONE)
    assert first_retest(result)["status"] == status
    assert found.subgroups.rule[0] in list(result.subgroups.rule)


def test_the_effect_is_the_conventional_one_in_the_rule_as_written(found):
    trial = second()
    result = ts.analyze(trial.trial(), confirm=found, resamples=99)
    inside = trial.frame[found.assign(trial.frame)["S1"]].groupby("arm").y.mean()
    assert first_retest(result)["effect"]["estimate"] == pytest.approx(inside.diff()[1])
    assert '<p class="badge">Confirmed</p>' in result.to_html()


def test_a_rule_may_name_a_column_that_is_not_searched(found, tmp_path):
    trial, third = second(), second(seed=8)
    frame = trial.frame.rename(columns={"x1": "X1"})
    result = ts.analyze(
        ts.Trial(frame, **trial.roles | {"covariates": "x2"}), confirm=found, **ALONE
    )
    assert (
        ts.load(result.save(tmp_path)).assign(third.frame).S1.equals(found.assign(third.frame).S1)
    )
    again = ts.analyze(third.trial(), confirm=tmp_path, **ALONE)
    assert first_retest(again)["rule"] == found.subgroups.rule[0]


def test_a_rule_on_another_systems_score_is_computed_by_the_earlier_model(tmp_path):
    source, third = second(seed=1), second(seed=3)
    model = train_transfer(source.frame, **source.roles, learners=["glm"], screen=False, folds=3)
    earlier = ts.analyze(second(seed=2).trial(), transfer=model, **ALONE)
    result = ts.analyze(third.trial(), confirm=earlier, transfer=model, **ALONE)
    retest = first_retest(result)
    assert (retest["variables"], retest["status"]) == (["transfer_score_"], "confirmed")
    name = result.subgroups.set_index("rule").name[retest["rule"]]
    assigned = ts.load(result.save(tmp_path)).assign(source.frame)[name]
    assert (assigned == earlier.assign(source.frame).S1).all()
    for values, message in ((np.nan, '"x1" is empty'), (third.frame.y, '"x1" copies the outcome')):
        changed = ts.Trial(third.frame.assign(x1=values), **third.roles | {"covariates": "x2"})
        with pytest.raises(ts.InputError, match=message):
            ts.analyze(changed, confirm=earlier, **ALONE)
    for later in (earlier, tmp_path):
        with pytest.raises(ts.InputError, match="had its rules or its score from"):
            ts.analyze(source.trial(), confirm=later, **ALONE)


def test_a_rule_on_an_index_is_not_confirmed_in_the_indexs_own_cohort(tmp_path):
    source = second(seed=1)
    controls = source.frame[source.frame.arm == 0]
    index = ts.PrognosticIndex(downsamples=5).fit(controls[["x1", "x3"]], controls.x1 > 0)
    earlier = ts.analyze(second(seed=2).trial(), prognostic=index, **ALONE)
    passed_on = ts.analyze(second(seed=3).trial(), confirm=earlier, **ALONE)
    for later in (earlier, passed_on.save(tmp_path)):
        with pytest.raises(ts.InputError, match="150 of the trial's patients are in the cohort"):
            ts.analyze(source.trial(), confirm=later, **ALONE)
    third = second(seed=4)
    leaky = ts.Trial(third.frame.assign(x1=third.frame.y), **third.roles | {"covariates": "x2"})
    with pytest.raises(ts.InputError, match='"x1" copies the outcome'):
        ts.analyze(leaky, confirm=earlier, **ALONE)


@pytest.mark.parametrize("endpoint", ["continuous", "binary", "survival"])
@pytest.mark.parametrize("arms", [[0], [0, 1]])
def test_a_source_without_arms_is_known_by_its_outcomes(endpoint, arms):
    source = second(endpoint=endpoint)
    roles = {name: source.roles[name] for name in ("outcome", "covariates")}
    rows = source.frame[source.frame.arm.isin(arms)]
    model = train_transfer(rows, **roles, learners=["glm"], screen=False, folds=3)
    with pytest.raises(ts.InputError, match="values and outcomes of the patients that the model"):
        ts.analyze(source.trial(), transfer=model, **ALONE)


def test_a_rule_cannot_come_back_to_be_confirmed_where_it_was_found(planted, found):
    passed_on = ts.analyze(second().trial(), confirm=found, **ALONE)
    with pytest.raises(ts.InputError, match="had its rules or its score from"):
        ts.analyze(planted.trial(), confirm=passed_on, **ALONE)


def test_the_shared_files_are_enough_and_the_report_says_what_went_unchecked(found, tmp_path):
    shutil.rmtree(found.save(tmp_path) / "private")
    result = ts.analyze(second().trial(), confirm=tmp_path, **ALONE)
    assert first_retest(result)["status"] == "confirmed"
    assert "without its private folder" in result.to_html()


def test_a_level_that_nobody_has_is_dropped_and_an_empty_subgroup_is_untested():
    trial = second(seed=1)
    trial.frame["site"] = np.array(list("abc") * 100)
    rules = ['site == "c"', 'site in ["a", "c"] and x1 > 0']
    roles = {"covariates": ["x1", "site"]}
    earlier = ts.analyze(trial.trial(**roles), hypotheses=rules, **ALONE)
    trial = second()
    trial.frame["site"] = np.array(list("ab") * 150)
    result = ts.analyze(trial.trial(**roles), confirm=earlier, **ALONE)
    rows = result.record.sections["confirm"].content["subgroups"]
    assert rows[0]["rule"] == 'site == "a" and x1 > 0'
    assert (rows[-1]["n"], rows[-1]["status"]) == (0, "untested")
    assert "Could not be tested" in result.to_html()


def test_the_same_patients_and_other_units_are_refused(planted, found):
    frame = second().frame
    for changed, message in (
        (planted.frame, "cannot confirm it"),
        (planted.frame.head(200).assign(y=frame.y), "the earlier result came from"),
        (frame.assign(x1=frame.x1 * 18 + 100), '"x1".*units'),
        (frame[frame.x1 < 0.3], "No earlier subgroup can be tested"),
    ):
        with pytest.raises(ts.InputError, match=message):
            ts.analyze(ts.Trial(changed, **planted.roles), confirm=found, **ALONE)


@pytest.mark.parametrize("kinds", [2, 10, 100, 1000, 10_000])
def test_look_alikes_are_not_taken_for_the_same_patients(kinds):
    rng = np.random.default_rng(kinds)

    def patients(n, kinds):
        kind, outcome = rng.integers(kinds, size=n) * 1.0, rng.integers(2, size=n) * 1.0
        return Fingerprints.of([Column("", kind)], Column("", outcome), rng.random(n) < 0.5)

    for _ in range(30):
        earlier = patients(200, kinds)
        refuse_overlap(earlier, patients(600, kinds // 2), "came first")
    with pytest.raises(ts.InputError, match="came first"):
        refuse_overlap(earlier, earlier, "came first")


@pytest.mark.parametrize("kinds", [100, 300, 1000])
def test_a_small_trial_is_not_refused_for_its_look_alikes_in_a_large_one(kinds):
    rng = np.random.default_rng(kinds)
    for _ in range(100):
        small, large = (rng.integers(kinds, size=n).astype(str) for n in (40, 2000))
        assert shared_patients(small, large) == 0


def test_a_rule_on_an_earlier_cluster_keeps_its_patients():
    options = ALONE | {"methods": ["phenotypes"]}
    earlier = ts.analyze(second(seed=1).trial(), **options)
    (name,) = earlier.record.sections["phenotypes"].derived
    earlier = ts.analyze(second(seed=1).trial(), hypotheses=[f'{name} == "C1"'], **options)
    result = ts.analyze(second().trial(), confirm=earlier, **options)
    rows = result.record.sections["confirm"].content["subgroups"]
    assert [row["n"] for row in rows] == list(earlier.assign(second().frame).sum())
