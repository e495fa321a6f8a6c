"""`trialsift prognostic`: train an index in a cohort, and place patients with it."""

from pathlib import Path
from typing import Annotated

import typer

import trialsift as ts
from trialsift.cli import options as flag
from trialsift.cli.options import Many, Text, given, option, split_names
from trialsift.cli.running import add_group, progress, say
from trialsift.core.storage import check_file, write_file


def add_commands(app: typer.Typer) -> None:
    text = "Learn an index in a cohort, for analyze --prognostic."
    add_group(app, "prognostic", text, train, apply)


def train(
    cohort: Annotated[Path, typer.Argument(help="A table with one row per patient.")],
    outcome: Annotated[str, option("A yes/no column: who declined later.", "COL")],
    covariates: Annotated[list[str], option("The index's baseline inputs: a,b,'lab_*'.", "COLS")],
    out: Annotated[Path, option("Folder for model.json and its card, report.html.", "MODEL")],
    level: Annotated[
        Many, option("The value that means declined (default 1 or yes); repeatable.", "L")
    ] = None,
    adjust: Annotated[Many, option("Confounders to regress out of the inputs.", "COLS")] = None,
    rate: Annotated[Text, option("A future rate of change, to place the strata.", "COL")] = None,
    percentiles: Annotated[
        tuple[float, float], option("Where slow and rapid begin (default 20 60).", "LOW HIGH")
    ] = (20, 60),
    test: Annotated[Path | None, option("An independent cohort, for the card.", "FILE")] = None,
    group: Annotated[Text, option("Its diagnostic groups (default: the outcome).", "COL")] = None,
    rename: Annotated[Many, option("Rename a column of the test cohort.", "OLD=NEW")] = None,
    rescale: Annotated[Many, option("Multiply a column of the test cohort.", "COL=FACTOR")] = None,
    where: flag.Where = None,
    id: flag.Id = None,
    categorical: flag.Categorical = None,
    missing: flag.Missing = None,
    seed: flag.Seed = None,
    n_jobs: flag.Jobs = None,
    scheduler: flag.Scheduler = None,
    sheet: flag.Sheet = None,
    encoding: flag.Encoding = None,
) -> None:
    """Train and cross-validate an index, and write it with its model card."""
    flags = given(locals(), "cohort", "out", "scheduler")
    from trialsift.cli.inputs import READING, read_file
    from trialsift.methods.prognostic.storage import CARD, card_content, check_model_folder
    from trialsift.report.prognostic_card import summary

    if (rename or rescale) and not test:
        raise ts.InputError("--rename and --rescale convert the --test cohort. Name one.")
    check_model_folder(out)
    with ts.on_cluster(scheduler), progress() as announce:
        announce("Training and cross-validating")
        expected = [outcome, *split_names(covariates), id]
        frame = read_file(cohort, expected, given(flags, "rename", "rescale"))
        if test:
            flags["test"] = read_file(test, expected, given(flags, "sheet"))
        index = ts.train_index(frame, **given(flags, *READING))
        index.save(out)
    say("\n".join([*summary(card_content(index.model_)), "", f"Model card: {out / CARD}"]))


def apply(
    model: flag.ModelFolder,
    file: Annotated[Path, typer.Argument(help="A table of patients.")],
    out: flag.CsvOut,
    id: flag.Id = None,
    missing: flag.Missing = None,
    sheet: flag.Sheet = None,
    encoding: flag.Encoding = None,
    rename: flag.Rename = None,
    rescale: flag.Rescale = None,
) -> None:
    """Write each patient's index and stratum."""
    flags = given(locals())
    import pandas as pd

    from trialsift.cli.inputs import read_file
    from trialsift.methods.prognostic.placing import Placing
    from trialsift.methods.prognostic.storage import load_model
    from trialsift.report.spreadsheet import csv_bytes
    from trialsift.trial.guards import check_codes
    from trialsift.trial.table import Table

    trained, _ = load_model(model)
    check_file(out, [model, file])
    frame = read_file(file, [id, *(column.name for column in trained.columns)], flags)
    table = Table(frame, missing)
    check_codes(table)
    index, stratum = Placing(model=trained).columns(trained.read(table))
    columns = [table.ids(id).reset_index(drop=True), index.to_series(), stratum.to_series()]
    write_file(out, csv_bytes(pd.concat(columns, axis=1)), private=True)
    source = ", with an index from a simulated cohort" * trained.simulated
    say(f"Placed {(~index.missing).sum():,} of {len(frame):,} patients{source}: {out}")
