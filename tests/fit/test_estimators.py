import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import errbar as eb
from errbar.losses import Hinge, Pinball
from tests.fit.oracle import bundled

X, y = bundled("iris")
# A loss with a kink may have many minimisers, which predict differently.
NOT_UNIQUE = {
    f"check_sample_weight_equivalence_on_{kind}_data": "not smooth" for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    ("model", "excused"),
    [
        (eb.LinearClassifier(), {}),
        (eb.LinearClassifier("hinge", multiclass="one_vs_all"), NOT_UNIQUE),
        (eb.LinearRegressor(), {}),
        (eb.LinearRegressor(Pinball(0.6), l1=1e-3), NOT_UNIQUE),
    ],
    ids=["cross_entropy", "hinge", "squared", "pinball"],
)
def test_the_estimator_protocol(model, excused):
    results = check_estimator(model, expected_failed_checks=excused)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_in_a_pipeline_and_a_grid_search():
    grid = {"linearclassifier__l1": [100, 1e-3], "linearclassifier__loss": [Hinge(margin=2)]}
    search = GridSearchCV(make_pipeline(StandardScaler(), eb.LinearClassifier()), grid, cv=2)
    assert search.fit(X, y).best_params_["linearclassifier__l1"] == 1e-3


@pytest.mark.parametrize("rows", [slice(None), slice(50, None)], ids=["three", "two"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_logistic_regression_agrees_with_scikit_learn(rows, class_weight):
    features, labels = X[rows][:-30], np.array(["b", "c", "a"])[y[rows][:-30]]
    ours = eb.LinearClassifier(l2=0.01, class_weight=class_weight).fit(features, labels)
    theirs = LogisticRegression(
        C=1 / (2 * 0.01 * len(labels)), class_weight=class_weight, solver="newton-cg", tol=1e-10
    ).fit(features, labels)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_ridge_agrees_with_scikit_learn():
    features, amounts = bundled("diabetes", standardised=False)
    ours = eb.LinearRegressor(l2=1e-3).fit(features, amounts)
    theirs = Ridge(1e-3 * len(amounts)).fit(features, amounts)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-6)
    assert ours.intercept_ == pytest.approx(theirs.intercept_)


def test_one_vs_all_is_a_fit_for_each_class():
    together = eb.LinearClassifier(multiclass="one_vs_all").fit(X, y)
    each = [eb.LinearClassifier().fit(X, y == label) for label in range(3)]
    np.testing.assert_allclose(together.coef_, np.vstack([one.coef_ for one in each]))
    assert together.objective_ == pytest.approx(sum(one.objective_ for one in each))
    own = np.column_stack([one.predict_proba(X)[:, 1] for one in each])
    np.testing.assert_allclose(together.predict_proba(X), own / own.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(("loss", "at_zero"), [("cross_entropy", np.log(3)), ("hinge", 2)])
def test_the_history_falls_from_the_value_at_zero(loss, at_zero):
    model = eb.LinearClassifier(loss).fit(X, y)
    assert model.history_[[0, -1]] == pytest.approx([at_zero, model.objective_])
    assert (np.diff(model.history_) <= 1e-14).all()
    assert hasattr(model, "predict_proba") == (loss == "cross_entropy")


def test_a_fit_that_stops_early_says_so():
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 iterations"):
        model = eb.LinearClassifier("hinge", max_iter=2).fit(X, y)
    assert not model.converged_


@pytest.mark.parametrize("loss", ["squared", "absolute", "logistic"])
def test_an_exact_fit_and_a_constant_truth_converge(loss):
    exact = eb.LinearRegressor(loss, l2=0).fit(X, X @ [1, -2, 0, 3] + 4)
    assert exact.converged_
    np.testing.assert_allclose(exact.coef_, [1, -2, 0, 3], atol=1e-8)
    flat = eb.LinearRegressor(loss).fit(X, np.full(len(X), 0.1))
    assert flat.converged_
    np.testing.assert_allclose(flat.predict(X), 0.1)


def test_sparse_features_are_not_densified():
    wide = sparse.random_array((1000, 20_000), density=5e-4, rng=0, format="csr")
    model = eb.LinearClassifier("hinge")
    tracemalloc.start()
    model.fit(wide, np.arange(1000) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.converged_
    assert peak < 8 * 1000 * 20_000 / 4


def with_value(value):
    features = X.copy()
    features[7, 2] = value
    return features


@pytest.mark.parametrize(
    ("words", "arguments", "message"),
    [
        ({}, (X, y * 0), "only one class"),
        ({}, (X, y, y == 1), "only one class"),
        ({}, (with_value(np.nan), y), "NaN at row 7, column 2"),
        ({}, (sparse.csr_array(with_value(np.inf)), y), "inf at row 7, column 2"),
        ({}, (with_value(1e200), y), "feature 2 is too large"),
        ({}, (X, y, -y), "negative"),
        ({"loss": "hindge"}, (X, y), 'did you mean "hinge"'),
        ({"loss": Pinball()}, (X, y), "must be one of"),
        ({"l1": -1}, (X, y), "l1"),
        ({"multiclass": "ovr"}, (X, y), "joint or one_vs_all"),
        ({"class_weight": {"0": 2}}, (X, y), 'names "0"'),
        ({"class_weight": "even"}, (X, y), "balanced"),
    ],
)
def test_bad_input_is_explained(words, arguments, message):
    with pytest.raises(eb.InputError, match=message):
        eb.LinearClassifier(**words).fit(*arguments)


def test_the_thread_count_does_not_change_the_weights():
    features, labels, found = np.tile(X, (200, 1)), np.tile(y, 200), []
    try:
        for threads in (1, 3):
            eb.set_threads(threads)
            found.append(eb.LinearClassifier().fit(features, labels).coef_)
    finally:
        eb.set_threads(None)
    np.testing.assert_array_equal(*found)
    np.testing.assert_allclose(found[0], eb.LinearClassifier().fit(X, y).coef_, atol=1e-4)
