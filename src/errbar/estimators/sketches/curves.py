"""Statistics of a curve, from a sketch of each class's scores.

The worst order that buckets allow has each positive at its bucket's lower edge and each negative
at its upper one, and the best has the reverse. The exact statistic and interval read both.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from errbar.arrays import Array, dot
from errbar.data.rows import Rows
from errbar.estimators.base import Estimates, View, small_class_flag
from errbar.estimators.curves.estimator import OfCurve
from errbar.estimators.curves.sorted_scores import ClassScores, CurveStatistic, SortedScores
from errbar.estimators.sketches.base import Sketched, kish_rows, variance_of
from errbar.inference.curves import ClassSums
from errbar.inference.variance import normal_quantile
from errbar.summaries.base import Spec, Summary
from errbar.summaries.ordered import OrderedRows
from errbar.summaries.sketch import Sketch

# The least and the greatest value of a statistic, given the positives' and negatives' buckets.
Limits: TypeAlias = Callable[[Sketch, Sketch], tuple[float, float]]


@dataclass
class _Buckets(ClassScores):
    """A side whose entries are buckets, with their `sums` as a sketch has them."""

    sums: Array = field(kw_only=True)

    @classmethod
    def at(cls, sketch: Sketch, edge: int) -> Self:
        order = sketch.edges[edge].argsort(kind="stable")
        return cls(sketch.edges[edge, order], sketch.sums[1, order], sums=sketch.sums[:, order])

    @property
    def rows(self) -> float:
        return kish_rows(self.sums)

    def row_weight(self, part: slice) -> float:
        weight, squares = self.sums[1:3, part].sum(axis=1)
        return float(squares / weight) if weight else 0.0

    def reaching(self, points: Array) -> Array:
        """`above` for points in any order."""
        order, weights = points.argsort(), np.empty(len(points))
        weights[order] = self.above(points[order])
        return weights


def step_sum_limits(positives: Sketch, negatives: Sketch) -> tuple[float, float]:
    """For average precision, which ties among positives raise, so that no sweep is its worst.

    A positive's precision is least if it counts only the positives that surely reach its score,
    and every negative that might. It is greatest the other way round.
    """

    def limit(edge: int) -> float:
        hits = _Buckets.at(positives, edge).reaching(positives.edges[1 - edge])
        misses = _Buckets.at(negatives, 1 - edge).reaching(positives.edges[edge])
        precision = np.where(misses > 0, hits / (hits + misses), 1.0)
        return float(np.average(precision, weights=positives.sums[1]))

    return limit(0), limit(1)


def gap_limits(positives: Sketch, negatives: Sketch) -> tuple[float, float]:
    """For the largest gap either way. Each side's lead is least where the other's is greatest."""

    def limit(edge: int) -> float:
        leads = []
        for own, other in ((positives, negatives), (negatives, positives)):
            sides = _Buckets.at(own, edge), _Buckets.at(other, 1 - edge)
            ahead, behind = (side.above(sides[0].scores) / side.total for side in sides)
            leads.append((ahead - behind).max())
        return float(max(leads))

    return limit(0), limit(1)


LIMITS = {"monotone": None, "step sum": step_sum_limits, "gap": gap_limits}


class Bounded(NamedTuple):
    """A statistic's limits, and an interval that allows for them."""

    least: float = np.nan
    most: float = np.nan
    low: float = np.nan
    high: float = np.nan
    support: float = 0.0
    smallest: float = 0.0
    threshold: float = np.nan


def bounded(
    exact: OfCurve, limits: Limits | None, problem: tuple[Sketch, Sketch], level: float | None
) -> Bounded:
    """Read one problem. Without `limits`, raising a positive must never lower the statistic."""
    positives, negatives = problem
    m, r = (kish_rows(side.sums) for side in problem)
    found = Bounded(support=positives.sums[1].sum(), smallest=min(m, r))
    if not m or (exact.needs_negatives and not r):
        return found
    sides = [(_Buckets.at(positives, k), _Buckets.at(negatives, 1 - k)) for k in (0, 1)]
    worst, best = (exact.statistic(SortedScores(*pair)) for pair in sides)
    if limits is gap_limits and worst.value > best.value:  # The negatives lead.
        worst, best, sides = best, worst, sides[::-1]
    least, most = limits(positives, negatives) if limits else (worst.value, best.value)
    found = found._replace(least=least, most=most, threshold=worst.details.get("threshold", np.nan))
    if level is None:
        return found
    low, _ = _ends(exact, replace(worst, value=least), sides[0], level)
    _, high = _ends(exact, replace(best, value=most), sides[1], level)
    return found._replace(low=np.minimum(low, least), high=np.maximum(high, most))


def _ends(
    exact: OfCurve, point: CurveStatistic, sides: Sequence[_Buckets], level: float
) -> tuple[float, float]:
    a, b = (dot(u * u, side.sums[2]) for u, side in zip(point.influences, sides, strict=True))
    sampling = variance_of(np.hstack(point.influences), np.hstack([side.sums for side in sides]))
    if exact.interval is not None:
        each = ClassSums(*np.array([[sides[0].rows], [sides[1].rows], [a], [b]]))
        low, high = exact.interval(np.array([point.value]), each, sampling, level)
        return low[0], high[0]
    deflation = sampling.deflation(level)[0]
    return point.bracket(level, deflation) if point.bracket and deflation > 0 else (np.nan, np.nan)


@dataclass(frozen=True)
class ScoreSketch(Spec[Sketch]):
    """Series 2k + 1 holds column k's scores in the rows of its class, and 2k those in the rest."""

    model: int

    @property
    def key(self) -> str:
        """The summary's name."""
        return f"sketch[{self.model}]:scores"

    def build(self, rows: Rows) -> Sketch:
        """Summarise a batch."""
        scores = OrderedRows().build(replace(rows, lent=True)).scored.column(f"model{self.model}")
        cell = np.zeros(rows.size, np.int32) if rows.cell is None else rows.cell
        probabilities = rows.predictions[self.model].kind == "proba"
        columns = []
        for k, column in enumerate(scores.T if scores.ndim == 2 else [scores]):
            own = (rows.truth == k if scores.ndim == 2 else rows.is_positive).astype(np.int32)
            one = Sketch.of(cell, own, column, rows.weight, rows.frequency, probabilities)
            columns.append(replace(one, series=one.series + 2 * k))
        return Sketch.joined(columns)


@dataclass(frozen=True)
class SketchedCurve(Sketched):
    """The `exact` estimator's statistic between its limits, averaged over classes as it asks."""

    exact: OfCurve
    limits: Limits | None = None

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The sketch."""
        return [ScoreSketch(models[-1])]

    def estimate(self, view: View, model: int) -> Estimates:
        """The value in each group, with its interval."""
        exact, grouping, spec = self.exact, view.grouping, ScoreSketch(model)
        average = exact.average_in(view)
        codes = [view.need_positive()] if average == "binary" else range(len(view.classes))
        found, counts, absent = [], [], []
        for sketch in view.shared(
            spec, lambda: view.summary(spec).by(grouping.group, grouping.size)
        ):
            problems = [_problem(sketch, code, view) for code in codes]
            together = [_as_one(problems)] if average == "micro" else problems
            readings = [bounded(exact, self.limits, problem, view.level) for problem in together]
            absent.append([not reading.support for reading in readings])
            if average in ("macro", "weighted"):
                rows = kish_rows(Sketch.joined(problems[0]).sums)
                readings = [_mean(readings, average == "weighted", rows, view.level)]
            found += readings
            counts += [sum(side.sums[0].sum() for side in problems[0])] * len(readings)
        least, most, low, high, _, smallest, threshold = np.array(found).T
        method = exact.method if average in ("binary", "none") else "conservative"
        estimates = self.between(least, most, np.array(counts), method)
        exact.describe(estimates, view, average, absent)
        if exact.interval is None and average not in ("macro", "weighted"):
            estimates.details["threshold"] = threshold
        if view.level is not None:
            estimates.ends = low, high
            estimates.flags += [small_class_flag(smallest), *exact.reversed_flags((low, high))]
        return estimates


def _problem(sketch: Sketch, code: int, view: View) -> tuple[Sketch, Sketch]:
    """The buckets of one class, and of the rest."""
    if sketch.series[-1] > 1:
        return sketch.of_series(2 * code + 1), sketch.of_series(2 * code)
    positives, negatives = sketch.of_series(1), sketch.of_series(0)
    if code == view.positive:
        return positives, negatives
    own, rest = (replace(side, edges=-side.edges[::-1]) for side in (negatives, positives))
    return own, rest


def _as_one(problems: Sequence[tuple[Sketch, Sketch]]) -> tuple[Sketch, Sketch]:
    """All classes as one problem. A row's entries are dependent, so each counts for less.

    By Cauchy and Schwarz, a row's squared influence is at most twice that of its positive entry
    plus 2 (K - 1) times those of its negative ones.
    """
    sides = map(Sketch.joined, zip(*problems, strict=True))
    factors = 2, 2 * (len(problems) - 1)
    own, rest = (
        replace(side, sums=side.sums * factor ** np.array([[-1.0], [0], [1], [3]]))
        for side, factor in zip(sides, factors, strict=True)
    )
    return own, rest


def _mean(readings: Sequence[Bounded], weighted: bool, rows: float, level: float | None) -> Bounded:
    """The mean over the classes in the truth, and of their ends, as if all erred together."""
    present = np.array([reading for reading in readings if reading.support])
    least, most, low, high, support, smallest, _ = present.T
    shares = support / support.sum() if weighted else np.full(len(support), 1 / len(support))
    arm = 0.0
    if weighted and level is not None:  # The shares are estimates too.
        gaps = (least + most) / 2 - dot(shares, least + most) / 2
        arm = normal_quantile(level) * (dot(shares, gaps * gaps) / rows) ** 0.5
    means = (dot(shares, values) for values in (least, most, low - arm, high + arm))
    return Bounded(*means)._replace(smallest=smallest.min())
