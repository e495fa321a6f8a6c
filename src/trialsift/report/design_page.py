"""The design page: one HTML file with no scripts, which loads nothing."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from trialsift.report import design_wording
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
)
from trialsift.report.design_wording import NAMES, DesignWording
from trialsift.report.templating import render
from trialsift.report.wording import Entry

_LINES = {
    "all_comers": (NAMES["all_comers"], CONTROL, "-"),
    "enriched": ("Enriched, corrected effect", TREATED, "-"),
    "both": (NAMES["both"], INK, "-."),
    "naive": ("Enriched, naive effect", ACCENT, "--"),
}


def render_design(design: Entry) -> str:
    return render(
        "design.html", design=design, words=DesignWording(design), say=design_wording, curves=curves
    )


@plot
def curves(design: Entry, measure: str) -> Figure:
    """`measure` is "power" or "assurance". A dot marks each proposed trial."""
    sizes = design["curves"]["randomized"]
    figure = Figure(figsize=(WIDTH, 3.3))
    axes = add_axes(figure, 0.8, 0.55, 5.6, 0.15)
    trials = {name: option["proposal"] for name, option in design["designs"].items()}
    trials["naive"] = design["naive"] and design["naive"] | {"power": design["naive"]["promised"]}
    for name, values in design["curves"][measure].items():
        label, colour, dashes = _LINES[name]
        label = label if measure == "power" else NAMES[name]
        axes.plot(sizes, values, dashes, color=colour, label=label, linewidth=1.7)
        if trial := trials[name]:
            axes.plot(trial["randomized"], trial[measure], "o", color=colour)
    if measure == "power":
        axes.axhline(design["settings"]["power"], color=MUTED, linestyle=":", linewidth=1)
    axes.set(xscale="log", xlim=(sizes[0], sizes[-1]), ylim=(0, 1.02))
    axes.set(xlabel="Patients randomized, both arms", ylabel=measure.capitalize())
    label_log_axis(axes.xaxis)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
    return figure
