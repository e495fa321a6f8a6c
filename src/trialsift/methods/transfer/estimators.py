"""The Super Learner as scikit-learn estimators."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from trialsift.core.arrays import Floats
from trialsift.core.checks import check_whole, workers
from trialsift.core.errors import InputError, quoted
from trialsift.methods.transfer.library import assemble
from trialsift.methods.transfer.stacking import FEWEST_FOLDS, library_notes, stack
from trialsift.trial.columns import cell_text


class _SuperLearner(BaseEstimator):
    def __init__(
        self,
        learners: Any = None,
        *,
        extra_learners: Any = None,
        screen: bool = True,
        folds: int = 5,
        evaluate: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.learners, self.extra_learners, self.screen = learners, extra_learners, screen
        self.folds, self.evaluate = folds, evaluate
        self.random_state, self.n_jobs = random_state, n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def predict_learners(self, X: Any) -> pd.DataFrame:
        """Each learner's own prediction: a column for every one that did not fail."""
        x, ensemble = self._new_patients(X), self.ensemble_
        features = ensemble.features(x)
        return pd.DataFrame(
            {m.label: m.predict(features, ensemble.binary) for m in ensemble.members},
            index=X.index if isinstance(X, pd.DataFrame) else None,
        )

    def _patients(self, X: Any, y: Any, **checks: Any) -> tuple[Floats, Any]:
        X = _as_pandas(X)
        columns = X.items() if isinstance(X, pd.DataFrame) else ()
        self.categories_ = {
            position: sorted(set(map(cell_text, cells.dropna())))
            for position, (_, cells) in enumerate(columns)
            if cells.infer_objects().dtype.kind == "O"
        }
        checks |= {"dtype": float, "ensure_all_finite": "allow-nan"}
        return validate_data(self, self._coded(X), y, ensure_min_samples=FEWEST_FOLDS, **checks)

    def _new_patients(self, X: Any) -> Floats:
        check_is_fitted(self, "ensemble_")
        coded = self._coded(_as_pandas(X))
        return validate_data(self, coded, reset=False, dtype=float, ensure_all_finite="allow-nan")

    def _coded(self, X: Any) -> Any:
        """Levels as numbers. One that training never saw counts as missing."""
        if not self.categories_:
            return X
        coded = pd.DataFrame(X).copy()
        for position, levels in self.categories_.items():
            if position < coded.shape[1]:
                cells = coded.iloc[:, position]
                codes = pd.Index(levels).get_indexer([cell_text(cell) for cell in cells])
                coded.isetitem(position, np.where(cells.isna() | (codes < 0), np.nan, codes))
        return coded

    def _fit(self, x: Floats, y: Floats, binary: bool) -> Self:
        check_whole("folds", self.folds, FEWEST_FOLDS)
        library, left_out = assemble(self.learners, self.extra_learners, self.screen)
        levels = np.array([len(self.categories_.get(j, ())) for j in range(x.shape[1])])
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = np.random.default_rng(seed).integers(2**31)
        stacked = stack(
            x,
            levels,
            y,
            library,
            binary=binary,
            folds=self.folds,
            evaluate=self.evaluate,
            seed=int(seed),
            n_jobs=workers(self.n_jobs or 1),
        )
        self.ensemble_, self.performance_ = stacked.ensemble, stacked.performance
        self.held_out_ = stacked.held_out
        self.learners_ = pd.DataFrame(map(dict, stacked.learners)).set_index("learner")
        self.weights_ = self.learners_["weight"]
        self.notes_ = library_notes(stacked.learners, left_out)
        for note in self.notes_:
            warnings.warn(note, stacklevel=3)
        return self


class SuperLearner(ClassifierMixin, _SuperLearner):
    """A cross-validated, weighted average of many learners, for an outcome with two classes.

    `X` may have missing values, which are imputed inside each fold. A frame may also have columns
    of text or categories.

    Args:
        learners: the library, as names, estimators or (name, estimator) pairs. By default:
            "boosting", "elastic_net", "mars", "random_forest", "cart", "bagging", "bart", "svm"
            and "glm" (logistic or linear regression). The mean is always a member.
        extra_learners: the same, to be added to the library.
        screen: fit each learner again on the features that a random forest picks in the fold.
        folds: stratified by the outcome.
        evaluate: measure the ensemble itself by an outer cross-validation.
        random_state: fixes folds and learners.
        n_jobs: threads. It never changes the result.

    Attributes:
        learners_: a table of each learner's cross-validated risk and AUC, weight and failure.
        weights_: that table's weights, which sum to one.
        performance_: the ensemble's `auc` and `risk` (Brier score), each with a 95% interval.
        held_out_: each training patient's prediction in the outer cross-validation.
        notes_: learners that failed or were left out, and whether it only predicts the mean.
            Each is also a warning.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        x, y = self._patients(X, y)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            raise InputError(
                f"Only binary classification is supported, but y has {len(classes)} "
                f"class{'es' * (len(classes) > 1)}: {quoted(classes)}. Recode it as two classes, "
                "or use SuperLearnerRegressor."
            )
        self.classes_ = classes
        return self._fit(x, codes.astype(float), binary=True)

    def predict_proba(self, X: Any) -> Floats:
        x = self._new_patients(X)
        second = self.ensemble_.predict(x)
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> Any:
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]


class SuperLearnerRegressor(RegressorMixin, _SuperLearner):
    """`SuperLearner` for a measurement. Its risk is the mean squared error.

    Its `auc` is the share of pairs of patients that it ranks in the order of their outcomes.
    """

    def fit(self, X: Any, y: Any) -> Self:
        x, y = self._patients(X, y, y_numeric=True)
        return self._fit(x, y.astype(float), binary=False)

    def predict(self, X: Any) -> Floats:
        x = self._new_patients(X)
        return self.ensemble_.predict(x)


def _as_pandas(X: Any) -> Any:
    return X.to_pandas() if hasattr(X, "to_pandas") else X
