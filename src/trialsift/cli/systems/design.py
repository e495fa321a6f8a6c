"""`trialsift design`."""

from pathlib import Path
from typing import Annotated

import typer

import trialsift as ts
from trialsift.cli import options as flag
from trialsift.cli.options import Many, given, option, split_names
from trialsift.cli.running import progress, say

Number = float | None


def add_commands(app: typer.Typer) -> None:
    app.command()(design)


def design(
    result: flag.ResultFolder,
    out: Annotated[
        Path | None, option("Folder for design.html and design.json (default: RESULT).", "DIR")
    ] = None,
    subgroup: Annotated[
        str | None, option("Such as S2; it picks the arm too (default: the best).", "NAME")
    ] = None,
    power: Annotated[Number, option("The target power (default 0.9).", "P")] = None,
    alpha: Annotated[Number, option("The two-sided level (default 0.05).", "P")] = None,
    ratio: Annotated[Number, option("Treated per control patient (default 1).", "R")] = None,
    dropout: Annotated[Number, option("The share with no outcome (default: as seen).", "P")] = None,
    patients: Annotated[int | None, option("Judge every design at this size.", "N")] = None,
    max_patients: Annotated[int | None, option("The largest trial to propose.", "N")] = None,
    screening_rate: Annotated[Number, option("Patients screened per unit of time.", "N")] = None,
    follow_up: Annotated[
        Number, option("Time per patient; for a time to event, in its column's unit.", "T")
    ] = None,
    screening_cost: Annotated[Number, option("Per patient screened.", "COST")] = None,
    patient_cost: Annotated[Number, option("Per patient randomized.", "COST")] = None,
    time_cost: Annotated[Number, option("Per unit of time.", "COST")] = None,
    interim: Annotated[Number, option("The first stage's share (default 0.5).", "P")] = None,
    futility: Annotated[Number, option("Stop if both z are below this (default 0).", "Z")] = None,
    narrowing: Annotated[
        Number, option("Narrow if z in the rest is below this (default 0.5).", "Z")
    ] = None,
    demographics: Annotated[
        Many, option("Tabulate exclusions by these (default: sex, age, race).", "COLS")
    ] = None,
    simulations: Annotated[int | None, option("Trials per figure (default 10000).", "N")] = None,
    seed: flag.Seed = None,
    n_jobs: flag.Jobs = None,
    scheduler: flag.Scheduler = None,
) -> None:
    """Design the next trial from an analysis's corrected effect.

    A design in the result's folder is removed when that folder is analysed again.
    """
    flags = given(locals(), "result", "out", "scheduler")
    from trialsift.planning.result import PAGE, check_design_folder

    flags["demographics"], out = split_names(demographics), out or result
    analysis = ts.load(result)
    check_design_folder(out)
    with ts.on_cluster(scheduler), progress() as announce:
        announce("Simulating the next trial")
        planned = ts.design(analysis, **flags)
        planned.save(out)
    say(f"{planned}\n\nDesign: {out / PAGE}")
