"""Check, compute and reduce terms in one compiled pass, giving a record for each block of rows.

Sums are taken about a pivot, the mean of the block before or of the first rows. A block that lies
far from its pivot would lose digits, so it is summed again about its own mean.
"""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from errbar.arrays import Array
from errbar.kernels.compiler import (
    REDUCTION,
    Function,
    jitable,
    kernel_for_formula,
    larger,
    reduction,
    smaller,
)
from errbar.kernels.moments import (
    LEAST,
    MEAN,
    MOST,
    ROWS,
    W1,
    W2,
    W2_D,
    W3,
    W3_D,
    W3_D2,
    W3_D3,
    Records,
    block_rows,
    empty_records,
    minus,
    part,
    powers,
)
from errbar.kernels.rowwise import Rowwise

# The least and greatest value, then the sums of w d, w2 d, w2 d^2, w3 d, w3 d^2 and w3 d^3.
Sums: TypeAlias = tuple[float, float, float, float, float, float, float, float]
_NO_SUMS: Sums = (np.inf, -np.inf, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


def fused_moments(
    terms: Sequence[Rowwise],
    paired: bool,
    squared: bool,
    weight: Array | None,
    frequency: bool,
    limits: tuple[float, float],
) -> Records | None:
    """The moments of one or two terms of one truth, which is floats or else 0 and 1.

    If `paired`, the second is replaced by what it adds to the first. If `squared`, its squared
    distance from its mean is a third. Columns may be float32; the arithmetic is not. Returns None
    if a truth or a term is not finite, or if a row is below its floor or outside the predictions'
    `limits`.
    """
    first, last = terms[0], terms[-1]
    size, binary = block_rows(len(first.truth)), first.truth.dtype.kind != "f"
    out = empty_records(-(-len(first.truth) // size), len(terms) + squared)
    least, low = map(max, first.floors, last.floors, (-sys.float_info.max, limits[0]))
    sound = _fused(first.formula, last.formula, binary, paired, squared)(
        first.truth,
        first.prediction,
        last.prediction if terms[1:] else None,
        weight,
        (first.parameter, last.parameter),
        frequency,
        size,
        (least, low, limits[1]),
        *out,
    )
    return out if sound else None


@reduction
def _add(sums: Sums, value: float, d: float, w: tuple[float, float, float], weight: Any) -> Sums:
    least, most = smaller(sums[0], value), larger(sums[1], value)
    square = d * d
    if weight is None:
        first, second = sums[2] + d, sums[4] + square
        return least, most, first, first, second, first, second, sums[7] + square * d
    return (
        least,
        most,
        sums[2] + w[0] * d,
        sums[3] + w[1] * d,
        sums[4] + w[1] * square,
        sums[5] + w[2] * d,
        sums[6] + w[2] * square,
        sums[7] + w[2] * square * d,
    )


@jitable
def _centre(sums: Sums, pivot: float, sizes: Array, record: Array) -> tuple[float, float]:
    """Write a term's record. Returns the pivot's distance from the mean, and sum w2 d^2."""
    least, most, w1_d, w2_d, w2_d2, w3_d, w3_d2, w3_d3 = sums
    mean = min(max(pivot + w1_d / sizes[W1], least), most)
    gap, w2, w3 = pivot - mean, sizes[W2], sizes[W3]
    record[MEAN], record[LEAST], record[MOST] = mean, least, most
    record[W2_D], record[W3_D] = w2_d + gap * w2, w3_d + gap * w3
    record[W3_D2] = w3_d2 + gap * (2 * w3_d + gap * w3)
    record[W3_D3] = w3_d3 + gap * (3 * w3_d2 + gap * (3 * w3_d + gap * w3))
    return gap, w2_d2 + gap * (2 * w2_d + gap * w2)


@jitable
def _product(raw: float, one: Sums, gap: float, other: Sums, shift: float, w2: float) -> float:
    """Sum w2 d d' about two terms' means, given it about their pivots, and `_centre`'s gaps."""
    return raw + gap * other[3] + shift * (one[3] + gap * w2)


@jitable
def _real(truth: Any, binary: bool) -> float:
    """Converting a 64-bit integer would stop a loop from vectorising."""
    return (1.0 if truth else 0.0) if binary else np.float64(truth)


@kernel_for_formula(REDUCTION)
def _fused(
    formula: Function, second: Function, binary: bool, paired: bool, squared: bool
) -> Function:
    def loop(
        truth: Array,
        prediction: Array,
        other: Any,
        weight: Any,
        parameters: tuple[float, float],
        frequency: bool,
        size: int,
        limits: tuple[float, float, float],
        out_sizes: Array,
        out_terms: Array,
        out_products: Array,
    ) -> bool:
        least, low, high = limits
        pivot0 = pivot1 = pivot2 = 0.0
        block = attempts = 0
        first = min(len(truth), 32)
        for row in range(first):
            true, given = _real(truth[row], binary), np.float64(prediction[row])
            pivot0 = pivot0 + np.float64(formula(true, given, parameters[0])) / first
        while block < len(out_sizes):
            start, stop = block * size, min(block * size + size, len(truth))
            y, p = truth[start:stop], prediction[start:stop]
            q, w = part(other, start, stop), part(weight, start, stop)
            if other is not None and squared:  # The third term needs the second's very mean.
                pivot1 = second(np.float64(y[0]), np.float64(q[0]), parameters[1])
                gaps = gap_squares = mass = 0.0
                for row in range(len(y)):
                    d1 = minus(
                        second(np.float64(y[row]), np.float64(q[row]), parameters[1]), pivot1
                    )
                    w1 = powers(w, row, frequency)[0]
                    gaps, gap_squares, mass = gaps + w1 * d1, gap_squares + w1 * d1 * d1, mass + w1
                pivot1 = minus(pivot1, -gaps / mass)
                pivot2 = pivot2 if attempts else (gap_squares - gaps * gaps / mass) / mass
            sums0 = sums1 = sums2 = _NO_SUMS
            sum1 = sum2 = sum3 = raw01 = raw02 = raw12 = 0.0
            faults = 0
            for row in range(len(y)):
                true, given = _real(y[row], binary), np.float64(p[row])
                value, ws = formula(true, given, parameters[0]), powers(w, row, frequency)
                known = np.uint64(y[row]) <= 1 if binary else (true >= least) & (true < np.inf)
                faults += not (known & (given >= low) & (given <= high))
                d0 = minus(value, pivot0)
                sums0 = _add(sums0, value, d0, ws, weight)
                if weight is not None:
                    sum1, sum2, sum3 = sum1 + ws[0], sum2 + ws[1], sum3 + ws[2]
                if other is not None:
                    given = np.float64(q[row])
                    value = minus(second(true, given, parameters[1]), value if paired else 0.0)
                    faults += paired and not ((given >= low) & (given <= high))
                    d1 = minus(value, pivot1)
                    sums1, raw01 = _add(sums1, value, d1, ws, weight), raw01 + ws[1] * d0 * d1
                    if squared:
                        d2 = minus(d1 * d1, pivot2)
                        sums2 = _add(sums2, d1 * d1, d2, ws, weight)
                        raw02, raw12 = raw02 + ws[1] * d0 * d2, raw12 + ws[1] * d1 * d2
            if faults or not abs(sums0[7]) + abs(sums1[7]) + abs(sums2[7]) < np.inf:
                return False
            sizes, terms, products = out_sizes[block], out_terms[block], out_products[block]
            if weight is None:
                sum1 = sum2 = sum3 = float(len(y))
            sizes[ROWS], sizes[W1], sizes[W2], sizes[W3] = len(y), sum1, sum2, sum3
            gap0, products[0, 0] = _centre(sums0, pivot0, sizes, terms[0])
            pivot0, far = terms[0, MEAN], gap0 * gap0 * sum2 > products[0, 0]
            if other is not None:
                gap1, products[1, 1] = _centre(sums1, pivot1, sizes, terms[1])
                products[0, 1] = products[1, 0] = _product(raw01, sums0, gap0, sums1, gap1, sum2)
                pivot1, far = terms[1, MEAN], far | (gap1 * gap1 * sum2 > products[1, 1])
                if squared:
                    gap2, products[2, 2] = _centre(sums2, pivot2, sizes, terms[2])
                    products[0, 2] = _product(raw02, sums0, gap0, sums2, gap2, sum2)
                    products[1, 2] = _product(raw12, sums1, gap1, sums2, gap2, sum2)
                    products[2, 0], products[2, 1] = products[0, 2], products[1, 2]
                    pivot2, far = terms[2, MEAN], far | (gap2 * gap2 * sum2 > products[2, 2])
            again = far and attempts < 3
            block, attempts = (block, attempts + 1) if again else (block + 1, 0)
        return True

    return loop
