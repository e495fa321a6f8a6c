"""The shareable record of an analysis: the content of result.json.

It holds aggregates only. Every estimate is treated against control, on its natural scale.
"""

from typing import Literal, TypeAlias

from pydantic import JsonValue

from trialsift.core.documents import Frozen
from trialsift.effects.records import Absolute, ByArm, Course, Effect, Interval, Label

FORMAT = 1
VerdictName: TypeAlias = Literal["differs", "suggestive", "no_evidence"]
SectionName: TypeAlias = Literal[
    "prognostic", "transfer", "confirm", "phenotypes", "wide", "strategist", "classifiers"
]


class StandIn(Frozen):
    replaces: str
    variable: str
    rule: str
    correlation: float


class Subgroup(Frozen):
    name: str
    method: str
    rule: str
    variables: list[str]
    #: Patients of this comparison's two arms.
    n: int
    naive: Effect
    corrected: Interval
    rest: Effect | None
    stability: float
    supported: bool
    #: Which way the corrected estimate points.
    direction: Literal["benefit", "harm"]
    #: Search-adjusted, for a difference between this subgroup and the rest.
    heterogeneity_p: float
    absolute: Absolute | None
    rest_absolute: Absolute | None
    by_arm: ByArm
    rest_by_arm: ByArm
    stand_ins: list[StandIn]
    #: Of a repeated outcome: in this subgroup, then in the rest.
    course: Course | None = None


class Importance(Frozen):
    """The probability of being part of the explanation, if the effect does vary."""

    name: str
    kind: Literal["covariate", "method"]
    share: float


class RiskQuarter(Frozen):
    #: 1 has the best outlook and 4 the worst.
    quarter: int
    n: int
    effect: Effect | None
    absolute: Absolute | None
    by_arm: ByArm


class Detectable(Frozen):
    """The smallest contrast between a simple subgroup and the rest found with `power`."""

    #: A difference of differences, or a ratio of ratios (above 1).
    contrast: float
    share: float
    power: float


class Comparison(Frozen):
    arm: Label
    control: Label
    n: int
    scale: Literal["mean_difference", "odds_ratio", "hazard_ratio"]
    overall: Effect
    absolute: Absolute | None
    by_arm: ByArm
    heterogeneity_p: float
    benefit_p: float
    verdict: VerdictName
    #: The log of the prior-weighted average Bayes factor.
    statistic: float
    subgroups: list[Subgroup]
    importance: list[Importance]
    risk_quarters: list[RiskQuarter]
    detectable: Detectable | None
    course: Course | None = None


class Chance(Frozen):
    """A histogram of the statistic over the resamples, taking the best arm in each."""

    resamples: int
    edges: list[float]
    counts: list[int]
    critical: float


class FamilySummary(Frozen):
    name: str
    prior: float
    candidates: int


class Search(Frozen):
    families: list[FamilySummary]
    #: Rules of up to this many variables were all tried.
    exhaustive_depth: int
    #: The best of those were also grown by one variable, inside every resample.
    grown: bool
    min_size: int
    #: False when the covariates did not predict the outcome in held-out patients.
    prognostic: bool
    #: Whether noisier patients counted for less in the test.
    by_precision: bool = False
    chance: Chance


class LeftOut(Frozen):
    reason: str
    arm: Label | None
    n: int


class OutcomeRecord(Frozen):
    kind: Literal["continuous", "binary", "survival", "repeated"]
    column: str
    better: str
    level: list[str] = []
    event: str | None = None
    censor: str | None = None
    #: The rest describe a repeated outcome. The lists run over its visits.
    visit: str | None = None
    baseline: str | None = None
    covariance: str | None = None
    #: Whether the data give a change from baseline.
    change: bool = False
    visits: list[Label] = []
    weights: list[float] = []
    columns: list[str] = []


class Settings(Frozen):
    arm: str
    outcome: OutcomeRecord
    adjust: list[str]
    strata: list[str]
    id: str | None
    where: str | None
    missing: list[str]
    alpha: float
    hypotheses: list[str]
    methods: list[str]
    depth: int | None
    min_size: int | None
    resamples: int
    parameter: str | None = None


class PlanRecord(Frozen):
    """The plan file that asked for the analysis."""

    name: str
    #: Of the file as it was saved.
    sha256: str
    #: The settings that were used, as TOML, without comments, folders or patients' ids.
    text: str
    #: Those that flags changed.
    overridden: list[str]
    #: How the level was shared, if the plan has several outcomes.
    multiplicity: str | None


class Section(Frozen):
    """What one system adds to the record. Its package defines the `content`."""

    #: Sentences for the methods paragraph.
    methods: str
    #: Columns that it computed, which rules may name.
    derived: list[str] = []
    content: dict[str, JsonValue]


class Record(Frozen):
    format: Literal[1]
    version: str
    seed: int
    #: SHA-256 of the analysed values, whatever their order, names or file format.
    input_hash: str
    simulated: bool
    n: int
    covariates: list[str]
    heterogeneity_p: float
    verdict: VerdictName
    #: The conventional analysis behind `overall`, `naive` and `rest`.
    model: str
    comparisons: list[Comparison]
    search: Search
    left_out: list[LeftOut]
    notes: list[str]
    settings: Settings
    #: What the file calls its columns, and for each, what its codes stand for.
    labels: dict[str, str] = {}
    value_labels: dict[str, dict[str, str]] = {}
    plan: PlanRecord | None = None
    sections: dict[SectionName, Section] = {}
