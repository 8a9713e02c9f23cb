"""How much an estimate varies, from its units' influences on it.

A unit's influence u is how far it moves the estimate: for a mean, w (x - mean) / sum w.
"""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy import special

from errbar.arrays import Array, sum_by

Ends: TypeAlias = tuple[Array, Array]


def normal_quantile(level: float) -> float:
    """z for a two-sided interval."""
    return float(special.ndtri((1 + level) / 2))


def student_quantile(level: float, freedom: Array) -> Array:
    """t for a two-sided interval; NaN with no degrees of freedom."""
    return special.stdtrit(freedom, (1 + level) / 2)


def hull(*intervals: Ends) -> Ends:
    """The lowest low and the highest high, ignoring ends that are NaN."""
    lows, highs = zip(*intervals, strict=True)
    return np.fmin.reduce(lows), np.fmax.reduce(highs)


@dataclass(frozen=True, slots=True)
class Spread:
    """The variation of an array of estimates.

    `variance` and `skew` are over the independent units, of which there are effectively `units`:
    rows, or clusters. `row_variance` and `rows` (Kish's n) always treat rows as independent.
    """

    variance: Array
    skew: Array
    units: Array
    row_variance: Array
    rows: Array
    clustered: bool = False

    @classmethod
    def of_rows(cls, squares: Array, cubes: Array, rows: Array) -> Self:
        """From the sums of the rows' squared and cubed influences."""
        return cls(squares, _skew(squares, cubes), rows, squares, rows)

    def with_clusters(self, estimate: Array, influence: Array, size: Array) -> "Spread":
        """Given each cluster's summed influence, its size and the estimate it belongs to."""
        count = len(self.variance)
        total, clusters = sum_by(estimate, size, count), sum_by(estimate, size > 0, count)
        # Dividing by one less the cluster's share makes this the jackknife over clusters.
        jackknifed = influence / (1 - size / total[estimate])
        variance = sum_by(estimate, jackknifed**2, count) * (clusters - 1) / clusters
        skew = _skew(sum_by(estimate, influence**2, count), sum_by(estimate, influence**3, count))
        units = np.where(clusters > 1, total**2 / sum_by(estimate, size**2, count), 1.0)
        variance = np.where(clusters > 1, variance, np.nan)
        return Spread(variance, skew, units, self.row_variance, self.rows, clustered=True)

    @property
    def error(self) -> Array:
        """The standard error."""
        return np.sqrt(self.variance * (1.0 if self.clustered else self.units / (self.units - 1)))

    def student(self, level: float) -> Array:
        """t at the units' degrees of freedom."""
        return student_quantile(level, self.units - 1)

    def deflation(self, level: float) -> Array:
        """How many rows carry the information of one independent row: 1 without clusters."""
        if not self.clustered:
            return np.ones_like(self.variance)
        effect = np.where(
            self.row_variance > 0, self.variance / self.row_variance, self.rows / self.units
        )
        return np.maximum(1.0, effect * (self.student(level) / normal_quantile(level)) ** 2)


def _skew(squares: Array, cubes: Array) -> Array:
    return np.where(squares > 0, cubes / squares / np.sqrt(squares), 0.0)
