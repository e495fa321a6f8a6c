"""Flags that several commands share. Each has the name of its API argument and its plan setting."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer


def option(text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Many = list[str] | None
Text = str | None

ResultFolder = Annotated[Path, typer.Argument(help="The folder that an analysis wrote.")]
ModelFolder = Annotated[Path, typer.Argument(help="The folder that `train` wrote.")]
CsvOut = Annotated[Path, option("The CSV file to write.", "FILE")]

# Reading a table.
Sheet = Annotated[Text, option("The sheet of a workbook.", "NAME")]
Encoding = Annotated[Text, option("The file's encoding (default UTF-8).", "NAME")]
Rename = Annotated[Many, option("Give a column another name; repeatable.", "OLD=NEW")]
Rescale = Annotated[Many, option("Multiply a column to change its units.", "COL=FACTOR")]
Missing = Annotated[Many, option("A code for no value: -9, or COL=-9 for one column.", "CODE")]
Categorical = Annotated[Many, option("Columns whose numbers are labels.", "COLS")]
Id = Annotated[Text, option("The column that identifies patients.", "COL")]
Where = Annotated[Text, option("Keep patients who meet this rule.", "RULE")]
Parameter = Annotated[Text, option("ADaM: the PARAMCD to analyse.", "CODE")]
Notes = Annotated[Path | None, option("Clinical notes: id, text and optionally day.", "FILE")]
Events = Annotated[list[Path] | None, option("Events: id, day, event; repeatable.", "FILE")]
Undated = Annotated[Text, option("Rows with a blank day: baseline or exclude.", "WAY")]

# The roles of its columns.
Control = Annotated[Text, option("The control arm's label or code.", "LEVEL")]
Covariates = Annotated[Many, option("Baseline columns: age,sex,'lab_*'.", "COLS")]
Better = Annotated[Text, option("higher or lower; longer or shorter for times.", "WAY")]
Level = Annotated[Many, option("The value that counts as the event; repeatable.", "L")]
Event = Annotated[Text, option("Time to event: 1 marks an event.", "COL")]
Censor = Annotated[Text, option("Time to event: 0 marks an event.", "COL")]

# The search.
Alpha = Annotated[float | None, option("The verdict's level (default 0.05).", "P")]
Depth = Annotated[int | None, option("Try every rule of up to 1-4 variables.", "N")]
MinSize = Annotated[int | None, option("The smallest subgroup to search.", "N")]
Resamples = Annotated[int | None, option("Permutations (default 1024).", "N")]
Priors = Annotated[Many, option("A covariate's prior weight, against 1.", "COL=W", "--prior")]
Classifiers = Annotated[
    bool | None, typer.Option("--classifiers", help="Add the table of standard classifiers.")
]

# Where the work is done.
Seed = Annotated[int | None, option("Fixes all that is random (default 0).", "N")]
Jobs = Annotated[int | None, option("Threads (default: one per core).", "N")]
Scheduler = Annotated[
    Text, option("A Dask scheduler, whose workers then receive patient data.", "ADDRESS")
]
LlmUrl = Annotated[Text, option("An OpenAI-compatible server.", "URL")]
LlmModel = Annotated[Text, option("The model on that server.", "NAME")]
LlmKeyVariable = Annotated[Text, option("The environment variable that holds its key.", "NAME")]


def given(flags: Mapping[str, Any], *without: str) -> dict[str, Any]:
    """The flags that the user set, so that the API's own defaults hold for the rest."""
    return {name: v for name, v in flags.items() if v is not None and name not in without}


def llm_settings(flags: dict[str, Any]) -> dict[str, str]:
    """Take the `llm` table out of `flags`."""
    return {name[4:]: flags.pop(name) for name in list(flags) if name.startswith("llm_")}


def pairs(values: Many) -> dict[str, str]:
    """Flags given as NAME=VALUE."""
    for value in values or []:
        if "=" not in value.strip("="):
            raise typer.BadParameter(f'Write "{value}" as NAME=VALUE.')
    return {name.strip(): v.strip() for name, _, v in (t.rpartition("=") for t in values or [])}


def split_names(values: Many) -> list[str]:
    """Names given as a,b or by repeating the flag."""
    parts = (part.strip() for value in values or [] for part in value.split(","))
    return [part for part in parts if part]
