"""Counting pairs of codes."""

from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.kernels.compiler import Kernel
from errbar.kernels.policy import compiled


def count_pairs(first: Array, second: Array, shape: tuple[int, int], weight: Array | None) -> Array:
    """`[sum, pair]` of codes in row-major order: the rows, then if weighted sum w and sum w^2."""
    size = shape[0] * shape[1]
    if compiled():
        out = np.zeros((size, 1 if weight is None else 3))
        if not _count(first, second, shape[0], shape[1], weight, out):
            raise IndexError("a code lies outside the table")
        return out.T
    key = np.multiply(first, shape[1], dtype=np.int64)
    key += second
    rows = np.bincount(key, None, size)
    if weight is None:
        return rows[None]
    return np.stack([rows, np.bincount(key, weight, size), np.bincount(key, weight**2, size)])


@Kernel
def _count(first: Array, second: Array, height: int, width: int, weight: Any, out: Array) -> bool:
    flat = out.reshape(-1)
    for row in range(len(first)):
        i, j = np.uint64(first[row]), np.uint64(second[row])
        if i >= np.uint64(height) or j >= np.uint64(width):
            return False
        key = i * np.uint64(width) + j
        if weight is None:
            flat[key] += 1.0
        else:
            out[key, 0] += 1.0
            out[key, 1] += weight[row]
            out[key, 2] += weight[row] * weight[row]
    return True
