"""The plan of an analysis: one validated record, which a TOML file or the flags fill."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import BeforeValidator, model_validator

from trialsift.core.documents import Frozen, validated
from trialsift.core.errors import InputError
from trialsift.reading.text import read_text
from trialsift.trial.columns import cell_text
from trialsift.trial.table import as_list


def _text(value: Any) -> Any:
    return cell_text(value) if isinstance(value, int | float) else value


Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
Paths = Annotated[list[Path], BeforeValidator(as_list)]
Settings = dict[str, Any] | None

#: Settings that are paths, which a plan file gives relative to itself.
_PATHS = ("files", "notes", "events", "prognostic", "transfer", "confirm")
_NESTED_PATHS = {"strategist": ("memory", "replay"), "phenotypes": ("cache", "encoder")}


class OutcomePlan(Frozen):
    """What may differ between the outcomes of a plan."""

    outcome: Texts = []
    better: str | None = None
    level: Texts = []
    event: str | None = None
    censor: str | None = None
    parameter: Text | None = None
    visit: str | None = None
    at: Texts = []
    baseline: str | None = None
    covariance: str | None = None
    adjust: Texts = []
    where: str | None = None


class Plan(OutcomePlan):
    """Fields mean what they mean for `Trial` and `analyze`; None takes their defaults."""

    files: Paths
    sheet: Texts = []
    encoding: str | None = None
    rename: dict[str, str] = {}
    rescale: dict[str, Text] = {}

    arm: str
    control: Text
    treated: Texts = []
    covariates: Texts
    strata: Texts = []
    id: str | None = None
    categorical: Texts = []
    missing: Texts = []
    notes: Path | None = None
    events: Paths = []
    undated: str | None = None
    #: Each takes the plan's own settings for those that it leaves out.
    outcomes: list[OutcomePlan] = []

    hypotheses: Texts = []
    methods: Texts | None = None
    seed: int | None = None
    alpha: float | None = None
    depth: int | None = None
    min_size: int | None = None
    resamples: int | None = None
    prognostic: Path | None = None
    later: dict[str, str] = {}
    transfer: Path | None = None
    confirm: Path | None = None
    phenotypes: Settings = None
    priors: dict[str, float] | None = None
    strategist: Settings = None
    classifiers: bool | None = None
    llm: Settings = None

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, settings: Any) -> Any:
        """A proposed plan leaves "" where the user has to choose."""
        if not isinstance(settings, dict):
            return settings
        return {name: value for name, value in settings.items() if value != ""}

    def each_outcome(self) -> list[Self]:
        """One plan for each outcome."""
        own = [{name: getattr(o, name) for name in o.model_fields_set} for o in self.outcomes]
        plans = [self.model_copy(update=fields | {"outcomes": []}) for fields in own or [{}]]
        if not (self.files and all(plan.outcome for plan in plans)):
            name = "outcome" if self.files else "files"
            raise InputError(f'"{name}" is missing from the plan. Add it.')
        return plans

    def analysis_options(self) -> dict[str, Any]:
        names = list(Plan.model_fields)
        options = self.model_dump(
            include=set(names[names.index("hypotheses") :]), exclude_none=True
        )
        if later := options.pop("later"):
            if self.prognostic is None:
                raise InputError("`later` names the inputs of a `prognostic` model. Add one.")
            options["prognostic"] = {"model": self.prognostic, "later": later}
        return options

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_unset=True, exclude_none=True))

    def shareable(self, rules: Mapping[str | None, str | None]) -> Self:
        """Without folders, which can name people, and with each `where` as `rules` rewrites it."""
        settings = _with_paths(self.model_dump(exclude_unset=True), Path(), lambda path: path.name)
        for part in (settings, *settings.get("outcomes", ())):
            if "where" in part:
                part["where"] = rules.get(part["where"])
        (settings.get("llm") or {}).pop("url", None)  # it may hold a password
        return self.model_validate(settings)


def read_plan(path: Path, overrides: Mapping[str, Any] | None = None) -> Plan:
    try:
        settings = tomllib.loads(read_text(path, None))
    except OSError as error:
        raise InputError(f'Cannot read "{path}": {error.strerror}. Check the path.') from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'"{path}" is not valid TOML: {error}. Put text in straight quotes, as in arm = "TRT", '
            "and write paths with forward slashes."
        ) from error
    settings = _with_paths(settings, path.parent, lambda given: given)
    outcomes = [table for table in as_list(settings.get("outcomes")) if isinstance(table, dict)]
    shared = Plan.model_fields.keys() - OutcomePlan.model_fields.keys()
    if misplaced := [name for table in outcomes for name in table if name in shared]:
        raise InputError(
            f'In "{path.name}", "{misplaced[0]}" stands under [[outcomes]], but it holds for every '
            "outcome. Move it above the first line in brackets."
        )
    for name, value in (overrides or {}).items():
        is_table = isinstance(value, dict) and isinstance(settings.get(name), dict)
        settings[name] = settings[name] | value if is_table else value
        for outcome in outcomes:
            outcome.pop(name, None)
    return validated(Plan, settings, f'the plan "{path.name}"')


def _with_paths(
    settings: dict[str, Any], folder: Path, change: Callable[[Path], object]
) -> dict[str, Any]:
    """With each path taken from `folder`, and then changed."""

    def changed(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [changed(name, one) for one in value]
        if not (isinstance(value, str | Path) and value):
            return value
        path = folder / Path(value).expanduser()
        is_on_the_hub = name == "encoder" and not path.is_dir()
        return value if is_on_the_hub else str(change(path))

    def within(table: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
        return table | {name: changed(name, table[name]) for name in names if name in table}

    nested = {
        name: within(settings[name], names)
        for name, names in _NESTED_PATHS.items()
        if isinstance(settings.get(name), dict)
    }
    return within(settings, _PATHS) | nested
