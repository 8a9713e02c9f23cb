"""Time to the same objective: linear models against scikit-learn's solvers.

Every solver, errbar's too, runs at the loosest tolerance that brings it within `CLOSE` of the
optimum. That is found in the run that warms up.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import Lasso, LogisticRegression, QuantileRegressor
from sklearn.svm import LinearSVC

import errbar as eb
from benchmarks.harness import Case
from errbar import losses

CLOSE = 1e-5
TOLERANCES = [scale * 10.0**-power for power in range(1, 9) for scale in (3, 1)]
L1, L2 = 1e-2, 1e-4


class Objective:
    """What a fitted model scores. It is worked out only when compared, outside the timing."""

    def __init__(self, fitted: Any, X: Any, y: Any, ours: Any) -> None:
        self._parts = fitted, X, y, ours

    def __float__(self) -> float:
        fitted, X, y, ours = self._parts
        W = np.column_stack([np.atleast_2d(fitted.coef_), np.atleast_1d(fitted.intercept_)])
        return losses.risk(W, X, y, ours.loss, l1=ours.l1, l2=ours.l2, intercept=True)[0]


def _case(name: str, X: Any, y: Any, ours: Any, peers: dict[str, Any], target: float) -> Case:
    def fit(model: Any) -> Objective:
        with warnings.catch_warnings(action="ignore"):
            return Objective(clone(model).fit(X, y), X, y, ours)

    optimum = cache(lambda: float(fit(ours)))

    def timed(model: Any) -> Callable[[], Objective]:
        @cache
        def tuned() -> Any:
            loose = clone(model)
            for tolerance in TOLERANCES if "tol" in model.get_params() else ():
                if float(fit(loose.set_params(tol=tolerance))) <= optimum() * (1 + CLOSE):
                    break
            return loose

        return lambda: fit(tuned())

    others = {label: timed(model) for label, model in peers.items()}
    return Case(name, timed(ours), others, target, tolerance=CLOSE)


def cases(scale: float, folder: Path) -> Iterator[Case]:
    """Independent features, which suit first-order solvers best, and then correlated ones."""
    random, rows = np.random.default_rng(0), max(int(100_000 * scale), 2000)
    X = random.normal(size=(rows, 100))
    shared = random.normal(size=(rows, 10)) @ random.normal(size=(10, 100))
    for kind, features in (("independent", X), ("correlated", (X + shared / 2) / 1.87)):
        yield from _cases_on(features, f"{rows:,} x 100 {kind}", random)
    X = X[: max(rows // 10, 200), :20].copy()
    y = X @ random.normal(size=20) + random.standard_t(2, len(X))
    peers = {
        f"QuantileRegressor {solver}": QuantileRegressor(alpha=0, solver=solver)
        for solver in ("highs-ipm", "highs-ds")
    }
    ours = eb.LinearRegressor(losses.Absolute(), l2=0)
    yield _case(f"Absolute loss, {len(X):,} x 20", X, y, ours, peers, 5)


def _cases_on(X: Any, size: str, random: np.random.Generator) -> Iterator[Case]:
    scores, C = 0.2 * X @ random.normal(size=(100, 10)), 1 / (2 * L2 * len(X))
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    peers: dict[str, Any] = {
        solver: LogisticRegression(C=C, solver=solver, max_iter=1000)
        for solver in ("lbfgs", "newton-cg")  # newton-cholesky takes far longer than either.
    }
    ours = eb.LinearClassifier(losses.CrossEntropy(), l2=L2)
    yield _case(f"Softmax with L2, 10 classes, {size}", X, y, ours, peers, 1)

    # liblinear penalises the intercept, which costs nothing here: the classes are balanced.
    y = scores[:, 0] + random.logistic(size=len(X)) > 0
    peers = {"LinearSVC": LinearSVC(C=C, loss="hinge", max_iter=100_000, random_state=0)}
    ours = eb.LinearClassifier(losses.Hinge(), l2=L2)
    yield _case(f"Binary hinge with L2, {size}", X, y, ours, peers, 1)

    y = X[:, :10] @ random.normal(size=10) + random.normal(size=len(X))
    peers = {
        "Lasso": Lasso(L1 / 2),
        "Lasso on the Gram matrix": Lasso(L1 / 2, precompute=True),
    }
    ours = eb.LinearRegressor(losses.Squared(), l1=L1, l2=0)
    yield _case(f"Lasso, {size}", X, y, ours, peers, 1 / 1.5)
