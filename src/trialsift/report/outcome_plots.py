"""Outcomes by arm, inside a subgroup and outside it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import stdtrit

from trialsift.report import numbers
from trialsift.report.canvas import (
    CONTROL,
    INK,
    MUTED,
    TREATED,
    WIDTH,
    add_axes,
    plot,
    share_height,
    shortened,
)
from trialsift.report.wording import Entry, Wording

_COLOURS = (CONTROL, TREATED)
_Z = 1.959964


@plot
def outcomes(words: Wording, comparison: Entry, group: Entry) -> Figure:
    is_survival = words.kind == "survival"
    figure = Figure(figsize=(WIDTH, 3.7 if is_survival else 3.0))
    names = [shortened(words.arm(comparison[key]), 18) for key in ("control", "arm")]
    draw = {"continuous": draw_means, "binary": draw_risks, "survival": draw_curves}[words.kind]
    panels = []
    for left, key, title in (
        (1.5, "by_arm", f"In {group['name']}"),
        (5.4, "rest_by_arm", "All other patients"),
    ):
        axes = add_axes(figure, left, 1.25 if is_survival else 0.55, 3.35, 0.35)
        axes.set_title(title)
        draw(axes, [group[key]["control"], group[key]["treated"]], names)
        panels.append(axes)
    label_panels(panels, words, 28)
    if is_survival:
        panels[0].legend(loc="lower left")
        for row, (label, colour) in enumerate(
            zip(["Number at risk", *names], [INK, *_COLOURS], strict=True)
        ):
            below(panels[0], -0.43, row, label, colour, in_data=False)
    return figure


def label_panels(panels: Sequence[Axes], words: Wording, room: int) -> None:
    """One range and one title for the outcome; `room` is the letters that fit under a panel."""
    share_height(panels)
    name = shortened(words.outcome_name, 28)
    time = words.outcome_name if len(words.outcome_name) <= room else words.outcome["column"]
    titles = {"binary": f"% with {name}", "survival": "% free of the event"}
    panels[0].set_ylabel(titles.get(words.kind, name))
    for axes in panels if words.kind == "survival" else ():
        axes.set_xlabel(f"Time ({shortened(time, room)})")


def _arm_ticks(axes: Axes, arms: Sequence[Entry], names: Sequence[str]) -> None:
    axes.set_xticks(
        [0, 1], [f"{name}\nn = {arm['n']:,}" for name, arm in zip(names, arms, strict=True)]
    )
    axes.set_xlim(-0.6, 1.7)


def draw_means(axes: Axes, arms: Sequence[Entry], names: Sequence[str]) -> None:
    for x, (arm, colour) in enumerate(zip(arms, _COLOURS, strict=True)):
        if arm["quartiles"]:
            low, median, high = arm["quartiles"]
            axes.fill_between([x - 0.2, x + 0.2], low, high, color=colour, alpha=0.18, linewidth=0)
            axes.plot([x - 0.2, x + 0.2], [median] * 2, color=colour, linewidth=0.8)
        if arm["mean"] is not None:
            margin = stdtrit(arm["n"] - 1, 0.975) * arm["sd"] / np.sqrt(arm["n"])
            axes.errorbar(x, arm["mean"], margin, marker="o", color=colour, capsize=4)
            axes.text(x + 0.25, arm["mean"], numbers.plain(arm["mean"]), va="center")
    _arm_ticks(axes, arms, names)


def draw_risks(axes: Axes, arms: Sequence[Entry], names: Sequence[str]) -> None:
    for x, (arm, colour) in enumerate(zip(arms, _COLOURS, strict=True)):
        if n := arm["n"]:
            risk = arm["events"] / n
            # Wilson's interval stays inside 0-100% and is not empty at zero events.
            margin = _Z * np.sqrt(risk * (1 - risk) / n + (_Z / n) ** 2 / 4)
            limits = (risk + _Z**2 / (2 * n) + np.array([-margin, margin])) / (1 + _Z**2 / n)
            axes.bar(x, 100 * risk, 0.45, color=colour, alpha=0.75)
            axes.plot([x, x], 100 * limits, color=INK, marker="_", linewidth=1)
            axes.text(x + 0.26, 100 * risk, numbers.percent(risk), va="bottom")
    _arm_ticks(axes, arms, names)
    axes.set_ylim(bottom=0)


def draw_curves(axes: Axes, arms: Sequence[Entry], names: Sequence[str]) -> None:
    for row, (arm, name, colour) in enumerate(zip(arms, names, _COLOURS, strict=True), 1):
        if curve := arm["curve"]:
            survival = 100 * np.array(curve["survival"])
            times = np.arange(len(survival)) * curve["step"]
            dashes = "--" if row == 1 else "-"  # tells the arms apart in black and white
            axes.step(times, survival, dashes, where="post", color=colour, label=name)
            axes.set_xticks(curve["ticks"])
            for tick, count in zip(curve["ticks"], curve["at_risk"], strict=True):
                below(axes, tick, row, f"{count:,}", colour)
    axes.set_ylim(0, 102)
    axes.set_xlim(left=0)
    axes.grid(axis="y", color=MUTED, alpha=0.15)


def below(axes: Axes, x: float, row: int, text: str, colour: str, in_data: bool = True) -> None:
    transform = axes.get_xaxis_transform() if in_data else axes.transAxes
    align = "center" if in_data else "left"
    axes.text(x, -0.33 - 0.1 * row, text, color=colour, size=9, ha=align, transform=transform)
