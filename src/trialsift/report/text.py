"""The short summary that the terminal shows."""

from trialsift.report.wording import SIMULATED, Entry, Wording, wrapped


def render_text(result: Entry) -> str:
    words = Wording(result)
    lines = [SIMULATED, ""] if result["simulated"] else []
    lines += [f"{words.headline}.", words.explanation(), *words.conclusions()]
    if result["plan"] and result["plan"]["multiplicity"]:
        lines.append(result["plan"]["multiplicity"])
    lines += ["", words.outcome_sentence]
    for comparison in result["comparisons"]:
        lines += [
            "",
            f"{words.title(comparison)} ({comparison['n']:,} patients)",
            f"  Overall: {words.overall(comparison)}",
            f"  Does the effect differ? {words.differs(comparison)}",
            f"  Does anyone benefit? {words.benefit(comparison)}",
        ]
        if comparison["verdict"] != "differs":
            lines.append(f"  Could have detected: {words.detectable(comparison)}")
        for group in comparison["subgroups"]:
            lines += [
                f"  {group['name']} [{words.status(comparison, group)[0]}] {group['rule']}",
                f"     n = {group['n']:,}; corrected {words.effect(group['corrected'])}; "
                f"naive {words.effect(group['naive'])}",
            ]
    notes = list(result["notes"])
    if left_out := sum(group["n"] for group in result["left_out"]):
        notes.insert(0, f"Patients left out: {left_out:,}. The report says why.")
    lines += ["", *notes] if notes else []
    return wrapped(lines)
