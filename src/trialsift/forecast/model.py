"""A trained model: it predicts, and is saved and loaded."""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from trialsift.core.documents import document_bytes, read_document
from trialsift.core.errors import InputError
from trialsift.core.storage import check_folder, write_folder
from trialsift.forecast.predictions import forecast_table
from trialsift.forecast.programmes import open_programmes, read_programmes
from trialsift.forecast.record import FORMAT, Record
from trialsift.forecast.saving import PRIVATE, content_hash, from_files
from trialsift.report import forecast_words
from trialsift.report.exports import tables_and_plots
from trialsift.report.spreadsheet import csv_bytes
from trialsift.trial.table import is_simulated

RECORD, CARD = "model.json", "model_card.html"
PREDICTIONS, DASHBOARD = "predictions.csv", "dashboard.html"
_MODEL, _FORECAST = "forecast model", "forecast"


class Model:
    """Made by `train` or `load`. It is always read from its files, so saving changes nothing.

    After training, `notes` names the rows at fault. The saved record only counts them.
    """

    def __init__(
        self, record: Record, files: Mapping[str, bytes], notes: Sequence[str] = ()
    ) -> None:
        self.record, self._files, self.notes = record, dict(files), list(notes or record.notes)
        self._predictor = from_files(files)

    @property
    def hash(self) -> str:
        return self.record.hash

    def to_dict(self) -> dict[str, Any]:
        """The content of model.json."""
        return self.record.model_dump(mode="json")

    def __repr__(self) -> str:
        return "\n".join(forecast_words.summary(self.to_dict()))

    def predict(
        self, table: Any, out: str | PathLike[str] | None = None, *, protocols: Any = None
    ) -> pd.DataFrame:
        """A forecast for each row of `table`, in order. Its `end` and `success` are never read.

        Args:
            table: programmes, as a table or a file.
            out: a folder for predictions.csv and dashboard.html.
            protocols: ClinicalTrials.gov records, which fill the table's blank cells by id.

        Returns:
            The content of predictions.csv. `attrs["notes"]` lists what was wrong with the table.
        """
        if out is not None:
            check_folder(Path(out), _FORECAST, [PREDICTIONS, DASHBOARD])
        opened, featurizer = open_programmes(table, protocols), self._predictor.featurizer
        programmes = read_programmes(opened, featurizer.sources.synonyms, list(featurizer.named))
        with threadpool_limits(1):
            frame, notes = forecast_table(self._predictor, self.record, programmes, date.today())
        simulated = self.record.simulated or is_simulated(table)
        if out is not None:
            from trialsift.report.forecast_pages import dashboard

            shown = frame.join(programmes[["drugs_given", "targets_given", "indications_given"]])
            page = dashboard(self.to_dict(), shown.to_dict("records"), notes, is_simulated(table))
            files = {PREDICTIONS: csv_bytes(frame), DASHBOARD: page.encode()}
            write_folder(Path(out), _FORECAST, files | tables_and_plots(page, simulated))
        frame = frame.set_axis(opened.frame.index).assign(id=opened.cells("id").array)
        frame.attrs = {"notes": notes, "simulated": simulated}
        return frame

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write model.json, the model card and private/, whole or not at all."""
        from trialsift.report.forecast_pages import model_card

        card = model_card(self.to_dict())
        shared = {RECORD: document_bytes(self.record), CARD: card.encode()}
        shared |= tables_and_plots(card, self.record.simulated)
        write_folder(Path(folder), _MODEL, shared | self._files, private=[PRIVATE])
        return Path(folder)


def check_model_folder(folder: Path) -> None:
    check_folder(folder, _MODEL, [RECORD, CARD, f"{PRIVATE}/parameters.json"])


def load(folder: str | PathLike[str]) -> Model:
    """Open a model that `Model.save` wrote."""
    record = read_document(Path(folder) / RECORD, Record, FORMAT, "a forecast model")
    paths = {name: Path(folder) / PRIVATE / Path(name).name for name in record.files}
    files = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    if content_hash(files) != record.hash:
        raise InputError(
            f'The files in "{Path(folder) / PRIVATE}" are missing or are not those of model '
            f"{record.hash[:12]}. Copy the whole folder again, or train again."
        )
    return Model(record, files)
