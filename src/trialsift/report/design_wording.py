"""A design in plain words, for the page and the terminal alike."""

from collections.abc import Callable
from typing import Any

from trialsift.report import numbers
from trialsift.report.wording import SIMULATED, Entry, rule_words, wrapped

NAMES = {
    "all_comers": "All-comers",
    "enriched": "Enriched",
    "both": "Both populations",
    "adaptive": "Adaptive",
}
SCENARIOS = {
    "corrected": "The estimates are right",
    "constant": "Everyone has the overall effect",
    "subgroup_only": "Only the subgroup benefits",
    "cancelling": "Harm to the rest cancels its benefit",
    "rest_only": "Only the rest benefit",
    "no_effect": "Nobody benefits",
}
_EFFECTS = {"all_comers": "The overall effect", "enriched": "The subgroup's corrected effect"}


def chance(share: float) -> str:
    """No trial is certain to succeed."""
    return "over 99%" if share >= 0.995 else numbers.percent(share)


def obstacle(name: str, kind: str | None, settings: Entry) -> str:
    """Why a design has no size."""
    if kind == "no_benefit":
        effect = _EFFECTS.get(name, "In everyone and in the subgroup, the effect")
        return f"{effect} is zero or favours control, so no size of trial would show a benefit."
    if kind == "too_large":
        return (
            f"The effect is too small: even {settings['max_patients']:,} patients would not give "
            f"{100 * settings['power']:g}% power."
        )
    if kind == "too_few":
        return f"{settings['patients']:,} patients are too few to compare the arms in this design."
    return "It is simulated on the analysed patients, so it needs the result's private folder."


def _count(value: float) -> str:
    return f"{value:,.0f}"


_ROWS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "randomized": ("Patients randomized", _count),
    "screened": ("Patients screened", _count),
    "events": ("Events expected", _count),
    "duration": ("Duration", numbers.plain),
    "cost": ("Cost", numbers.plain),
    "power": ("Power", chance),
    "simulated_power": ("Power in simulated trials", chance),
    "power_if_constant": ("Power if the effect is constant", chance),
    "assurance": ("Assurance", chance),
    "randomized_if_adjusted": ("Patients if adjusted for prognosis", _count),
}


class DesignWording:
    def __init__(self, design: Entry) -> None:
        self.design, self.source, self.settings = design, design["source"], design["settings"]
        self.scale = self.source["scale"].replace("_", " ")
        self.rule = rule_words(self.source["rule"], self.source["variables"])

    @property
    def title(self) -> str:
        source = self.source
        return f"{source['outcome']['column']}, arm {source['arm']} against {source['control']}"

    def effect(self, name: str) -> str:
        return numbers.interval(self.source[name], self.source["scale"] != "mean_difference")

    def rows(self) -> dict[str, list[str]]:
        """The comparison of the designs: a label, then a cell for each. Empty rows are left out."""
        proposals = [option["proposal"] or {} for option in self.design["designs"].values()]
        return {
            key: [label, *("-" if p.get(key) is None else show(p[key]) for p in proposals)]
            for key, (label, show) in _ROWS.items()
            if any(p.get(key) is not None for p in proposals)
        }

    def obstacles(self) -> list[str]:
        return [
            f"{NAMES[name]}: no size. {obstacle(name, option['obstacle'], self.settings)}"
            for name, option in self.design["designs"].items()
            if option["obstacle"]
        ]

    def assumptions(self) -> str:
        settings = self.settings
        dropout = numbers.percent(settings["dropout"]) if settings["dropout"] else "no"
        return (
            f"Two-sided alpha {settings['alpha']:g}, {settings['ratio']:g}:1 allocation, and "
            f"{dropout} dropout."
        )

    def naive(self) -> str:
        if (naive := self.design["naive"]) is None:
            return "Even the naive effect gives no size for an enriched trial."
        return (
            f"At the naive effect, an enriched trial of {naive['randomized']:,} patients would "
            f"have promised {chance(naive['promised'])} power. At the corrected effect it has "
            f"{chance(naive['power'])}, and its assurance is {chance(naive['assurance'])}."
        )

    def text(self) -> str:
        rows = list(self.rows().values())
        table = [
            label.ljust(34)
            + "".join(
                cell.rjust(width) for cell, width in zip(cells, (14, 14, 18, 14), strict=True)
            )
            for label, *cells in ([["", *NAMES.values()], *rows] if rows else [])
        ]
        blocks = [
            wrapped(self.design["advice"]),
            SIMULATED * self.source["simulated"],
            wrapped([f"Outcome {self.title}. {self.assumptions()}"]),
            "\n".join(table),
            wrapped([*self.obstacles(), self.naive(), *self.design["notes"]]),
        ]
        return "\n\n".join(filter(None, blocks))
