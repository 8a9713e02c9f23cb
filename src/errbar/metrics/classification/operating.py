"""The best threshold under a constraint, and what it achieves.

The threshold is itself estimated. So each interval joins, in quadrature, the noise of counting
at a fixed threshold with how far the result moves over the thresholds that the data allow.
"""

from functools import partial

import numpy as np

from errbar.arrays import Array
from errbar.intervals.proportion import wilson
from errbar.intervals.quantile import quantile_ranks
from errbar.metrics.options import Fraction
from errbar.metrics.registry import SCORES, UNIT, metric
from errbar.recipes.base import Average
from errbar.recipes.curves import OfCurve
from errbar.recipes.sweep import Point, Sweep


class _Thresholds:
    """Each positive's score as a threshold, rising, with the weights it decides positive."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.scores = sweep, sweep.positives.scores
        self.hits, self.misses = (side.at_or_above(self.scores) for side in sweep)
        self.recall = self.hits / self.hits[0]
        self.precision = self.hits / (self.hits + self.misses)

    def rows(self, hits: Array, misses: Array) -> Array:
        """How many independent rows a precision is worth, for a given weight of each class."""
        a, b = (side.total / side.rows if side.total else 0.0 for side in self.sweep)
        share = np.clip(hits / (hits + misses), 0.05, 0.95)
        return (hits + misses) / (a * (1 - share) + (b or a) * share)

    def influences(self, at: int, of_recall: float, of_precision: float) -> tuple[Array, Array]:
        """Influences on a sum of the recall and the precision at one threshold."""
        hit, miss = (side.scores >= self.scores[at] for side in self.sweep)
        scale = of_precision / (self.hits[at] + self.misses[at])
        on_recall = of_recall * (hit - self.recall[at]) / self.hits[0]
        return on_recall + scale * hit * (1 - self.precision[at]), -scale * miss * self.precision[
            at
        ]

    def slope(self, at: int) -> float:
        """About how much precision falls for each unit of recall near one threshold."""
        reach = int(2 * len(self.scores) ** 0.5)
        low, high = max(at - reach, 0), min(at + reach, len(self.scores) - 1)
        run = self.recall[low] - self.recall[high]
        return max(0.0, float(self.precision[high] - self.precision[low]) / run) if run else 0.0


def _joined(
    value: float, n: float, level: float, moved: tuple[float, float]
) -> tuple[float, float]:
    low, high = (end[0] for end in wilson(np.array([value]), np.array([n]), level))
    down, up = max(value - moved[0], 0.0), max(moved[1] - value, 0.0)
    return value - np.hypot(value - low, down), value + np.hypot(high - value, up)


def _precision_at_recall(target: float, sweep: Sweep) -> Point:
    curve = _Thresholds(sweep)
    at = int(np.argmax(np.where(curve.recall >= target, curve.precision, -1.0)))
    value, hits = float(curve.precision[at]), curve.hits[at]

    def bracket(level: float, deflation: float) -> tuple[float, float]:
        first, last, among = quantile_ranks(1 - target, sweep.positives.rows / deflation, level)
        lowest, highest = (
            max(int(np.count_nonzero(curve.recall >= (among - rank + 1) / among)) - 1, 0)
            for rank in (first, last)
        )
        most = curve.misses[lowest] if first else sweep.negatives.total
        least = curve.misses[highest] if last <= among else 0.0
        n = curve.rows(curve.hits[at], curve.misses[at]) / deflation
        return _joined(value, float(n), level, (hits / (hits + most), hits / (hits + least)))

    influences = curve.influences(at, curve.slope(at), 1.0)
    return Point(value, influences, bracket, {"threshold": curve.scores[at]})


@metric(SCORES, better="higher", bounds=UNIT, main="r")
def precision_at_recall(r: Fraction, average: Average | None = None) -> OfCurve:
    """The best precision of any threshold whose recall is at least `r`.

    The estimate's `threshold` is the one that achieves it.
    """
    return OfCurve(partial(_precision_at_recall, r), "threshold range", None, average)


def _recall_at_precision(target: float, sweep: Sweep) -> Point:
    curve = _Thresholds(sweep)
    reached = curve.precision >= target
    at = int(np.argmax(reached)) if reached.any() else len(reached) - 1
    value = float(curve.recall[at]) if reached.any() else 0.0

    def bracket(level: float, deflation: float) -> tuple[float, float]:
        ends = wilson(curve.precision, curve.rows(curve.hits, curve.misses) / deflation, level)
        surely, perhaps = (float(curve.recall[end >= target].max(initial=0.0)) for end in ends)
        return _joined(value, sweep.positives.rows / deflation, level, (surely, perhaps))

    slope = curve.slope(at)
    influences = curve.influences(at, 1.0, 1 / slope if slope else 0.0)
    return Point(value, influences, bracket, {"threshold": curve.scores[at] if value else np.nan})


@metric(SCORES, better="higher", bounds=UNIT, main="p")
def recall_at_precision(p: Fraction, average: Average | None = None) -> OfCurve:
    """The best recall of any threshold whose precision is at least `p`.

    The estimate's `threshold` is the one that achieves it. If none does, the recall is 0.
    """
    zero = f"no threshold reaches a precision of {p:g}"
    return OfCurve(partial(_recall_at_precision, p), "threshold range", None, average, zero=zero)
