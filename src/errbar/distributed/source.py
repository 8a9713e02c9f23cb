"""A source whose rows stay on the workers. Only the answers to questions come back."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from errbar.data.columns import table_columns
from errbar.data.memory import MemorySource
from errbar.data.source import Batch, Column, Locate, Source, Wrapper
from errbar.distributed.partitions import Hand, Partitions, Piece, carried, joined, raised
from errbar.errors import InputError, NoRowsError
from errbar.io.paths import File
from errbar.io.tables import open_table
from errbar.kernels.threads import one_thread
from errbar.options import FileOptions

T = TypeVar("T")
# Half of what Spark lets its driver collect, unless it is told otherwise.
DRIVER_MEGABYTES = 500


class DistributedSource(Wrapper):
    """Pieces that are each opened as a source of their own. A `header` knows their columns.

    `split` takes the columns to read and any key to group by, and gives the partitions.
    """

    def __init__(
        self,
        header: Source,
        split: Callable[[Sequence[Column], Column | None], Partitions],
        opener: Callable[[Piece], Source],
    ) -> None:
        super().__init__(header)
        self.ordered, self.most_bytes = False, _driver_limit()
        self._split, self._opener = split, opener

    @property
    def rows(self) -> None:
        """Only the workers could count them."""

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        """Refuse, since this would bring every row to the driver."""
        raise InputError(f"this is not supported for {self.name}, whose rows stay on the workers")

    def first(self, wanted: Sequence[Column], ask: Callable[[Batch], T]) -> T:
        """Ask the first piece that has rows."""
        question = self._question(wanted, lambda source: source.first(wanted, ask))
        if (answer := self._split(wanted, None).first(question)) is None:
            raise NoRowsError("there are no rows to evaluate; check the input")
        return raised(answer)

    def reduce(
        self, wanted: Sequence[Column], ask: Callable[[Source], T], join: Callable[[Sequence[T]], T]
    ) -> T:
        """Ask every piece that has rows, and join the answers on the workers."""

        def join_given(answers: Sequence[T | None]) -> T | None:
            given = [answer for answer in answers if answer is not None]
            return join(given) if given else None

        question = self._question(wanted, ask)
        answer = self._split(wanted, None).fold(question, partial(joined, join_given))
        return join([]) if answer is None else raised(answer)

    def grouped(
        self, key: Column, wanted: Sequence[Column], wrap: Callable[[Source], Source]
    ) -> Source:
        """Deal the rows out again, so that each key's are in one piece."""
        partitions, opener = self._split(wanted, key), self._opener
        return DistributedSource(self._source, lambda *_: partitions, lambda x: wrap(opener(x)))

    def _question(
        self, wanted: Sequence[Column], ask: Callable[[Source], T]
    ) -> Callable[[Piece], T | InputError | None]:
        """What a worker does with a piece. One that has no rows gives no answer."""
        opener = self._opener

        def answer(piece: Piece) -> T | None:
            try:
                if (source := opener(piece)).is_empty(wanted):
                    return None
            except NoRowsError:  # A table must have rows, but one of its pieces need not.
                return None
            with one_thread():
                return ask(source)

        return partial(carried, answer)


def open_piece(options: FileOptions, piece: Piece) -> Source:
    """A file, or a table whose rows are known by their places in its partition."""
    data = raised(piece.data)
    if isinstance(data, File):
        return open_table([data], options)
    where, start = f"partition {piece.partition}", piece.start

    def locate(row: int) -> str:
        return f"row {start + row} of {where}"

    if isinstance(data, Hand):
        return _Dealt(data, where, locate)
    return MemorySource(table_columns(data) or {}, where, locate=locate)


class _Dealt(MemorySource):
    """A hand, whose columns need no converting."""

    def __init__(self, hand: Hand, name: str, locate: Locate) -> None:
        super().__init__(dict.fromkeys(x.name for x in hand.columns), name, locate=locate)
        self._table, self.remarks = hand

    @property
    def rows(self) -> int:
        return len(next(iter(self._table.values())))

    def whole(self, wanted: Iterable[Column]) -> dict[Column, Any]:
        return {column: self._table[column] for column in wanted}


def _driver_limit() -> float:
    setting = os.environ.get("ERRBAR_DRIVER_MB", str(DRIVER_MEGABYTES))
    if not setting.isdecimal():
        raise InputError(f"ERRBAR_DRIVER_MB must be a whole number, not {setting!r}")
    return int(setting) * 1e6
