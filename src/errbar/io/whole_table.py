"""A table's columns, whole in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from errbar.data.labels import Labels
from errbar.data.memory import MemorySource
from errbar.data.source import Batch, Column, Locate, Places, Reading, Source
from errbar.errors import InputError, NoRowsError, counted, quote
from errbar.io.ids import in_one_type, read_ids


class WholeTable:
    """A source's columns as numbers, `Labels` or, for ids, a series.

    If `untyped`, its labels are parsed as a file's are, even if the source is in memory.
    """

    def __init__(self, source: Source, *, untyped: bool = False) -> None:
        self.name, self._source, self._untyped = source.name, source, untyped or source.untyped
        self.locate = Places()
        self.columns: dict[Column, Any] = {}
        self._version: object = None

    def load(self, wanted: Sequence[Column]) -> bool:
        """Have these in `columns`, all in one order of rows, and say if that may be a new one."""
        if all(column in self.columns for column in wanted):
            return False
        # Only files that have not changed are sure to give their rows in the same order again.
        stats = [Path(path).stat() for path in self._source.paths if Path(path).exists()]
        version = [(x.st_ino, x.st_size, x.st_mtime_ns) for x in stats]
        fresh = version != self._version or not (stats or isinstance(self._source, MemorySource))
        if fresh:
            self.columns, self._version = {}, version
        self.columns |= self._read([column for column in wanted if column not in self.columns])
        return fresh

    def _read(self, wanted: Sequence[Column]) -> dict[Column, Any]:
        """These columns, from one read. `locate` then knows each row's place."""
        pieces: dict[Column, list[Any]] = {column: [] for column in wanted}
        self.locate = Places()
        for given in self._source.batches(list(pieces)):
            locate = partial(_named, given.locate, self.name)
            batch = replace(given, locate=locate, untyped=self._untyped)
            self.locate.add(batch.size, locate)
            for column, found in pieces.items():
                found.append(_decoded(batch, column))
        self.locate.blanks = self._source.blanks
        if not any(pieces.values()):
            raise NoRowsError(f"{self.name} has no rows")
        return {column: self._concatenate(pieces.pop(column), column) for column in list(pieces)}

    def _concatenate(self, pieces: list[Any], column: Column) -> Any:
        if len(pieces) == 1:
            return pieces[0]
        if isinstance(pieces[0], pl.Series):
            return pl.concat(in_one_type(pieces), rechunk=True)
        if any(isinstance(piece, Labels) for piece in pieces):
            return Labels.joined([x if isinstance(x, Labels) else Labels.of(x) for x in pieces])
        if len({piece.shape[1:] for piece in pieces}) > 1:
            raise InputError(
                f"the lists in column {quote(column.name)} of {self.name} differ in length; give "
                "every row one number for each class"
            )
        return np.concatenate(pieces)


def read_whole(
    source: Source, names: Iterable[str], reading: Reading
) -> tuple[dict[str, Any], Places]:
    """Some columns by name, and where each row is."""
    whole = WholeTable(source)
    whole.load([Column(name, reading) for name in names])
    return {column.name: values for column, values in whole.columns.items()}, whole.locate


def _decoded(batch: Batch, column: Column) -> Any:
    if column.reading == "raw":
        values = batch.columns[column]
        return values.to_numpy() if hasattr(values, "iloc") else values
    return read_ids(batch, column) if column.reading == "text" else batch.read(column)


def _named(locate: Locate, table: str, row: int) -> str:
    return place if " of " in (place := locate(row)) else f"{place} of {table}"


def require_whole(values: pl.Series, name: str, noun: str, locate: Locate) -> None:
    """Refuse a column of keys that has a null."""
    if values.has_nulls():
        raise InputError(
            f"column {quote(name)} has no {noun} in {counted(values.null_count(), 'row')}, first "
            f"at {locate(values.is_null().arg_true()[0])}; every row needs one to be joined"
        )


def require_equally_long(tables: Iterable[tuple[str, Places]], remedy: str) -> None:
    """Refuse to pair by position tables of different lengths, each given by its name and rows."""
    for (one, ours), (other, theirs) in pairwise(tables):
        if ours.rows != theirs.rows:
            raise InputError(
                f"{one} has {counted(ours.rows, 'row')} but {other} has {theirs.rows:,}; {remedy}"
            )
        # Blank lines may be missing values, if the files are equally long with them too.
        a, b = ([row for row in x.blanks if row < x.rows] for x in (ours, theirs))
        if a != b and len(a) <= len(theirs.blanks) and len(b) <= len(ours.blanks):
            raise InputError(
                f"{one} and {other} have blank lines in different places, so their rows may not "
                "line up; write NA for a missing value, or delete the lines"
            )
