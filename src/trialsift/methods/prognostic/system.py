"""The prognostic index as a system of an analysis. See `evidence.offers` for the contract."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trialsift.core.documents import Frozen, validated
from trialsift.core.errors import InputError
from trialsift.methods.prognostic.placing import KEPT, Placing
from trialsift.methods.prognostic.storage import load_model
from trialsift.trial.columns import Column
from trialsift.trial.histories import Histories
from trialsift.trial.table import Table

if TYPE_CHECKING:  # assigning patients should not wait for the engine
    from trialsift.evidence.offers import Context, System


class _Settings(Frozen):
    model: Any
    #: For each input that was measured again, the column that holds it.
    later: dict[str, str] = {}


def prepare(setting: Any, context: "Context") -> "System":
    """`setting` is a fitted index, its folder, or a mapping with that `model` and `later`."""
    from trialsift.methods.prognostic.offer import OutsideIndex

    given = setting if isinstance(setting, Mapping) else {"model": setting}
    settings = validated(_Settings, given, "the prognostic settings")
    if isinstance(settings.model, str | PathLike):
        return OutsideIndex(*load_model(Path(settings.model)), settings.later)
    if not hasattr(settings.model, "fingerprints_"):
        raise InputError(
            "`prognostic` takes a fitted PrognosticIndex, or the folder that one was saved in; "
            f"got {settings.model!r}."
        )
    return OutsideIndex(
        settings.model.oriented_model(), settings.model.fingerprints_, settings.later
    )


def derive(
    files: Mapping[str, bytes], table: Table, histories: Histories | None
) -> dict[str, Column]:
    placing = Placing.read(files.get(KEPT, b""))
    return {column.name: column for column in placing.columns(placing.model.read(table))}
