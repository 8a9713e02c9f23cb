"""From `data` and the words to a source and a request."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from errbar.api.request import Arrays, build_request
from errbar.api.words import Words
from errbar.errors import InputError, listing, quote, suggestion
from errbar.inputs.memory import MemorySource, table_columns
from errbar.inputs.request import Field, Request
from errbar.inputs.source import Source
from errbar.notes import Note
from errbar.readers.tables import FileOptions, open_table


@dataclass(frozen=True)
class Input:
    """What to read, what it was said to mean, and anything that was assumed on the way."""

    source: Source
    request: Request
    notes: tuple[Note, ...] = ()


class Columns:
    """Resolves names against a source's columns."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.from_file = source.from_file

    def field(self, word: str, given: Any) -> Field:
        """The columns that a name, or a list of names, stands for."""
        names = given if isinstance(given, list | tuple) else [given]
        if isinstance(given, str) and given not in self._source.columns:
            names = [name.strip() for name in given.split(",")]
        keys = tuple(self._find(word, name) for name in names)
        return Field(keys, keys)

    def slicings(self, given: Any) -> tuple[tuple[str, ...], ...]:
        """A name, or a list in which each name slices and each tuple of names crosses."""
        each = given if isinstance(given, list) else [given]
        return tuple(self.field("by", names).keys for names in each)

    def _find(self, word: str, name: Any) -> str:
        if not isinstance(name, str | int):
            raise InputError(
                f"with a table, `{word}` names its columns; pass names, or only arrays"
            )
        if str(name) in (columns := self._source.columns):
            return str(name)
        hint = suggestion(str(name), columns) or f"; it has {listing(columns, 30)}"
        raise InputError(f"{self._source.name} has no column {quote(name)} for `{word}`{hint}")


def open_data(data: Any, words: Words) -> Source:
    """A path, a list of paths to parts of one table, or a table in memory."""
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return open_table(
            paths, FileOptions(words.separator, words.decimal, words.encoding, words.sheet)
        )
    if (columns := table_columns(data)) is None:
        raise InputError(
            f"cannot read a {type(data).__name__} as a table; pass a path, a data frame or a dict "
            "of columns, or pass arrays by keyword, as in `truth`"
        )
    return MemorySource(columns, "the table")


def resolve(data: Any, words: Words) -> Input:
    """The input of one table, or of arrays if there is no `data`."""
    if data is None:
        arrays = Arrays()
        request = build_request(words, arrays)
        return Input(arrays.source(), request)
    source = open_data(data, words)
    return Input(source, build_request(words, Columns(source)))


def resolve_several(tables: Mapping[str, Any], words: Words) -> Input:
    """The input of one table for each named model, joined by `id` or else row by row."""
    raise NotImplementedError
