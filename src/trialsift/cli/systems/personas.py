"""`trialsift personas`: one-arm studies, response classes, and exports."""

from pathlib import Path
from typing import Annotated, Any

import typer

import trialsift as ts
from trialsift.cli import options as flag
from trialsift.cli.options import Text, given, option, pairs
from trialsift.cli.running import add_group, progress, say
from trialsift.core.errors import InputError
from trialsift.core.storage import write_file

_OUTCOME = ("outcome", "better", "level", "event", "censor")


def add_commands(app: typer.Typer) -> None:
    text = "Personas in one arm, response classes, and exports."
    add_group(app, "personas", text, single_arm, classes, export)


def single_arm(
    file: Annotated[Path, typer.Argument(help="A table with one row per patient.")],
    outcome: Annotated[str, option("The outcome, or the time to an event.", "COL")],
    covariates: flag.Covariates,
    out: Annotated[Path, option("Folder for report.html, personas.json and private/.", "DIR")],
    better: flag.Better = None,
    level: flag.Level = None,
    event: flag.Event = None,
    censor: flag.Censor = None,
    id: flag.Id = None,
    categorical: flag.Categorical = None,
    missing: flag.Missing = None,
    where: flag.Where = None,
    parameter: flag.Parameter = None,
    method: Annotated[Text, option("personas (default), grow or attractor.", "NAME")] = None,
    depth: flag.Depth = None,
    min_size: flag.MinSize = None,
    alpha: flag.Alpha = None,
    resamples: flag.Resamples = None,
    priors: flag.Priors = None,
    classifiers: flag.Classifiers = None,
    seed: flag.Seed = None,
    n_jobs: flag.Jobs = None,
    sheet: flag.Sheet = None,
    encoding: flag.Encoding = None,
) -> None:
    """Find prognostic personas in a study with no control arm."""
    flags = given(locals(), "file", "out")
    from pydantic import RootModel

    from trialsift.analysis.personas import REPORT, check_personas_folder
    from trialsift.cli.inputs import READING, read_file, read_outcome
    from trialsift.core.documents import validated

    flags["priors"] = validated(RootModel[dict[str, float]], pairs(priors), "--prior").root
    check_personas_folder(out)
    with progress() as announce:
        announce("Searching")
        frame = read_file(file, [outcome, id], flags)
        settings = given(flags, *READING, *_OUTCOME)
        found = ts.single_arm_personas(frame, outcome=read_outcome(frame, flags), **settings)
        found.save(out)
    say(f"{found}\n\nReport: {out / REPORT}")


def classes(
    result: flag.ResultFolder,
    out: Annotated[Path, option("The CSV file to write. It must be new.", "FILE")],
    file: Annotated[
        Path | None, typer.Argument(help="New patients (default: the trial's).")
    ] = None,
    preference: Annotated[
        bool, typer.Option("--preference", help="The control is an active drug too.")
    ] = False,
    id: flag.Id = None,
    missing: flag.Missing = None,
    notes: flag.Notes = None,
    events: flag.Events = None,
    undated: flag.Undated = None,
    sheet: flag.Sheet = None,
    encoding: flag.Encoding = None,
    rename: flag.Rename = None,
    rescale: flag.Rescale = None,
) -> None:
    """Class patients as responder, non-responder or no call, or by the drug that suits them."""
    flags = given(locals())
    from trialsift.cli.inputs import read_new_patients
    from trialsift.report.spreadsheet import csv_bytes

    found = _load(result, out)
    is_trial = isinstance(found, ts.Result)
    if not is_trial and (file is None or preference):
        raise InputError(
            "A study of one arm has no preference, and its own patients are in "
            "private/patients.csv. Name a file of new patients, without --preference."
        )
    classed = ts.preferences if preference else ts.response_classes
    settings = found.record.settings if is_trial else found.record
    if file is None:
        table = classed(found)
    else:
        frame, ids, options = read_new_patients(file, settings.id, settings.missing, [], flags)
        table = (
            classed(found, frame, **options)
            if is_trial
            else found.assign(frame, missing=options["missing"])
        ).set_index(ids)
    table = table.reset_index(allow_duplicates=True)
    if is_trial and settings.outcome.visit:  # a long table repeats each patient
        table = table.drop_duplicates()
    write_file(out, csv_bytes(table), private=True)
    say(f"Classed {len(table):,} patients: {out}")


def export(
    result: flag.ResultFolder,
    out: Annotated[Path, option("A new file: .jsonl for fine-tuning, else token strings.", "FILE")],
    disease: Annotated[str, option("The disease (default: the strategist's).", "TEXT")] = "",
) -> None:
    """Write the personas as token strings, or as JSON Lines."""
    found = _load(result, out)
    lines = ts.persona_tokens(found, disease)
    is_jsonl = out.suffix.lower() == ".jsonl"
    text = ts.persona_jsonl(found, disease) if is_jsonl else "\n".join([*lines, ""])
    write_file(out, text.encode())
    say(f"Wrote {len(lines)} persona{'s' * (len(lines) > 1)}: {out}")


def _load(folder: Path, out: Path) -> Any:
    from trialsift.analysis.personas import RECORD

    if out.exists():
        raise InputError(f'"{out}" exists already. Remove it, or choose another file.')
    return ts.load_personas(folder) if (folder / RECORD).exists() else ts.load(folder)
