"""Plots of a prognostic index: by group, effects by stratum, and movement between strata."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trialsift.report.canvas import (
    ACCENT,
    CONTROL,
    INK,
    MUTED,
    TREATED,
    WIDTH,
    add_axes,
    label_log_axis,
    plot,
    shortened,
)
from trialsift.report.wording import Entry, Wording

STRATA = ("stable", "slow", "rapid")
_COLOURS = (CONTROL, TREATED, ACCENT)
_PANELS_PER_ROW = 3
_FEWEST_TO_DRAW = 20
_GAP, _BAR = 0.04, 0.07


@plot
def boxes(by_group: Entry, name: Callable[[Any], str] = str) -> Figure:
    groups = by_group["groups"]
    figure = Figure(figsize=(WIDTH, 0.45 * len(groups) + 0.95))
    axes = add_axes(figure, 2.6, 0.55, 6.1, 0.3)
    ends = [-0.3, 1.3]
    for y, group in enumerate(groups):
        if group["percentiles"]:
            low, first, median, third, high = group["percentiles"]
            axes.plot([low, high], [y, y], color=INK, linewidth=1, zorder=1)
            axes.barh(y, third - first, 0.55, first, color="#dfe4e9", edgecolor=INK, linewidth=1)
            axes.plot([median] * 2, [y - 0.275, y + 0.275], color=INK, linewidth=2)
            ends += [low, high]
    low, high = min(ends) - 0.05 * np.ptp(ends), max(ends) + 0.05 * np.ptp(ends)
    for x, stratum, colour in zip((low / 2, 0.5, (1 + high) / 2), STRATA, _COLOURS, strict=True):
        axes.text(x, 1.03, stratum, color=colour, ha="center", transform=axes.get_xaxis_transform())
    for boundary in (0, 1):
        axes.axvline(boundary, color=MUTED, linestyle="--", linewidth=0.9)
    labels = [f"{shortened(name(group['label']), 22)} (n = {group['n']:,})" for group in groups]
    axes.set_yticks(range(len(groups)), labels)
    axes.set(xlim=(low, high), ylim=(len(groups) - 0.5, -0.5), xlabel="Prognostic index")
    return figure


@plot
def effects(words: Wording, content: Entry) -> Figure:
    # The wide interval of a handful of patients would squash the others.
    rows = [
        (f"{stratum}: {shortened(words.arm(arm['arm']), 22)}", colour, group)
        for stratum, colour in zip(STRATA, _COLOURS, strict=True)
        for arm in content["effects"]
        for group in arm["strata"]
        if group["stratum"] == stratum and group["corrected"] and group["n"] >= _FEWEST_TO_DRAW
    ]
    figure = Figure(figsize=(WIDTH, 0.42 * len(rows) + 0.8))
    axes = add_axes(figure, 2.6, 0.55, 4.3, 0.1)
    for y, (_, colour, group) in enumerate(rows):
        for kind, at, marker, face in (("corrected", -0.1, "s", colour), ("naive", 0.2, "o", "w")):
            effect, width = group[kind], 1.8 if kind == "corrected" else 0.7
            axes.plot([effect["low"], effect["high"]], [y + at] * 2, color=colour, linewidth=width)
            axes.plot(effect["estimate"], y + at, marker, color=colour, markerfacecolor=face)
        text = words.effect(group["corrected"])
        axes.text(1.03, y, text, va="center", transform=axes.get_yaxis_transform())
    axes.axvline(words.null, color=MUTED, linewidth=0.8)
    if words.is_ratio:
        axes.set_xscale("log")
        label_log_axis(axes.xaxis)
    axes.set_yticks(range(len(rows)), [label for label, *_ in rows])
    side = "lower" if words.lower_is_better else "higher"
    axes.set(
        ylim=(len(rows) - 0.4, -0.5), xlabel=f"{words.scale.capitalize()}; {side} favours treatment"
    )
    return figure


@plot
def alluvial(words: Wording, transitions: Entry) -> Figure:
    arms = transitions["arms"]
    across = min(len(arms), _PANELS_PER_ROW)
    down = -(-len(arms) // across)
    figure = Figure(figsize=(WIDTH, 3.4 * down))
    panels = figure.subplots(down, across, squeeze=False).ravel()
    figure.subplots_adjust(0.02, 0.08 / down, 0.98, 1 - 0.1 / down, 0.08, 0.3)
    for axes in panels:
        axes.axis("off")
    for axes, arm in zip(panels, arms, strict=False):
        axes.set_title(shortened(words.arm(arm["arm"]), 26))
        axes.set(xlim=(-0.5, 1.5), ylim=(1 + 2 * _GAP, -0.01))
        if total := np.sum(arm["counts"]):
            _flows(axes, np.array(arm["counts"]), total)
    return figure


def _flows(axes: Axes, counts: Any, total: int) -> None:
    shares = counts / total
    left = _column(axes, 0, "Baseline", counts.sum(axis=1), total)
    right = _column(axes, 1, "Later", counts.sum(axis=0), total)
    x = np.linspace(0, 1, 25)
    for (start, end), share in np.ndenumerate(shares):
        if share:
            top = left[start] + (right[end] - left[start]) * x**2 * (3 - 2 * x)
            alpha = 0.22 if start == end else 0.55
            axes.fill_between(x, top, top + share, color=_COLOURS[start], alpha=alpha, linewidth=0)
            left[start] += share
            right[end] += share


def _column(axes: Axes, x: int, title: str, counts: Sequence[int], total: int) -> list[float]:
    """Draw one side's bars, and give the top of each."""
    tops, outward = [0.0], 1 if x else -1
    for stratum, count, colour in zip(STRATA, counts, _COLOURS, strict=True):
        top, share = tops[-1], count / total
        if count:
            axes.fill_between([x, x + outward * _BAR], top, top + share, color=colour, linewidth=0)
            label = f"{stratum}{chr(10) if share > 0.12 else ' '}{count:,}"
            place = x + outward * 1.4 * _BAR, top + share / 2
            axes.text(*place, label, size=8, ha="left" if x else "right", va="center")
        tops.append(top + share + _GAP)
    axes.text(x, 1 + 2.5 * _GAP, title, color=MUTED, ha="center", va="top")
    return tops
