"""Metrics on moments: the mean of a term, a share of units, a ratio of means, a maximum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from errbar.arrays import Array
from errbar.errors import counted
from errbar.intervals.mean import mean_interval, ratio_interval
from errbar.intervals.paired import bonett_price
from errbar.intervals.proportion import proportion_interval
from errbar.intervals.spread import Ends, Spread
from errbar.kernels.moments import MOST, ROWS, W1
from errbar.notes import Flag
from errbar.recipes.base import (
    Contrast,
    Measured,
    Recipe,
    View,
    cluster_flags,
    few_events_flag,
    no_test,
)
from errbar.recipes.pooled import Pooled, paired_mean, without_spread
from errbar.recipes.traced import Traced
from errbar.recipes.watch import Watch
from errbar.summaries.base import Spec, Summary
from errbar.summaries.moments import MomentsOf, Term

__all__ = [
    "Largest",
    "Mean",
    "Pooled",
    "RatioOfMeans",
    "Share",
    "Watch",
    "paired_mean",
    "without_spread",
]


@dataclass(frozen=True)
class Mean(Recipe):
    """The mean of a term over the units where `keep` holds, and `then` a monotone function of it.

    `infinite` explains an infinite term, and has a `{count}`.
    """

    term: Term
    then: Callable[[Traced], Traced] | None = None
    keep: Term | None = None
    watch: tuple[Watch, ...] = ()
    infinite: str = "the value is infinite, or too large for float64, for {count}"

    method: ClassVar[str] = "hall"

    def _spec(self, models: tuple[int, ...]) -> MomentsOf:
        return MomentsOf((self.term,), models, keep=self.keep)

    def _statistic(self, means: Array) -> tuple[Array, Array]:
        """What the interval is built around, and its gradient with respect to the means."""
        return means[:, 0], np.ones_like(means)

    def _interval(self, value: Array, spread: Spread, level: float) -> tuple[Ends, list[Flag]]:
        return without_spread(mean_interval(value, spread, level), spread)

    def _test(self, difference: Array, spread: Spread, level: float) -> Contrast:
        return paired_mean(difference, spread, level)

    def _flags(self, pooled: Pooled) -> list[Flag]:
        strays, mean = pooled.strays[:, 0], pooled.means[:, 0]

        def infinite(index: int) -> str:
            return self.infinite.format(count=counted(strays[index], "row"))

        cancelled, empty = np.isnan(mean) & (strays > 0), pooled.groups.sizes[:, ROWS] == 0
        return [
            Flag(np.isinf(mean), "infinite", "warning", infinite),
            Flag(cancelled, "undefined", "warning", "infinite inputs leave it undefined"),
            Flag(empty, "undefined", "warning", "every unit was left out"),
        ]

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The term's moments, and any counts for notes."""
        return [self._spec(models), *(replace(watch, model=models[-1]) for watch in self.watch)]

    def _pooled(self, view: View, models: tuple[int, ...]) -> Pooled:
        spec = self._spec(models)
        return view.shared(spec.key, lambda: Pooled(view.summary(spec), view.layout))

    def _finish(self, statistic: Array) -> Array:
        return self.then(Traced(statistic)).value if self.then else statistic

    def measure(self, view: View, model: int) -> Measured:
        """The value in each group, with its interval."""
        pooled = self._pooled(view, (model,))
        statistic, gradient = self._statistic(pooled.means)
        n = pooled.groups.sizes[:, W1 if view.frequency else ROWS]
        flags = self._flags(pooled) + [watch.flag(view, model) for watch in self.watch]
        measured = Measured(self._finish(statistic), n, self.method, flags=flags)
        if view.level is not None:
            spread = pooled.spread(gradient, 0)
            finite = np.where(np.isinf(statistic), np.nan, statistic)
            (low, high), doubts = self._interval(finite, spread, view.level)
            if self.then:  # Terms that are transformed are never negative.
                low, high = self._finish(np.maximum(low, 0.0)), self._finish(high)
            measured.ends = np.minimum(low, high), np.maximum(low, high)
            flags += doubts + cluster_flags(spread)
        return measured

    def _slope(self, view: View, model: int) -> Array:
        statistic, gradient = self._statistic(self._pooled(view, (model,)).means)
        if self.then is None:
            return gradient
        leaf = Traced(statistic)
        (slope,) = self.then(leaf).gradient(leaf)
        # A root's slope is infinite at zero, where the term is constant and adds no variance.
        return gradient * np.where(np.isinf(slope), 0.0, slope)[:, None]

    def contrast(
        self, view: View, model: int, own: tuple[Measured, Measured], level: float
    ) -> Contrast:
        """The delta method on the joint moments of the baseline's terms and their changes."""
        old, new = self._slope(view, 0), self._slope(view, model)
        count = len(self._spec((0,)).terms)
        gradient = np.hstack([(new - old)[:, :count], new[:, :count], (new - old)[:, count:]])
        spread = self._pooled(view, (0, model)).spread(gradient, count)
        # A heavy tail that this sample shows in only one model is still in their difference.
        skews = [self._pooled(view, (index,)).skew(0) for index in (0, model)]
        skews.append(np.broadcast_to(spread.other_skew, len(gradient)))
        spread = replace(spread, other_skew=np.fmax.reduce(np.abs(skews)))
        return self._test(own[1].value - own[0].value, spread, level)


@dataclass(frozen=True)
class Share(Mean):
    """The mean of a term that is 0 or 1, or the chance of 1 where ties leave it open."""

    method: ClassVar[str] = "wilson"

    def _interval(self, value: Array, spread: Spread, level: float) -> tuple[Ends, list[Flag]]:
        return proportion_interval(value, spread, level), [few_events_flag(value, spread)]

    def _test(self, difference: Array, spread: Spread, level: float) -> Contrast:
        test = bonett_price(difference, spread, level)
        return Contrast(test, "bonett-price", cluster_flags(spread))


@dataclass(frozen=True, kw_only=True)
class RatioOfMeans(Mean):
    """The mean of a term that is never negative, over the mean or the variance of another."""

    over: Term
    variance: bool = False
    undefined: str

    method: ClassVar[str] = "log delta"

    def _spec(self, models: tuple[int, ...]) -> MomentsOf:
        return MomentsOf((self.term, self.over), models, 1 if self.variance else -1, self.keep)

    def _statistic(self, means: Array) -> tuple[Array, Array]:
        whole = np.where(means[:, -1] > 0, means[:, -1], np.nan)
        ratio, gradient = means[:, 0] / whole, np.zeros_like(means)
        gradient[:, 0], gradient[:, -1] = 1 / whole, -ratio / whole
        return ratio, gradient

    def _interval(self, value: Array, spread: Spread, level: float) -> tuple[Ends, list[Flag]]:
        return without_spread(ratio_interval(value, spread, level), spread)

    def _flags(self, pooled: Pooled) -> list[Flag]:
        undefined = Flag(pooled.means[:, -1] == 0, "undefined", "warning", self.undefined)
        return [*super()._flags(pooled), undefined]


@dataclass(frozen=True)
class Largest(Mean):
    """The largest value of a term."""

    def _no_interval(self, like: Array) -> Flag:
        message = "a maximum has no honest interval: new data may always exceed it"
        return Flag(np.ones(len(like), bool), "no_interval", "info", message)

    def measure(self, view: View, model: int) -> Measured:
        """The maximum in each group."""
        groups = self._pooled(view, (model,)).groups
        measured = super().measure(replace(view, level=None), model)
        measured.value, measured.method = groups.terms[:, 0, MOST] + groups.strays[:, 0, 1], "none"
        if view.level is not None:
            measured.flags.append(self._no_interval(measured.value))
        return measured

    def contrast(
        self, view: View, model: int, own: tuple[Measured, Measured], level: float
    ) -> Contrast:
        """No test is possible."""
        return Contrast(no_test(own[0].value), "none", [self._no_interval(own[0].value)])
