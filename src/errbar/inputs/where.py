"""`where`: the rows of a source for which a condition holds, here or on its workers."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, Generic, NamedTuple, TypeVar

from errbar.arrays import Array
from errbar.data.columns import rows_of
from errbar.data.source import Batch, Column, Source, Wrapper, among
from errbar.errors import InputError, NoneKeptError, NoRowsError, counted, quote
from errbar.inputs.columns import Columns
from errbar.inputs.condition import Condition, RowTest
from errbar.io.source import FileColumns
from errbar.notes import LeftOutNote, Note
from errbar.options import Options

T = TypeVar("T")


def filtered(source: Source, options: Options) -> Source:
    """Those of a table's rows that `where` keeps."""
    return Filtered(source, Condition.parse(options["where"]), Columns(source))


def before_join(
    tables: Sequence[Source], options: Options
) -> tuple[list[Source], Condition | None]:
    """Tables, and the condition if it is still to be applied to their join.

    They are filtered apart if each can be, and ids will show whether the same rows are left.
    """
    if not tables[1:]:
        return [filtered(tables[0], options)], None
    condition = Condition.parse(options["where"])
    holds = [Columns(table).has("where", condition.names) for table in tables]
    # A long table's rows, and an item's samples, are gone once they are joined.
    if options["model"] is not None or options["value"] is not None:
        holds[0] |= not any(holds)
    elif options["id"] is None or not all(holds):
        return list(tables), condition
    return [filtered(x, options) if can else x for x, can in zip(tables, holds, strict=True)], None


def _taken(batch: Batch, rows: Array, wanted: Sequence[Column]) -> Batch:
    columns, size, locate = batch.columns, len(rows), among(batch.locate, rows)
    if isinstance(columns, FileColumns):  # The text of the other rows need not make sense.
        return replace(batch, columns=columns.take(rows, wanted), size=size, locate=locate)
    return Batch({x: rows_of(columns[x], rows) for x in wanted}, size, locate, batch.untyped)


class _Rows(Wrapper):
    """The rows of a local source that pass a test. A whole read leaves the `counts`: kept, read."""

    def __init__(self, source: Source, test: RowTest) -> None:
        super().__init__(source)
        self.counts: tuple[int, int] | None = None
        self._test = test

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        kept = read = 0
        for batch in self._source.batches(self._test.widened(wanted)):
            rows = self._test.rows(batch)
            kept, read = kept + len(rows), read + batch.size
            if len(rows):
                yield _taken(batch, rows, wanted)
        self.counts = kept, read
        if not kept:
            raise self._none_kept(read)

    def _none_kept(self, read: int) -> NoRowsError:
        return NoneKeptError(
            f"`where` {quote(self._test.condition.text)} holds for none of the "
            f"{counted(read, 'row')} of {self.name}; check its spelling",
            read,
        )


class _Answer(NamedTuple, Generic[T]):
    """One answer, or none if no row was kept. `counts` are as in `_Rows`."""

    given: list[T]
    counts: tuple[int, int] | None


class Filtered(_Rows):
    """The rows for which a condition holds, whose names a resolver finds among the columns."""

    def __init__(self, source: Source, condition: Condition, resolver: Any) -> None:
        columns = [_column(resolver, name) for name in condition.names]
        fit = partial(RowTest.fitted, condition, columns)
        super().__init__(source, source.first([Column(x, "label") for x in columns], fit))
        self._whole = source
        self._grouping: tuple[Sequence[Column], Callable[[Source], Source]] | None = None

    @property
    def notes(self) -> Sequence[Note]:
        """The source's own, and how many rows were left out."""
        if self.counts is None:
            ask = partial(_answer, self._test, lambda kept: sum(x.size for x in kept.batches([])))
            answer = self._whole.reduce(self._test.widened([]), ask, partial(_joined, sum))
            self.counts = answer.counts
        kept, read = self.counts or (0, 0)
        message = (
            f"kept the {counted(kept, 'row')} of {self.name} where {self._test.condition.text}, "
            f"and left out {read - kept:,}"
        )
        return [*self._source.notes, LeftOutNote("where", "info", message, read - kept)]

    def first(self, wanted: Sequence[Column], ask: Callable[[Batch], T]) -> T:
        """A function of the first rows that are kept, however far in they are."""
        test = self._test

        def of_head(head: Batch) -> list[T]:
            rows = test.rows(head)  # If few are kept, they are too few to go by.
            return [ask(_taken(head, rows, wanted))] if 8 * len(rows) > head.size else []

        if not self._grouping and (given := self._source.first(test.widened(wanted), of_head)):
            return given[0]
        return self.reduce(wanted, lambda kept: kept.first(wanted, ask), itemgetter(0))

    def reduce(
        self, wanted: Sequence[Column], ask: Callable[[Source], T], join: Callable[[Sequence[T]], T]
    ) -> T:
        """A function of each partition that has any rows left, joined in order."""
        wanted, wrap = self._grouping or (wanted, lambda x: x)
        given, counts = self._source.reduce(
            self._test.widened(wanted),
            partial(_answer, self._test, lambda kept: ask(wrap(kept))),
            partial(_joined, join),
        )
        self.counts = counts or self.counts
        if not given:
            raise self._none_kept(counts[1] if counts else 0)
        return given[0]

    def grouped(
        self, key: Column, wanted: Sequence[Column], wrap: Callable[[Source], Source]
    ) -> Source:
        """The rows are dealt out first, so that they are filtered and counted in one pass."""
        dealt = self._source.grouped(key, self._test.widened(wanted), lambda x: x)
        if dealt is self._source:
            return wrap(self)
        regrouped = copy(self)
        vars(regrouped).update(_source=dealt, _grouping=(wanted, wrap))
        return regrouped


def _column(resolver: Any, name: str) -> str:
    try:
        key, *others = resolver.field("where", [name]).keys
    except InputError as error:
        raise InputError(f"{error}\nIn `where`, text goes in single quotes: '{name}'.") from None
    if others:
        raise InputError(f"{quote(name)} in `where` matches several columns; name one")
    return key


def _answer(test: RowTest, ask: Callable[[Source], T], piece: Source) -> _Answer[T]:
    rows = _Rows(piece, test)
    try:
        return _Answer([ask(rows)], rows.counts)
    except NoRowsError:
        if rows.counts is None:
            raise
        return _Answer([], rows.counts)


def _joined(join: Callable[[Sequence[T]], Any], answers: Sequence[_Answer[T]]) -> _Answer[T]:
    given = [x for one in answers for x in one.given]
    counts = [x.counts for x in answers if x.counts]
    total = sum(kept for kept, _ in counts), sum(read for _, read in counts)
    return _Answer([join(given)] if given else [], total if len(counts) == len(answers) else None)
