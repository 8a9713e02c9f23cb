"""Several tables side by side, whole in memory: joined by an id, or else row by row."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from errbar.arrays import Array
from errbar.data.labels import Labels
from errbar.data.matching import Keys, Matched, PaddedBatch, Placed, lined_up
from errbar.data.source import HEAD_ROWS, Batch, Column, Source, batch_rows
from errbar.errors import InputError, NoRowsError, counted, quote
from errbar.io.ids import codes_among, in_one_type, same_ids, text_order, with_times_alike
from errbar.io.whole_table import WholeTable, require_equally_long, require_whole
from errbar.notes import Note
from errbar.summaries.ids import distinct_ids

_FEW_TABLES = 3


def left_out_notes(unmatched: int, missing: int) -> Iterator[Note]:
    """What a join dropped."""
    if unmatched:
        message = f"dropped {counted(unmatched, 'id')} that some table, model or run lacks"
        yield Note("unmatched", "info", message)
    if missing:
        message = (
            f"dropped {counted(missing, 'row')} with a missing value, or of an item for which "
            "some model has none"
        )
        yield Note("rows_dropped", "info", message)


# Two saves of one number may differ in its last digits: spreadsheets keep fifteen.
_SAME_NUMBER = 1e-13


class TableColumn(NamedTuple):
    """A column of one of the tables."""

    table: int
    name: str


@dataclass(frozen=True, slots=True)
class _JoinedBatch(PaddedBatch):
    """Rows whose `key` is known to name each once, which spares a search for equal ids."""

    key: Column | None = None

    def read(self, column: Column, *, narrow: bool = False) -> Any:
        if column != self.key:
            return Batch.read(self, column, narrow=narrow)
        return distinct_ids(self.columns[column])


class Join(NamedTuple):
    """How to join: each column comes from the first of its `places`, and the others must agree.

    With no `keys`, rows are paired by position, and `remedy` is for tables that then disagree.
    A join `in_pieces` leaves it to its caller to add up what they leave out.
    """

    places: Mapping[str, Sequence[TableColumn]]
    keys: Sequence[Keys] = ()
    drops_unmatched: bool = False
    drops_missing: bool = False
    remedy: str = "if the rows are in different orders, pass `id` to join them"
    in_pieces: bool = False

    @property
    def runs(self) -> tuple[str, ...]:
        """The names of the joined rows' runs, which are those of the table that has most."""
        return max((keys.runs for keys in self.keys), key=len, default=())

    def needs(self, table: int, wanted: Sequence[Column]) -> list[Column]:
        """The columns of one table that some joined ones take."""
        columns = [
            column._replace(name=place.name)
            for column in wanted
            for place in self.places[column.name]
            if place.table == table
        ]
        if not self.keys:  # Any column will tell the table's length.
            held = (at for each in self.places.values() for at in each if at.table == table)
            return columns or [Column(next(held).name, "auto")]
        id, replicate, _, samples = self.keys[table]
        columns += [Column(replicate, "text")] if replicate else []
        columns += [Column(samples, "number")] if samples and self.drops_missing else []
        return list(dict.fromkeys([Column(id, "text"), *columns]))


class JoinedSource(Source):
    """Tables side by side. Joined by id, rows come in their ids' order, whatever each table's."""

    def __init__(self, tables: Sequence[Source], join: Join, name: str | None = None) -> None:
        self.name = name or ", ".join(table.name for table in tables)
        self.columns = tuple(join.places)
        self.untyped = any(table.untyped for table in tables)
        self.paths = list(dict.fromkeys(path for table in tables for path in table.paths))
        self._sources, self._join, self._places = tables, join, join.places
        self._tables = [WholeTable(table, untyped=self.untyped) for table in tables]
        self._match = Matched(())

    @property
    def rows(self) -> int | None:
        """The first table's rows."""
        return self._sources[0].rows

    @property
    def notes(self) -> tuple[Note, ...]:
        """What was assumed in reading each table, and what the join left out."""
        notes = dict.fromkeys(note for table in self._sources for note in table.notes)
        left_out = left_out_notes(self._match.unmatched, self._match.missing)
        return (*notes, *(() if self._join.in_pieces else left_out))

    def left_out(self) -> tuple[int, int]:
        """How many ids are unmatched, and how many rows go for lack of a value."""
        with suppress(NoRowsError):
            self._load([])
        return self._match.unmatched, self._match.missing

    def head(self, wanted: Sequence[Column]) -> Batch:
        """The first rows."""
        self._load(wanted)
        return self._batch(wanted, 0, HEAD_ROWS)

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        """All the rows. The tables are read and checked at once, not at the first batch."""
        self._load(wanted)
        for column in wanted:
            self._check_agreement(column)
        step = batch_rows(sum(map(self._batch(wanted, 0, 1).width, wanted)))
        size = len(self._match.orders[0])
        return (self._batch(wanted, at, at + step) for at in range(0, size, step))

    def _load(self, wanted: Sequence[Column]) -> None:
        own: list[list[Column]] = [[] for _ in self._tables]
        for column in wanted:
            for place in self._places[column.name]:
                own[place.table].append(column)
        fresh = [x.load(self._join.needs(k, own[k])) for k, x in enumerate(self._tables)]
        if any(fresh) or not self._match.orders:
            self._match = self._by_id() if self._join.keys else self._by_position()
        if not len(self._match.orders[0]):
            raise NoRowsError(
                f"no id of {self.name} has a value for every model and in every table; check that "
                "they belong together and spell their ids alike"
            )

    def _whole(self, place: TableColumn, column: Column) -> Any:
        return self._tables[place.table].columns[Column(place.name, column.reading)]

    def _batch(self, wanted: Sequence[Column], start: int, stop: int) -> Batch:
        match, keys = self._match, self._join.keys
        orders = [order[start:stop] for order in match.orders]
        firsts = {column: self._places[column.name][0] for column in wanted}
        columns = {x: self._whole(at, x)[orders[at.table]] for x, at in firsts.items()}
        tables, key = sorted({place.table for place in firsts.values()}), None
        for column, at in firsts.items() if keys else ():
            if column.reading != "text":
                continue
            if at.name == keys[at.table].replicate and match.run is not None:
                columns[column] = Labels(match.run, self._join.runs)[start:stop]
            elif at.name == keys[at.table].id and not (match.real or self._join.runs):
                key = column

        def locate(row: int) -> str:
            if keys and len(tables) > _FEW_TABLES:
                return f"id {quote(str(self._ids(0)[int(orders[0][row])]))}"
            return " and ".join(self._tables[k].locate(int(orders[k][row])) for k in tables)

        real = [mask[start:stop] for mask in match.real]
        return _JoinedBatch(columns, len(orders[0]), locate, self.untyped, real=real, key=key)

    def _by_position(self) -> Matched:
        tables = [(table.name, table.locate) for table in self._tables]
        remedy = "pass `id` to join them, or `unpaired` to compare tables of different rows"
        require_equally_long(tables, remedy)
        return Matched([np.arange(table.locate.rows) for table in self._tables])

    def _ids(self, table: int) -> pl.Series:
        return self._tables[table].columns[Column(self._join.keys[table].id, "text")]

    def _by_id(self) -> Matched:
        join, ids = self._join, in_one_type([self._ids(k) for k in range(len(self._tables))])
        for table, keys, column in zip(self._tables, join.keys, ids, strict=True):
            require_whole(column, keys.id, "id", table.locate)
        ids = with_times_alike(ids)
        plain = not (join.runs or (join.drops_missing and join.keys[0].samples))
        if plain and len(ids) <= _FEW_TABLES and (orders := same_ids(ids)):
            return Matched(orders)
        names = (every := pl.concat(ids)).unique()
        names = names.gather(text_order(names))
        items = np.split(codes_among(every, names), np.cumsum([len(x) for x in ids[:-1]]))
        placed = [self._placed(k, item, len(names)) for k, item in enumerate(items)]
        whole = np.array([table.counts.all(axis=1) for table in placed])
        kept = whole.all(axis=0)
        unmatched, missing = int((~kept).sum()), 0
        if unmatched and not join.drops_unmatched:
            raise self._unmatched(placed, items, whole)
        if join.drops_missing and join.keys[0].samples:
            before = sum(int(table.counts[kept].sum()) for table in placed)
            placed = [self._placed(k, x, len(names), usable=True) for k, x in enumerate(items)]
            kept &= np.all([table.counts.all(axis=1) for table in placed], axis=0)
            missing = before - sum(int(table.counts[kept].sum()) for table in placed)
        return lined_up(placed, np.flatnonzero(kept))._replace(unmatched=unmatched, missing=missing)

    def _placed(self, index: int, item: Array, items: int, *, usable: bool = False) -> Placed:
        """A table's rows, or only those whose sample is `usable`."""
        table, keys, rows = self._tables[index], self._join.keys[index], np.arange(len(item))
        run = np.zeros(len(item), np.int64)
        if keys.replicate:
            given = table.columns[Column(keys.replicate, "text")].cast(pl.String)
            run = codes_among(given, pl.Series(keys.runs))
        if usable and keys.samples:
            rows = rows[~np.isnan(table.columns[Column(keys.samples, "number")])]
        placed = Placed(rows, item[rows], run[rows], (items, len(keys.runs) or 1))
        if not keys.samples and len(again := np.argwhere(placed.counts > 1)):
            one, other = (int(placed.at(again[0, 0], again[0, 1], sample)) for sample in (0, 1))
            where = f" in one run of {table.name}" if keys.replicate else ""
            raise InputError(
                f"column {quote(keys.id)} repeats {counted(len(again), 'id')}{where}, such as "
                f"{quote(str(self._ids(index)[one]))} at {table.locate(one)} and "
                f"{table.locate(other)}; `id` must name each row once"
                + (" in each run" if where else ", unless `replicate` tells their runs apart")
            )
        return placed

    def _unmatched(
        self, placed: Sequence[Placed], items: Sequence[Array], whole: Array
    ) -> Exception:
        faults, present = [], np.array([table.counts.any(axis=1) for table in placed])
        short = [k for k in (*range(1, len(placed)), 0) if not whole[k].all()]
        for index in short[:2]:
            item, run = np.argwhere(placed[index].counts == 0)[0]
            holder = next(k for k, has in enumerate(present) if has[item])
            absent = present[holder] & (placed[index].counts[:, run] == 0)
            row, runs = int(absent[items[holder]].argmax()), self._join.keys[index].runs
            faults.append(
                (f"run {quote(runs[run])} of " if runs else "")
                + f"{self._tables[index].name} lacks {absent.sum():,} of the "
                f"{present[holder].sum():,} ids in {self._tables[holder].name}, such as "
                f"{quote(str(self._ids(holder)[row]))} at {self._tables[holder].locate(row)}"
            )
        more = f" ({len(short) - 2:,} more lack some)" * (len(short) > 2)
        return InputError(
            f"{', and '.join(faults)}{more}; give them the same ids, spelled alike, or set "
            f"`unmatched` to drop to keep the {whole.all(axis=0).sum():,} that they all have"
        )

    def _check_agreement(self, column: Column) -> None:
        first, *others = self._places[column.name]
        for other in others:
            orders = self._match.orders
            pair = [(self._whole(at, column), orders[at.table]) for at in (first, other)]
            if not len(rows := np.flatnonzero(_differences(*pair[0], *pair[1]))):
                continue
            one, two = (
                f"{quote(_shown(whole[order[rows[:1]]]))} at "
                f"{self._tables[at.table].locate(int(order[rows[0]]))}"
                for at, (whole, order) in zip((first, other), pair, strict=True)
            )
            raise InputError(
                f"column {quote(first.name)} differs in {len(rows):,} of "
                f"{counted(len(pair[0][1]), 'row')}: it is {one}, but {two}; {self._join.remedy}"
            )


def _differences(left: Any, left_rows: Array, right: Any, right_rows: Array) -> Array:
    if isinstance(left, pl.Series):
        left, right = in_one_type([left, right])
        return left.gather(left_rows).ne_missing(right.gather(right_rows)).to_numpy()
    if isinstance(left, Labels) or isinstance(right, Labels):
        codes = Labels.joined(
            [x if isinstance(x, Labels) else Labels.of(x) for x in (left, right)]
        ).codes
        return codes[left_rows] != codes[left.shape[0] :][right_rows]
    if left.shape[1:] != right.shape[1:]:
        return np.ones(len(left_rows), bool)
    same = np.isclose(left[left_rows], right[right_rows], _SAME_NUMBER, 0, equal_nan=True)
    return ~same.reshape(len(left_rows), -1).all(axis=1)


def _shown(one_row: Any) -> Any:
    value = (one_row if isinstance(one_row, np.ndarray) else one_row.to_numpy()).tolist()[0]
    return "missing" if value is None else value
