"""Files and plans as people keep them."""

import openpyxl
import pandas as pd
import pytest

import trialsift as ts
from trialsift.reading.joining import joined
from trialsift.reading.plan import read_plan
from trialsift.report.exports import tables_and_plots
from trialsift.trial.table import Table

PLAN = 'files = "a.csv"\narm = "arm"\ncontrol = 0\ncovariates = "x"\n'


def workbook(folder, rows, merged=(), **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for block in merged:
        book.active.merge_cells(block)
    for place, value in cells.items():
        book.active[place] = value
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


@pytest.mark.parametrize("expected", [(), ("id", "arm")])
@pytest.mark.parametrize("keys", [(["id", "arm"], [None] * 2), ([None] * 2, ["id", "arm"])])
def test_a_header_of_two_rows(tmp_path, keys, expected):
    rows = [
        ["A title"],
        [*keys[0], "Baseline", None, "HAMD", None, "MADRS"],
        [*keys[1], "age", "sex", "Week 4", "Week 8", "Week 8"],
        [1, "A", 70, "F", 3, 4, 5],
    ]
    frame = ts.read_table(workbook(tmp_path, rows, ["A1:G1", "C2:D2", "E2:F2"]), expected)
    names = ["id", "arm", "age", "sex", "Week 4", "HAMD Week 8", "MADRS Week 8"]
    assert frame.to_dict("index") == {4: dict(zip(names, rows[3], strict=True))}


def test_merged_cells_count_in_each_row_and_jottings_in_none(tmp_path):
    rows = [["id", "site", "x"], [1, "Ely", 1.5], [2, None, " "], [3, None, "2 "], [4, None, 3]]
    frame = ts.read_table(workbook(tmp_path, rows, ["B2:B4"], E2="ask Jo", Z5000="?"))
    assert (frame.index.tolist(), list(frame)) == ([2, 3, 4, 5], rows[0])
    assert frame.site.fillna("").tolist() == ["Ely", "Ely", "Ely", ""]
    assert Table(frame).column("x").labels() == [1.5, 2, 3]
    with pytest.raises(ts.InputError, match="stray cell"):
        ts.read_table(workbook(tmp_path, rows, XFD1048576="?"))


def test_ids_stored_as_numbers_join_those_written_with_zeros():
    text = pd.DataFrame({"id": ["007", "100"], "arm": ["A", "B"]})
    numbers = pd.DataFrame({"id": [100.0, 7.0], "y": [1, 2]})
    found = joined({"a": text, "b": numbers}, "id", None)
    assert found.to_numpy().tolist() == [["007", 2, "A"], ["100", 1, "B"]]


def test_whole_ids_are_written_without_decimals():
    assert Table({"id": [7.0, 12.0]}).ids("id").astype(str).tolist() == ["7", "12"]
    assert Table({"id": [7.0, 7.5]}).ids("id").tolist() == [7, 7.5]


def test_one_declared_code_does_not_hide_another(planted):
    frame = planted.frame.copy()
    frame.loc[:5, "x1"] = 999
    with pytest.raises(ts.InputError, match='"x1" holds 999'):
        ts.Trial(frame, **planted.roles, missing=[-9])
    with pytest.raises(ts.InputError, match="one code at a time"):
        ts.Trial(frame, **planted.roles, missing="-9,999")
    assert ts.Trial(frame, **planted.roles, missing="x1=NA").column("x1").values.max() == 999


def test_a_flag_overrides_each_outcome_and_a_misplaced_setting_is_explained(tmp_path):
    path, outcome = tmp_path / "plan.toml", '[[outcomes]]\noutcome = "y"\nwhere = "x > 0"\n'
    path.write_text(PLAN + outcome)
    assert read_plan(path, {"where": "x > 1"}).each_outcome()[0].where == "x > 1"
    path.write_text(PLAN + outcome + "seed = 1\n")
    with pytest.raises(ts.InputError, match=r'"seed" stands under .* Move it above'):
        read_plan(path)


def test_a_shared_plan_holds_no_server_address(tmp_path):
    (tmp_path / "plan.toml").write_text(PLAN + '[llm]\nurl = "secret"\nmodel = "m"\n')
    plan = read_plan(tmp_path / "plan.toml")
    assert (plan.shareable({}).llm, plan.llm["url"]) == ({"model": "m"}, "secret")


def test_an_exported_table_keeps_its_caption():
    page = "<table><caption>Unadjusted</caption><tr><th>p</th><td>0.01</td></tr></table>"
    assert tables_and_plots(page)["tables/table.csv"].endswith(b"p,0.01\r\nUnadjusted,\r\n")


NAMES = ["record_id", "arm", "age", "y"]
LABELS = ["Record ID", "Randomized to", "Age (years)", "Score, week 8"]
PATIENTS = [[f"P{i}", "AB"[i % 2], 50 + i, i / 2] for i in range(20)]


def saved(folder, rows, extension):
    if extension == "xlsx":
        return workbook(folder, rows)
    pd.DataFrame(rows).to_csv(folder / "a.csv", header=False, index=False)
    return folder / "a.csv"


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
@pytest.mark.parametrize("expected", [(), ("record_id", "arm")])
@pytest.mark.parametrize(
    "more",
    [[LABELS], [LABELS, [f'{{"ImportId":"{n}"}}' for n in NAMES]], [["", "", "years", "-"]]],
)
def test_labels_under_the_names_are_not_a_patient(tmp_path, more, expected, extension):
    with pytest.raises(ts.InputError, match=r"Row 2 .* second header row"):
        ts.read_table(saved(tmp_path, [NAMES, *more, *PATIENTS], extension), expected)


@pytest.mark.parametrize("first", [["P", "A", "unknown", "ND"], ["P", "", "ND", "ND"]])
def test_a_first_patient_with_no_numbers_is_no_header(tmp_path, first):
    assert len(ts.read_table(saved(tmp_path, [NAMES, first, *PATIENTS], "csv"))) == 21


def test_a_simulated_table_stays_marked_when_it_is_joined(planted):
    frame = planted.frame.assign(id=planted.frame.index)
    assert joined({"a": frame, "b": pd.DataFrame({"id": [1]})}, "id", None).attrs["simulated"]


def test_the_folders_of_phenotypes_follow_the_plan_and_are_not_shared(tmp_path):
    (tmp_path / "jo/bert").mkdir(parents=True)
    path = tmp_path / "plan.toml"
    path.write_text(PLAN + '[phenotypes]\ncache = "jo/kept"\nencoder = "jo/bert"\n')
    plan = read_plan(path)
    assert list(plan.phenotypes.values()) == [str(tmp_path / "jo" / n) for n in ("kept", "bert")]
    assert plan.shareable({}).phenotypes == {"cache": "kept", "encoder": "bert"}
    path.write_text(PLAN + '[phenotypes]\ncache = false\nencoder = "hub/bert"\n')
    assert read_plan(path).shareable({}).phenotypes == {"cache": False, "encoder": "hub/bert"}
