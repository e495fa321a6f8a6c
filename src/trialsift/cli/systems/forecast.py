"""`trialsift forecast`: train a model, forecast programmes, and fetch their protocols."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import trialsift as ts
from trialsift.cli import options as flag
from trialsift.cli.options import Many, given, option, split_names
from trialsift.cli.running import add_group, progress, say
from trialsift.core.errors import InputError
from trialsift.core.storage import check_destination, check_file, write_file

Programmes = Annotated[
    Path, typer.Argument(help="A table of programmes, or a JSON file of registry records.")
]
Protocols = Annotated[
    Path | None, option("ClinicalTrials.gov records that fill the table's blanks.", "FILE")
]


def add_commands(app: typer.Typer) -> None:
    text = "Will a drug programme advance, and what is its weakest point?"
    add_group(app, "forecast", text, train, predict, fetch)


def train(
    table: Programmes,
    out: Annotated[Path, option("Folder for the model and its card.", "MODEL")],
    split_year: Annotated[
        int | None, option("Learn only from programmes that ended before it.", "YEAR")
    ] = None,
    features: Annotated[Many, option("Other columns that were known at the start.", "COLS")] = None,
    without: Annotated[Many, option("Feature groups to leave out.", "GROUPS")] = None,
    labels: Annotated[
        str | None, option("What success means: trial, or advance to the next phase.", "KIND")
    ] = None,
    protocols: Protocols = None,
    assays: Annotated[
        Many, option("smiles and results, for ADMET; repeatable.", "FILE[=COLS]", "--assay")
    ] = None,
    corpus: Annotated[Path | None, option("date, text: for word vectors.", "FILE")] = None,
    documents: Annotated[Path | None, option("date, kind, text, funding.", "FILE")] = None,
    synonyms: Annotated[Path | None, option("name, synonym.", "FILE")] = None,
    network: Annotated[Path | None, option("source, target: interacting genes.", "FILE")] = None,
    pathways: Annotated[Path | None, option("pathway, source, target, effect.", "FILE")] = None,
    expression: Annotated[Path | None, option("disease, gene, log2fc, p.", "FILE")] = None,
    seed: flag.Seed = None,
    n_jobs: flag.Jobs = None,
    scheduler: flag.Scheduler = None,
) -> None:
    """Learn from programmes whose outcomes are known, and validate on later ones."""
    flags = given(locals(), "out", "scheduler")
    from trialsift.forecast.model import CARD, check_model_folder

    flags |= {"features": split_names(features), "without": split_names(without)}
    flags["assays"] = [_assay(text) for text in assays or []]
    check_model_folder(out)
    with ts.on_cluster(scheduler), progress() as announce:
        model = ts.forecast.train(progress=announce, **flags)
        model.save(out)
    _tell(model.notes)
    say(f"{model}\n\nModel card: {out / CARD}")


def predict(
    model: flag.ModelFolder,
    table: Programmes,
    out: Annotated[Path, option("Folder for predictions.csv and the dashboard.", "DIR")],
    protocols: Protocols = None,
) -> None:
    """Forecast each programme, and name its weakest point."""
    from trialsift.forecast.model import DASHBOARD, PREDICTIONS

    check_file(out / PREDICTIONS, [table])
    with progress() as announce:
        announce("Forecasting")
        frame = ts.forecast.load(model).predict(table, out, protocols=protocols)
    _tell(frame.attrs["notes"])
    thin = frame["thin_evidence"].sum()
    say(f"Forecasts: {len(frame):,}, of which {thin:,} on thin evidence: {out / PREDICTIONS}")
    say(f"Dashboard: {out / DASHBOARD}")


def fetch(
    ids: Annotated[list[str], typer.Argument(help="NCT numbers.")],
    out: Annotated[Path, option("The JSON file to write.", "FILE")],
    server: Annotated[str | None, option("A mirror of the registry's API v2.", "URL")] = None,
) -> None:
    """Download protocols from ClinicalTrials.gov."""
    from trialsift.forecast.client import SERVER, fetch_studies

    # An earlier download may be the only copy of a protocol as it was planned.
    if out.exists() or out.suffix.lower() != ".json":
        raise InputError(f'--out must be a new file that ends in .json; got "{out}".')
    check_destination(out.parent, [out.name])
    studies = fetch_studies(split_names(ids), SERVER if server is None else server)
    write_file(out, json.dumps({"studies": studies}).encode())
    say(f"Records fetched: {len(studies):,}: {out}")


def _assay(text: str) -> Any:
    file, _, columns = text.partition("=")
    return Path(text) if Path(text).exists() else (Path(file), split_names([columns]))


def _tell(notes: list[str]) -> None:
    for note in notes:
        say(f"Note: {note}")
