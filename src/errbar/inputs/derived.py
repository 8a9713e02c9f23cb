"""Columns that are made from others as each batch is read, here or on the workers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from errbar.data.columns import table_columns
from errbar.data.memory import MemorySource
from errbar.data.source import Batch, Column, Source, Wrapper
from errbar.inputs.columns import Columns
from errbar.notes import Note
from errbar.options import Options, updated

T = TypeVar("T")
_MAY_BE_SEVERAL = ("id", "cluster")


class Derivation(NamedTuple):
    """The columns that one `needs`, and the function of a batch and those that will `make` it."""

    needs: tuple[Column, ...]
    make: Callable[[Batch, Sequence[Column]], Any]


class Derived(Wrapper):
    """A source with some further columns, or with its own way to read some that it has."""

    def __init__(
        self, source: Source, made: Mapping[Column, Derivation], notes: Sequence[Note] = ()
    ) -> None:
        super().__init__(source)
        self.columns = tuple(dict.fromkeys([*source.columns, *(name for name, _ in made)]))
        self._made, self._notes = made, notes

    @property
    def notes(self) -> Sequence[Note]:
        """What was assumed in reading the source, and in making the columns."""
        return [*self._source.notes, *self._notes]

    def _needs(self, wanted: Sequence[Column]) -> list[Column]:
        each = (self._made[x].needs if x in self._made else [x] for x in wanted)
        return list(dict.fromkeys(column for needs in each for column in needs))

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        """All the rows."""
        return map(self._completing(wanted), self._source.batches(self._needs(wanted)))

    def head(self, wanted: Sequence[Column]) -> Batch:
        """The first rows."""
        return self._completing(wanted)(self._source.head(self._needs(wanted)))

    def first(self, wanted: Sequence[Column], ask: Callable[[Batch], T]) -> T:
        """A function of the first rows, called where they are."""
        completed = self._completing(wanted)
        return self._source.first(self._needs(wanted), lambda batch: ask(completed(batch)))

    def reduce(
        self, wanted: Sequence[Column], ask: Callable[[Source], T], join: Callable[[Sequence[T]], T]
    ) -> T:
        """A function of each partition, joined in order."""
        made = self._made
        return self._source.reduce(self._needs(wanted), lambda x: ask(Derived(x, made)), join)

    def grouped(
        self, key: Column, wanted: Sequence[Column], wrap: Callable[[Source], Source]
    ) -> Source:
        """Rows that share a joint key share its first part, so that will do to group them."""
        made, key = self._made, self._needs([key])[0]
        return self._source.grouped(key, self._needs(wanted), lambda x: wrap(Derived(x, made)))

    def _completing(self, wanted: Sequence[Column]) -> Callable[[Batch], Batch]:
        made = self._made

        def column(batch: Batch, x: Column) -> Any:
            return made[x].make(batch, made[x].needs) if x in made else batch.columns[x]

        return lambda batch: replace(batch, columns={x: column(batch, x) for x in wanted})


def joint(names: Sequence[str]) -> Derivation:
    """One key from several columns, as in "store 1, 2024-03-04". It is null if any of them is."""
    return Derivation(tuple(Column(name, "text") for name in names), _joint_text)


def _joint_text(batch: Batch, columns: Sequence[Column]) -> Any:
    import polars as pl

    from errbar.io.ids import read_ids

    # Escaping keeps ("a, b", "c") apart from ("a", "b, c").
    texts = (read_ids(batch, column).cast(pl.String) for column in columns)
    parts = [text.str.replace_many(["\\", ","], ["\\\\", "\\,"]) for text in texts]
    return pl.select(pl.concat_str(parts, separator=", ")).to_series()


def with_joint_columns(tables: Sequence[Source], options: Options) -> tuple[list[Source], Options]:
    """The tables and the options, with one column for an `id` or `cluster` that names several."""
    for option in _MAY_BE_SEVERAL:
        if (given := options.get(option)) is None:
            continue
        found = [
            x.field(option, given).keys if x.has(option, given) else ()
            for x in map(Columns, tables)
        ]
        if len(most := max(found, key=len)) < 2:
            continue
        if option == "id":  # Every table needs it, so this raises for one that lacks a part.
            found = [Columns(table).field(option, given).keys for table in tables]
        key = Column(",".join(most), "text")
        tables = [
            Derived(table, {key: joint(names)}) if names else table
            for table, names in zip(tables, found, strict=True)
        ]
        options = updated(options, {option: key.name})
    return list(tables), options


def with_joint_arrays(options: Options) -> Options:
    """The options, with one array for an `id` or `cluster` that is a table of several."""
    for option in _MAY_BE_SEVERAL:
        given = options.get(option)
        if given is not None and len(columns := table_columns(given) or {}) > 1:
            needs, make = joint(list(columns))
            first, *rest = (make(batch, needs) for batch in MemorySource(columns).batches(needs))
            for piece in rest:
                first.append(piece)
            options = updated(options, {option: first})
    return options
