"""Histograms of bounded size, whose buckets are a fixed share of the values in them wide.

The buckets are DDSketch's, in the form that needs no logarithm: two floats share a bucket if
their bits agree after the last `shift` are dropped. Each histogram takes the least shift that
leaves it `MOST_BUCKETS`, and a coarser bucket is a union of finer ones. So a sketch depends on
its rows alone, and not on how they were split or merged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errbar.arrays import Array, runs
from errbar.summaries.base import Recode, Summary, joined_cells

# At least 4,096, which is what the signs and exponents alone can fill.
MOST_BUCKETS = 8192
_PIECE = 1 << 17
_BY_BUCKET = ("cell", "series", "shift", "edges", "sums")
_POWERS_OF_TWO = np.uint64(1) << np.arange(64, dtype=np.uint64)
_HALF = np.float64(0.5).view(np.int64)


@dataclass(frozen=True)
class Sketch(Summary):
    """Buckets in order of `cell`, `series` and value. Each cell has a histogram for each series.

    `edges[2, bucket]` are the least and the greatest value that fell in a bucket, which bound
    the error. `sums[4, bucket]` are of the weights to the powers 0, 1, 2 and 4; frequency weights
    count as rows throughout. The buckets of `probabilities` narrow towards 1 as they do towards 0.
    """

    cell: Array
    series: Array
    shift: Array
    edges: Array
    sums: Array
    probabilities: Array

    @classmethod
    def of(
        cls,
        cell: Array,
        series: Array,
        values: Array,
        weight: Array | None,
        frequency: bool,
        probabilities: bool = False,
    ) -> Self:
        """Sketch one value a row, a piece at a time so as to stay in the cache."""
        if len(values) > _PIECE:
            pieces = [
                cls.of(
                    cell[own],
                    series[own],
                    values[own],
                    None if weight is None else weight[own],
                    frequency,
                    probabilities,
                )
                for own in (slice(at, at + _PIECE) for at in range(0, len(values), _PIECE))
            ]
            return (whole := cls.joined(pieces)).pooled(whole.cell)
        ones, values = np.ones(len(values)), np.asarray(values, np.float64) + 0.0
        weight = ones if weight is None else weight
        squares = weight * weight
        sums = np.stack([weight] * 4 if frequency else [ones, weight, squares, squares * squares])
        edges, shift = np.broadcast_to(values, (2, len(values))), np.zeros(len(values), np.uint8)
        return cls(cell, series, shift, edges, sums, np.array(probabilities)).pooled(cell)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The parts end to end, which is a sketch only if they hold different series."""
        columns = {name: np.hstack([getattr(part, name) for part in parts]) for name in _BY_BUCKET}
        return replace(parts[0], **columns)

    @classmethod
    def merge(cls, parts: Sequence[Self], recodes: Sequence[Recode], cells: int) -> Self:
        """Add the parts' histograms."""
        return cls.joined(parts).pooled(joined_cells([part.cell for part in parts], recodes))

    def by(self, group: Array, size: int) -> list[Self]:
        """Each group's sketch, given each cell's group."""
        pooled = self.pooled(group[self.cell])
        bounds = pooled.cell.searchsorted(np.arange(size + 1))
        return [pooled.take(slice(bounds[k], bounds[k + 1])) for k in range(size)]

    def of_series(self, series: int) -> Self:
        """One histogram of a group's sketch."""
        return self.take(slice(*self.series.searchsorted([series, series + 1])))

    def take(self, buckets: Array | slice) -> Self:
        """Some of the buckets."""
        return replace(self, **{name: getattr(self, name)[..., buckets] for name in _BY_BUCKET})

    def pooled(self, cell: Array) -> Self:
        """One histogram for each series of each of the given cells."""
        if not len(cell):
            return self
        width = int(self.series.max()) + 1
        owner = cell.astype(np.int64) * width + self.series
        keys = _keys(self.edges[0], bool(self.probabilities))
        order = keys.argsort()
        if owner.any():
            order = order[runs(owner[order], int(owner.max()) + 1)[0]]
        keys, owner = keys[order], owner[order]
        opens = np.append(True, owner[1:] != owner[:-1])
        histogram = opens.cumsum() - 1
        # A value opens a new bucket at every shift below this.
        parting = _POWERS_OF_TWO.searchsorted(keys ^ np.roll(keys, 1), "right")
        parting[opens] = 64
        shift = np.maximum.reduceat(self.shift[order], np.flatnonzero(opens))
        _widen(shift, histogram, parting)
        starts = np.flatnonzero(parting > shift[histogram])
        least, most = self.edges[0][order[starts]], self.edges[1][order]
        return type(self)(
            (owner[starts] // width).astype(np.int32),
            (owner[starts] % width).astype(np.int32),
            shift[histogram[starts]],
            np.stack([least, np.maximum.reduceat(most, starts)]),
            np.add.reduceat(self.sums.take(order, axis=1), starts, axis=1),
            self.probabilities,
        )


def _widen(shift: Array, histogram: Array, parting: Array) -> None:
    """Raise each histogram's shift until few enough buckets are left."""
    bounds = histogram.searchsorted(np.arange(len(shift) + 1))
    for index in np.flatnonzero(np.diff(bounds) > MOST_BUCKETS).tolist():
        counts = np.bincount(parting[bounds[index] : bounds[index + 1]])
        buckets = counts.sum() - counts.cumsum()
        shift[index] = max(shift[index], np.argmax(buckets <= MOST_BUCKETS))


def _keys(values: Array, probabilities: bool) -> Array:
    """Whole numbers in the order of the values."""
    if probabilities:
        nearer = _signed_bits(np.minimum(values, 1.0 - values)) - _HALF
        keys = np.where(values > 0.5, -nearer, nearer)
    else:
        keys = _signed_bits(values)
    return keys.view(np.uint64) ^ _POWERS_OF_TWO[63]


def _signed_bits(values: Array) -> Array:
    bits = np.abs(values).view(np.int64)
    return np.where(values < 0, -bits, bits)
