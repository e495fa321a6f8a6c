"""The options of an analysis, checked once, and the families of candidates that they ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from trialsift.core.checks import check_whole
from trialsift.core.errors import InputError, suggestion
from trialsift.effects.scores import ArmScores, TrialScores
from trialsift.evidence.candidates import Family
from trialsift.evidence.verdict import SUGGESTIVE
from trialsift.methods import trends
from trialsift.trial.trial import Trial

#: Ways to search rules of several variables. "personas" picks one, or tries every rule.
ROUTES = ("grow", "attractor")
METHODS = ("personas", *ROUTES, "slopes", "ridge", "risk", "phenotypes")
DEFAULT_METHODS = tuple(method for method in METHODS if method not in ROUTES)


@dataclass(frozen=True)
class Options:
    seed: int
    alpha: float
    hypotheses: list[str]
    methods: list[str]
    depth: int | None
    min_size: int | None
    resamples: int
    n_jobs: int

    def __post_init__(self) -> None:
        check_whole("seed", self.seed, 0)
        check_whole("resamples", self.resamples, 19, 1_000_000)
        if self.n_jobs != -1:
            check_whole("n_jobs (or -1 for every core)", self.n_jobs, 1)
        if self.depth is not None:
            check_whole("depth", self.depth, 1, 4)
        if self.min_size is not None:
            check_whole("min_size", self.min_size, 4)
        if not (isinstance(self.alpha, Real) and 0 < self.alpha <= SUGGESTIVE):
            raise InputError(f"`alpha` must be above 0 and at most {SUGGESTIVE}; got {self.alpha}.")
        if self.alpha * (self.resamples + 1) < 1:
            raise InputError(
                f"{self.resamples} resamples can never give p <= {self.alpha}. "
                f"Set `resamples` to at least {round(10 / self.alpha)}."
            )
        for method in self.methods:
            if method not in METHODS:
                raise InputError(f'There is no method "{method}". {suggestion(method, METHODS)}')
        if set(ROUTES) <= set(self.methods):
            raise InputError('Name one of the methods "grow" and "attractor", not both.')

    @property
    def route(self) -> str | None:
        """The one that the user named."""
        return next((method for method in self.methods if method in ROUTES), None)

    @property
    def searches_rules(self) -> bool:
        return "personas" in self.methods or self.route is not None


def trend_families(
    methods: Sequence[str],
    trial: Trial,
    scores: TrialScores,
    arm: ArmScores,
    weights: Mapping[str, float],
) -> list[Family]:
    makers = {
        "slopes": lambda: trends.slopes(trial.covariates, weights),
        "ridge": lambda: trends.ridge(trial.covariates, arm.constant.information),
        "risk": lambda: trends.risk(scores.prognosis.prediction),
    }
    return [family for name, make in makers.items() if name in methods and (family := make())]
