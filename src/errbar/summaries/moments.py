"""Weighted centred moments of per-unit terms. Raw sums would cancel; these merge stably."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np

from errbar.arrays import Array, runs
from errbar.caching import cached_property
from errbar.data.rows import ReducedPrediction, Rows, UncheckedError
from errbar.kernels import moments as kernels
from errbar.kernels.fused import fused_moments
from errbar.kernels.moments import LEAST, MEAN, MOST, W1, W2, W2_D, W3, W3_D, W3_D2, W3_D3, Records
from errbar.kernels.policy import compiled
from errbar.kernels.rowwise import PIECE, Rowwise, evaluated
from errbar.summaries.base import ONLY_CELL, Recode, Reducer, Spec, Summary, joined_cells


@dataclass(frozen=True)
class Moments(Summary):
    """Records as `kernels.moments` lays them out; a cell may have several, or none.

    Values that are not finite enter the moments as zero. `strays[record, term]` holds their
    count and their sum. If `squared` is not -1, the last term is the square of that term's
    distance from its mean, which is what a variance needs for an interval of its own.
    """

    cell: Array
    sizes: Array
    terms: Array
    products: Array
    strays: Array
    squared: Array

    @classmethod
    def of(
        cls,
        values: Sequence[Array] | Array,
        cell_runs: tuple[Array, Array] | None,
        weight: Array | None = None,
        frequency: bool = False,
        squared: int = -1,
    ) -> Self:
        """The moments of `values[term, row]`, which are overwritten."""
        cell, bounds = ONLY_CELL, None
        if cell_runs is not None:
            order, bounds = cell_runs
            values, weight = (
                [x.take(order) for x in values],
                None if weight is None else weight[order],
            )
            cell = np.flatnonzero(bounds[1:] > bounds[:-1])
            bounds = np.append(bounds[cell], bounds[-1])
        if records := kernels.run_moments(values, weight, frequency, bounds, squared):
            return cls.of_finite(cell, records, squared)
        bounds = np.array([0, len(values[0])]) if bounds is None else bounds
        finite = np.isfinite(values)
        strays = np.zeros((len(cell), len(values) + (squared >= 0), 2))
        for field, each in enumerate((~finite, np.where(finite, 0, values))):
            strays[:, : len(values), field] = np.add.reduceat(each, bounds[:-1], 1, float).T
        zeroed = np.where(finite, values, 0.0)
        records = kernels.run_moments(zeroed, weight, frequency, bounds, squared)
        return cls(cell, *cast(Records, records), strays, np.array(squared))

    @classmethod
    def of_finite(cls, cell: Array, records: Records, squared: int) -> Self:
        """Records with no strays, given the cell of each or of them all."""
        count, terms, _ = records[1].shape
        cell = cell.repeat(count) if len(cell) < count else cell
        return cls(cell, *records, np.zeros((count, terms, 2)), np.array(squared))

    @classmethod
    def merge(cls, parts: Sequence[Self], recodes: Sequence[Recode], cells: int) -> Self:
        """Pool the parts' records by cell."""
        cell = joined_cells([part.cell for part in parts], recodes)
        return cls.end_to_end(parts, cell).by(np.arange(cells), cells)

    @classmethod
    def end_to_end(cls, parts: Sequence[Self], cell: Array) -> Self:
        """The parts' records, not pooled, given the cell of each."""
        columns = zip(*((p.sizes, p.terms, p.products, p.strays) for p in parts), strict=True)
        sizes, terms, products, strays = map(np.concatenate, columns)
        return cls(cell, sizes, terms, products, strays, parts[0].squared)

    def by(self, group: Array, size: int) -> Self:
        """One record for each group that has rows, given each cell's group."""
        codes = group[self.cell]
        if len(codes) < 2 or (codes[1:] > codes[:-1]).all():
            return type(self)(
                codes, self.sizes, self.terms, self.products, self.strays, self.squared
            )
        reducer = Reducer(codes, size)
        sizes = reducer.reduce(self.sizes)
        with np.errstate(all="ignore"):
            shifted = self.about(self._pooled_means(reducer, sizes)[reducer.index])
            terms = reducer.reduce(shifted.terms)
            terms[..., LEAST] = reducer.reduce(self.terms[..., LEAST], np.minimum)
            terms[..., MOST] = reducer.reduce(self.terms[..., MOST], np.maximum)
            terms[..., MEAN] = reducer.reduce(shifted.terms[..., MEAN], np.maximum)
            products, strays = reducer.reduce(shifted.products), reducer.reduce(self.strays)
        return type(self)(reducer.present, sizes, terms, products, strays, self.squared)

    def _pooled_means(self, reducer: Reducer, sizes: Array) -> Array:
        share = self.sizes[:, W1, None] / sizes[reducer.index, W1, None]
        # Measuring from the least mean keeps a constant term exactly constant.
        base = reducer.reduce(self.terms[..., MEAN], np.minimum)
        means = base + reducer.reduce(share * (self.terms[..., MEAN] - base[reducer.index]))
        if self.squared >= 0:
            means[:, -1] = reducer.reduce(
                share[:, 0] * self.means_about(means[reducer.index])[:, -1]
            )
        return means

    def means_about(self, centres: Array) -> Array:
        """Each record's means, with the squared term measured from the given centres."""
        means = self.terms[..., MEAN].copy()
        if self.squared >= 0:
            means[:, -1] += (means[:, self.squared] - centres[:, self.squared]) ** 2
        return means

    def about(self, centres: Array) -> Self:
        """The same records with their sums taken about other centres."""
        terms, products = self.terms.copy(), self.products.copy()
        if (k := int(self.squared)) >= 0:
            twice = 2 * (terms[:, k, MEAN] - centres[:, k])
            terms[:, -1, W2_D] += twice * terms[:, k, W2_D]
            products[:, -1, :] += twice[:, None] * products[:, k, :]
            products[:, :, -1] += twice[:, None] * products[:, :, k]
        gap = self.means_about(centres) - centres
        w2, w3 = self.sizes[:, W2, None], self.sizes[:, W3, None]
        mixed = gap[:, :, None] * (terms[..., W2_D] + w2 * gap / 2)[:, None, :]
        products += mixed + mixed.swapaxes(1, 2)
        terms[..., W2_D] += w2 * gap
        terms[..., W3_D3] += gap * (3 * terms[..., W3_D2] + gap * (3 * terms[..., W3_D] + gap * w3))
        terms[..., W3_D2] += gap * (2 * terms[..., W3_D] + gap * w3)
        terms[..., W3_D] += gap * w3
        terms[..., MEAN] = centres
        return replace(self, terms=terms, products=products)

    def padded(self, size: int) -> Self:
        """After `by`: a record for every group, with NaN moments where a group has no rows."""
        if len(self.cell) == size:
            return self

        def spread(values: Array, fill: float) -> Array:
            out = np.full((size, *values.shape[1:]), fill)
            out[self.cell] = values
            return out

        sizes, strays = spread(self.sizes, 0.0), spread(self.strays, 0.0)
        terms, products = spread(self.terms, np.nan), spread(self.products, np.nan)
        return type(self)(np.arange(size), sizes, terms, products, strays, self.squared)


class Term(NamedTuple):
    """One number for each unit: `function(rows, model, *options)`.

    A `fusable` term gives a `Rowwise` for any one-column prediction, without reading its values,
    so that one compiled pass can check, compute and reduce it. One that is `reduced` does not
    read the `values` of a matrix, which may then stay where it is.
    """

    function: Callable[..., Array | Rowwise]
    options: tuple[Any, ...] = ()
    fusable: bool = False
    reduced: bool = False

    @property
    def key(self) -> str:
        """The term's name in saved state."""
        return f"{self.function.__name__}({','.join(map(repr, self.options))})"

    def lazily(self, rows: Rows, model: int) -> Array | Rowwise:
        """The term, perhaps not yet evaluated."""
        if (
            not self.reduced
            and rows.predictions
            and type(rows.predictions[model]) is ReducedPrediction
        ):
            return np.concatenate([self.values(piece, model) for piece in rows.pieces(model)])
        return self.function(rows, model, *self.options)

    def values(self, rows: Rows, model: int) -> Array:
        """The term's value for each unit."""
        return evaluated(self.lazily(rows, model))


@dataclass(frozen=True)
class MomentsOf(Spec[Moments]):
    """The moments of some terms, over the units where `keep`, which ignores the model, holds.

    For two models the terms are the first's, then what changing to the second adds to each.
    """

    terms: tuple[Term, ...]
    models: tuple[int, ...]
    squared: int = -1
    keep: Term | None = None

    @cached_property
    def key(self) -> str:
        """The summary's name."""
        terms = "+".join(term.key for term in self.terms) + "^2" * (self.squared >= 0)
        return f"moments{list(self.models)}:{terms}" + (f"|{self.keep.key}" if self.keep else "")

    @property
    def checks_rows(self) -> bool:
        """Whether one fused kernel can do it all."""
        return self._is_short and all(term.fusable for term in self.terms)

    @cached_property
    def _is_short(self) -> bool:
        return len(self.terms) * len(self.models) <= 2 and self.squared != 0 and self.keep is None

    def values(self, rows: Rows, terms: Sequence[Array | Rowwise] = ()) -> list[Array]:
        """Each term's value in each row, as new arrays, given the terms if they are at hand."""
        terms = terms or [term.lazily(rows, model) for model in self.models for term in self.terms]
        values = [x.values() if isinstance(x, Rowwise) else x.astype(np.float64) for x in terms]
        if len(self.models) == 2:
            for before, after in zip(values, values[len(self.terms) :], strict=False):
                after -= before
        return values

    def build(self, rows: Rows) -> Moments:
        """Summarise a batch."""
        terms = [term.lazily(rows, model) for model in self.models for term in self.terms]
        if (
            compiled()
            and self._is_short
            and rows.cell is None
            and (fused := self._fused(rows, terms))
        ):
            return fused
        if not rows.checked:
            raise UncheckedError
        if rows.cell is None and self.keep is None and rows.size > (1 if terms[1:] else 2) * PIECE:
            return self._in_pieces(rows, terms)
        values = self.values(rows, terms)
        cell_runs = None if rows.cell is None else rows.runs
        if self.keep and not (kept := self.keep.values(rows, 0)).all():
            order = np.flatnonzero(kept)
            cell = np.zeros(len(order), np.uint8) if rows.cell is None else rows.cell[order]
            within, bounds = runs(cell, rows.cells.size)
            cell_runs = order[within], bounds
        return Moments.of(values, cell_runs, rows.weight, rows.frequency, self.squared)

    def _in_pieces(self, rows: Rows, terms: list[Array | Rowwise]) -> Moments:
        """A record for each piece, whose several passes then stay in the cache."""
        pieces, step = [], math.ceil(rows.size / math.ceil(rows.size / PIECE))
        for own in (slice(at, at + step) for at in range(0, rows.size, step)):
            values = self.values(
                rows, [x.part(own) if isinstance(x, Rowwise) else x[own] for x in terms]
            )
            weight = None if rows.weight is None else rows.weight[own]
            pieces.append(Moments.of(values, None, weight, rows.frequency, self.squared))
        return Moments.end_to_end(pieces, np.concatenate([x.cell for x in pieces]))

    def _fused(self, rows: Rows, terms: list[Array | Rowwise]) -> Moments | None:
        first, last = terms[0], terms[-1]
        if not (isinstance(first, Rowwise) and isinstance(last, Rowwise)):
            return None
        paired = len(self.models) == 2
        if first.truth is not last.truth or (paired and first.formula is not last.formula):
            return None
        limits = (-np.inf, np.inf) if rows.checked else rows.predictions[self.models[0]].limits
        records = fused_moments(
            (first, last)[: len(terms)],
            paired,
            self.squared > 0,
            rows.weight,
            rows.frequency,
            limits,
        )
        return records and Moments.of_finite(ONLY_CELL, records, self.squared)
