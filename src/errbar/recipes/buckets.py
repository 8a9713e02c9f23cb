"""One class against the rest, when their scores are known only to lie in buckets.

The worst order that buckets allow has each positive at its bucket's lower edge and each negative
at its upper one, and the best has the reverse. The exact statistic and interval read both.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from errbar.arrays import Array, dot
from errbar.intervals.curves import Sides
from errbar.recipes.curves import OfCurve
from errbar.recipes.sketched import effective_rows, spread_of
from errbar.recipes.sweep import Point, Side, Sweep
from errbar.summaries.sketch import Sketch

# The least and the greatest value of a statistic, given the positives' and negatives' buckets.
Limits: TypeAlias = Callable[[Sketch, Sketch], tuple[float, float]]


@dataclass(frozen=True)
class _Buckets(Side):
    """A side whose entries are buckets, with their `sums` as a sketch has them."""

    sums: Array = field(kw_only=True)

    @classmethod
    def at(cls, sketch: Sketch, edge: int) -> Self:
        order = sketch.edges[edge].argsort(kind="stable")
        return cls(sketch.edges[edge, order], sketch.sums[1, order], sums=sketch.sums[:, order])

    @property
    def rows(self) -> float:
        return effective_rows(self.sums)

    def row_weight(self, part: slice) -> float:
        weight, squares = self.sums[1:3, part].sum(axis=1)
        return float(squares / weight) if weight else 0.0

    def reaching(self, points: Array) -> Array:
        """`at_or_above` for points in any order."""
        order, weights = points.argsort(), np.empty(len(points))
        weights[order] = self.at_or_above(points[order])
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
    m, r = (effective_rows(side.sums) for side in problem)
    found = Bounded(support=positives.sums[1].sum(), smallest=min(m, r))
    if not m or (exact.needs_negatives and not r):
        return found
    sides = [(_Buckets.at(positives, k), _Buckets.at(negatives, 1 - k)) for k in (0, 1)]
    worst, best = (exact.statistic(Sweep(*pair)) for pair in sides)
    least, most = limits(positives, negatives) if limits else (worst.value, best.value)
    found = found._replace(least=least, most=most, threshold=worst.details.get("threshold", np.nan))
    if level is None:
        return found
    low, _ = _ends(exact, replace(worst, value=least), sides[0], level)
    _, high = _ends(exact, replace(best, value=most), sides[1], level)
    return found._replace(low=np.minimum(low, least), high=np.maximum(high, most))


def _ends(
    exact: OfCurve, point: Point, sides: Sequence[_Buckets], level: float
) -> tuple[float, float]:
    a, b = (dot(u * u, side.sums[2]) for u, side in zip(point.influences, sides, strict=True))
    spread = spread_of(np.hstack(point.influences), np.hstack([side.sums for side in sides]))
    if exact.interval is not None:
        each = Sides(*np.array([[sides[0].rows], [sides[1].rows], [a], [b]]))
        low, high = exact.interval(np.array([point.value]), each, spread, level)
        return low[0], high[0]
    deflation = spread.deflation(level)[0]
    return point.bracket(level, deflation) if point.bracket and deflation > 0 else (np.nan, np.nan)
