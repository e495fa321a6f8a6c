"""A result in plain words. The page, the notebook and the terminal all say the same thing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from textwrap import fill
from typing import Any, TypeAlias

from trialsift.report import numbers
from trialsift.trial.columns import cell_text, name_key
from trialsift.trial.parsing import parse_rule
from trialsift.trial.rules import Cut, Joined, Missing, Rule

Entry: TypeAlias = Mapping[str, Any]

SIMULATED = "Simulated data: no real patient is in this trial."
HEADLINES = {
    "differs": "The treatment effect differs between patients",
    "suggestive": "A hint, not proof, that the effect differs between patients",
    "no_evidence": "No evidence that the effect differs between patients",
}
VERDICTS = {"differs": "Differs", "suggestive": "Suggestive", "no_evidence": "No evidence"}
METHODS = {
    "personas": "Rules",
    "slopes": "Trends in one covariate",
    "ridge": "Many covariates together",
    "risk": "Baseline risk",
    "hypothesis": "Declared hypotheses",
    "prognostic": "The outside prognostic index",
    "transfer": "The transferred score",
    "confirm": "Subgroups of the earlier trial",
    "phenotypes": "Phenotypes",
}
DECLARED = ("hypothesis", "confirm")
_SHAKY = 0.5
QUARTERS = ("Best outlook", "Second quarter", "Third quarter", "Worst outlook")


def is_shaky(group: Mapping[str, Any]) -> bool:
    """Whether the search that picked this subgroup would usually have picked another."""
    return bool(group["stability"] < _SHAKY and group["method"] not in DECLARED)


def series(items: Sequence[Any], word: str = "and") -> str:
    texts = [str(item) for item in items]
    return f"{', '.join(texts[:-1])} {word} {texts[-1]}" if len(texts) > 1 else "".join(texts)


def wrapped(lines: Iterable[str]) -> str:
    """For the terminal. What runs over from an indented line is indented too."""
    return "\n".join(
        fill(line, 96, subsequent_indent="    " * line.startswith(" "), break_on_hyphens=False)
        for line in lines
    )


def rule_words(text: str, variables: Sequence[str], name: Callable[[str], str] = str) -> str:
    def sign(relation: str) -> str:
        return {"<=": "≤", ">=": "≥"}.get(relation, relation)

    def words(rule: Rule) -> str:
        if isinstance(rule, Joined):
            return rule.text(words, sign)
        if isinstance(rule, Cut):
            return f"{name(rule.variable)} {sign(rule.relation)} {cell_text(rule.value)}"
        if isinstance(rule, Missing):
            return f"{name(rule.variable)} is {'' if rule.absent else 'not '}missing"
        if rule.variable.startswith("has ") and rule.values == ("yes",) and rule.inside:
            return name(rule.variable)
        values = series([cell_text(value) for value in rule.values], "or")
        return f"{name(rule.variable)} is {'' if rule.inside else 'not '}{values}"

    return words(parse_rule(text, variables))


class Wording:
    def __init__(self, result: Entry) -> None:
        self.result, self.settings = result, result["settings"]
        self.outcome = self.settings["outcome"]
        self.kind = self.outcome["kind"]
        self.is_ratio = self.kind in ("binary", "survival")
        self.scale = result["comparisons"][0]["scale"].replace("_", " ")
        self.lower_is_better = self.outcome["better"] in ("lower", "longer")
        self.headline = HEADLINES[result["verdict"]]

    def name(self, column: str) -> str:
        """A column's label, if it has one, with its name."""
        label = self.result["labels"].get(column, column)
        return column if name_key(label) == name_key(column) else f"{label} [{column}]"

    @property
    def measure(self) -> str:
        name = self.name(self.outcome["column"])
        return f"change in {name}" if self.outcome["baseline"] else name

    @property
    def outcome_name(self) -> str:
        name, levels = self.measure, self.outcome["level"]
        if self.kind == "repeated":
            at = [self.visit(i) for i, weight in enumerate(self.outcome["weights"]) if weight]
            return f"{name} at {at[0]}" if len(at) == 1 else f"{name} averaged over {series(at)}"
        return f"{name} = {series(levels, 'or')}" if levels and self.kind == "binary" else name

    @property
    def visits(self) -> list[str]:
        """Short labels. A wide table's columns lose the part of their names that they share."""
        shared = "" if self.outcome["visit"] else self.outcome["column"]
        labels = [str(label) for label in self.outcome["visits"]]
        return [label.removeprefix(shared).lstrip("_. ") or label for label in labels]

    @property
    def timed_visits(self) -> bool:
        return not any(isinstance(label, str) for label in self.outcome["visits"])

    def visit(self, index: int) -> str:
        """A bare number means nothing without its column."""
        label = self.visits[index]
        return f"{self.outcome['visit'] or 'visit'} {label}" if label.isdigit() else label

    @property
    def outcome_sentence(self) -> str:
        better = self.outcome["better"]
        what = {
            "continuous": f"{self.outcome_name}; {better} is better",
            "repeated": f"{self.outcome_name}; {better} is better",
            "binary": f"the share of patients with {self.outcome_name}; {better} is better",
            "survival": f"time to the event ({self.outcome_name}); {better} is better",
        }[self.kind]
        side = "below" if self.lower_is_better else "above"
        article = "An" if self.kind == "binary" else "A"
        return (
            f"Outcome: {what}. {article} {self.scale} {side} {self.null} favours treatment. "
            f"Overall and naive estimates come from {self.model}."
        )

    @property
    def null(self) -> int:
        return int(self.is_ratio)

    def arm(self, label: Any) -> str:
        """A bare code means nothing without its column."""
        if label is None:
            return "no arm"
        is_code = not isinstance(label, str) or len(label) == 1
        return f"{self.settings['arm']} = {label}" if is_code else label

    def title(self, comparison: Entry) -> str:
        return f"{self.arm(comparison['arm'])} against {self.arm(comparison['control'])}"

    def parts(self, effect: Entry) -> tuple[str, str]:
        return numbers.parts(effect, self.is_ratio)

    def effect(self, effect: Entry | None, named: bool = False) -> str:
        if effect is None:
            return "not estimable"
        estimate, limits = self.parts(effect)
        mark = "*" if effect.get("penalized") else ""
        return (
            f"{self.scale} {estimate}{mark} (95% CI {limits})"
            if named
            else f"{estimate}{mark} ({limits})"
        )

    def tested(self, effect: Entry | None) -> str:
        return self.effect(effect) + (f", p {numbers.p_value(effect['p'])}" if effect else "")

    def absolute(self, absolute: Entry | None) -> str:
        return numbers.interval(absolute, factor=100 if self.kind == "binary" else 1)

    def absolute_name(self, *absolutes: Entry | None) -> str:
        if self.kind == "binary":
            return "Risk difference, percentage points"
        horizon = next((a["horizon"] for a in absolutes if a), None)
        until = f", up to {self.outcome['column']} = {horizon:,g}" if horizon else ""
        return f"Difference in mean event-free time{until}"

    def arm_summary(self, summary: Entry) -> str:
        n = summary["n"]
        if self.kind == "binary" and n:
            return f"{summary['events']:,} of {n:,} ({numbers.percent(summary['events'] / n)})"
        if self.kind == "survival":
            return f"{summary['events']:,} events in {n:,}"
        mean = "" if summary["mean"] is None else f", mean {numbers.plain(summary['mean'])}"
        seen = f" in the {summary['observed']:,} seen" if mean and summary["observed"] else ""
        return f"n = {n:,}{mean}{seen}"

    def rule(self, group: Entry) -> str:
        return rule_words(group["rule"], group["variables"], self.name)

    def explanation(self) -> str:
        """What the verdict means, in a sentence or two."""
        p, count = self.result["heterogeneity_p"], sum(self.candidates.values())
        often = (
            "about 1 in 1,000 such trials or fewer"
            if p < 0.0015
            else f"about {numbers.percent(p)} of such trials"
        )
        return (
            f"If the treatment worked equally well for everyone, a search of {count:,} candidate "
            f"pattern{'s' * (count > 1)} would find this much variation in {often} "
            f"(p {numbers.p_value(p, True)}, adjusted for the whole search)."
        ) + " That is borderline: other resamples could change the verdict." * self.is_borderline

    @property
    def is_borderline(self) -> bool:
        alpha, resamples = self.settings["alpha"], self.result["search"]["chance"]["resamples"]
        error = (alpha * (1 - alpha) / resamples) ** 0.5
        return bool(abs(self.result["heterogeneity_p"] - alpha) < 2 * error)

    @property
    def candidates(self) -> dict[str, int]:
        """The number of candidates of each method under test.

        Echoes are rules and slopes over again, and rules may be there only to describe the result.
        """
        sections = self.result["sections"]
        names = [*self.settings["methods"], "hypothesis", *sections]
        names += ["personas"] * ("wide" in sections)
        families = self.result["search"]["families"]
        return {f["name"]: f["candidates"] for f in families if f["name"] in names}

    def conclusions(self) -> list[str]:
        """What a reader may take away. Only corrected estimates appear."""
        found = [
            (c, g) for c in self.result["comparisons"] for g in c["subgroups"] if g["supported"]
        ]
        if found:
            caveat = "A subgroup found in this trial still needs another trial to confirm it."
            is_new = any(group["method"] != "confirm" for _, group in found)
            return [*(self._claim(*pair) for pair in found), *[caveat] * is_new]
        return [
            {
                "differs": "No single subgroup is shown to benefit or be harmed once its estimate "
                "is corrected for the search, so no patient is called a responder.",
                "suggestive": "No subgroup is supported. Those shown are leads for a future trial "
                "and no ground for choosing whom to treat.",
                "no_evidence": "The overall effect is the best guide for every patient. That is "
                "not proof that it is the same for all: see what this trial could have detected.",
            }[self.result["verdict"]]
        ]

    def _claim(self, comparison: Entry, group: Entry) -> str:
        arms = ["treatment", "control"]
        if len(self.result["comparisons"]) > 1:
            arms = [self.arm(comparison[key]) for key in ("arm", "control")]
        way = "better" if group["direction"] == "benefit" else "worse"
        return (
            f"Where {self.rule(group)} ({numbers.percent(group['n'] / comparison['n'])} of "
            f"patients), outcomes are {way} on {arms[0]} than on {arms[1]}: corrected "
            f"{self.effect(group['corrected'], named=True)}."
        ) + is_shaky(group) * (
            f" The exact rule is uncertain (stability {group['stability']:.0%}): with slightly "
            "different data, the search usually picks other patients."
        )

    def overall(self, comparison: Entry) -> str:
        overall = comparison["overall"]
        if overall["low"] <= self.null <= overall["high"]:
            reading = "no clear difference from control"
        else:
            better = (overall["estimate"] < self.null) == self.lower_is_better
            reading = f"{'better' if better else 'worse'} than control"
        return f"{self.effect(overall, named=True)}, p {numbers.p_value(overall['p'])}: {reading}."

    def benefit(self, comparison: Entry) -> str:
        p = comparison["benefit_p"]
        shown = p <= self.settings["alpha"]
        answer = "Yes, at least some patients do" if shown else "Not shown"
        sentence = f"{answer} (one-sided p {numbers.p_value(p, True)}, adjusted for the search)."
        groups = comparison["subgroups"]
        if not shown and any(g["supported"] and g["direction"] == "benefit" for g in groups):
            sentence += (
                " This separate test leaves out gradual trends, so the supported benefit rests on "
                "the corrected interval alone: treat it with extra care."
            )
        return sentence

    def differs(self, comparison: Entry) -> str:
        answer = {"differs": "Yes", "suggestive": "Perhaps", "no_evidence": "No evidence of it"}
        p = numbers.p_value(comparison["heterogeneity_p"], True)
        return f"{answer[comparison['verdict']]} (p {p}, adjusted for the search)."

    def detectable(self, comparison: Entry) -> str:
        found = comparison["detectable"]
        if found is None:
            return "This trial is too small to find even a very large subgroup effect reliably."
        gap = (
            f"{found['contrast']:,.1f}-fold gap in the {self.scale}"
            if self.is_ratio
            else f"gap of {numbers.plain(found['contrast'])} in the effect on {self.outcome_name}"
        )
        return (
            f"A {gap} between a simple subgroup (about {numbers.percent(found['share'])} "
            f"of patients) and the rest, with {numbers.percent(found['power'])} power. Smaller "
            "gaps are more easily missed."
        )

    @property
    def terms(self) -> str:
        """How the conventional analysis is adjusted; empty if it is not."""
        adjust, strata = self.settings["adjust"], self.settings["strata"]
        if self.kind != "survival":
            adjust, strata = list(dict.fromkeys(adjust + strata)), []
        phrases = (("adjusted for", adjust), ("stratified by", strata))
        return " and ".join(
            f"{verb} {series([*map(self.name, names)])}" for verb, names in phrases if names
        )

    @property
    def model(self) -> str:
        return ", ".join(filter(None, [self.result["model"], self.terms]))

    def status(self, comparison: Entry, group: Entry) -> tuple[str, str]:
        """A short label for a subgroup, and the reason for it."""
        corrected = group["corrected"]
        if group["supported"]:
            return f"Supported: {group['direction']}", (
                f"This split describes how the effect differs, and the corrected interval excludes "
                f"{self.null}."
            )
        if group["heterogeneity_p"] <= self.settings["alpha"]:
            reason = "its effect is not shown in the patients it adds to the subgroups above"
            if corrected["low"] <= self.null <= corrected["high"]:
                reason = f"the corrected interval includes {self.null}"
            return "Not supported", f"This split describes how the effect differs, but {reason}."
        if group["method"] in DECLARED:
            return "Declared, not supported", (
                "The effect here is not shown to differ from that in the rest "
                f"(adjusted p {numbers.p_value(group['heterogeneity_p'], True)})."
            )
        if comparison["verdict"] == "suggestive":
            return "Unconfirmed lead", "Chance could well have produced this subgroup."
        return "What chance produces", (
            "The best-looking subgroup of the search. One as striking turns up routinely when "
            "the effect is the same for everyone, so do not act on it."
        )
