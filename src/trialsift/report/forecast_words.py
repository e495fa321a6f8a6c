"""Sentences about a forecast model, shared by the terminal, its card and the dashboard."""

from collections.abc import Mapping
from typing import Any

from trialsift.report.numbers import fixed, score
from trialsift.report.wording import series

Model = Mapping[str, Any]

GROUPS = {
    "drug": "Drug",
    "molecule": "Molecule",
    "target": "Target",
    "omics": "Target omics",
    "indication": "Indication",
    "protocol": "Protocol",
    "track_record": "Track record",
    "literature": "Literature",
    "documents": "Documents",
    "named": "Named columns",
}
UNITS = {"targets": "targets", "drugs": "drugs", "indications": "indications", "id": "programmes"}
EVENTS = {"trial": "the trial succeeds", "advance": "the programme reaches its next phase"}


def has_skill(model: Model) -> bool:
    """The base rate may do worse than a coin by chance, and beating that is no skill."""
    if not (validation := model["validation"]):
        return False
    parts = filter(None, (validation["overall"], validation["unrelated"]))
    lowest = min(part["model"]["roc_auc"]["low"] for part in parts)
    return bool(lowest > 0.5 and validation["above_base_rate"]["low"] > 0)


def simulated(model: Model, made_up_portfolio: bool = False) -> str:
    """Blank when both the model's programmes and the portfolio are real."""
    facts = ["these programmes are made up"] * made_up_portfolio
    facts += ["the model learned from made-up programmes"] * model["simulated"]
    return f"Simulated data: {', and '.join(facts)}." if facts else ""


def headline(model: Model) -> str:
    if not model["validation"]:
        return "The model could not be validated"
    if has_skill(model):
        return "The model ranks unseen programmes better than their phase's base rate does"
    return "No evidence that the model beats the base rate of each phase"


def training(model: Model) -> str:
    before = f" that ended before {model['split_year']}" if model["split_year"] else ""
    groups = series([GROUPS[group].lower() for group in model["groups"]]) or "none but the phase"
    return (
        f"It learned from {model['n']:,} programmes{before}, of which {model['successes']:,} "
        f"succeeded. Its feature groups: {groups}."
    )


def accuracy(model: Model) -> str:
    if not (validation := model["validation"]):
        return "Too few programmes could be held out. Do not rely on its forecasts."
    overall, year = validation["overall"], validation["year"]
    if year is None:
        tested = f"With whole {UNITS[validation['unit']]} held out in turn"
    elif validation["refitted"]:
        tested = f"Fitted again on programmes that ended before {year} and tried on the rest"
    else:
        tested = f"On programmes that had not ended before {year}"
    return (
        f"{tested} (n = {overall['n']:,}), ROC AUC was {score(overall['model']['roc_auc'])}, "
        f"against {fixed(overall['base_rate']['roc_auc']['estimate'], 3)} for the base rate. It "
        f"forecast {overall['forecast']:.0%} successes, and there were {overall['observed']:.0%}."
    ) + _without_relatives(validation["unrelated"])


def _without_relatives(part: Mapping[str, Any] | None) -> str:
    if not part:
        return ""
    return (
        " Related targets in one indication often share a drug, and so its outcome. For the "
        f"{part['n']:,} with no such relative in training, ROC AUC was "
        f"{score(part['model']['roc_auc'])}: expect that of a new programme."
    )


def summary(model: Model) -> list[str]:
    lines = [simulated(model), f"{headline(model)}.", training(model), accuracy(model)]
    return [*filter(None, lines), f"Hash: {model['hash']}"]
