"""Weighted points of the whole data, on a grid that coarsens to keep them few."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from errbar.arrays import Array, cross, sum_by
from errbar.summaries.base import Recode, Summary

MOST_EXACT = 4096


@dataclass(frozen=True)
class Histogram(Summary):
    """Finite `points[axis, point]`, with the `sums[2, point]` of weights and of their squares.

    A few points are kept as they are. More are rounded down to multiples of each axis's `step`,
    the least power of two that leaves at most its number of `bins`. Such grids nest, so no range
    need be known in advance and the order of merging does not matter. `thinned` says whether the
    points are those of a sample of the rows.
    """

    points: Array
    sums: Array
    bins: Array
    step: Array
    thinned: Array

    @classmethod
    def merge(cls, parts: Sequence[Self], recodes: Sequence[Recode], cells: int) -> Self:
        """Pool the parts' points."""
        return cls(
            np.concatenate([part.points for part in parts], axis=1),
            np.concatenate([part.sums for part in parts], axis=1),
            parts[0].bins,
            np.max([part.step for part in parts], axis=0),
            np.array(any(part.thinned for part in parts)),
        ).bounded()

    @property
    def records(self) -> int:
        """About how much work merging it takes."""
        return self.points.shape[1]

    def bounded(self) -> Self:
        """The same points, on the grid if they are too many to keep."""
        if self.records <= MOST_EXACT and not self.step.any():
            return self
        steps, codes, points = self.step.copy(), [], self.points.copy()
        for axis, (values, bins) in enumerate(zip(points, self.bins.tolist(), strict=True)):
            step = steps[axis] = max(steps[axis], _step(values.min(), values.max(), bins))
            cell = np.floor(values / step) if step else np.zeros(len(values))
            codes.append((cell - cell.min()).astype(np.int64))
            points[axis] = cell * step if step else values
        numbers, examples = cross(codes, self.bins.tolist())
        sums = np.array([sum_by(numbers, row, len(examples)) for row in self.sums])
        return type(self)(points[:, examples], sums, self.bins, steps, self.thinned)


def _step(least: float, most: float, bins: int) -> float:
    if least == most:
        return 0.0
    step = math.ldexp(1.0, math.frexp(max(most / bins - least / bins, 1e-300))[1] - 1)
    while math.floor(most / step) - math.floor(least / step) >= bins:
        step *= 2
    return step
