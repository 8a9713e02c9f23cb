"""Splitting and walking: what order-based metrics need besides NumPy's sort."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from errbar.arrays import Array, runs
from errbar.kernels.compiler import Kernel
from errbar.kernels.policy import compiled
from errbar.kernels.threads import in_threads

THREADED_ROWS = 100_000
_FEW_ROWS = 4000  # Below this, planning a compiled split costs more than it saves.
_PIECE = 1 << 17
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


def split(chunks: Sequence[Array], codes: Sequence[Array], size: int) -> list[Array]:
    """The values that have each code below `size`, in their original order, as new arrays."""
    if not compiled() or chunks[0].ndim > 1 or sum(map(len, chunks)) < _FEW_ROWS:
        if size == 2:
            pairs = list(zip(chunks, codes, strict=True))
            sides = [[x.compress(c == k, 0) for x, c in pairs] for k in (0, 1)]
            return [np.concatenate(side) if side[1:] else side[0] for side in sides]
        order, bounds = runs(np.concatenate(codes), size)
        return np.split(np.concatenate(chunks)[order], bounds[1:-1])
    counts = np.array([_tally(part, size) for part in codes])
    ends = counts.T.cumsum().reshape(size, -1)
    cursors = np.ascontiguousarray(ends.T - counts)
    out = np.empty(ends[-1, -1], chunks[0].dtype)
    for _ in in_threads(
        lambda k: _scatter(chunks[k], codes[k], cursors[k].copy(), out),
        range(len(chunks)),
        worthwhile=len(out) > THREADED_ROWS,
    ):
        pass
    return [out[start:stop] for start, stop in zip(cursors[0], ends[:, -1], strict=True)]


def _tally(codes: Array, size: int) -> Array:
    if size == 2:
        ones = np.count_nonzero(codes)
        return np.array([len(codes) - ones, ones])
    return np.bincount(codes, minlength=size)


@Kernel
def _scatter(values: Array, codes: Array, out_cursors: Array, out: Array) -> None:
    if len(out_cursors) == 2:  # Two cursors fit in registers.
        zero, one = out_cursors[0], out_cursors[1]
        for row in range(len(values)):
            code = np.int64(codes[row])
            out[np.uint64(zero + code * (one - zero))] = values[row]
            zero, one = zero + 1 - code, one + code
        return
    for row in range(len(values)):
        out[out_cursors[codes[row]]] = values[row]
        out_cursors[codes[row]] += 1


def mass_below(
    points: Array, values: Array, weight: Array | None, ties: float, out: Array | None = None
) -> Array:
    """For each point, the weight of the values below it plus `ties` times that of those equal.

    Both `points` and `values` must be sorted. `out` may be `points`.
    """
    mass = None if weight is None else np.concatenate(([0.0], weight.cumsum()))
    found = np.empty(len(points)) if out is None else out

    def fill(start: int) -> None:
        some, own = points[start : start + _PIECE], found[start : start + _PIECE]
        if compiled():
            first = (
                [int(values.searchsorted(some[0], side)) for side in _SIDES] if start else [0, 0]
            )
            _walk(some, values, mass, float(ties), *first, own)
            return
        below, through = (values.searchsorted(some, side) for side in _SIDES)
        if mass is not None:
            below, through = mass[below], mass[through]
        own[:] = (1.0 - ties) * below + ties * through

    list(in_threads(fill, range(0, len(points), _PIECE), worthwhile=len(points) > _PIECE))
    return found


@Kernel
def _walk(
    points: Array, values: Array, mass: Any, ties: float, below: int, through: int, out: Array
) -> None:
    size = len(values)
    for row in range(len(points)):
        point = points[row]
        # Stepping by a count of four comparisons spares most mispredicted branches.
        while below + 4 <= size:
            step = 0
            for ahead in range(4):
                step += values[np.uint64(below + ahead)] < point
            below += step
            if step < 4:
                break
        else:
            while below < size and values[below] < point:
                below += 1
        through = max(through, below)
        while through < size and values[np.uint64(through)] == point:
            through += 1
        if mass is None:
            out[row] = (1.0 - ties) * below + ties * through
        else:
            out[row] = (1.0 - ties) * mass[below] + ties * mass[through]
