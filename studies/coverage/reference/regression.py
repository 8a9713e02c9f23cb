"""Formulas of predicted values."""

from collections.abc import Callable
from functools import partial

import numpy as np

from errbar.arrays import Array
from studies.coverage.reference import Formula, Weighed

_LOSSES: dict[str, Callable[[Array, Array], Array]] = {
    "mae": lambda y, p: np.abs(p - y),
    "mse": lambda y, p: (p - y) ** 2,
    "bias": lambda y, p: p - y,
    "logistic_error": lambda y, p: 2 * np.log(np.cosh((p - y) / 2)),
    "huber": lambda y, p: np.where(np.abs(p - y) < 1, (p - y) ** 2 / 2, np.abs(p - y) - 0.5),
    "pinball@0.9": lambda y, p: np.maximum(0.9 * (y - p), 0.1 * (p - y)),
    "tweedie@1": lambda y, p: 2 * (y * np.log(y / p) - y + p),
    "mape": lambda y, p: np.abs(p - y) / y,
    "smape": lambda y, p: 2 * np.abs(p - y) / (y + p),
    "within@0.1": lambda y, p: np.abs(p - y) / y < 0.1,
}


def _mean(loss: str, rows: Weighed) -> Array:
    return rows.mean(_LOSSES[loss](rows.truth, rows.given))


def _distribution(rows: Weighed, loss: str) -> tuple[Array, Array]:
    values = _LOSSES[loss](rows.truth, rows.given)
    order = values.argsort()
    return values[order], rows.weights.take(order, axis=1).cumsum(axis=1)


def _quantile(loss: str, q: float, rows: Weighed) -> Array:
    values, mass = rows.once(_distribution, loss)
    cut = q * mass[:, -1:]
    return (values[(mass >= cut).argmax(axis=1)] + values[(mass > cut).argmax(axis=1)]) / 2


def _r2(rows: Weighed) -> Array:
    return 1 - _mean("mse", rows) / (rows.mean(rows.truth**2) - rows.mean(rows.truth) ** 2)


METRICS: dict[str, Formula] = {
    **{loss: partial(_mean, loss) for loss in _LOSSES},
    "rmse": lambda rows: np.sqrt(_mean("mse", rows)),
    "rmsle": lambda rows: np.sqrt(rows.mean(np.log((1 + rows.given) / (1 + rows.truth)) ** 2)),
    "r2": _r2,
    "wape": lambda rows: _mean("mae", rows) / rows.mean(rows.truth),
    "median_ae": partial(_quantile, "mae", 0.5),
    "ae_quantile@0.9": partial(_quantile, "mae", 0.9),
    "median_ape": partial(_quantile, "mape", 0.5),
    "ape_quantile@0.9": partial(_quantile, "mape", 0.9),
}
