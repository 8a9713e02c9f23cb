"""Metrics on moments: the mean of a term, a share of units, a ratio of means, a maximum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from errbar.arrays import Array
from errbar.errors import counted
from errbar.inputs.rows import Rows
from errbar.intervals.mean import mean_interval, ratio_interval
from errbar.intervals.paired import Test, bonett_price, paired_t
from errbar.intervals.proportion import proportion_interval
from errbar.intervals.spread import Ends, Spread
from errbar.kernels.moments import MEAN, MOST, ROWS, W1, W2, W3_D3
from errbar.notes import Flag, Severity
from errbar.recipes.base import (
    Contrast,
    Layout,
    Measured,
    Recipe,
    View,
    cluster_flags,
    no_test,
    skew_flag,
)
from errbar.recipes.traced import Traced
from errbar.summaries.base import Spec, Summary
from errbar.summaries.moments import Moments, MomentsOf, Term
from errbar.summaries.sums import Sums


@dataclass(frozen=True)
class Watch(Spec[Sums]):
    """Counts the units where a condition holds, for a note whose message has a `{count}`."""

    condition: Term
    code: str
    severity: Severity
    message: str
    noun: tuple[str, str] = ("row", "rows")
    model: int = 0

    @property
    def key(self) -> str:
        """The summary's name."""
        return f"watch[{self.model}]:{self.condition.key}"

    def build(self, rows: Rows) -> Sums:
        """Count a batch."""
        found = self.condition.values(rows, self.model)
        return Sums.of(rows, found * rows.weight if rows.frequency else found)

    def flag(self, view: View, model: int) -> Flag:
        """The note, for each group that has such units."""
        counts = view.summary(replace(self, model=model)).by(view.layout.group, view.layout.size)

        def message(index: int) -> str:
            return self.message.format(count=counted(counts[index], *self.noun))

        return Flag(counts > 0, self.code, self.severity, message)


class Pooled:
    """Moments for each group of a layout."""

    def __init__(self, moments: Moments, layout: Layout) -> None:
        self._moments, self._layout = moments, layout
        self.groups = moments.by(layout.group, layout.size).padded(layout.size)
        self.means = self.groups.terms[..., MEAN] + self.groups.strays[..., 1]
        self.strays = self.groups.strays[..., 0]

    def skew(self, term: int) -> Array:
        """The skewness of one term's mean."""
        squares, cubes = self.groups.products[:, term, term], self.groups.terms[:, term, W3_D3]
        return Spread.of_rows(squares, cubes, squares).skew

    def spread(self, gradient: Array, leading: int) -> Spread:
        """The spread of a function of the means. Its skew over rows is the `leading` term's."""
        groups, layout = self.groups, self._layout
        slope = gradient / groups.sizes[:, W1, None]
        squares = np.maximum(np.einsum("gi,gij,gj->g", slope, groups.products, slope), 0.0)
        rows = groups.sizes[:, W1] * (groups.sizes[:, W1] / groups.sizes[:, W2])
        spread = Spread(squares, self.skew(leading), rows, squares, rows)
        if layout.cluster is None:
            return spread
        unit, group = layout.units
        units = self._moments.by(unit, len(group))
        owner, size = group[units.cell], units.sizes[:, W1]
        centres = groups.terms[owner, :, MEAN]
        influence = ((units.means_about(centres) - centres) * slope[owner]).sum(axis=1) * size
        return spread.with_clusters(owner, influence, size)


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
        return [
            Flag(
                np.isinf(mean),
                "infinite",
                "warning",
                lambda i: self.infinite.format(count=counted(strays[i], "row")),
            ),
            Flag(
                np.isnan(mean) & (strays > 0),
                "undefined",
                "warning",
                "infinite inputs leave it undefined",
            ),
            Flag(
                pooled.groups.sizes[:, ROWS] == 0, "undefined", "warning", "every unit was left out"
            ),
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
        old, new, count = (
            self._slope(view, 0),
            self._slope(view, model),
            len(self._spec((0,)).terms),
        )
        gradient = np.hstack([(new - old)[:, :count], new[:, :count], (new - old)[:, count:]])
        spread = self._pooled(view, (0, model)).spread(gradient, count)
        return self._test(own[1].value - own[0].value, spread, level)


def without_spread(ends: Ends, spread: Spread) -> tuple[Ends, list[Flag]]:
    """A mean's ends and warnings. A sample that does not vary gets a note, not a zero width."""
    flat = (spread.variance == 0) | (spread.row_variance == 0)
    message = "the values do not vary, so the sample says nothing of how much they could"
    low, high = (np.where(flat, np.nan, end) for end in ends)
    return (low, high), [Flag(flat, "no_spread", "warning", message), skew_flag(spread.skew)]


def paired_mean(difference: Array, spread: Spread, level: float) -> Contrast:
    """The paired t test, with its warnings."""
    test = paired_t(difference, spread, level)
    (low, high), flags = without_spread((test.low, test.high), spread)
    return Contrast(Test(low, high, test.p_value), "paired t", flags + cluster_flags(spread))


@dataclass(frozen=True)
class Share(Mean):
    """The mean of a term that is 0 or 1, or the chance of 1 where ties leave it open."""

    method: ClassVar[str] = "wilson"

    def _interval(self, value: Array, spread: Spread, level: float) -> tuple[Ends, list[Flag]]:
        return proportion_interval(value, spread, level), []

    def _test(self, difference: Array, spread: Spread, level: float) -> Contrast:
        if spread.clustered:
            return paired_mean(difference, spread, level)
        return Contrast(bonett_price(difference, spread, level), "bonett-price")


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
