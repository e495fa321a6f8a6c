"""The wording of a transfer model's card, and of its section of a report."""

import sys

from trialsift.report import numbers
from trialsift.report.sections import transfer_plots as plots
from trialsift.report.templating import render
from trialsift.report.wording import SIMULATED, Entry, Wording, series, wrapped

__all__ = ["plots"]

PROGNOSIS = (
    "This model predicts response among the treated. Response alone mostly measures prognosis: "
    "patients who do well on the treatment often do well without it. Only a comparison with "
    "control shows who benefits."
)
_UNITS = {
    "probability": "the probability of response",
    "outcome": "the expected outcome, signed so that higher is better",
    "log_rank": "the expected log-rank score, signed so that higher is better",
    "mean_difference": "the predicted mean difference, signed so that higher is better",
    "odds_ratio": "the predicted log odds ratio, signed so that higher is better",
    "hazard_ratio": "the predicted log hazard ratio, signed so that higher is better",
}


def render_card(card: Entry) -> str:
    return render("transfer_card.html", card=card, helpers=sys.modules[__name__])


def card_text(card: Entry) -> str:
    used = sorted((row for row in card["learners"] if row["weight"]), key=lambda r: -r["weight"])
    weights = series([f"{row['learner']} {weight(row)}" for row in used])
    lines = [SIMULATED] * card["simulated"] + [origin(card), performance(card)]
    lines += [f"Weights: {weights}.", *[PROGNOSIS] * (card["target"] == "response"), *card["notes"]]
    return wrapped(lines)


def weight(row: Entry) -> str:
    return "< 0.01" if 0 < row["weight"] < 0.005 else f"{row['weight']:.2f}"


def origin(card: Entry) -> str:
    outcome = card["outcome"]
    level = f" = {series(outcome['level'], 'or')}" if outcome["level"] else ""
    what = outcome["response"] or f"{outcome['column']}{level}, {outcome['better']} is better"
    patients = f"{card['n']:,} {'simulated ' * card['simulated']}"
    arms = series([f'"{arm}"' for arm in card["treated"]])
    if card["target"] == "benefit":
        learned = f'the benefit of arm {arms} against "{card["control"]}" ({what})'
        patients += "patients"
    else:
        learned = f"response ({what})"
        patients += f"patients of arm {arms}" if arms else "patients, all taken as treated"
        patients += f", of whom {card['responders']:,} responded" if card["responders"] else ""
    return f"The model learned {learned} from {patients}. Its score is {_UNITS[card['unit']]}."


def measures(card: Entry) -> tuple[str, str]:
    """The names of the ranking and of the risk."""
    is_binary = card["unit"] == "probability"
    return ("AUC", "Brier score") if is_binary else ("Concordance", "Mean squared error")


def performance(card: Entry) -> str:
    found, (ranking, risk) = card["performance"], measures(card)
    is_shown = found["auc"] and found["auc"]["low"] > 0.5
    return (
        f"{ranking} in an outer cross-validation of the source: {numbers.score(found['auc'], 2)}, "
        f"{'better than' if is_shown else 'not shown to beat'} chance (0.5). {risk} "
        f"{numbers.interval(found['risk'])}, against {numbers.plain(found['risk_of_mean'])} for "
        "predicting the mean."
    )


def summary(profile: Entry, found: Entry) -> str:
    if found["shares"]:
        levels = zip(profile["levels"], found["shares"], strict=True)
        text = ", ".join(f"{level} {numbers.percent(part)}" for level, part in levels)
    elif found["mean"] is not None:
        places = numbers.decimals({"low": 0, "high": found["sd"]})
        text = f"{numbers.fixed(found['mean'], places)} ({numbers.fixed(found['sd'], places)})"
    else:
        text = "too few values"
    return text + f"; {numbers.percent(found['missing'])} missing" * bool(found["missing"])


def answer(words: Wording, arm: Entry) -> str:
    p, ranking = arm["p"], arm["c_for_benefit"]
    tested = f"(p {numbers.p_value(p, True)}, adjusted for every cut-off and the whole search)"
    if p > words.settings["alpha"]:
        return f"The effect is not shown to vary with the score {tested}."
    backwards = ranking and ranking["estimate"] < 0.5
    return f"The effect varies with the score {tested}." + bool(backwards) * (
        " But higher scores do not go with more benefit, so the model did not transfer."
    )


def ranked(words: Wording, content: Entry) -> str:
    """The name of the ranking in this trial."""
    if content["ranked"] == "response":
        threshold = content["card"]["outcome"]["response"]
        if words.kind == "binary":
            return "AUC for the better outcome"
        return f"AUC for response ({words.outcome_name} {' '.join(threshold.split()[-2:])})"
    name = "Harrell's C" if content["ranked"] == "time" else "Concordance"
    return f"{name} for {words.outcome_name}"


def observed_name(words: Wording, card: Entry) -> str:
    if card["target"] == "benefit":
        return words.scale
    return "share responding" if card["unit"] == "probability" else f"mean {words.outcome_name}"


def above(cutoff: float | None) -> str:
    return "Everyone" if cutoff is None else f"Score > {cutoff:.10g}"
