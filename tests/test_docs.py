import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import trialsift as ts
from trialsift.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {p.name: p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(name, language):
    text = PAGES[name].read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "python")])
def test_python_examples_run(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    try:
        exec("\n".join(blocks(name, "python")), {"ts": ts})
    except ts.InputError as error:
        if "extra" not in str(error):
            raise
        pytest.skip(str(error))
    assert capsys.readouterr().out


def test_the_tutorial_runs_and_finds_what_it_says(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("adv_prostate_ca.sas7bdat").symlink_to(data.resolve() / "native/adv_prostate_ca.sas7bdat")
    Path("plan.toml").write_text(blocks("tutorial.md", "toml")[0])
    for line in blocks("tutorial.md", "sh"):
        done = CliRunner().invoke(app, shlex.split(line.partition(">")[0])[1:])
        assert done.exit_code == 0, done.output
    result = ts.load("results")
    assert result.verdict == "differs"
    assert result.subgroups.rule[0] == "BM == 1"
    assert Path("results/design.html").exists()
    assert ts.load_design("results").recommended == "adaptive"


def test_every_public_name_exists_and_is_in_the_reference():
    reference = PAGES["api.md"].read_text(encoding="utf-8")
    assert [
        name for name in ts.__all__ if not (getattr(ts, name) and f"`{name}`" in reference)
    ] == []


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[name].read_text(encoding="utf-8"))
    assert [link for link in links if not (PAGES[name].parent / link).exists()] == []
