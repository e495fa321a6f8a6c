"""The look that all plots share, and their conversion to inline SVG."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

TREATED, CONTROL, ACCENT, INK, MUTED = "#0b6e99", "#7a7f87", "#b4530a", "#1d2530", "#5b6470"
WIDTH = 9.0  # inches; all sizes below are too

_STYLE: Any = {
    # Labels stay text, and a user's "$" is not the start of a formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.usetex": False,
    "svg.hashsalt": "trialsift",
    "font.size": 10,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}
Arguments = ParamSpec("Arguments")


def plot(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Markup]:
    """Turn a function that draws a figure into one that returns it as SVG."""

    @wraps(draw)
    def as_svg(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Markup:
        buffer = io.StringIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            # The browser draws the text, with its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            draw(*args, **kwargs).savefig(buffer, format="svg", metadata=metadata, transparent=True)
        svg = buffer.getvalue()
        svg = re.sub(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', r"<svg \1>", svg[svg.index("<svg ") :])
        return Markup(re.sub(r'<g id="[^"]*"', "<g", svg))  # ids would repeat across figures

    return as_svg


def add_axes(figure: Figure, left: float, bottom: float, width: float, top: float) -> Axes:
    """Axes placed in inches; `top` is the margin above them."""
    full_width, height = figure.get_size_inches()
    return figure.add_axes(
        (left / full_width, bottom / height, width / full_width, 1 - (bottom + top) / height)
    )


def share_height(panels: Sequence[Axes]) -> None:
    """Give every panel the range of them all."""
    limits = [limit for axes in panels for limit in axes.get_ylim()]
    for axes in panels:
        axes.set_ylim(min(limits), max(limits))


def label_log_axis(axis: Axis) -> None:
    """Plain round numbers on an axis with a logarithmic scale."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_formatter(NullFormatter())


def shortened(text: str, width: int, lines: int = 1) -> str:
    wrapped = textwrap.wrap(text, width) or [""]
    if len(wrapped) > lines:
        wrapped[lines - 1] = " ".join(wrapped[lines - 1 :])[: width - 1] + "…"
    return "\n".join(wrapped[:lines])
