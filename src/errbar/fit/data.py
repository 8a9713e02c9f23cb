"""Reading the rows that a model is fitted to or applied to, from a table or a LIBSVM file."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.data.labels import Labels
from errbar.data.request import Field, Request
from errbar.data.rows import require
from errbar.data.source import Batch, Column, Places, Source
from errbar.data.validation import Table
from errbar.errors import InputError, counted, listing, quote
from errbar.files import PathLike
from errbar.fit.features import Features
from errbar.fit.libsvm import LibsvmSource, is_libsvm, read_libsvm
from errbar.fit.times import reading_notes, seconds, time_columns
from errbar.inputs.columns import Columns
from errbar.inputs.resolve import open_data
from errbar.io.options import checked_encoding
from errbar.io.paths import part_files
from errbar.notes import Note
from errbar.options import Options

_MOST_NAMED = 8


@dataclass(frozen=True)
class FeatureColumns:
    """The columns that a model reads. With `libsvm`, its numbers are named by their indices.

    `times` gives the format of each of the `numbers` that is a timestamp or a duration.
    """

    truth: Column
    numbers: tuple[str, ...]
    categories: tuple[str, ...]
    libsvm: bool = False
    times: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Data:
    """Features, and other columns as numbers or `Labels`. `rows` are positions in the file."""

    name: str
    features: Features
    columns: Mapping[Column, Any]
    rows: Array
    locate: Callable[[int], str]
    dropped: int
    notes: tuple[Note, ...]


def open_rows(paths: Sequence[PathLike], options: Options) -> Source:
    """A table or LIBSVM files, told apart by their content."""
    encoding = checked_encoding(options["encoding"])
    files = part_files(paths)
    if is_libsvm(files[0], encoding):
        return read_libsvm(files, encoding)
    return open_data(files, options)


def read_data(
    source: Source,
    layout: FeatureColumns,
    options: Options,
    required: Sequence[Column] = (),
    optional: Sequence[Column] = (),
    weight: str | None = None,
    *,
    impute: bool,
) -> Data:
    """The features and some other columns, in the rows where all but the `optional` have values.

    To `impute`, the features keep their gaps, and a row that lacks a `required` value is dropped.
    """
    if layout.libsvm != isinstance(source, LibsvmSource):
        kind = "a LIBSVM file" if layout.libsvm else "a table"
        raise InputError(
            f"the model is fitted to {kind}, but {source.name} is not one; pass {kind}"
        )
    numbers = [] if layout.libsvm else [Column(name, "number") for name in layout.numbers]
    categories = [Column(name, "label") for name in layout.categories]
    inputs = [*numbers, *categories]
    needed = [*required, *inputs]
    own = _own_names(source, [*needed, *optional])
    weights = {"weight": own[Column(weight, "number")].name} if weight else {}
    request = replace(Request.of_truth(None, options), columns=weights)
    request = request.with_settings(missing="drop") if impute else request
    times = {own[Column(name, "number")]: spelling for name, spelling in layout.times.items()}
    tables, rows, tallies, places = [], [], Counter[str](), Places()
    for batch in _batches(source, list(dict.fromkeys(own.values())), times):
        table = Table(batch, request)
        if request.settings["missing"] == "error":
            _refuse_gaps(table, [own[column] for column in inputs])
        table.clear_missing([own[column] for column in (required if impute else needed)])
        for column in (own[column] for column in needed if column.reading == "number"):
            _require_finite(table.numbers[column.name], column.name, table.locate)
        rows.append(tallies["read"] + (np.arange(table.size) if table.kept is None else table.kept))
        tallies += table.tallies
        if table.size:
            tables.append(table)
            places.add(table.size, table.locate)
    if not tables:
        raise InputError(f"{source.name} has no rows left once those that lack a value are dropped")
    kept = np.concatenate(rows)
    notes = [*source.notes, *_dropped(tallies, source.name, required if impute else ())]
    if any(note.code == "durations" for note in notes):
        plain = [own[x].name for x in numbers if x.name not in layout.times]
        for name in time_columns(source, plain, None)[0]:
            raise InputError(
                f"column {quote(name)} holds durations, but the model was fitted to numbers, whose "
                "unit it does not know; write them as numbers in that unit"
            )
    if isinstance(source, LibsvmSource):
        features = Features(source.matrix[kept], tuple(source.features.columns), {})
    else:
        matrices = {column.name: _whole(tables, own[column], None) for column in numbers}
        labels = {column.name: _whole(tables, own[column], None) for column in categories}
        features = Features(*_side_by_side(matrices, len(kept)), labels)
        notes += reading_notes(layout.times, matrices, source.name)
        notes += _imputed(matrices | labels, source.name) if impute else []
    columns = {x: _whole(tables, own[x], x.name) for x in (*required, *optional)}
    dropped = tallies["read"] - len(kept)
    return Data(source.name, features, columns, kept, places, dropped, tuple(notes))


def _batches(
    source: Source, wanted: Sequence[Column], times: Mapping[Column, str]
) -> Iterator[Batch]:
    """The source's batches, with the columns of times as seconds."""
    asked = dict.fromkeys(Column(x.name, "text") if x in times else x for x in wanted)
    for batch in source.batches(list(asked)):
        columns = {
            x: seconds(batch, x.name, times[x]) if x in times else batch.columns[x] for x in wanted
        }
        yield replace(batch, columns=columns)


def _gaps(values: Array | Labels) -> Array:
    """The rows that lack a value, or some of a list of them."""
    if isinstance(values, Labels):
        return np.flatnonzero([] if (missing := values.missing()) is None else missing)
    return np.flatnonzero(np.isnan(values).reshape(len(values), -1).any(axis=1))


def _refuse_gaps(table: Table, features: Sequence[Column]) -> None:
    for column in features:
        values = table.numbers[column.name] if column.reading == "number" else table.labels[column]
        if len(rows := _gaps(values)):
            raise InputError(
                f"{column} has no value (null or NaN) at {table.locate(int(rows[0]))}; fill it in, "
                "or pass `missing` impute to use such rows or `missing` drop to leave them out"
            )


def _own_names(source: Source, columns: Sequence[Column]) -> dict[Column, Column]:
    """Each column as this source spells it, which may differ in case and spacing."""
    finder, own = Columns(source), {}
    exact = set(source.columns)
    for column in columns:
        name = column.name
        if name not in exact and not set(name) & set("*?") and finder.has("features", [name]):
            name = finder.field("features", [name]).keys[0]
        own[column] = Column(name, column.reading)
    if absent := [column.name for column in own.values() if column.name not in exact]:
        raise InputError(
            f"{source.name} has no column {listing(dict.fromkeys(absent))}, which the model "
            f"needs; it has {listing(source.columns, 30)}"
        )
    return own


def _require_finite(values: Array, name: str, locate: Callable[[int], str]) -> None:
    complaint = "but a fit needs finite numbers; correct it, or leave it empty"
    require(~np.isinf(values), f"column {quote(name)}", values, locate, complaint)


def _whole(tables: Sequence[Table], column: Column, lone: str | None) -> Any:
    """One column of every batch. If it is named as `lone`, it may not hold lists."""
    if column.reading != "number":
        return Labels.joined([table.labels[column] for table in tables])
    if lone is not None:
        return np.concatenate([x.vector(Field((column.name,), None), lone) for x in tables])
    parts = [table.numbers[column.name] for table in tables]
    if len({part.shape[1:] for part in parts}) > 1:
        raise InputError(f"the lists in column {quote(column.name)} differ in length; pad them")
    return np.concatenate(parts, dtype=np.float64)


def _side_by_side(columns: Mapping[str, Array], rows: int) -> tuple[Array, tuple[str, ...]]:
    """One matrix, in which a column of lists gives one feature for each place in them."""
    names: list[str] = []
    for name, values in columns.items():
        names += [name] if values.ndim == 1 else [f"{name}[{k}]" for k in range(values.shape[1])]
    return np.column_stack([np.empty((rows, 0)), *columns.values()]), tuple(names)


def _dropped(tallies: Counter[str], name: str, unimputable: Sequence[Column]) -> Iterator[Note]:
    if count := tallies["missing"]:
        message = f"dropped {counted(count, 'row')} of {name} with a missing value"
        if names := " or ".join(quote(column.name) for column in unimputable):
            message += f" in {names}, since only features are imputed"
        yield Note("rows_dropped", "warning" if names else "info", message)
    if count := tallies["weightless"]:
        yield Note("zero_weight", "info", f"left out {counted(count, 'row')} of {name} of weight 0")


def _imputed(columns: Mapping[str, Array | Labels], name: str) -> list[Note]:
    gaps = {column: rows for column, values in columns.items() if len(rows := _gaps(values))}
    if not gaps:
        return []
    counts = Counter({column: len(rows) for column, rows in gaps.items()})
    each = [f"{count:,} in {quote(column)}" for column, count in counts.most_common(_MOST_NAMED)]
    message = (
        f"imputed {counted(counts.total(), 'value')} in "
        f"{counted(len(np.unique(np.concatenate([*gaps.values()]))), 'row')} of {name}: "
        f"{', '.join(each)}{', ...' * (len(gaps) > _MOST_NAMED)}"
    )
    return [Note("imputed", "info", message)]
