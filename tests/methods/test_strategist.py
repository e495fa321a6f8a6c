import json
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trialsift as ts
from trialsift.core.extras import has_extra
from trialsift.language.client import LanguageModel
from trialsift.methods.strategist.audit import FILE, Counsel, read_log
from trialsift.methods.strategist.memory import Memory
from trialsift.methods.strategist.priors import advise_priors
from trialsift.methods.strategist.settings import Briefing

# Phenotypes would ask the language model too, outside the audit log.
FEW = {"resamples": 39, "n_jobs": 1, "methods": ["personas", "slopes"]}
SAMPLES = Path(__file__).parents[1] / "samples" / "strategist_format_1"
needs_client = pytest.mark.skipif(not has_extra("llm"), reason='needs the "llm" extra')


def simulated(seed=0):
    found = ts.simulate.planted_trial(benefit=2.5, n=300, covariates=6, seed=seed)
    found.frame.attrs["labels"] = {"x1": "C-reactive protein", "x2": "Age"}
    return found


def advised(trial, llm=None, /, **settings):
    return ts.analyze(trial, strategist=settings, llm=llm, **FEW)


def section(result):
    return result.record.sections["strategist"].content


def weighted(result):
    return [row["variable"] for row in section(result)["weights"]]


def exchanges(result):
    return json.loads(result.tables.files[FILE])["exchanges"]


@pytest.fixture(scope="module")
def by_rules():
    notes = "Raised C-reactive protein is a known risk factor."
    return advised(simulated().trial(), disease="Depression", notes=notes)


def test_without_a_model_rules_seed_the_search_and_flag_what_recurs(by_rules):
    content = section(by_rules)
    assert (content["adviser"], weighted(by_rules)) == ("rules", ["x1"])
    (rounds,) = content["rounds"]
    assert (rounds["discovery"], rounds["unseen"]) == (150, 150)
    assert any(n["recurring"] and "x1" in n["variables"] for n in rounds["nominees"])
    assert rounds["p"] <= 0.05
    assert "S1 has a corrected mean difference" in content["narrative"]["text"]
    assert "Rounds of search" in by_rules.to_html()


@pytest.mark.parametrize("methods", [["personas"], ["grow"]])
def test_rounds_go_no_deeper_than_the_search(methods):
    trial = ts.simulate.planted_trial(shape="pair", benefit=4, n=600, covariates=6).trial()

    def deepest(depth):
        result = ts.analyze(trial, strategist={}, depth=depth, **FEW | {"methods": methods})
        return max(len(n["variables"]) for n in section(result)["rounds"][0]["nominees"])

    assert (deepest(1), deepest(2)) == (1, 2)


@pytest.mark.parametrize("methods", [[], ["slopes"]])
def test_no_round_searches_when_no_rule_is_to_be_searched(methods):
    options = FEW | {"methods": methods, "hypotheses": ["x2 > 0"]}
    result = ts.analyze(simulated().trial(), strategist={}, **options)
    assert section(result)["rounds"] == []
    assert result.comparisons == ts.analyze(simulated().trial(), **options).comparisons


def test_priors_are_asked_for_in_the_same_words_whatever_the_outcomes(by_rules):
    other = simulated(seed=1).trial()
    again = advised(
        other,
        disease="Depression",
        notes="Raised C-reactive protein is a known risk factor.",
        rounds=0,
    )
    assert exchanges(again)[0] == exchanges(by_rules)[0]


def test_no_advice_takes_more_than_three_quarters_of_a_variables_prior():
    labels = {f"g{i}": "" for i in range(2000)} | {"crp": "", "il6": "Interleukin 6", "AS": ""}
    briefing = Briefing(mechanism="Acts as a block on interleukin-6.", notes="See the Lipids.")
    counsel = Counsel(None, None)
    weights = advise_priors(counsel, briefing, labels, {"lipids": ["g1", "g2"]}, [])
    assert set(weights) == {"il6", "g1", "g2"}
    assert weights["il6"] - 1 == pytest.approx(2 * (weights["g1"] - 1))
    assert sum(weights.get(name, 1) for name in labels) == pytest.approx(4 * len(labels))
    assert len(counsel.exchanges) == 5


def test_a_log_replays_to_the_same_result_and_only_on_its_own_trial(by_rules, tmp_path):
    by_rules.save(tmp_path)
    assert advised(simulated().trial(), replay=tmp_path).to_dict() == by_rules.to_dict()
    with pytest.raises(ts.InputError, match="other data or another seed"):
        advised(simulated(seed=1).trial(), replay=tmp_path)
    with pytest.raises(ts.InputError, match='another "disease"'):
        advised(simulated().trial(), replay=tmp_path, disease="Asthma")
    log = json.loads(by_rules.tables.files[FILE])
    log["exchanges"][0]["reply"]["picks"][0]["name"] = "y"
    (tmp_path / "edited.json").write_text(json.dumps(log))
    with pytest.raises(ts.InputError, match="not a possible one"):
        advised(simulated().trial(), replay=tmp_path / "edited.json")


def test_memory_informs_other_trials_but_never_the_same_patients(tmp_path):
    def weights(trial, name, disease="Depression"):
        return weighted(
            advised(trial, memory=tmp_path / "m.db", trial=name, disease=disease, rounds=0)
        )

    first = simulated()
    assert weights(first.trial(), "A") == []
    assert weights(first.trial(where="x2 > -1"), " a") == []
    assert weights(first.trial(covariates=["x1", "x3"]), "A renamed") == []
    assert weights(simulated(seed=1).trial(), "B", disease="Asthma") == []
    assert weights(simulated(seed=2).trial(), "C") == ["x1"]


def recalled(path, name, frame, **roles):
    roles = {"covariates": ["x*"], "outcome": ts.Continuous("y", "higher")} | roles
    memory = Memory(path, name, ts.Trial(frame, arm="arm", control=frame.arm.min(), **roles))
    found = memory.recall()
    memory.remember("", [(["x1"], "x1 > 0")])
    return [recollection.trials for recollection in found]


@pytest.mark.parametrize("coarse", [False, True])
def test_shared_patients_are_one_trial_under_any_name(tmp_path, coarse):
    def patients(seed):
        frame = simulated(seed).frame
        if coarse:  # no column is varied enough to give the trial away
            bits = np.random.default_rng(seed).integers(2, size=(len(frame), 30))
            frame = frame[["arm"]].join(pd.DataFrame(bits).add_prefix("x")).assign(y=frame.y // 3)
        return frame

    frame = patients(0)
    for i, again in enumerate([frame, frame[:60], frame[100:].assign(y=lambda f: -f.y)]):
        path = tmp_path / f"{i}.db"
        assert recalled(path, "interim", frame[:200]) == []
        assert recalled(path, "final", again, covariates=["x1", "x2"]) == []
        assert recalled(path, "other", patients(1)) == [1]
        assert recalled(path, "final", patients(2)) == [1]  # the new name was learned


@pytest.mark.parametrize(
    "damage",
    ["personas SET variables = '[1'", "personas SET disease = NULL", "sketches SET bits = x''"],
)
def test_a_damaged_entry_is_refused(tmp_path, damage):
    recalled(tmp_path / "m.db", "A", simulated().frame)
    with closing(sqlite3.connect(tmp_path / "m.db")) as database, database:
        database.execute(f"UPDATE {damage}")
    with pytest.raises(ts.InputError, match="an entry is damaged"):
        recalled(tmp_path / "m.db", "B", simulated(1).frame)


def test_simulated_findings_do_not_reach_a_real_trial(tmp_path):
    Memory(tmp_path / "m.db", "A", simulated().trial()).remember("", [(["x1"], "x1 > 0")])
    real = simulated(seed=1)
    real.frame.attrs.clear()
    assert Memory(tmp_path / "m.db", "B", real.trial()).recall() == []


def test_a_file_that_is_no_memory_is_refused_and_left_alone(tmp_path):
    (tmp_path / "text").write_text("patient,arm\n" * 100)
    with closing(sqlite3.connect(tmp_path / "other")) as database:
        database.execute("CREATE TABLE visits (day)")
    for path in (tmp_path / "text", tmp_path / "other"):
        before = path.read_bytes()
        with pytest.raises(ts.InputError, match="as the strategist's memory"):
            advised(simulated().trial(), memory=path, trial="A")
        assert path.read_bytes() == before


def test_saved_samples_still_open(tmp_path):
    assert read_log(SAMPLES / "audit.json").exchanges[0].reply["picks"][0]["name"] == "x1"
    memory = Memory(Path(shutil.copy(SAMPLES / "memory.db", tmp_path)), "B", simulated(1).trial())
    assert [(r.disease, r.variables) for r in memory.recall()] == [("depression", ["x1"])]


def test_a_column_can_give_the_sub_cohorts():
    result = advised(simulated().trial(), cohorts="x5", rounds=1)
    assert {p["cohort"] for p in exchanges(result)[1]["prompt"]["personas"].values()} == {
        "yes",
        "no",
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"desease": "x"}, 'Did you mean "disease"'),
        ({"groups": {"labs": ["y"]}}, 'The group "labs" can name only the covariates'),
        ({"memory": "m.db"}, "needs `trial`"),
        ({"cohorts": "x1"}, "cannot give the `cohorts`"),
        ({"rounds": -1}, '"rounds"'),
        ({"replay": "absent.json"}, "Cannot read"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ts.InputError, match=message):
        advised(simulated().trial(), **settings)


@needs_client
@pytest.mark.parametrize(
    ("story", "kept"),
    [("The treatment effect differs between patients.", True), ("S1 cures 99 smokers.", False)],
)
def test_invented_variables_and_facts_get_no_further(monkeypatch, story, kept):
    def reply(self, instructions, prompt, **options):
        invented = {"picks": [{"name": "smoking", "rating": 3, "reason": ""}]}
        return json.dumps({"text": story} if "facts" in json.loads(prompt) else invented)

    monkeypatch.setattr(LanguageModel, "_complete", reply)
    result = advised(simulated().trial(), {"url": "http://127.0.0.1/v1", "model": "mock"}, rounds=0)
    assert (weighted(result), section(result)["adviser"]) == ([], "rules")
    assert "does not fit its schema" in result.record.notes[-1]
    assert (section(result)["narrative"]["text"] == story) == kept


@needs_client
def test_a_dead_server_loses_no_analysis():
    with socket.socket() as ours:  # bound but not listening, so it refuses
        ours.bind(("127.0.0.1", 0))
        llm = {"url": f"http://127.0.0.1:{ours.getsockname()[1]}/v1", "model": "none"}
        result = advised(simulated().trial(), llm, notes="Age matters.", rounds=1)
    assert (result.verdict, weighted(result)) == ("differs", ["x2"])
    assert "cannot be reached" in result.record.notes[-1]


def test_a_real_model_advises_and_its_log_replays_without_it(llm, tmp_path):
    llm = llm | {"timeout": 900}  # on a busy machine
    result = advised(
        simulated().trial(), llm, disease="Depression", mechanism="Lowers inflammation.", rounds=1
    )
    assert [(e["stage"], e["model"], e["fault"]) for e in exchanges(result)] == [
        (stage, llm["model"], None) for stage in ("priors 1", "arm 1, round 1", "narrative")
    ]
    result.save(tmp_path)
    replayed = advised(simulated().trial(), replay=tmp_path)
    assert replayed.to_dict() == result.to_dict()
    assert replayed.tables.files == result.tables.files
