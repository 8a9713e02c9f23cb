"""How well a row's scores rank its own labels. A tie counts against the model."""

import math
from typing import NamedTuple

import numpy as np

from errbar.arrays import Array
from errbar.data.positions import PositionRows
from errbar.estimators.base import Estimator
from errbar.estimators.means import MeanShare
from errbar.metrics.registry import UNIT, Family, metric
from errbar.tasks.multilabel.by_row import mean_over_rows

LABEL_RANKINGS = Family("label rankings", "multilabel", ("score", "proba", "logits"))


def _matrices(labels: PositionRows, model: int) -> tuple[Array, Array]:
    """`[row, label]` truths and scores. A label that was left out is false, with a NaN."""
    shape, given = (len(labels.lengths), labels.outputs), labels.predictions[model].values
    if labels.is_whole:
        return labels.truth.reshape(shape) == 1, given.reshape(shape)
    truth, scores, at = np.zeros(shape, bool), np.full(shape, np.nan), (labels.unit, labels.output)
    truth[at], scores[at] = labels.truth, given
    return truth, scores


class _Ranks(NamedTuple):
    """For each true label: its row, and how many labels and true labels score at least as high."""

    row: Array
    labels: Array
    true: Array
    rows: int

    @classmethod
    def of(cls, labels: PositionRows, model: int) -> "_Ranks":
        truth, scores = _matrices(labels, model)
        shape, scores = truth.shape, -scores
        order = scores.argsort(axis=1)  # Labels that were left out come last.
        scores, truth = (np.take_along_axis(x, order, 1) for x in (scores, truth))
        ends = np.ones(shape, bool)
        ends[:, :-1] = scores[:, :-1] != scores[:, 1:]
        (true,), (last,) = truth.ravel().nonzero(), ends.ravel().nonzero()
        row, place = np.divmod(last[last.searchsorted(true)], labels.outputs)
        return cls(row, place + 1, truth.cumsum(axis=1)[row, place], shape[0])

    def mean(self, values: Array) -> Array:
        """Each row's mean over its true labels."""
        return np.bincount(self.row, values, self.rows) / np.bincount(self.row, None, self.rows)


def depths(truth: Array, scores: Array) -> Array:
    """How many of each row's scores reach that of its lowest true label; 0 if it has none."""
    (true,), least = truth.ravel().nonzero(), np.full(len(truth), np.nan, scores.dtype)
    np.fmin.at(least, true // truth.shape[1], scores.take(true))
    return np.einsum("ij->i", scores >= least[:, None], dtype=np.int32)


def _depth(labels: PositionRows, model: int) -> Array:
    found = depths(*_matrices(labels, model))
    return np.where(found, found, np.nan)


def _precision(labels: PositionRows, model: int) -> Array:
    ranks = _Ranks.of(labels, model)
    return ranks.mean(ranks.true / ranks.labels)


def _misordered(labels: PositionRows, model: int) -> Array:
    ranks = _Ranks.of(labels, model)
    return ranks.mean(ranks.labels - ranks.true) / (labels.lengths - labels.totals(labels.truth))


@metric(LABEL_RANKINGS, better="lower", bounds=(1.0, math.inf))
def coverage_error() -> Estimator:
    """How far down a row's scores one must go to reach all its true labels.

    Rows with no true label are left out.
    """
    return mean_over_rows("coverage_error", _depth)


@metric(LABEL_RANKINGS, better="higher", bounds=UNIT, aliases=("lrap",))
def label_ranking_average_precision() -> Estimator:
    """Of the labels that score at least as high as a true one, the share that are true.

    It is averaged over a row's true labels, and then over the rows that have any.
    """
    return mean_over_rows("label_ranking_average_precision", _precision, MeanShare)


@metric(LABEL_RANKINGS, better="lower", bounds=UNIT)
def label_ranking_loss() -> Estimator:
    """The share of a row's pairs of a true and a false label that are out of order.

    Rows with no such pair are left out.
    """
    return mean_over_rows("label_ranking_loss", _misordered, MeanShare)
