"""Whether the probabilities of two classes are too high or low, and too extreme or timid."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from errbar.arrays import Array, dot
from errbar.data.rows import Rows
from errbar.errors import counted
from errbar.estimators.base import Estimates, View
from errbar.estimators.means import RatioOfMeans
from errbar.estimators.rows import KeptTerm, OfRows, RowStatistic, UndefinedError
from errbar.inference.mean import student_interval
from errbar.metrics.registry import NOT_NEGATIVE, metric
from errbar.summaries.moments import Term
from errbar.tasks.classification.metrics.families import HARD_PROBABILITIES
from errbar.tasks.classification.metrics.probability import (
    OfPositive,
    positive_log_odds,
    positive_probability,
)

_MOST_STEPS = 200
_ANY = (-math.inf, math.inf)


def _log_odds(rows: Rows, model: int) -> Array:
    return positive_log_odds(rows, model, "a calibration slope or intercept")


def _is_positive(rows: Rows, _: int) -> Array:
    return rows.is_positive


def _logistic(
    truth: Array, features: Array, offset: Array | float, share: Array
) -> tuple[float, Array]:
    """The last coefficient of a logistic regression on `features[k, row]`, and its influences."""
    sign, found = 2.0 * truth - 1, np.zeros(len(features))

    def loss(coefficients: Array) -> tuple[float, Array]:
        margin = sign * (coefficients @ features + offset)
        return -dot(share, special.log_expit(margin)), margin

    least, margin = loss(found)
    for _ in range(_MOST_STEPS):
        missed = special.expit(-margin)
        curvature = (features * (share * missed * special.expit(margin))) @ features.T
        influences = np.linalg.pinv(curvature, 1e-300, True) @ features * (sign * missed)
        step = influences @ share
        if (size := np.abs(step).max()) <= 1e-11 * (scale := 1 + np.abs(found).max()):
            return found[-1] + step[-1], influences[-1]
        step *= min(
            1.0, 4 * scale / size
        )  # Far out, the loss is too flat for its step to be trusted.
        while (tried := loss(found + step))[0] > least * (1 + 1e-12):
            step /= 2
        found, (least, margin) = found + step, tried
    raise UndefinedError("the logistic regression does not converge on these probabilities")


def _recalibrated(slope: bool, truth: Array, odds: Array, share: Array | None) -> RowStatistic:
    """The slope of the truth on the log-odds, or else the intercept at a slope of 1."""
    positives, negatives = odds[truth == 1], odds[truth == 0]
    if not (len(positives) and len(negatives)):
        raise UndefinedError("the truth must hold both classes")
    if certain := int(np.isinf(odds).sum()):
        raise UndefinedError(
            f"a probability of 0 or 1, in {counted(certain, 'row')}, has no log-odds; pass `logits`"
        )
    ones = np.ones(len(odds))
    share = ones / len(odds) if share is None else share
    centre = dot(share, odds)
    if not slope:
        value, influence = _logistic(truth, ones[None], odds - centre, share)
        return RowStatistic(value - centre, influence, sides=truth)
    if not (span := np.ptp(odds)):
        raise UndefinedError("the probabilities are all the same, so they have no slope")
    if positives.min() >= negatives.max() or positives.max() <= negatives.min():
        raise UndefinedError("the probabilities separate the classes, so the slope is infinite")
    value, influence = _logistic(truth, np.array([ones, (odds - centre) / span]), 0.0, share)
    return RowStatistic(value / span, influence / span, truth)


class _Recalibration(OfRows):
    def estimate(self, view: View, model: int) -> Estimates:
        view.need_positive()
        return super().estimate(view, model)


_LOG_ODDS = KeptTerm(Term(_log_odds), Term(_is_positive))


@metric(HARD_PROBABILITIES, better=None, bounds=_ANY)
def calibration_slope() -> OfRows:
    """1 if the probabilities are as spread as they should be; below 1, they are too extreme.

    The slope of an unpenalised logistic regression of the truth on the log-odds.
    """
    return OfRows(partial(_recalibrated, True), "sandwich", student_interval, _LOG_ODDS)


@metric(HARD_PROBABILITIES, better=None, bounds=_ANY)
def calibration_intercept() -> OfRows:
    """0 if the probabilities are right on average; below 0, they are too high.

    The intercept of a logistic regression of the truth on the log-odds, with the slope held at 1.
    """
    return _Recalibration(partial(_recalibrated, False), "sandwich", student_interval, _LOG_ODDS)


def _expected(rows: Rows, model: int) -> Array:
    return positive_probability(rows, model, "observed_to_expected")


@dataclass(frozen=True, kw_only=True)
class _ObservedToExpected(OfPositive, RatioOfMeans):
    pass


@metric(HARD_PROBABILITIES, better=None, bounds=NOT_NEGATIVE)
def observed_to_expected() -> RatioOfMeans:
    """The positives over the sum of the probabilities; below 1, those are too high."""
    undefined = "every probability is 0, so no positive is expected"
    return _ObservedToExpected(Term(_is_positive), over=Term(_expected), undefined=undefined)
