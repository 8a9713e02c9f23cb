"""The top of many lists at once."""

import numpy as np

from errbar.arrays import Array
from errbar.kernels.compiler import Kernel, jitable, larger, reduction, smaller
from errbar.kernels.policy import compiled

_COUNTED = 96  # Up to this many values, counting each one's place beats a sort that branches.


def top_rows(bounds: Array, values: Array, depth: int, with_ties: bool) -> tuple[Array, Array]:
    """Each list's rows by falling value, the earlier first on a tie, down to `depth`.

    `with_ties` also keeps every row that ties with the last. Returns the rows of all the lists
    end to end, and the lists' bounds among them.
    """
    lengths = np.diff(bounds)
    if compiled():
        out_bounds, out = np.zeros(len(bounds), np.int64), np.empty(len(values) + 1, np.int64)
        room = int(lengths.max(initial=0)) + 1
        _top(
            bounds,
            values,
            depth,
            with_ties,
            np.empty(room),
            np.empty((2, room), np.int64),
            out_bounds,
            out,
        )
        return out[: out_bounds[-1]], out_bounds
    owner = np.repeat(np.arange(len(lengths)), lengths)
    if len(values) and lengths.min() == lengths.max():
        within = np.argsort(-values.reshape(len(lengths), -1), axis=1, kind="stable")
        order = (within + bounds[:-1, None]).ravel()
    else:
        order = np.lexsort((-values, owner))
    kept = np.arange(len(values)) - bounds[owner] < depth
    if with_ties:
        kept |= (
            values[order] == values[order[np.minimum(bounds[:-1] + depth, bounds[1:])[owner] - 1]]
        )
    counts = np.bincount(owner[kept], minlength=len(lengths))
    return order[kept], np.concatenate(([0], counts.cumsum()))


@reduction
def _floor(values: Array, depth: int, room: Array) -> float:
    """A value that at least `depth` reach: the least of the maxima of `depth` interleaved parts."""
    for part in range(depth):
        room[part] = values[part]
    for start in range(depth, len(values) - depth + 1, depth):
        block = values[start : start + depth]
        for part in range(depth):
            room[part] = larger(room[part], block[part])
    floor = room[0]
    for part in range(depth):
        floor = smaller(floor, room[part])
    return floor


@jitable
def _order_by_counting(keys: Array, order: Array) -> None:
    for place in range(len(keys)):
        order[place] = -1
    for own in range(len(keys)):
        key, place = keys[own], 0
        for other in range(len(keys)):
            place += keys[other] > key
        while order[place] >= 0:
            place += 1
        order[place] = own


@jitable
def _order_by_merging(keys: Array, order: Array) -> None:
    size, rising = len(keys), 0
    for place in range(size):
        order[place] = place
        rising += place > 0 and keys[place] > keys[place - 1]
    spare, width = np.empty(size if rising else 0, np.int64), 1
    while rising and width < size:
        for start in range(0, size, 2 * width):
            middle, stop = min(start + width, size), min(start + 2 * width, size)
            left, right = start, middle
            for place in range(start, stop):
                first = right >= stop or (left < middle and keys[order[left]] >= keys[order[right]])
                spare[place] = order[left if first else right]
                left, right = left + first, right + 1 - first
        for place in range(size):
            order[place] = spare[place]
        width *= 2


@Kernel
def _top(
    bounds: Array,
    values: Array,
    depth: int,
    with_ties: bool,
    out_keys: Array,
    out_scratch: Array,
    out_bounds: Array,
    out: Array,
) -> None:
    rows, order, written = out_scratch[0], out_scratch[1], 0
    for query in range(len(bounds) - 1):
        start, first = bounds[query], written
        own = values[start : bounds[query + 1]]
        floor = _floor(own, depth, out_keys) if 2 * depth <= len(own) else -np.inf
        above = np.uint64(0)
        for row in range(len(own)):
            out_keys[above], rows[above] = own[row], start + row
            above += np.uint64(own[row] > floor)
        keys = out_keys[:above]
        if len(keys) <= _COUNTED:
            _order_by_counting(keys, order)
        else:
            _order_by_merging(keys, order)
        for place in range(len(keys)):
            if place >= depth and not (with_ties and keys[order[place]] == keys[order[depth - 1]]):
                break
            out[written] = rows[order[place]]
            written += 1
        # The rows at the floor itself are already in order.
        for row in range(len(own) if len(keys) < depth else 0):
            if written - first >= depth and not with_ties:
                break
            out[written] = start + row
            written += own[row] == floor
        out_bounds[query + 1] = written
