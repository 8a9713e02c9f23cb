"""The least and greatest of some floats: one pass that answers every check on their range."""

import numpy as np

from errbar.arrays import Array
from errbar.kernels.compiler import Kernel, larger, reduction, smaller
from errbar.kernels.policy import compiled


def extent(values: Array) -> tuple[float, float]:
    """The least and the greatest. Both are NaN if any value is."""
    if compiled() and values.size and values.dtype == np.float64 and values.flags.c_contiguous:
        return _extent(values.reshape(-1))
    return float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))


@reduction
def _range(values: Array) -> tuple[float, float]:
    least = most = values[0]
    for row in range(len(values)):
        least, most = smaller(least, values[row]), larger(most, values[row])
    return least, most


@Kernel
def _extent(values: Array) -> tuple[float, float]:
    least, most = np.inf, -np.inf
    for start in range(0, len(values), 512):
        block, gaps = values[start : start + 512], 0
        for row in range(len(block)):
            gaps += block[row] != block[row]
        if gaps:
            return np.nan, np.nan
        low, high = _range(block)
        least, most = min(least, low), max(most, high)
    return least, most
