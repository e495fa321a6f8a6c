"""Templates to HTML. Users' text is always escaped."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from trialsift.report import numbers, wording


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(wording=wording, **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("trialsift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "code": _with_code,
        "count": "{:,}".format,
        "fixed": numbers.fixed,
        "percent": numbers.percent,
        "plain": numbers.plain,
        "interval": numbers.interval,
        "score": numbers.score,
        "p": numbers.p_value,
        "series": wording.series,
    }
    return environment


def _with_code(note: str) -> Markup:
    """Notes put the names of settings between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(note))))
