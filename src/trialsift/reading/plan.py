"""The plan of an analysis of a file: one validated record, which the command line fills."""

from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, ConfigDict

from trialsift.core.errors import InputError
from trialsift.reading.delimited import read_csv
from trialsift.trial.outcomes import Binary, Continuous, Outcome, Survival
from trialsift.trial.parsing import parse_rule
from trialsift.trial.table import Table
from trialsift.trial.trial import Trial

_TRIAL_FIELDS = {
    *("arm", "control", "treated", "covariates", "adjust", "strata"),
    *("id", "categorical", "missing", "where"),
}
_ANALYSIS_FIELDS = {"seed", "alpha", "hypotheses", "methods", "depth", "min_size", "resamples"}


class Plan(BaseModel):
    """Fields mean what they mean for `Trial` and `analyze`; None takes their defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    file: Path
    encoding: str | None = None
    arm: str
    control: str
    treated: list[str] = []
    outcome: str
    better: str | None = None
    level: list[str] = []
    event: str | None = None
    censor: str | None = None
    covariates: list[str]
    adjust: list[str] = []
    strata: list[str] = []
    id: str | None = None
    categorical: list[str] = []
    missing: list[str] = []
    where: str | None = None
    hypotheses: list[str] = []
    methods: list[str] | None = None
    seed: int | None = None
    alpha: float | None = None
    depth: int | None = None
    min_size: int | None = None
    resamples: int | None = None

    def read_trial(self) -> Trial:
        frame = read_csv(self.file, [self.arm, self.outcome, *self.covariates], self.encoding)
        outcome = self._outcome(Table(frame, self.missing))
        return Trial(frame, outcome=outcome, **self.model_dump(include=_TRIAL_FIELDS))

    def analysis_options(self) -> dict[str, Any]:
        return self.model_dump(include=_ANALYSIS_FIELDS, exclude_none=True)

    def _outcome(self, table: Table) -> Outcome:
        better = cast(Any, self.better and self.better.casefold())
        if self.event is not None or self.censor is not None:
            # Said of a time, "higher" could mean the hazard just as well, so it is not accepted.
            return Survival(
                self.outcome,
                event=self.event,
                censor=self.censor,
                better=better or "longer",
                level=self.level,
            )
        if better is None:
            raise InputError(
                f'Say how to read "{self.outcome}": --better higher, --better lower, or, for a '
                "time to event, --event COL or --censor COL."
            )
        if self.where is not None:
            table = table.keep(parse_rule(self.where, table.names).select(table.column))
        values = table.column(self.outcome)
        if self.level or values.levels is not None or len(values.distinct) == 2:
            return Binary(self.outcome, better, self.level)
        return Continuous(self.outcome, better)
