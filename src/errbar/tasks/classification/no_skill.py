"""A classifier's metrics for the best constant prediction, from the classes' shares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import special

from errbar.arrays import Array, sum_by
from errbar.data.rows import Rows
from errbar.estimators.base import Constant, Estimates, Estimator, View
from errbar.estimators.confusion import OfConfusion
from errbar.estimators.contingency import Confusion
from errbar.estimators.curves.estimator import OfCurve
from errbar.summaries.base import Spec, Summary
from errbar.summaries.counts import Counts, CountsOf

Options: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class ClassWeights(Spec[Counts]):
    """For each cell's classes, with t a row's share of one: the sums of t, t^2 and -t log t."""

    key = "class_weights"

    @property
    def checks_rows(self) -> bool:
        """It takes any values; the metrics' own summaries check them first."""
        return True

    def build(self, rows: Rows) -> Counts:
        """Summarise a batch."""
        count, soft = rows.class_count, rows.distribution
        if soft is not None:
            row, code = soft.nonzero()
            shares = soft[row, code]
            sums = np.array([shares, shares * shares, special.entr(shares)])
            cell = np.zeros_like(row) if rows.cell is None else rows.cell[row].astype(np.int64)
            each = Counts(
                cell, code[None], sums if rows.weight is None else sums * rows.weight[row]
            )
            return each.by(np.arange(rows.cells.size), rows.cells.size)
        if rows.cell is not None:
            found = Counts.of([rows.cell, rows.truth], [rows.cells.size, count], rows.weight, False)
            cell, code, weight = found.cell, found.labels[0], found.sums[1]
        else:
            if count == 2 and rows.weight is None:
                weight = np.array([rows.size - (ones := np.count_nonzero(rows.truth)), ones])
            else:
                weight = np.bincount(rows.truth, rows.weight)
            code = np.flatnonzero(weight)
            cell, weight = np.zeros_like(code), weight[code]
        return Counts(cell, code[None], np.outer([1.0, 1.0, 0.0], weight))


class ClassShares:
    """An entry for each class in each group's truth: its `group`, `code` and `share`."""

    def __init__(self, counts: Counts, view: View, weight_row: int = 0) -> None:
        self.view = view
        pooled = counts.by(view.grouping.group, view.grouping.size)
        self.group, self.code = pooled.cell, pooled.labels[0]
        self.sums = pooled.sums / self.total(pooled.sums[weight_row])[self.group]
        self.share = self.sums[weight_row]

    def total(self, values: Array) -> Array:
        """The sum over each group's entries."""
        return sum_by(self.group, values, self.view.grouping.size)

    def places(self) -> Array:
        """How many of its group's classes come before each, from the commonest down."""
        places = np.empty(len(self.share), np.int64)
        places[np.lexsort((-self.share, self.group))] = np.arange(len(places))
        return places - self.group.searchsorted(self.group)

    def positive(self) -> Array:
        """Each group's share of the positive class."""
        return self.total(self.share * (self.code == self.view.need_positive()))

    def averaged(self, formula: Callable[[Array], Array], average: str) -> Array:
        """A formula of one class's share, under an average."""
        size, classes = self.view.grouping.size, len(self.view.classes)
        if average in ("binary", "micro"):
            return formula(self.positive() if average == "binary" else np.full(size, 1 / classes))
        if average == "none":
            return formula(sum_by(self.group * classes + self.code, self.share, size * classes))
        mass = self.share if average == "weighted" else np.ones(len(self.share))
        return self.total(mass * formula(self.share)) / self.total(mass)


@dataclass(frozen=True)
class OfShares(Estimator):
    """A formula of the classes' shares."""

    formula: Callable[[ClassShares], Array]
    per_class: bool = False

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The classes' weights."""
        return [ClassWeights()]

    def estimate(self, view: View, model: int) -> Estimates:
        """The value in each group."""
        spec = ClassWeights()
        shares = view.shared(spec, lambda: ClassShares(view.summary(spec), view))
        return Estimates.bare(self.formula(shares), view.classes if self.per_class else None)


def prevalence(curve: OfCurve, _: Options) -> Estimator:
    """For a kind of precision: scores that are all equal give the class's share."""
    return OfShares(
        lambda shares: shares.averaged(np.asarray, curve.average_in(shares.view)),
        curve.average == "none",
    )


def chance_is(option: str) -> Callable[[OfCurve, Options], Estimator]:
    """For a kind of recall: scores in a random order catch the share that an option allows."""
    return lambda curve, options: Constant(options[option], curve.average == "none")


@dataclass(frozen=True)
class BestClass(Estimator):
    """A metric of labels, if every row gets the same one. `better` picks between two values."""

    metric: OfConfusion
    better: np.ufunc
    commonest_is_best: bool = True

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The metric's own counts."""
        return [CountsOf(models)]

    def estimate(self, view: View, model: int) -> Estimates:
        """For one class, the better of always and never predicting it; else the commonest."""
        counts, asked = view.summary(spec := CountsOf((model,))), self.metric.average
        truths = Counts(counts.cell, counts.labels[:1], counts.sums)
        shares = view.shared((spec, "shares"), lambda: ClassShares(truths, view, weight_row=1))
        average = "table" if asked == "table" else view.average(asked)
        if average in ("binary", "none"):
            labels = view.classes if average == "none" else None
            return Estimates.bare(shares.averaged(self._of_share, average), labels)
        commonest = shares.total(shares.code * (shares.places() == 0)).astype(np.int64)
        pairs = np.array([counts.labels[0], commonest[view.grouping.group[counts.cell]]])
        constant = {spec.key: Counts(counts.cell, pairs, counts.sums)}
        seen = replace(view, summaries=constant, level=None, single=False, _shared={})
        value = self.metric.estimate(seen, model).value
        return Estimates.bare(value if self.commonest_is_best else value * np.nan)

    def _of_share(self, share: Array) -> Array:
        none, rest = 0 * share, 1 - share
        tables = (share, rest, none, none, none), (none, none, share, rest, none)
        always, never = (self.metric.formula(Confusion(table)) for table in tables)
        return self.better(*(part.value / whole.value for part, whole in (always, never)))


def highest(metric: OfConfusion, _: Options) -> Estimator:
    """For a metric of labels where higher is better."""
    return BestClass(metric, np.fmax)


def lowest(metric: OfConfusion, _: Options) -> Estimator:
    """For a metric of labels where lower is better."""
    return BestClass(metric, np.fmin)
