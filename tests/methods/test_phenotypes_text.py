"""Phenotypes from notes and events, with the real encoder."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import trialsift as ts
from trialsift.methods.phenotypes.graphs import graph_features
from trialsift.methods.phenotypes.settings import Settings
from trialsift.methods.phenotypes.system import derive
from trialsift.methods.phenotypes.texts import fit_texts, read_texts
from trialsift.trial.histories import read_histories
from trialsift.trial.table import Table

SAMPLE = Path(__file__).parents[1] / "samples/phenotypes_1/model.json"


@pytest.fixture(scope="module")
def analyze(embedding):
    return lambda trial, **settings: ts.analyze(
        trial, phenotypes=embedding | settings, resamples=99, depth=1, n_jobs=1
    )


@pytest.fixture(scope="module")
def simulated():
    return ts.simulate.history_trial(n=300, benefit=2)


@pytest.fixture(scope="module")
def result(analyze, simulated):
    return analyze(simulated.trial())


def overlap(result, simulated):
    found, truth = result.patients.S1, simulated.effect[1] > 0
    return (found & truth).sum() / (found | truth).sum()


def histories(frame, **tables):
    return read_histories(Table(frame), "id", tables.get("notes"), tables.get("events"), None)


def test_responders_are_found_in_their_notes(result, simulated):
    assert result.subgroups.supported[0]
    assert overlap(result, simulated) > 0.9
    assert b"nephropathy" in result.tables.files["phenotypes/concepts.csv"]


def test_responders_are_found_by_the_order_of_two_events(analyze):
    simulated = ts.simulate.history_trial("order", n=300, benefit=2)
    result = analyze(simulated.trial(notes=None))
    assert " before " in result.subgroups.rule[0]
    assert overlap(result, simulated) > 0.9


def test_nothing_is_found_where_nothing_is_planted(analyze):
    assert analyze(ts.simulate.history_trial("none", overall=1, n=200).trial()).verdict != "differs"


def test_row_order_and_later_rows_change_nothing(analyze, result, simulated):
    notes, events = (simulated.roles[kind].query("day <= 0")[::-1] for kind in ("notes", "events"))
    roles = simulated.roles | {"notes": notes, "events": events.iloc[:, ::-1]}
    again = analyze(ts.Trial(simulated.frame[::-1], **roles))
    assert again.comparisons == result.comparisons
    assert again.record.input_hash == result.record.input_hash


def test_new_patients_are_called_from_new_wording(result, simulated, tmp_path):
    loaded, events = ts.load(result.save(tmp_path)), simulated.roles["events"]
    texts = ["Has failing kidneys.", "No kidney disease.", "Her aunt has CKD.", "?CKD", "Gout."]
    new = simulated.frame[:6]
    notes = pd.DataFrame({"id": new.id[:5], "text": texts})
    assert list(loaded.assign(new, notes=notes, events=events[:0]).S1) == [True] + [False] * 5
    with pytest.raises(ts.InputError, match="rest on the patients' notes"):
        loaded.assign(new, events=events)


def test_a_concept_is_assigned_without_covariates_and_caches_nothing(result, simulated, embedding):
    new, events = simulated.frame[["id"]][:2], simulated.roles["events"][:0]
    notes = new.assign(text=["Kidneys failing badly.", "Bunions."])
    before = set(embedding["cache"].iterdir())
    assert list(result.assign(new, notes=notes, events=events).S1) == [True, False]
    assert set(embedding["cache"].iterdir()) == before


def test_every_derived_column_is_made_again(analyze, simulated):
    result = analyze(simulated.trial(), word_covariates=True)
    assert "worded covariates" in result.record.sections["phenotypes"].content["blocks"]
    files = {"model.json": result.tables.files["phenotypes/model.json"]}
    columns = derive(files, Table(simulated.frame), histories(simulated.frame, **simulated.roles))
    assert list(result.record.sections["phenotypes"].derived) == ["phenotype", *list(columns)[:-1]]
    assert all(c.to_series().equals(result.tables.rows[name]) for name, c in columns.items())


def test_shared_files_quote_no_note_and_name_no_patient(analyze, simulated):
    notes = simulated.roles["notes"].copy()
    notes.loc[0, "text"] += " Zebedee Quill has kidney disease."
    notes["text"] += np.where(notes.index % 3, "", " Plays the trombone rather loudly every night.")
    result = analyze(simulated.trial(notes=notes))
    shared = (result.to_html() + json.dumps(result.to_dict())).casefold()
    assert not re.search(
        r"zebedee|quill|\bp00\d{3}\b|trombone (rather )?loudly every night", shared
    )


def test_a_note_that_gives_away_the_arm_is_refused(analyze, simulated):
    with pytest.raises(ts.InputError, match=r"infusion rash.*gives away the arm.*notes or events"):
        analyze(simulated.trial(notes=simulated.roles["notes"].drop(columns="day")))
    with pytest.raises(ts.InputError, match="No note or event"):
        analyze(simulated.trial(notes=simulated.roles["notes"].assign(day=1), events=None))


@pytest.mark.parametrize("text", ["None.", "No gout.", "Gout."])
def test_histories_that_say_next_to_nothing_cost_no_analysis(analyze, simulated, text):
    rows = simulated.frame[["id"]]
    result = analyze(simulated.trial(notes=rows.assign(text=text), events=rows.assign(event=text)))
    assert "has no day column" in result.to_html()


def test_the_graph_heeds_order_timing_and_metadata(simulated, embedding):
    reading = fit_texts(simulated.trial(), Settings(**embedding), 1, str).reading
    variants = [
        ((-200, -100), "mild"),
        ((-200, -100), "mild"),
        ((-100, -200), "mild"),
        ((-700, -600), "mild"),
        ((-100, -100), "mild"),
        ((-200, -100), "severe"),
    ]
    events = pd.DataFrame(
        [
            (id, day, event, severity)
            for id, (days, severity) in enumerate(variants)
            for day, event in zip(days, ("fall", "radiotherapy"), strict=True)
        ],
        columns=["id", "day", "event", "severity"],
    )
    new = histories(pd.DataFrame({"id": range(6)}), notes=events[:0].assign(text=""), events=events)
    vectors = graph_features(reading.graph, read_texts(reading, new, 6).corpus)
    distances = np.linalg.norm(vectors[1:] - vectors[0], axis=1)
    assert distances[0] == 0
    assert distances[1] > 1
    assert distances[2:].min() > 0.2


@pytest.mark.usefixtures("embedding")
def test_a_model_of_format_1_still_opens():
    frame = pd.DataFrame({"id": [1, 2], "x1": [1.5, -1.5], "x2": [1.5, -1.5]})
    notes = pd.DataFrame({"id": [1, 2], "text": ["Renal failure.", "No renal failure."]})
    events = pd.DataFrame({"id": [2, 2], "day": [-9, -2], "event": ["radiotherapy", "fall"]})
    given = Table(frame), histories(frame, notes=notes, events=events)
    columns = derive({"model.json": SAMPLE.read_bytes()}, *given)
    assert list(columns["has chronic renal failure or similar"].values) == [1, 0]
    assert not columns["phenotype"].missing.any()
    for content, message in ((b'{"format": 2}', "Upgrade"), (b"{", "damaged")):
        with pytest.raises(ts.InputError, match=message):
            derive({"model.json": content}, *given)


def test_the_explorer_works_and_prints_without_scripts(result, tmp_path):
    if not (path := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=path, args=quiet)
        page = browser.new_page(java_script_enabled=False)
        page.goto((result.save(tmp_path) / "report.html").as_uri())
        maps = page.locator("#phenotypes figure")
        assert (maps.nth(0).is_visible(), maps.nth(1).is_visible()) == (True, False)
        page.check("#layer-2")
        assert (maps.nth(0).is_visible(), maps.nth(1).is_visible()) == (False, True)
        maps.nth(1).locator('a[href="#cluster-C1"]').first.click()
        assert page.is_visible("#effects-C1")
        assert not page.is_visible("#effects-C2")
        page.emulate_media(media="print")
        assert maps.nth(0).is_visible()
        assert page.evaluate("document.querySelector('#effects-C2').checkVisibility()")
