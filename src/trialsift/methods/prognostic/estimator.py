"""The prognostic index as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

import trialsift
from trialsift.core.arrays import Floats, Ints
from trialsift.core.checks import check_number, check_whole, workers
from trialsift.core.errors import InputError, in_rows, quoted
from trialsift.core.seeds import stream
from trialsift.methods.prognostic import ensemble
from trialsift.methods.prognostic.boundaries import find_boundaries
from trialsift.methods.prognostic.gmlvq import encode_classes
from trialsift.methods.prognostic.model import (
    PrognosticModel,
    measurements,
    packed,
    scaled,
    strata_of,
)
from trialsift.methods.prognostic.records import Protocol, Validation
from trialsift.methods.prognostic.scoring import Measurements
from trialsift.methods.prognostic.storage import load_model, save_model
from trialsift.methods.prognostic.summaries import by_group
from trialsift.trial.columns import Column, level_key, read_column
from trialsift.trial.leaks import check_baseline
from trialsift.trial.matching import Profile
from trialsift.trial.table import Table, as_list, is_simulated

_FLAGS = {"0", "1", "no", "yes"}


@dataclass(frozen=True)
class _Cohort:
    columns: list[Column]
    confounders: list[str]
    #: The rows in an order fixed by their values, which `patients` and `declined` follow.
    order: Ints
    patients: Measurements
    declined: Ints


class PrognosticIndex(ClassifierMixin, BaseEstimator):
    """An ensemble of GMLVQ models that tells declining from stable patients, and by how much.

    Args:
        confounders: columns of X (names or positions) to regress out of the other columns.
        level: the class of `y` that declined; by default the larger number, true or "yes".
        downsamples: how many class-balanced samples get a model each.
        keep: the share of them that is kept, those with the best AUC in training.
        percentiles: of the future rate of change, that part stable from slow from rapid.
        random_state: the seed of the down-samples and folds.

    Attributes:
        metric_: the averaged metric over the adjusted, standardized inputs; its trace is one.
        prototypes_: the averaged stable and declining prototypes, on that same scale.
        model_: all that was learned, as the record that `save` writes.
    """

    def __init__(
        self,
        confounders: Sequence[str | int] | None = None,
        *,
        level: Any = None,
        downsamples: int = 400,
        keep: float = 0.2,
        percentiles: tuple[float, float] = (20, 60),
        random_state: int | None = 0,
    ) -> None:
        self.confounders = confounders
        self.level = level
        self.downsamples = downsamples
        self.keep = keep
        self.percentiles = percentiles
        self.random_state = random_state

    def fit(self, X: Any, y: Any, rate: Any = None) -> "PrognosticIndex":
        """`rate`, each patient's future rate of change, places the strata. It may have gaps."""
        protocol, cohort = self._protocol(), self._cohort(X, y)
        patients, declined = cohort.patients, cohort.declined
        trained = ensemble.train_ensemble(
            patients, declined, protocol, stream(protocol.seed, "ensemble")
        )
        projection = trained.ensemble.projection(trained.adjustment(patients))
        first, second = self.percentiles
        boundaries = find_boundaries(projection, _rate(rate, cohort.order), (first, second))
        classes = self.classes_.tolist()[:: 1 if self._declining() else -1]
        classes = [c if isinstance(c, bool | int | float) else str(c) for c in classes]
        model = PrognosticModel(
            format=1,
            kind="prognostic index",
            version=trialsift.__version__,
            simulated=is_simulated(X),
            outcome=str(getattr(y, "name", None) or "y"),
            classes=(classes[0], classes[1]),
            columns=[Profile.of(column) for column in cohort.columns],
            confounders=cohort.confounders,
            protocol=protocol,
            tuning=trained.tuning,
            adjustment=packed(trained.adjustment),
            ensemble=packed(trained.ensemble),
            boundaries=boundaries,
            class_means=[patients.inputs[declined == k].mean(axis=0).tolist() for k in (0, 1)],
            cohort=by_group(scaled(projection, boundaries), declined, ["stable", "declining"]),
        )
        return self._adopt(model, patients.fingerprints)

    def cross_validate(
        self, X: Any, y: Any, *, folds: int = 10, repeats: int = 10, n_jobs: int | None = None
    ) -> Validation:
        """Balanced accuracy, sensitivity, specificity and AUC. The estimator is left as it is."""
        protocol, cohort = self._protocol(), clone(self)._cohort(X, y)
        check_whole("folds", folds, 2, np.bincount(cohort.declined).min())
        check_whole("repeats", repeats, 1)
        return ensemble.cross_validate(
            cohort.patients, cohort.declined, protocol, folds, repeats, workers(n_jobs)
        )

    def predict(self, X: Any) -> Any:
        """The majority vote of the members that were kept."""
        adjusted = self._adjusted(X)
        return self.classes_[(self.model_.members.declines(adjusted) == self._declining()) * 1]

    def decision_function(self, X: Any) -> Floats:
        """The scalar projection, less a half: -0.5 and 0.5 at the prototypes of `classes_`."""
        adjusted = self._adjusted(X)
        return (self.model_.members.projection(adjusted) - 0.5) * (1 if self._declining() else -1)

    def index(self, X: Any) -> Floats:
        """The projection scaled so that the strata part at 0 and 1; NaN if an input is missing."""
        return self.oriented_model().index(self._read(X, ensure_all_finite="allow-nan"))

    def strata(self, X: Any) -> pd.Categorical:
        """Each patient's stratum: "stable", "slow" or "rapid"."""
        return strata_of(self.index(X)).to_series().array

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write model.json, the card report.html and private/, replacing an earlier model."""
        save_model(Path(folder), self.oriented_model(), self.fingerprints_)
        return Path(folder)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "PrognosticIndex":
        model, fingerprints = load_model(Path(folder))
        index = cls(
            model.confounders or None,
            level=model.classes[1],
            downsamples=model.protocol.downsamples,
            keep=model.protocol.keep,
            percentiles=model.boundaries.percentiles,
            random_state=model.protocol.seed,
        )
        index.classes_, index.n_features_in_ = np.unique(model.classes), len(model.columns)
        if (names := [column.name for column in model.columns]) != _unnamed(len(names)):
            index.feature_names_in_ = np.array(names, object)
        return index._adopt(model, fingerprints)

    def oriented_model(self) -> PrognosticModel:
        """`model_`, provided it is known which class declined."""
        check_is_fitted(self)
        keys = {level_key(str(label)) for label in self.classes_}
        if self.level is None and self.classes_.dtype.kind not in "biuf" and not keys <= _FLAGS:
            raise InputError(
                f"The classes are {quoted(self.classes_)}, so rapid cannot be told from stable. "
                "Name the class that declined as `level`, and fit again."
            )
        return self.model_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _adopt(self, model: PrognosticModel, fingerprints: list[str]) -> "PrognosticIndex":
        self.model_, self.fingerprints_ = model, fingerprints
        self.metric_, self.prototypes_ = model.members.metric, model.members.prototypes
        return self

    def _protocol(self) -> Protocol:
        seed = self.random_state or 0
        check_whole("seed", seed, 0)
        check_whole("downsamples", self.downsamples, 1)
        check_number("keep", self.keep, 0, 1)
        shares = as_list(self.percentiles)
        for share in shares:
            check_number("percentiles", share, 1, 99)
        if len(shares) != 2 or shares[0] >= shares[1]:
            raise InputError(f"`percentiles` must be two rising numbers; got {self.percentiles}.")
        return Protocol(downsamples=self.downsamples, keep=self.keep, seed=seed)

    def _declining(self) -> int:
        """The position in `classes_` of the class that declined."""
        labels = tuple(map(str, self.classes_))
        both = Column("y", np.array([0.0, 1.0]), labels)
        if self.level is not None:
            return int(both.require(self.level, "`level`"))
        return int(level_key(labels[0]) != "yes")

    def _cohort(self, X: Any, y: Any) -> _Cohort:
        if _has_names(X):
            table = Table(X)
            validate_data(self, X, y, skip_check_array=True)
            _, y = check_X_y(np.zeros((len(X), 1)), y)
        else:
            X, y = validate_data(self, X, y, dtype=float)
            table = Table(pd.DataFrame(X, columns=_unnamed(X.shape[1])))
        self.classes_, codes = encode_classes(y)
        if len(self.classes_) > 2:
            raise InputError(
                f"Only binary classification is supported. `y` holds {quoted(self.classes_)}; "
                "merge them into stable and declining."
            )
        columns = [table.column(name) for name in table.names]
        for column in columns:
            _refuse_gaps(column.missing, f'Column "{column.name}"', table.frame.index)
        # Levels are written into the shareable model, so a column of ids must not pass.
        worded = [column for column in columns if column.levels is not None]
        check_baseline(worded, [], [], np.zeros(len(codes), int), [Column("y", codes * 1.0)])
        positions = dict(enumerate(table.names))
        confounders = table.expand([positions.get(c, c) for c in as_list(self.confounders)])
        patients, declined = measurements(columns, confounders), (codes == self._declining()) * 1
        if not patients.inputs.size:
            raise InputError("No input is left to learn from. Name some that are not confounders.")
        order = np.lexsort([declined, *patients.together.T])
        return _Cohort(columns, confounders, order, patients.take(order), declined[order])

    def _read(self, X: Any, **checks: Any) -> Measurements:
        """A table's columns are found by name and checked; an array's are taken as they come."""
        check_is_fitted(self)
        if _has_names(X) and hasattr(self, "feature_names_in_"):
            return self.model_.read(Table(X))
        X = validate_data(self, X, dtype=float, reset=False, **checks)
        frame = pd.DataFrame(X, columns=[column.name for column in self.model_.columns])
        return self.model_.read(Table(frame), check_units=False)

    def _adjusted(self, X: Any) -> Floats:
        patients = self._read(X)
        gaps = np.isnan(patients.together).any(axis=1)
        _refuse_gaps(gaps, "An input", X.index if isinstance(X, pd.DataFrame) else range(gaps.size))
        return self.model_.adjust(patients)


def _has_names(X: Any) -> bool:
    return hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)


def _unnamed(count: int) -> list[str]:
    return [f"x{j}" for j in range(count)]


def _refuse_gaps(gaps: Any, what: str, rows: Any) -> None:
    if gaps.any():
        raise InputError(
            f"{what} is missing (NaN) {in_rows(pd.Index(rows)[gaps])}. Drop or impute those rows."
        )


def _rate(rate: Any, order: Ints) -> Column | None:
    if rate is None:
        return None
    cells = pd.Series(rate, name=getattr(rate, "name", None) or "rate")
    if len(cells) != len(order):
        raise InputError(f"`rate` has {len(cells):,} values for {len(order):,} patients.")
    return read_column(cells).take(order)
