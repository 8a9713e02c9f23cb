"""A table in which each row is a query, with its lists in columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from errbar.arrays import Array
from errbar.data.request import Request
from errbar.data.source import Batch, Column, Source, Wrapper, at_row
from errbar.data.validation import Table
from errbar.errors import InputError, counted, listing, quote
from errbar.inputs.resolve import Input
from errbar.notes import Note
from errbar.tasks.ranking.list_columns import ListColumn, bare_separator, first_length, raw_columns
from errbar.tasks.ranking.lists import Lists, Ranked, as_scores
from errbar.tasks.ranking.pairs import Judgements, bounds_of
from errbar.tasks.ranking.validation import ListBatch, QueryBatch

T = TypeVar("T")


def with_lists(given: Input) -> Input:
    """An input of `ranked` or of lists of numbers, with a source that reads them as lists."""
    source, request = given.source, given.request
    kinds = {model.kind for model in request.models}
    if "ranked" not in kinds:
        if any(field.keys[1:] for field in request.fields):
            return given
        columns = [Column(field.keys[0], "raw") for field in request.fields]
        padded = bool(request.settings["ignore"])
        width = source.first(columns, partial(_longest, columns, padded))
        return given._replace(source=ListSource(source, request, "", width)) if width else given
    if len(kinds) > 1:
        raise InputError(
            "with `ranked`, `truth` holds ids, which do not line up with another model's scores; "
            "give every model as `ranked`, or pass the judgements as `qrels`"
        )
    if "item" in request.columns:
        raise InputError("`ranked` holds the items' ids; leave out `item`")
    separator, notes = separator_of(source, request.fields[1].keys)
    return Input(ListSource(source, request, separator), request, given.notes + notes)


def separator_of(source: Source, names: Sequence[str]) -> tuple[str, tuple[Note, ...]]:
    """What parts the ids of ranked lists without brackets, and a note of any guess."""
    column, *others = raw_columns(names)
    if others:
        return "", tuple(_doubt_order(names))
    ask = partial(bare_separator, column=column)
    if (mark := source.first([column], ask)) is None:
        mark = source.reduce([column], lambda x: _first(map(ask, x.batches([column]))), _first)
    if not mark:
        return "", ()
    at = {" ": "spaces", "\t": "tabs"}.get(mark, quote(mark))
    message = f'lists without brackets are split at {at}; if ids hold those, write ["a{mark}b"]'
    return mark, (Note("split_lists", "info", message),)


def _first(marks: Iterable[str | None]) -> str:
    return next(filter(None, marks), "")


def _doubt_order(names: Sequence[str]) -> Iterator[Note]:
    """Warn of numbered columns that were sorted as text."""
    numbers = [int(x[0]) for name in names if (x := re.search(r"\d{1,9}$", name))]
    if list(names) == sorted(names) and numbers != sorted(numbers):
        message = f"`ranked` takes its columns as {listing(names, 4)}; if that is wrong, list them"
        yield Note("columns_differ", "warning", message)


def _longest(columns: Sequence[Column], padded: bool, batch: Batch) -> int:
    """About how long the lists are. Plain matrices are lists only if they are padded."""
    shapes = (batch.columns[column].shape for column in columns)
    widths = [shape[1] for shape in shapes if padded and shape[1:]]
    return max(*widths, 0, *(first_length(batch, column) for column in columns))


class ListSource(Wrapper):
    """Hands over the truth and the predictions as they are held. A list has about `width` items."""

    def __init__(self, source: Source, request: Request, separator: str, width: int = 1) -> None:
        super().__init__(source)
        self.ordered = True  # A query's items are, wherever its row is.
        self._request, self._separator, self.width = request, separator, width

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        """All the rows. Their lists are decoded later, by the thread that checks them."""
        decode = partial(_decoded, self._request, self._separator, wanted)
        return (
            ListBatch(x.columns, x.size, x.locate, x.untyped, x.tallies, decode=decode)
            for x in self._source.batches(_held(self._request, wanted))
        )

    def is_empty(self, wanted: Sequence[Column]) -> bool:
        """Whether the table has no rows."""
        return self._source.is_empty(_held(self._request, wanted))

    def reduce(
        self, wanted: Sequence[Column], ask: Callable[[Source], T], join: Callable[[Sequence[T]], T]
    ) -> T:
        """A function of each partition. Queries are whole, so no row need move."""
        wrap = partial(ListSource, request=self._request, separator=self._separator)
        return self._source.reduce(_held(self._request, wanted), lambda x: ask(wrap(x)), join)


def _held(request: Request, wanted: Sequence[Column]) -> list[Column]:
    """The columns to ask the table for. Checks ask for the lists as numbers."""
    lists = {x.name: x for field in request.fields for x in raw_columns(field.keys)}
    held = (lists.get(x.name, x) if x.reading in ("number", "auto") else x for x in wanted)
    return list(dict.fromkeys(held))


def _decoded(
    request: Request, separator: str, wanted: Sequence[Column], batch: Batch
) -> QueryBatch:
    """In place of each column of lists comes one of zeros, with NaN where a row has no list."""
    query = request.columns.get("query") or request.columns.get("id")
    ignore, tallies = request.settings["ignore"], Counter(batch.tallies)
    truth, *models = (ListColumn(batch, x.keys, query, separator, ignore) for x in request.fields)
    if request.models[0].kind == "ranked":
        lists, absent = _of_ids(truth, models, tallies)
    else:
        lists, absent = _of_numbers(truth, models, request, tallies)
    marks = {
        Column(key, "number"): np.where(rows, np.nan, 0.0)
        for field, rows in zip(request.fields, absent, strict=True)
        for key in field.keys
    }
    columns = {x: marks[x] if x in marks else batch.columns[x] for x in wanted}
    return QueryBatch(columns, batch.size, batch.locate, batch.untyped, tallies, lists)


def _of_ids(
    truth: ListColumn, models: Sequence[ListColumn], tallies: Counter[str]
) -> tuple[list[Lists], list[Array]]:
    frame, absent = truth.judged(tallies)
    judgements, lists, absences = Judgements(frame, truth.batch.size), [], [absent]
    for model in models:
        run, absent = model.ranked(tallies)
        lists.append(judgements.lists(run, "score", "ranked", tallies))
        absences.append(absent)
    return lists, absences


def _of_numbers(
    truth: ListColumn, models: Sequence[ListColumn], request: Request, tallies: Counter[str]
) -> tuple[list[Lists], list[Array]]:
    flats = [column.numbers() for column in (truth, *models)]
    if truth.ignore:
        present = ~np.logical_or.reduce([flat.absent for flat in flats])
        flats = [x.only(present[x.rows]) for x in flats]
    if truth.ignore and all(np.array_equal(flat.rows, flats[0].rows) for flat in flats):
        # With a row for each item, padding is found as it is for any other task.
        column = {Column(truth.names[0], "number"): flats[0].values}
        items = Table(Batch(column, len(flats[0].rows), at_row, truth.batch.untyped), request)
        tallies["padding"] += items.tallies["ignored"]
        flats = flats if items.kept is None else [x.only(items.kept) for x in flats]
    absences = [flat.absent.copy() for flat in flats]
    for rows, flat in zip(absences, flats, strict=True):
        rows[flat.rows[np.isnan(flat.values)]] = True
    absent = np.logical_or.reduce(absences)
    kept = [~absent[flat.rows] if absent.any() else slice(None) for flat in flats]
    bounds = [bounds_of(x.rows[rows], len(absent)) for x, rows in zip(flats, kept, strict=True)]
    grades, *numbers = (flat.values[rows] for flat, rows in zip(flats, kept, strict=True))
    for row in flats[0].rows[kept[0]][np.isinf(grades)][:1]:
        raise InputError(f"a grade at {truth.locate(int(row))} is not finite; correct it")
    judged, lists = Ranked(bounds[0], grades), []
    kinds = [model.kind for model in request.models]
    for own, values, kind in zip(bounds[1:], numbers, kinds, strict=True):
        for row in np.flatnonzero(np.diff(own) != judged.lengths)[:1].tolist():
            raise InputError(
                f"`truth` has {counted(judged.lengths[row], 'item')} at {truth.locate(row)} but "
                f"`{kind}` has {own[row + 1] - own[row]}; give each item a grade and a {kind}, or "
                "pass lists of ids as `truth` and `ranked`"
            )
        lists.append(Lists(judged, as_scores(values, kind), judged))
    return lists, absences
