"""From a batch of rows that hold several positions to a batch with a row for each position."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from errbar.arrays import Array, Label, code_type
from errbar.caching import cached_property
from errbar.data.by_class import ByClass
from errbar.data.columns import to_numbers
from errbar.data.labels import Labels, as_text
from errbar.data.request import Field, Request
from errbar.data.shapes import Ragged, Tensor
from errbar.data.source import Batch, Column, Locate, at_row
from errbar.errors import InputError, counted, listing, quote


def position_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """A shape without the axes of length 1, which leave the positions as they are."""
    return tuple(length for length in shape if length != 1)


def without_axis(shape: Sequence[int], axis: int | None) -> tuple[int, ...]:
    """The shape after the first axis, less an axis that counts that first."""
    axis = None if axis is None else axis % (len(shape) + 1)
    return tuple(length for k, length in enumerate(shape, 1) if k != axis)


def spelled(shape: Sequence[int]) -> str:
    """The shape after the first axis, as messages show the whole."""
    return f"({', '.join(['N', *map(str, shape)])}{',' * (not shape)})"


@dataclass(frozen=True)
class Flattening:
    """Turns batches of rows into batches of positions, whose fields each have one column.

    `class_axes` and `outputs` are as in `Schema`, and `totals` as in `ByClass`.
    """

    given: Request
    class_axes: Sequence[int | None] = ()
    outputs: Sequence[Label] = ()
    totals: bool = False

    @cached_property
    def _fields(self) -> dict[str, Field]:
        """The truth and the predictions, by the name of the flat column. The first leads."""
        return {_flat_key(field): field for field in self.given.fields}

    @cached_property
    def _by_class(self) -> dict[str, tuple[str, int]]:
        pairs = zip(self.given.models, self.class_axes, strict=False)
        return {_flat_key(m.numbers): (m.kind, axis) for m, axis in pairs if m.numbers and axis}

    @cached_property
    def request(self) -> Request:
        """The request that the flat batches answer."""

        def flat(field: Field | None) -> Field | None:
            return field and Field((_flat_key(field),), None)

        models = (replace(m, pred=flat(m.pred), numbers=flat(m.numbers)) for m in self.given.models)
        return replace(self.given, truth=flat(self.given.truth), models=tuple(models))

    def sources(self, wanted: Iterable[Column]) -> list[Column]:
        """The columns that some flat ones are made from."""
        return list(dict.fromkeys(part for column in wanted for part in self._parts(column)))

    def _parts(self, column: Column) -> list[Column]:
        if (field := self._fields.get(column.name)) is None:
            return [column]
        if not field.keys[1:] and column.reading == "label":  # A file's text is then a list.
            return [Column(field.keys[0], "auto")]
        order = columns_by_output(field, self.outputs) or range(len(field.keys))
        return [Column(field.keys[k], column.reading) for k in order]

    def flattened(self, batch: Batch, wanted: Sequence[Column]) -> tuple[Batch, Array]:
        """The batch of positions, and the bounds of each row's. The first column sets them."""
        lead = self._spread(batch, wanted[0])
        if isinstance(lead.lengths, int):
            bounds = np.arange(batch.size + 1) * lead.lengths
        else:
            bounds = np.concatenate([[0], np.cumsum(lead.lengths)])
        locate = partial(_place, batch.locate, bounds, lead.shape, self.outputs)
        columns = {wanted[0]: lead.values}
        for column in wanted[1:]:
            own = self._spread(batch, column)
            if column.name not in self._fields and not own.shape:
                columns[column] = _repeated(batch.read(column), lead.lengths)
            else:
                _check_alike(batch, (wanted[0], lead), (column, own))
                columns[column] = own.values
        return Batch(columns, int(bounds[-1]), locate, batch.untyped, batch.tallies), bounds

    def _spread(self, batch: Batch, column: Column) -> "_Spread":
        if len(parts := self._parts(column)) > 1:
            return _Spread(_interleaved(batch, parts), len(parts), (len(parts),))
        values, by_class = batch.adapted(parts[0]), self._by_class.get(column.name)
        shape, lengths = without_axis(values.shape[1:], by_class and by_class[1]), None
        if isinstance(values, Ragged):
            values, lengths = values.values, values.lengths * math.prod(shape[1:])
        if isinstance(values, Ragged):
            raise InputError(
                f"{column} is uneven along two axes; pad it and pass `ignore`, or give an "
                "Evaluator one row at a time"
            )
        if by_class:
            values = by_class_of(
                values, column, *by_class, uneven=lengths is not None, totals=self.totals
            )
        elif len(values.shape) > 1:
            values = (values.to_numpy() if isinstance(values, Tensor) else values).reshape(-1)
        if self.outputs and column.name not in self._by_class:
            values = _in_order(
                values, columns_by_output(self._fields.get(column.name), self.outputs)
            )
        return _Spread(values, math.prod(shape) if lengths is None else lengths, shape)


class _Spread(NamedTuple):
    """A column's positions end to end, how many each row has, and the shape that they made."""

    values: Any
    lengths: Array | int
    shape: tuple[int, ...]


def by_class_of(
    values: Any, what: object, kind: str, axis: int, *, uneven: bool = False, totals: bool = False
) -> ByClass:
    """An adapted column whose classes lie along an axis. If `uneven`, its first two are one."""
    if isinstance(values, Tensor):
        values = values.values
    elif not (isinstance(values, np.ndarray) and values.dtype.kind == "f"):
        values = to_numbers(values, what, at_row)
    axis = axis % (values.ndim + uneven) - uneven
    if axis < 1:
        raise InputError(f"{what} has no axis of classes here, as it had in earlier rows")
    moved = (
        np.moveaxis(values, axis, -1)
        if isinstance(values, np.ndarray)
        else values.movedim(axis, -1)
    )
    return ByClass(moved, kind, totals=totals)


def columns_by_output(field: Field | None, outputs: Sequence[Label]) -> list[int] | None:
    """Which column has each output's name, with a prefix or suffix that they all share if any."""
    if not outputs or len(headers := (field and field.headers) or ()) != len(outputs):
        return None
    names = [as_text(x) or "" for x in outputs]
    place = {header: k for k, header in enumerate(headers)}
    for header in (x for x in sorted(headers, key=len) if names[0] in x):
        for before, _, after in (header.partition(names[0]), header.rpartition(names[0])):
            if all(before + name + after in place for name in names):
                return [place[before + name + after] for name in names]
    return None


def _flat_key(field: Field) -> str:
    return field.keys[0] if len(field.keys) == 1 else f"{field.keys[0]} to {field.keys[-1]}"


def _in_order(flat: Any, order: list[int] | None) -> Any:
    if not order or order == sorted(order):
        return flat
    return flat.reshape(-1, len(order))[:, order].reshape(-1)


def _interleaved(batch: Batch, columns: Sequence[Column]) -> Any:
    parts = [batch.adapted(column) for column in columns]
    if any(len(part.shape) > 1 for part in parts):
        raise InputError(f"{listing(x.name for x in columns)} hold lists; pass one list column")
    if len({getattr(x, "dtype", None) for x in parts}) == 1 and isinstance(parts[0], np.ndarray):
        return np.stack(parts, 1).reshape(-1)
    parts = [batch.read(column) for column in columns]
    if all(isinstance(part, Labels) for part in parts):
        joined = Labels.joined(parts)
        return Labels(joined.codes.reshape(len(parts), -1).T.reshape(-1), joined.values)
    return np.stack(
        [to_numbers(x, column, batch.locate) for x, column in zip(parts, columns, strict=True)], 1
    ).reshape(-1)


def _repeated(values: Labels | Array, lengths: Array | int) -> Labels | Array:
    if not isinstance(values, Labels):
        return values.repeat(lengths)
    codes = values.codes.astype(code_type(len(values.values))).repeat(lengths)
    repeated = Labels(codes, values.values)
    return repeated if np.all(lengths) else repeated[:]  # That drops labels that no longer occur.


def _check_alike(batch: Batch, *pair: tuple[Column, _Spread]) -> None:
    (one, first), (other, second) = pair
    uneven = not (isinstance(first.lengths, int) and isinstance(second.lengths, int))
    if uneven and (differ := first.lengths != second.lengths).any():  # type: ignore[union-attr]
        row = int(np.argmax(differ))
        a, b = (np.broadcast_to(x.lengths, batch.size)[row] for x in (first, second))
        raise InputError(
            f"{one} has {counted(a, 'value')} at {batch.locate(row)} but {other} has {b:,}; give "
            "them one for each position, or for lists of labels set `task` to multilabel"
        )
    if not uneven and position_shape(first.shape) != position_shape(second.shape):
        raise InputError(
            f"{one} has positions of shape {spelled(first.shape)} but {other} has "
            f"{spelled(second.shape)}; give them the same"
        )


def _place(
    locate: Locate, bounds: Array, shape: tuple[int, ...], outputs: Sequence[Label], position: int
) -> str:
    row = int(bounds.searchsorted(position, "right")) - 1
    index = [int(k) for k in np.unravel_index(position - bounds[row], shape or (1,))]
    if outputs:
        return f"{locate(row)}, under {quote(outputs[index[0]])}"
    return f"{locate(row)}, position {index[0] if len(index) == 1 else tuple(index)}"
