"""The report: one HTML file with no scripts, which loads nothing."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from trialsift.report import numbers, wording
from trialsift.report.forest import forest
from trialsift.report.methods import methods_paragraph
from trialsift.report.outcome_plots import outcomes
from trialsift.report.search_plots import chance, importance
from trialsift.report.wording import Entry, Wording


def render_page(result: Entry) -> str:
    return _render(
        "page.html",
        result,
        forest=forest,
        outcomes=outcomes,
        importance=importance,
        chance=chance,
        methods_paragraph=methods_paragraph,
    )


def render_fragment(result: Entry) -> str:
    """The verdict and the subgroups, for a notebook."""
    return _render("notebook.html", result)


def _render(template: str, result: Entry, **helpers: Any) -> str:
    environment = Environment(
        loader=PackageLoader("trialsift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": "{:,}".format,
        "percent": numbers.percent,
        "p": numbers.p_value,
        "series": wording.series,
    }
    return environment.get_template(template).render(
        result=result, words=Wording(result), wording=wording, **helpers
    )
