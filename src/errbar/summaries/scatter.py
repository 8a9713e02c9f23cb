"""How the labels or outputs of one unit vary together, in memory that the units do not add to.

Each unit has a sparse vector v of features. Its influence on any estimate is c . v, for some
coefficients c that only the whole data settles, so a variance needs only the sum of v v'. That is
kept as rows with the same sum: the units themselves, until a Cholesky factor would be smaller.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np

from errbar.arrays import Array, cross, runs, sum_by
from errbar.data.positions import PositionRows
from errbar.data.rows import Rows
from errbar.kernels.gram import gram, gram_of_codes
from errbar.kernels.policy import compiled
from errbar.summaries.base import Recode, Spec, Summary, joined_cells
from errbar.summaries.counts import Counts
from errbar.summaries.moments import MomentsOf

SIZE = 0  # The feature that holds a unit's weight. After it, each label has its `slots` features.
_FEW_ENTRIES, _FEW_ROWS = 1 << 15, 256


@dataclass(frozen=True)
class Scatter(Summary):
    """Each row's `cell`, and the entries of the rows: `row`, `feature` and `value`.

    Features that are terms are measured from `pivots[label, term]`, and follow a first slot that
    holds the label's weight. If `squared` is not -1, a last slot has that term's square.
    """

    cell: Array
    row: Array
    feature: Array
    value: Array
    slots: Array
    pivots: Array
    squared: Array

    @classmethod
    def merge(cls, parts: Sequence[Self], recodes: Sequence[Recode], cells: int) -> Self:
        """Put the rows end to end, with one numbering of the labels and one set of pivots."""
        first, slots = parts[0], int(parts[0].slots)
        parts = [part.about(first.pivots) for part in parts]
        features = []
        for part, to in zip(parts, recodes, strict=True):
            label, slot = np.divmod(part.feature - 1, slots)
            moved = part.feature if to.label is None else 1 + to.label[label] * slots + slot
            features.append(np.where(part.feature == SIZE, SIZE, moved))
        before = np.cumsum([0, *(len(part.cell) for part in parts)])
        return replace(
            first,
            cell=joined_cells([part.cell for part in parts], recodes),
            row=np.concatenate([part.row + n for part, n in zip(parts, before, strict=False)]),
            feature=np.concatenate(features),
            value=np.concatenate([part.value for part in parts]),
        ).compressed()

    @property
    def records(self) -> int:
        """About how much work merging it takes."""
        return len(self.row)

    def about(self, pivots: Array) -> Self:
        """The same rows, with their terms measured from other pivots."""
        if np.array_equal(pivots, self.pivots):
            return self
        dense = np.zeros((len(self.cell), len(pivots), int(self.slots)))
        dense.reshape(len(dense), -1)[self.row, self.feature - 1] = self.value
        shift, weight = self.pivots - pivots, dense[..., 0]
        if (k := int(self.squared)) >= 0:
            dense[..., -1] += shift[:, k] * (2 * dense[..., 1 + k] + shift[:, k] * weight)
        dense[..., 1 : 1 + shift.shape[1]] += shift * weight[..., None]
        row, feature = dense.reshape(len(dense), -1).nonzero()
        return replace(self, row=row, feature=feature + 1, value=dense[dense != 0], pivots=pivots)

    def compressed(self) -> Self:
        """With a factor in place of the rows of each cell that has more entries than one has."""
        used = np.flatnonzero(np.bincount(self.feature))
        cell = self.cell[self.row] if self.cell.any() else np.zeros(len(self.row), np.uint8)
        full = np.bincount(cell, minlength=self.cell.max() + 1) > len(used) * (len(used) + 1) // 2
        if not full.any():
            return self
        stays, kept = ~full[self.cell], ~full[cell]
        renumbered = (stays.cumsum() - 1)[self.row[kept]]
        pieces = [(self.cell[stays], renumbered, self.feature[kept], self.value[kept])]
        count, column = len(pieces[0][0]), np.zeros(used[-1] + 1, np.int32)
        column[used] = np.arange(len(used))
        for own, entries in _entries_by_cell(cell, full):
            places = self.row[entries], column[self.feature[entries]]
            factor = _factor(gram(*places, self.value[entries], len(used)))
            row, feature = factor.nonzero()
            pieces.append(
                (np.full(len(factor), own), row + count, used[feature], factor[row, feature])
            )
            count += len(factor)
        cells, rows, features, values = map(np.concatenate, zip(*pieces, strict=True))
        return replace(self, cell=cells, row=rows, feature=features, value=values)

    def squares(self, group: Array, coefficients: Array, of_size: Array) -> Array:
        """Each group's sum of squared influences, given `coefficients[group, label, slot]`."""
        owner = group[self.cell]
        every = np.column_stack([of_size, coefficients.reshape(len(of_size), -1)])
        influence = sum_by(self.row, self.value * every[owner[self.row], self.feature], len(owner))
        return sum_by(owner, influence**2, len(every))

    def squares_by_label(self, group: Array, coefficients: Array, of_size: Array) -> Array:
        """The same for each label apart, given `of_size[group, label]`."""
        owner, (groups, labels) = group[self.cell], of_size.shape
        sizes = self.feature == SIZE
        size = sum_by(self.row[sizes], self.value[sizes], len(owner))
        row, (label, slot) = self.row[~sizes], np.divmod(self.feature[~sizes] - 1, self.slots)
        pair, examples = cross([row, label], [len(owner), labels])
        own = sum_by(
            pair, self.value[~sizes] * coefficients[owner[row], label, slot], len(examples)
        )
        row, place = row[examples], owner[row[examples]] * labels + label[examples]
        # The rows that lack a label have only their size's part in it.
        found = sum_by(place, own * (own + 2 * of_size.ravel()[place] * size[row]), of_size.size)
        rest = of_size**2 * sum_by(owner, size**2, groups)[:, None]
        return np.where((found := found + rest.ravel()) > 1e-14 * rest.ravel(), found, 0.0)


def _entries_by_cell(cell: Array, wanted: Array) -> Iterator[tuple[int, Array | slice]]:
    if len(wanted) == 1:
        yield 0, slice(None)
        return
    order, bounds = runs(cell, len(wanted))
    yield from ((k, order[bounds[k] : bounds[k + 1]]) for k in np.flatnonzero(wanted).tolist())


def _factor(products: Array) -> Array:
    """A triangle R, in some order of its columns, whose R'R is this V'V."""
    from scipy import linalg

    scale = np.sqrt(products.diagonal())
    unit = np.where(scale > 0, scale, 1.0)
    # On a small matrix, the blocked routine's threads would only hinder those reading batches.
    factorise = linalg.lapack.dpstf2 if len(products) < 512 else linalg.lapack.dpstrf
    triangle, order, rank, _ = factorise(np.nan_to_num(products / np.outer(unit, unit), copy=False))
    return np.triu(triangle)[:rank, np.argsort(order)] * scale


@dataclass(frozen=True)
class _Features:
    """Makes the scatter of a batch's units. The other fields are as in `Scatter`."""

    rows: PositionRows
    slots: int
    pivots: Array = field(default_factory=lambda: np.empty(0))
    squared: int = -1

    def _scatter(self, cell: Array, *entries: Array) -> Scatter:
        row, feature, value = entries
        facts = np.array(self.slots), self.pivots, np.array(self.squared)
        return Scatter(cell.astype(np.int64), row, feature, value, *facts)

    def of_entries(self, unit: Array, feature: Array, value: Array) -> Scatter:
        units = self.rows.units
        if units.frequency and units.weight is not None:  # Each copy of a row adds its own square.
            value = value / np.sqrt(units.weight)[unit]
        cell = np.zeros(units.size) if units.cell is None else units.cell
        found = self._scatter(cell, unit, feature, value)
        # Lent rows are read at once, and a few cost less to read than to factor.
        return found if self.rows.lent and len(value) < _FEW_ENTRIES else found.compressed()

    def of_matrix(self, values: Array, features: Array) -> Scatter:
        """Given the `[feature, unit]` values of some features."""
        rows, (width, count) = self.rows, values.shape
        if rows.cell is None and not rows.frequency and count > max(width, _FEW_ROWS):
            return self.of_products(values @ values.T, features)
        feature, unit = values.nonzero()
        return self.of_entries(unit, features[feature], values[feature, unit])

    def of_products(self, products: Array, features: Array) -> Scatter:
        """Of one cell, given the V'V of some features."""
        row, feature = (factor := _factor(products)).nonzero()
        return self._scatter(np.zeros(len(factor)), row, features[feature], factor[row, feature])


@dataclass(frozen=True)
class OutcomeScatter(Spec[Scatter]):
    """For each class or label, a unit's weight in each pattern of truth and decisions.

    A slot's first bit says that the truth is that class, and each later one that a model decides
    it. With `labels`, slot 0 holds the weight that the unit lacks for a label that is left out.
    """

    models: tuple[int, ...]
    labels: bool = False

    @property
    def key(self) -> str:
        """The summary's name."""
        return f"scatter{list(self.models)}:{'labels' if self.labels else 'classes'}"

    def build(self, rows: Rows) -> Scatter:
        """Summarise a batch."""
        rows, slots = cast(PositionRows, rows), 2 << len(self.models)
        codes = [rows.truth, *map(rows.decided, self.models)]
        made, units = _Features(rows, slots), rows.units
        if not self.labels and rows.class_count == 2:
            # A row's pattern for the first class is the opposite of that for the second.
            key = _patterns(codes).astype(np.int64) * units.size + rows.unit
            each = np.bincount(key, rows.weight, slots * units.size).reshape(slots, -1)
            values = np.vstack([each.sum(axis=0), each[-2::-1], each[1:]], dtype=np.float64)
            return made.of_matrix(values, np.r_[SIZE, 2 : slots + 1, slots + 2 : 2 * slots + 1])
        tall = compiled() and units.size > (rows.outputs * slots) ** 2 // 8
        if self.labels and tall and rows.cell is None and rows.is_even:
            weight = None if units.weight is None else units.weight ** (2 - rows.frequency)
            products = gram_of_codes(_patterns(codes).reshape(units.size, -1), slots, weight)
            return made.of_products(products, np.arange(len(products)))
        mass = rows.lengths.astype(np.float64) if rows.weight is None else rows.totals(rows.weight)
        size = mass / rows.lengths if self.labels else mass
        found = self._of_labels(rows, codes, size) if self.labels else self._of_classes(rows, codes)
        pieces = [
            (unit, 1 + label.astype(np.int64) * slots + slot, x) for unit, label, slot, x in found
        ]
        pieces.append((np.arange(units.size), np.full(units.size, SIZE), size))
        return made.of_entries(*map(np.concatenate, zip(*pieces, strict=True)))

    def _of_classes(self, rows: PositionRows, codes: Sequence[Array]) -> Iterator[Sequence[Array]]:
        sizes = [rows.units.size] + [rows.class_count] * len(codes)
        counts = Counts.of([rows.unit, *codes], sizes, rows.weight, False)
        for column, label in enumerate(counts.labels):
            same = counts.labels == label
            new = ~same[:column].any(axis=0)
            unit, slot = counts.cell[new], (1 << np.arange(len(codes))) @ same[:, new]
            pair, first = cross([unit, label[new], slot], [*sizes[:2], 1 << len(codes)])
            weight = sum_by(pair, counts.sums[1][new], len(first))
            yield unit[first], label[new][first], slot[first], weight

    def _of_labels(
        self, rows: PositionRows, codes: Sequence[Array], size: Array
    ) -> Iterator[Sequence[Array]]:
        pattern = _patterns(codes)
        (at,) = (pattern != 0).nonzero()
        weight = np.ones(len(at)) if rows.weight is None else rows.weight[at]
        yield *rows.places(at), pattern.take(at), weight
        if not rows.is_even:
            lacking = size[:, None].repeat(rows.outputs, 1)
            lacking[rows.unit, rows.output] -= 1.0 if rows.weight is None else rows.weight
            unit, label = (abs(lacking) > 1e-12 * size[:, None]).nonzero()
            yield unit, label, np.zeros(len(unit), np.uint8), lacking[unit, label]


def _patterns(codes: Sequence[Array]) -> Array:
    pattern = codes[-1].astype(np.uint8)
    for code in codes[-2::-1]:
        pattern += pattern
        pattern |= code.astype(np.uint8, copy=False)
    return pattern


@dataclass(frozen=True)
class TermScatter(Spec[Scatter]):
    """For each output, a unit's weight and its weighted terms, as some moments have them."""

    moments: MomentsOf

    @property
    def key(self) -> str:
        """The summary's name."""
        return f"scatter:{self.moments.key}"

    def build(self, rows: Rows) -> Scatter:
        """Summarise a batch."""
        rows, spec = cast(PositionRows, rows), self.moments

        def by_output(values: Any) -> Array:
            if rows.is_whole:
                return values.reshape(-1, rows.outputs).T.copy()
            matrix = np.zeros((rows.outputs, rows.units.size), values.dtype)
            matrix[rows.output, rows.unit] = values
            return matrix

        terms = spec.values(rows)
        usable = np.isfinite(terms).all(axis=0) & (spec.keep.values(rows, 0) if spec.keep else True)
        slots, usable = 1 + len(terms) + (spec.squared >= 0), by_output(usable)
        values = np.ones((rows.outputs, slots, rows.units.size))
        gaps = values[:, 1 : 1 + len(terms)]
        for k, term in enumerate(terms):
            gaps[:, k] = np.where(usable, by_output(term), 0.0)
        pivots = gaps.sum(axis=2) / np.maximum(usable.sum(axis=1, keepdims=True), 1)
        gaps -= pivots[..., None]
        if spec.squared >= 0:
            values[:, -1] = gaps[:, spec.squared] ** 2
        values *= (usable if rows.weight is None else usable * by_output(rows.weight))[:, None]
        made, width = _Features(rows, slots, pivots, spec.squared), rows.outputs * slots
        return made.of_matrix(values.reshape(width, -1), 1 + np.arange(width))
