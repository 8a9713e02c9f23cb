"""Weighted centred moments of runs of rows.

Each run gives one record. With d a term's distance from its mean, and w2 and w3 the weights'
squares and cubes (or the weights themselves, when they are frequencies), a record holds:

    sizes[4]          rows, sum w, sum w2, sum w3
    terms[K, 7]       mean, minimum, maximum, sum w2 d, sum w3 d, sum w3 d^2, sum w3 d^3
    products[K, K]    sum w2 d d'
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from errbar.arrays import Array, dot
from errbar.elementwise import Each, maximum, minimum
from errbar.kernels.compiler import (
    Kernel,
    jitable,
    larger,
    reduction,
    smaller,
)
from errbar.kernels.extent import extent
from errbar.kernels.policy import compiled

Records: TypeAlias = tuple[Array, Array, Array]

BLOCK = 16_384  # Rows that stay in the cache, and few enough for a plain sum to keep its digits.

ROWS, W1, W2, W3 = range(4)
MEAN, LEAST, MOST, W2_D, W3_D, W3_D2, W3_D3 = range(7)


def block_rows(rows: int) -> int:
    """The rows in each record. A few blocks are cheaper to sum as one than to merge afterwards."""
    return BLOCK if rows > 8 * BLOCK else max(rows, 1)


def empty_records(count: int, terms: int) -> Records:
    """Records with nothing in them yet."""
    return np.zeros((count, 4)), np.zeros((count, terms, 7)), np.zeros((count, terms, terms))


def run_moments(
    values: Sequence[Array] | Array,
    weight: Array | None,
    frequency: bool,
    bounds: Array | None,
    squared: int,
) -> Records | None:
    """A record for each run between `bounds` of `values[K, rows]`; None if any is not finite.

    With no `bounds` the rows are one run. The values may be overwritten, unless the result is None.
    If `squared` is not -1, a last term is added: that term's squared distance from its mean.
    """
    extents = list(map(extent, values))
    for least, most in extents:
        if not (-math.inf < least and most < math.inf):
            return None
    if not compiled():
        runs = _OneRun(extents) if bounds is None else _Runs(bounds)
        return _numpy_runs(list(values), weight, frequency, runs, squared)
    rows, count = len(values[0]), len(values) + (squared >= 0)
    bounds = np.append(np.arange(0, rows, block_rows(rows)), rows) if bounds is None else bounds
    out = empty_records(len(bounds) - 1, count)
    columns = (*values, np.empty(rows)) if squared >= 0 else tuple(values)
    _runs(columns, weight, frequency, bounds, squared, *out)
    return out


class _Runs:
    """Reductions that give a number for each run."""

    def __init__(self, bounds: Array) -> None:
        self._starts, self._lengths = bounds[:-1], bounds[1:] - bounds[:-1]

    def table(self, columns: Sequence[Each]) -> Array:
        return np.array(columns, np.float64).T

    def total(self, x: Array, w: Array | None) -> Each:
        return np.add.reduceat(x if w is None else x * w, self._starts)

    def rows(self, x: Array) -> Each:
        return self._lengths

    def extent(self, x: Array, term: int) -> tuple[Each, Each]:
        return np.minimum.reduceat(x, self._starts), np.maximum.reduceat(x, self._starts)

    def of_rows(self, each: Each) -> Each:
        return each.repeat(self._lengths)


class _OneRun:
    """The same for one run, whose terms' extents are known."""

    def __init__(self, extents: Sequence[tuple[float, float]]) -> None:
        self._extents = extents

    def table(self, columns: Sequence[Each]) -> Array:
        return np.fromiter(columns, np.float64, len(columns))[None]

    total = staticmethod(dot)

    def rows(self, x: Array) -> Each:
        return len(x)

    def extent(self, x: Array, term: int) -> tuple[Each, Each]:
        return self._extents[term] if term < len(self._extents) else extent(x)

    def of_rows(self, each: Each) -> Each:
        return each


def _numpy_runs(
    values: list[Array], weight: Array | None, frequency: bool, runs: _Runs | _OneRun, squared: int
) -> Records:
    w2 = w3 = weight
    sum1 = sum2 = sum3 = rows = runs.rows(values[0])
    if weight is not None:
        w2, w3 = (weight, weight) if frequency else (weight * weight, weight**3)
        sum1, sum2, sum3 = (runs.total(w, None) for w in (weight, w2, w3))
    count = len(values) + (squared >= 0)
    terms: list[Each] = []
    products: list[Each] = [None] * count**2
    for k in range(count):
        d = values[k]
        least, most = runs.extent(d, k)
        mean = minimum(maximum(runs.total(d, weight) / sum1, least), most)
        d -= runs.of_rows(mean)
        square, d2 = d * d, d if w2 is None else d * w2
        values += [square] * (k == squared)
        for j in range(k + 1):
            products[j * count + k] = products[k * count + j] = runs.total(d2, values[j])
        d3, w3_d, w3_d2 = d2, (w2_d := runs.total(d2, None)), products[k * count + k]
        if w3 is not w2:
            w3_d, w3_d2 = runs.total(d3 := d * w3, None), runs.total(square, w3)
        terms += mean, least, most, w2_d, w3_d, w3_d2, runs.total(d3, square)
    table, end = runs.table([rows, sum1, sum2, sum3, *terms, *products]), 4 + 7 * count
    return (
        table[:, :4],
        table[:, 4:end].reshape(-1, count, 7),
        table[:, end:].reshape(-1, count, count),
    )


@jitable
def powers(weight: Any, row: int, frequency: bool) -> tuple[float, float, float]:
    """A row's w, w2 and w3."""
    if weight is None:
        return 1.0, 1.0, 1.0
    w = weight[row]
    factor = 1.0 if frequency else w
    return w, w * factor, w * factor * factor


@jitable
def part(column: Any, start: int, stop: int) -> Any:
    """A run of a column that may be None."""
    if column is None:
        return None
    return column[start:stop]


@reduction
def _reduce(
    values: Any,
    start: int,
    stop: int,
    weight: Any,
    frequency: bool,
    squared: int,
    sizes: Array,
    terms: Array,
    products: Array,
) -> None:
    rows = stop - start
    sum1 = sum2 = sum3 = float(rows)
    if weight is not None:
        sum1 = sum2 = sum3 = 0.0
        for row in range(rows):
            w1, w2, w3 = powers(weight, row, frequency)
            sum1, sum2, sum3 = sum1 + w1, sum2 + w2, sum3 + w3
    sizes[ROWS], sizes[W1], sizes[W2], sizes[W3] = rows, sum1, sum2, sum3
    for k in range(len(values)):
        x = values[k][start:stop]
        if squared >= 0 and k == len(values) - 1:
            source, centre = values[squared][start:stop], terms[squared, MEAN]
            for row in range(rows):
                x[row] = (source[row] - centre) * (source[row] - centre)
        total, least, most = 0.0, x[0], x[0]
        for row in range(rows):
            total += powers(weight, row, frequency)[0] * x[row]
            least, most = smaller(least, x[row]), larger(most, x[row])
        mean = min(max(total / sum1, least), most)
        w2_d = w2_d2 = w3_d = w3_d2 = w3_d3 = 0.0
        for row in range(rows):
            _, w2, w3 = powers(weight, row, frequency)
            d = minus(x[row], mean)
            w2_d, w2_d2, w3_d3 = w2_d + w2 * d, w2_d2 + w2 * d * d, w3_d3 + w3 * d * d * d
            if weight is not None:
                w3_d, w3_d2 = w3_d + w3 * d, w3_d2 + w3 * d * d
        if weight is None:
            w3_d, w3_d2 = w2_d, w2_d2
        terms[k, MEAN], terms[k, LEAST], terms[k, MOST] = mean, least, most
        terms[k, W2_D], terms[k, W3_D], terms[k, W3_D2], terms[k, W3_D3] = w2_d, w3_d, w3_d2, w3_d3
        products[k, k] = w2_d2
        for j in range(k):
            y, centre, product = values[j][start:stop], terms[j, MEAN], 0.0
            for row in range(rows):
                w2 = powers(weight, row, frequency)[1]
                product += w2 * minus(x[row], mean) * minus(y[row], centre)
            products[j, k] = products[k, j] = product


@jitable
def minus(x: float, centre: float) -> float:
    """A subtraction that the reduction around it may not reorder."""
    return x - centre


@Kernel
def _runs(
    out_values: Any,
    weight: Any,
    frequency: bool,
    bounds: Array,
    squared: int,
    out_sizes: Array,
    out_terms: Array,
    out_products: Array,
) -> None:
    for run in range(len(bounds) - 1):
        start, stop = bounds[run], bounds[run + 1]
        sizes, terms, products = out_sizes[run], out_terms[run], out_products[run]
        own = part(weight, start, stop)
        _reduce(out_values, start, stop, own, frequency, squared, sizes, terms, products)
