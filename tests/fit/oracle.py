"""The objective and its optimum according to CVXPY, sharing nothing with errbar."""

import functools

import cvxpy as cp
import numpy as np
from sklearn import datasets

from errbar import losses


@functools.cache
def bundled(name, standardised=True):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return (X - X.mean(axis=0)) / X.std(axis=0) if standardised else X, y


def _row_losses(loss, y, raw):
    """CVXPY's expression for each row's loss. `raw` has one column a score."""
    if isinstance(loss, losses.Hinge | losses.CrossEntropy):
        codes = np.unique(y, return_inverse=True)[1]
        if raw.shape[1] == 1:
            lead = cp.multiply(2.0 * codes - 1, raw[:, 0])
            if isinstance(loss, losses.CrossEntropy):
                return cp.logistic(-lead)
            short = cp.pos(loss.margin - lead)
            return cp.square(short) if loss.squared else short
        true = np.eye(raw.shape[1])[codes]
        own = cp.sum(cp.multiply(true, raw), axis=1, keepdims=True)
        if isinstance(loss, losses.CrossEntropy):
            return cp.log_sum_exp(raw, axis=1) - own[:, 0]
        short = cp.pos(raw - own @ np.ones((1, raw.shape[1])) + loss.margin * (1 - true))
        if loss.variant == "max":
            return cp.max(short, axis=1) ** (2 if loss.squared else 1)
        return cp.sum(cp.square(short) if loss.squared else short, axis=1)
    error = raw[:, 0] - y
    match loss:
        case losses.Squared():
            return cp.square(error)
        case losses.Absolute():
            return cp.abs(error)
        case losses.Huber():
            return cp.huber(error, loss.delta) / 2
        case losses.Pinball():
            return cp.maximum(-loss.q * error, (1 - loss.q) * error)
    return 2 * cp.logistic(error) - error - 2 * np.log(2)


class Oracle:
    """One loss on one data set, for any penalties."""

    def __init__(self, loss, X, y, weight=None, intercept=True):
        classes = len(set(y)) if isinstance(loss, losses.Hinge | losses.CrossEntropy) else 1
        scores = classes if classes > 2 else 1
        self.W, self.b = cp.Variable((scores, X.shape[1])), cp.Variable((1, scores))
        raw = X @ self.W.T + np.full((len(y), 1), float(intercept)) @ self.b
        weight = np.ones(len(y)) if weight is None else weight
        self.loss = (weight / weight.sum()) @ _row_losses(loss, y, raw)

    def objective(self, l1, l2):
        total = self.loss + (l1 * cp.sum(cp.abs(self.W)) if l1 else 0)
        return total + (l2 * cp.sum_squares(self.W) if l2 else 0)

    def at(self, model):
        """The objective of a fitted estimator's weights."""
        self.W.value = np.atleast_2d(model.coef_)
        self.b.value = np.atleast_2d(model.intercept_)
        return self.objective(model.l1, model.l2).value

    def optimum(self, l1, l2):
        problem = cp.Problem(cp.Minimize(self.objective(l1, l2)))
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, canon_backend=cp.SCIPY_CANON_BACKEND)
        return problem.objective.value
