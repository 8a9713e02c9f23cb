"""Sources of rows. They hand over typed columns, and a way to name each row's place."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from errbar.arrays import Array, Label
from errbar.data.by_class import ByClass
from errbar.data.columns import adapt, declared_order, rows_of, to_numbers
from errbar.data.labels import Labels, as_label, parse_id, parse_label
from errbar.errors import InputError, quote
from errbar.notes import Note

T = TypeVar("T")
Locate: TypeAlias = Callable[[int], str]

# How to read a column. A `number` is measured. A `label` is a class or a slice, so in a file
# 1 and 1.0 are one. `text` is an id, so 007 and 7 are two. `auto` is numbers if the batch holds
# floats, and labels otherwise. `raw` is as the source holds it, for a task to decode.
Reading: TypeAlias = Literal["number", "label", "text", "auto", "raw"]

BATCH_ROWS = 1 << 19
BATCH_VALUES = 1 << 22
HEAD_ROWS = 2048


class Column(NamedTuple):
    """A column, and how to read it. One column may be read in several ways at once."""

    name: str
    reading: Reading

    def __str__(self) -> str:
        return f"column {quote(self.name)}"


class SliceColumn(Column):
    """Labels that slice. A file's NA stays text in them until all the states are merged."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Batch:
    """Some consecutive rows, not yet checked, and the one decoder of their columns.

    `locate` turns a row's position in the batch into words that lead a person to it, such as
    "line 18 of preds.csv". `untyped` is as in `Source`, and `tallies` are counts for notes.
    """

    columns: Mapping[Column, Any]
    size: int
    locate: Locate
    untyped: bool = False
    tallies: Mapping[str, int] | None = None

    def adapted(self, column: Column) -> Any:
        """A column as a NumPy array, `Labels`, or a pandas or Polars series."""
        given = self.columns[column]
        plain = type(given) is np.ndarray and given.ndim == 1
        return given if plain or isinstance(given, Labels | ByClass) else adapt(given, str(column))

    def shape(self, column: Column) -> tuple[int, ...]:
        """A column's shape after its first axis."""
        return tuple(self.adapted(column).shape[1:])

    def width(self, column: Column) -> int:
        """How many values a column has in each row."""
        return math.prod(self.shape(column))

    def order(self, column: Column) -> tuple[Label, ...]:
        """The labels that a column's type puts in order. Empty if it declares no order."""
        if self.untyped:  # A file's reader codes its text as an Enum, in the order that it came.
            return ()
        labels = dict.fromkeys(map(as_label, declared_order(self.columns[column])))
        return tuple(label for label in labels if label is not None)

    def pieces(self, rows: int) -> Iterator["Batch"]:
        """The same rows, so many at a time."""
        whole = {
            x: self.columns[x] if x.reading == "raw" else self.adapted(x) for x in self.columns
        }
        for start in range(0, self.size, rows):
            columns = {x: rows_of(all_, slice(start, start + rows)) for x, all_ in whole.items()}
            size, locate = min(rows, self.size - start), partial(shifted, self.locate, start)
            yield Batch(columns, size, locate, self.untyped, None if start else self.tallies)

    def read(self, column: Column, *, narrow: bool = False) -> Any:
        """A column as floats with NaN for null, or as `Labels`. `narrow` is as in `to_numbers`."""
        values, reading = self.adapted(column), column.reading
        if reading == "auto":
            floats = isinstance(values, np.ndarray) and values.dtype.kind == "f"
            reading = "number" if floats or len(values.shape) > 1 else reading
        if reading == "number":
            if type(values) is ByClass:
                return values
            return to_numbers(values, column, self.locate, narrow=narrow)
        if type(values) is Labels and reading == "label" and not self.untyped:
            return values
        if len(values.shape) > 1:
            raise InputError(
                f"{column} has shape {values.shape}, where one label a row is expected; numbers "
                "for each class go in `proba`, `logits` or `score`, and for several labels a row "
                "set `task` to multilabel"
            )
        spell = parse_label if self.untyped else as_label
        return Labels.of(values, parse_id if reading == "text" else spell)


class Source(ABC):
    """A table that can be read any number of times, here or on the workers that hold it.

    The functions given to `first`, `reduce` and `grouped` may be sent to those workers. They can be
    closures, but must not hold the source itself.

    Attributes:
        name: What a report calls it.
        columns: The names of all its columns.
        untyped: Whether its labels are spellings to parse, so that the text "1" is the number 1.
        paths: The files behind it, which must never be written over.
        ordered: Whether its rows always come in one order.
        most_bytes: How much of its values may be gathered in one place.
        saved_index: The column in which a data frame's index was saved without a name of its own.
    """

    name: str
    columns: Sequence[str]
    untyped = False
    paths: Sequence[str] = ()
    ordered = True
    most_bytes = math.inf
    saved_index: str | None = None

    @property
    def rows(self) -> int | None:
        """Its number of rows, or an estimate, if that is known without reading it."""
        return None

    @property
    def nested(self) -> Sequence[str]:
        """The names found only when asked for: fields of records, and levels of an index."""
        return ()

    @property
    def notes(self) -> Sequence[Note]:
        """What was assumed or left out in reading it so far."""
        return ()

    @property
    def blanks(self) -> Sequence[int]:
        """For each blank line skipped in a file of one column, how many rows came before it."""
        return ()

    @abstractmethod
    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        """All the rows in order, in batches whose sizes do not depend on the thread count."""

    def head(self, wanted: Sequence[Column]) -> Batch:
        """The first rows: about `HEAD_ROWS` of them, where that is cheaper than a batch."""
        return next(self.batches(wanted))

    def is_empty(self, wanted: Sequence[Column]) -> bool:
        """Whether it has no rows. Columns of unequal lengths are still an error."""
        return not self.head(wanted).size

    def first(self, wanted: Sequence[Column], ask: Callable[[Batch], T]) -> T:
        """A function of the first rows, called where they are."""
        return ask(self.head(wanted))

    def reduce(
        self,
        wanted: Sequence[Column],
        ask: Callable[["Source"], T],
        join: Callable[[Sequence[T]], T],
    ) -> T:
        """A function of each partition, joined in order. A local source is one partition."""
        return ask(self)

    def grouped(
        self, key: Column, wanted: Sequence[Column], wrap: Callable[["Source"], "Source"]
    ) -> "Source":
        """The source whose partitions are wrapped, once each holds all the rows of its keys."""
        return wrap(self)


class Wrapper(Source):
    """A source that is known by the facts of another."""

    def __init__(self, source: Source) -> None:
        self.name, self.columns, self.paths = source.name, source.columns, source.paths
        self.untyped, self.ordered = source.untyped, source.ordered
        self.most_bytes, self.saved_index = source.most_bytes, source.saved_index
        self._source = source

    @property
    def rows(self) -> int | None:
        """The other's rows."""
        return self._source.rows

    @property
    def nested(self) -> Sequence[str]:
        """The other's nested names."""
        return self._source.nested

    @property
    def blanks(self) -> Sequence[int]:
        """The other's blank lines."""
        return self._source.blanks

    @property
    def notes(self) -> Sequence[Note]:
        """What was assumed in reading the other."""
        return self._source.notes


def at_row(index: int) -> str:
    """Where a value of an array is, for a message."""
    return f"row {index}"


def shifted(locate: Locate, start: int, row: int) -> str:
    """Where a row is, in a piece that begins at some row of a whole."""
    return locate(start + row)


def among(locate: Locate, rows: Array) -> Locate:
    """Where each of some chosen rows is."""
    return lambda row: locate(int(rows[row]))


def batch_rows(width: int) -> int:
    """How many rows of this many values make a batch."""
    return max(1, min(BATCH_ROWS, BATCH_VALUES // max(width, 1)))


class Places:
    """Where each row of several batches came from, by its number among them all."""

    def __init__(self) -> None:
        self.rows = 0
        self.blanks: Sequence[int] = ()  # As in `Source`.
        self._starts: list[int] = []
        self._locators: list[Locate] = []

    def add(self, size: int, locate: Locate) -> None:
        """Note one more batch."""
        self._starts.append(self.rows)
        self._locators.append(locate)
        self.rows += size

    def __call__(self, row: int) -> str:
        batch = bisect_right(self._starts, row) - 1
        return self._locators[batch](row - self._starts[batch])
