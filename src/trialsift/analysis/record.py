"""The shareable record of an analysis: the content of result.json.

It holds aggregates only. Every estimate is treated against control, on its natural scale.
"""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

FORMAT = 1
Label: TypeAlias = str | int | float
VerdictName: TypeAlias = Literal["differs", "suggestive", "no_evidence"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Interval(_Record):
    """An estimate with its 95% interval."""

    estimate: float
    low: float
    high: float


class Effect(Interval):
    """From the conventional analysis. `p` is two-sided and pays for no search."""

    p: float
    #: On the scale of the difference or the log ratio.
    se: float
    #: There were too few events for the plain model, so a weak prior keeps the ratio finite.
    penalized: bool


class Absolute(Interval):
    """Unadjusted, and not corrected for the search."""

    measure: Literal["risk_difference", "restricted_mean_difference"]
    horizon: float | None


class Curve(_Record):
    """Kaplan-Meier survival at 0, step, 2 step, ..., and the numbers at risk at `ticks`."""

    step: float
    survival: list[float]
    ticks: list[float]
    at_risk: list[int]


class ArmSummary(_Record):
    n: int
    events: int | None = None
    mean: float | None = None
    sd: float | None = None
    quartiles: list[float] | None = None
    curve: Curve | None = None


class ByArm(_Record):
    treated: ArmSummary
    control: ArmSummary


class StandIn(_Record):
    replaces: str
    variable: str
    rule: str
    correlation: float


class Subgroup(_Record):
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


class Importance(_Record):
    """The probability of being part of the explanation, if the effect does vary."""

    name: str
    kind: Literal["covariate", "method"]
    share: float


class RiskQuarter(_Record):
    #: 1 has the best outlook and 4 the worst.
    quarter: int
    n: int
    effect: Effect | None
    absolute: Absolute | None
    by_arm: ByArm


class Detectable(_Record):
    """The smallest contrast between a simple subgroup and the rest found with `power`."""

    #: A difference of differences, or a ratio of ratios (above 1).
    contrast: float
    share: float
    power: float


class Comparison(_Record):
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


class Chance(_Record):
    """A histogram of the statistic over the resamples, taking the best arm in each."""

    resamples: int
    edges: list[float]
    counts: list[int]
    critical: float


class FamilySummary(_Record):
    name: str
    prior: float
    candidates: int


class Search(_Record):
    families: list[FamilySummary]
    #: Rules of up to this many variables were all tried.
    exhaustive_depth: int
    #: The best of those were also grown by one variable, inside every resample.
    grown: bool
    min_size: int
    #: False when the covariates did not predict the outcome in held-out patients.
    prognostic: bool
    chance: Chance


class LeftOut(_Record):
    reason: str
    arm: Label | None
    n: int


class OutcomeRecord(_Record):
    kind: Literal["continuous", "binary", "survival"]
    column: str
    better: str
    level: list[str] = []
    event: str | None = None
    censor: str | None = None


class Settings(_Record):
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


class Record(_Record):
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
