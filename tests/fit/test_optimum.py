"""Default settings reach CVXPY's optimum, judged by CVXPY's own evaluation of the weights."""

import warnings
from itertools import product

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.datasets import load_svmlight_file

import errbar as eb
from errbar.fit.estimators import FitWarning
from errbar.fit.solver import direction
from errbar.losses import Absolute, CrossEntropy, Hinge, Huber, LogisticError, Pinball, Squared
from tests.fit.oracle import Oracle, bundled

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")

BINARY = [CrossEntropy(), Hinge(), Hinge(squared=True)]
MULTICLASS = [*BINARY, Hinge(variant="max"), Hinge(variant="max", squared=True)]
REGRESSION = [Squared(), Absolute(), LogisticError(), Huber(), Pinball(0.9)]
GRID = [
    *product(["iris", "wine"], MULTICLASS),
    *product(["breast_cancer", "heart_scale"], BINARY),
    *product(["diabetes"], REGRESSION),
]
EACH_KIND = [*product(["iris"], MULTICLASS), *product(["breast_cancer"], BINARY)]
EACH_KIND += product(["diabetes"], REGRESSION)


def estimator(loss, **words):
    kind = eb.LinearClassifier if isinstance(loss, CrossEntropy | Hinge) else eb.LinearRegressor
    return kind(loss, **words)


def assert_optimal(model, oracle):
    reached, optimum = oracle.at(model), oracle.optimum(model.l1, model.l2)
    assert model.converged_
    assert reached <= optimum * (1 + 1e-5) + 1e-8, (model.l1, model.l2)
    assert model.objective_ == pytest.approx(reached, rel=1e-8, abs=1e-12)
    assert model.objective_ - model.gap_ <= optimum * (1 + 1e-7) + 1e-10


def small(name):
    """A few rows of features as they were measured."""
    X, y = bundled(name, standardised=False)
    return X[:: len(y) // 70, :6], y[:: len(y) // 70]


@pytest.mark.parametrize(("name", "loss"), GRID, ids=str)
def test_every_loss_and_penalty(name, loss, request):
    if name == "heart_scale":
        X, y = load_svmlight_file(request.getfixturevalue("public_data") / name / name)
    else:
        X, y = bundled(name)
    oracle = Oracle(loss, X, y)
    for l1, l2 in product([0, 1e-4, 1e-2], repeat=2):
        model = estimator(loss, l1=l1, l2=l2)
        # Only setosa can be separated from the other irises, so their hinge loss stays above 0.
        apart = name in ("wine", "breast_cancer") or (name, loss) == ("iris", CrossEntropy())
        if apart and l1 == l2 == 0:
            with pytest.warns(FitWarning, match="separable"):
                model.fit(X, y)
            assert model.converged_ == isinstance(loss, Hinge)
        else:
            with warnings.catch_warnings(action="error"):
                model.fit(X, y)
            assert_optimal(model, oracle)


@pytest.mark.parametrize(("name", "loss"), EACH_KIND, ids=str)
@pytest.mark.parametrize("intercept", [True, False])
def test_weighted_sparse_rows_of_unscaled_and_redundant_features(name, loss, intercept):
    X, y = small(name)
    X = np.column_stack([X * np.logspace(-3, 3, X.shape[1]), X[:, 0], X[:, 1] + 500, y * 0 + 7])
    weight = np.random.default_rng(0).lognormal(size=len(y))
    model = estimator(loss, l1=1e-3, l2=1e-3, fit_intercept=intercept)
    assert_optimal(
        model.fit(sparse.csc_matrix(X), y, weight), Oracle(loss, X, y, weight, intercept)
    )


@pytest.mark.parametrize(("name", "loss"), EACH_KIND, ids=str)
@pytest.mark.parametrize("limit", ["MOST_FACTORED", "_CHEAP_OPERATIONS"])
def test_the_methods_for_large_problems(name, loss, limit, monkeypatch):
    X, y = small(name)
    monkeypatch.setattr(direction, limit, 0)
    model = estimator(loss, l1=0 if limit.startswith("_") else 1e-3, l2=1e-3)
    assert_optimal(model.fit(np.tile(X, (15, 1)), np.tile(y, 15)), Oracle(loss, X, y))


@pytest.mark.parametrize("loss", [Squared(), Hinge()], ids=str)
def test_far_more_features_than_rows(loss, monkeypatch):
    monkeypatch.setattr(direction, "MOST_FACTORED", 100)
    monkeypatch.setattr(direction, "_SLOW_CONJUGATE_STEPS", 5)
    X = np.random.default_rng(0).normal(size=(30, 150))
    y = np.sign(X[:, :3].sum(axis=1))
    model = estimator(loss, l1=1e-4, l2=0).fit(X, y)
    assert_optimal(model, Oracle(loss, X, y))
    assert np.count_nonzero(model.coef_) <= len(y)


@pytest.mark.parametrize(("name", "loss"), [GRID[0], GRID[10], GRID[11], GRID[16]], ids=str)
def test_l1_gives_exact_zeros_where_the_optimum_has_them(name, loss):
    X, y = bundled(name)
    model, oracle = estimator(loss, l1=2 if name == "diabetes" else 0.02), Oracle(loss, X, y)
    oracle.optimum(model.l1, model.l2)
    zeros = np.abs(oracle.W.value) < 1e-4  # An interior point only nears its zeros.
    assert zeros.any()
    np.testing.assert_array_equal(np.atleast_2d(model.fit(X, y).coef_) == 0, zeros)


@pytest.mark.parametrize("loss", REGRESSION, ids=str)
def test_timestamps_as_features_and_a_truth_far_from_zero(loss):
    X, y = bundled("diabetes")
    near = estimator(loss, l2=0).fit(X, y)
    far = estimator(loss, l2=0).fit(X * 1000 + 1.7e9, y + 1e9)
    assert far.objective_ == pytest.approx(near.objective_, rel=1e-6)


@pytest.mark.parametrize("seed", range(30))
def test_no_minimiser_is_reported_just_when_a_linear_program_finds_a_separation(seed):
    random, classes = np.random.default_rng(seed), 2 + seed % 2
    X = np.column_stack([random.normal(size=(30, 2)), random.random(30) < 0.15])
    y = (X @ random.normal(size=(3, classes)) + random.gumbel(size=(30, classes))).argmax(axis=1)
    y[:classes], unit = range(classes), np.eye(classes)
    leads = np.array(
        [
            np.outer(unit[own] - other, [*x, 1]).ravel()
            for x, own in zip(X, y, strict=True)
            for other in unit
        ]
    )
    best = optimize.linprog(-leads.sum(axis=0), -leads, np.zeros(len(leads)), bounds=(-1, 1))
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        codes = [note.code for note in eb.LinearClassifier(l2=0).fit(X, y).notes_]
    assert codes == ["no_minimiser"] * bool(best.fun < -1e-6)
