"""Ranked lists for many queries, end to end, and the one sort that all metrics share."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from errbar.arrays import Array
from errbar.caching import cached_property
from errbar.errors import InputError
from errbar.kernels.ranking import longest_of, top_grades, top_rows

Ties: TypeAlias = Literal["average", "trec", "first"]
ALL = 1 << 40  # A depth that no list reaches.


@dataclass
class Ranked:
    """Grades in some order, NaN where unjudged, with each query's between its `bounds`.

    `ties` marks the entries that tie with the one before; it is None if none are left tied.
    `longest` is the most entries that any query has, and is counted if it is not given.
    """

    bounds: Array
    grades: Array
    ties: Array | None = None
    longest: int = 0

    def __post_init__(self) -> None:
        self.longest = self.longest or longest_of(self.bounds)
        # Whether the entries make a matrix, with a row for each query.
        self.is_even = 0 < len(self.grades) == self.longest * (len(self.bounds) - 1)

    @cached_property
    def lengths(self) -> Array:
        """How many entries each query has."""
        return self.bounds[1:] - self.bounds[:-1]

    def of_queries(self, queries: slice | Array) -> tuple["Ranked", slice | Array]:
        """The lists of a run of queries, or of some in rising order; and which entries they are."""
        entries: slice | Array
        if isinstance(queries, slice):
            entries = slice(self.bounds[queries.start], self.bounds[queries.stop])
        else:
            chosen = np.zeros(len(self.lengths), bool)
            chosen[queries] = True
            entries = self.of_query(chosen)
        bounds = np.concatenate(([0], self.lengths[queries].cumsum()))
        return Ranked(bounds, self.grades[entries]), entries

    def discounted(self, values: Array, by_position: Array) -> Array:
        """The entries' values, multiplied in place by a factor for each position."""
        if self.is_even:
            matrix = values.reshape(-1, self.longest)
            matrix *= by_position
        else:
            values *= by_position[self.position]
        return values

    def of_query(self, values: Array) -> Array:
        """One value a query, repeated for each of its entries."""
        return values.repeat(self.lengths)

    @cached_property
    def position(self) -> Array:
        """Each entry's place in its list, from zero."""
        return np.arange(len(self.grades)) - self.of_query(self.bounds[:-1])

    def total(self, values: Array) -> Array:
        """The sum over each query's entries."""
        return self._reduced(np.add, values, np.float64)

    def any(self, marked: Array) -> Array:
        """Whether each query has a marked entry."""
        return self._reduced(np.logical_or, marked, bool)

    def _reduced(self, function: np.ufunc, values: Array, dtype: type) -> Array:
        if self.is_even:
            return function.reduceat(values, self.bounds[:-1], dtype=dtype)
        out: Array = np.zeros(len(self.lengths), dtype)
        filled = self.lengths > 0
        out[filled] = function.reduceat(values, self.bounds[:-1][filled], dtype=dtype)
        return out

    @cached_property
    def _groups(self) -> tuple[Array, Array]:
        """Where each run of tied entries starts, and its size."""
        starts = np.arange(len(self.grades)) if self.ties is None else np.flatnonzero(~self.ties)
        return starts, np.diff(starts, append=len(self.grades))

    @cached_property
    def tied(self) -> Array:
        """For each entry, the size of its run of ties."""
        return self._groups[1].repeat(self._groups[1])

    @cached_property
    def offset(self) -> Array:
        """Each entry's place in its run of ties."""
        return np.arange(len(self.grades)) - self._groups[0].repeat(self._groups[1])

    def among_ties(self, values: Array) -> Array:
        """For each entry, the sum over its run of ties."""
        if self.ties is None:
            return values.astype(np.float64, copy=False)
        starts, sizes = self._groups
        return np.add.reduceat(values, starts, dtype=np.float64).repeat(sizes)

    def expected(self, values: Array) -> Array:
        """The mean value at each position over the orders of tied entries."""
        return values if self.ties is None else self.among_ties(values) / self.tied

    def ahead(self, marked: Array) -> Array:
        """For each entry, how many marked ones come before its run of ties."""
        before = np.concatenate(([0], marked.cumsum()))
        own = before[:-1] if self.ties is None else before[np.arange(len(marked)) - self.offset]
        return own - self.of_query(before[self.bounds[:-1]])


def as_scores(numbers: Array, kind: str) -> Array:
    """Some `kind` of prediction, with the best highest."""
    return -numbers if kind == "rank" else numbers


@dataclass
class Lists:
    """One model's `retrieved` rows in input order, with their `scores`, and all that is `judged`.

    `items` is a Polars series, if the items have ids. `depth` is how deep the metrics will look.
    """

    retrieved: Ranked
    scores: Array
    judged: Ranked
    items: Any = None
    depth: int = 0
    _top: tuple[int, Array, Ranked] | None = field(default=None, init=False)
    _ideal: tuple[int, Ranked] | None = field(default=None, init=False)
    _broken: dict[str, Ranked] = field(default_factory=dict, init=False)

    def of_queries(self, queries: slice | Array) -> "Lists":
        """The lists of a run of queries, as views, or of some that are given in rising order."""
        (retrieved, rows), items = self.retrieved.of_queries(queries), self.items
        if items is not None:
            items = items[rows] if isinstance(rows, slice) else items.filter(rows)
        return Lists(retrieved, self.scores[rows], self.judged.of_queries(queries)[0], items)

    def top(self, depth: int) -> tuple[Array, Ranked]:
        """The rows down to at least `depth` and through any tie there, and their grades."""
        if self._top is None or self._top[0] < depth:
            depth, given = max(depth, self.depth), self.retrieved
            top = top_rows(given.bounds, given.longest, self.scores, depth, given.grades)
            self._top = depth, top.rows, Ranked(top.bounds, top.carried, top.ties, top.longest)
            self._broken.clear()
        return self._top[1:]

    def ranked(self, depth: int, ties: Ties) -> Ranked:
        """The lists down to at least `depth`, with ties left to average over or broken."""
        rows, ranked = self.top(depth)
        if ties == "trec" and self.items is None:
            raise InputError("ties=trec orders tied items by id; pass `item`, or use ties=first")
        if ties == "average" or ranked.ties is None:
            return ranked
        if ties not in self._broken:
            grades = ranked.grades if ties == "first" else self._by_falling_id(rows, ranked)
            self._broken[ties] = Ranked(ranked.bounds, grades, None, ranked.longest)
        return self._broken[ties]

    def _by_falling_id(self, rows: Array, ranked: Ranked) -> Array:
        import polars as pl

        tied = np.flatnonzero(ranked.tied > 1)
        ids = self.items.gather(rows[tied]).cast(pl.String)
        frame = pl.DataFrame({"run": tied - ranked.offset[tied], "id": ids, "entry": tied})
        grades = ranked.grades.copy()
        grades[tied] = grades[frame.sort("run", "id", descending=[False, True])["entry"].to_numpy()]
        return grades

    def ideal(self, depth: int) -> Ranked:
        """Each query's judgements in the best order, retrieved or not, down to at least `depth`."""
        if self._ideal is None or self._ideal[0] < depth:
            judged = self.judged
            best = top_grades(judged.bounds, judged.longest, judged.grades, depth)
            self._ideal = depth, Ranked(*best, None, min(judged.longest, depth))
        return self._ideal[1]

    @property
    def highest(self) -> Array | None:
        """Each query's highest grade, if that is known without a look at all of them."""
        if self._ideal and (ideal := self._ideal[1]).is_even:
            return ideal.grades[:: ideal.longest]
        return None

    def fingerprint(self) -> Array:
        """For each query, a hash of which rows are ranked where, to tell identical rankings."""
        rows, ranked = self.top(1)
        names = (
            rows.astype(np.uint64)
            if self.items is None
            else self.items.gather(rows).hash().to_numpy()
        )
        mixed = (names + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + (
            ranked.position - ranked.offset
        ).astype(np.uint64)
        for _ in range(2):
            mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
        return np.diff(np.concatenate((np.zeros(1, np.uint64), mixed.cumsum()))[ranked.bounds])
