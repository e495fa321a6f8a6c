"""Clusters of covariates alone, their explanations, and questions about them."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from typer.testing import CliRunner

import trialsift as ts
from trialsift.cli import app
from trialsift.language.checker import check
from trialsift.methods.phenotypes.clusters import fit_partition
from trialsift.methods.phenotypes.facts import profile_facts, training_lines
from trialsift.methods.phenotypes.section import Phenotypes
from trialsift.methods.phenotypes.settings import Settings

NAMES = [f"x{j}" for j in range(6)]


def blobs(n=300):
    """Three kinds of patient, of which the smallest benefits, and one gross outlier."""
    rng = np.random.default_rng(0)
    kind, arm = rng.choice(3, n, p=[0.45, 0.33, 0.22]), np.arange(n) % 2
    x = rng.normal(size=(n, 6)) + 3 * np.repeat(np.eye(3), 2, axis=1)[kind]
    x[0, 0] = 300
    y = rng.normal(size=n) + 2.5 * arm * (kind == 2)
    return pd.DataFrame(x, columns=NAMES).assign(arm=arm, y=y, kind=kind)


def analyze(frame, covariates=NAMES, **options):
    outcome = ts.Continuous("y", better="higher")
    trial = ts.Trial(frame, arm="arm", control=0, outcome=outcome, covariates=covariates)
    return ts.analyze(trial, **{"methods": ["phenotypes"], "resamples": 99, "n_jobs": 1} | options)


def section(result):
    return Phenotypes.model_validate(result.record.sections["phenotypes"].content)


@pytest.fixture(scope="module")
def result():
    return analyze(blobs())


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("result"))


def test_clusters_are_found_explained_and_judged(result):
    found = section(result)
    assert adjusted_rand_score(blobs().kind, result.tables.rows.phenotype.cat.codes) > 0.9
    assert [cluster.effects[0].supported for cluster in found.clusters] == [False, False, True]
    assert result.subgroups.rule[0] == 'phenotype == "C3"'
    third = found.clusters[2]
    assert third.stability > 0.9
    assert third.approximation.covers > 0.8
    inside = result.patients.S1
    assert {trait.name for trait in third.traits[:2]} == {"x4", "x5"}
    assert third.traits[0].inside == round(blobs()[third.traits[0].name][inside].mean(), 2)
    assert all(check(c.explanation.text, profile_facts(c)) == [] for c in found.clusters)
    assert min(cell.n for cell in found.map.cells) >= 5
    assert sum(cell.n for cell in found.map.cells) + found.map.hidden == 300


def test_new_patients_are_placed_as_the_old_were_and_outliers_get_no_call(result, saved):
    loaded = ts.load(saved)
    assert (loaded.assign(blobs()[NAMES]).S1 == result.patients.S1).all()
    assert section(result).outliers == 1
    new = pd.DataFrame([[0, 0, 0, 0, 3, 3], [0, 0, 0, 0, 20, 20], [None] * 5 + [4]], columns=NAMES)
    assert list(loaded.call(new)) == ["benefit", "no call", "no call"]
    with pytest.raises(ts.InputError, match='no column "x0"'):
        loaded.assign(new.drop(columns="x0"))


def test_clusters_owe_nothing_to_outcomes_arms_names_or_order():
    frame = ts.simulate.planted_trial(n=200, covariates=12).frame
    names = [name for name in frame if name.startswith("x")]
    changed = frame.assign(y=frame.y.to_numpy()[::-1], arm=1 - frame.arm, x5=frame.x5 == "no")
    changed = changed.rename(columns={"x1": "xz"}).iloc[::-1, ::-1]
    first, second = (
        analyze(*given).tables.rows.phenotype for given in ((frame, names), (changed, "x*"))
    )
    assert list(first) == list(second[::-1])


def test_k_means_and_silhouette_match_scikit_learn():
    points = blobs()[NAMES].to_numpy()[1:]
    ours = fit_partition(points, Settings(clusters=3), 0, thorough=False)
    theirs = KMeans(3, n_init=5, random_state=0).fit_predict(points)
    assert adjusted_rand_score(ours.assign(points), theirs) > 0.98
    assert ours.silhouette == pytest.approx(silhouette_score(points, theirs), abs=0.005)


def test_ward_finds_the_same_kinds():
    result = analyze(blobs(), phenotypes={"algorithm": "hierarchical"})
    assert adjusted_rand_score(blobs().kind, result.tables.rows.phenotype.cat.codes) > 0.9


@pytest.mark.usefixtures("embedding")
def test_umap_finds_the_same_kinds_and_places_them_again():
    # Compiling UMAP takes far longer than running it uncompiled on a few patients.
    script = """
import os; os.environ["NUMBA_DISABLE_JIT"] = "1"
import numpy as np
from trialsift.methods.phenotypes.latent import Space, fit_space
from trialsift.methods.phenotypes.settings import Settings
x = np.random.default_rng(0).normal(size=(40, 3)) + 8 * (np.arange(40) % 2)[:, None]
space = fit_space({"x": x}, Settings(projection="umap"), 0)
placed = Space.model_validate_json(space.model_dump_json()).place({"x": x + 0.05})
apart = np.linalg.norm(placed - placed[0], axis=1)
assert apart[::2].max() < apart[1::2].min() and not np.allclose(space.layout, space.anchors)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [0, 1] * 30, "b": [0, 0, 1] * 20},
        {"a": [0, 1] * 30, "b": [1] + [0] * 59},
        {"a": [0, 1] * 30, "b": [1.5, 2.5, 3.5] + [None] * 57},
        {"a": [0.0] * 40 + list(np.arange(20) / 7), "b": [f"site {i % 19}" for i in range(60)]},
    ],
)
def test_awkward_covariates_cost_no_analysis(columns):
    frame = blobs(60).assign(arm=np.arange(60) // 2 % 2, **columns)
    result = analyze(frame, list(columns), methods=None)
    assert (result.assign(frame).S1 == result.patients.S1).all()


def test_an_outliers_values_are_in_no_shared_figure(result):
    found, frame = section(result), blobs()
    others = frame.x0[result.tables.rows.phenotype.isin(["C2", "C3"])]
    (x0,) = (trait for trait in found.clusters[0].traits if trait.name == "x0")
    assert x0.outside == float(f"{others.mean():.3g}")
    assert max(mean or 0 for cell in found.map.cells for mean in cell.means) < 6


@pytest.mark.parametrize("odd", [np.nan, 1e4])
def test_blank_or_extreme_patients_leave_no_cluster_of_almost_nobody(odd):
    frame, count = blobs(500)[1:], 50 if np.isnan(odd) else 12
    frame.loc[:count, NAMES] = odd
    found = section(analyze(frame, phenotypes={"clusters": 4}))
    assert min(cluster.n for cluster in found.clusters) > 20
    assert found.outliers >= count


def test_a_misspelt_setting_is_refused():
    with pytest.raises(ts.InputError, match='Did you mean "clusters"'):
        analyze(blobs(), phenotypes={"cluster": 3})


def test_the_real_models_text_passes_or_is_replaced(llm):
    told = section(analyze(blobs(), phenotypes={"clusters": 2}, llm=llm | {"max_tokens": 60}))
    for cluster in told.clusters:
        assert check(cluster.explanation.text, profile_facts(cluster)) == []
        assert (cluster.explanation.model is None) == (cluster.explanation.note is not None)


def test_a_dead_server_loses_nothing(result, dead_llm):
    again = analyze(blobs(), llm=dead_llm)
    assert again.comparisons == result.comparisons
    assert "cannot be reached" in again.to_html()
    assert dead_llm["url"] not in json.dumps(again.to_dict())


def ask(*words):
    return CliRunner().invoke(app, ["ask", *map(str, words)])


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Who is in cluster 3?", "In C3, mean x4 is"),
        ("How stable is C2?", "The stability of C2"),
        ("Does C1 respond?", "C1 is not a supported subgroup"),
        ("Which cluster responds?", "C3 is a supported subgroup"),
        ("Who benefits?", "Where phenotype is C3"),
        ("Which cluster has high x2?", "In C2, mean x2 is"),
        ("How many clusters are there?", "There are 3 clusters"),
        ("Who is in C9?", "no such cluster"),
        ("What is the weather?", "say nothing on that"),
    ],
)
def test_questions_are_answered_from_the_facts(saved, question, expected):
    assert expected in ask(saved, question).output


def test_ask_survives_a_dead_server(saved, dead_llm):
    run = ask(saved, "Who is in C1?", "--llm-url", dead_llm["url"], "--llm-model", "m")
    assert run.exit_code == 0
    assert "C1 holds" in run.output
    assert "cannot be reached" in run.output


def test_the_facts_export_as_chats(saved, tmp_path):
    assert ask(saved, "--export", tmp_path / "facts.jsonl").exit_code == 0
    chats = [json.loads(line) for line in (tmp_path / "facts.jsonl").read_text().splitlines()]
    assert len(chats) == 7
    for _, user, assistant in (chat["messages"] for chat in chats):
        assert assistant["content"] == " ".join(json.loads(user["content"])["facts"])
    for words in ([saved], [tmp_path, "Why?"], [saved, "--export", saved / "result.json"]):
        assert ask(*words).exit_code == 2


@pytest.mark.parametrize("simulated", [True, False])
def test_each_exported_chat_says_if_the_data_are_simulated(saved, simulated):
    record = json.loads((saved / "result.json").read_text()) | {"simulated": simulated}
    lines = training_lines(record).splitlines()
    assert {line.count(b"Simulated data") for line in lines} == {2 * simulated}
