"""Validated records, and the versioned JSON files that hold them."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from trialsift.core.errors import InputError, suggestion
from trialsift.core.staging import recover


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


Document = TypeVar("Document", bound=BaseModel)


def validated(model: type[Document], settings: Any, what: str) -> Document:
    """A user's `settings` as a record; `what` names them in the message, as in "the plan"."""
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        # A misspelt name also makes the right one missing; the first is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    name = ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        hint = suggestion(name, model.model_fields) if len(fault["loc"]) == 1 else "Remove it."
        raise InputError(f'There is no setting "{name}" in {what}. {hint}')
    if fault["type"] == "missing":
        raise InputError(f'"{name}" is missing from {what}. Add it.')
    place = f'"{name}" in {what}' if name else what
    raise InputError(f"Cannot use {place}: {fault['msg']}; got {fault['input']!r}.")


def document_bytes(record: BaseModel) -> bytes:
    return json.dumps(record.model_dump(mode="json"), indent=1, allow_nan=False).encode()


def read_document(path: Path, model: type[Document], newest: int, what: str) -> Document:
    """Open a saved file whose `format` is at most `newest`; `what` is, say, "a result"."""
    recover(path.parent)
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(
            f'Cannot read "{path}" ({cause}). Name the folder where {what} was saved.'
        ) from error
    found = content.get("format") if isinstance(content, dict) else None
    if isinstance(found, int) and found > newest:
        raise InputError(
            f'"{path}" has format {found}, but this version reads {newest}. Upgrade trialsift.'
        )
    try:
        return model.model_validate(content)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(
            f'"{path}" is not {what}, or is damaged at "{place}". Make it again.'
        ) from error
