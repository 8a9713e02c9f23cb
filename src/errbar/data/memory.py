"""Arrays and in-memory tables as a source of batches."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from errbar.data.columns import adapt, axis_labels, rows_of, unadapted
from errbar.data.durations import held_seconds, seconds_note
from errbar.data.labels import Labels
from errbar.data.source import (
    BATCH_ROWS,
    HEAD_ROWS,
    Batch,
    Column,
    Locate,
    Source,
    at_row,
    batch_rows,
    shifted,
)
from errbar.errors import InputError, counted, quote
from errbar.notes import Note

_HEAD_POSITIONS = 1 << 16
_FORMS = {"number": "amounts", "auto": "amounts", "label": "labels", "text": "labels", "raw": "raw"}


class MemorySource(Source):
    """Columns that are already in memory. Each is converted only when it is first wanted.

    `remarks` tell how they came to be there, and which of those read so far are durations.
    """

    remarks: Sequence[Note] = ()

    def __init__(
        self,
        columns: Mapping[str, Any],
        name: str = "arrays",
        *,
        paths: Sequence[str] = (),
        locate: Locate = at_row,
    ) -> None:
        self.name, self.columns, self.paths, self.untyped = name, tuple(columns), paths, bool(paths)
        self._given, self._locate = columns, locate
        self._adapted: dict[tuple[str, str], Any] = {}  # By name and form.
        self._notes: tuple[Note, ...] = ()

    @property
    def rows(self) -> int | None:
        """The length of the columns read so far."""
        return next((column.shape[0] for column in self._adapted.values()), None)

    @property
    def notes(self) -> Sequence[Note]:
        """The remarks, and whether the indexes of the columns read so far disagree."""
        return (*self.remarks, *self._notes)

    def head(self, wanted: Sequence[Column]) -> Batch:
        """The first rows."""
        columns = self.whole(wanted)
        return self._batch(
            columns, 0, min(self.rows or 0, HEAD_ROWS, _step(columns, _HEAD_POSITIONS) or HEAD_ROWS)
        )

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        """Views of all the rows. The columns are checked at once, not at the first batch."""
        columns, rows = self.whole(wanted), self.rows or 0
        step = _step(columns, BATCH_ROWS) or batch_rows(
            sum(math.prod(x.shape[1:]) for x in columns.values())
        )
        if step == BATCH_ROWS and rows > 16 * step:
            step *= 2  # There are still batches for every thread, and each costs Python as much.
        return (self._batch(columns, at, min(at + step, rows)) for at in range(0, rows, step))

    def whole(self, wanted: Iterable[Column]) -> dict[Column, Any]:
        """All the rows of some columns, once they are converted and known to line up."""
        return {column: self._column(column) for column in wanted}

    def _column(self, wanted: Column) -> Any:
        name, form = key = wanted.name, _FORMS[wanted.reading]
        if key not in self._adapted:
            given, convert = self._given[name], unadapted if form == "raw" else adapt
            if form == "amounts" and (seconds := held_seconds(given)) is not None:
                given, self.remarks = seconds, (*self.remarks, seconds_note(wanted))
            column = given if isinstance(given, Labels) else convert(given, str(wanted))
            for (other, _), earlier in self._adapted.items():
                self._check_aligned(name, column.shape[0], other, earlier.shape[0])
            self._adapted[key] = column
        return self._adapted[key]

    def _batch(self, whole: Mapping[Column, Any], start: int, stop: int) -> Batch:
        columns = {column: rows_of(x, slice(start, stop)) for column, x in whole.items()}
        return Batch(columns, stop - start, partial(shifted, self._locate, start), self.untyped)

    def _check_aligned(self, name: str, rows: int, other: str, expected: int) -> None:
        if rows != expected:
            raise InputError(
                f'column "{other}" has {counted(expected, "row")} but "{name}" has {rows:,}, so '
                f"row {min(rows, expected)} is in only one of them; pass one value for each row"
            )
        if name != other:
            doubts = check_indexes({x: self._given[x] for x in (name, other)})
            self._notes = self._notes or doubts


def check_indexes(two: Mapping[str, Any]) -> tuple[Note, ...]:
    """Before pairing by position, refuse indexes that are shuffled and warn of shifted ones."""
    left, right = (axis_labels(values, 0) for values in two.values())
    if left is None or right is None or left.equals(right) or left.shape != right.shape:
        return ()
    if left.nlevels != right.nlevels:
        return ()
    pair = " and ".join(map(quote, sorted(two, reverse=True)))
    if (shared := left.isin(right)).all() and right.isin(left).all():
        raise InputError(
            f"the indexes of {pair} hold the same keys in different orders, first at row "
            f"{(left != right).argmax()}; align them with .reindex(), or pass .to_numpy() to pair "
            "the rows by position"
        )
    if not shared.any() or _is_default(left) or _is_default(right):
        return ()
    message = (
        f"the indexes of {pair} overlap but differ, and the rows are paired by position; align "
        "them with .reindex(), or pass .to_numpy() if that is right"
    )
    return (Note("shifted_index", "warning", message),)


def _step(columns: Mapping[Column, Any], positions: int) -> int | None:
    """For tensors, the rows with so many positions. Their classes are never all held at once."""
    shapes = [column.shape[1:] for column in columns.values() if len(column.shape) > 1]
    if all(len(shape) < 2 for shape in shapes):
        return None
    return max(1, positions // max(1, min(map(math.prod, shapes))))


def _is_default(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
