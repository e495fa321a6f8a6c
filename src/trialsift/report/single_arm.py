"""The page and the summary of personas in a study of one arm."""

from trialsift.report import numbers
from trialsift.report.sections import classifiers
from trialsift.report.templating import render
from trialsift.report.wording import SIMULATED, Entry, rule_words, wrapped

CAVEAT = (
    "These personas are prognostic. With no randomized control, patients who do well may have done "
    "as well without the treatment."
)


class SingleArmWording:
    def __init__(self, result: Entry) -> None:
        self.result = result
        found = result["personas"][0]["supported"]
        self.headline = (
            f"{'The' if found else 'No evidence that the'} outlook differs between patients"
        )
        level = f" = {' or '.join(result['level'])}" if result["level"] else ""
        settings = result["settings"]
        self.notes = [
            *(
                f"{title}: {settings[name]}."
                for name, title in (("parameter", "Parameter"), ("where", "Patients analysed"))
                if settings.get(name)
            ),
            *["The analyst weighted the covariates."] * bool(settings.get("priors")),
            *result["notes"],
        ]
        self.measure = {
            "continuous": f"Mean {result['outcome']}",
            "binary": f"Percent with {result['outcome']}{level}",
            "survival": "Events, relative to the whole study",
        }[result["kind"]]

    def outlook(self, outlook: Entry) -> str:
        if outlook["value"] is None:
            return "too few patients"
        kind = self.result["kind"]
        factor = 100 if kind == "binary" else 1
        return numbers.interval(outlook["value"], kind == "survival", factor)

    def rule(self, persona: Entry) -> str:
        first = self.result["personas"][0]["name"]
        outside = "" if persona["name"] == first else f"outside {first}: "
        return outside + rule_words(persona["rule"], persona["variables"])

    def status(self, persona: Entry) -> str:
        return f"{persona['call']}s" if persona["supported"] else "not supported"


def render_single_arm(result: Entry) -> str:
    words = SingleArmWording(result)
    return render("single_arm.html", result=result, words=words, caveat=CAVEAT, helpers=classifiers)


def single_arm_text(result: Entry) -> str:
    words, overall = SingleArmWording(result), result["overall"]
    lines = [SIMULATED, ""] if result["simulated"] else []
    lines += [f"{words.headline}.", CAVEAT, ""]
    lines.append(f"{words.measure}, all {overall['n']:,} patients: {words.outlook(overall)}")
    for persona in result["personas"]:
        lines += [
            f"  {persona['name']} [{words.status(persona)}] {words.rule(persona)}",
            f"     n = {persona['naive']['n']:,}; p {numbers.p_value(persona['p'], True)}; "
            f"held out {words.outlook(persona['held_out'])}; "
            f"naive {words.outlook(persona['naive'])}",
        ]
    lines += ["", *words.notes] if words.notes else []
    return wrapped(lines)
