"""A commented plan, proposed from the columns' names and contents. It compares no outcomes."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from trialsift.core.arrays import Ints
from trialsift.core.errors import InputError, listing
from trialsift.reading.joining import joined, read_sources
from trialsift.trial import adam
from trialsift.trial.columns import Column, cell_text, name_words
from trialsift.trial.leaks import ID_NAME, crossed
from trialsift.trial.table import Table

# Patterns match the whole of a column's `name_words`.
_ARMS = (
    *map(str.lower, adam.PLANNED_ARMS),
    r"(trt|treatment|study|randomi[sz]ed)? ?(arms?|armcd|group)|trt(mt)?|treat(ment)?|rx|tx"
    r"|therapy|alloc(ation)?|medication\b.*",
)
_CONTROL = r".*\b(placebo|control|pbo|sham|vehicle|usual care|standard|tau|soc|observation)\b.*"
_BASELINE = (
    r"(a?age|sex|gender|race|ethnic(ity)?|hispanic|country|region\d*|sitegr\d+|site|cent(re|er)"
    r"|educ\w*( years)?|durdis|mmsetot|apoe\w*( alleles)?|strat\w*|smok\w*|ecog|karnof\w*|stage"
    r"|grade|height|weight|bmi|base|basval|\w{3,}bl)( (years|yrs|kg|cm|male|female)\b.*)?"
    r"|(baseline|base|bl|prior|history|hx|0m) .*|.* (baseline|base|bl|pre|0m)"
)
_REGROUPED = r"(\w+?)(gr\d+n?|n)"
_OUTCOME = r"chg|change|y|outcome|response|aval"
_TIME, _EVENT = r"(surv|fail|rfs|os|pfs)? ?time|days|months", r"event|status|died|death|dead"
_VISIT = r"avisit|a?visitn?(um)?|week"
_POPULATIONS = ("ITTFL", "FASFL", "RANDFL")


@dataclass
class _Draft:
    lines: list[str] = field(default_factory=list)
    taken: set[str] = field(default_factory=set)

    def say(self, text: str) -> None:
        self.lines += [
            "",
            *textwrap.wrap(_plain(text), 98, initial_indent="# ", subsequent_indent="# "),
        ]

    def set(self, name: str, value: Any, active: bool = True) -> None:
        listed = value if isinstance(value, list) else None
        text = _toml(value) if listed is None else f"[{', '.join(map(_toml, listed))}]"
        self.lines.append(f"{'# ' * (not active)}{name} = {text}")
        if active:
            self.taken.update(listed if listed is not None else [value])


def propose_plan(files: Sequence[Path], sheets: Sequence[str], encoding: str | None) -> str:
    """The text of a plan. What the user has to choose is left as ""."""
    sources = read_sources(files, sheets, (), encoding)
    tables = [Table(frame) for frame in sources.values()]
    id = _find(tables[0], [adam.SUBJECT.lower(), ID_NAME])
    records = [table for table in tables if adam.PARAMETER in table]
    parameters = {code: text for table in records for code, text in _parameters(table).items()}
    table = Table(joined(sources, id, next(iter(parameters), None)))

    draft = _Draft(['# A trialsift plan. Check it, fill in each "", then run:'])
    draft.lines.append("#     trialsift analyze plan.toml --out results")
    draft.say("Paths are relative to this file.")
    draft.set("files", [_portable(file) for file in files])
    for name, value in (("sheet", list(sheets)), ("encoding", encoding), ("id", id)):
        if value:
            draft.set(name, value)
    arms = _propose_arms(draft, table)
    if population := next((name for name in _POPULATIONS if name in table), None):
        draft.say("The population.")
        draft.set("where", f"{population} == 'Y'")
        draft.taken.add(population)
    if parameters:
        _propose_parameter(draft, table, parameters)
    else:
        _propose_outcome(draft, table, id)
    _propose_covariates(draft, table, arms, id)
    return "\n".join(draft.lines) + "\n"


def _propose_arms(draft: _Draft, table: Table) -> Column | None:
    name = _find(table, _ARMS)
    column = _typed(table, name) if name else None
    if not isinstance(column, Column) or not 2 <= len(column.distinct) <= 10:
        draft.say("The column of randomized arms, and the control's value in it.")
        draft.set("arm", "")
        draft.set("control", "")
        return None
    labels = column.labels()
    controls = [label for label in labels if re.fullmatch(_CONTROL, name_words(label))]
    controls = controls or [label for label in labels if label == 0]
    draft.say(f"The randomized arms: {listing(labels, 10)}. Check which is the control.")
    draft.set("arm", column.name)
    draft.set("control", controls[0] if len(controls) == 1 else "")
    return column


def _propose_parameter(draft: _Draft, table: Table, parameters: Mapping[str, str]) -> None:
    draft.say("The parameter to analyse. Imputed rows (DTYPE) are dropped, and ANL01FL is obeyed.")
    draft.lines += [f"#     {_plain(code):<9} {_plain(text)}" for code, text in parameters.items()]
    draft.set("parameter", next(iter(parameters)) if len(parameters) == 1 else "")
    draft.taken |= {adam.PARAMETER, "PARAM", "PARAMN", "AVISITN"}
    if "CNSR" in table:
        draft.say('An event is CNSR == 0. Say whether a "longer" or a "shorter" time is better.')
        draft.set("outcome", "AVAL")
        draft.set("censor", "CNSR")
        draft.set("better", "longer")
        return
    _propose_measurement(draft, "CHG" if "CHG" in table else "AVAL")
    if visit := _find(table, ["avisit", "avisitn"]):
        _propose_visits(draft, visit)
    if "BASE" in table:
        draft.say("Terms of the conventional analysis. Match the study's own, and add its strata.")
        draft.set("adjust", ["BASE"])
        draft.taken.remove("BASE")


def _propose_outcome(draft: _Draft, table: Table, id: str | None) -> None:
    time, event = _find(table, [_TIME]), _find(table, [_EVENT])
    if time and event:
        draft.say("Time to an event. Check that 1 marks the event; if 0 does, write `censor`.")
        draft.set("outcome", time)
        draft.set("event", event)
        return
    _propose_measurement(draft, _find(table, [_OUTCOME]) or "")
    draft.say("For a time to an event, name the column in which 1 marks it, and drop `better`.")
    draft.set("event", "", active=False)
    if id and table.cells(id).duplicated().any():
        _propose_visits(draft, _find(table, [_VISIT]) or "")


def _propose_measurement(draft: _Draft, name: str) -> None:
    draft.say('The outcome, and whether "higher" or "lower" is better.')
    draft.set("outcome", name)
    draft.set("better", "")


def _propose_visits(draft: _Draft, name: str) -> None:
    draft.say(
        "Repeated measures (MMRM), compared at the last visit unless `at` names others. To use one "
        "visit's rows alone, remove `visit` and choose them with `where`."
    )
    draft.set("visit", name)
    draft.set("at", "average", active=False)


def _propose_covariates(draft: _Draft, table: Table, arms: Column | None, id: str | None) -> None:
    keys = [name for name in (id, adam.PARAMETER) if name in table]
    units = crossed([table.column(name, categorical=True) for name in keys], len(table.frame))
    proposed: dict[str, Column] = {}
    aside = {}
    for name in dict.fromkeys(table.names):
        if name in draft.taken or not name:
            continue
        if adam.SUBJECT in table and (what := adam.after_randomization(name)):
            aside[name] = f"after randomization: {what}"
        elif (twin := re.fullmatch(_REGROUPED, name.lower())) and twin[1] in table:
            aside[name] = f"repeats {table.resolve(twin[1])}"
        elif isinstance(column := _typed(table, name), str):
            aside[name] = column
        elif len(column.distinct) + column.missing.any() < 2:
            aside[name] = "the same for everyone"
        elif arms and _follows(arms.codes, column) and _follows(column.codes, arms):
            aside[name] = "repeats the arm"
        elif id and not _follows(units, column):
            aside[name] = "changes between a patient's rows"
        elif not re.fullmatch(_BASELINE, name_words(name)):
            aside[name] = "not known to be baseline; add it if it was measured before randomization"
        else:
            proposed[name] = column

    draft.say("Columns to search. Each must have been measured before randomization.")
    draft.lines.append("covariates = [")
    for name in proposed:
        label = f"  # {_plain(table.labels[name])}" if name in table.labels else ""
        draft.lines.append(f"    {_toml(name)},{label}")
    draft.lines.append("]")
    places = r"site.*|cent(re|er)|country|region.*|race|ethnic.*"
    if coded := [
        n for n, c in proposed.items() if not c.levels and re.fullmatch(places, name_words(n))
    ]:
        draft.say("Their numbers are only labels.")
        draft.set("categorical", coded)
    draft.say("Subgroups declared in advance, and the seed of the resamples.")
    draft.set("hypotheses", [], active=False)
    draft.set("seed", 0)
    if aside:
        draft.say("Set aside:")
        draft.lines += [f"#     {_plain(name):<9} {reason}" for name, reason in aside.items()]


def _follows(groups: Ints, column: Column) -> bool:
    """Whether the column has one value, if any, in each group."""
    return bool(pd.Series(column.values).groupby(groups).nunique().max() <= 1)


def _typed(table: Table, name: str) -> Column | str:
    """The column, or the reason that it cannot be a covariate as it stands."""
    if table.names.count(name) > 1:
        return "several columns have this name"
    cells = table.cells(name).dropna()
    if cells.dtype.kind == "M" or cells.astype(str).str.match(r"\d{4}-\d\d-\d\d").any():
        return "dates"
    try:
        return table.column(name)
    except InputError:
        return "mixes numbers and text; see `missing` and `categorical`"


def _parameters(table: Table) -> dict[str, str]:
    codes = table.cells(adam.PARAMETER)
    texts = table.cells("PARAM") if "PARAM" in table else codes
    pairs = pd.DataFrame({"code": codes, "text": texts}).dropna().drop_duplicates("code")
    return {cell_text(code): cell_text(text) for code, text in pairs.to_numpy()}


def _find(table: Table, patterns: Iterable[str]) -> str | None:
    """The first column that matches the earliest pattern."""
    found = (name for p in patterns for name in table.names if re.fullmatch(p, name_words(name)))
    return next(found, None)


def _portable(file: Path) -> str:
    """A plan is saved in the current folder as a rule, and then moves with the files in it."""
    full = file.resolve()
    return (full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full).as_posix()


def _toml(value: Any) -> str:
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")


def _plain(text: str) -> str:
    """A user's text cannot end a comment."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
