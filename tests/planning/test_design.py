import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import trialsift as ts
from trialsift.analysis.plans import PlanResults
from trialsift.analysis.record import PlanRecord
from trialsift.cli import app
from trialsift.effects.power import sample_size
from trialsift.methods.prognostic.training import train_index
from trialsift.planning.conduct import design
from trialsift.planning.result import load_design

SAMPLES = Path(__file__).parents[1] / "samples"
QUICK = {"simulations": 500, "n_jobs": 1}


def analyze(trial, **options):
    return ts.analyze(trial, methods=["personas"], resamples=99, n_jobs=1, **options)


def edited(result, comparison=None, **group):
    """The same result without private/, with other findings for its first subgroup."""
    record = result.to_dict()
    record["comparisons"][0]["subgroups"][0] |= group
    record["comparisons"][0] |= comparison or {}
    return ts.Result(type(result.record).model_validate(record), None)


def effect(estimate, se=0.1):
    limits = {"low": estimate - 1.96 * se, "high": estimate + 1.96 * se}
    return {"estimate": estimate, **limits}


def fitted(estimate, se=0.1):
    return effect(estimate, se) | {"p": 0.5, "se": se, "penalized": False}


@pytest.fixture(scope="module")
def null():
    return analyze(ts.simulate.planted_trial(shape="constant", overall=0.4).trial())


@pytest.fixture(scope="module")
def alzheimer():
    return analyze(ts.simulate.alzheimer_trial().trial(), depth=2)


def test_the_enriched_trial_is_sized_on_the_corrected_effect(found):
    result = edited(found, corrected=effect(0.5, 0.2))
    group, planned = result.comparisons[0].subgroups[0], design(result).record
    sd = group.naive.se / np.sqrt(1 / group.by_arm.treated.n + 1 / group.by_arm.control.n)
    trial = planned.designs["enriched"].proposal
    assert trial.control == trial.treated == pytest.approx(sample_size(0.5 / sd), rel=0.04)
    assert trial.screened == np.ceil(trial.randomized * found.record.n / group.n)
    assert 0.5 < trial.assurance < 0.9 <= trial.power
    assert planned.naive.randomized < trial.randomized
    assert planned.naive.assurance < 0.5 < 0.9 <= planned.naive.promised
    assert 0.025 < planned.shared_alpha < 0.05


@pytest.mark.parametrize(
    ("endpoint", "adjust"),
    [("continuous", ["x2"]), ("binary", []), ("binary", ["x2"]), ("survival", ["x2"])],
)
def test_a_real_subgroup_gets_an_enriched_trial(endpoint, adjust):
    simulated = ts.simulate.planted_trial(endpoint, benefit=1.4, n=1200, covariates=6)
    planned = design(analyze(simulated.trial(adjust=adjust), depth=1), **QUICK)
    table = planned.designs
    assert planned.recommended == "enriched"
    assert table.randomized.idxmin() == "enriched"
    assert table.events.notna().all() == (endpoint != "continuous")
    assert (table.simulated_power - table.power).abs().max() < 0.07
    assert table.randomized_if_adjusted.all_comers < table.randomized.all_comers
    assert table.power.adaptive > 0.85


def test_no_evidence_never_recommends_enrichment(null):
    assert null.verdict == "no_evidence"
    planned = design(null, **QUICK)
    assert str(planned).startswith("The data do not support enrichment.")
    assert re.search("<h1>(.*)</h1>", planned.to_html())[1] == planned.record.advice[0]
    assert planned.recommended == "all_comers"
    # Not even when the subgroup alone gives a size.
    tempting = design(edited(null, {"overall": fitted(-0.05)}, corrected=effect(2.0)))
    assert tempting.record.designs["enriched"].proposal
    assert tempting.recommended is None
    assert "No trial is recommended" in tempting.record.advice[-1]


def test_assurance_allows_for_an_effect_that_does_not_vary(null):
    def enriched(statistic, p):
        comparison = {"overall": fitted(0.0, 0.01), "statistic": statistic, "heterogeneity_p": p}
        planned = design(edited(null, comparison, corrected=effect(0.5, 0.01), heterogeneity_p=p))
        return planned.record.chances.effect_varies, planned.designs.assurance.enriched

    assert enriched(-np.log(3), 0.5) == pytest.approx((0.25, 0.25 * 0.9 + 0.75 * 0.025), abs=0.01)
    assert enriched(30, 1e-4) == pytest.approx((1, 0.9), abs=0.01)
    # A large Bayes factor for some other split does not vouch for this one.
    assert enriched(30, 0.5)[0] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("overall", "group", "expected"),
    [
        (0.5, {"rest": fitted(0.4)}, "both"),
        (0.5, {"rest": fitted(0.0), "stability": 0.6}, "enriched"),
        (0.5, {"rest": fitted(0.0), "stability": 0.2}, "both"),
        (-0.5, {"rest": fitted(-1.0), "stability": 0.2}, "enriched"),
        (0.5, {"supported": False, "heterogeneity_p": 0.1}, "both"),
        (0.5, {"supported": False, "heterogeneity_p": 0.6}, "all_comers"),
        (0.5, {"rest": fitted(3.0)}, "all_comers"),
        (-0.5, {"supported": False, "heterogeneity_p": 0.1}, None),
        (-0.5, {"supported": False, "rest": fitted(-1.0)}, "enriched"),
        (-0.5, {"direction": "harm", "corrected": effect(-0.1)}, None),
    ],
)
def test_the_recommendation_follows_the_evidence(found, overall, group, expected):
    assert design(edited(found, {"overall": fitted(overall)}, **group)).recommended == expected


@pytest.mark.parametrize(
    ("estimate", "obstacle", "words"),
    [(0, "no_benefit", "is zero"), (-0.3, "no_benefit", "favours"), (0.001, "too_large", "20,000")],
)
def test_a_hopeless_effect_gets_no_size(found, estimate, obstacle, words):
    changed = edited(found, {"overall": fitted(estimate)}, corrected=effect(estimate))
    planned = design(ts.Result(changed.record, found.tables), **QUICK)
    assert planned.designs.obstacle.tolist() == [obstacle] * 4
    assert planned.recommended is None
    assert words in str(planned)
    assert words in planned.to_html()


def test_duration_cost_allocation_and_dropout(found):
    rates = {"screening_cost": 1, "patient_cost": 10, "time_cost": 100}
    result = edited(found, corrected=effect(0.3))
    plain = design(result).designs.loc["enriched"]
    trial = design(result, screening_rate=20, follow_up=6, ratio=2, dropout=0.2, **rates)
    trial = trial.designs.loc["enriched"]
    assert trial.treated == 2 * trial.control
    assert trial.randomized == pytest.approx(plain.randomized * 9 / 8 / 0.8, rel=0.1)
    assert trial.duration == pytest.approx(trial.screened / 20 + 6)
    assert trial.cost == pytest.approx(
        trial.screened + 10 * trial.randomized + 100 * trial.duration
    )


def test_a_shorter_follow_up_needs_more_patients_for_about_the_same_events():
    folder = SAMPLES / "format_1"
    usual, short = (design(folder, **QUICK, **o).designs for o in ({}, {"follow_up": 0.4}))
    assert short.randomized.all_comers > 1.5 * usual.randomized.all_comers
    assert short.events.all_comers == pytest.approx(usual.events.all_comers, rel=0.05)
    assert short.simulated_power.all_comers == pytest.approx(0.9, abs=0.04)
    with pytest.raises(ts.InputError, match="says nothing of later events"):
        design(folder, follow_up=24)
    with pytest.raises(ts.InputError, match="under 5 events so early"):
        design(folder, follow_up=0.002)


def test_the_arm_with_responders_is_chosen_and_exclusions_are_counted(alzheimer):
    planned = design(alzheimer, patients=400, **QUICK).record
    rows, inside = alzheimer.tables.rows, alzheimer.patients[planned.source.subgroup]
    assert (planned.source.arm, planned.recommended) == ("50 mg", "enriched")
    frame = ts.simulate.alzheimer_trial().frame
    randomized = frame[frame.arm != "20 mg"].patient.nunique()
    assert planned.settings.dropout == pytest.approx(1 - planned.source.n / randomized)
    assert {
        option.proposal.randomized for option in planned.designs.values() if option.proposal
    } == {400}
    assert list(planned.exclusions) == ["sex", "age", "race", "hispanic"]
    women = next(group for group in planned.exclusions["sex"] if group.level == "female")
    assert women.excluded == ((rows.sex == "female") & ~inside).sum()
    assert [g.level for g in planned.exclusions["age"]] == [
        "Under 65",
        "65 to under 75",
        "75 or more",
    ]
    assert all(sum(g.n for g in table) == len(rows) for table in planned.exclusions.values())
    assert any(re.search(r"amyloid is at most \d+\.$", line) for line in planned.criteria)
    other = design(alzheimer, subgroup="S1", patients=400, **QUICK).record
    assert (other.source.arm, other.advice[0]) == ("20 mg", "The data do not support enrichment.")


def test_a_repeated_outcome_is_sized_on_the_mmrm(alzheimer):
    assert alzheimer.record.settings.outcome.kind == "repeated"
    group, planned = alzheimer.comparisons[1].subgroups[0], design(alzheimer, dropout=0, **QUICK)
    trial = planned.designs.loc["enriched"]
    # The standard error that 90% power needs, from the one that the analysis had.
    needed = abs(group.corrected.estimate) / (1.96 + 1.282)
    assert trial.randomized == pytest.approx(group.n * (group.naive.se / needed) ** 2, rel=0.03)
    assert trial.simulated_power == pytest.approx(0.9, abs=0.04)
    assert trial.randomized_if_adjusted < trial.randomized


def test_a_subgroup_on_a_computed_index_says_that_the_model_must_be_frozen():
    cohort, markers = ts.simulate.alzheimer_cohort(), ["amyloid", "grey_matter"]
    index = train_index(cohort, outcome="declined", covariates=markers, downsamples=20, repeats=1)
    outcome = ts.Continuous("cdr_sb_change_104", better="lower")
    trial = ts.simulate.alzheimer_trial().trial(outcome=outcome, covariates=["age", "mmse"])
    planned = design(analyze(trial, prognostic=index, depth=1), **QUICK).record
    assert "prognostic_" in planned.criteria[1]
    assert "must freeze that model" in planned.notes[0]
    assert planned.designs["enriched"].proposal.simulated_power == pytest.approx(0.9, abs=0.04)


def test_row_order_and_the_outcomes_direction_change_nothing(planted):
    def table(frame, **changes):
        result = analyze(ts.Trial(frame, **planted.roles | changes), depth=1)
        return design(result, **QUICK).designs

    usual = table(planted.frame)
    assert table(planted.frame.sample(frac=1, random_state=0)).equals(usual)
    flipped = table(planted.frame.assign(y=-planted.frame.y), outcome=ts.Continuous("y", "lower"))
    assert flipped.randomized[:3].tolist() == pytest.approx(usual.randomized[:3].tolist(), rel=0.05)


def test_names_stay_text_and_rare_levels_stay_private(planted):
    hostile = "<img src=x>"
    race = np.where(np.arange(400) == 7, "only one", hostile)
    race[:5] = "few"
    frame = planted.frame.rename(columns={"x1": hostile}).assign(
        RACE=race, stage=np.arange(400) % 3
    )
    roles = planted.roles | {"covariates": [hostile, "RACE", "stage"]}
    planned = design(analyze(ts.Trial(frame, **roles), depth=1), **QUICK)
    page = planned.to_html()
    assert list(planned.record.exclusions) == ["RACE"]
    assert "&lt;img src=x&gt; is above" in page
    assert not re.search("<img|<script|only one", page)
    assert "recognized as sex or age" in page


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"power": 1}, '"power"'),
        ({"powr": 0.8}, 'Did you mean "power"'),
        ({"dropout": float("nan")}, '"dropout"'),
        ({"subgroup": "S9"}, 'no subgroup "S9"'),
        ({"demographics": "y"}, 'no column "y"'),
        ({"time_cost": 5}, "`screening_rate`"),
        ({"screening_rate": 5}, "`follow_up`"),
        ({"n_jobs": 0}, "`n_jobs`"),
    ],
)
def test_bad_settings_are_refused(found, settings, message):
    with pytest.raises(ts.InputError, match=message):
        design(found, **settings)


def run(*arguments):
    return CliRunner().invoke(app, ["design", *map(str, arguments), "--simulations", "200"])


def test_the_command_writes_beside_the_result_and_keeps_it(found, tmp_path):
    folder = found.save(tmp_path / "result")
    before = (folder / "result.json").read_bytes()
    design(edited(found)).save(folder)
    assert run(folder, "--power", 0.8).output.startswith(load_design(folder).record.advice[0])
    assert load_design(folder).record.settings.power == 0.8
    assert (folder / "result.json").read_bytes() == before
    assert "The adaptive design" in (folder / "design.html").read_text()

    shutil.rmtree(folder / "private")
    assert "private" in run(folder, "--out", tmp_path / "bare").output
    bare, full = (json.loads((f / "design.json").read_text()) for f in (tmp_path / "bare", folder))
    assert bare["designs"]["adaptive"]["obstacle"] == "needs_private"
    assert bare["chances"] == full["chances"]


@pytest.mark.parametrize("several", [False, True])
def test_a_new_result_takes_the_old_ones_design_with_it(found, tmp_path, monkeypatch, several):
    def files():
        return {path for path in tmp_path.rglob("*") if path.is_file()}

    monkeypatch.setattr(ts.Result, "to_html", lambda _: "")  # the report is slow to draw
    plan = PlanRecord(name="", sha256="", text="", overridden=[], multiplicity=None)
    planned = ts.Result(found.record.model_copy(update={"plan": plan}), found.tables)
    results = PlanResults([planned] * (1 + several))
    folder = results.save(tmp_path / "out") / ("2-y" if several else "")
    (folder / "design").mkdir()
    (folder / "design" / "notes.txt").write_text("mine")
    before = files()
    design(edited(found)).save(folder)
    assert {".html", ".json", ".csv", ".svg"} <= {path.suffix for path in files() - before}
    results.save(tmp_path / "out")
    assert files() == before


def test_a_design_is_neither_saved_nor_opened_beside_another_result(found, tmp_path):
    # The same data and seed, as when only the settings have changed.
    other = edited(found, corrected=effect(0.5))
    planned = design(edited(found))
    planned.save(tmp_path)
    (tmp_path / "result.json").write_text(json.dumps(other.to_dict()))
    with pytest.raises(ts.InputError, match="rests on another result"):
        load_design(tmp_path)
    with pytest.raises(ts.InputError, match="holds another result"):
        planned.save(tmp_path)


def test_criteria_use_the_files_labels_and_keep_a_filter_apart(found):
    record = edited(found, rule="x1 > 0.5 and (x2 <= 1 or x2 is missing)", variables=["x1", "x2"])
    record = record.to_dict() | {"labels": {"x1": "CRP (mg/L)"}}
    record["settings"]["where"] = "etype == 2"
    carried = {"methods": "", "derived": ["x2"], "content": {"carried": ["x2"]}}
    record["sections"] = {"confirm": carried}
    planned = design(ts.Result(type(found.record).model_validate(record), None)).record
    assert planned.criteria[0].endswith("kept by the analysis's filter (etype == 2).")
    assert planned.criteria[1:] == [
        "At screening, before randomization, CRP (mg/L) [x1] is above 0.5.",
        "At screening, before randomization, either x2 is at most 1 or x2 is not recorded.",
    ]
    assert "CRP (mg/L) [x1] > 0.5" in planned.advice[1]
    assert not any("freeze" in note for note in planned.notes)


def test_the_command_refuses_bad_input_and_loses_nothing(tmp_path):
    (tmp_path / "design.html").write_text("mine")
    for outcome in (run(tmp_path), run(SAMPLES / "format_1", "--out", tmp_path)):
        assert outcome.exit_code == 2
        assert outcome.output.startswith("Error: ")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_design_of_format_1_still_opens():
    planned = load_design(SAMPLES / "design_1")
    assert planned.recommended == "adaptive"
    assert "a hint, not proof" in planned.to_html()
