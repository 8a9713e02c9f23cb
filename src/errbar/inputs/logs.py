"""What a harness's logs say for themselves: their models, items and scores."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from errbar.data.source import Column, Source
from errbar.errors import InputError, listing, quote
from errbar.inputs.columns import Columns
from errbar.inputs.infer_columns import as_flags
from errbar.inputs.request import predictions
from errbar.inputs.resolve import Tables
from errbar.inputs.tables import is_paths, open_data
from errbar.io.paths import File, part_files
from errbar.io.tables import open_table
from errbar.notes import Note
from errbar.options import Options, updated

if TYPE_CHECKING:
    from errbar.io.source import TableSource

_SUFFIXES = {".eval", ".json", ".jsonl"}
# Rows of one item that differ in any of these are not repeated samples of it.
_REMEDIES = {
    "model": "to hold them against each other, use compare or leaderboard",
    "task": "add task to `id`",
    "filter": "choose one, as in --where \"filter = '{}'\"",
    "doc_hash": "these are different items, so evaluate their files apart",
}


def with_logs(data: Any, options: Options, paired: bool) -> tuple[Any, Options, Sequence[Note]]:
    """Logs opened, one table for each model, and the options that they imply. Else as given."""
    if data is None or any(options.get(x) is not None for x in ("truth", "qrels", "query")):
        return data, options, ()
    if predictions(options).keys() - {"value"} or not (logs := _opened(data, options)):
        return data, options, ()
    every = [log for group in logs.values() for log in group]
    if paired and not isinstance(data, Mapping) and every[1:] and options.get("model") is None:
        logs = _by_model(every)
    assumed = _implied(every, options)
    options = updated(options, assumed)
    tables = {name: group[0].followed_by(group[1:]) for name, group in logs.items()}
    for table in tables.values():
        _refuse_false_repeats(open_data(table, options), options)
    message = f"going by the logs' format, assumed {as_flags(assumed)}"
    notes = [Note("assumed_columns", "info", message)] * bool(assumed)
    return Tables(tables) if len(tables) > 1 else tables.popitem()[1], options, notes


def _opened(data: Any, options: Options) -> "dict[str, list[TableSource]] | None":
    """Each file as a table, under the name that it was given, if they are all logs."""
    logs: dict[str, list[Any]] = {}
    for name, given in data.items() if isinstance(data, Mapping) else [("", data)]:
        paths = given if isinstance(given, list | tuple) else [given]
        if not is_paths(paths) or any(map(_is_pipe, paths)):
            return None
        for file in part_files(paths):
            named = not _SUFFIXES.isdisjoint(Path(file.name.lower()).suffixes)
            if not named or not _is_log(log := open_table([file], options)):
                return None
            logs.setdefault(str(name), []).append(log)
    return logs


def _is_pipe(path: Any) -> bool:
    """A pipe can be read only once, and that is for whatever opens the table."""
    if isinstance(path, File):
        return False
    exists, stays = os.path.exists(path), os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH110, PTH112, PTH113
    return path == "-" or (exists and not stays)


def _is_log(table: Any) -> bool:
    from errbar.io.logs import id_column

    return any(map(id_column, getattr(table, "parts", ())))


def _first(log: Source, name: str) -> Any:
    if name not in log.columns:
        return None
    return log.head([column := Column(name, "text")]).read(column).to_numpy()[0]


def _by_model(logs: "Sequence[TableSource]") -> "dict[str, list[TableSource]]":
    """A model's tasks are parts of its table. If a model ran one twice, each file stands alone."""
    runs = [(_first(log, "model"), _first(log, "task")) for log in logs]
    names = [model for model, _ in runs]
    if None in names or len(set(runs)) < len(runs) or len(set(names)) == 1:
        names = list(Tables.among([log.name for log in logs]) or ())
    grouped: dict[str, list[TableSource]] = {}
    for name, log in zip(names, logs, strict=True):
        grouped.setdefault(name, []).append(log)
    return grouped


def _implied(logs: "Sequence[TableSource]", options: Options) -> dict[str, Any]:
    from errbar.io.logs import id_column, score_columns

    assumed: dict[str, Any] = {}
    if not predictions(options):
        scorers = list(dict.fromkeys(x for log in logs for x in score_columns(log.parts[0])))
        if len(scorers) != 1:
            raise InputError(
                f"name the score to use in {logs[0].name} with `value`; there are "
                f"{listing(scorers, 30) or 'none'}"
            )
        assumed["value"] = scorers[0]
    if options["id"] is None:
        tasks, id = {_first(log, "task") for log in logs}, id_column(logs[0].parts[0])
        assumed["id"] = ["task", id] if len(tasks) > 1 else id
    return assumed


def _refuse_false_repeats(table: Source, options: Options) -> None:
    """Rows that share an id count as samples of one item, so they must be that."""
    import polars as pl

    from errbar.io.whole_table import read_whole

    finder, given = Columns(table), [(x, options.get(x)) for x in ("id", "model", "replicate")]
    keys = [key for x, named in given if named is not None for key in finder.field(x, named).keys]
    others = [name for name in _REMEDIES if name in table.columns and name not in keys]
    rows = pl.DataFrame(read_whole(table, [*keys, *others], "text")[0]).cast(pl.String)
    item = pl.struct(*dict.fromkeys(keys))
    for name in others:
        firsts = rows.select(pl.col(name).first().over(item)).to_series()
        for row in rows[name].ne_missing(firsts).arg_true().head(1):
            raise InputError(
                f"{table.name} holds the item {quote(rows[keys[0]][row])} once for each {name}, "
                f"such as {listing([firsts[row], rows[name][row]])}, and those are not "
                f"repeated samples; {_REMEDIES[name].format(firsts[row])}"
            )
    once = "doc_id" in keys and "filter" not in table.columns
    if once and rows.n_unique(item) * len(table.paths) < len(rows):
        raise InputError(
            f"{table.name} holds some items several times, as older versions of the harness wrote "
            "one for each filter without naming it; keep the lines of one filter"
        )
