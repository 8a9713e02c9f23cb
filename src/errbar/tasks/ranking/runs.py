"""Runs and judgements kept apart, or a table for each model, paired by query and item."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

from errbar.data.columns import axis_labels
from errbar.data.labels import as_label, parse_id
from errbar.data.memory import MemorySource
from errbar.data.request import Field
from errbar.data.source import Source
from errbar.errors import InputError, NoRowsError, listing, quote
from errbar.inputs.columns import Columns, folded
from errbar.inputs.condition import Condition
from errbar.inputs.long import by_model
from errbar.inputs.request import baseline_first, build_request, predictions
from errbar.inputs.resolve import Input, Tables, as_one_table
from errbar.inputs.tables import open_data
from errbar.inputs.where import filtered
from errbar.notes import Note
from errbar.options import Options, updated
from errbar.tasks.ranking.columns import UNNAMED_QUERY
from errbar.tasks.ranking.entries import Entries, ListEntries, item_column
from errbar.tasks.ranking.metrics.conventions import RANKED_LISTS
from errbar.tasks.ranking.nested import is_records, nesting
from errbar.tasks.ranking.source import QuerySource
from errbar.tasks.ranking.tables import RankingTable
from errbar.tasks.ranking.trec import QRELS, RUN
from errbar.tasks.ranking.validation import query_columns


class _Run(NamedTuple):
    """A model's run, the option that gave it if one did, and its column if one was named."""

    data: Any
    kind: str | None
    column: Any = None


def open_runs(data: Any, options: Options) -> Input:
    """The input of some runs. With no `qrels`, each run is a table that also holds the truth."""
    if options["replicate"] is not None:
        raise InputError(
            "`replicate` is not supported with `qrels`, or with `ranked` in several tables or by "
            "`model`; pass one table that also holds the truth"
        )
    where = _Where(options)
    options = options | {"where": None}
    runs = _runs(data if options["model"] is None else _by_model(data, options, where), options)
    runs = {name: runs[name] for name in baseline_first(list(runs), options)}
    qrels, truth = options["qrels"], options["truth"]
    if all(isinstance(x, Mapping) and not x for x in (qrels, *(x.data for x in runs.values()))):
        raise NoRowsError("the run and `qrels` are empty, so there are no rows to evaluate")
    if data is None and options["ranked"] is not None:
        options = options | {"query": None}  # Its values are now in the runs.
    judgements = None if qrels is None else RankingTable(qrels, QRELS, "qrels", options)
    opened = {x: RankingTable(run.data, RUN, x, options, *run[1:]) for x, run in runs.items()}
    for table in opened.values() if options["model"] is None else ():
        table.source = where.applied(table.source)
    if judgements and not where.is_about_scores:
        judgements.source = where.applied(judgements.source)
    where.require_applied()
    tables = [table.run(f"model{index}") for index, table in enumerate(opened.values())]
    lists = next((table for table in tables if isinstance(table, ListEntries)), None)
    if judgements:
        tables.insert(0, judgements.judgements(truth, lists))
    elif lists:
        tables[:0] = [table.judgements(truth, lists) for table in opened.values()]
    else:
        for table, entries in zip(opened.values(), tables, strict=True):
            entries.numbers = {**entries.numbers, "grade": table.column("truth", truth)}
    resolver = _QueryColumns([table.source for table in tables])
    resolver.require_known((option, options.get(option)) for option in ("query", "item", "truth"))
    resolver.require_known((str(run.kind), run.column) for run in runs.values())
    settled: dict[str, Any] = {"truth": "grade", "query": UNNAMED_QUERY, "item": None, "id": None}
    for kind in RANKED_LISTS.kinds:
        settled[kind] = {name: name for name, x in opened.items() if x.kind == kind} or None
    request = build_request(updated(options, settled), resolver)
    order = list(opened)  # A request has them by kind.
    models = tuple(sorted(request.models, key=lambda model: order.index(model.name)))
    request = replace(request, models=models)
    for wanted, key in query_columns(request).items():
        for holder, name in resolver.holders.get(wanted.name, {}).items():
            tables[holder].extras[key] = wanted._replace(name=name)
    drops = options["unmatched"] == "drop"
    source = QuerySource(tables, request, resolver.by_query, drops_unmatched=drops)
    return Input(source, request, _pairing(tables))


class _Where:
    """Applies `where` to each table that has the columns that it names."""

    def __init__(self, options: Options) -> None:
        self._options, self._applied = options, options["where"] is None
        self._names = () if self._applied else Condition.parse(str(options["where"])).names

    @property
    def is_about_scores(self) -> bool:
        """Whether a run was filtered by its `score`, which in BEIR's judgements is the grade."""
        return self._applied and "score" in map(folded, self._names)

    def applied(self, source: Source) -> Source:
        if self._options["where"] is None or not Columns(source).has("where", self._names):
            return source
        self._applied = True
        return filtered(source, self._options)

    def require_applied(self) -> None:
        if not self._applied:
            raise InputError(
                f"neither the run nor `qrels` has all the columns that `where` names "
                f"({listing(self._names)}); correct them, and put text in single quotes"
            )


def _by_model(data: Any, options: Options, where: _Where) -> Tables:
    table = None if data is None else open_data(as_one_table(data, options), options)
    if table is None or not table.ordered:
        raise InputError(
            "with `ranked` or `qrels`, `model` names a column of a table on this machine; pass "
            "one, or give each model a column of its own"
        )
    return Tables(by_model(where.applied(table), options))


def _pairing(tables: Sequence[Entries]) -> tuple[Note, ...]:
    unnamed = [table.source.name for table in tables if table.query is None]
    if 0 < len(unnamed) < len(tables):
        raise InputError(f"cannot tell which column of {unnamed[0]} is `query`; name it")
    message = "the tables' rows are paired by position; pass `query` to pair them by id"
    return (Note("paired_by_position", "info", message),) if unnamed else ()


def _runs(data: Any, options: Options) -> dict[str, _Run]:
    """The runs by their models' names."""
    said = predictions(options)
    if isinstance(data, Mapping) and data and all(map(_may_be_records, data.values())):
        data = Tables(data)
    several = isinstance(data, Tables) and not _is_run(data)

    def run(kind: str, given: Any) -> _Run:
        if data is not None:
            return _Run(data, kind, given)
        return _Run(_by_query(given, options["query"]) if kind == "ranked" else given, kind)

    if said and not several and all(_names_models(*x, data, options) for x in said.items()):
        pairs = [(k, str(name), x) for k, models in said.items() for name, x in models.items()]
        runs = {}
        for kind, name, x in pairs:
            if name in runs:
                raise InputError(f"{quote(name)} is given two runs; pass only one for a model")
            is_items = isinstance(x, list | tuple | set) and not is_records(x)
            if is_items and data is None and kind != "ranked":
                raise InputError(
                    f"{quote(name)} has a list of items; pass such lists as `ranked`, or give "
                    "each query {item: score}"
                )
            runs[name] = run(kind, x)
        return runs
    if len(said) > 1:
        raise InputError("pass only one of `score`, `rank` and `ranked` for a model")
    option = next(iter(said), None)
    given = said.get(option or "")
    if data is None and given is None:
        raise InputError("`qrels` needs a run to judge; pass a TREC file, a table or a dict")
    if data is None:
        return {"run": run(str(option), given)}
    if several:
        return {name: _Run(table, option, given) for name, table in data.items()}
    return {str(given or "run"): _Run(data, option, given)}


def _may_be_records(given: Any) -> bool:
    return isinstance(given, Iterator) or is_records(given)


def _names_models(kind: str, given: Any, data: Any, options: Options) -> bool:
    """Whether an option's value has a key for each model, and not one for each query."""
    if not isinstance(given, Mapping) or not given:
        return False
    if kind != "ranked":
        return nesting(given) != 2
    paths = all(isinstance(x, str | os.PathLike) for x in given.values())
    return data is not None or options["query"] is not None or nesting(given) > 1 or paths


def _by_query(lists: Any, queries: Any) -> Any:
    """Ranked lists with their queries, which a pandas series has in its index."""
    if isinstance(lists, Mapping | str | os.PathLike):
        return lists
    if queries is None and (queries := axis_labels(lists, 0)) is None:
        raise InputError(
            "the judgements are by query, so `ranked` must be too; pass {query: ids}, or `query`"
        )
    return MemorySource({"query": queries, "ranked": lists}, "the run")


def _is_run(tables: Tables) -> bool:
    """`{query: {item: score}}` looks like a dict of columns for each model, but holds numbers."""
    dicts = (inner for inner in tables.values() if isinstance(inner, Mapping))
    firsts = (x for inner in dicts for x in inner.values())
    return isinstance(next(firsts, None), Real)


def _one_a_query(option: str, given: Any) -> dict[Any, Any]:
    """A dict or a series by the ids of its queries, which an index may repeat."""
    values: dict[Any, Any] = {}
    for query, value in given.items():
        first = values.setdefault(parse_id(query), value)
        if first is not value and as_label(first) != as_label(value):
            raise InputError(f"`{option}` has two values for query {quote(query)}; give it one")
    return values


class _QueryColumns:
    """Finds what describes a query: a column of the judgements or a run, or `{query: value}`."""

    untyped = False

    def __init__(self, sources: Sequence[Source]) -> None:
        self._tables = list(map(Columns, sources))
        self.holders: dict[str, dict[int, str]] = {}
        self.by_query: dict[str, Mapping[Any, Any]] = {}

    def require_known(self, said: Iterable[tuple[str, Any]]) -> None:
        """A name that no table has is a typo, even though each table has its usual columns."""
        for option, name in said:
            if name is not None:
                self._holders(option, name)

    def _holders(self, option: str, name: Any) -> dict[int, str]:
        holders = {
            index: item_column(columns.field(option, name))
            for index, columns in enumerate(self._tables)
            if columns.has(option, name)
        }
        if not holders:
            raise InputError(
                f"neither the run nor `qrels` has a column {quote(name)} for `{option}`; correct "
                "the name, or add the column to a table of judgements"
            )
        return holders

    def field(self, option: str, given: Any) -> Field:
        if option in (*RANKED_LISTS.kinds, "truth", "query"):
            return Field((given,), None)
        if hasattr(given, "items"):
            self.by_query[key := f"{option} by query"] = _one_a_query(option, given)
            return Field((key,), None)
        keys = []
        for name in given if isinstance(given, list | tuple) else str(given).split(","):
            holders = self._holders(option, name)
            keys.append(next(iter(holders.values())))
            self.holders[keys[-1]] = holders
        return Field(tuple(keys), tuple(keys))

    def slicings(self, given: Any) -> tuple[tuple[str, ...], ...]:
        if isinstance(given, Mapping):
            if nesting(given) != 2:
                raise InputError('with `qrels`, `by` names columns or is {"name": {query: value}}')
            self.by_query |= {str(name): _one_a_query("by", x) for name, x in given.items()}
            return tuple((str(name),) for name in given)
        return tuple(
            self.field("by", names).keys
            for names in (given if isinstance(given, list) else [given])
        )
