import json
import subprocess
import sys

import pandas as pd
import pytest
from real_trials import FLAGS, arguments
from typer.main import get_command
from typer.testing import CliRunner

import trialsift as ts
from trialsift.cli import app
from trialsift.reading.plan import Plan

ROLES = "--arm arm --control 0 --covariates x* --id id"


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def analyze(file, flags):
    flags += " --outcome y" * ("--outcome" not in flags)
    return run("analyze", file, *ROLES.split(), *flags.split(), "--out", file.parent / "out")


def write(data, folder):
    frame = data.frame.assign(id=[f"{i:04}" for i in data.frame.index])
    frame.to_csv(folder / "trial.csv", index=False)
    return folder / "trial.csv"


@pytest.fixture
def file(planted, tmp_path):
    return write(planted, tmp_path)


def test_the_demo_is_labelled_as_simulated_everywhere(tmp_path):
    done = run("demo", "--out", tmp_path)
    assert done.exit_code == 0, done.output
    assert all("imulated" in page.read_text(encoding="utf-8") for page in tmp_path.rglob("*.html"))
    assert (tmp_path / "design.html").exists()
    assert done.stdout.startswith("Simulated data")
    assert "Simulated data" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "result.json").read_text())["simulated"] is True
    assert ts.load(tmp_path).patients.patient.str.startswith("SIM-").all()


def test_a_file_gives_the_same_answer_as_its_frame(file, found):
    assert analyze(file, "--better higher").exit_code == 0
    saved = ts.load(file.parent / "out").record
    assert (saved.input_hash, saved.comparisons) == (found.record.input_hash, found.comparisons)


@pytest.mark.parametrize(
    ("endpoint", "flags", "scale"),
    [
        ("binary", "--better higher", "odds_ratio"),
        ("survival", "--outcome time --event event", "hazard_ratio"),
    ],
)
def test_the_kind_of_outcome_follows_from_the_flags(tmp_path, endpoint, flags, scale):
    assert analyze(write(ts.simulate.planted_trial(endpoint), tmp_path), flags).exit_code == 0
    assert ts.load(tmp_path / "out").comparisons[0].scale == scale


def test_assign_reproduces_the_patient_list_and_spares_its_input(file):
    out, new = file.parent / "out", file.parent / "new.csv"
    analyze(file, "--better higher")
    assert run("assign", out, file, "--out", new).exit_code == 0
    assert new.read_bytes() == (out / "private/patients.csv").read_bytes()
    assert pd.read_csv(new, dtype=str).id[7] == "0007"
    assert new.stat().st_mode & 0o777 == 0o600
    before = file.read_bytes()
    assert run("assign", out, file, "--out", file).exit_code == 2
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--better higher --adjust x11", 'Did you mean "x1"?'),
        ("--better higher --control 7", 'no value "7"'),
        ("--better more", '"higher" or "lower"'),
        ("--seed 1", "--better higher"),
        ("--better higher --hypothesis x1>", "Cannot read the rule"),
        ("--better higher --encoding klingon", "no encoding"),
    ],
)
def test_bad_input_exits_with_2_one_message_and_no_output(file, flags, message):
    done = analyze(file, flags)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert list(file.parent.iterdir()) == [file]


def test_help_loads_no_heavy_library():
    code = "import sys, trialsift.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", FLAGS)
def test_public_trials(data, tmp_path, name):
    done = run(*arguments(name, data, tmp_path), "--resamples", "19")
    assert done.exit_code == 0, done.output
    result, frame = ts.load(tmp_path), pd.read_csv(data / "trials" / name, low_memory=False)
    members = result.assign(frame)
    for comparison in result.comparisons:
        compared = frame[result.record.settings.arm].isin([comparison.arm, comparison.control])
        assert [members[g.name][compared].sum() for g in comparison.subgroups] == [
            group.n for group in comparison.subgroups
        ]


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("actg175.csv", "treat", "gives away the arm"),
        ("gusto.csv.gz", "tpa", "gives away the arm"),
        ("prostate_byar.csv", "_D", "copies the outcome"),
        ("prostate_byar.csv", "_T", "copies the outcome"),
    ],
)
def test_known_leaks_in_public_trials_are_refused(data, tmp_path, name, column, message):
    done = run(*arguments(name, data, tmp_path), "--covariates", column)
    assert done.exit_code == 2
    assert f'"{column}" {message}' in done.stderr


def test_flags_have_the_names_of_the_plan_s_settings():
    flags = {parameter.name for parameter in get_command(app).commands["analyze"].params}
    tables = {"llm_url", "llm_model", "llm_key_variable", "disease", "mechanism"}
    assert flags - Plan.model_fields.keys() == {"out", "n_jobs", "scheduler"} | tables


def test_a_test_cohort_is_converted_as_its_error_suggests(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ts.simulate.alzheimer_cohort(n=80).to_csv("a.csv", index=False)
    other = ts.simulate.alzheimer_cohort(n=80, seed=1).rename(columns={"amyloid": "pet"})
    other.to_csv("b.csv", index=False)
    line = "prognostic train a.csv --outcome declined --covariates amyloid,grey_matter --out m"
    assert "--rename OLD=amyloid" in run(*line.split(), "--test", "b.csv").stderr
    assert run(*line.split(), "--test", "b.csv", "--rename", "pet=amyloid").exit_code == 0


def test_one_arm_takes_its_kind_of_outcome_from_the_chosen_rows(planted, tmp_path):
    frame = planted.frame
    frame.assign(y=frame.y.where(frame.arm == 0, frame.y > 0)).astype({"y": float}).to_csv(
        tmp_path / "a.csv", index=False
    )
    flags = "--outcome y --better higher --covariates x* --where arm==1 --prior x1=5 --min-size 30"
    done = run("personas", "single-arm", tmp_path / "a.csv", *flags.split(), "--out", tmp_path)
    assert done.exit_code == 0, done.output
    record = ts.load_personas(tmp_path).record
    assert record.kind == "binary"
    assert (record.settings["priors"], record.settings["min_size"]) == ({"x1": 5}, 30)


def test_a_missing_extra_names_its_install_command(file, monkeypatch):
    monkeypatch.setattr("trialsift.core.extras.find_spec", lambda name: None)
    done = analyze(file, "--better higher --scheduler tcp://127.0.0.1:8786")
    assert done.exit_code == 2
    assert 'pip install ".[cluster]"' in done.stderr
