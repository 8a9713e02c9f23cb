"""Products of a sparse matrix: with itself, and with a vector."""

from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.kernels.compiler import Kernel
from errbar.kernels.policy import compiled


def gram(row: Array, column: Array, value: Array, width: int) -> Array:
    """V'V, for the matrix V with these entries, of which no two are in one place."""
    height = int(row.max()) + 1
    if 8 * len(value) > height * width:
        dense = np.zeros((height, width))
        dense[row, column] = value
        return dense.T @ dense
    if compiled():
        half = np.zeros((width, width))
        _add_products(row, column, value, np.full(height, -1), np.empty(len(row), np.int64), half)
        return half + half.T
    from scipy import sparse

    matrix = sparse.coo_array((value, (row, column)), (height, width)).tocsr()
    return (matrix.T @ matrix).toarray()


@Kernel
def _add_products(
    row: Array, column: Array, value: Array, out_latest: Array, out_before: Array, out_half: Array
) -> None:
    """Each entry is linked to the one before it in its row, which spares a sort."""
    for k in range(len(row)):
        own, x, other = out_half[column[k]], value[k], out_latest[row[k]]
        out_before[k], out_latest[row[k]] = other, k
        own[column[k]] += 0.5 * x * x
        while other >= 0:
            own[column[other]] += x * value[other]
            other = out_before[other]


def gram_of_codes(codes: Array, size: int, weight: Array | None) -> Array:
    """V'WV, where V has a column of ones and, for each column of codes, one for each code but 0.

    The columns for code 0 are there, but empty. It always runs compiled.
    """
    half = np.zeros((1 + codes.shape[1] * size,) * 2)
    _add_pairs(codes, size, weight, np.zeros(codes.shape[1] + 2, np.uint32), half)
    return half + half.T - np.diag(half.diagonal())


@Kernel
def _add_pairs(codes: Array, size: int, weight: Any, out_columns: Array, out_half: Array) -> None:
    for row in range(len(codes)):
        own, count, amount = codes[row], 1, 1.0 if weight is None else weight[row]
        for k in range(len(own)):  # It does not branch, as the codes cannot be foretold.
            out_columns[count] = 1 + k * size + own[k]
            count += own[k] != 0
        for i in range(count):
            line = out_half[out_columns[i]]
            for j in range(i + 1):
                line[out_columns[j]] += amount


def weighted_sums(row: Array, value: Array, column: Array, weights: Array) -> Array:
    """V w, for the matrix V with these entries. A product that is NaN counts as 0."""
    if not compiled():
        return np.bincount(row, np.nan_to_num(value * weights.take(column), copy=False))
    sums = np.zeros(int(row.max()) + 1)
    _add_weighted(row, value, column, weights, sums)
    return sums


@Kernel
def _add_weighted(row: Array, value: Array, column: Array, weights: Array, out: Array) -> None:
    for k in range(len(row)):
        product = value[k] * weights[column[k]]
        out[row[k]] += product if product == product else 0.0
