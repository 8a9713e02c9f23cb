"""How closely the predictions follow the truth, whatever their offset."""

import math
from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.estimators.rows import OfRows, RowStatistic, UndefinedError, explained, mean, saving
from errbar.inference.mean import correlation_interval, explained_interval
from errbar.kernels.compiler import Function, jitable
from errbar.kernels.rowwise import Rowwise, evaluated, first
from errbar.metrics.registry import metric
from errbar.tasks.regression.metrics.terms import AMOUNTS, NO_VARIANCE, signed_error


def _standardised(values: Array, share: Array | None) -> tuple[Array, float]:
    """With a mean of 0 and a variance of 1, and the standard deviation that was taken out."""
    gaps = values - values[0]  # Equal values give exact zeros, however their mean would round.
    gaps -= mean(gaps, share)
    if not (largest := max(gaps.max(), -gaps.min())):
        raise UndefinedError("the truth or the predictions do not vary")
    gaps /= largest  # So that no square overflows or vanishes.
    gaps /= (deviation := mean(gaps * gaps, share) ** 0.5)
    return gaps, largest * deviation


def _correlation(x: Array, y: Array, share: Array | None) -> RowStatistic:
    """Of standardised values."""
    products = x * y
    if abs(r := mean(products, share)) > 1 - 1e-14:  # On a line, to rounding.
        return RowStatistic(np.sign(r), 0 * products)
    return RowStatistic(r, products - r / 2 * (x * x + y * y))


def _pearson(truth: Array, pred: Array, share: Array | None) -> RowStatistic:
    return _correlation(_standardised(truth, share)[0], _standardised(pred, share)[0], share)


@metric(AMOUNTS, better="higher", bounds=(-1.0, 1.0), no_skill=0.0)
def pearson() -> OfRows:
    """Pearson's correlation: how near the truth and the predictions lie to a rising line."""
    return OfRows(_pearson, "fisher z", correlation_interval)


def _below(places: Array, amounts: Array) -> Array:
    """For each row, the sum over the rows in lower places, and half that over those in its own."""
    sums = np.bincount(places, amounts)
    return (sums.cumsum() - sums / 2)[places]


def _spearman(truth: Array, pred: Array, share: Array | None) -> RowStatistic:
    weight = np.full(len(truth), 1 / len(truth)) if share is None else share
    i, j = (np.unique(x, return_inverse=True)[1] for x in (truth, pred))
    (x, of_x), (y, of_y) = (_standardised(_below(k, weight), share) for k in (i, j))
    r, influence, _ = found = _correlation(x, y, share)
    if abs(r) == 1:
        return found
    # A row also raises the rank of each row above it.
    moved = _below(i, weight * (y - r * x)) / of_x + _below(j, weight * (x - r * y)) / of_y
    return RowStatistic(r, evaluated(influence) - moved)


@metric(AMOUNTS, better="higher", bounds=(-1.0, 1.0), no_skill=0.0)
def spearman() -> OfRows:
    """Spearman's correlation: Pearson's on the ranks, so only the order of the values matters.

    Tied values share their mean rank.
    """
    return OfRows(_spearman, "fisher z", correlation_interval)


def _spread(gap: Function, truth: Array, pred: Array, share: Array | None) -> tuple[float, float]:
    """The mean and the variance of a formula whose parameter is subtracted from it.

    It is summed about the first row's value, and again if that lies far enough out to cost digits.
    """
    centre, rows = gap(truth[0], pred[0], 0.0), len(truth) if share is None else 1
    for _ in range(3):
        gaps, squares = Rowwise(gap, truth, pred, centre).power_sums(2, share, frequency=True)
        shift, square = gaps / rows, squares / rows
        centre += shift
        if shift * shift <= 0.9 * square:
            break
    return centre, square - shift * shift


@jitable
def _variance_saving(truth: Any, pred: Any, parameters: Any) -> Any:
    gap, error = first(truth, pred, parameters[2]), signed_error(truth, pred, parameters[3])
    return saving(gap * gap, error * error, parameters)


def _explained_variance(truth: Array, pred: Array, share: Array | None) -> RowStatistic:
    centre, whole = _spread(first, truth, pred, share)
    bias, part = _spread(signed_error, truth, pred, share)
    excess = Rowwise(_variance_saving, truth, pred, (centre, bias))
    return explained(part, whole, excess, NO_VARIANCE)


@metric(AMOUNTS, better="higher", bounds=(-math.inf, 1.0), no_skill=0.0)
def explained_variance() -> OfRows:
    """One less the errors' variance over the truth's: R2 with any constant bias forgiven."""
    return OfRows(_explained_variance, "log delta", explained_interval)
