"""Frames of items, each with its query's `number`: their repeats, grades and lists."""

from collections import Counter

import numpy as np
import polars as pl

from errbar.arrays import Array
from errbar.io.ids import in_one_type
from errbar.tasks.ranking.list_text import SEPARATORS
from errbar.tasks.ranking.lists import Lists, Ranked, as_scores

_KEYS = ["number", "item"]
_LOOKED_AT = 10_000


def bounds_of(numbers: Array, queries: int) -> Array:
    """Where each query starts and stops among sorted numbers."""
    return numbers.searchsorted(np.arange(queries + 1, dtype=numbers.dtype))


def repeats(frame: pl.DataFrame) -> pl.Series | None:
    """Which rows repeat an earlier item of their query, if any do."""
    hashes = np.sort((frame["item"].hash() ^ frame["number"].hash(1)).to_numpy())
    if not (hashes[1:] == hashes[:-1]).any():
        return None
    again = frame.select(~pl.struct(_KEYS).is_first_distinct()).to_series()
    return again if again.any() else None


class Judgements:
    """Each `item` that has a `grade`, among so many `queries`."""

    def __init__(self, frame: pl.DataFrame, queries: int) -> None:
        self._frame, self._queries = frame, queries
        self._judged = self._by_query(frame, frame["grade"])

    def _by_query(self, frame: pl.DataFrame, grades: pl.Series) -> Ranked:
        return Ranked(bounds_of(frame["number"].to_numpy(), self._queries), grades.to_numpy())

    def grades(self, run: pl.DataFrame) -> pl.Series:
        """The grade of each item of a run, or null if it has none."""
        ours, theirs = in_one_type([run["item"], self._frame["item"]])
        left = run.select("number", item=ours)
        right = self._frame.select("number", "grade", item=theirs)
        joined = left.join(right, on=_KEYS, how="left", maintain_order="left", nulls_equal=True)
        return joined["grade"]

    def lists(self, run: pl.DataFrame, column: str, kind: str, tallies: Counter[str]) -> Lists:
        """A run's lists, in the order of a `column` that holds some `kind` of prediction."""
        if kind == "ranked":
            run = run.drop_nulls("item")
            _doubt_lone_ids(run, self._frame, tallies)
        retrieved = self._judged if run is self._frame else self._by_query(run, self.grades(run))
        scores = as_scores(run[column].to_numpy(), kind)
        return Lists(retrieved, scores, self._judged, run.get_column("item", default=None))


def _doubt_lone_ids(run: pl.DataFrame, truth: pl.DataFrame, tallies: Counter[str]) -> None:
    """Count judged ids such as "a b" that are made of the run's ids, none of which is like that."""
    judged = truth["item"].head(_LOOKED_AT).cast(pl.String)
    if not len(joined := judged.filter(judged.str.contains(f"[{SEPARATORS}]"))):
        return
    ranked = run["item"].head(_LOOKED_AT).cast(pl.String)
    for mark in SEPARATORS:
        if not ranked.str.contains(mark, literal=True).any():
            pieces = joined.filter(joined.str.contains(mark, literal=True)).str.split(mark)
            tallies["like_lists"] += int(pieces.explode().is_in(ranked.implode()).sum())
