"""What a format provides: one file's rows, as Polars frames that are not yet interpreted."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import polars as pl

from errbar.arrays import Array
from errbar.caching import cached_property
from errbar.data.source import Locate
from errbar.errors import NoRowsError
from errbar.io.dialects.totals import LastRow
from errbar.io.nested import Path
from errbar.notes import Note

# The wanted columns. A format that parses text may try the given type, if it is sure to fail on
# any value that `TextColumn` would read differently. Otherwise it hands over the text.
Types: TypeAlias = Mapping[str, type[pl.DataType]]

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class Chunk(NamedTuple):
    """Consecutive rows, and the words that lead a person to each."""

    columns: Mapping[str, pl.Series]
    size: int
    locate: Locate


class EmptyFileError(NoRowsError):
    """A file with nothing in it, which is a fault unless it is one of several parts."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is empty; check the step that wrote it")


class Part(ABC):
    """One file of a table. In `columns`, a name may repeat, and one that is missing is empty."""

    name: str
    columns: Sequence[str]
    notes: Iterable[Note] = ()
    # Whether 1.234 is surely a fraction. With semicolons between fields, it may be a thousand.
    writes_points = True
    holds_text = True
    is_json = False
    # Once a table that people edit has been read to its end: that end, and the rows left blank.
    last_row: LastRow | None = None
    empty_rows = 0
    blanks: Sequence[int] = ()  # As in `Source`.

    @property
    def names(self) -> Sequence[str]:
        """The files that it stands for."""
        return [self.name]

    @cached_property
    def nested(self) -> Mapping[str, Path]:
        """The dotted names within its columns of records."""
        return {}

    def path(self, name: str) -> Path:
        """Where a dotted name leads, which perhaps only another part has shown."""
        return self.nested.get(name) or tuple(name.split("."))

    @abstractmethod
    def chunks(self, types: Types, rows: int) -> Iterator[Chunk]:
        """Some columns, about `rows` at a time."""

    def head(self, types: Types, rows: int) -> Chunk | None:
        """At most this many of the first rows, or None if there are none."""
        for columns, size, locate in self.chunks(types, rows):
            if size:
                return Chunk({k: x.head(rows) for k, x in columns.items()}, min(size, rows), locate)
        return None

    @abstractmethod
    def count(self) -> int | None:
        """The number of rows, or an estimate."""

    def kind(self, name: str) -> str | None:
        """What a column holds, in a word, if the format declares it."""
        return None


def locator(unit: str, numbers: Sequence[int] | Array, name: str) -> Locate:
    """Finds the rows that have these numbers in a file."""
    return lambda row: f"{unit} {numbers[row]} of {name}"
