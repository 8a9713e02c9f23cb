"""The size of the errors, in the truth's units or against its variance."""

import math
from functools import lru_cache
from typing import Annotated, Any, TypeAlias

import numpy as np

from errbar.arrays import Array
from errbar.data.rows import Rows
from errbar.estimators.base import Estimator
from errbar.estimators.means import Largest, Mean, RatioOfMeans
from errbar.estimators.rows import OfRows, UndefinedError, mean
from errbar.kernels.compiler import jitable
from errbar.kernels.elementary import log, log1p, positive_part, raised
from errbar.kernels.rowwise import Rowwise
from errbar.losses import formulas
from errbar.metrics.parameters import Range
from errbar.metrics.registry import NOT_NEGATIVE, metric
from errbar.summaries.moments import MomentsOf, Term
from errbar.tasks.regression.metrics.terms import (
    AMOUNTS,
    NO_VARIANCE,
    Floor,
    floored,
    per_row,
    signed_error,
)
from errbar.tasks.regression.no_skill import (
    TRUTH,
    OfMeans,
    Options,
    from_rows,
    loss_at,
    quantile,
    skill_of,
    variance_of,
)

Power: TypeAlias = Annotated[
    float, Range(lambda x: not 0 < x < 1, "a number, but not between 0 and 1")
]


MEAN_ABSOLUTE_ERROR = Mean(per_row(formulas.absolute))


@metric(
    AMOUNTS,
    better="lower",
    bounds=NOT_NEGATIVE,
    no_skill=lambda loss, _: from_rows(loss, quantile(0.5)),
)
def mae(skill: bool = False) -> Mean | OfRows:
    """Mean absolute error, the L1 loss, in the units of the truth.

    `skill` gives one less its ratio to the error of always predicting the median.
    """
    return skill_of(MEAN_ABSOLUTE_ERROR, quantile(0.5)) if skill else MEAN_ABSOLUTE_ERROR


@metric(AMOUNTS, better="lower", bounds=NOT_NEGATIVE, no_skill=variance_of(TRUTH))
def mse(skill: bool = False) -> Mean:
    """Mean squared error, the L2 loss.

    `skill` gives one less its ratio to the error of always predicting the mean, which is `r2`.
    """
    return r2() if skill else Mean(per_row(formulas.squared))


@metric(
    AMOUNTS, better="lower", bounds=NOT_NEGATIVE, aliases=("rmsd",), no_skill=variance_of(TRUTH)
)
def rmse() -> Mean:
    """Root mean squared error, in the units of the truth."""
    return Mean(per_row(formulas.squared), then=lambda mean: mean**0.5)


@jitable
def _squared_log_gap(truth: Any, pred: Any, _: float) -> Any:
    return (log1p(pred) - log1p(truth)) ** 2


_ABOVE_MINUS_ONE = Floor(math.nextafter(-1, 0), "but rmsle needs values above -1; use rmse")


def _squared_log_error(rows: Rows, model: int) -> Rowwise:
    return floored(rows, model, _squared_log_gap, 0.0, _ABOVE_MINUS_ONE, _ABOVE_MINUS_ONE)


def _log_truth(rows: Rows, _: int) -> Array:
    return np.log1p(rows.truth)


@metric(AMOUNTS, better="lower", bounds=NOT_NEGATIVE, no_skill=variance_of(Term(_log_truth)))
def msle() -> Mean:
    """Mean squared error of log(1 + value)."""
    return Mean(Term(_squared_log_error, fusable=True))


@metric(AMOUNTS, better="lower", bounds=NOT_NEGATIVE, no_skill=variance_of(Term(_log_truth)))
def rmsle() -> Mean:
    """Root mean squared error of log(1 + value), which weighs errors by their ratio."""
    return Mean(Term(_squared_log_error, fusable=True), then=lambda mean: mean**0.5)


@metric(AMOUNTS, better="higher", bounds=(-math.inf, 1.0), no_skill=0.0)
def r2() -> RatioOfMeans:
    """The share of the truth's variance explained; 0 is no better than its mean."""
    return RatioOfMeans(
        per_row(formulas.squared),
        then=lambda unexplained: 1 - unexplained,
        over=TRUTH,
        variance=True,
        undefined=NO_VARIANCE,
    )


@metric(AMOUNTS, better=None, bounds=(-math.inf, math.inf))
def bias() -> Mean:
    """The mean of prediction minus truth; above 0, the model predicts too high."""
    return Mean(per_row(signed_error))


@metric(AMOUNTS, better="lower", bounds=NOT_NEGATIVE)
def max_error() -> Largest:
    """The largest absolute error."""
    return Largest(per_row(formulas.absolute))


@jitable
def _poisson(y: Any, mu: Any, _: float) -> Any:
    # The least float makes 0 log 0 come to 0, and is far too small to move any other row.
    return 2.0 * positive_part(y * log(y / mu + 2.0**-1022) - y + mu)


@jitable
def _gamma(y: Any, mu: Any, _: float) -> Any:
    ratio = y / mu
    return 2.0 * (ratio - 1.0 - log(ratio))


@jitable
def _tweedie(y: Any, mu: Any, exponent: float) -> Any:
    a, b = 1.0 - exponent, 2.0 - exponent
    own, given = raised(positive_part(y), b), raised(mu, b)
    return positive_part((own - given) * (2.0 / (a * b)) - given / mu * (y - mu) * (2.0 / a))


@lru_cache
def _tweedie_floors(power: float) -> tuple[Floor, Floor]:
    needs = f"but tweedie with power {power:g} needs it to be {{}}; correct it, or use power 0"
    above = Floor(math.nextafter(0, 1), needs.format("above 0"))
    truth = above if power >= 2 else Floor(0.0, needs.format("0 or more")) if power > 0 else Floor()
    return truth, above if power else Floor()


def _tweedie_deviance(rows: Rows, model: int, power: float) -> Rowwise:
    formula = {0.0: formulas.squared, 1.0: _poisson, 2.0: _gamma}.get(power, _tweedie)
    return floored(rows, model, formula, power, *_tweedie_floors(power))


def _deviance_at_one(rows: Rows, _: int, power: float) -> Array:
    return loss_at(1.0, Term(_tweedie_deviance, (power,)), rows.truth)


def _deviance_at_mean(loss: Mean, options: Options) -> Estimator:
    """The mean deviance at any constant exceeds this by the deviance of the truth's mean there."""
    if not (power := options["power"]):
        return variance_of(TRUTH)(loss, options)

    def formula(at_one: Array, centre: Array) -> Array:
        found = at_one - loss_at(1.0, loss.term, np.where(centre > 0, centre, 1.0))
        # The subtraction leaves few digits if the truth hardly varies.
        return np.where((centre > 0) & (found >= 1e-9 * at_one), found, np.nan)

    return OfMeans(MomentsOf((Term(_deviance_at_one, (power,)), TRUTH), (0,)), formula)


def _positive_mean(truth: Array, share: Array | None) -> float:
    if (centre := mean(truth, share)) <= 0:
        raise UndefinedError("the truth's mean is not above 0, so it cannot be predicted")
    return centre


@metric(AMOUNTS, better="lower", bounds=NOT_NEGATIVE, main="power", no_skill=_deviance_at_mean)
def tweedie(power: Power = 0.0, skill: bool = False) -> Mean | OfRows:
    """Mean Tweedie deviance: squared error at `power` 0, Poisson at 1 and gamma at 2.

    `skill` gives one less its ratio to the deviance of always predicting the mean.
    """
    loss = Mean(Term(_tweedie_deviance, (power,), fusable=True))
    if skill:
        return skill_of(loss, _positive_mean) if power else r2()
    return loss
