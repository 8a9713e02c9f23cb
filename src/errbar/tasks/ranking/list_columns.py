"""Columns that hold a list a row, laid end to end: ids in order, judgements, or numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, NoReturn

import numpy as np
import polars as pl

from errbar.arrays import Array
from errbar.data.columns import adapt, is_missing, is_pandas, to_numbers
from errbar.data.labels import parse_id
from errbar.data.source import Batch, Column, among
from errbar.errors import InputError, listing, quote
from errbar.inputs.infer_columns import plain_name
from errbar.io.dialects.text_column import as_ids
from errbar.io.ids import in_one_type, read_ids
from errbar.tasks.ranking.columns import RankingColumns
from errbar.tasks.ranking.list_text import UNORDERED, has_brackets, separator_in, split_cells
from errbar.tasks.ranking.nested import is_list, objects
from errbar.tasks.ranking.pairs import repeats

_ID_FIELDS = {*RankingColumns.names["item"].split(), "id", "key"}
_GRADE_FIELDS = {*RankingColumns.names["truth"].split(), "rating", "value"}
_TEXT = str, bytes
_TRUTH_VALUES = {"true": "1", "True": "1", "false": "0", "False": "0"}


class Flat(NamedTuple):
    """The `values` of all the lists, each with its row and any grade. `absent` rows have no list.

    Values and grades are Polars series or NumPy arrays.
    """

    rows: Array
    values: Any
    absent: Array
    grades: Any = None

    def only(self, kept: Array) -> "Flat":
        """Some of the values, if there are no grades."""
        return Flat(self.rows[kept], self.values[kept], self.absent)


def raw_columns(names: Sequence[str]) -> list[Column]:
    """How to read one column of lists, or several of one id each."""
    return [Column(name, "text" if names[1:] else "raw") for name in names]


def first_length(batch: Batch, column: Column) -> int:
    """About how long a column's first list is. 0 if it holds no lists, or is a plain matrix."""
    given = batch.columns[column]
    if hasattr(given, "indptr"):
        return int(given.shape[1])
    if len(given.shape) > 1 or isinstance(given.dtype, pl.Array | pl.Struct):
        return 0
    first: Any = next((cell for cell in given if not is_missing(cell)), None)
    if isinstance(first, str):
        return len(first.replace(",", " ").split()) * first.lstrip().startswith("[")
    return max(len(first), 1) if is_list(first) else 0


def bare_separator(batch: Batch, column: Column) -> str | None:
    """What parts a column's ids, if its lists are text without brackets. Lone ids do not say."""
    if not _is_text(held := _held(batch.columns[column], str(column))):
        return ""
    return separator_in(held) or ("" if has_brackets(held) else None)


@dataclass(frozen=True)
class ListColumn:
    """A batch's lists, in the columns of these names. That of `query` names the rows.

    The ids in `ignore` are padding, as nulls are.
    """

    batch: Batch
    names: Sequence[str]
    query: str | None
    separator: str = ""
    ignore: Sequence[Any] | None = None

    def ranked(self, tallies: Counter[str]) -> tuple[pl.DataFrame, Array]:
        """Each `item` with its row's `number` and a falling `score`, and the rows with no list."""
        flat = self._flat(ordered=True)
        frame = pl.DataFrame({"number": flat.rows, "item": self._unpadded(flat, tallies)})
        if frame["item"].has_nulls():  # Nulls may pad a list's end.
            number, null = pl.col("number"), pl.col("item").is_null()
            gaps = frame.filter(null & ~null.shift(-1) & (number == number.shift(-1)))
            for row in gaps["number"].head(1):
                pad = "padding" if self.ignore else "a null"
                self._refuse(row, f"{pad} ahead of an id; remove it, or put an id in its place")
            frame = frame.drop_nulls()
        if (again := repeats(frame)) is not None:
            row, item = frame.filter(again).row(0)
            raise InputError(
                f"item {quote(item)} appears twice in {self._what} at {self.locate(row)}; keep "
                "the first or, if it pads short lists, pass it as `ignore`"
            )
        return frame.with_columns(score=-np.arange(frame.height, dtype=float)), flat.absent

    def judged(self, tallies: Counter[str]) -> tuple[pl.DataFrame, Array]:
        """Each `item` with its row's `number` and its `grade`, and the rows with no list."""
        flat = self._flat(ordered=False)
        grades = np.ones(len(flat.rows)) if flat.grades is None else self._floats(flat, flat.grades)
        frame = pl.DataFrame(
            {"number": flat.rows, "item": self._unpadded(flat, tallies), "grade": grades}
        )
        frame = frame.drop_nulls("item")
        for row, item, grade in frame.filter(~frame["grade"].is_finite()).head(1).iter_rows():
            self._refuse(row, f"the grade {grade} for item {quote(item)}; make it a finite number")
        ids = frame["item"]
        ids = ids if ids.dtype.is_integer() else ids.cast(pl.Int64, strict=False)
        odd = ids < 0
        if (again := repeats(frame)) is not None:
            clashes = frame.filter(
                again & frame.select(pl.struct(pl.all()).is_first_distinct()).to_series()
            )
            for row, item, _ in clashes.head(1).iter_rows():
                self._refuse(row, f"two grades for item {quote(item)}; keep one")
            tallies["repeated_judgements"] += frame["number"].filter(again).n_unique()
            odd |= again & (ids <= 1)
        if flat.grades is None:
            tallies["odd_ids"] += frame["number"].filter(odd).n_unique()
        return frame if again is None else frame.filter(~again), flat.absent

    def numbers(self) -> Flat:
        """The lists as floats, with NaN for null."""
        flat = self._flat(ordered=False, dense=True)
        if flat.grades is not None:
            self._refuse(flat.rows[0], "ids with numbers; such a `truth` goes with `ranked`")
        values = self._floats(flat, flat.values, "; lists of ids go in `truth` and `ranked`")
        return Flat(flat.rows, values, flat.absent)

    def locate(self, row: int) -> str:
        """A row's place, and its query if that has a name."""
        place, column = self.batch.locate(row), Column(self.query or "", "text")
        if column not in self.batch.columns:
            return place
        return f"{place} (query {quote(self.batch.read(column).to_numpy()[row])})"

    @property
    def _what(self) -> str:
        return f"column{'s' * bool(self.names[1:])} {listing(self.names, 3)}"

    def _refuse(self, row: Any, fault: str) -> NoReturn:
        raise InputError(f"{self._what} at {self.locate(int(row))} holds {fault}")

    def _flat(self, *, ordered: bool, dense: bool = False) -> Flat:
        columns = raw_columns(self.names)
        if columns[1:]:
            lists = pl.concat_list(in_one_type([read_ids(self.batch, x) for x in columns]))
            return self._of_series(pl.select(lists).to_series(), ordered)
        held = _held(self.batch.columns[columns[0]], self._what)
        if hasattr(held, "indptr"):
            if ordered:
                self._refuse(0, "a sparse matrix, which has no order; pass it as `score`")
            return _of_matrix(held.toarray()) if dense else _of_sparse(held)
        # In memory, text that is no list is an id just as it stands.
        if _is_text(held) and (self.batch.untyped or self.separator or has_brackets(held)):
            split = split_cells(held, self.separator, self._refuse, ordered=ordered)
            if isinstance(split, list):
                return self._of_objects(split, ordered)
            frame, absent = split
            frame = frame.drop_nulls("grade") if "grade" in frame else frame
            grades = frame.get_column("grade", default=None)
            return Flat(frame["row"].to_numpy(), frame["value"], absent.to_numpy(), grades)
        if isinstance(held, pl.Series):
            return self._of_series(held, ordered)
        if held.ndim == 1 and held.dtype == object:
            cells = held.tolist()
            if dense and (sets := {set, frozenset}.intersection(map(type, cells))):
                row = next(row for row, cell in enumerate(cells) if type(cell) in sets)
                self._refuse(
                    row, "a set, but grades and scores are paired by position; pass a list"
                )
            return self._of_objects(cells, ordered)
        return _of_matrix(held if held.ndim == 2 else held[:, None])

    def _of_series(self, series: pl.Series, ordered: bool) -> Flat:
        absent = series.is_null().to_numpy()
        if ordered and isinstance(series.dtype, pl.Struct | pl.Map):
            self._refuse(0, UNORDERED)
        if isinstance(series.dtype, pl.Struct):  # Dicts as Polars holds them: a field for each id.
            wide = series.struct.unnest().with_columns(pl.all().cast(pl.String))
            long = wide.with_row_index("\0").unpivot(index="\0").drop_nulls().sort("\0")
            places, ids, grades = long.get_columns()
            return Flat(places.to_numpy(), ids, absent, grades)
        if isinstance(series.dtype, pl.Map):
            series = series.map.entries()
        elif isinstance(series.dtype, pl.Array):
            series = series.arr.to_list()
        elif not isinstance(series.dtype, pl.List):
            return Flat(_rows(np.ones(len(series), int)), series, absent)
        rows = _rows(series.list.len().fill_null(0).to_numpy())
        values = series.explode(empty_as_null=False, keep_nulls=False)
        if isinstance(values.dtype, pl.Struct):
            return self._of_records(rows, values.struct.unnest().to_dict(), absent)
        return Flat(rows, values, absent)

    def _of_objects(self, cells: list[Any], ordered: bool) -> Flat:
        absent, graded = np.fromiter(map(is_missing, cells), bool, len(cells)), False
        if all(type(cell) is np.ndarray and cell.ndim == 1 for cell in cells):  # As from Parquet.
            filled = list(filter(len, cells))
            if len({x.dtype for x in filled}) == 1 and filled[0].dtype.kind in "biuf":
                return Flat(_rows(list(map(len, cells))), np.concatenate(filled), absent)
        for row, cell in enumerate(cells):
            if type(cell) is list:
                continue
            if ordered and isinstance(cell, Mapping | Set):
                self._refuse(row, UNORDERED)
            if isinstance(cell, Mapping):
                cells[row], graded = [x for x in cell.items() if x[1] is not None], True
            else:
                cell = cell.tolist() if hasattr(cell, "tolist") else cell
                cells[row] = cell if is_list(cell) else () if absent[row] else (cell,)
        rows = _rows(list(map(len, cells)))
        values = list(chain.from_iterable(cells))
        if values and all(isinstance(x, Mapping) for x in values):
            fields = {str(k): objects([x.get(k) for x in values]) for k in values[0]}
            return self._of_records(rows, fields, absent)
        if graded:
            values = [x if isinstance(x, tuple) else (x, 1) for x in values]
        if values and all(isinstance(x, tuple | list) and len(x) == 2 for x in values):
            ids, grades = map(objects, zip(*values, strict=True))
            return Flat(rows, ids, absent, grades)
        return Flat(rows, objects(values), absent)

    def _of_records(self, rows: Array, fields: Mapping[str, Any], absent: Array) -> Flat:
        """Lists of records, in which the id is known by its name or is the first of a pair."""
        ids = [x for x in fields if plain_name(x) in _ID_FIELDS]
        ids = ids or ([*fields][:1] if len(fields) <= 2 else [])
        if len(ids) != 1:
            self._refuse(0, f'records of {listing(fields)}; name the one that is the id "item"')
        rest = [x for x in fields if x != ids[0]]
        grades = [x for x in rest if plain_name(x) in _GRADE_FIELDS] or rest[: len(rest) == 1]
        return Flat(rows, fields[ids[0]], absent, fields[grades[0]] if grades else None)

    def _unpadded(self, flat: Flat, tallies: Counter[str]) -> pl.Series:
        ids = self._ids(flat)
        if not self.ignore:
            return ids
        marks = pl.Series(map(parse_id, self.ignore), dtype=pl.String).cast(ids.dtype, strict=False)
        padding = ids.is_in(marks.drop_nulls().implode()).fill_null(False)
        tallies["padding"] += int(padding.sum())
        return pl.select(pl.when(~padding).then(ids)).to_series()

    def _ids(self, flat: Flat) -> pl.Series:
        """Ids as text or, if they all are, as whole numbers."""
        values = flat.values
        if isinstance(values, np.ndarray) and values.dtype.kind not in "biuf":
            values = self._ids_of_objects(values.tolist(), flat.rows)
        ids = pl.Series(values, nan_to_null=True)
        if ids.dtype.is_float():
            ids = ids.fill_nan(None)
            exact = 1 << np.finfo(ids.to_numpy().dtype).nmant + 1
            for at in ((ids != ids.round()) | (ids.abs() > exact)).arg_true().head(1):
                self._refuse_id(flat.rows[at], ids[at])
            return ids.cast(pl.Int64)
        if ids.dtype.is_nested() or ids.dtype == pl.Boolean:
            for at in ids.is_not_null().arg_true().head(1):
                self._refuse_id(flat.rows[at], ids.to_list()[at])
            return pl.repeat(None, len(ids), dtype=pl.String, eager=True)
        if ids.dtype == pl.Binary:
            return self._ids_of_objects(ids.to_list(), flat.rows)
        if ids.dtype.is_integer():
            return ids
        return as_ids(ids.cast(pl.String)) if self.batch.untyped else ids.cast(pl.String)

    def _ids_of_objects(self, values: list[Any], rows: Array) -> pl.Series:
        kinds = set(map(type, values))
        if kinds in ({int}, {str}):
            with suppress(TypeError, OverflowError, UnicodeError):  # Too large, or not Unicode.
                return pl.Series(values, dtype=pl.Int64 if int in kinds else pl.String)
        ids = []
        for row, given in zip(rows, values, strict=True):
            value = given.tolist() if hasattr(given, "tolist") else given
            inexact = (
                isinstance(value, float) and value == value and (value % 1 or abs(value) > 2**53)
            )
            if inexact or isinstance(value, bool) or is_list(value):
                self._refuse_id(row, value)
            text = parse_id(value)
            ids.append(text and text.encode(errors="backslashreplace").decode())
        return pl.Series(ids, dtype=pl.String)

    def _refuse_id(self, row: int, value: Any) -> NoReturn:
        self._refuse(
            row,
            f"{value!r:.60}, which is not an id; with `ranked`, ids are text or whole numbers, and "
            "each item's score goes in `score` instead",
        )

    def _floats(self, flat: Flat, values: Any, hint: str = "; correct it") -> Array:
        if isinstance(values, pl.Series):
            text = values.replace(_TRUTH_VALUES) if values.dtype == pl.String else values
            plain = text.dtype.is_numeric() or text.dtype in (pl.String, pl.Boolean, pl.Null)
            if not plain or (cast := text.cast(pl.Float64, strict=False)).count() < text.count():
                at = (cast.is_null() & text.is_not_null()).arg_max() if plain else 0
                self._refuse(
                    flat.rows[at], f"{quote(values.to_list()[at or 0])}, not a number{hint}"
                )
            if not values.dtype.is_integer() or _are_exact(cast.to_numpy()):
                return cast.to_numpy()
            values = objects(values.to_list())
        elif values.dtype.kind in "OU":
            for at, value in enumerate(values.tolist()):
                if isinstance(value, _TEXT):
                    self._refuse(flat.rows[at], f"{quote(value)}, not a number{hint}")
            with suppress(TypeError, ValueError, OverflowError):
                if _are_exact(floats := values.astype(np.float64)):
                    return floats
        return to_numbers(values, self._what, among(self.locate, flat.rows))


def _are_exact(floats: Array) -> bool:
    """Whether no whole number can have been rounded to one of these."""
    sizes = np.abs(floats)
    return not ((sizes >= 2**53) & (sizes < np.inf)).any()


def _held(given: Any, what: str) -> Any:
    """A column as a Polars series if it has Arrow's types or is all text, and else as an array."""
    if hasattr(given, "indptr"):
        return given
    if is_pandas(given):
        if getattr(given.dtype, "storage", None) == "pyarrow":
            given = pl.Series(getattr(given, "array", given).__arrow_array__())
        else:
            given = given.to_numpy(None if isinstance(given.dtype, np.dtype) else object)
    if isinstance(given, pl.Series):
        if given.dtype != pl.Object:
            coded = isinstance(given.dtype, pl.Categorical | pl.Enum)
            return given.cast(pl.String) if coded else given
        given = objects(given.to_list())
    if not isinstance(given, np.ndarray) or np.ma.isMA(given) or given.ndim > 2:
        given = adapt(given, what)
    textual = given.ndim == 1 and given.dtype.kind in "OU"
    if textual and all(isinstance(cell, str) or is_missing(cell) for cell in given):
        with suppress(UnicodeError):
            cells = [str(cell) if isinstance(cell, str) else None for cell in given]
            return pl.Series(cells, dtype=pl.String)
    return np.asarray(given)


def _is_text(held: Any) -> bool:
    return isinstance(held, pl.Series) and held.dtype == pl.String


def _rows(lengths: Array | list[int]) -> Array:
    return np.arange(len(lengths), dtype=np.uint32).repeat(lengths)


def _of_matrix(matrix: Array) -> Flat:
    """In a matrix nulls pad the lists, but in a lone column a null is a missing value."""
    count, width = matrix.shape
    nulls = matrix != matrix if matrix.dtype != object else np.vectorize(is_missing, [bool])(matrix)
    return Flat(_rows(np.full(count, width)), matrix.ravel(), nulls.all(axis=1) & (width == 1))


def _of_sparse(matrix: Any) -> Flat:
    """Each stored value is the grade of the item that its column numbers."""
    if not matrix.has_canonical_format:
        (matrix := matrix.copy()).sum_duplicates()
    rows = _rows(np.diff(matrix.indptr))
    return Flat(rows, matrix.indices, np.zeros(matrix.shape[0], bool), matrix.data)
