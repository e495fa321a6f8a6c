"""The card of a prognostic model: one HTML file with no scripts, which loads nothing."""

import numpy as np
from matplotlib.figure import Figure

from trialsift.report import numbers
from trialsift.report.canvas import INK, WIDTH, add_axes, plot, shortened
from trialsift.report.sections.prognostic import boxes
from trialsift.report.templating import render
from trialsift.report.wording import Entry, series

MEASURES = {
    "auc": "AUC",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}
_MOST_WITH_NUMBERS = 10


def render_card(model: Entry) -> str:
    return render(
        "prognostic_card.html",
        model=model,
        lines=summary(model),
        measures=MEASURES,
        heat_map=heat_map,
        boxes=boxes,
    )


def summary(model: Entry) -> list[str]:
    """What was trained and how well it does. The card and the terminal say the same."""
    stable, declining = (group["n"] for group in model["cohort"]["groups"])
    levels = series(model["declining_levels"] or model["classes"][1:], "or")
    adjusted = f", adjusted for {series(model['confounders'])}" * bool(model["confounders"])
    lines = ["Simulated data: no real person is in this cohort."] * model["simulated"]
    lines.append(
        f"An index of {series(model['inputs'])}{adjusted}, trained on {stable:,} stable and "
        f"{declining:,} declining patients ({model['outcome']} = {levels})."
    )
    if left_out := sum(model["left_out"].values()):
        lines[-1] += f" Left out: {left_out:,}."
    if (validation := model["validation"]) is None:
        return [*lines, "It has not been cross-validated."]
    auc, accuracy = (numbers.score(validation[key]) for key in ("auc", "balanced_accuracy"))
    lines.append(f"Cross-validated AUC {auc}, and balanced accuracy {accuracy}.")
    if validation["auc"]["low"] <= 0.5:
        lines.append("That is no better than chance, so its strata are close to arbitrary.")
    return lines


@plot
def heat_map(model: Entry) -> Figure:
    metric, names = np.array(model["ensemble"]["metric"]), model["features"]
    size, limit = len(names), np.abs(metric).max()
    side = min(0.9 * size, 5.2)
    figure = Figure(figsize=(WIDTH, side + 1.4))
    axes = add_axes(figure, (WIDTH - side) / 2, 1.3, side, 0.1)
    cells = axes.pcolormesh(metric, cmap="RdBu_r", vmin=-limit, vmax=limit, edgecolors="white")
    labels, points = [shortened(name, 22) for name in names], min(10, 300 / size)
    axes.set_xticks(np.arange(size) + 0.5, labels, size=points, rotation=40, ha="right")
    axes.set_yticks(np.arange(size) + 0.5, labels, size=points)
    axes.tick_params(length=0)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    if size <= _MOST_WITH_NUMBERS:
        for (row, column), value in np.ndenumerate(metric):
            colour = "white" if abs(value) > 0.6 * limit else INK
            text = numbers.fixed(value, 2)
            axes.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center")
    bar = figure.colorbar(cells, add_axes(figure, (WIDTH + side) / 2 + 0.25, 1.3, 0.15, 0.1))
    if bar.solids is not None:
        bar.solids.set_rasterized(False)  # the page's policy admits no images
    return figure
