"""A repeated outcome's least-squares means over the visits."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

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
from trialsift.report.outcome_plots import below
from trialsift.report.wording import Entry, Wording

_MOST_LABELS = 8


@plot
def trajectories(words: Wording, comparison: Entry, course: Entry, titles: Sequence[str]) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.7))
    visits, width = words.visits, 7.8 / len(titles) - 0.55
    x = np.array(words.outcome["visits"] if words.timed_visits else range(len(visits)), float)
    gap, shown = max(np.ptp(x), 1), slice(None, None, -(-len(visits) // _MOST_LABELS))
    names = [shortened(words.arm(comparison[key]), 20) for key in ("control", "arm")]
    panels = []
    for i, (group, title) in enumerate(zip(course["groups"], titles, strict=True)):
        axes = add_axes(figure, 1.6 + i * (width + 0.5), 1.25, width, 0.35)
        for row, (side, colour) in enumerate((("control", CONTROL), ("treated", TREATED))):
            means = [mean or {} for mean in group[side]["means"]]
            y, high = (np.array([m.get(k, np.nan) for m in means]) for k in ("estimate", "high"))
            # Dashes tell the arms apart in black and white; the shift keeps their bars apart.
            style, shift = ("o--", "s-")[row], (row - 0.5) * 0.025 * gap
            axes.errorbar(
                x + shift, y, high - y, fmt=style, color=colour, capsize=3, label=names[row]
            )
            for place, count in zip(x[shown], group[side]["n"][shown], strict=True):
                below(axes, place, row + 1, f"{count:,}", colour)
        axes.set_xticks(x[shown], [shortened(visit, 12, 2) for visit in visits[shown]])
        axes.set(title=title, xlim=(x.min() - 0.1 * gap, x.max() + 0.1 * gap))
        axes.set_xlabel(words.outcome["visit"] or "Visit")
        axes.grid(axis="y", color=MUTED, alpha=0.15)
        panels.append(axes)
    share_height(panels)
    panels[0].set_ylabel(shortened(words.measure, 30, 2))
    panels[0].legend()
    for row, (label, colour) in enumerate(
        zip(["Patients", *names], [INK, CONTROL, TREATED], strict=True)
    ):
        below(panels[0], -1.55 / width, row, label, colour, in_data=False)
    return figure
