"""The effect against a transferred score's cut-off, outcomes by arm, and calibration."""

from collections.abc import Sequence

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
from trialsift.report.outcome_plots import draw_curves, draw_means, draw_risks, label_panels
from trialsift.report.wording import Entry, Wording

_MOST_LABELS = 10


@plot
def effect_curve(words: Wording, arm: Entry) -> Figure:
    """Points are spaced by how many patients they keep, so no part of the curve is crowded."""
    points, figure = arm["curve"], Figure(figsize=(WIDTH, 4.0))
    axes = add_axes(figure, 1.2, 0.75, 7.5, 0.4)
    x = [-point["n"] for point in points]
    for key, alpha, label in (
        ("band", 0.13, "95% band, for all cut-offs at once"),
        ("effect", 0.22, "95% interval, for one fixed in advance"),
    ):
        low, high = ([point[key][end] for point in points] for end in ("low", "high"))
        axes.fill_between(x, low, high, color=TREATED, alpha=alpha, linewidth=0, label=label)
    estimates = [point["effect"]["estimate"] for point in points]
    axes.plot(x, estimates, "o-", color=TREATED, markersize=3)
    axes.axhline(words.null, color=MUTED, linewidth=0.8)
    axes.axhline(estimates[0], color=ACCENT, linestyle="--", linewidth=1.2, label="Overall")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, fontsize=9, borderpad=0)
    _effect_axis(axes, words.is_ratio)
    axes.set_ylabel(words.scale.capitalize())

    wanted = np.linspace(x[0], x[-1], _MOST_LABELS)
    shown = np.unique(np.abs(np.array(x) - wanted[:, None]).argmin(axis=1))
    labels = [f"{_cutoff(points[i])}\n{points[i]['n']:,}" for i in shown]
    axes.set_xticks([x[i] for i in shown], labels, linespacing=1.6)
    axes.annotate(
        "Cut-off\nPatients",
        (0, 0),
        (-8, -7),
        "axes fraction",
        "offset points",
        ha="right",
        va="top",
        linespacing=1.6,
        color=MUTED,
    )
    return figure


@plot
def outcomes(words: Wording, comparison: Entry, groups: Sequence[Entry]) -> Figure:
    is_survival = words.kind == "survival"
    if is_survival and len(groups) > 3:  # curves need the room
        groups = [groups[0], groups[len(groups) // 2], groups[-1]]
    figure = Figure(figsize=(WIDTH, 3.95 if is_survival else 3.0))
    names = [shortened(words.arm(comparison[key]), 18) for key in ("control", "arm")]
    draw = {"binary": draw_risks, "survival": draw_curves}.get(words.kind, draw_means)
    left, panels = 1.3 if is_survival else 0.8, []
    width = (WIDTH - left) / max(len(groups), 3)
    for i, group in enumerate(groups):
        axes = add_axes(figure, left + i * width, 1.25 if is_survival else 0.4, width - 0.25, 0.6)
        axes.set_title("Everyone" if group["cutoff"] is None else f"Score > {_cutoff(group)}")
        arms = [group["by_arm"][key] for key in ("control", "treated")]
        draw(axes, arms, names)
        if not is_survival:
            axes.set_xticks([0, 1], [f"n = {arm['n']:,}" for arm in arms])
            axes.set_xlim(-0.6, 1.6)
        axes.tick_params(labelleft=i == 0, labelsize=8.5)
        for text in axes.texts:  # the table below has the values, but not the numbers at risk
            text.set(fontsize=8, visible=is_survival)
        panels.append(axes)
    label_panels(panels, words, 16)
    for x, label, colour in zip((0.48, 0.52), names, (CONTROL, TREATED), strict=True):
        figure.text(x, 0.95, f"■ {label}", color=colour, ha="right" if x < 0.5 else "left")
    if is_survival:
        figure.text(0.01, 0.04, "Number\nat risk", color=INK, size=9)
    return figure


@plot
def calibration(groups: Sequence[Entry], name: str, is_ratio: bool) -> Figure:
    figure = Figure(figsize=(WIDTH, 2.9))
    axes = add_axes(figure, 1.2, 0.55, 5.6, 0.15)
    for x, group in enumerate(groups):
        if found := group["observed"]:
            axes.plot([x, x], [found["low"], found["high"]], color=TREATED)
    observed = [group["observed"]["estimate"] if group["observed"] else np.nan for group in groups]
    axes.plot(observed, "o", color=TREATED, label="Observed, 95% CI")
    if groups[0]["predicted"] is not None:
        axes.plot([g["predicted"] for g in groups], "D--", color=ACCENT, label="Predicted")
    axes.set_xticks(range(len(groups)), [f"n = {group['n']:,}" for group in groups])
    axes.set(xlim=(-0.5, len(groups) - 0.5), xlabel="Quarters by score, lowest to highest")
    axes.set_ylabel(shortened(name[0].upper() + name[1:], 30))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    _effect_axis(axes, is_ratio)
    return figure


def _cutoff(entry: Entry) -> str:
    return "none" if entry["cutoff"] is None else f"{entry['cutoff']:.10g}"


def _effect_axis(axes: Axes, is_ratio: bool) -> None:
    if is_ratio:
        axes.set_yscale("log")
        label_log_axis(axes.yaxis)
