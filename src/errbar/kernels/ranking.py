"""The top of many lists at once."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from errbar.arrays import Array
from errbar.kernels.compiler import Kernel, jitable, larger, reduction, smaller
from errbar.kernels.extent import in_order
from errbar.kernels.policy import compiled

_SHORT = 16  # Below this many values, ordering them all beats first finding a floor.
_COUNTED = 96  # Up to this many values, counting each one's place beats a sort that branches.
_LEVELS = 16  # Up to this many distinct values, a pass over the list for each beats a sort.
_GREATEST = (1 << 63) - 1


class Top(NamedTuple):
    """The best `rows` of some lists, end to end between `bounds`, and what each `carried`.

    `ties` marks the rows that equal the one before in their list, if any do.
    """

    bounds: Array
    longest: int
    rows: Array
    ties: Array | None
    carried: Array


def longest_of(bounds: Array) -> int:
    """The length of the longest list."""
    return int((bounds[1:] - bounds[:-1]).max(initial=0))


def top_rows(bounds: Array, longest: int, values: Array, depth: int, carried: Array) -> Top:
    """Each list's rows by falling value, the earlier first on a tie.

    They go down to `depth`, and on through any tie there.
    """
    ties: Array | None
    if compiled():
        size, ends = len(values) + 1, np.zeros(len(bounds), np.int64)
        columns: tuple[Array, ...] = np.empty(size, np.int64), np.empty(size, bool), np.empty(size)
        scratch = np.empty(longest + 1), np.empty((2, longest + 1), np.int64)
        _top(bounds, values, carried, depth, *scratch, ends, *columns)
        rows, ties, carried = (column[: ends[-1]] for column in columns)
    else:
        if 0 < len(values) == longest * (len(bounds) - 1):
            ends, rows, distinct = _top_of_matrix(bounds, values.reshape(-1, longest), depth)
        else:
            (ends, rows), distinct = _top_of_any(bounds, values, depth), False
        ties = None if distinct else _settle_ties(ends, rows, values)
        carried = carried[rows].astype(np.float64, copy=False)
    if ties is not None and np.count_nonzero(ties):
        return Top(ends, longest_of(ends), rows, ties, carried)
    return Top(ends, min(longest, depth), rows, None, carried)


def top_grades(bounds: Array, longest: int, grades: Array, depth: int) -> tuple[Array, Array]:
    """The bounds of each list's `depth` highest grades, and those, falling.

    One that is below 0 may come back as 0.
    """
    if even := 0 < len(grades) == longest * (len(bounds) - 1):
        ends = even_bounds(len(bounds) - 1, min(longest, depth))
    else:
        ends = np.concatenate(([0], np.minimum(np.diff(bounds), depth).cumsum()))
    if compiled():
        # Positive floats are in the order of their bits, and loops over integers vectorise.
        best = np.empty(ends[-1], grades.dtype)
        if _top_levels(bounds, grades.view(np.int64), ends, best.view(np.int64)):
            return ends, best
    if even:
        (rising := grades.reshape(-1, longest).copy()).sort()
        return ends, rising[:, : -depth - 1 : -1].ravel()
    top = top_rows(bounds, longest, grades.astype(np.float64, copy=False), depth, grades)
    return ends, top.carried[(top.bounds - ends)[:-1].repeat(np.diff(ends)) + np.arange(ends[-1])]


@lru_cache(maxsize=4)
def even_bounds(count: int, width: int) -> Array:
    """The bounds of a matrix's rows. Batches mostly have one shape, and so share them."""
    bounds = np.arange(0, count * width + 1, width)
    bounds.flags.writeable = False
    return bounds


def _settle_ties(bounds: Array, rows: Array, values: Array) -> Array:
    """Mark the tied `rows`, and put the earlier first. Sorts that do so take four times as long."""
    ranked, ties = values[rows], np.zeros(len(rows) + 1, bool)
    np.equal(ranked[1:], ranked[:-1], out=ties[1:-1])
    ties[bounds] = False
    if np.count_nonzero(ties):
        tied = np.flatnonzero(ties[:-1] | ties[1:])
        rows[tied] = np.sort((~ties[tied]).cumsum() * len(values) + rows[tied]) % len(values)
    return ties[:-1]


def _top_of_matrix(bounds: Array, values: Array, depth: int) -> tuple[Array, Array, bool]:
    """The bounds and the rows of the top, and whether those are known to have no tie."""
    (count, width), flat = values.shape, values.ravel()
    ends = even_bounds(count, min(depth, width))
    if 3 * depth > width:
        order, distinct = _rising_order(bounds, values)
        cuts = depth < width and not distinct
        if cuts and (flat[order[:, -depth]] == flat[order[:, -depth - 1]]).any():
            return *_cut(bounds, order[:, ::-1].ravel(), flat, depth), False
        return ends, order[:, : -depth - 1 : -1].ravel(), distinct
    rows = np.flatnonzero(values >= np.sort(values)[:, -depth, None])
    if len(rows) == count * depth:
        ends, order, distinct = _top_of_matrix(ends, flat[rows].reshape(count, depth), depth)
    else:
        (ends, order), distinct = _top_of_any(rows.searchsorted(bounds), flat[rows], depth), False
    return ends, rows[order], distinct


def _rising_order(bounds: Array, values: Array) -> tuple[Array, bool]:
    """Each row's places in the flat matrix by rising value, and whether it is known to have no tie.

    Sorting takes under half as long as `argsort`, so each place rides in its value's last bits.
    That can swap values which differ in no others, and their rows are sorted again.
    """
    flat, width, last_bits = values.ravel(), values.shape[1], (1 << values.size.bit_length()) - 1
    places = in_order(flat.view(np.int64))
    places &= ~last_bits
    places |= np.arange(len(places))
    order = places.reshape(-1, width)
    order.sort()
    places &= last_bits
    ranked = flat[places]
    rises = ranked[1:] > ranked[:-1]
    rises[width - 1 :: width] = True
    if np.count_nonzero(rises) == len(rises):
        return order, True
    if len(falls := np.flatnonzero((ranked[1:] < ranked[:-1]) & ~rises)):
        swapped = np.unique(falls // width)
        order[swapped] = values[swapped].argsort() + bounds[swapped, None]
    return order, False


def _top_of_any(bounds: Array, values: Array, depth: int) -> tuple[Array, Array]:
    order, rises = np.arange(len(values)), np.zeros(len(values) + 1, bool)
    np.greater(values[1:], values[:-1], out=rises[1:-1])
    rises[bounds] = False
    if rises.any():
        falling = values.argsort()[::-1]
        owner = np.arange(len(bounds) - 1).repeat(np.diff(bounds))
        order = falling[np.sort(owner[falling] * len(values) + order) % len(values)]
    return _cut(bounds, order, values, depth)


def _cut(bounds: Array, order: Array, values: Array, depth: int) -> tuple[Array, Array]:
    """Sorted lists, without the rows below `depth` that do not tie with the last above it."""
    lengths = bounds[1:] - bounds[:-1]
    if lengths.max(initial=0) <= depth:
        return bounds, order
    ranked = values[order]
    least = ranked[np.minimum(bounds[:-1] + depth, bounds[1:]) - 1]
    kept = np.flatnonzero(ranked >= least.repeat(lengths))
    return kept.searchsorted(bounds), order[kept]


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
def _put(order: Array, place: int, row: int) -> None:
    """Put a row in its place, or after the earlier ones that it ties with."""
    while order[place] >= 0:
        place += 1
    order[place] = row


@jitable
def _order_by_counting(keys: Array, order: Array) -> None:
    for place in range(len(keys)):
        order[place] = -1
    for own in range(0, len(keys), 2):  # Two at a time share the cost of starting a short loop.
        key, next_key, place, next_place = keys[own], keys[min(own + 1, len(keys) - 1)], 0, 0
        for other in range(len(keys)):
            place += keys[other] > key
            next_place += keys[other] > next_key
        _put(order, place, own)
        if own + 1 < len(keys):
            _put(order, next_place, own + 1)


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
    carried: Array,
    depth: int,
    out_keys: Array,
    out_scratch: Array,
    out_bounds: Array,
    out_rows: Array,
    out_ties: Array,
    out_carried: Array,
) -> None:
    rows, order, written = out_scratch[0], out_scratch[1], 0
    floored = max(2 * depth, _SHORT)
    for query in range(len(bounds) - 1):
        start, first = bounds[query], written
        own = values[start : bounds[query + 1]]
        floor = _floor(own, depth, out_keys) if len(own) >= floored else -np.inf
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
            if place >= depth and keys[order[place]] != keys[order[depth - 1]]:
                break
            out_rows[written] = rows[order[place]]
            written += 1
        # The rows at the floor itself are already in order.
        for row in range(len(own) if len(keys) < min(depth, len(own)) else 0):
            out_rows[written] = start + row
            written += own[row] == floor
        last = np.nan
        for place in range(first, written):
            value = values[out_rows[place]]
            out_ties[place], out_carried[place] = value == last, carried[out_rows[place]]
            last = value
        out_bounds[query + 1] = written


@jitable
def _count_and_next(values: Array, level: int) -> tuple[int, int]:
    """How many values reach a level, and the greatest of those that do not, or 0."""
    count, below = 0, 0
    for row in range(len(values)):
        count += values[row] >= level
        below = max(below, values[row] if values[row] < level else 0)
    return count, below


@Kernel
def _top_levels(bounds: Array, values: Array, ends: Array, out: Array) -> bool:
    """Fill `out` a level at a time, or give up at a list that has too many."""
    for query in range(len(bounds) - 1):
        own, best = values[bounds[query] : bounds[query + 1]], out[ends[query] : ends[query + 1]]
        level, written = _GREATEST, 0
        for _ in range(_LEVELS + 1):
            count, below = _count_and_next(own, level) if level else (len(best), 0)
            for place in range(written, len(best)):  # Lower levels write over the excess.
                best[place] = level
            level, written = below, count
            if written >= len(best):
                break
        else:
            return False
    return True
