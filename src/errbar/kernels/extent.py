"""The least and greatest of some floats: one pass that answers every check on their range."""

from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.kernels.compiler import Kernel, jitable
from errbar.kernels.policy import compiled

_MAGNITUDE = (1 << 63) - 1


def extent(values: Array) -> tuple[float, float]:
    """The least and the greatest. Both are NaN if any value is."""
    if compiled() and values.size and values.dtype == np.float64 and values.flags.c_contiguous:
        return _extent(values.reshape(-1).view(np.int64))
    if not values.size:
        return np.inf, -np.inf
    if values.ndim == 1 and values.flags.c_contiguous:  # These start far sooner than min and max.
        return values.item(values.argmin()), values.item(values.argmax())
    return float(values.min()), float(values.max())


def greatest(unsigned: Array) -> tuple[int, Array | None]:
    """The greatest of some whole numbers; and perhaps, if all are 0 or 1, a copy in bytes."""
    if compiled() and unsigned.itemsize == 8 and unsigned[:64].max() <= 1:
        narrow = np.empty(len(unsigned), np.uint8)
        if (bits := int(_narrowed(unsigned, narrow))) <= 1:
            return bits, narrow
    return unsigned.item(unsigned.argmax()), None


@Kernel
def _narrowed(unsigned: Array, out: Array) -> Any:
    """Returns all their bits together."""
    bits = np.uint64(0)
    for row in range(len(unsigned)):
        bits |= unsigned[row]
        out[row] = unsigned[row]
    return bits


@jitable
def in_order(bits: Any) -> Any:
    """A float's bits as an integer in the floats' order, with NaN outermost; and back again."""
    return bits ^ (bits >> 63 & _MAGNITUDE)


@Kernel
def _extent(bits: Array) -> tuple[float, float]:
    least = most = in_order(bits[0])
    for row in range(len(bits)):
        key = in_order(bits[row])
        least, most = min(least, key), max(most, key)
    low = float(np.int64(in_order(least)).view(np.float64))
    high = float(np.int64(in_order(most)).view(np.float64))
    return (low, high) if low <= high else (np.nan, np.nan)
