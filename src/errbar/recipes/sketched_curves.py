"""Metrics of the order of scores, from a sketch of each class's scores.

The worst order that a sketch allows has each positive at its bucket's lower edge and each
negative at its upper one, and the best has the reverse. The exact recipe reads both.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from errbar.arrays import Array, dot
from errbar.inputs.rows import Rows
from errbar.intervals.curves import Sides
from errbar.intervals.spread import Spread, normal_quantile
from errbar.notes import Flag
from errbar.recipes.base import Measured, View, left_out_flag, small_class_flag
from errbar.recipes.curves import OfCurve
from errbar.recipes.sketched import Sketched, effective_rows
from errbar.recipes.sweep import Point, Side, Sweep
from errbar.summaries.base import Spec, Summary
from errbar.summaries.ordered import OrderedRows
from errbar.summaries.sketch import Sketch

# The least and the greatest value of a statistic, given the positives' and negatives' buckets.
Limits: TypeAlias = Callable[[Sketch, Sketch], tuple[float, float]]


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
        scores = OrderedRows().build(replace(rows, lent=True)).column(f"model{self.model}")
        cell = np.zeros(rows.size, np.int32) if rows.cell is None else rows.cell
        probabilities = rows.predictions[self.model].kind == "proba"
        columns = []
        for k, column in enumerate(scores.T if scores.ndim == 2 else [scores]):
            own = (rows.truth == k if scores.ndim == 2 else rows.is_positive).astype(np.int32)
            one = Sketch.of(cell, own, column, rows.weight, rows.frequency, probabilities)
            columns.append(replace(one, series=one.series + 2 * k))
        return Sketch.joined(columns)


@dataclass(frozen=True)
class _Buckets(Side):
    """A side whose rows are buckets, with the sum of the squared weights in each."""

    squares: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def at(cls, sketch: Sketch, edge: int) -> "_Buckets":
        order = sketch.edges[edge].argsort(kind="stable")
        return cls(sketch.edges[edge, order], sketch.sums[1, order], squares=sketch.sums[2, order])

    @property
    def rows(self) -> float:
        return effective_rows(np.asarray(self.weight), self.squares)


def step_sum_limits(positives: Sketch, negatives: Sketch) -> tuple[float, float]:
    """For average precision, which ties among positives raise, so that no sweep is its worst."""
    limits = []
    for edge in (0, 1):
        own, rest = _Buckets.at(positives, edge), _Buckets.at(negatives, 1 - edge)
        # Each positive's threshold is least favourable where its rivals' scores are most so.
        rival = _Buckets.at(positives, 1 - edge)
        hits, misses = own.at_or_above(rival.scores), rest.at_or_above(own.scores)
        order, other = (positives.edges[k].argsort(kind="stable") for k in (edge, 1 - edge))
        hits = hits[other.argsort()][order]
        limits.append(own.mean(np.where(misses > 0, hits / (hits + misses), 1.0)))
    return limits[0], limits[1]


class _Reading(NamedTuple):
    least: float = np.nan
    most: float = np.nan
    low: float = np.nan
    high: float = np.nan
    support: float = 0.0
    smallest: float = 0.0
    threshold: float = np.nan


@dataclass(frozen=True)
class SketchedCurve(Sketched):
    """Without `limits`, the statistic must never fall when a positive's score rises."""

    exact: OfCurve
    limits: Limits | None = None

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The sketch."""
        return [ScoreSketch(models[-1])]

    def measure(self, view: View, model: int) -> Measured:
        """The value in each group, with its interval."""
        exact, layout, spec = self.exact, view.layout, ScoreSketch(model)
        unnamed = exact.symmetric and exact.average is None and view.positive is None
        average = "macro" if unnamed else view.average(exact.average)
        codes = [view.need_positive()] if average == "binary" else range(len(view.classes))
        found, counts, absent = [], [], []
        for sketch in view.shared(spec, lambda: view.summary(spec).by(layout.group, layout.size)):
            problems = [_problem(sketch, code, view) for code in codes]
            together = [_as_one(problems)] if average == "micro" else problems
            readings = [self._read(*problem, view.level) for problem in together]
            absent.append([not reading.support for reading in readings])
            if average in ("macro", "weighted"):
                rows = effective_rows(*Sketch.joined(problems[0]).sums[1:])
                readings = [_mean(readings, average == "weighted", rows, view.level)]
            found += readings
            counts += [sum(side.sums[0].sum() for side in problems[0])] * len(readings)
        every = _Reading(*np.array(found).T)
        least, most, low, high, _, smallest, threshold = map(np.asarray, every)
        method = exact.method if average in ("binary", "none") else "conservative"
        measured = self.between(least, most, np.array(counts), method)
        measured.labels = view.classes if average == "none" else None
        measured.options = {"average": average}
        needed = "both the class and the rest" if exact.needs_negatives else "the class"
        flags = [Flag(np.isnan(least), "undefined", "warning", f"the truth must hold {needed}")]
        if exact.zero:
            flags.append(Flag(most == 0, "unreachable", "info", exact.zero))
        if average in ("macro", "weighted"):
            flags.append(left_out_flag(np.array(absent), view.classes))
        elif exact.interval is None:
            measured.details["threshold"] = threshold
        if view.level is not None:
            measured.ends = low, high
            flags.append(small_class_flag(smallest))
        measured.flags += flags
        return measured

    def _read(self, positives: Sketch, negatives: Sketch, level: float | None) -> _Reading:
        counts = positives.sums[0].sum(), negatives.sums[0].sum()
        reading = _Reading(support=positives.sums[1].sum(), smallest=min(counts))
        if not counts[0] or (self.exact.needs_negatives and not counts[1]):
            return reading
        sides = [(_Buckets.at(positives, k), _Buckets.at(negatives, 1 - k)) for k in (0, 1)]
        worst, best = (self.exact.statistic(Sweep(*pair)) for pair in sides)
        least, most = (
            self.limits(positives, negatives) if self.limits else (worst.value, best.value)
        )
        threshold = worst.details.get("threshold", np.nan)
        reading = reading._replace(least=least, most=most, threshold=threshold)
        if level is None:
            return reading
        low = self._ends(replace(worst, value=least), sides[0], level)[0]
        high = self._ends(replace(best, value=most), sides[1], level)[1]
        return reading._replace(low=np.minimum(low, least), high=np.maximum(high, most))

    def _ends(self, point: Point, sides: Sequence[_Buckets], level: float) -> tuple[float, float]:
        if self.exact.interval is None:
            return point.bracket(level, 1.0) if point.bracket else (np.nan, np.nan)
        a, b = (dot(u * u, side.squares) for u, side in zip(point.influences, sides, strict=True))
        m, r, a, b = np.array([[side.rows] for side in sides] + [[a], [b]])  # type: ignore[assignment]
        rows = effective_rows(
            *(np.concatenate([getattr(s, name) for s in sides]) for name in ("weight", "squares"))
        )
        spread = Spread.of_rows(np.asarray(a + b), np.zeros(1), np.array([rows]))
        low, high = self.exact.interval(np.array([point.value]), Sides(m, r, a, b), spread, level)  # type: ignore[arg-type]
        return low[0], high[0]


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
        replace(side, sums=side.sums * [[1], [1], [factor]])
        for side, factor in zip(sides, factors, strict=True)
    )
    return own, rest


def _mean(
    readings: Sequence[_Reading], weighted: bool, rows: float, level: float | None
) -> _Reading:
    """The mean over the classes in the truth, and of their ends, as if all erred together."""
    present = np.array([reading for reading in readings if reading.support])
    least, most, low, high, support, smallest, _ = present.T
    shares = support / support.sum() if weighted else np.full(len(support), 1 / len(support))
    arm = 0.0
    if weighted and level is not None:  # The shares are estimates too.
        gaps = (least + most) / 2 - dot(shares, least + most) / 2
        arm = normal_quantile(level) * (dot(shares, gaps * gaps) / rows) ** 0.5
    means = (dot(shares, values) for values in (least, most, low - arm, high + arm))
    return _Reading(*means)._replace(smallest=smallest.min())
