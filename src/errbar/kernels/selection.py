"""Order statistics without a full sort: a sample brackets them, and only the bracket is ordered.

Where the sample misled, everything is ordered after all, so the answer never depends on it.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from errbar.arrays import Array, dot, rounding_of
from errbar.kernels.compiler import Function, jitable, kernel_for_formula
from errbar.kernels.policy import compiled
from errbar.kernels.rowwise import Rowwise
from errbar.kernels.threads import in_threads

_SAMPLE = 40_000
_FEW_WEIGHTED = 4_000  # Sorting with weights is slow, so a sample pays far sooner.
_SLACK = 2.0  # Over the root of the sample's size: four standard errors of a median's share.
_WORD = 64


class Place(NamedTuple):
    """Where the weight so far first reaches (left) or passes (right) `part / among` of it all."""

    part: float
    among: int
    side: Literal["left", "right"]

    def mass(self, total: float) -> float:
        """That weight."""
        return self.part * total / self.among

    def rank(self, rows: int) -> int:
        """Its rank from zero among equal rows."""
        mass = self.mass(rows)
        rank = math.ceil(mass) - 1 if self.side == "left" else math.floor(mass)
        return min(max(rank, 0), rows - 1)


def order_statistics(
    chunks: Sequence[Rowwise], places: Sequence[Place], checked: bool = True
) -> Array | None:
    """A formula's values at some places that lie close together.

    For rows that are not yet `checked`, it is None unless they are found to be finite on the way.
    """
    rows = sum(len(chunk.truth) for chunk in chunks)
    ranks = [place.rank(rows) for place in places]
    if not (checked or (compiled() and is_sampled(rows))):
        return None
    if is_sampled(rows):
        step = rows // _SAMPLE | 1
        sample = np.sort(np.concatenate([chunk.every(step).values() for chunk in chunks]))
        low, high = _bracket(sample, np.arange(1, len(sample) + 1), len(sample), places)
        parts = list(in_threads(lambda chunk: _between(chunk, low, high), chunks))
        if not (checked or all(finite for *_, finite in parts)):
            return None
        inner = np.concatenate([part[1] for part in parts])
        below = sum(part[0] for part in parts)
        shifted = [rank - below for rank in ranks]
        if min(shifted) >= 0 and max(shifted) < len(inner):
            return select(inner, shifted)
    values = [chunk.values() for chunk in chunks]
    return select(np.concatenate(values) if values[1:] else values[0], ranks)


def weighted_order_statistics(values: Array, weight: Array, places: Sequence[Place]) -> Array:
    """The same for values that have weights."""
    if len(values) > _FEW_WEIGHTED:
        step = int((len(values) / 4) ** (1 / 3)) | 1  # This leaves the fewest rows to sort in all.
        some = weight[::step].copy()
        sample, mass = _accumulated(values[::step].copy(), some)
        low, high = _bracket(sample, mass, mass[-1] ** 2 / dot(some, some), places)
        below = values < low
        inside = np.flatnonzero(~below & (values <= high))
        inner, mass = _accumulated(values[inside], weight[inside])
        start, total = dot(weight, below), weight.sum()
        ranks = _ranks(start + mass, total, places)
        if ranks.min() > 0 and ranks.max() < len(inner):
            return inner[ranks]
    values, mass = _accumulated(values, weight)
    return values.take(_ranks(mass, mass[-1], places), mode="clip")


def is_sampled(rows: int) -> bool:
    """Whether there are enough rows for a sample to pay."""
    return rows > 10 * _SAMPLE


def _bracket(
    sample: Array, mass: Array, rows: float, places: Sequence[Place]
) -> tuple[float, float]:
    """Values that almost surely enclose the places, from a sorted sample worth so many `rows`."""
    shares, slack = [place.mass(1.0) for place in places], _SLACK / math.sqrt(rows)
    first, last = mass.searchsorted(mass[-1] * np.array([min(shares) - slack, max(shares) + slack]))
    return (
        sample[first] if 0 < first < len(sample) else -np.inf,
        sample[last] if last < len(sample) else np.inf,
    )


def _accumulated(values: Array, weight: Array) -> tuple[Array, Array]:
    order = values.argsort()
    return values[order], weight[order].cumsum()


def _ranks(mass: Array, total: float, places: Sequence[Place]) -> Array:
    """Where some places fall among cumulative weights. Sums of whole weights are exact."""
    exact, ranks = total % 1 == 0 and not (mass % 1).any(), []
    for place in places:
        slack = 0.0 if exact else total * rounding_of(place.mass(1.0))
        wanted = place.mass(total) + (slack if place.side == "right" else -slack)
        ranks.append(mass.searchsorted(wanted, place.side))
    return np.array(ranks)


def select(values: Array, ranks: Sequence[int]) -> Array:
    """Sort only the stretch of the last axis that holds the ranks, and take them.

    NumPy vectorises one partition at a time.
    """
    first, last = min(ranks), max(ranks)
    values.partition(first)
    values[..., first:].partition(last - first)
    values[..., first:last].sort()
    return values.take(ranks, -1)


def _between(chunk: Rowwise, low: float, high: float) -> tuple[int, Array, bool]:
    """How many values lie below `low`, those up to `high`, and False if a row is unsound."""
    if not compiled():
        values = chunk.values()
        return int(np.count_nonzero(values < low)), values[(values >= low) & (values <= high)], True
    out = np.empty(len(chunk.truth))
    below, kept, faults = _keep_between(chunk.formula)(
        chunk.truth, chunk.prediction, chunk.parameter, float(low), float(high), out
    )
    return below, out[:kept].copy(), not faults


@jitable
def _lowest_bit(word: Any) -> Any:
    """The position of the lowest bit that is set, read from that bit's exponent as a float."""
    return (np.float64(word & -word).view(np.int64) >> 52 & 0x7FF) - 1023


@kernel_for_formula()
def _keep_between(formula: Function) -> Function:
    def loop(
        truth: Array, prediction: Array, parameter: float, low: float, high: float, out: Array
    ) -> tuple[int, int, int]:
        below = kept = faults = 0
        for start in range(0, len(truth), _WORD):
            y, p = truth[start : start + _WORD], prediction[start : start + _WORD]
            # Marking the few rows to keep in a word vectorises, where storing them would not.
            marks = np.int64(0)
            for row in range(len(y)):
                value = formula(y[row], p[row], parameter)
                below += value < low
                faults += (y[row] - y[row]) + (p[row] - p[row]) != 0
                marks |= np.int64((value >= low) & (value <= high)) << row
            while marks:
                row = _lowest_bit(marks)
                out[kept] = formula(y[row], p[row], parameter)
                kept, marks = kept + 1, marks & (marks - 1)
        return below, kept, faults

    return loop
