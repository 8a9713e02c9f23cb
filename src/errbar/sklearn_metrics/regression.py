"""Metrics of predicted amounts, for one output or several."""

import math
from typing import Any

import numpy as np

from errbar import functions
from errbar.engine.estimate import Estimate
from errbar.kernels.extent import extent
from errbar.sklearn_metrics.amounts import Amounts
from errbar.sklearn_metrics.estimates import (
    EstimateArray,
    Estimated,
    by_convention,
)

__all__ = [
    "d2_absolute_error_score",
    "d2_pinball_score",
    "d2_tweedie_score",
    "explained_variance_score",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_gamma_deviance",
    "mean_pinball_loss",
    "mean_poisson_deviance",
    "mean_squared_error",
    "mean_squared_log_error",
    "mean_tweedie_deviance",
    "median_absolute_error",
    "r2_score",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
]

_EPSILON = float(np.finfo(np.float64).eps)


def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Estimated:
    """The mean of |error|."""
    return Amounts.of(y_true, y_pred, sample_weight).averaged(functions.mae, multioutput)


def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Estimated:
    """The mean of the squared errors."""
    return Amounts.of(y_true, y_pred, sample_weight).averaged(functions.mse, multioutput)


def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Estimated:
    """The root of the mean of the squared errors."""
    return Amounts.of(y_true, y_pred, sample_weight).averaged(functions.rmse, multioutput)


def mean_squared_log_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Estimated:
    """The mean squared error of log(1 + value)."""
    return Amounts.of(y_true, y_pred, sample_weight).averaged(functions.msle, multioutput)


def root_mean_squared_log_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Estimated:
    """The root mean squared error of log(1 + value)."""
    return Amounts.of(y_true, y_pred, sample_weight).averaged(functions.rmsle, multioutput)


def median_absolute_error(
    y_true: Any, y_pred: Any, *, multioutput: Any = "uniform_average", sample_weight: Any = None
) -> Estimated:
    """The median of |error|."""
    return Amounts.of(y_true, y_pred, sample_weight).averaged(functions.median_ae, multioutput)


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = True,
) -> Estimated:
    """The share of the truth's variance that is explained."""
    return Amounts.of(y_true, y_pred, sample_weight).skill(functions.r2, multioutput, force_finite)


def explained_variance_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = True,
) -> Estimated:
    """One less the errors' variance over the truth's."""
    return Amounts.of(y_true, y_pred, sample_weight).skill(
        functions.explained_variance, multioutput, force_finite
    )


def d2_absolute_error_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Estimated:
    """The share of the median's absolute error that the model saves."""
    return Amounts.of(y_true, y_pred, sample_weight).skill(functions.mae, multioutput, skill=True)


def mean_pinball_loss(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    alpha: float = 0.5,
    multioutput: Any = "uniform_average",
) -> Estimated:
    """The loss that is least when the predictions are the truth's `alpha` quantile."""
    return Amounts.of(y_true, y_pred, sample_weight).averaged(
        functions.pinball, multioutput, q=alpha
    )


def d2_pinball_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    alpha: float = 0.5,
    multioutput: Any = "uniform_average",
) -> Estimated:
    """The share of a constant quantile's pinball loss that the model saves."""
    return Amounts.of(y_true, y_pred, sample_weight).skill(
        functions.pinball, multioutput, q=alpha, skill=True
    )


def mean_absolute_percentage_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Estimated:
    """The mean of |error| / |truth|, where a truth of 0 counts as the machine's epsilon."""
    amounts = Amounts.of(y_true, y_pred, sample_weight)
    least, most = extent(truth := amounts.truth)
    if not -math.inf < least <= most < math.inf:  # An infinity could be predicted exactly.
        amounts.scan()
    ours = amounts.averaged(functions.mape, multioutput)
    if least >= _EPSILON or (sizes := abs(truth * 1.0)).min() >= _EPSILON:
        return ours
    shares = (amounts.pred * 1.0 - amounts.truth) / np.maximum(sizes, _EPSILON)
    found = Amounts(0 * sizes, shares, amounts.weight).averaged(functions.mae, multioutput)
    if isinstance(found, EstimateArray):
        return EstimateArray(found, found.low, found.high, ours.notes)
    return by_convention(found, "divides by epsilon for a truth of 0", functions.mape, float(ours))


def max_error(y_true: Any, y_pred: Any) -> Estimate:
    """The largest |error|, which has no interval."""
    return Amounts.of(y_true, y_pred, None).one(functions.max_error)


def mean_tweedie_deviance(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, power: float = 0
) -> Estimate:
    """The mean deviance: squared error at `power` 0, Poisson's at 1 and the gamma's at 2."""
    return Amounts.of(y_true, y_pred, sample_weight).one(functions.tweedie, power=power)


def mean_poisson_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> Estimate:
    """The mean deviance of counts."""
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=1)


def mean_gamma_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> Estimate:
    """The mean deviance of positive amounts, which depends only on their ratios."""
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=2)


def d2_tweedie_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, power: float = 0
) -> Estimated:
    """The share of the mean's Tweedie deviance that the model saves."""
    amounts = Amounts.of(y_true, y_pred, sample_weight)
    amounts.require_one_output()
    return amounts.skill(functions.tweedie, None, False, power=power, skill=True)
