"""`trialsift init`, `analyze` and `assign`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import trialsift as ts
from trialsift.cli import options as flag
from trialsift.cli.options import Many, Text, given, llm_settings, option, pairs, split_names
from trialsift.cli.running import progress, say
from trialsift.core.errors import InputError
from trialsift.core.storage import check_file, write_file

Sheets = Annotated[Many, option("A workbook's sheet; repeat it to join several.", "NAME")]
Saved = Path | None
_REQUIRED = ("arm", "control", "outcome", "covariates")


def init(
    files: Annotated[list[Path], typer.Argument(help="The trial's files, such as ADSL and ADTTE.")],
    sheet: Sheets = None,
    encoding: flag.Encoding = None,
) -> None:
    """Print a plan for these files, to save as plan.toml."""
    from trialsift.reading.proposal import propose_plan

    typer.echo(propose_plan(files, sheet or [], encoding).encode(), nl=False)


def analyze(
    files: Annotated[list[Path], typer.Argument(help="A plan.toml, or the trial's data files.")],
    out: Annotated[Path, option("Folder for report.html, result.json and private/.", "DIR")],
    arm: Annotated[Text, option("The column of randomized arms.", "COL")] = None,
    control: flag.Control = None,
    outcome: Annotated[
        Many, option("The outcome, the time to an event, or a column per visit.", "COL")
    ] = None,
    covariates: flag.Covariates = None,
    better: flag.Better = None,
    level: flag.Level = None,
    event: flag.Event = None,
    censor: flag.Censor = None,
    visit: Annotated[Text, option("Repeated measures: the column of visits.", "COL")] = None,
    at: Annotated[
        Many, option("The visit to compare at (default the last), or average.", "V")
    ] = None,
    baseline: Annotated[Text, option("Analyse the change from this score.", "COL")] = None,
    covariance: Annotated[Text, option("Between visits (default us).", "NAME")] = None,
    parameter: flag.Parameter = None,
    treated: Annotated[
        Many, option("An arm to compare; repeatable (default all).", "LEVEL")
    ] = None,
    adjust: Annotated[Many, option("Terms of the conventional analysis.", "COLS")] = None,
    strata: Annotated[Many, option("Strata of the randomization.", "COLS")] = None,
    id: flag.Id = None,
    categorical: flag.Categorical = None,
    missing: flag.Missing = None,
    where: flag.Where = None,
    hypotheses: Annotated[
        Many, option("A subgroup declared in advance; repeatable.", "RULE", "--hypothesis")
    ] = None,
    methods: Annotated[
        Many,
        option(
            "personas,slopes,ridge,risk,phenotypes (default), grow, attractor or none.", "NAMES"
        ),
    ] = None,
    depth: flag.Depth = None,
    min_size: flag.MinSize = None,
    alpha: flag.Alpha = None,
    resamples: flag.Resamples = None,
    prognostic: Annotated[Saved, option("A saved prognostic index.", "MODEL")] = None,
    later: Annotated[Many, option("An input of the index, measured again.", "INPUT=COL")] = None,
    transfer: Annotated[Saved, option("A response model from another trial.", "MODEL")] = None,
    confirm: Annotated[Saved, option("Test an earlier result's subgroups.", "DIR")] = None,
    notes: flag.Notes = None,
    events: flag.Events = None,
    undated: flag.Undated = None,
    priors: flag.Priors = None,
    disease: Annotated[Text, option("For the strategist: the disease.", "TEXT")] = None,
    mechanism: Annotated[Text, option("For the strategist: how the drug works.", "TEXT")] = None,
    classifiers: flag.Classifiers = None,
    llm_url: flag.LlmUrl = None,
    llm_model: flag.LlmModel = None,
    llm_key_variable: flag.LlmKeyVariable = None,
    seed: flag.Seed = None,
    n_jobs: flag.Jobs = None,
    scheduler: flag.Scheduler = None,
    sheet: Sheets = None,
    encoding: flag.Encoding = None,
    rename: flag.Rename = None,
    rescale: flag.Rescale = None,
) -> None:
    """Test whether a trial's effect differs between patients."""
    settings = _as_plan(given(locals(), "files", "out", "n_jobs", "scheduler"))
    from trialsift.analysis.result import REPORT, check_output_folder

    check_output_folder(out)
    with ts.on_cluster(scheduler), progress() as announce:
        announce("Reading the trial")
        result = _run(files, settings, n_jobs, announce)
        announce("Writing the report")
        result.save(out)
    say(f"{result}\n\nReport: {out / REPORT}")


def _as_plan(flags: dict[str, Any]) -> dict[str, Any]:
    if "methods" in flags:
        flags["methods"] = [name for name in split_names(flags["methods"]) if name != "none"]
    flags |= {n: pairs(flags[n]) for n in ("rename", "rescale", "later", "priors") if n in flags}
    strategist = {name: flags.pop(name) for name in ("disease", "mechanism") if name in flags}
    tables = {"llm": llm_settings(flags), "strategist": strategist}
    return flags | {name: table for name, table in tables.items() if table}


def _run(
    files: list[Path], settings: dict[str, Any], n_jobs: int | None, announce: Callable[[str], None]
) -> Any:
    from trialsift.analysis.plans import run
    from trialsift.core.documents import validated
    from trialsift.reading.plan import Plan

    if files[0].suffix.lower() == ".toml":
        if files[1:]:
            raise InputError("A plan names its own files. Give the plan alone.")
        return ts.analyze_plan(files[0], n_jobs=n_jobs, progress=announce, **settings)
    if absent := [f"--{name}" for name in _REQUIRED if name not in settings]:
        raise InputError(f"Add {', '.join(absent)}, or write a plan with `trialsift init`.")
    return run(validated(Plan, settings | {"files": files}, "the flags"), n_jobs, announce)


def assign(
    result: flag.ResultFolder,
    file: Annotated[Path, typer.Argument(help="A file of new patients.")],
    out: flag.CsvOut,
    id: Annotated[Text, option("The id column (default: the analysis's).", "COL")] = None,
    missing: flag.Missing = None,
    notes: flag.Notes = None,
    events: flag.Events = None,
    undated: flag.Undated = None,
    sheet: flag.Sheet = None,
    encoding: flag.Encoding = None,
    rename: flag.Rename = None,
    rescale: flag.Rescale = None,
) -> None:
    """Place new patients in a result's subgroups."""
    flags = given(locals())
    from trialsift.analysis.patients import NO_CALL, patient_list
    from trialsift.cli.inputs import read_new_patients
    from trialsift.report.spreadsheet import csv_bytes

    saved = ts.load(result)
    check_file(out, [result, file, notes, *(events or [])])
    record, settings = saved.record, saved.record.settings
    named = [name for c in record.comparisons for g in c.subgroups for name in g.variables]
    frame, ids, options = read_new_patients(file, settings.id, settings.missing, named, flags)
    patients = patient_list(record, ids, saved.assign(frame, **options))
    if settings.outcome.visit:  # a long table repeats each patient
        patients = patients.drop_duplicates()
    write_file(out, csv_bytes(patients), private=True)
    kind = "patients, against a simulated trial" if record.simulated else "patients"
    say(f"Called {(patients['call'] != NO_CALL).sum():,} of {len(patients):,} {kind}: {out}")
