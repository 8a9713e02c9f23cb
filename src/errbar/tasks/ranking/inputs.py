"""The input of a ranking: a row for each query or for each item, or judgements kept apart."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from errbar.errors import InputError
from errbar.inputs.infer_columns import plain_name
from errbar.inputs.resolve import Input, Tables
from errbar.io.nested import held_fields
from errbar.io.options import checked_encoding
from errbar.io.paths import File, one_file
from errbar.io.text import decoded
from errbar.notes import Note
from errbar.options import Options, updated
from errbar.tasks.ranking.columns import RunColumns
from errbar.tasks.ranking.metrics.conventions import usual_conventions
from errbar.tasks.ranking.nested import is_list, is_records, nesting

_IDS = [set(RunColumns.names[option].split()) for option in ("query", "item")]


def open_ranking(data: Any, options: Options, open_table: Callable[[Any, Options], Input]) -> Input:
    """The input, given a way to open a table as any other task would."""
    for kind in ("pred", "proba", "logits"):
        if options.get(kind) is not None:
            raise InputError(
                f"ranking orders items by `score` or `rank`; pass `{kind}` as `score`, or lists of "
                "ids as `ranked`"
            )
    listed, options = options["ranked"] is not None, _with_qrels(options)
    usual = usual_conventions(qrels=options["qrels"] is not None)
    options = updated(options, {name: x for name, x in usual.items() if options.get(name) is None})
    several, long = isinstance(data, Tables), options["model"] is not None
    by_item = several and not long and options["query"] and options["item"] and not options["id"]
    if by_item and (options["unmatched"] == "drop" or options["replicate"] is not None):
        by_item, options = False, options | {"id": [options["query"], options["item"]]}
    if options["qrels"] is not None or by_item or (listed and (several or long)):
        from errbar.tasks.ranking.runs import open_runs

        return open_runs(data, options)
    if data is None and held_fields(options["score"]):
        raise InputError(
            "`score` has {item: score} for each query, but no names for the queries; pass "
            "{query: {item: score}}, with the judgements by query too"
        )
    lines = _Lines(options)
    if listed and data is None:
        options = updated(options, {x: lines.of(options.get(x)) for x in ("truth", "ranked")})
    given = lines.noted_in(open_table(data, options))
    request = given.request
    if request.truth is None:
        return given
    if "query" in request.columns and all(model.kind != "ranked" for model in request.models):
        from errbar.tasks.ranking.source import by_query

        return given._replace(source=by_query(given.source, request))
    numbers = (options["truth"], options["score"], options["rank"])
    joined = several or long or options["truth_file"] is not None
    plain = data is None and not options["ignore"] and all(map(_is_plain, numbers))
    if not listed and (joined or plain):
        return given
    from errbar.tasks.ranking.list_rows import with_lists

    return with_lists(given)


def _with_qrels(options: Options) -> Options:
    """The options, with judgements that name their own queries moved to `qrels`."""
    truth, listed = options["truth"], options["ranked"] is not None
    if options["qrels"] is not None:
        return options
    if listed and options["truth_file"] is not None:
        return options | {"qrels": options["truth_file"], "truth_file": None}
    if isinstance(truth, Iterator):
        truth = list(truth)
    by_query = nesting(truth) == 2 or (listed and isinstance(truth, Mapping))
    if nesting(truth) == 1 and nesting(options["score"]) == 2:
        if not all(map(is_list, truth.values())):
            raise InputError("judgements give each item a grade; pass {query: {item: grade}}")
        by_query = True
    names = {plain_name(str(name)) for name in getattr(truth, "columns", ())}
    if by_query or is_records(truth) or all(names & ids for ids in _IDS):
        return options | {"qrels": truth, "truth": None}
    return options if truth is options["truth"] else options | {"truth": truth}


class _Lines:
    """Reads the files that have one list of ids a line, or are a JSON array of lists."""

    def __init__(self, options: Options) -> None:
        self._options, self._files, self._notes = options, list[File](), list[Note]()

    def of(self, given: Any) -> Any:
        """What an option was given, with the lists in place of such a file's path."""
        if isinstance(given, Mapping):
            return {model: self.of(path) for model, path in given.items()}
        if not isinstance(given, str | os.PathLike) or os.fspath(given).lower().endswith(".npy"):
            return given
        from errbar.inputs.value_files import USUAL_NAMES, header_note
        from errbar.io.json_files import load_json

        self._files.append(file := one_file(given))
        text = decoded(file, checked_encoding(self._options["encoding"]))
        rows = [line.strip() or "[]" for line in re.split(r"\r\n?|\n", text.rstrip())]
        if file.name.lower().endswith(".json") and (len(rows) == 1 or rows[0][-1] in "[,"):
            return load_json(text, file.name, 1)
        names = USUAL_NAMES | {"ranked", "relevant"}
        if (header := self._options["header"]) is None and (header := plain_name(rows[0]) in names):
            self._notes.append(header_note(file, rows[0]))
        return rows[1:] if header else rows

    def noted_in(self, given: Input) -> Input:
        """An input that knows of the files."""
        if not self._files:
            return given
        from errbar.inputs.value_files import doubts

        given.source.name = ", ".join(file.name for file in self._files)
        given.source.paths = [*given.source.paths, *(file.path for file in self._files)]
        message = f"paired the lines of {given.source.name} by position"
        paired = Note("paired_by_position", "info", message)
        doubted = doubts({str(k): file for k, file in enumerate(self._files)}, self._options)
        return given._replace(notes=(*given.notes, *self._notes, paired, *doubted))


def _is_plain(given: Any) -> bool:
    """Whether numbers surely need no reading as lists, which spares a small call its cost."""
    if isinstance(given, np.ndarray):
        return given.dtype != object
    if isinstance(given, list | tuple) and given and all(type(row) is list for row in given):
        even = len(set(map(len, given))) == 1 and len(given[0]) > 1
        return even and not isinstance(given[0][0], str)
    return given is None or isinstance(given, os.PathLike) or hasattr(given, "detach")
