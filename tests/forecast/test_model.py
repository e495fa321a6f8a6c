import json
import shutil
from datetime import date
from pathlib import Path

import forecast_simulated as simulated
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score
from typer.testing import CliRunner

from trialsift import forecast, simulate
from trialsift.cli import app
from trialsift.core.errors import InputError
from trialsift.core.parallel import mapping_with
from trialsift.core.seeds import stream
from trialsift.forecast import metrics
from trialsift.report.forecast_words import has_skill

SAMPLE = Path(__file__).parents[1] / "samples" / "forecast_format_1"


@pytest.mark.parametrize("driver", ["molecule", "protocol", "literature", "documents", "omics"])
def test_the_group_that_drives_failure_is_the_weakest_point(extra, driver):
    table = simulate.programmes(driver, n=300, seed=50)
    model = forecast.train(table, split_year=2014, **simulated.sources(driver, table))
    assert has_skill(model.to_dict())
    poor = model.predict(table[(table.start >= "2014") & (table.quality < 0)])
    assert poor.weakest_point.mode()[0] == driver


def test_with_nothing_to_find_forecasts_stay_near_the_base_rate(table):
    noise = table.assign(success=stream(0, "noise").integers(2, size=len(table)))
    model = forecast.train(noise, split_year=2014)
    assert "No evidence" in str(model)
    assert model.predict(noise[noise.start >= "2014"]).probability.std() < 0.08


def test_a_drug_that_recurs_is_remembered():
    """Nothing but its own past tells a drug's fate, so folds of whole drugs would miss it."""
    table = simulate.programmes("track_record", n=400)[["id", "start", "end", "success", "drugs"]]
    model = forecast.train(table, split_year=2014, without="track_record")
    assert model.record.validation.overall.model.brier.estimate < 0.23


def test_the_groups_sum_to_the_output(table, model):
    found = model.predict(table)
    total = found.baseline + found.filter(like="shap_").sum(axis=1)
    assert total.to_numpy() == pytest.approx(logit(found.probability), abs=1e-9)

    # The output again, from the two models' own predictions and without SHAP.
    from trialsift.forecast.programmes import open_programmes, read_programmes

    predictor = model._predictor
    rows = read_programmes(open_programmes(table), predictor.featurizer.sources.synonyms)
    blocks = {(g, b.label): b for g, of in predictor.featurizer.blocks(rows).items() for b in of}
    coded = [coding.code(blocks[name]) for name, coding in predictor.codings.items()]
    pair, (intercept, on_linear, on_trees) = predictor.learner.pair, predictor.learner.stack
    dense = np.column_stack([*(block.dense for block in coded), np.zeros(len(rows))])
    odds = logit(found.base_rate) + intercept + on_linear * pair.linear_shares(coded).sum(axis=1)
    odds += on_trees * pair.trees.predict(dense, raw_score=True)
    assert on_trees > 0.1
    assert expit(odds).to_numpy() == pytest.approx(found.probability, abs=1e-9)


def test_the_validation_is_that_of_the_forecasts(table, model):
    later = table[table.end >= "2014"]
    overall = model.record.validation.overall
    assert (overall.n, model.record.n) == (len(later), len(table) - len(later))
    expected = roc_auc_score(later.success, model.predict(later).probability)
    assert overall.model.roc_auc.estimate == pytest.approx(expected)
    assert overall.model.roc_auc.low < expected < overall.model.roc_auc.high
    assert [part.name for part in model.record.validation.by_phase] == ["I", "II", "III"]
    assert {part.name for part in model.record.validation.by_area} == {"Oncology", "Other"}


@settings(max_examples=20)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(0, 3)), max_size=20))
def test_weighted_scores_match_scikit_learn(rows):
    success, level, weight = np.array([(0, 2, 1), (1, 3, 1), *rows], float).T
    for ours, theirs in (
        (metrics.roc_auc, roc_auc_score),
        (metrics.pr_auc, average_precision_score),
        (metrics.brier, brier_score_loss),
    ):
        expected = theirs(success, level / 5, sample_weight=weight)
        assert ours(success, level / 5, weight[None])[0] == pytest.approx(expected)


def test_row_order_workers_and_cell_types_change_nothing(table, model, tmp_path):
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "table.csv", index=False)
    again = forecast.train(tmp_path / "table.csv", split_year=2014, n_jobs=1)
    assert again.to_dict() == model.to_dict() | {"simulated": False}


def test_workers_that_get_copies_give_the_same_model(table, model):
    cloudpickle, sent = pytest.importorskip("cloudpickle", reason='needs the "cluster" extra'), []

    def copied(value):
        return cloudpickle.loads(cloudpickle.dumps(value))

    def elsewhere(function, items):
        sent.extend(items)
        return [copied(copied(function)(copied(item))) for item in items]

    with mapping_with(elsewhere):
        assert forecast.train(table, split_year=2014).to_dict() == model.to_dict()
    assert len(sent) == 6


def test_made_up_programmes_are_called_simulated(table, model, tmp_path):
    def marked(folder, page):
        exports = [path.name.startswith("simulated-") for path in folder.glob("[tp]*s/*")]
        return {*exports, "Simulated data" in (folder / page).read_text()}

    unmarked = forecast.load(SAMPLE)
    assert marked(model.save(tmp_path / "a"), "model_card.html") == {True}
    assert str(forecast.load(tmp_path / "a")).startswith("Simulated data")
    plain = table[:2].to_dict("list")
    cases = ((model, plain, True), (unmarked, table[:2], True), (unmarked, plain, False))
    for trained, portfolio, expected in cases:
        assert trained.predict(portfolio, tmp_path / "b").attrs["simulated"] == expected
        assert marked(tmp_path / "b", "dashboard.html") == {expected}


def test_a_repeated_id_is_reported_and_never_validated_against_itself(table, model):
    twins = table[table.end < "2014"][:3].assign(start=pd.Timestamp("2015"), end=pd.NaT)
    again = forecast.train(pd.concat([table, twins]).set_index("id", drop=False), split_year=2014)
    record = again.record
    assert f"repeats within a phase in rows {twins.id.iloc[0]}" in again.notes[-1]
    assert record.notes[-1].startswith("6 of the table's rows repeat an id")
    assert twins.id.iloc[0] not in str(again.to_dict())
    assert (record.labels, record.validation) == ("trial", model.record.validation)


def test_without_a_split_year_it_validates_in_time_and_learns_from_all(table):
    record = forecast.train(table).record
    assert record.n == len(table)
    assert record.validation.overall.n == (table.end.dt.year >= record.validation.year).sum()


def test_without_dates_whole_targets_are_held_out():
    """Each target has one fate, so any other split would score near 1."""
    table = simulate.programmes("track_record", n=240)
    table = table.assign(success=table.quality > 0)[["id", "phase", "success", "targets"]]
    validation = forecast.train(table).record.validation
    assert (validation.year, validation.unit, validation.overall.n) == (None, "targets", 240)
    assert validation.overall.model.roc_auc.estimate < 0.7


def test_transitions_give_the_chance_of_reaching_each_phase(table, model):
    moves = table.assign(phase=table.phase.map({1: "I to II", 2: "2 to 3", 3: "3 to approval"}))
    advancing = forecast.train(moves, split_year=2014)
    found = advancing.predict(table.iloc[[0] * 3].assign(id="new", phase=[1, 2, 3]))
    first, second, _ = found.probability
    assert found.reach_phase_2.tolist() == pytest.approx([first, 1, 1])
    assert found.reach_phase_3.tolist() == pytest.approx([first * second, second, 1])
    assert "reach_phase_2" not in model.predict(table[:1])

    only_first = forecast.train(moves[table.phase == 1], split_year=2014)
    assert only_first.predict(table[table.phase == 1]).reach_phase_3.isna().all()


def test_the_unseen_still_gets_a_forecast_on_thin_evidence(table, model):
    known = table[table.end < "2014"].iloc[0].to_dict() | {"id": "new", "start": None}
    changes = [{}, {"drugs": "novamab"}, {"indications": "kuru"}, {"criteria": ""}, {"phase": 4}]
    found = model.predict(pd.DataFrame([known | change for change in changes]))
    assert found.probability.between(0.01, 0.99).all()
    assert found.thin_evidence.tolist() == [False, True, True, True, True]
    assert found.thin_because.tolist()[1:] == [
        *("unseen drug", "unseen indication", "no criteria", "unseen phase")
    ]
    bare = model.predict(pd.DataFrame({"id": [7], "phase": [2]}))
    assert bare.probability[0] == pytest.approx(bare.base_rate[0], abs=0.15)
    assert '"criteria"' in bare.attrs["notes"][0]


def edited(table, **cells):
    changed = table.astype(dict.fromkeys(cells, object))
    changed.loc[(table.end < "2014").idxmax(), list(cells)] = list(cells.values())
    return changed


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.drop(columns="id"), {}, 'no column "id"'),
        (lambda t: t.drop(columns="success"), {}, 'no column "success"'),
        (lambda t: t.drop(columns="end"), {"split_year": 2014}, 'dates in column "end"'),
        (lambda t: t[:0], {}, "has no rows"),
        (lambda t: t.assign(success=1), {}, "300 successes and 0 failures"),
        (lambda t: edited(t, id=""), {}, 'Column "id" is blank in row'),
        (lambda t: edited(t, success=2), {}, 'Column "success" holds "2" in row'),
        (lambda t: edited(t, start="03/04/2012"), {}, 'Column "start" holds "03/04/2012"'),
        (lambda t: edited(t, end="1990"), {}, 'Column "end" is before "start" in row'),
        (lambda t: edited(t, phase="late"), {}, 'Column "phase" holds "late"'),
        (lambda t: edited(t, enrolment=-5), {}, 'Column "enrolment" holds "-5"'),
        (lambda t: t, {"split_year": 2005}, "split later"),
        (lambda t: t, {"features": ["qualty"]}, 'Did you mean "quality"'),
        (lambda t: t, {"without": ["molecules"]}, 'Did you mean "molecule"'),
        (lambda t: t, {"labels": "phase"}, '"labels"'),
        (lambda t: t, {"n_jobs": 0}, "`n_jobs`"),
        (lambda t: t, {"documents": {"date": [2001], "kind": "blog", "text": "a"}}, '"kind"'),
        (lambda t: t, {"network": {"a": [1], "b": [2]}}, 'no column "source" in the network'),
        (lambda t: t.drop(columns="targets"), {"network": {}}, 'without column "targets"'),
    ],
)
def test_bad_input_is_named(table, change, options, message):
    with pytest.raises(InputError, match=message):
        forecast.train(change(table), **options)


def test_the_commands_train_and_predict(table, model, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, ["forecast", *map(str, arguments)])

    file, saved, out = tmp_path / "table.csv.gz", tmp_path / "model", tmp_path / "out"
    table.to_csv(file, index=False)
    assert model.hash in run("train", file, "--split-year", 2014, "--out", saved).output
    nowhere = run("train", file, "--scheduler", " ", "--out", saved)
    assert (nowhere.exit_code, "scheduler" in nowhere.output) == (2, True)
    assert run("predict", saved, file, "--out", out).exit_code == 0
    written = pd.read_csv(out / "predictions.csv")
    assert written.columns[:2].tolist() == ["id", "probability"]
    assert written.id.tolist() == table.id.tolist()
    assert written.probability.tolist() == pytest.approx(model.predict(table).probability.tolist())
    assert set(written.model_hash) == {model.hash}
    assert (date.today() - date.fromisoformat(written.predicted_on[0])).days in (0, 1)
    for name in ("model.json", "model_card.html"):
        assert "P00" not in (saved / name).read_text()

    kept = (out / "predictions.csv").read_bytes()
    for arguments in ((tmp_path, file), (saved, out / "predictions.csv"), (saved, "absent.csv")):
        refused = run("predict", *arguments, "--out", out)
        assert (refused.exit_code, refused.output[:6]) == (2, "Error:")
    assert (out / "predictions.csv").read_bytes() == kept


def test_a_saved_model_is_the_same_model_and_damage_is_noticed(table, model, tmp_path):
    folder = model.save(tmp_path)
    assert_frame_equal(forecast.load(folder).predict(table), model.predict(table))
    (folder / "private" / "trees.txt").write_text("tree")
    with pytest.raises(InputError, match="are not those of model"):
        forecast.load(folder)


def test_format_1_still_opens(tmp_path):
    expected = pd.read_csv(SAMPLE / "programmes.csv")
    found = forecast.load(SAMPLE).predict(SAMPLE / "programmes.csv")
    assert found.probability.tolist() == pytest.approx(expected.expected.tolist())

    newer = shutil.copytree(SAMPLE, tmp_path / "newer") / "model.json"
    newer.write_text(json.dumps(json.loads(newer.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        forecast.load(newer.parent)
