"""Parquet, Arrow and lazy frames: tables whose columns have types."""

import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from itertools import groupby, islice
from pathlib import Path

import polars as pl

from errbar.caching import cached_property
from errbar.data.source import Locate, Places, batch_rows, shifted
from errbar.errors import InputError, quote
from errbar.io.nested import Path as Keys
from errbar.io.nested import dotted, field
from errbar.io.part import POLARS_ERRORS, Chunk, Part, Types, locator
from errbar.io.paths import File, unreadable

_BATCHES_MAPPED = 8
_END_OF_STREAM = b"\xff" * 4 + bytes(4)
_SMALL = 1 << 16
_BUNDLED = 256
_KEPT_BYTES = 16 << 20
_PATH = "errbar: the file"
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_environment = threading.RLock()


@contextmanager
def _any_time_zone() -> Iterator[None]:
    """Polars panics at a zone such as +05:30, in any column, unless the environment allows it."""
    with _environment:
        added = _ANY_ZONE not in os.environ
        os.environ.setdefault(_ANY_ZONE, "1")
        try:
            yield
        finally:
            if added:
                del os.environ[_ANY_ZONE]


class Scanned(Part):
    """A Polars query, run afresh for each read. Its engine reads only a few batches ahead."""

    holds_text = False

    def __init__(self, frame: pl.LazyFrame, name: str, locate: Locate | None = None) -> None:
        self.name, self._frame = name, frame
        self._locate = locate or (lambda row: f"row {row} of {name}")
        try:
            self._schema = frame.collect_schema()
        except POLARS_ERRORS as error:
            raise self._explain(error) from None
        self.columns = self._schema.names()

    def count(self) -> int | None:
        """The number of rows, if that is known without running the query."""
        return None

    @cached_property
    def nested(self) -> Mapping[str, Keys]:
        """The fields of its structs."""
        return dotted(self._schema.items())

    def kind(self, name: str) -> str | None:
        dtype = self._schema[name]
        if dtype.is_nested():
            return "lists"
        if dtype.is_numeric() or dtype == pl.Boolean:
            return "numbers"
        return None if dtype == pl.Null else "dates" if dtype.is_temporal() else "text"

    def head(self, types: Types, rows: int) -> Chunk | None:
        """A query of its own, which does not start the engine on the rest."""
        try:
            query, rows = self._query(types, rows)
            frame = self._collect(query.head(rows))
        except POLARS_ERRORS as error:
            raise self._explain(error) from None
        return self._chunk(frame, 0) if len(frame) else None

    def chunks(self, types: Types, rows: int) -> Iterator[Chunk]:
        """One run of the query, since two need not give the rows in one order."""
        try:
            start = 0
            for frame in self._stream(*self._query(types, rows)):
                yield self._chunk(frame, start)
                start += len(frame)
            if start < (self.count() or 0):
                raise OSError("it shrank while it was read")
        except POLARS_ERRORS as error:
            raise self._explain(error) from None

    def _query(self, types: Types, rows: int) -> tuple[pl.LazyFrame, int]:
        query = self._frame.select(map(self._column, types))
        if any(name not in self._schema or self._schema[name].is_nested() for name in types):
            rows = min(rows, batch_rows(_values_in_a_row(self._collect(query.head(16)))))
        return query, rows

    def _column(self, name: str) -> pl.Expr:
        if name not in self._schema and name not in self.nested:
            raise InputError(f"{self.name} has no {quote(name)}; give every part the same fields")
        key, *inner = (name,) if name in self._schema else self.nested[name]
        # A bare name that looks like ^this$ would be taken for a regular expression.
        return field(pl.nth(self._positions[key]), inner).alias(name)

    def _chunk(self, frame: pl.DataFrame, start: int) -> Chunk:
        return Chunk(frame.to_dict(), len(frame), partial(shifted, self._locate, start))

    def _collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        with _any_time_zone() if self._has_offsets else nullcontext():
            return query.collect()

    @cached_property
    def _has_offsets(self) -> bool:
        return bool(re.search(r"time_zone='[-+]", str(self._schema)))

    def _stream(self, query: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
        return iter(query.collect_batches(chunk_size=rows))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.columns)}

    def _explain(self, error: BaseException) -> InputError:
        return InputError(f"the query of {self.name} failed: {str(error).partition(chr(10))[0]}")


class Columnar(Scanned):
    """A Parquet or Arrow file."""

    def __init__(self, file: File, kind: str) -> None:
        self.name, self._mapped = file.name, kind == "arrow"
        try:
            with _any_time_zone():
                frame = _scan(file, kind)
                self._rows = int(frame.select(pl.len()).collect().item())
                super().__init__(frame, file.name)
        except POLARS_ERRORS as error:
            raise self._explain(error) from None

    def count(self) -> int:
        return self._rows

    def _stream(self, query: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
        if self._has_offsets or self._rows <= rows:
            yield from (self._collect(query.slice(at, rows)) for at in range(0, self._rows, rows))
            return
        # The pages of a mapped file stay resident until its query ends, so run several.
        window = _BATCHES_MAPPED * rows if self._mapped else self._rows
        for start in range(0, self._rows, window):
            yield from super()._stream(query.slice(start, window), rows)

    def _explain(self, error: BaseException) -> InputError:
        if isinstance(error, pl.exceptions.DuplicateError):
            return InputError(f"several columns of {self.name} share a name; rename all but one")
        return unreadable(self.name, error)


class Bundle(Columnar):
    """Small Parquet files as one query, since a query for each costs far more than its rows.

    They are read whole at first, which fails unless all have the same columns and types.
    """

    def __init__(self, files: Sequence[File], *, keep: bool) -> None:
        self._mapped, self._names = False, [file.name for file in files]
        paths = [file.path for file in files]
        with _any_time_zone():
            query = pl.scan_parquet(
                paths, glob=False, hive_partitioning=False, include_file_paths=_PATH
            )
            frame = query.collect()
            runs = frame[_PATH].rle().struct.unnest()
            lengths = dict(zip(runs["value"], runs["len"], strict=True))
            places, self._rows = Places(), frame.height
            for file in files:
                rows = range(lengths.get(file.path, 0))
                places.add(len(rows), locator("row", rows, file.name))
            if places.rows != self._rows:
                raise OSError("Polars spells the paths otherwise")
            if not all(path in lengths or pl.read_parquet_schema(path) for path in paths):
                raise OSError("Polars passed over a file with no columns")
            folders = [dict(file.partition) for file in files]
            added = (
                pl.col(_PATH)
                .replace_strict(paths, [x[name] for x in folders], return_dtype=pl.String)
                .alias(name)
                for name in folders[0]
                if name not in frame.schema
            )
            query = (frame.lazy() if keep else query).with_columns(added).drop(_PATH)
            Scanned.__init__(self, query, files[0].name, places)

    @property
    def names(self) -> Sequence[str]:
        return self._names


def bundles(files: Sequence[File]) -> dict[File, Bundle]:
    """The bundle that holds each small file, among Parquet files that are one table's parts."""
    found, total = dict[File, Bundle](), 0
    for (small, _), run in groupby(files, lambda x: (x.size < _SMALL, list(dict(x.partition)))):
        while small and len(some := list(islice(run, _BUNDLED))) > 1:
            total += sum(file.size for file in some)
            # Files that differ, or are damaged, are left to be read and explained one by one.
            with suppress(*POLARS_ERRORS, InputError):
                found |= dict.fromkeys(some, Bundle(some, keep=total < _KEPT_BYTES))
    return found


def _scan(file: File, kind: str) -> pl.LazyFrame:
    if kind == "parquet":
        return pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
    if kind == "arrow":
        return pl.scan_ipc(file.path, glob=False, hive_partitioning=False)
    if not (stream := Path(file).read_bytes()).endswith(_END_OF_STREAM):
        raise OSError("it lacks the mark that ends an Arrow stream")
    return pl.read_ipc_stream(stream).lazy()


def _values_in_a_row(frame: pl.DataFrame) -> int:
    return int(frame.estimated_size() / 4 / max(frame.height, 1))
