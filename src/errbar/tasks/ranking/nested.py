"""Runs and judgements as Python holds them: dicts by query, as JSON does too, and records."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.data.memory import MemorySource
from errbar.errors import InputError, counted, listing, quote
from errbar.io.paths import File
from errbar.io.text import decoded
from errbar.notes import Note
from errbar.tasks.ranking.metrics.conventions import QUERIES

_NESTED_JSON = re.compile(r'\{\s*"[^"]*"\s*:\s*[{\[]')
_SECOND_RECORD = re.compile(r"\}\s*\n\s*\{")


def nested_json(files: Sequence[File], start: str, encoding: str | None) -> Any:
    """The content of a JSON file that may hold a dict, as ranx saves it, or a list a query."""
    if len(files) > 1 or not _NESTED_JSON.match(start) or _SECOND_RECORD.search(start):
        return None
    from errbar.io.json_files import load_json

    return load_json(decoded(files[0], encoding), files[0].name, 1)


def nested_table(
    nested: Mapping[Any, Any], name: str, number: str, paths: Sequence[str] = ()
) -> MemorySource:
    """`{query: {item: number}}` as a long table."""
    for query, items in nested.items():
        if not isinstance(items, Mapping):
            raise InputError(
                f"query {quote(query)} of {name} is not a dict; give it {{item: {number}}}"
            )
    queries = objects(nested).repeat([len(items) for items in nested.values()])
    items = np.fromiter(chain.from_iterable(nested.values()), object, len(queries))
    values = list(chain.from_iterable(items.values() for items in nested.values()))
    table = MemorySource(
        {"query": queries, "item": items, number: values},
        name,
        paths=paths,
        locate=lambda row: f"{name}[{queries[row]!r}][{items[row]!r}]",
    )
    if number == "grade":
        table.remarks = _unjudged(name, sum(not items for items in nested.values()))
    return table


def list_table(
    lists: Mapping[Any, Any], name: str, column: str, paths: Sequence[str] = ()
) -> MemorySource:
    """`{query: ids}` as a table with one row a query. The `column` is "ranked" or "grade"."""
    kept = {q: x for q, x in lists.items() if column == "ranked" or not is_list(x) or len(x)}
    columns = {"query": (queries := objects(kept)), column: list(kept.values())}
    table = MemorySource(columns, name, paths=paths, locate=lambda row: f"{name}[{queries[row]!r}]")
    table.remarks = _unjudged(name, len(lists) - len(kept))
    return table


def _unjudged(name: str, count: int) -> tuple[Note, ...]:
    message = f"in {name} with no judgement, and left out: {counted(count, *QUERIES)}"
    return (Note("queries_without_judgements", "info", message),) if count else ()


def objects(values: Collection[Any]) -> Array:
    """Values as a vector, even if they hold others."""
    return np.fromiter(values, object, len(values))


def is_list(cell: Any) -> bool:
    """Whether a value holds others."""
    return hasattr(cell, "__len__") and not isinstance(cell, str | bytes)


def is_records(given: Any) -> bool:
    """Whether this is a list of named tuples, as ir_measures and ir_datasets give."""
    return isinstance(given, list | tuple) and bool(given) and hasattr(given[0], "_fields")


def record_table(records: Sequence[Any], name: str, number: str) -> MemorySource:
    """Named tuples, dicts, or plain tuples of a query, an item and perhaps a number."""
    first = records[0]
    keyed = isinstance(first, Mapping)
    names = list(
        first if keyed else getattr(first, "_fields", ("query", "item", number)[: len(first)])
    )
    for row, record in enumerate(records):
        if not isinstance(record, Mapping if keyed else tuple | list) or len(record) != len(names):
            raise InputError(
                f"record {row} of {name} is {record!r:.60}; give each the fields {listing(names)}"
            )
    columns = (
        [[record.get(key) for record in records] for key in names]
        if keyed
        else zip(*records, strict=True)
    )
    return MemorySource(dict(zip(map(str, names), columns, strict=True)), name)


def nesting(value: Any) -> int:
    """How many mappings deep a value is: 2 for `{query: {item: number}}`."""
    if not isinstance(value, Mapping):
        return 0
    filled = (inner for inner in value.values() if not isinstance(inner, Mapping) or inner)
    return 1 + nesting(next(filled, {} if value else None))
