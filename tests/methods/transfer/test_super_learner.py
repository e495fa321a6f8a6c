import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, enet_path
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from trialsift import InputError
from trialsift.core.extras import has_extra
from trialsift.methods.transfer import bart, library, linear, mars, stacking, trees
from trialsift.methods.transfer.estimators import SuperLearner, SuperLearnerRegressor
from trialsift.methods.transfer.imputation import Imputer

needs_extra = pytest.mark.skipif(not has_extra("transfer"), reason="needs the transfer extra")
pytestmark = pytest.mark.filterwarnings("ignore:Every learner has weight zero")
QUICK = {"learners": ["glm", "cart"], "screen": False}


def draw(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 4))
    truth = 2 * x[:, 0] + 2 * (x[:, 1] > 0) - 1
    return x, truth, truth + rng.logistic(size=n) > 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [SuperLearner, SuperLearnerRegressor])
def test_scikit_learns_checks_pass(kind):
    results = check_estimator(kind(**QUICK, folds=3), on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[needs_extra] * (n == "bart")) for n in library.BUILT_IN]
)
def test_each_learner_finds_a_signal_in_any_units(name):
    (x, truth, y), (new, new_truth, _) = draw(300), draw(500, 1)
    fit, rng, units = library.BUILT_IN[name], np.random.default_rng(0), np.array([1e4, 1e-3, 1, 1])
    risk = 1 / (1 + np.exp(-new_truth))
    predicted = fit(x * units + 7, y * 1.0, True, rng).predict(new * units + 7)
    assert np.mean((predicted - risk) ** 2) < 0.35 * risk.var()
    predicted = fit(x, 1e3 * (truth + rng.normal(size=300)) + 1e5, False, rng).predict(new)
    assert np.mean(((predicted - 1e5) / 1e3 - new_truth) ** 2) < 0.25 * new_truth.var()


def test_a_tree_matches_scikit_learns():
    x, truth, _ = draw(60)
    tree = trees.forest(x, truth, np.random.default_rng(0), trees=1, tries=4, leaf=4)[0]
    twin = DecisionTreeRegressor(min_samples_leaf=4).fit(x, truth)
    assert tree.predict(x) == pytest.approx(twin.predict(x))


def test_the_elastic_net_matches_scikit_learns():
    x, truth, y = draw(200)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    terms, penalties = np.vstack([np.ones(200), x.T]).copy(), np.array([0.3, 0.05])
    twin = enet_path(x, truth - truth.mean(), l1_ratio=0.5, alphas=penalties)[1].T
    assert linear._path(terms, truth, False, penalties)[:, 1:] == pytest.approx(twin, abs=2e-3)

    def loss(beta):
        link, slopes = beta @ terms, beta[1:]
        size = np.abs(slopes).sum() / 2 + slopes @ slopes / 4
        return np.mean(np.logaddexp(0, link) - y * link) + 0.05 * size

    found = linear._path(terms, y * 1.0, True, penalties)[-1]
    assert loss(found) < minimize(loss, found, method="Nelder-Mead").fun + 1e-5


def test_mars_recovers_a_product_of_hinges():
    def truth(x):
        return np.maximum(x[:, 0], 0) * (1 + 2 * np.maximum(-x[:, 2], 0))

    x, new = draw(500)[0], draw(500, 1)[0].clip(-2, 2)
    errors = mars.mars(x, truth(x), False).predict(new) - truth(new)
    assert errors.std() < 0.1 * truth(new).std()


@needs_extra
@pytest.mark.parametrize("features", [1, 4])
def test_barts_saved_trees_predict_as_its_sampler_does(features):
    x, truth, _ = draw(50)
    x = x[:, :features]
    sampled = bart.bart(x, truth, np.random.default_rng(0))
    assert sampled.as_trees().predict(x + 0.1) == pytest.approx(sampled.predict(x + 0.1))


def test_weights_recover_a_mixture_and_ignore_a_learner_that_is_backwards():
    first, second = np.random.default_rng(0).normal(size=(2, 2000))
    y = 0.7 * first + 0.3 * second
    weights = stacking.stacking_weights(np.column_stack([0 * y, first, second, -y]), y)
    assert weights == pytest.approx([0, 0.7, 0.3, 0], abs=0.01)


def test_folds_share_out_each_class():
    y = np.arange(43) < 13
    fold = stacking.stratified_folds(y, 5, True, np.random.default_rng(0))
    assert [np.ptp(np.bincount(fold[y == side])) for side in (True, False)] == [1, 0]


def test_a_held_out_prediction_never_depends_on_its_folds_outcomes(monkeypatch):
    x, truth, _ = draw(60)
    x[::7, 1] = np.nan
    y = np.sort(truth)  # so that doubling the top fold's outcomes keeps the order
    x = x[np.argsort(truth)]
    monkeypatch.setattr(stacking, "stratified_folds", lambda *_: np.arange(60) // 20)
    before, after = (
        SuperLearnerRegressor(["glm", "cart"], folds=3).fit(x, outcome).held_out_
        for outcome in (y, np.r_[y[:40], 2 * y[40:]])
    )
    assert np.array_equal(before[40:], after[40:])
    assert not np.allclose(before[:40], after[:40])


def test_noise_earns_an_auc_of_one_half():
    model, y = SuperLearner(["glm", "cart"], screen=False), np.arange(43) < 30
    aucs = [model.fit(draw(43, seed)[0], y).performance_.auc.estimate for seed in range(40)]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.05)


class Broken(BaseEstimator):
    def fit(self, x, y):
        raise RuntimeError("no licence")


def test_a_failing_learner_is_reported_and_gets_no_weight():
    x, _, y = draw(100)
    model = SuperLearner(**QUICK, extra_learners=[Broken(), ("mine", LogisticRegression())])
    with pytest.warns(UserWarning, match='"Broken" failed.*no licence'):
        model.fit(x, y)
    assert model.weights_["Broken"] == 0
    assert model.weights_["mine"] > 0
    assert model.weights_.sum() == pytest.approx(1)
    assert model.performance_.auc.low > 0.7


@pytest.mark.filterwarnings("ignore:Learner")
@pytest.mark.parametrize("learner", [Broken(), DummyClassifier()])
def test_with_no_weight_anywhere_it_predicts_the_mean_and_says_so(learner):
    x, _, y = draw(50)
    model = SuperLearner([learner]).fit(x, y)
    assert model.predict_proba(x)[:, 1] == pytest.approx(y.mean())
    assert "predicts the mean" in model.notes_[-1]


def test_without_the_extra_it_names_what_it_left_out(monkeypatch):
    monkeypatch.setattr(library, "has_extra", lambda extra: False)
    x, _, y = draw(40)
    with pytest.warns(UserWarning, match='"bart" was left out'):
        model = SuperLearner(folds=3, evaluate=False).fit(x, y)
    assert len(model.learners_) == 17


def test_row_order_and_threads_change_nothing_with_text_and_gaps():
    x, _, y = draw(60)
    frame = pd.DataFrame(x).add_prefix("x").assign(site=np.array(list("abc") * 20))
    frame.loc[::9, "x0"], frame.loc[::11, "site"] = np.nan, None
    order = np.random.default_rng(0).permutation(60)
    settings = {"learners": ["boosting", "svm", ExtraTreesClassifier(2)], "folds": 3}
    first = SuperLearner(**settings).fit(frame, y)
    second = SuperLearner(**settings, n_jobs=2).fit(frame.iloc[order], y[order])
    assert np.array_equal(first.predict_proba(frame), second.predict_proba(frame))
    assert np.array_equal(first.held_out_[order], second.held_out_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learners": ["forest"]}, 'Did you mean "random_forest"'),
        ({"learners": [LogisticRegression]}, "an estimator such as"),
        ({"extra_learners": [("svm", Broken())]}, "Two learners"),
        ({"folds": 2}, "at least 3"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    x, _, y = draw(30)
    with pytest.raises(InputError, match=message):
        SuperLearner(**settings).fit(x, y)


def test_imputation_uses_the_other_covariates_and_gives_real_levels():
    rng = np.random.default_rng(0)
    z = rng.normal(size=300)
    level = np.array([2, 0, 1])[np.searchsorted([-0.5, 0.5], z)]
    full = np.column_stack([z, -5 + z + rng.normal(0, 0.2, 300), level, z > 0])
    gaps = rng.random(full.shape) < [0, 0.3, 0.2, 0.1]
    x = np.where(gaps, np.nan, full)
    imputer = Imputer(x[:200], np.array([False, False, True, False]), 0)
    filled = np.vstack([imputer.filled_donors(), imputer.fill(x[200:])])
    assert np.array_equal(filled[~gaps], full[~gaps])
    assert (filled - full)[gaps[:, 1], 1].std() < 0.4
    assert (filled == full)[:, 2:][gaps[:, 2:]].mean() > 0.9
    assert [step.feat_idx for step in imputer._chain[0].imputation_sequence_[:4]] == [0, 3, 2, 1]
    blank = np.full((1, 4), np.nan)
    assert np.array_equal(imputer.fill(blank)[0], imputer.fill(np.vstack([blank, x]))[0])


def test_the_machine_scores_a_large_table_as_it_scores_its_parts():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2500, 3))
    fit = SuperLearnerRegressor(["svm"], screen=False, evaluate=False).fit(x[:60], x[:60, 0])
    np.testing.assert_allclose(fit.predict(x)[[0, 1024, -1]], fit.predict(x[[0, 1024, -1]]))
