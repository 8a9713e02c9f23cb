"""The parts of a table as one source of batches."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from errbar.arrays import Array, Label
from errbar.caching import cached_property
from errbar.data.columns import adapt, declared_order
from errbar.data.labels import as_label, parse_label
from errbar.data.source import HEAD_ROWS, Batch, Column, Locate, Source, among, batch_rows
from errbar.errors import InputError, NoRowsError, counted, listing, quote
from errbar.io.dialects.text_column import is_numeric
from errbar.io.options import MOST_COLUMNS
from errbar.io.part import Chunk, Part
from errbar.io.paths import File
from errbar.io.reader import Partition, Reader
from errbar.io.times import as_labels
from errbar.notes import Note

_MOST_NOTES = 5
_INDEXES = ("", "__index_level_0__", "__null_dask_index__")


class TableSource(Source):
    """Parts with the same columns, one after another. Each comes with its folders' columns."""

    def __init__(
        self,
        name: str,
        parts: Sequence[tuple[Part, Partition]],
        decimal: str | None = None,
        files: Sequence[File] = (),
    ) -> None:
        self.name, self.untyped, self.paths = name, bool(files), [file.path for file in files]
        self._given, self._decimal = parts, decimal
        self._files = files  # A pipe's copy lasts as long as its `File`.
        numeric = cache(partial(_is_numeric, parts))
        self.parts = [part for part, _ in parts]
        self._readers = [Reader(*pair, decimal, numeric) for pair in parts]
        self._used: set[Column] = set()
        first, *others = ([*filter(None, part.columns), *extra] for part, extra in parts)
        self.columns = tuple(dict.fromkeys(first))
        self.saved_index = next((x for x in _INDEXES if parts[0][0].columns.count(x) == 1), None)
        if len(self.columns) > MOST_COLUMNS:
            raise InputError(
                f"{name} has {len(self.columns):,} columns, more than the limit of "
                f"{MOST_COLUMNS:,}; check the `separator`, and that each row is one prediction"
            )
        for (part, _), names in zip(parts[1:], others, strict=True):
            if odd := sorted(set(names) ^ set(first)):
                raise InputError(
                    f"{parts[0][0].name} and {part.name} are not parts of one table: only one of "
                    f"them has {listing(odd)}; give them the same columns, or read them apart"
                )

    def followed_by(self, others: Sequence["TableSource"]) -> "TableSource":
        """The one table of which this and some others are parts."""
        name = f"{self.name} and {len(others):,} more" if others else self.name
        parts = [pair for table in (self, *others) for pair in table._given]  # noqa: SLF001
        files = [file for table in (self, *others) for file in table._files]  # noqa: SLF001
        return TableSource(name, parts, self._decimal, files)

    @cached_property
    def rows(self) -> int | None:
        """The number of rows: exact for typed formats, and an estimate for text."""
        counts = [part.count() for part in self.parts]
        return None if None in counts else sum(filter(None, counts))

    @property
    def nested(self) -> Sequence[str]:
        """The dotted names within its columns of records."""
        return list(dict.fromkeys(name for part in self.parts for name in part.nested))

    @property
    def blanks(self) -> Sequence[int]:
        """Those of its one part, once that has been read."""
        return self.parts[0].blanks if len(self.parts) == len(self.columns) == 1 else ()

    @property
    def notes(self) -> tuple[Note, ...]:
        """What was assumed or left out. Ask after the last read: totals are judged only then."""
        found = [note for file in self._files for note in file.notes]
        found += [note for reader in self._readers for note in reader.notes(self._used)]
        notes = _abridged(list(dict.fromkeys(found)))
        if empty := sum(part.empty_rows for part in self.parts):
            message = f"skipped {counted(empty, 'row')} of {self.name} with no value in any column"
            notes.append(Note("empty_rows", "info", message))
        if len(names := [name for part in self.parts for name in part.names]) > 1:
            notes.append(Note("parts", "info", f"read as parts of one table: {listing(names, 2)}"))
        return tuple(notes)

    def head(self, wanted: Sequence[Column]) -> Batch:
        """The first rows."""
        self._check(names := [column.name for column in wanted])
        for reader in self._readers:
            if chunk := reader.head(names, _head_rows(wanted)):
                return self._batch(reader, chunk, wanted)
        raise self._no_rows()

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        """All the rows. Each column is interpreted by the thread that first asks for it."""
        self._check([column.name for column in wanted])
        self._used.update(wanted)
        batches = (
            self._batch(reader, chunk, wanted)
            for reader in self._readers
            for chunk in self._chunks(reader, wanted)
        )
        for first in batches:
            return chain([first], batches)
        raise self._no_rows()

    def _chunks(self, reader: Reader, wanted: Sequence[Column]) -> Iterable[Chunk]:
        """A part's rows, with its numbers parsed on the way if its first rows show how."""
        types: dict[str, type[pl.DataType]] = {name: pl.String for name, _ in wanted}
        numbers = types.keys() - {name for name, reading in wanted if reading != "number"}
        if (
            reader.part.holds_text
            and numbers
            and (head := reader.head(numbers, _head_rows(wanted)))
        ):
            types |= {name: reader.column(name).quick_type(head.columns[name]) for name in numbers}
        return reader.chunks(types, batch_rows(len(types)))

    def _no_rows(self) -> NoRowsError:
        return NoRowsError(f"{self.name} has the names of its columns, but no rows")

    def _check(self, names: Sequence[str]) -> None:
        kinds: dict[str, tuple[str, str]] = {}
        for part in self.parts:
            counts = Counter(part.columns)
            for name in names:
                if counts[name] > 1:
                    raise InputError(
                        f"{counts[name]} columns of {part.name} are named {quote(name)}; rename "
                        "all but one"
                    )
                if counts[name] and (kind := part.kind(name)) and part.count():
                    usual, where = kinds.setdefault(name, (kind, part.name))
                    if kind != usual:
                        raise InputError(
                            f"column {quote(name)} holds {usual} in {where}, but {kind} in "
                            f"{part.name}; write every part with the same types"
                        )

    def _batch(self, reader: Reader, chunk: Chunk, wanted: Sequence[Column]) -> Batch:
        columns = FileColumns(chunk, wanted, partial(self._read, reader))
        return _FileBatch(columns, chunk.size, chunk.locate, self.untyped, stored=chunk.columns)

    def _read(self, reader: Reader, chunk: Chunk, column: Column) -> Any:
        values, what = chunk.columns[column.name], f"column {quote(column.name)}"
        if column.reading == "raw":
            return values
        if isinstance(values.dtype, pl.List | pl.Array):
            values = _unwrapped(values)
        if values.dtype == pl.Duration and column.reading in ("number", "auto"):
            reader.column(column.name).holds_durations = True
            values = values.dt.total_seconds(fractional=True)
        if column.reading != "number":
            values = as_labels(values)
        if isinstance(values.dtype, pl.BaseExtension):
            values = values.ext.storage()
        if isinstance(values.dtype, pl.Categorical | pl.Enum):
            values = values.cast(pl.String)
        if values.dtype == pl.String and self.untyped:
            values = reader.column(column.name).read(values, column, chunk.locate)
        if not isinstance(values, pl.Series):
            return values
        if values.dtype.is_nested():
            return _matrix(values, what, chunk.locate)
        if values.dtype.is_decimal() and column.reading in ("number", "auto"):
            values = values.cast(pl.Float64)
        return adapt(values, what)


def _is_numeric(parts: Sequence[tuple[Part, Partition]], name: str) -> bool:
    return is_numeric(text for pair in parts for text in Reader(*pair).scan(name))


def _head_rows(wanted: Sequence[Column]) -> int:
    return min(HEAD_ROWS, batch_rows(4 * len(wanted)))


def _abridged(notes: Sequence[Note]) -> list[Note]:
    """Every warning, and of other notes the first few of each kind and a count of the rest."""
    kept, seen, totals = [], Counter[str](), Counter(x.code for x in notes if x.severity == "info")
    for note in notes:
        seen[note.code] += note.severity == "info"
        if note.severity == "warning" or seen[note.code] < _MOST_NOTES:
            kept.append(note)
        elif seen[note.code] == _MOST_NOTES:
            more = totals[note.code] - _MOST_NOTES
            tail = f" (and {more:,} more like this)" if more else ""
            kept.append(replace(note, message=note.message + tail))
    return kept


class FileColumns(Mapping[Column, Any]):
    """A chunk's columns, made when first asked for, which keeps that off the reading thread."""

    def __init__(
        self, chunk: Chunk, wanted: Sequence[Column], make: Callable[[Chunk, Column], Any]
    ) -> None:
        self._made: dict[Column, Any] = dict.fromkeys(wanted)
        self._chunk, self._make = chunk, make

    def take(self, rows: Array, wanted: Sequence[Column]) -> "FileColumns":
        """Some rows of some columns, not yet interpreted."""
        some = {name: self._chunk.columns[name].gather(rows) for name, _ in wanted}
        chunk = Chunk(some, len(rows), among(self._chunk.locate, rows))
        return FileColumns(chunk, wanted, self._make)

    def __getitem__(self, column: Column) -> Any:
        if self._made[column] is None:
            self._made[column] = self._make(self._chunk, column)
        return self._made[column]

    def __iter__(self) -> Iterator[Column]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)


@dataclass(frozen=True, slots=True)
class _FileBatch(Batch):
    stored: Mapping[str, pl.Series] | None = None

    def order(self, column: Column) -> tuple[Label, ...]:
        """That of the type that the column is stored in, which its interpreted values have lost."""
        stored = declared_order(self.stored and self.stored.get(column.name))
        labels = dict.fromkeys(map(parse_label if self.untyped else as_label, stored))
        return tuple(label for label in labels if label is not None)


def _unwrapped(lists: pl.Series) -> pl.Series:
    """A column whose lists each hold one item, as a column of those."""
    values = lists.arr.to_list() if isinstance(lists.dtype, pl.Array) else lists
    if not isinstance(values.dtype, pl.List):
        return lists
    if lists.null_count() == len(lists) or (values.list.len() != 1).any():
        return lists
    return _unwrapped(values.list.first())


def _dense(vectors: pl.DataFrame, what: str, locate: Locate) -> pl.Series:
    """Spark ML's vectors as lists. Type 0 is sparse: a size, positions and their values."""
    sparse, values = (vectors["type"] == 0).fill_null(False), vectors["values"]
    if not sparse.any():
        return values
    rows, width = sparse.arg_true(), vectors["size"].filter(sparse)[0] or 0
    _, sizes, places, numbers = vectors.filter(sparse)
    counts = places.list.len()
    fits = (sizes == width) & (counts == numbers.list.len()) & (0 < width <= MOST_COLUMNS)
    fits &= ((places.list.min() >= 0) & (places.list.max() < width)) | (counts == 0)
    if not (fits := fits.fill_null(False)).all():
        raise InputError(
            f"{what} holds a sparse vector at {locate(rows[fits.arg_min() or 0])} that does not "
            f"fit the size {width:,}; give every row one number for each class"
        )
    matrix, filled = np.zeros((len(rows), width)), counts > 0
    columns, numbers = (x.filter(filled).explode() for x in (places, numbers))
    matrix[np.repeat(np.arange(len(rows)), counts), columns.to_numpy()] = numbers.to_numpy()
    own = (sparse.cum_sum().cast(pl.Int64) - 1).clip(0)
    return pl.Series(matrix).arr.to_list().gather(own).zip_with(sparse, values.cast(pl.List(float)))


def _matrix(lists: pl.Series, what: str, locate: Locate) -> Any:
    """A column of lists as an array. Among even lists of numbers, a null is a row of NaN."""
    if isinstance(lists.dtype, pl.Struct):
        fields = lists.struct.unnest()
        if fields.columns != ["type", "size", "indices", "values"]:
            raise InputError(
                f"{what} holds records, not values; name one of their fields after a dot, of "
                f"{listing(fields.columns)}"
            )
        lists = _dense(fields, what, locate)
    if isinstance(lists.dtype, pl.Array):
        lists = lists.arr.to_list()
    lengths = lists.list.len()
    if lists.null_count() == len(lists):
        return np.full(len(lists), np.nan)
    width, flat = int(lengths.drop_nulls()[0]), lists.drop_nulls().explode()
    numeric = flat.dtype.is_numeric() or flat.dtype == pl.Boolean
    if not (numeric and width and (lengths == width).all()):
        return adapt(lists, what)
    matrix = (flat if flat.dtype == pl.Float32 else flat.cast(pl.Float64)).to_numpy()
    matrix = matrix.reshape(-1, width)
    if lists.has_nulls():
        present, matrix = matrix, np.full((len(lists), width), np.nan, matrix.dtype)
        matrix[lists.is_not_null().to_numpy()] = present
    return matrix
