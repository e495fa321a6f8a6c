"""The forest plot: every subgroup beside the overall effect."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    plot,
    shortened,
)
from trialsift.report.wording import QUARTERS, Entry, Wording

_LEFT, _PLOT_WIDTH, _ROW = 3.3, 3.7, 0.27
_MARKS: dict[str, dict[str, Any]] = {
    "overall": {"marker": "D", "color": INK},
    "corrected": {"marker": "s", "color": TREATED, "markersize": 7},
    "naive": {"marker": "o", "color": TREATED, "markerfacecolor": "white"},
    "plain": {"marker": "o", "color": CONTROL},
}


@dataclass(frozen=True)
class _Row:
    label: str
    #: None for a heading.
    mark: str | None = None
    n: int = 0
    effect: Entry | None = None


def _rows(words: Wording, comparison: Entry) -> list[_Row]:
    rows = [_Row("All patients", "overall", comparison["n"], comparison["overall"])]
    for group in comparison["subgroups"]:
        rows += [
            _Row(shortened(f"{group['name']}: {words.rule(group)}", 90)),
            _Row("corrected for the search", "corrected", group["n"], group["corrected"]),
            _Row("naive", "naive", group["n"], group["naive"]),
            _Row("all other patients, naive", "plain", comparison["n"] - group["n"], group["rest"]),
        ]
    rows.append(_Row("By quarter of baseline risk"))
    return rows + [
        _Row(name.lower(), "plain", quarter["n"], quarter["effect"])
        for name, quarter in zip(QUARTERS, comparison["risk_quarters"], strict=True)
        if quarter["n"]
    ]


@plot
def forest(words: Wording, comparison: Entry) -> Figure:
    rows = _rows(words, comparison)
    figure = Figure(figsize=(WIDTH, _ROW * len(rows) + 1.0))
    axes = add_axes(figure, _LEFT, 0.7, _PLOT_WIDTH, 0.3)
    axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)

    def place(value: float) -> float:
        return float(np.log(value)) if words.is_ratio else value

    def write(inches: float, y: float, text: str, align: str = "left", **style: object) -> None:
        x = (inches - _LEFT) / _PLOT_WIDTH
        axes.text(x, y, text, style, ha=align, va="center", transform=axes.get_yaxis_transform())

    ends = [place(row.effect[end]) for row in rows if row.effect for end in ("low", "high")]
    low, high = min(*ends, 0), max(*ends, 0)
    low, high = low - 0.05 * (high - low), high + 0.05 * (high - low)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.axvline(
        place(comparison["overall"]["estimate"]), color=ACCENT, linestyle="--", linewidth=1.2
    )
    write(_LEFT - 0.2, -1.1, "Patients", "right", color=MUTED)
    write(WIDTH - 0.05, -1.1, f"{words.scale.capitalize()} (95% CI)", "right", color=MUTED)
    for y, row in enumerate(rows):
        if row.mark is None:
            write(0.05, y, row.label, fontweight="bold")
            continue
        weight = "bold" if row.mark in ("overall", "corrected") else "normal"
        is_overall = row.mark == "overall"
        write(
            0.05 if is_overall else 0.25,
            y,
            row.label,
            fontweight="bold" if is_overall else "normal",
        )
        write(_LEFT - 0.2, y, f"{row.n:,}", "right")
        write(WIDTH - 0.05, y, words.effect(row.effect), "right", fontweight=weight)
        if row.effect:
            style = _MARKS[row.mark]
            axes.plot(
                [place(row.effect["low"]), place(row.effect["high"])], [y, y], color=style["color"]
            )
            axes.plot(place(row.effect["estimate"]), y, **style)

    if words.is_ratio:
        _ratio_ticks(axes, low, high)
    else:
        axes.locator_params(axis="x", nbins=5)
    axes.set_xlim(low, high)
    sides = ["treatment", "control"] if words.lower_is_better else ["control", "treatment"]
    below = len(rows) - 0.5 + 0.48 / _ROW
    write(_LEFT, below, f"← favours {sides[0]}", color=MUTED)
    write(_LEFT + _PLOT_WIDTH, below, f"favours {sides[1]} →", "right", color=MUTED)
    return figure


def _ratio_ticks(axes: Axes, low: float, high: float) -> None:
    """The densest set of round ratios that leaves room for its labels."""
    ladders: Sequence[Any] = (
        np.arange(5, 20) / 10,
        (0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 4),
        (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10),
        [step * 10.0**power for power in range(-3, 4) for step in (1, 2, 5)],
        [10.0**power for power in range(-9, 10)],
    )
    for ladder in ladders:
        ticks = [tick for tick in ladder if low <= np.log(tick) <= high]
        spans = np.log(ladder[0]) <= low and high <= np.log(ladder[-1])
        if spans and np.diff(np.log(ticks)).min(initial=np.inf) > (high - low) / 10:
            break
    axes.set_xticks(np.log(ticks), [f"{tick:g}" for tick in ticks])
