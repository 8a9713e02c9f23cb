"""A source of whole queries, from a long table or from runs and their judgements."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from errbar.arrays import Array
from errbar.data import source as sources
from errbar.data.request import Request
from errbar.data.source import Batch, Column, Source
from errbar.errors import InputError, counted, quote
from errbar.notes import Note
from errbar.tasks.ranking.entries import Entries, ListEntries, item_column, parts
from errbar.tasks.ranking.lists import Lists
from errbar.tasks.ranking.pairs import Judgements, bounds_of, repeats
from errbar.tasks.ranking.validation import QueryBatch, query_columns

_NULL = np.array(None)


class _Grouped(NamedTuple):
    """A table's rows in the order of their queries' numbers, which are in the column `number`."""

    table: Entries
    frame: pl.DataFrame
    bounds: Array
    strangers: int


class QuerySource(Source):
    """Batches of whole queries. The first table holds the `grade` column, and defines the queries.

    A table with the column `model<k>` holds that model's scores. Any later table with a `grade`
    must agree with the first. `by_query` holds further columns as `{query's id: value}`.
    """

    def __init__(
        self,
        tables: Sequence[Entries],
        request: Request,
        by_query: Mapping[str, Mapping[Any, Any]],
        *,
        drops_unmatched: bool = False,
    ) -> None:
        self.name = ", ".join(
            dict.fromkeys(table.source.name for table in (*tables[1:], tables[0]))
        )
        self.columns = tables[0].source.columns
        self.untyped = any(table.source.untyped for table in tables)
        self.paths = [path for table in tables for path in table.source.paths]
        self._tables, self._request, self._drops_unmatched = tables, request, drops_unmatched
        self._by_query = by_query

    @property
    def rows(self) -> int | None:
        """The number of items, not of queries."""
        return sum(table.source.rows or 0 for table in self._tables)

    @property
    def notes(self) -> list[Note]:
        """What was assumed in reading the tables."""
        return [note for table in self._tables for note in (*table.source.notes, *table.notes)]

    def is_empty(self, wanted: Sequence[Column]) -> bool:
        """Whether no table has a row."""
        return all(table.source.is_empty(table.wanted) for table in self._tables)

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        """All the queries, with one row of each wanted column."""
        tallies: Counter[str] = Counter()
        answered, examples = [0] * len(self._tables), [""] * len(self._tables)
        dropped = tallies if self._request.settings["missing"] == "drop" else None
        for read in parts(self._tables, dropped):
            _require_equal_counts(self._tables)
            for index, frame in enumerate(read):
                examples[index] = examples[index] or (frame["query"][0] if frame.height else "")
            frames = _in_every_table(read, tallies) if self._drops_unmatched else read
            queries = frames[0]["query"].rle().struct.field("value").unique(maintain_order=True)
            groups = [_group(*pair, queries) for pair in zip(self._tables, frames, strict=True)]
            for index, group in enumerate(groups):
                answered[index] += group.frame.height
            lists = self._lists(groups, tallies)
            tallies.update(self._tables[0].tallies)
            self._tables[0].tallies.clear()
            for table in self._tables[1:]:
                tallies["padding"] += table.tallies.pop("padding", 0)
            columns = {column: self._column(column, groups, queries) for column in wanted}
            sizes = sum(group.bounds for group in groups) // sources.BATCH_ROWS
            cuts = [0, *(np.flatnonzero(np.diff(sizes)[:-1]) + 1).tolist(), len(queries)]
            for start, stop in pairwise(cuts):
                yield QueryBatch(
                    {column: values[start:stop] for column, values in columns.items()},
                    stop - start,
                    partial(_locate, queries[start:stop]),
                    tallies=tallies.copy(),
                    lists=[one.of_queries(slice(start, stop)) for one in lists],
                )
                tallies.clear()
        for table, count, example in list(zip(self._tables, answered, examples, strict=True))[1:]:
            if not count:
                raise InputError(
                    f"{table.source.name} and {self._tables[0].source.name} share no query: one "
                    f"has {quote(example)} and the other {quote(examples[0])}; check that they "
                    "belong together and spell their ids alike"
                )

    def _lists(self, groups: Sequence[_Grouped], tallies: Counter[str]) -> list[Lists]:
        truth = groups[0]
        for row in truth.frame.filter(pl.col("grade").is_infinite()).head(1).iter_rows(named=True):
            raise InputError(
                f"the grade at {truth.table.locate(row['at'])} is infinite; correct it"
            )
        judgements, lists = Judgements(truth.frame, len(truth.bounds) - 1), []
        for other in (group for group in groups[1:] if "grade" in group.table.numbers):
            _require_same_judgements(other, judgements.grades(other.frame), truth.frame.height)
        for index, model in enumerate(self._request.models):
            run = next(group for group in groups if f"model{index}" in group.table.numbers)
            tallies[f"unjudged_queries:{index}"] += run.strangers
            lists.append(judgements.lists(run.frame, f"model{index}", model.kind, tallies))
        return lists

    def _column(self, column: Column, groups: Sequence[_Grouped], queries: pl.Series) -> Any:
        """A column's value for each query; from whichever tables have that query."""
        if column.name in self._by_query:
            given = map(self._by_query[column.name].get, queries.cast(pl.String))
            return np.fromiter(given, object, len(queries))
        if not (key := query_columns(self._request).get(column)):
            return queries if column.reading == "text" else np.zeros(len(queries))
        out = np.full(len(queries), None)
        for group in (group for group in groups if key in group.table.extras):
            own = _each_query(group, key)
            known = (own != _NULL) & (own == own)
            for number in np.flatnonzero(known & (out != _NULL) & (out != own))[:1].tolist():
                raise InputError(
                    f"column {quote(column.name)} of {group.table.source.name} differs from an "
                    f"earlier table's for query {quote(queries[number])}; give each query one value"
                )
            out[known] = own[known]
        return out


def by_query(source: Source, request: Request) -> Source:
    """A long table of grades and scores, as a source of whole queries."""
    query, item = request.columns["query"], request.columns.get("item")
    keys = ["grade", *(f"model{index}" for index in range(len(request.models)))]
    numbers = dict(zip(keys, map(item_column, request.fields), strict=True))
    extras = {key: column for column, key in query_columns(request).items()}
    table = partial(Entries, query=query, item=item, numbers=numbers, extras=extras)
    return source.grouped(
        Column(query, "text"), table(source).wanted, lambda x: QuerySource([table(x)], request, {})
    )


def _each_query(group: _Grouped, key: str) -> Array:
    """One of a table's extra columns as objects, with None for the queries that it lacks."""
    column, values = group.table.extras[key], group.frame[key]
    varies = values.ne_missing(values.gather(group.bounds[group.frame["number"].to_numpy()]))
    for row in group.frame.filter(varies).head(1).iter_rows(named=True):
        raise InputError(
            f"column {quote(column.name)} changes within query {quote(row['query'])}, at "
            f"{group.table.locate(row['at'])}; give each query one value"
        )
    present, out = np.flatnonzero(np.diff(group.bounds)), np.full(len(group.bounds) - 1, None)
    first = values.gather(group.bounds[present]).to_numpy()
    out[present] = (
        first if column.reading == "number" else np.fromiter(group.table.labels[key], object)[first]
    )
    return out


def _locate(queries: pl.Series, row: int) -> str:
    return f"query {quote(queries[row])}"


def _group(table: Entries, frame: pl.DataFrame, queries: pl.Series) -> _Grouped:
    runs = frame["query"].rle().struct.unnest()
    known = pl.DataFrame({"value": queries}).with_row_index("number")
    runs = runs.join(known, on="value", how="left", maintain_order="left")
    numbers = runs["number"].fill_null(len(queries)).to_numpy()
    strangers = runs.filter(pl.col("number").is_null())["value"].n_unique()
    frame = frame.with_columns(number=numbers.repeat(runs["len"].to_numpy()))
    if strangers:
        frame = frame.filter(pl.col("number") < len(queries))
    if not frame["number"].is_sorted():
        frame = frame.sort("number", maintain_order=True)
    if isinstance(table, ListEntries):
        _refuse_second_rows(table, frame)
    elif table.item:
        frame = _without_repeats(table, frame)
    bounds = bounds_of(frame["number"].to_numpy(), len(queries))
    return _Grouped(table, frame.rechunk(), bounds, strangers)


def _without_repeats(table: Entries, frame: pl.DataFrame) -> pl.DataFrame:
    """An item may come twice only among judgements with no grades, as a second purchase does."""
    if (again := repeats(frame)) is None:
        return frame
    if not any(table.numbers.values()):
        table.tallies["repeated_judgements"] += frame["number"].filter(again).n_unique()
        return frame.filter(~again)
    row = frame.filter(again).sort("at").row(0, named=True)
    first = frame.filter(number=row["number"], item=row["item"])["at"][0]
    raise InputError(
        f"item {quote(row['item'])} appears twice in query {quote(row['query'])}, at "
        f"{table.locate(first)} and {table.locate(row['at'])}; keep one"
    )


def _refuse_second_rows(table: Entries, frame: pl.DataFrame) -> None:
    at, number = pl.col("at"), pl.col("number")
    places = frame.select("query", first=at.shift(), second=at)
    second = frame.select((number == number.shift()) & (at != at.shift())).to_series()
    for query, *rows in places.filter(second).head(1).iter_rows():
        raise InputError(
            f"query {quote(query)} has two rows, at {' and '.join(map(table.locate, rows))}; "
            "give it one, with its whole list"
        )


def _in_every_table(frames: Sequence[pl.DataFrame], tallies: Counter[str]) -> list[pl.DataFrame]:
    counts = pl.concat([frame["query"].unique() for frame in frames]).value_counts()
    shared = counts.filter(count=len(frames))["query"]
    tallies["unmatched"] += counts.height - len(shared)
    return [frame.filter(pl.col("query").is_in(shared.implode())) for frame in frames]


def _require_equal_counts(tables: Sequence[Entries]) -> None:
    first = tables[0]
    for table in tables[1:]:
        if first.query is None and table.locate.rows != first.locate.rows:
            raise InputError(
                f"{first.source.name} has {counted(first.locate.rows, 'row')} but "
                f"{table.source.name} has {table.locate.rows:,}, so they cannot be paired by "
                "position; pass `query`"
            )


def _require_same_judgements(other: _Grouped, grades: pl.Series, judged: int) -> None:
    """Hold a table to the `grades` that the first gives its items, out of so many `judged`."""
    odd = other.frame.filter(grades.ne_missing(other.frame["grade"]))
    if count := odd.height + judged - grades.count() + other.strangers:
        example = f", such as {other.table.locate(odd['at'][0])}" if odd.height else ""
        raise InputError(
            f"the tables must judge the same items alike, but differ in {counted(count, 'row')} "
            f"or more{example}; to compare different lists, pass the judgements as `qrels`"
        )
