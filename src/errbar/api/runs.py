"""Runs and judgements kept apart, each a TREC file, a table or a nested dict."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from errbar.api.request import build_request
from errbar.api.columns import Columns
from errbar.api.resolve import Input, open_data
from errbar.api.words import Words
from errbar.errors import InputError, listing, quote
from errbar.inputs.queries import query_columns
from errbar.inputs.request import Field
from errbar.inputs.source import Source
from errbar.readers.paths import part_files
from errbar.readers.ranking import QuerySource
from errbar.readers.ranking_entries import Entries
from errbar.readers.ranking_inputs import is_trec, nested_table, nesting, only_column, plain_name
from errbar.readers.text import TextFile
from errbar.readers.trec import QRELS, RUN, Layout, TrecFile

_USUAL_NAMES = {
    "query": ("query", "queryid", "qid", "topic"),
    "item": ("item", "itemid", "corpusid", "docid", "docno", "doc", "document", "pid"),
    "score": ("score",),
    "truth": ("grade", "relevance", "rel", "label", "score"),
}


def apart(data: Any, several: Mapping[str, Any] | None, words: Words) -> Input:
    """The input of some runs. With no `qrels`, each run is a table that also holds the truth."""
    runs, tables = _runs(data, several, words), []
    if words.qrels is not None:
        tables.append(
            _entries(words.qrels, QRELS, "qrels", words, {"grade": ("truth", words.truth)})
        )
    for index, (name, (run, column)) in enumerate(runs.items()):
        numbers = {f"model{index}": ("score", column)}
        numbers |= {"grade": ("truth", words.truth)} if words.qrels is None else {}
        tables.append(_entries(run, RUN, name, words, numbers))
    namer = _QueryColumns([table.source for table in tables])
    settled: dict[str, Any] = {
        "truth": "grade",
        "query": "query",
        "item": None,
        "id": None,
        "score": None,
    }
    settled["score" if words.rank is None else "rank"] = {name: name for name in runs}
    request = build_request(replace(words, **settled), namer)
    for index, wanted in enumerate(query_columns(request)):
        if wanted.name in namer.holders:
            table = tables[namer.holders[wanted.name]]
            table.extras = {**table.extras, f"extra{index}": wanted}
    return Input(QuerySource(tables, request, namer.by_query), request)


def _runs(data: Any, tables: Mapping[str, Any] | None, words: Words) -> dict[str, tuple[Any, Any]]:
    """Each model's run, and the column of its scores if one was named."""
    given = words.score if words.rank is None else words.rank
    if data is None:
        if given is None:
            raise InputError("`qrels` needs a run to judge; pass a TREC file, a table or a dict")
        several = nesting(given) in (1, 3)
        return {
            str(name): (run, None) for name, run in (given if several else {"run": given}).items()
        }
    if tables and nesting(data) != 2:
        return {name: (table, given) for name, table in tables.items()}
    if isinstance(given, Mapping):
        return {str(name): (data, column) for name, column in given.items()}
    return {given or "run": (data, given)}


def _entries(
    given: Any, layout: Layout, name: str, words: Words, numbers: Mapping[str, tuple[str, Any]]
) -> Entries:
    """`numbers` gives, for each column to read, its word and the name that the caller said."""
    source: Source | None = (
        nested_table(given, name, layout.number) if nesting(given) == 2 else None
    )
    if isinstance(given, str | os.PathLike):
        given = part_files([given])  # Once, since a pipe can be read only once.
        headers = [*_USUAL_NAMES["query"], str(words.query or "query")]
        if len(given) == 1 and is_trec(given[0], headers, words.encoding):
            if layout is RUN and words.rank is not None:
                raise InputError("a TREC run is ordered by its scores; leave out `rank`")
            source = TrecFile(TextFile(given[0], words.encoding), layout)
    if source is not None:
        return Entries(source, "query", "item", dict.fromkeys(numbers, layout.number))
    table = open_data(given, words)
    query, item = (_column(table, word, getattr(words, word)) for word in ("query", "item"))
    return Entries(
        table, query, item, {key: _column(table, *said) for key, said in numbers.items()}
    )


def _column(source: Source, word: str, said: Any) -> str:
    """The column that was named or, for ids that a second table calls otherwise, the usual one."""
    usual = [name for name in source.columns if plain_name(name) in _USUAL_NAMES[word]]
    if said is not None and (
        Columns(source).has(word, said) or not usual or word not in ("query", "item")
    ):
        return only_column(Columns(source).field(word, said))
    if len(usual) != 1:
        raise InputError(
            f"cannot tell which of the columns of {source.name} ({listing(source.columns)}) is "
            f"`{word}`; name it"
        )
    return usual[0]


class _QueryColumns:
    """Finds what describes a query: a column of the judgements or a run, or `{query: value}`."""

    from_file = False

    def __init__(self, sources: Sequence[Source]) -> None:
        self._tables = list(map(Columns, sources))
        self.holders: dict[str, int] = {}
        self.by_query: dict[str, Mapping[Any, Any]] = {}

    def field(self, word: str, given: Any) -> Field:
        if word in ("score", "rank", "truth", "query"):
            return Field((given,), None)
        if isinstance(given, Mapping):
            self.by_query[word] = given
            return Field((word,), None)
        names = given if isinstance(given, list | tuple) else str(given).split(",")
        keys = []
        for name in names:
            holders = [k for k, columns in enumerate(self._tables) if columns.has(word, name)]
            if not holders:
                raise InputError(
                    f"neither the run nor `qrels` has a column {quote(name)} for `{word}`; add it "
                    "to a table of judgements, or in Python pass {query: value}"
                )
            keys.append(only_column(self._tables[holders[0]].field(word, name)))
            self.holders[keys[-1]] = holders[0]
        return Field(tuple(keys), tuple(keys))

    def slicings(self, given: Any) -> tuple[tuple[str, ...], ...]:
        if isinstance(given, Mapping):
            if nesting(given) != 2:
                raise InputError('with `qrels`, `by` names columns or is {"name": {query: value}}')
            self.by_query |= {str(name): values for name, values in given.items()}
            return tuple((str(name),) for name in given)
        return tuple(
            self.field("by", names).keys
            for names in (given if isinstance(given, list) else [given])
        )
