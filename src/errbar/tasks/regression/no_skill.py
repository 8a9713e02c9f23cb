"""A regressor's losses for the best constant prediction, and a model's skill against that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from errbar.arrays import Array
from errbar.data.rows import Prediction, Rows
from errbar.data.source import at_row
from errbar.estimators.base import Estimates, Estimator, View
from errbar.estimators.means import Mean, Pooled
from errbar.estimators.rows import KeptTerm, OfRows, RowStatistic, mean, saved
from errbar.inference.mean import explained_interval
from errbar.kernels.moments import W1
from errbar.kernels.policy import compiled
from errbar.kernels.rowwise import Rowwise, first
from errbar.summaries.base import Spec, Summary
from errbar.summaries.moments import Moments, MomentsOf, Term

Options: TypeAlias = Mapping[str, Any]
# The constant with the least loss, given the truth and any shares of the weight.
Best: TypeAlias = Callable[[Array, Array | None], float]


def _truth(rows: Rows, _: int) -> Rowwise:
    """It never comes alone: a loss, which is summarised first, checks the predictions."""
    return Rowwise(first, rows.truth, rows.truth)


TRUTH = Term(_truth, fusable=True)


def loss_at(constant: float, loss: Term, truth: Array) -> Array:
    """Each row's loss if this is always predicted."""
    values = np.broadcast_to(np.float64(constant), len(truth))
    given = Prediction("pred", "the best constant", values.copy() if compiled() else values)
    return loss.values(Rows(len(truth), truth.astype(np.float64, copy=False), [given], at_row), 0)


def quantile(q: float) -> Best:
    """The best constant for a pinball loss."""
    return lambda truth, share: np.quantile(truth, q, method="inverted_cdf", weights=share)


def root_of(slope: Callable[[Array], Array]) -> Best:
    """The best constant for a convex loss of the error, given its derivative."""

    def best(truth: Array, share: Array | None) -> float:
        from scipy.optimize import brentq

        low, high = truth.min(), truth.max()
        if not (span := high - low) > 0:
            return low
        return brentq(
            lambda x: mean(slope(x - truth), share), low, high, xtol=1e-15 * span, maxiter=500
        )

    return best


def skill_of(loss: Mean, best: Best) -> OfRows:
    """One less a mean loss over that of the best constant.

    The constant is at a minimum, so its own noise does not move the ratio to first order.
    """

    def statistic(truth: Array, losses: Array, share: Array | None) -> RowStatistic:
        varies = truth.min() < truth.max()
        baseline = loss_at(best(truth, share), loss.term, truth) if varies else 0.0 * losses
        return saved(losses, baseline, share, "a constant prediction has no loss to save")

    return OfRows(statistic, "log delta", explained_interval, KeptTerm(loss.term, TRUTH))


def from_rows(loss: Mean, best: Best) -> Estimator:
    """A mean loss at the best constant, where finding that takes the rows themselves."""

    def statistic(truth: Array, _: Array, share: Array | None) -> RowStatistic:
        losses = loss_at(best(truth, share), loss.term, truth)
        return RowStatistic(mean(losses, share), losses)

    return OfRows(statistic, "none", explained_interval)


@dataclass(frozen=True)
class OfMeans(Estimator):
    """A formula of the means of some terms of the truth."""

    moments: MomentsOf
    formula: Callable[..., Array]

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The moments."""
        return [self.moments]

    def estimate(self, view: View, model: int) -> Estimates:
        """The value in each group."""
        pooled = Pooled(view.summary(self.moments), replace(view, single=False))
        return Estimates.bare(self.formula(*pooled.means))


@dataclass(frozen=True)
class _Spread(Spec[Moments]):
    """A term's moments with the weights as frequencies, so that they hold its variance."""

    term: Term

    @property
    def key(self) -> str:
        return f"spread:{self.term.key}"

    @property
    def checks_rows(self) -> bool:
        return self.term.fusable

    def build(self, rows: Rows) -> Moments:
        counted = rows if rows.weight is None else replace(rows, frequency=True)
        return MomentsOf((self.term,), (0,)).build(counted)


@dataclass(frozen=True)
class _Variance(Estimator):
    spread: _Spread
    then: Callable[[Array], Array] | None

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        return [self.spread]

    def estimate(self, view: View, model: int) -> Estimates:
        group, size = view.grouping.group, view.grouping.size
        moments = view.summary(self.spread).by(group, size).padded(size)
        value = moments.products[:, 0, 0] / moments.sizes[:, W1]
        return Estimates.bare(self.then(value) if self.then else value)


def variance_of(term: Term) -> Callable[[Mean, Options], Estimator]:
    """For a squared error of some term of the truth, whose mean is then the best constant."""
    return lambda loss, _: _Variance(_Spread(term), loss.then)
