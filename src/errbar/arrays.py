"""Array types, and the few array idioms that every layer uses."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Label: TypeAlias = bool | int | float | str


_BLAS_PIECE = 10_000
_ONES = np.ones(_BLAS_PIECE)


def sum_by(codes: Array, values: Array, size: int) -> Array:
    """The sum of `values` for each code below `size`."""
    return np.bincount(codes, values, size).astype(np.float64, copy=False)


def end_to_end(chunks: Sequence[Array]) -> Array:
    """Vectors as one, not to be written to. It is a view if they are adjoining parts of another."""
    first = chunks[0]
    if len(chunks) == 1:
        return first
    if first.base is None or not all(
        (a.ndim, a.dtype, a.strides) == (1, b.dtype, b.strides)
        and a.base is b.base
        and a.ctypes.data + len(a) * a.strides[0] == b.ctypes.data
        for a, b in pairwise(chunks)
    ):
        return np.concatenate(chunks)
    return np.lib.stride_tricks.as_strided(first, (sum(map(len, chunks)),), first.strides)


def dot(left: Array, right: Array | None) -> float:
    """An inner product, in pieces too short for BLAS to share among its threads.

    With no `right` it is the plain sum, which BLAS starts and finishes sooner than NumPy.
    """
    if len(left) <= _BLAS_PIECE:
        return left.dot(_ONES[: len(left)] if right is None else right)
    if left.dtype != (_ONES if right is None else right).dtype:
        return np.add.reduce(left) if right is None else np.einsum("i,i", left, right)
    whole = len(left) - len(left) % _BLAS_PIECE
    others = _ONES if right is None else right[:whole].reshape(-1, _BLAS_PIECE)
    pieces = np.vecdot(left[:whole].reshape(-1, _BLAS_PIECE), others)
    return dot(pieces, None) + dot(left[whole:], None if right is None else right[whole:])


def rounding_of(share: float) -> float:
    """How far a share may be off for being made of sums of fractions, as 0.1 + 0.7 is from 0.8.

    Where a value jumps as a share reaches a target, this must not decide it.
    """
    return 1e-11 * share * (1 - share)


def code_type(size: int) -> type[np.integer[Any]]:
    """The narrowest integer type that holds the codes below `size`."""
    return np.uint8 if size <= 1 << 8 else np.uint16 if size <= 1 << 16 else np.int64


def runs(codes: Array, size: int) -> tuple[Array, Array]:
    """A stable order that brings equal codes together, and each code's bounds within it."""
    order = np.argsort(codes.astype(code_type(size), copy=False), kind="stable")
    return order, np.concatenate(([0], np.bincount(codes, minlength=size).cumsum()))


def cross(columns: Sequence[Array], sizes: Sequence[int]) -> tuple[Array, Array]:
    """Number the distinct rows of several code columns, in lexicographic order.

    Returns each row's number, and for each number one row that has it.
    """
    key, span = np.asarray(columns[0], np.int64), int(sizes[0])
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        if span * int(size) >= 1 << 62:
            key, examples = cross([key], [span])
            span = len(examples)
        key, span = key * size + column, span * int(size)
    if span > 4 * len(key) + 1024:
        distinct, numbers = np.unique(key, return_inverse=True)
        examples = np.empty(len(distinct), np.int64)
        examples[numbers] = np.arange(len(key))
        return numbers, examples
    examples = np.full(span, -1)
    examples[key] = np.arange(len(key))
    present = examples >= 0
    return key if present.all() else (present.cumsum() - 1)[key], examples[present]
