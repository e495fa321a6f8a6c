"""The content of model.json: how a model was made, and how well it did."""

from typing import Literal

from trialsift.core.documents import Frozen
from trialsift.effects.records import Interval

FORMAT = 1
Labels = Literal["trial", "advance"]


class Scores(Frozen):
    roc_auc: Interval
    pr_auc: Interval
    brier: Interval


class Slice(Frozen):
    """Scores need both outcomes to occur. The base rate is the phase's, among training rows."""

    name: str
    n: int
    observed: float
    forecast: float
    model: Scores | None
    base_rate: Scores | None


class Bin(Frozen):
    n: int
    forecast: float
    observed: Interval


class GroupValue(Frozen):
    """`size` is the mean absolute log-odds; `gain` is the ROC AUC lost when they are left out."""

    group: str
    size: float
    gain: Interval


class Validation(Frozen):
    """Either `year` splits earlier from later programmes, or each `unit` is held out whole.

    `unrelated` leaves out the rows whose target's family was learned from in the same indication.
    """

    year: int | None
    unit: str
    refitted: bool
    overall: Slice
    above_base_rate: Interval
    by_phase: list[Slice]
    by_area: list[Slice]
    calibration: list[Bin]
    calibration_slope: float
    groups: list[GroupValue]
    unrelated: Slice | None = None


class AssayScore(Frozen):
    name: str
    molecules: int
    metric: str
    score: float | None


class Record(Frozen):
    """`hash` covers `files`, which is all that a probability depends on."""

    format: int
    version: str
    hash: str
    files: list[str]
    seed: int
    split_year: int | None
    labels: Labels
    n: int
    successes: int
    groups: dict[str, list[str]]
    linear_weight: float
    trees_weight: float
    assays: list[AssayScore]
    validation: Validation | None
    notes: list[str]
    simulated: bool = False
