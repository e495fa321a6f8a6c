"""`trialsift transfer`: learn in one trial what to test in another."""

from pathlib import Path
from typing import Annotated, Any

import typer

import trialsift as ts
from trialsift.cli import options as flag
from trialsift.cli.options import Many, Text, given, option, split_names
from trialsift.cli.running import add_group, progress, say

_OUTCOME = ("outcome", "better", "level", "event", "censor", "visit")


def add_commands(app: typer.Typer) -> None:
    text = "Learn who responds in one trial, for analyze --transfer."
    add_group(app, "transfer", text, train)


def train(
    source: Annotated[Path, typer.Argument(help="The first trial: one row per patient.")],
    covariates: Annotated[list[str], option("Baseline columns that both trials have.", "COLS")],
    out: Annotated[Path, option("Folder for report.html, model.json and private/.", "MODEL")],
    outcome: Annotated[Text, option("The outcome, or the time to an event.", "COL")] = None,
    better: flag.Better = None,
    response: Annotated[
        Text,
        option("The response threshold: 'change <= -0.5'.", "RULE", "--response", "--threshold"),
    ] = None,
    level: flag.Level = None,
    event: flag.Event = None,
    censor: flag.Censor = None,
    arm: Annotated[Text, option("The arms. Without it, all are treated.", "COL")] = None,
    control: flag.Control = None,
    treated: Annotated[Many, option("The treated arm's label or code.", "LEVEL")] = None,
    target: Annotated[
        Text, option("benefit (the default with --control) or response.", "WHAT")
    ] = None,
    visit: Annotated[Text, option("For benefit: the column of visits.", "COL")] = None,
    adjust: Annotated[Many, option("For benefit: terms of the analysis.", "COLS")] = None,
    strata: Annotated[Many, option("For benefit: strata of the randomization.", "COLS")] = None,
    id: flag.Id = None,
    categorical: flag.Categorical = None,
    missing: flag.Missing = None,
    where: flag.Where = None,
    parameter: flag.Parameter = None,
    learners: Annotated[
        Many,
        option(
            "Some of boosting, elastic_net, mars, random_forest, cart, bagging, bart, svm and glm "
            "(default all).",
            "NAMES",
        ),
    ] = None,
    folds: Annotated[int | None, option("Cross-validation folds (default 5).", "N")] = None,
    seed: flag.Seed = None,
    n_jobs: flag.Jobs = None,
    scheduler: flag.Scheduler = None,
    sheet: flag.Sheet = None,
    encoding: flag.Encoding = None,
    rename: flag.Rename = None,
    rescale: flag.Rescale = None,
) -> None:
    """Train a Super Learner on response among the treated, or with --control on the benefit."""
    flags = given(locals(), "source", "out", "scheduler")
    from trialsift.cli.inputs import READING, read_file
    from trialsift.methods.transfer.model import REPORT, check_model_folder

    flags["learners"] = split_names(learners) or None
    check_model_folder(out)
    with ts.on_cluster(scheduler), progress() as announce:
        announce("Reading the trial")
        frame = read_file(source, [arm, id, outcome], flags)
        announce("Training and cross-validating the learners")
        settings = given(flags, *READING, *_OUTCOME)
        model = ts.train_transfer(frame, outcome=_outcome(frame, flags), **settings)
        model.save(out)
    say(f"{model}\n\nModel card: {out / REPORT}")


def _outcome(frame: Any, flags: dict[str, Any]) -> Any:
    from trialsift.cli.inputs import read_outcome
    from trialsift.methods.transfer.response import direction, read_threshold
    from trialsift.trial.table import Table

    if "response" in flags and not flags.keys() & {"level", "event", "censor", "visit"}:
        names, better = Table(frame).names, flags.get("better", "").strip().casefold() or None
        threshold = read_threshold(flags["response"], names, flags.get("outcome"), better)
        return ts.Continuous(threshold.variable, direction(threshold))
    if "outcome" not in flags:
        raise ts.InputError("Name the --outcome, or give a --response such as 'change <= -0.5'.")
    return read_outcome(frame, flags)
