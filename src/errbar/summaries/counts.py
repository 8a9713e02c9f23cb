"""Weighted counts of (truth, prediction) pairs. Only pairs that occur are stored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Self

import numpy as np

from errbar.arrays import Array, code_type, cross, sum_by
from errbar.data.rows import Rows
from errbar.kernels.counts import count_pairs
from errbar.summaries.base import ONLY_CELL, Recode, Spec, Summary, joined_cells

_SMALL = 1 << 12  # The entries of a table that is worth filling whole, however few the rows.


@dataclass(frozen=True)
class Counts(Summary):
    """For each entry: its cell, `labels[column, entry]` and `sums[3, entry]`.

    The label columns are the truth, then each model's prediction. The sums are of rows, of
    weights and of squared weights; frequency weights count as rows throughout.
    """

    cell: Array
    labels: Array
    sums: Array

    @classmethod
    def of(
        cls, codes: Sequence[Array], sizes: Sequence[int], weight: Array | None, frequency: bool
    ) -> Self:
        """Count the distinct rows of the code columns, of which the first is the cell."""
        span, start = math.prod(sizes), sizes[0] == 1
        if len(codes) - start > 1 and (span <= _SMALL or span <= 4 * len(codes[-1])):
            first = codes[start]
            for k in range(start + 1, len(codes) - 1):
                first = np.multiply(first, sizes[k], dtype=code_type(span + 1), casting="unsafe")
                np.add(first, codes[k], out=first, casting="unsafe")
            sums = count_pairs(first, codes[-1], (span // sizes[-1], sizes[-1]), weight)
            (entries,) = sums[0].nonzero()
            if span > _SMALL:
                keys, sums = np.array(np.unravel_index(entries, sizes)), sums.take(entries, 1)
            elif len(entries) < span:
                keys, sums = _table(*sizes).take(entries, 1), sums.take(entries, 1)
            else:
                keys = _table(*sizes)
        else:
            codes = [np.broadcast_to(code, len(codes[-1])) for code in codes]
            numbers, examples = cross(codes, sizes)
            keys = np.array([code[examples] for code in codes], np.int64)
            sums = count_pairs(numbers, np.zeros_like(numbers), (len(examples), 1), weight)
        if weight is None or frequency:
            each, sums = sums[int(frequency)], np.empty((3, sums.shape[1]))
            sums[...] = each
        return cls(keys[0], keys[1:], sums)

    @classmethod
    def merge(cls, parts: Sequence[Self], recodes: Sequence[Recode], cells: int) -> Self:
        """Add the parts, matching classes by label."""
        labels = [
            part.labels if to.label is None else to.label[part.labels]
            for part, to in zip(parts, recodes, strict=True)
        ]
        cell = joined_cells([part.cell for part in parts], recodes)
        sums = np.concatenate([part.sums for part in parts], axis=1)
        return cls(cell, np.concatenate(labels, axis=1), sums).by(np.arange(cells), cells)

    def by(self, group: Array, size: int) -> Self:
        """The counts for each group, given each cell's group."""
        cell, classes = group[self.cell], int(self.labels.max(initial=0)) + 1
        numbers, examples = cross([cell, *self.labels], [size] + [classes] * len(self.labels))
        sums = np.array([sum_by(numbers, column, len(examples)) for column in self.sums])
        return type(self)(cell[examples], self.labels[:, examples], sums)


@lru_cache(maxsize=32)
def _table(*sizes: int) -> Array:
    """The codes of each entry of a small table, in row-major order."""
    table = np.indices(sizes).reshape(len(sizes), -1)
    table.flags.writeable = False
    return table


@cache
def counts_key(models: tuple[int, ...]) -> str:
    """The name of some models' counts."""
    return f"counts{list(models)}"


@dataclass(frozen=True)
class CountsOf(Spec[Counts]):
    """The truth against the decisions of one model, or of two at once."""

    models: tuple[int, ...]

    @property
    def key(self) -> str:
        """The summary's name."""
        return counts_key(self.models)

    def build(self, rows: Rows) -> Counts:
        """Summarise a batch."""
        cell = ONLY_CELL if rows.cell is None else rows.cell
        codes = [cell, rows.truth, *map(rows.decided, self.models)]
        sizes = [rows.cells.size] + [rows.class_count] * (len(codes) - 1)
        return Counts.of(codes, sizes, rows.weight, rows.frequency)
