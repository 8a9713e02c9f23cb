"""What an evaluation asks of Dask or Spark."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from errbar.arrays import Array
from errbar.data.source import Column
from errbar.errors import InputError
from errbar.notes import Note

T = TypeVar("T")


class Hand(NamedTuple):
    """Rows that were read from files to be dealt out again, and what was assumed in reading them.

    A column is there once for each way in which it was read: as an id, 007 is not 7.
    """

    columns: Mapping[Column, Array]
    notes: Sequence[Note] = ()


class Piece(NamedTuple):
    """A file, a `Hand`, or a table of the rows of one `partition` from its row `start` on."""

    data: Any
    partition: int
    start: int = 0


class Partitions(Protocol):
    """Pieces that stay on the workers. Only what the functions return comes back."""

    def first(self, ask: Callable[[Piece], T | None]) -> T | None:
        """The answer of the first piece that gives one."""

    def fold(self, ask: Callable[[Piece], T], join: Callable[[Sequence[T]], T]) -> T | None:
        """All the pieces' answers joined in order, or None if there are no pieces."""


def carried(function: Callable[..., T], *arguments: Any) -> T | InputError:
    """A call's result, or else its error as a value.

    Spark would wrap a raised error in a Java one, and which of several came first would be chance.
    """
    try:
        return function(*arguments)
    except InputError as error:
        return type(error)(*error.args)  # The traceback would keep the rows alive.


def joined(join: Callable[[Sequence[T]], T], answers: Sequence[T | InputError]) -> T | InputError:
    """The earliest error among some answers, or else their join."""
    return carried(lambda: join([raised(answer) for answer in answers]))


def raised(answer: T | InputError) -> T:
    """The inverse of `carried`."""
    if isinstance(answer, InputError):
        raise answer
    return answer
