"""One run or one set of judgements, however it is held, and which of its columns is which."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from errbar.data.source import Source
from errbar.errors import InputError, listing
from errbar.inputs.columns import Columns
from errbar.inputs.infer_columns import as_flags, plain_name
from errbar.inputs.tables import is_paths, open_data
from errbar.io.options import checked_encoding
from errbar.io.paths import part_files
from errbar.io.text import TextFile, opening
from errbar.notes import Note
from errbar.options import Options
from errbar.tasks.ranking.columns import RunColumns
from errbar.tasks.ranking.entries import Entries, ListEntries, item_column
from errbar.tasks.ranking.list_rows import separator_of
from errbar.tasks.ranking.metrics.conventions import RANKED_LISTS
from errbar.tasks.ranking.nested import (
    is_list,
    list_table,
    nested_json,
    nested_table,
    nesting,
    record_table,
)
from errbar.tasks.ranking.trec import QRELS, RUN, TrecFile, TrecFormat, header_line, layout

_USUAL = RunColumns()
_TABLE_NAME = re.compile(
    r"\.(csv|parquet|pq|arrow|feather|ipc|(nd)?jsonl?|xlsx|npz)(\.\w+)?$", re.IGNORECASE
)
_NEVER_GRADES = re.compile(r"time|date|^(iteration|q0|query|)$")


class RankingTable:
    """A table, or a TREC file or a dict as one.

    For a run, `kind` is the option that gave it and `column` what that named. Once its entries are
    made, `kind` is what it was found to hold.
    """

    def __init__(
        self,
        given: Any,
        trec: TrecFormat,
        name: str,
        options: Options,
        kind: str | None = None,
        column: Any = None,
    ) -> None:
        self._trec, self._name, self._options, self._column = trec, name, options, column
        # A function's second argument is `score`, whatever the run holds.
        self.kind = None if kind == "score" and column is None else kind
        self._notes: list[Note] = []
        # Whether its columns are ours, so that the caller's names are another's.
        self._fixed = True
        self.source = self._open(list(given) if isinstance(given, Iterator) else given)

    def _open(self, given: Any) -> Source:
        options, paths = self._options, given if isinstance(given, list | tuple) else [given]
        if isinstance(given, Mapping) and (source := self._by_query(given, self._name, ())):
            return source
        if is_paths(paths):
            given = part_files(paths)  # Once, since a pipe can be read only once.
            encoding, first = checked_encoding(options["encoding"]), given[0]
            start = opening(first, encoding)
            nested = nested_json(given, start, encoding)
            if nested and (source := self._by_query(nested, first.name, [first.path])):
                return source
            plain = not (_TABLE_NAME.search(first.name) or start.startswith(("{", "PAR1")))
            header = header_line(start, self._id_names("query"), self._id_names("item"))
            # Columns that are named by their numbers are a table's.
            numbered = options["header"] is False and str(options["query"]).isdecimal()
            if plain and not header and not (self._trec is RUN and (numbered or options["header"])):
                trec = layout(start, self._trec, self.kind, first.name)
                if self.kind not in (None, trec.number):
                    raise InputError(
                        f"a TREC run is ordered by its scores; leave out `{self.kind}`"
                    )
                return TrecFile([TextFile(part, encoding) for part in given], trec)
            if plain and header and not re.search(r"[\t,;|]", header):
                options = options | {"separator": options["separator"] or " "}
        elif paths is given and given and is_list(given[0]):
            given = record_table(given, self._name, self.kind or str(self._trec.number))
        self._fixed = False
        return open_data(given, options)

    def _by_query(self, given: Mapping[Any, Any], name: str, paths: Any) -> Source | None:
        """The table of a dict with a key for each query. None if it has one for each column."""
        is_dicts = nesting(given) > 1 or not given
        names = set(map(plain_name, self._id_names("query")))
        if not is_dicts and any(isinstance(x, str) and plain_name(x) in names for x in given):
            return None
        if self._trec is QRELS and not all(isinstance(x, Mapping) for x in given.values()):
            return list_table(given, name, "grade", paths)
        if self._trec is RUN and (self.kind == "ranked" or not is_dicts):
            named = self._column is not None and self.kind != "ranked"
            return None if named else list_table(given, name, "ranked", paths)
        return nested_table(given, name, str(self._trec.number), paths)

    def _id_names(self, option: str) -> list[str]:
        usual = f"{_USUAL.names[option]} {_USUAL.fallbacks.get(option, '')}".split()
        return [*usual, str(self._said(option) or option)]

    def _said(self, option: str) -> Any:
        said = self._options.get(option)
        return self._options["id"] if option == "query" and said is None else said

    def run(self, key: str) -> Entries:
        """Its entries as a run, with their numbers under a key."""
        if self._fixed:
            name = self.source.columns[-1]
            self.kind = self.kind or name
        else:
            found = (x for x in RANKED_LISTS.kinds if _USUAL.candidates(self.source, x))
            self.kind = self.kind or next(found, "score")
            name = self.column(self.kind, self._column)
        if self.kind != "ranked":
            return self._entries({key: name})
        separator, notes = separator_of(self.source, [name])
        self._notes += notes
        return self._list_entries({key: name}, separator)

    def judgements(self, said: Any, lists: ListEntries | None) -> Entries:
        """Its entries as judgements, given what `truth` named and any run of ranked lists."""
        source, separator = self.source, lists.separator if lists else ""
        if self._fixed and self._trec is QRELS:
            grades = {"grade": "grade" if "grade" in source.columns else None}
            if "item" not in source.columns:
                return self._list_entries(grades, separator)
        elif lists and (self._trec is RUN or not self._has("item")):
            return self._list_entries({"grade": self.column("truth", said)}, separator)
        else:
            graded = said is not None or self._has("truth")
            name = self.column("truth", said) if graded else None
            grades = {"grade": None if name == self.column("item", self._said("item")) else name}
        entries = self._entries(grades)
        if grades["grade"] is None:
            entries.notes = [*entries.notes, self._without_grades({entries.query, entries.item})]
        return entries

    def _without_grades(self, ids: Iterable[str | None]) -> Note:
        """A warning, if a column that no option names could hold the grades."""
        message = f"{self.source.name} has no column of grades, so each of its pairs has grade 1"
        used = repr([*ids, *map(self._options.get, ("by", "weight", "cluster", "average_over"))])
        others = [
            name
            for name in self.source.columns
            if repr(name) not in used and not _NEVER_GRADES.search(plain_name(name))
        ]
        if not others:
            return Note("assumed_grades", "info", message)
        remedy = f"; if they are in {listing(others)}, pass that as `truth`"
        return Note("unused_grades", "warning", message + remedy)

    def _entries(self, numbers: Mapping[str, str | None]) -> Entries:
        query, item = (
            x if self._fixed else self.column(x, self._said(x)) for x in ("query", "item")
        )
        return Entries(self.source, query, item, numbers, notes=self._notes)

    def _list_entries(self, numbers: Mapping[str, str | None], separator: str) -> Entries:
        query = self.column("query", self._said("query")) if self._has("query") else None
        ignore = self._options["ignore"]
        return ListEntries(
            self.source, query, None, numbers, notes=self._notes, separator=separator, ignore=ignore
        )

    def _has(self, option: str) -> bool:
        said = self._said(option)
        named = said is not None and Columns(self.source).has(option, said)
        return named or bool(_USUAL.candidates(self.source, option))

    def column(self, option: str, said: Any) -> str:
        """The named column or, for ids that another table calls otherwise, the usual one."""
        source, columns = self.source, Columns(self.source)
        usual = _USUAL.candidates(source, option)
        if said is not None and (
            columns.has(option, said) or not usual or option not in ("query", "item")
        ):
            return item_column(columns.field(option, said))
        if len(usual) != 1:
            raise InputError(
                f"cannot tell which of the columns of {source.name} ({listing(source.columns)}) is "
                f"`{option}`; name it"
            )
        if _USUAL.matching(source, option) != usual:
            message = f"going by the columns' names, assumed {as_flags({option: usual[0]})}"
            self._notes.append(Note("assumed_columns", "info", message))
        return usual[0]
