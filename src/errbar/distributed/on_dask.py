"""Dask: the partitions of a data frame, or files that the workers read."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Self

import numpy as np

from errbar.arrays import runs
from errbar.data.labels import Labels
from errbar.data.source import Column, Source
from errbar.distributed.partitions import Hand, Piece, T, carried, joined
from errbar.errors import InputError, NoRowsError, quote
from errbar.io.paths import File

FAN_IN = 8


@dataclass(frozen=True)
class DaskPartitions:
    """One task for each part, on `client` or else on whatever Dask would use."""

    parts: Sequence[Any]
    client: Any = None

    @classmethod
    def of_frame(cls, frame: Any, columns: Sequence[str], key: str | None) -> Self:
        """Some columns of a data frame, with each key's rows in one partition."""
        names = {str(name): name for name in frame.columns}
        frame = frame[[names[column] for column in columns]]
        return cls((frame if key is None else frame.shuffle(names[key])).to_delayed())

    @classmethod
    def of_files(cls, files: Sequence[Any], client: Any) -> Self:
        """Files that every worker can open by the same path."""
        import dask

        return cls([dask.delayed(file, traverse=False) for file in files], client)

    def regrouped(
        self, opener: Callable[[Piece], Source], wanted: Sequence[Column], key: Column | None
    ) -> Self:
        """Files dealt out again into as many hands, so that all of a key's rows are in one.

        A bad file's error takes the place of a hand.
        """
        import dask.bag

        if key is None or (count := len(self.parts)) < 2:
            return self

        def errbar_deal(file: Any) -> Sequence[tuple[int, Hand | InputError]]:
            hands = carried(_dealt, opener, file, wanted, key, count)
            return [(0, hands)] if isinstance(hands, InputError) else hands

        def errbar_gather(groups: Sequence[tuple[int, Any]]) -> Hand | InputError:
            hands = [hand for _, group in groups for _, hand in group]
            return joined(_stacked, hands) if hands else Hand(dict.fromkeys(wanted, np.empty(0)))

        dealt = dask.bag.from_delayed([dask.delayed(errbar_deal)(file) for file in self.parts])
        grouped = dealt.groupby(itemgetter(0), shuffle="tasks").to_delayed()
        return replace(self, parts=[dask.delayed(errbar_gather)(part) for part in grouped])

    def first(self, ask: Callable[[Piece], T | None]) -> T | None:
        """Ask one part, and then ever more at a time."""
        start = 0
        while start < len(self.parts):
            stop = min(FAN_IN * start + 1, len(self.parts))
            for answer in self._compute(self._tasks(ask, range(start, stop))):
                if answer is not None:
                    return answer
            start = stop
        return None

    def fold(self, ask: Callable[[Piece], T], join: Callable[[Sequence[T]], T]) -> T | None:
        """Join neighbours, a few at a time, until one answer is left."""
        import dask

        def errbar_merge(*answers: T) -> T:
            return join(answers)

        tasks, merge = self._tasks(ask, range(len(self.parts))), dask.delayed(errbar_merge)
        while len(tasks) > 1:
            tasks = [merge(*tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
        return self._compute(tasks)[0] if tasks else None

    def _tasks(self, ask: Callable[[Piece], Any], indexes: range) -> list[Any]:
        import dask

        def errbar_read(data: Any, index: int) -> Any:
            return ask(Piece(data, index))

        read = dask.delayed(errbar_read)
        return [read(self.parts[index], index) for index in indexes]

    def _compute(self, tasks: Sequence[Any]) -> Sequence[Any]:
        import dask

        return dask.compute(*tasks, scheduler=self.client)


def _dealt(
    opener: Callable[[Piece], Source], file: File, wanted: Sequence[Column], key: Column, count: int
) -> list[tuple[int, Hand]]:
    try:
        batches = (source := opener(Piece(file, 0))).batches(wanted)
    except NoRowsError:
        return []
    dealt = []
    for batch in batches:
        read = {column: batch.read(column) for column in wanted}
        table = {column: x.to_numpy() if isinstance(x, Labels) else x for column, x in read.items()}
        keys = read[key]
        # Python's own hash of text differs from one process to the next.
        hashes = [zlib.crc32(ascii(name).encode()) % count for name in keys.values]
        order, bounds = runs(np.array(hashes)[keys.codes], count)
        for place in np.flatnonzero(np.diff(bounds)).tolist():
            rows = order[bounds[place] : bounds[place + 1]]
            dealt.append((place, {column: values[rows] for column, values in table.items()}))
    notes = source.notes  # Its last row can be judged only now.
    return [(place, Hand(columns, notes)) for place, columns in dealt]


def _stacked(hands: Sequence[Hand]) -> Hand:
    columns = {x: np.concatenate([hand.columns[x] for hand in hands]) for x in hands[0].columns}
    return Hand(columns, list(dict.fromkeys(note for hand in hands for note in hand.notes)))


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of a running scheduler."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("`scheduler` needs Dask; install it with errbar[dask]") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {quote(address)} ({error}); check `scheduler`, "
            "which is an address such as tcp://host:8786"
        ) from None
    with client:
        yield client
