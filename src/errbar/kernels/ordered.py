"""Splitting and walking: what order-based metrics need besides NumPy's sort."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from errbar.arrays import Array, runs
from errbar.kernels.compiler import Kernel
from errbar.kernels.policy import compiled
from errbar.kernels.threads import THREADED_ROWS, get_threads, in_threads

_FEW_ROWS = 4000  # Below this, planning a compiled split costs more than it saves.
_FEW_TO_CARRY = 4_000  # Fewer are left to argsort, which takes one call.
_FEW_NEAR = 32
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


def sort_each(arrays: Sequence[Array]) -> None:
    """Sort in place. Long arrays are first partitioned, to give each thread an equal share."""
    total = sum(map(len, arrays))
    share = total if total <= THREADED_ROWS else -(-total // get_threads())

    def halves(piece: Array) -> list[Array]:
        if len(piece) <= 1.2 * share:  # Nearly even is not worth another pass.
            return [piece]
        piece.partition(middle := share * max(len(piece) // share // 2, 1))
        return [piece[:middle], piece[middle:]]

    if share < total:
        while max(map(len, arrays)) > 1.2 * share:
            arrays = [half for both in in_threads(halves, arrays) for half in both]
        arrays = sorted(arrays, key=len, reverse=True)
    list(in_threads(np.ndarray.sort, arrays, worthwhile=share < total))


def sort_carrying(values: Array, codes: Array) -> Array:
    """Sort floats in place, and return their codes in that order, twice as fast as argsort or more.

    The codes ride in the last bits of a copy. The few values that differ only there are put right.
    """
    if values.dtype != np.float64 or len(values) < _FEW_TO_CARRY:
        return _sort_indirectly(values, codes)
    mask = (1 << int(codes.max()).bit_length()) - 1
    # Of evenly spread values, about this many pairs would differ only there.
    if len(values) ** 2 * mask >> 52 > _FEW_NEAR or not np.isfinite(np.ptp(values)):
        return _sort_indirectly(values, codes)
    values += 0.0  # No negative zeros.
    rising, keys = values.copy(), values.view(np.int64) & ~mask
    keys |= codes
    sort_each([rising, keys.view(np.float64)])
    change = rising.view(np.uint64)[1:] ^ rising.view(np.uint64)[:-1]
    change -= np.uint64(1)  # Equal values wrap round, and so are not near.
    near = np.unique(rising.view(np.int64)[np.flatnonzero(change < mask)] & ~mask)
    if len(near) > _FEW_NEAR:
        return _sort_indirectly(values, codes)
    if len(near):
        rows = np.flatnonzero(np.isin(values.view(np.int64) & ~mask, near))
        keys[np.isin(keys & ~mask, near)] = codes[rows[values[rows].argsort()]]
    values[:] = rising
    keys &= mask
    return keys


def _sort_indirectly(values: Array, codes: Array) -> Array:
    values[:] = values[order := values.argsort()]
    return codes[order]


def mass_below(
    points: Array,
    values: Array,
    weight: Array | None,
    ties: float,
    out: Array | None = None,
    then: Callable[[Array], object] | None = None,
) -> Array:
    """For each point, the weight of the values below it plus `ties` times that of those equal.

    Both `points` and `values` must be sorted. `out` may be `points`. `then` may change each piece
    of the result in place, while that is still in the cache.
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
        else:
            own[:] = _searched(some, values, mass, ties)
        if then:
            then(own)

    if len(points) > _PIECE:
        list(in_threads(fill, range(0, len(points), _PIECE)))
    else:
        fill(0)
    return found


def _searched(points: Array, values: Array, mass: Array | None, ties: float) -> Array:
    """The same on NumPy, where binary searches are nearly all the cost."""
    first = 0
    if len(points) > _FEW_ROWS:
        first = int(values.searchsorted(points[0]))
        values = values[first : values.searchsorted(points[-1], "right")]
    if len(points) > max(len(values), _FEW_ROWS):  # Search for the fewer among the more.
        places = _places(values, points, 1 - ties)
        counts = [np.bincount(x, minlength=len(points) + 1)[:-1].cumsum() for x in places[::-1]]
    else:
        counts = _places(points, values, ties)
    if first:
        counts = [count + first for count in counts]
    sums = counts if mass is None else [mass[count] for count in counts]
    return sums[0] if len(sums) == 1 else (1.0 - ties) * sums[0] + ties * sums[1]


def _places(points: Array, values: Array, ties: float) -> list[Array]:
    """The values below each point and those through it, or just one count if that is enough."""
    found = values.searchsorted(points, "right" if ties == 1 else "left")
    if 0 < ties < 1 and len(values) and np.count_nonzero(values.take(found, mode="clip") == points):
        return [found, values.searchsorted(points, "right")]
    return [found]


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
