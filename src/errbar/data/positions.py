"""Rows that hold several positions: the tokens of a sequence, the pixels of an image, or labels.

Each position is a row to the task's own validator and to the metrics' formulas. The first axis
stays the unit: what `n` counts, and what intervals take to be independent.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from errbar.arrays import Array, Label, code_type, cross
from errbar.caching import cached_property
from errbar.data.cells import Cells
from errbar.data.flattening import Flattening, columns_by_output
from errbar.data.labels import names_of_columns
from errbar.data.profile import Profile
from errbar.data.rows import Rows
from errbar.data.schema import Schema
from errbar.data.source import BATCH_ROWS, Batch, Column, Locate, at_row
from errbar.data.validation import Validator
from errbar.errors import InputError, counted, listing
from errbar.notes import Note

S = TypeVar("S", bound=Schema)


class Split(NamedTuple):
    """Positions whose cells are parts of the real ones: each part's `cell`, and its `key` there."""

    rows: Rows
    cell: Array
    key: Array


@dataclass(kw_only=True)
class PositionRows(Rows):
    """Checked positions, with the `bounds` of each unit's. There are `outputs` to a whole row."""

    bounds: Array
    outputs: int = 0
    unit_place: Locate = at_row

    @cached_property
    def lengths(self) -> Array:
        """How many positions each unit has."""
        return self.bounds[1:] - self.bounds[:-1]

    @cached_property
    def is_whole(self) -> bool:
        """Whether every unit has all its outputs, so that the positions make a matrix."""
        return self.size == len(self.lengths) * self.outputs

    @cached_property
    def is_even(self) -> bool:
        """Whether they do, and those of each unit have one weight."""
        if self.weight is None or not self.is_whole:
            return self.is_whole
        return np.array_equal(self.weight, self.weight[:: self.outputs].repeat(self.outputs))

    @cached_property
    def unit(self) -> Array:
        """Each position's unit."""
        return np.arange(len(self.lengths), dtype=code_type(len(self.lengths))).repeat(self.lengths)

    @cached_property
    def output(self) -> Array:
        """Each position's output."""
        every = np.arange(self.outputs, dtype=code_type(self.outputs))
        if self.kept is None or self.is_whole:
            return np.tile(every, len(self.lengths))
        return every[self.kept % self.outputs]

    def places(self, positions: Array) -> tuple[Array, Array]:
        """The unit and the output of some positions."""
        if not self.is_whole:
            return self.unit[positions], self.output[positions]
        unit = positions // self.outputs
        return unit, positions - unit * self.outputs

    def totals(self, values: Array) -> Array:
        """Each unit's sum of one number a position."""
        return np.add.reduceat(values, self.bounds[:-1], dtype=np.float64)

    def means(self, values: Array) -> Array:
        """Each unit's weighted mean of one number a position."""
        if self.weight is None:
            return self.totals(values) / self.lengths
        return self.totals(values * self.weight) / self.totals(self.weight)

    @cached_property
    def units(self) -> "UnitRows":
        """A row for each unit, in the cell of its first position and with their mean weight."""
        starts = self.bounds[:-1]
        units = UnitRows(len(starts), np.empty(0), [], self.unit_place, positions=self)
        units.weight = None if self.weight is None else self.totals(self.weight) / self.lengths
        units.cell = None if self.cell is None else self.cell[starts]
        units.cells, units.frequency = self.cells, self.frequency
        units.ids = self.ids and self.ids[starts]
        return units

    @cached_property
    def by_unit(self) -> Split:
        """With a part for each unit in each cell."""
        count = len(self.lengths)
        if self.cell is None:
            return self._split(self.unit, np.zeros(count, np.int64), np.arange(count))
        part, examples = cross([self.unit, self.cell], [count, self.cells.size])
        return self._split(part, self.cell[examples], self.unit[examples])

    @cached_property
    def by_output(self) -> Split:
        """With a part for each output in each cell."""
        cell, output = np.divmod(np.arange(self.cells.size * self.outputs), self.outputs)
        part = self.output
        if self.cell is not None:
            part = self.cell.astype(np.int64) * self.outputs + part
        is_matrix = self.cell is None and self.is_whole
        return self._split(part, cell, output, _MatrixRows if is_matrix else Rows)

    def _split(self, part: Array, cell: Array, key: Array, kind: type[Rows] = Rows) -> Split:
        rows = kind(**_fields_of(self))
        rows.cells, rows.cell = Cells((), len(cell)), part.astype(code_type(len(cell)), copy=False)
        return Split(rows, cell.astype(np.int64), key.astype(np.int64))


@dataclass(kw_only=True)
class UnitRows(Rows):
    """Units, for terms that are functions of all their `positions`, and may share work."""

    positions: PositionRows
    shared: dict[object, Array] = field(default_factory=dict)


class _MatrixRows(Rows):
    """The entries of a matrix, whose cells are its columns and so need no sorting out."""

    @cached_property
    def runs(self) -> tuple[Array, Array]:
        starts, each = np.arange(0, self.size, self.cells.size), np.arange(self.cells.size + 1)
        return (starts + each[:-1, None]).ravel(), each * len(starts)


_FIELDS = [x.name for x in fields(Rows)]


def _fields_of(rows: Rows) -> dict[str, Any]:
    return {name: getattr(rows, name) for name in _FIELDS}


class PositionValidator(Validator):
    """Flattens each batch for a validator of one value a row, made for the flattened request."""

    def __init__(self, flattening: Flattening, schema: Schema, inner: Validator) -> None:
        super().__init__(flattening.given, schema)
        self.wanted, self.screens = flattening.sources(inner.wanted), None
        self.flattening, self.inner = flattening, inner

    def divided(self, batch: Batch) -> Iterable[Batch]:
        """Even pieces, whose positions take about the memory of a batch of plain rows."""
        count = round(batch.size * len(self.schema.outputs) / (4 * BATCH_ROWS))
        return [batch] if count < 2 else batch.pieces(-(-batch.size // count))

    def validate(self, batch: Batch, *, scan: bool = True) -> PositionRows:
        """Check every position. A row that is left with none is no unit."""
        flat, bounds = self.flattening.flattened(batch, self.inner.wanted)
        if not self.schema.scattered and (keys := [x for x in self.request.keys if batch.shape(x)]):
            raise InputError(
                f"{keys[0]} has several values a row here, but had one in earlier rows"
            )
        outputs, lengths = len(self.schema.outputs), bounds[1:] - bounds[:-1]
        if outputs and (lengths != outputs).any():
            row = int(np.argmax(lengths != outputs))
            raise InputError(
                f"{self.request.truth} has {lengths[row]} values at "
                f"{batch.locate(row)}, but had {outputs} in earlier rows"
            )
        rows = self.inner.validate(flat)
        units: Any = range(batch.size)
        if rows.kept is not None or not outputs:
            bounds = bounds if rows.kept is None else rows.kept.searchsorted(bounds)
            (units,) = np.diff(bounds).nonzero()
            bounds = np.append(bounds[units], rows.size)
        rows.tallies["read"], rows.tallies["positions"] = batch.size, rows.size
        rows.tallies["empty_units"] = batch.size - len(units)
        locate = batch.locate
        return PositionRows(
            **_fields_of(rows),
            bounds=bounds,
            outputs=outputs,
            unit_place=lambda unit: locate(int(units[unit])),
        )

    def check_whole(self, tallies: Counter[str]) -> None:
        """The checks that only all the rows together can pass or fail."""
        self.inner.check_whole(tallies)

    def notes(self, tallies: Counter[str], classes: Sequence[Label]) -> Iterator[Note]:
        """What was dropped or repaired, and what looks like a mistake."""
        yield from self.inner.notes(tallies, classes)
        if count := tallies["empty_units"]:
            message = f"n leaves out {counted(count, 'row')} with no position left"
            yield Note("empty_rows", "info", message)


def positions_schema(profile: Profile, schema: S, axes: int, flattening: Flattening) -> S:
    """The schema of one position, with what is known of how rows hold them."""
    request, outputs, notes = profile.request, tuple(flattening.outputs), list(schema.notes)
    scattered = bool(keys := request.keys) and profile.source.first(keys, partial(_any_wide, keys))
    for given in request.fields if any(isinstance(x, str) for x in outputs) else ():
        if len(given.headers or ()) == len(outputs) and not columns_by_output(given, outputs):
            named, texts = names_of_columns(given.headers or ()), listing(given.headers or ())
            if any(x != own and x in outputs for x, own in zip(named, outputs, strict=True)):
                raise InputError(
                    f"the columns {texts} match {listing(outputs)} neither by name nor in order; "
                    "name them alike"
                )
            message = (
                f"the columns {texts} are read, in order, as {listing(outputs)}; name them alike "
                "if they are not"
            )
            notes.append(Note("bound_by_position", "info", message))
    return replace(
        schema,
        axes=axes,
        class_axes=tuple(flattening.class_axes),
        outputs=outputs,
        scattered=scattered,
        notes=tuple(notes),
    )


def _any_wide(columns: Sequence[Column], batch: Batch) -> bool:
    return any(map(batch.shape, columns))


def output_names(profile: Profile) -> tuple[Label, ...]:
    """The names of the truth's columns, less a word that they share; or else their numbers."""
    for headers in (x.headers or () for x in profile.request.fields):
        if len(headers) == profile.truth_width and headers[0] != "0":
            return names_of_columns(headers)
    return tuple(range(profile.truth_width))
