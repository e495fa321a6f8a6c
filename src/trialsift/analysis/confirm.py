"""The subgroups of an earlier result, tested in a second trial as fixed hypotheses."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, cast

from trialsift.analysis import systems
from trialsift.analysis.record import SectionName
from trialsift.analysis.result import Result, load
from trialsift.core.documents import Frozen, document_bytes, validated
from trialsift.core.errors import InputError, quoted
from trialsift.methods.prognostic.placing import Placing, kept_indices
from trialsift.trial.columns import Column
from trialsift.trial.histories import Histories
from trialsift.trial.matching import Profile, match_columns
from trialsift.trial.overlap import (
    ORIGINS,
    Fingerprints,
    Origin,
    origins_bytes,
    read_origins,
    refuse_overlap,
)
from trialsift.trial.parsing import parse_rule
from trialsift.trial.rules import Condition, Missing, OneOf, Rule, join, rewritten
from trialsift.trial.table import Table
from trialsift.trial.trial import Trial

if TYPE_CHECKING:  # assigning patients should not wait for the engine
    from trialsift.evidence.offers import Context, Offer

NAME = "confirm"
# Four times the whole default search: a confirmation should lose little to a search beside it.
_PRIOR = 4.0
_RECIPE = "recipe.json"


class _Recipe(Frozen):
    """How to make the columns that the rules name and that are not among this trial's own."""

    #: Columns of the table that were not searched here, as this trial held them.
    carried: list[Profile]
    #: By name here: the system that made the column in the earlier analysis, and its name there.
    derived: dict[str, tuple[SectionName, str]]


def prepare(setting: Any, context: "Context") -> "Confirm":
    earlier = load(setting) if isinstance(setting, str | PathLike) else setting
    if not isinstance(earlier, Result):
        raise InputError(
            "`confirm` takes an earlier result, or the folder that holds one; got "
            f"{type(setting).__name__}."
        )
    return Confirm(earlier)


@dataclass(frozen=True)
class Confirm:
    earlier: Result

    @property
    def inputs(self) -> Sequence[str]:
        """The table's columns that the rules name, and those behind a score or an index."""
        made = self._origins(filter(None, set(self._makers.values()) - {NAME}))
        indexed = (profile.name for index in self._indices for profile in index.model.columns)
        return [*self._named, *(name for origin in made for name in origin.columns), *indexed]

    @property
    def _indices(self) -> list[Placing]:
        return kept_indices(self._files)

    @property
    def _named(self) -> list[str]:
        return [name for name, maker in self._makers.items() if maker is None]

    @property
    def _makers(self) -> dict[str, SectionName | None]:
        """Each variable of the rules, and the system that computed it, if one did."""
        record = self.earlier.record
        made = {name: system for system, s in record.sections.items() for name in s.derived}
        if NAME in record.sections:  # what an earlier confirmation only carried is in the table
            for name in cast(list[str], record.sections[NAME].content["carried"]):
                del made[name]
        groups = (group for comparison in record.comparisons for group in comparison.subgroups)
        return {name: made.get(name) for group in groups for name in group.variables}

    def offer(self, trial: Trial) -> "Offer":
        from trialsift.analysis.confirmation import Claim, candidates, describe
        from trialsift.evidence.listed import ListedFamily
        from trialsift.evidence.offers import Offer

        origins = self._check(trial)
        names = {
            name: trial.table.resolve(name) if maker is None else trial.unused_name(name)
            for name, maker in self._makers.items()
        }
        own = {column.name for column in trial.baseline}
        carried = [trial.table.column(name) for name in self._named if names[name] not in own]
        recipe = _Recipe(
            carried=[Profile.of(column) for column in carried],
            derived={names[name]: (maker, name) for name, maker in self._makers.items() if maker},
        )
        files = {_RECIPE: document_bytes(recipe), ORIGINS: origins_bytes(origins)}
        files |= self._files
        columns = [*carried, *_recomputed(recipe, files, trial.table, trial.histories).values()]
        trial = trial.with_derived(columns, ())

        claims = []
        for comparison in self.earlier.comparisons:
            for group in comparison.subgroups:
                rule = _restated(parse_rule(group.rule, group.variables), names, trial)
                claims.append(Claim(comparison, group, rule, rule.select(trial.column)))
        tested = candidates(NAME, claims, trial)
        return Offer(
            [ListedFamily(NAME, _PRIOR, tested, declared=True)],
            lambda evidence: describe(
                self.earlier.record, claims, evidence, bool(origins), [c.name for c in carried]
            ),
            "The earlier trial's subgroups were tested exactly as they were written "
            f"({'; '.join(str(candidate.rule) for candidate in tested)}).",
            columns=columns,
            files=files,
        )

    def _check(self, trial: Trial) -> list[Origin]:
        """Refuse the same patients and other units; give the trials that the rules came from.

        There are none if result.json is all there is.
        """
        if self.earlier.record.input_hash == trial.data_hash:
            raise InputError(
                "This is the trial that the earlier result came from, so it cannot confirm it. "
                "Supply a second trial."
            )
        if empty := [name for name in self.inputs if trial.table.column(name).missing.all()]:
            raise InputError(
                f"Column {quoted(empty)} is empty, and the earlier subgroups rest on it. Supply "
                "its values."
            )
        try:
            rows = self.earlier.tables.rows
        except InputError:
            return []
        match_columns(trial.table, [Profile.of(Column.from_series(rows[n])) for n in self._named])
        for index in self._indices:
            index.refuse_cohort(index.model.read(trial.table))
        record = self.earlier.record
        known = {column.name for column in trial.baseline} | set(self._named)
        common = [n for n in record.covariates if n in trial.table]
        common = [n for n in common if n in known or trial.table.resolve(n) in known]
        outcome = (record.settings.outcome.columns or [record.settings.outcome.column])[0]
        then = Fingerprints.of(
            [Column.from_series(rows[name]) for name in common],
            Column.from_series(rows[outcome]),
            Column.from_series(rows[record.settings.arm]).values > 0,
        )
        # The earlier result may itself have had its rules, or their score, from another trial.
        makers = {NAME, *filter(None, self._makers.values())}
        origins = [Origin.of(common, then), *self._origins(makers)]
        for i, origin in enumerate(origins):
            if all(name in trial.table for name in origin.columns):
                here = [trial.table.column(name) for name in origin.columns]
                now = Fingerprints.of(here, trial.outcomes[0], trial.arm > 0)
                source = "had its rules or its score from" if i else "came from"
                refuse_overlap(origin.patients, now, f"the earlier result {source}")
        return origins

    def _origins(self, makers: Iterable[str]) -> list[Origin]:
        paths = [f"{maker}/{ORIGINS}" for maker in sorted(makers)]
        kept = self.earlier.tables.files if paths else {}
        return [origin for path in paths if path in kept for origin in read_origins(kept[path])]

    @property
    def _files(self) -> dict[str, bytes]:
        """The earlier systems' models. They are applied as they stand, never fitted again."""
        folders = tuple(f"{maker}/" for maker in self._makers.values() if maker)
        kept = self.earlier.tables.files if folders else {}
        return {name: content for name, content in kept.items() if name.startswith(folders)}


def derive(
    files: Mapping[str, bytes], table: Table, histories: Histories | None
) -> dict[str, Column]:
    recipe = validated(_Recipe, json.loads(files.get(_RECIPE, b"{}")), f"private/{NAME}/{_RECIPE}")
    return match_columns(table, recipe.carried) | _recomputed(recipe, files, table, histories)


def _recomputed(
    recipe: _Recipe, files: Mapping[str, bytes], table: Table, histories: Histories | None
) -> dict[str, Column]:
    makers = {maker for maker, _ in recipe.derived.values()}
    made = {maker: systems.derive(maker, files, table, histories) for maker in sorted(makers)}
    return {
        name: replace(made[maker][old], name=name) for name, (maker, old) in recipe.derived.items()
    }


def _restated(rule: Rule, names: Mapping[str, str], trial: Trial) -> Rule:
    """With this trial's names, and without the levels that none of its patients has."""

    def restated(condition: Condition) -> Rule:
        name = names[condition.variable]
        if not isinstance(condition, OneOf):
            return replace(condition, variable=name)
        values = tuple(v for v in condition.values if trial.column(name).find(v) is not None)
        if values:
            return OneOf(name, values, condition.inside)
        present = Missing(name, absent=False)
        return join("and", present, Missing(name)) if condition.inside else present

    return rewritten(rule, restated)
