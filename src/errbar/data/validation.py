"""Validation: every batch passes through it, once. Tasks add their own checks."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from errbar.arrays import Array, Label
from errbar.data.by_class import ByClass
from errbar.data.cells import ONE_CELL, Cells
from errbar.data.labels import Labels, as_label, parse_label
from errbar.data.request import Field, Request
from errbar.data.rows import Prediction, Rows, UncheckedError, require, require_finite
from errbar.data.schema import Schema
from errbar.data.source import Batch, Column
from errbar.errors import InputError, counted, listing, quote
from errbar.kernels.extent import extent
from errbar.notes import Note

VALUE_SCALE = 1e50  # Intervals cube the squared errors.
_GLANCE = 256
WEIGHT_SCALE = 1e60  # Intervals cube the weights.
_OFF_SCALE = "on a scale where an interval would overflow; rescale the weights"
_NOTHING = np.empty(0)


class Table:
    """Decoded columns, from which rows can be dropped without losing track of their places.

    The `narrow` columns may stay float32.
    """

    def __init__(self, batch: Batch, request: Request, narrow: Collection[str] = ()) -> None:
        self.size, self.locate, self.untyped = batch.size, batch.locate, batch.untyped
        self.tallies: Counter[str] = Counter.__new__(Counter)  # Its __init__ only costs time.
        self.tallies["read"] = batch.size
        self.kept: Array | None = None
        self.numbers: dict[str, Any] = {}
        self.labels: dict[Column, Labels] = {}
        self.integers: set[str] = set()
        self._request, self._weight = request, request.columns.get("weight")
        self._extents: dict[str, tuple[float, float]] = {}
        for column, given in batch.columns.items():
            if type(values := batch.read(column, narrow=column.name in narrow)) is Labels:
                self.labels[column] = values
                continue
            self.numbers[column.name] = values
            if isinstance(given, np.ndarray) and given.dtype.kind in "biu":
                self.integers.add(column.name)
        if request.settings["ignore"] and request.truth:
            self._drop_padding(request.truth.keys[0], request.settings["ignore"])

    def _drop_padding(self, truth: str, given: Sequence[Any]) -> None:
        marks = set(map(parse_label if self.untyped else as_label, given))
        padding: Any = False
        for labels in (x for column, x in self.labels.items() if column.name == truth):
            for mark in marks.intersection(labels.values):
                padding = padding | (labels.codes == labels.values.index(mark))
        if (values := self.numbers.get(truth)) is not None and values.ndim == 1:
            for mark in (x for x in marks if not isinstance(x, str)):
                if mark is None:
                    padding = padding | np.isnan(values)
                    continue
                with np.errstate(over="ignore"):  # A mark such as -999.9 may be held in float32.
                    for form in {float(mark), float(np.float32(mark))}:
                        padding = padding | (values == form)
        if np.any(padding):
            self.drop(padding, "ignored")

    def clear_missing(self, required: Collection[Column]) -> None:
        """Refuse or drop the rows where a required column is null, then those of weight zero."""
        gaps = {}
        for column in required:
            if (gap := self._missing(column)) is not None:
                gaps[column] = gap
        if gaps and self._request.settings["missing"] == "error":
            column = min(gaps, key=lambda column: int(gaps[column].argmax()))
            raise InputError(
                f"{column} has no value (null or NaN) at "
                f"{self.locate(int(gaps[column].argmax()))}; fill it in, or set `missing` to drop"
            )
        if gaps:
            self.drop(np.logical_or.reduce(list(gaps.values())), "missing")
        if (
            (name := self._weight) is None
            or (weight := self.weight) is None
            or self._has_plain_weights
        ):
            return
        what, (least, most) = f"column {quote(name)}", self.extent(name)
        complaint = "but a weight must be finite and not negative; correct it"
        require((weight >= 0) & (weight < np.inf), what, weight, self.locate, complaint)
        require(weight <= WEIGHT_SCALE, what, weight, self.locate, _OFF_SCALE)
        if least == 0:
            self.drop(weight == 0, "weightless")
        if most < 1 / WEIGHT_SCALE:
            self.tallies["light"] = self.size

    def is_whole(self, required: Collection[Column]) -> bool:
        """Whether `clear_missing` would find nothing to refuse or drop."""
        return self._has_plain_weights and all(self._missing(x) is None for x in required)

    @property
    def _has_plain_weights(self) -> bool:
        """Whether the weights, if there are any, need nothing refused or dropped."""
        if self._weight is None:
            return True
        least, most = self.extent(self._weight)
        return least > 0 and 1 / WEIGHT_SCALE <= most <= WEIGHT_SCALE

    def extent(self, name: str) -> tuple[float, float]:
        """A column's least and greatest number; NaN if one is missing."""
        if name not in self._extents:
            self._extents[name] = extent(self.numbers[name])
        return self._extents[name]

    def lies_within(self, field: Field, limits: tuple[float, float]) -> bool:
        """Whether all of a field's numbers do."""
        for key in field.keys:
            least, most = self.extent(key)
            if not (limits[0] <= least and most <= limits[1]):
                return False
        return True

    def _missing(self, column: Column) -> Array | None:
        if column.reading != "number":
            return self.labels[column].missing()
        if column.name in self.integers:
            return None
        values = self.numbers[column.name]
        if isinstance(values, ByClass):
            return gaps if (gaps := np.isnan(values.reduction.top)).any() else None
        # A matrix is seldom asked for its extent again, so the least alone is cheaper.
        least = self.extent(column.name)[0] if values.ndim == 1 else values.min(initial=0)
        if least == least:
            return None
        return np.isnan(values if values.ndim == 1 else values.min(axis=1))

    def drop(self, unwanted: Array, reason: str) -> None:
        """Leave out some rows, and count them."""
        kept, locate = np.flatnonzero(~unwanted), self.locate
        self.tallies[reason] += self.size - len(kept)
        self.size, self.kept = len(kept), kept if self.kept is None else self.kept[kept]
        self.locate = lambda row: locate(int(kept[row]))
        self._extents.clear()
        self.numbers = {name: values[kept] for name, values in self.numbers.items()}
        self.labels = {column: labels[kept] for column, labels in self.labels.items()}

    @property
    def weight(self) -> Array | None:
        """The rows' weights, if they have any."""
        name = self._weight
        return None if name is None else self.vector(Field((name,), None), "weight")

    def matrix(self, field: Field) -> Array:
        """A field's numbers: a vector for one column, else a matrix."""
        if len(field.keys) == 1:
            return self.numbers[field.keys[0]]
        parts = [self.numbers[key] for key in field.keys]
        if any(part.ndim > 1 for part in parts):
            raise InputError(f"{field} holds lists; pass one list column, or plain ones")
        return np.stack(parts).T

    def vector(self, field: Field, option: str) -> Array:
        """A field that must have one number a row."""
        values = self.matrix(field)
        if values.ndim > 1:
            raise InputError(
                f"`{option}` has shape {values.shape}, where one value a row is expected; pass "
                "one, or give the truth and the predictions the same shape"
            )
        return values

    def cells(self) -> tuple[Cells, Array | None]:
        """The cells that the rows fall in, and each row's cell if there can be several."""
        keys = [
            self._request.binned(key, self.vector(Field((column.name,), None), "by"), self.locate)
            if column.reading == "number"
            else self.labels[column]
            for key, column in enumerate(self._request.keys)
        ]
        return Cells.of(keys) if keys else (ONE_CELL, None)


class Validator:
    """Turns a source's batches into checked rows. As it stands, it takes finite numbers.

    Attributes:
        wanted: The columns to read.
        fusable: Columns of floats whose check may be left to the kernel that reduces them.
        self_checking: Columns in which `fill` finds any NaN, so that no other pass need look.
        noun: What notes call the things that it checks.
        screens: For a stream's backlog, the checks on columns that look at more than one value at
            a time. None if a batch's fate can't be told from its columns one by one.
    """

    def __init__(
        self, request: Request, schema: Schema, measured: Sequence[Column] | None = None
    ) -> None:
        """The `measured` columns hold the truth and the predictions, by default as numbers."""
        if measured is None:
            measured = [Column(key, "number") for field in request.fields for key in field.keys]
        self.request, self.schema, keys = request, schema, request.keys
        weight = [Column(request.weight, "number")] if request.weight else []
        self._required = [*measured, *keys[len(request.slice_columns) :], *weight]
        name = self.id_column(request)
        self._id = None if name is None else Column(name, "text")
        self.wanted = list(dict.fromkeys([*self._required, *keys, *filter(None, [self._id])]))
        numbers = {name for name, reading in measured if reading == "number"} - {request.weight}
        self.fusable = numbers if schema.truth_width == 1 and not keys else set()
        self._truth, self._divided = str(request.truth or ""), bool(keys or weight or self._id)
        self._vectors = [
            (field, model.kind, str(field))
            for model in request.models
            if (field := model.numbers or model.pred)
        ]
        self.noun = "position" if schema.axes else "row"
        self.self_checking: set[str] = set()
        self.screens: Mapping[str, Callable[[Array], bool]] | None = {}

    def id_column(self, request: Request) -> str | None:
        """The column that names each unit."""
        return request.columns.get("id")

    def divided(self, batch: Batch) -> Iterable[Batch]:
        """A batch in pieces, if checking it would make it much larger."""
        return (batch,)

    def validate(self, batch: Batch, *, scan: bool = True) -> Rows:
        """Check a batch. Without `scan`, floats that a kernel will read are left for it to check.

        That raises `UncheckedError` if the batch needs a closer look.
        """
        deferred = () if scan else self.fusable
        table = Table(batch, self.request, narrow=deferred)
        if scan or not (spared := deferred or self.self_checking):
            table.clear_missing(self._required)
            return self._rows(batch, table, checked=True)
        if not table.is_whole(set(self._required) - {Column(name, "number") for name in spared}):
            raise UncheckedError
        try:
            return self._rows(batch, table, checked=not deferred)
        except InputError:
            raise UncheckedError from None

    def _rows(self, batch: Batch, table: Table, *, checked: bool) -> Rows:
        rows = Rows(table.size, _NOTHING, [], table.locate, self._truth, table.tallies, checked)
        rows.kept = table.kept
        if batch.tallies:
            rows.tallies.update(batch.tallies)
        if table.size:
            if self._divided:
                rows.weight, rows.frequency = table.weight, self.request.frequency
                rows.cells, rows.cell = table.cells()
                rows.ids = table.labels[self._id] if self._id else None
            self.fill(rows, table, batch)
        return rows

    def fill(self, rows: Rows, table: Table, batch: Batch) -> None:
        """Check the truth and the predictions, and put them in the rows."""
        if truth := self.request.truth:
            rows.truth = self._amounts(rows, table, truth, "truth", self._truth)
        for field, kind, what in self._vectors:
            values = self._amounts(rows, table, field, kind, what)
            rows.predictions.append(Prediction(kind, what, values))
        if not (rows.checked or "not tiny" in rows.tallies):
            raise UncheckedError

    def _amounts(self, rows: Rows, table: Table, field: Field, option: str, what: str) -> Array:
        values = table.vector(field, option)
        if rows.checked:
            least, most = table.extent(field.keys[0])
            if not (-math.inf < least and most < math.inf):
                require_finite(values, what, rows.locate)
            rows.least[what] = least
        else:  # The kernel that checks the rows says nothing of their scale, but the first may.
            least, most = extent(values[:_GLANCE].astype(np.float64))
        if size := most if most > -least else -least:
            rows.tallies["tiny" if size < 1 / VALUE_SCALE else "not tiny"] = 1
        return values

    def check_whole(self, tallies: Counter[str]) -> None:
        """The checks that only all the rows together can pass or fail."""
        if (light := tallies.get("light")) and light == tallies.get("positions", tallies["rows"]):
            raise InputError(
                f"column {quote(self.request.weight)} holds only weights below "
                f"{1 / WEIGHT_SCALE:g}, {_OFF_SCALE}"
            )

    def notes(self, tallies: Counter[str], classes: Sequence[Label]) -> Iterator[Note]:
        """What was dropped or repaired, and what looks like a mistake."""
        if "tiny" in tallies and "not tiny" not in tallies:
            message = (
                f"the values are all below {1 / VALUE_SCALE:g} in size, where their squares and "
                "cubes may round to 0; multiply them by a power of ten"
            )
            yield Note("tiny_values", "warning", message)
        if count := tallies.get("missing"):
            message = f"dropped {counted(count, self.noun)} with a missing value"
            yield Note("rows_dropped", "info", message)
        if count := tallies.get("ignored"):
            marks = listing("null" if x is None else x for x in self.request.settings["ignore"])
            message = f"left out {counted(count, self.noun)} whose truth is {marks}"
            yield Note("ignored", "info", message)
        if count := tallies.get("weightless"):
            yield Note(
                "zero_weight", "info", f"left out {counted(count, self.noun)} of weight zero"
            )
        if tallies.get("repeated_ids"):
            message = (
                "some rows share an `id`, but each is counted as independent; if they are repeats "
                "of one item pass the ids as `cluster`, and if they are padding drop them"
            )
            yield Note("repeated_ids", "warning", message)
