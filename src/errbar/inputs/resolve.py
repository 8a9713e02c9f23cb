"""From `data` and the options to a source and a request."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from errbar.data.columns import frames, table_columns
from errbar.data.memory import check_indexes
from errbar.data.periods import CALENDAR
from errbar.data.request import Request
from errbar.data.source import Column, Source
from errbar.errors import InputError
from errbar.inputs.arrays import Arrays
from errbar.inputs.columns import Columns
from errbar.inputs.derived import Derived, joint, with_joint_arrays, with_joint_columns
from errbar.inputs.infer_columns import as_flags
from errbar.inputs.request import baseline_first, build_request, predictions
from errbar.inputs.tables import is_paths
from errbar.inputs.tables import open_data as open_data
from errbar.io.paths import part_files
from errbar.notes import Note
from errbar.options import KINDS, SINGLE_COLUMNS, Options, updated

# Finds the columns that the options leave unnamed, in a table and in the table of its truths.
InferColumns: TypeAlias = Callable[[Options, Source, Source], Mapping[str, Any]]


class Input(NamedTuple):
    """What to read, what it was said to mean, and anything that was assumed on the way."""

    source: Source
    request: Request
    notes: tuple[Note, ...] = ()


class Tables(dict[str, Any]):
    """One table for each model, by the model's name."""

    @classmethod
    def among(cls, data: Any) -> "Tables | None":
        """The tables, if `data` holds one for each model."""
        if isinstance(data, Mapping):
            tables = (is_paths([x]) or table_columns(x) is not None for x in data.values())
            return cls({str(name): x for name, x in data.items()}) if data and all(tables) else None
        if not isinstance(data, list | tuple) or len(data) < 2:
            return None
        if is_paths(data):
            for names in ([Path(path).stem for path in data], [os.fspath(path) for path in data]):
                if len(set(names)) == len(data):
                    return cls(zip(names, data, strict=True))
        others = (
            ["candidate"] if len(data) == 2 else [f"candidate {k}" for k in range(1, len(data))]
        )
        return cls(zip(["baseline", *others], data, strict=True))


def resolve(data: Any, options: Options, infer: InferColumns) -> Input:
    """The input of a table, of `Tables` joined by `id` or row by row, or with no data of arrays."""
    if data is None and options["model"] is not None:
        data, options = _as_table(options)
    source, request, notes = _arrays(options) if data is None else _tables(data, options, infer)
    if options["baseline"] is not None:
        models = {model.name: model for model in request.models}
        ordered = map(models.__getitem__, baseline_first(list(models), options))
        request = replace(request, models=tuple(ordered))
    if "replicate" in request.columns:
        source, request = _replicated(source, request)
    return Input(source, request, notes)


def _arrays(options: Options) -> Input:
    if options["truth_file"] is not None:
        raise InputError("`truth_file` is joined to a table of predictions; pass one first")
    request = build_request(with_joint_arrays(options), arrays := Arrays(options))
    named = updated(options, {"time": request.columns.get("time"), "cut": request.cuts})
    return Input(with_times(arrays.source(), named), request)


def with_times(table: Source, options: Options) -> Source:
    """A table whose dates are seconds, in any columns that it has for `time` or a calendar cut."""
    cuts = options["cut"] if isinstance(options["cut"], Mapping) else {}
    named = [("time", options["time"])] * (options["time"] is not None)
    named += [("cut", name) for name, unit in cuts.items() if str(unit).lower() in CALENDAR]
    if not named:
        return table
    from errbar.inputs.times import with_seconds

    columns = Columns(table)
    found = ((option, columns.field(option, x)) for option, x in named if columns.has(option, x))
    return with_seconds(table, {field.keys[0]: option == "cut" for option, field in found})


def _as_table(options: Options) -> tuple[Source, Options]:
    """Arrays as the columns of a table, and the options that name them there."""
    arrays, options = Arrays(options), with_joint_arrays(options)
    names: dict[str, Any] = {
        option: list(arrays.field(option, given).keys)
        for option in ("truth", "model", *KINDS, *SINGLE_COLUMNS)
        if (given := options.get(option)) is not None
    }
    names["by"] = None if options["by"] is None else list(arrays.slicings(options["by"]))
    return arrays.source(), updated(options, names)


def _tables(data: Any, options: Options, infer: InferColumns) -> Input:
    data, long = as_one_table(data, options), options["model"] is not None
    models = tuple(data) if isinstance(data, Tables) else ()
    whole, where = updated(options, {"where": None}), None
    sources = [open_data(data[name], whole, f"the table of {name}") for name in models]
    truths, notes = None, list[Note]()
    if options["truth_file"] is not None:
        named = next(iter(predictions(options).values()), None)
        sources = sources or [_opened_to_pair(data, named, whole, "the table", notes)]
        given = options["truth_file"]
        truths = _opened_to_pair(given, options["truth"], whole, "the table of truths", notes)
        for table in (data.values() if models else [data]) if options["id"] is None else ():
            notes += check_indexes({"data": _if_pandas(table), "truth_file": _if_pandas(given)})
    sources = sources or [open_data(data, whole)]
    if assumed := _assumed(options, sources[0], truths, infer):
        message = f"going by the columns' names, assumed {as_flags(assumed)}"
        options = updated(options, assumed)
        notes.append(Note("assumed_columns", "info", message))
    if long and options["id"] is None and None not in (options["query"], options["item"]):
        options = updated(options, {"id": [options["query"], options["item"]]})
    every = [*sources, *filter(None, [truths])]
    if options["where"] is not None:
        from errbar.inputs.where import before_join

        every, where = before_join(every, options)
    every, options = with_joint_columns([with_times(x, options) for x in every], options)
    sources, truths = every[: len(sources)], truths and every[-1]
    if models or truths or options["model"] is not None:
        from errbar.inputs.joined import join

        source, request, more = join(sources, models, truths, options, where)
        return Input(source, request, (*notes, *more))
    request = build_request(options, columns := Columns(sources[0], options["classes"]))
    return Input(sources[0], request, (*notes, *columns.notes))


def _if_pandas(table: Any) -> Any:
    return table if frames().is_pandas_dataframe(table) else None


def _opened_to_pair(
    data: Any, named: Any, options: Options, name: str, notes: list[Note]
) -> Source:
    """A file of one column that is not asked for by name is one of values, and needs no header."""
    if not is_paths([data]) or named not in (None, 0, "0"):
        return open_data(data, options, name)
    files = part_files([data])  # Once, since a pipe can be read only once.
    table = open_data(data if files[1:] else files, options)
    if len(table.columns) == 1:
        from errbar.inputs.value_files import open_values

        table, assumed = open_values(files, options)
        notes += assumed
    return table


def as_one_table(data: Any, options: Options) -> Any:
    """With `model`, several files are the parts of one long table."""
    if options["model"] is None or not isinstance(data, Tables):
        return data
    if not is_paths(paths := list(data.values())):
        raise InputError("`model` names a column of one long table; stack the tables first")
    return paths


def _assumed(
    options: Options, table: Source, truths: Source | None, infer: InferColumns
) -> dict[str, Any]:
    """The columns that the options leave unnamed. Beside a `truth_file`, a lone one is meant."""
    lone: dict[str, Any] = {}
    if truths and options["truth"] is None and len(truths.columns) == 1:
        lone["truth"] = truths.columns[0]
    if predictions(options):
        return lone
    try:
        return {**lone, **infer(updated(options, lone), table, truths or table)}
    except InputError:
        if not (lone and len(table.columns) == 1):
            raise
        return lone | {"pred": table.columns[0]}


def _replicated(source: Source, request: Request) -> tuple[Source, Request]:
    """Runs are paired by their items. A query is an item, and has a list of its own in each run."""
    columns = dict(request.columns)
    if query := columns.get("query"):
        name = f"{query},{columns['replicate']}"
        source = Derived(source, {Column(name, "text"): joint([query, columns["replicate"]])})
        columns |= {"query": name, "id": query}
    if "id" not in columns:
        raise InputError("`replicate` needs `id`, which says what item a row is in every run")
    return source, replace(request, columns=columns)
