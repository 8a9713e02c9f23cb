"""A long table, where a column names each row's model, as one table for each model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from errbar.arrays import Array, runs
from errbar.data.matching import Keys
from errbar.data.request import Field, Model, Request
from errbar.data.source import Batch, Column, Source, Wrapper, among
from errbar.errors import InputError, quote
from errbar.inputs.columns import Columns
from errbar.inputs.request import only_column
from errbar.io.ids import codes_among, read_ids
from errbar.io.join import Join, JoinedSource, TableColumn, left_out_notes
from errbar.io.whole_table import WholeTable, require_whole
from errbar.notes import Note
from errbar.options import Options

T = TypeVar("T")
MOST_MODELS = 2000


def distinct(table: Source, names: Sequence[str]) -> list[tuple[str, ...]]:
    """The combinations of values in the columns of models and of runs, as they first come."""
    wanted = [Column(name, "text") for name in names]
    found = table.reduce(wanted, partial(_distinct, wanted), _merged)
    if len(found) > MOST_MODELS:
        raise InputError(
            f"{wanted[-1]} makes {len(found):,} models or runs, more than the limit of "
            f"{MOST_MODELS:,}; check that it is the column meant"
        )
    return found


def _distinct(wanted: Sequence[Column], source: Source) -> list[tuple[str, ...]]:
    found = []
    for batch in source.batches(wanted):
        columns = [read_ids(batch, column) for column in wanted]
        for column, values in zip(wanted, columns, strict=True):
            require_whole(values, column.name, "value", batch.locate)
        frame = pl.DataFrame({str(k): values for k, values in enumerate(columns)})
        found.append(frame.unique(maintain_order=True).cast(pl.String).rows())
    return _merged(found)


def _merged(parts: Sequence[Sequence[T]]) -> list[T]:
    return list(dict.fromkeys(value for part in parts for value in part))


class _LongTable:
    """A whole table, and the rows of each model in it."""

    def __init__(self, source: Source, column: str, models: Sequence[str]) -> None:
        self.whole, self._models = WholeTable(source), pl.Series(models)
        self._column, self._rows = Column(column, "text"), list[Array]()

    def rows(self, model: int, wanted: Sequence[Column]) -> Array:
        """A model's rows in the `whole`, which then has the wanted columns."""
        if self.whole.load(list(dict.fromkeys([self._column, *wanted]))) or not self._rows:
            codes = codes_among(self.whole.columns[self._column].cast(pl.String), self._models)
            order, bounds = runs(codes, len(self._models))
            self._rows = np.split(order, bounds[1:-1])
        return self._rows[model]


class _OneModel(Wrapper):
    """The rows of one model in a long table."""

    def __init__(self, source: Source, table: _LongTable, model: int, name: str) -> None:
        super().__init__(source)
        self.name, self._table, self._model = f"model {quote(name)}", table, model

    @property
    def notes(self) -> Sequence[Note]:
        return () if self._model else self._source.notes

    @property
    def rows(self) -> int | None:
        return len(self._table.rows(self._model, []))

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        rows, whole = self._table.rows(self._model, wanted), self._table.whole
        columns = {column: whole.columns[column][rows] for column in wanted}
        yield Batch(columns, len(rows), among(whole.locate, rows), self.untyped)


def _split(source: Source, column: str, models: Sequence[str]) -> dict[str, Source]:
    table = _LongTable(source, column, models)
    return {name: _OneModel(source, table, k, name) for k, name in enumerate(models)}


def _model_column(table: Source, options: Options) -> str:
    return only_column("model", Columns(table).field("model", options["model"]))


def by_model(table: Source, options: Options) -> dict[str, Source]:
    """Each model's rows as a table of its own, by the model's name."""
    column = _model_column(table, options)
    return _split(table, column, [name for (name,) in distinct(table, [column])])


def pivot(
    tables: Sequence[Source], how: Join, request: Request, options: Options
) -> tuple[Source, Request]:
    """A long table and any table of truths, with each model's predictions in columns of their own.

    `how` and `request` are for the long table as if it held one model.
    """
    (table, *truths), (model, *others) = tables, request.models
    if others:
        raise InputError("with `model`, name each kind of prediction once, for all the models")
    column, (keys, *of_truths) = _model_column(table, options), how.keys
    found: dict[str, list[str]] = {}
    for name, *run in distinct(table, [column, *filter(None, [keys.replicate])]):
        found.setdefault(name, []).extend(run)
    each = {name: keys._replace(runs=tuple(sorted(runs))) for name, runs in found.items()}
    own = {key for x in (model.pred, model.numbers, model.gold) if x for key in x.keys}
    places: dict[str, Sequence[TableColumn]] = {}
    for key, (at, *_) in how.places.items():
        copies = [TableColumn(k, at.name) for k in range(len(each))]
        if at.table:
            places[key] = [TableColumn(len(each), at.name)]
        else:  # What describes an item must be the same for every model.
            places[key] = copies[:1] if at.name in (keys.id, keys.replicate) else copies
        if key in own:
            places |= {f"{name}: {key}": [copy] for name, copy in zip(each, copies, strict=True)}
    remedy = "give an item the same value there for every model, or leave that column out"
    how = how._replace(places=places, keys=[*each.values(), *of_truths], remedy=remedy)
    how = how._replace(in_pieces=not table.ordered)
    request = replace(request, models=tuple(_renamed(model, name) for name in each))
    widen = partial(_widened, column, list(each), how, truths)
    source = widen(table) if table.ordered else _OnWorkers(table, column, how, widen)
    return source, with_runs(request, how, each)


def _renamed(model: Model, name: str) -> Model:
    def own(field: Field | None) -> Field | None:
        keys = field.keys if field else ()
        return field and Field(tuple(f"{name}: {key}" for key in keys), field.headers)

    return Model(name, own(model.pred), model.kind, own(model.numbers), own(model.gold))


def with_runs(request: Request, how: Join, keys: Mapping[str, Keys]) -> Request:
    """The request whose models know which of the joined runs are their own, given their `keys`."""
    models = (
        replace(x, runs=how.runs[: len(keys[x.name].runs)]) if x.name in keys else x
        for x in request.models
    )
    return replace(request, models=tuple(models))


def _widened(
    column: str, models: Sequence[str], how: Join, truths: Sequence[Source], table: Source
) -> JoinedSource:
    name = ", ".join(source.name for source in (table, *truths))
    joined = JoinedSource([*_split(table, column, models).values(), *truths], how, name)
    joined.ordered = False  # No one order is every model's.
    return joined


class _OnWorkers(Wrapper):
    """A long table that its workers widen, once each has all the rows of its ids."""

    def __init__(
        self, source: Source, column: str, how: Join, widen: Callable[[Source], JoinedSource]
    ) -> None:
        super().__init__(source)
        self.columns, self._column, self._how, self._widen = tuple(how.places), column, how, widen
        self._id = Column(how.keys[0].id, "text")

    def _regrouped(
        self, key: Column, wanted: Sequence[Column], wrap: Callable[[Source], Source]
    ) -> Source:
        needs = [x for k in range(len(self._how.keys)) for x in self._how.needs(k, wanted)]
        return self._source.grouped(key, _merged([[Column(self._column, "text")], needs]), wrap)

    @property
    def notes(self) -> Sequence[Note]:
        """What the join leaves out takes a pass of its own, as a partition may lose every row."""
        how, widen, counts = self._how, self._widen, (0, 0)
        if how.drops_unmatched or (how.drops_missing and how.keys[0].samples):
            pieces = self._regrouped(self._id, [], lambda x: x)
            counts = pieces.reduce([self._id], lambda x: widen(x).left_out(), _added)
        return [*self._source.notes, *left_out_notes(*counts)]

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        return self._regrouped(self._id, wanted, self._widen).batches(wanted)

    def first(self, wanted: Sequence[Column], ask: Callable[[Batch], T]) -> T:
        return self._regrouped(self._id, wanted, self._widen).first(wanted, ask)

    def reduce(
        self, wanted: Sequence[Column], ask: Callable[[Source], T], join: Callable[[Sequence[T]], T]
    ) -> T:
        return self._regrouped(self._id, wanted, self._widen).reduce(wanted, ask, join)

    def grouped(
        self, key: Column, wanted: Sequence[Column], wrap: Callable[[Source], Source]
    ) -> Source:
        own, widen = key._replace(name=self._how.places[key.name][0].name), self._widen
        return self._regrouped(own, wanted, lambda x: wrap(widen(x)))


def _added(counts: Sequence[tuple[int, int]]) -> tuple[int, int]:
    return sum(ids for ids, _ in counts), sum(rows for _, rows in counts)
