"""A model's folder: model.json, its card with the card's tables and plots, and private/."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from trialsift.core.documents import Frozen, document_bytes, read_document
from trialsift.core.storage import check_folder, write_folder
from trialsift.methods.prognostic.model import FORMAT, PrognosticModel

MODEL, CARD, _COHORT = FILES = ("model.json", "report.html", "private/cohort.json")
_KIND = "prognostic model"


class _Cohort(Frozen):
    format: Literal[1]
    fingerprints: list[str]


def check_model_folder(folder: Path) -> None:
    """Only an earlier model may be overwritten."""
    check_folder(folder, _KIND, FILES)


def save_model(folder: Path, model: PrognosticModel, fingerprints: Sequence[str]) -> None:
    from trialsift.report.exports import tables_and_plots
    from trialsift.report.prognostic_card import render_card  # plotting is slow to import

    page = render_card(card_content(model))
    files = tables_and_plots(page, model.simulated) | {
        _COHORT: document_bytes(_Cohort(format=1, fingerprints=list(fingerprints))),
        CARD: page.encode(),
        MODEL: document_bytes(model),
    }
    write_folder(folder, _KIND, files, private=["private"])


def load_model(folder: Path) -> tuple[PrognosticModel, list[str]]:
    """The model, and its cohort's fingerprints unless it was shared without them."""
    model = read_document(folder / MODEL, PrognosticModel, FORMAT, f"a {_KIND}")
    if not os.access(folder / _COHORT, os.R_OK):
        return model, []
    return model, read_document(folder / _COHORT, _Cohort, FORMAT, f"a {_KIND}").fingerprints


def card_content(model: PrognosticModel) -> dict[str, Any]:
    """The record, and what the card shows that is worked out from it."""
    adjustment, members, boundaries = model.adjust, model.members, model.boundaries
    return model.model_dump(mode="json") | {
        "n": model.n,
        "kept": model.protocol.kept,
        "inputs": model.inputs,
        "features": model.features,
        "prototypes": (adjustment.input_means + members.prototypes * adjustment.scale).tolist(),
        "weights": (members.direction / (boundaries.high - boundaries.low)).tolist(),
    }
