"""Other libraries' columns, brought to NumPy without importing those libraries."""

import math
import sys
from collections.abc import Callable, Mapping, Set
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.data.shapes import Ragged, Tensor, from_tensor, strided
from errbar.errors import InputError, quote

_EXACT_INTEGERS = 1 << 53


@cache
def frames() -> Any:
    """Narwhals' tests for other libraries' types. Plain arrays are spared importing it."""
    from narwhals import dependencies

    return dependencies


def adapt(values: Any, what: str) -> Any:
    """Any array-like as a NumPy array, unless it is `Ragged` or a `Tensor`.

    If it holds text or nulls, a pandas or Polars series stays one.
    """
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    elif isinstance(values, list | tuple | range):
        values = _from_objects(values, what)
    elif not isinstance(values, np.ndarray | Ragged | Tensor):
        if not hasattr(type(values), "detach"):  # A loop's tensors are spared these questions.
            if series := plain_series(values):
                return series[0]
            polars = sys.modules.get("polars")  # Files come as these, and are spared Narwhals.
            if (polars and isinstance(values, polars.Series)) or _is_arrow(values):
                return _from_polars(values, what)
            if is_pandas(values):
                return _from_pandas(values, what)
        values = Tensor(values.detach()) if Tensor.suits(values) else from_tensor(values, what)
    if isinstance(values, Ragged | Tensor):
        return values
    values = np.asarray(values)
    if values.dtype.kind in "mM" and np.isnat(values).any():
        values = np.where(np.isnat(values), np.array(None), values.astype(str))
    if not values.ndim or 0 in values.shape[1:]:
        raise InputError(
            f"{what} has shape {values.shape}; pass one value a row, or one column a class"
        )
    return values[:, 0] if values.shape[1:] == (1,) else values


def plain_series(values: Any) -> tuple[Array, Any] | None:
    """The values and any index of a pandas or Polars series of numbers that NumPy can view."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and type(values) is pandas.Series:
        plain = isinstance(dtype := values.dtype, np.dtype) and dtype.kind in "biuf"
        return (values.to_numpy(), values.index) if plain else None
    if polars and type(values) is polars.Series and not values.has_nulls():
        dtype = values.dtype
        if dtype.is_float() or dtype.is_integer() or dtype == polars.Boolean:
            return values.to_numpy(), None
    return None


def unadapted(values: Any, what: str) -> Any:
    """A column as it is, except that it has a shape, and rows that can be sliced."""
    if isinstance(values, list | tuple | range):
        return np.fromiter(values, object, len(values))
    if hasattr(values, "tocsr"):
        return values.tocsr()
    if _is_arrow(values):
        import polars as pl

        return pl.Series(values)
    return strided(values, what) if getattr(values, "shape", ()) else adapt(values, what)


def is_pandas(values: Any) -> bool:
    """Whether this is a pandas series, index or extension array."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(
        values, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
    )


def declared_order(column: Any) -> list[Any]:
    """The categories of an ordered pandas Categorical or a Polars Enum. Empty for other columns."""
    dtype: Any = getattr(column, "dtype", None)
    ordered = getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
    return dtype.categories.to_list() if ordered else []


def rows_of(column: Any, rows: slice | Array) -> Any:
    """Some of a column's rows by their position, whatever its index says."""
    return getattr(column, "iloc", column)[rows]


def axis_labels(values: Any, axis: int) -> Any:
    """The pandas index along an axis of a series, or of an array with named axes like xarray's."""
    if hasattr(values, "iloc"):
        return None if axis else values.index
    if hasattr(values, "dims") and hasattr(values, "indexes") and axis < len(values.dims):
        return values.indexes.get(values.dims[axis])
    return None


def _is_arrow(values: Any) -> bool:
    """Whether it is a column that only Arrow's interface, or Arrow itself, should read."""
    if (arrow := frames().get_pyarrow()) and isinstance(values, arrow.Array | arrow.ChunkedArray):
        return True
    exports = hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__")
    return exports and not hasattr(values, "__array__")


def _from_pandas(values: Any, what: str) -> Any:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return values.to_numpy()
    if hasattr(values.dtype, "pyarrow_dtype") and values.dtype.kind == "O":  # Lists and tensors.
        return _from_polars(frames().get_pyarrow().array(values), what)
    if not hasattr(values, "iloc") and declared_order(values):
        return frames().get_pandas().Series(values)
    inexact = values.dtype.kind in "iu" and not surely_exact(values.dropna().to_numpy())
    if not hasattr(values, "iloc") or values.dtype == object or inexact:
        return _from_objects(values.tolist(), what)
    return values


def _from_polars(values: Any, what: str) -> Any:
    import polars as pl

    if hasattr(getattr(values, "type", None), "permutation"):  # Arrow's fixed-shape tensors.
        whole = values.combine_chunks() if hasattr(values, "chunks") else values
        return adapt(whole.to_numpy_ndarray(), what)
    series = values if isinstance(values, pl.Series) else pl.Series(values)
    series = series.ext.storage() if isinstance(series.dtype, pl.BaseExtension) else series
    if isinstance(series.dtype, pl.List | pl.Array):
        lengths = series.list.len() if isinstance(series.dtype, pl.List) else series.arr.len()
        if series.has_nulls() or not lengths.min():
            return _from_objects(series.to_list(), what)
        return _sequences(_from_polars(series.explode(), what), lengths.to_numpy())
    plain = series.dtype.is_integer() or series.dtype == pl.Boolean
    if series.dtype.is_float() or (plain and not series.has_nulls()):
        return series.to_numpy()
    if plain and not surely_exact(series.drop_nulls().to_numpy()):
        return _from_objects(series.to_list(), what)  # Beside a null, they would become floats.
    return series


def _from_objects(items: Any, what: str) -> Any:
    """A list as an array, without NumPy's habit of turning every item to text if one is."""
    kinds = set(map(type, items))
    if any(hasattr(kind, "__len__") and not issubclass(kind, str | bytes) for kind in kinds):
        return _from_rows(items, what)
    if all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        array = np.array(items)
        made_float = array.dtype.kind == "f" and any(issubclass(kind, Integral) for kind in kinds)
        if not (made_float and (np.abs(array) >= _EXACT_INTEGERS).any()):
            return array
    return np.fromiter(items, object, len(items))


def _from_rows(items: Any, what: str) -> Any:
    """A list of rows. An array of no dimensions is one value, and a null a row of nulls."""
    items = [from_tensor(item, what) if hasattr(item, "detach") else item for item in items]
    items = [item.item() if getattr(item, "shape", None) == () else item for item in items]
    widths = {len(item) for item in items if hasattr(item, "__len__")}
    if not widths:
        return _from_objects(items, what)
    width = max(*widths, 1) if len(widths) == 1 else 0
    rows: list[Any] = [[None] * width if is_missing(item) else item for item in items]
    for row, item in enumerate(rows):
        if isinstance(item, str | bytes | Mapping | Set) or not hasattr(item, "__len__"):
            raise InputError(
                f"{what} holds {item!r:.60} at row {row}; pass one value a row, or a list in every "
                "row (for sets of labels, set `task` to multilabel)"
            )
    arrays = all(type(item) is np.ndarray and item.dtype.kind in "biuf" for item in rows)
    if arrays and len({item.shape[1:] for item in rows}) == 1:
        flat = np.concatenate(rows)
    else:
        try:
            flat = _from_objects([value for item in rows for value in item], what)
        except InputError:  # Its row would be a place among all the rows' items.
            raise InputError(
                f"{what} holds lists nested to different depths, or of sets or dicts; give every "
                "row the same axes"
            ) from None
    return _sequences(flat, np.array([len(item) for item in rows]))


def _sequences(flat: Any, lengths: Array) -> Any:
    """Values end to end as an array of rows, or else as `Ragged`."""
    if isinstance(flat, Ragged) or not 0 < lengths.min() == lengths.max():
        return Ragged(flat, np.concatenate([[0], lengths.cumsum(dtype=np.int64)]))
    if lengths[0] == 1 and len(flat.shape) == 1:
        return flat
    flat = flat if isinstance(flat, np.ndarray) else flat.to_numpy()
    return flat.reshape(len(lengths), -1, *flat.shape[1:])


def is_missing(value: object) -> bool:
    """Whether a Python value is None, NaN or one of pandas' nulls."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def to_numbers(
    column: Any, what: object, locate: Callable[[int], str], *, narrow: bool = False
) -> Array:
    """An adapted column as contiguous float64, with NaN for null.

    A float32 matrix stays so, and if `narrow` so does a vector.
    """
    if not isinstance(column, np.ndarray):
        if isinstance(column, Ragged):
            column.refuse(what, locate)
        if is_pandas(column) and column.dtype.kind in "biuf":
            column = column.to_numpy(np.float64, na_value=np.nan)
        else:
            column = column.to_numpy()
    if column.dtype.kind not in "biuf":
        column = _numbers_from_objects(column, what, locate)
    elif column.dtype.kind in "iu" and not surely_exact(column):
        column = _numbers_from_objects(column.astype(object), what, locate)
    stays = column.dtype == np.float32 and (narrow or column.ndim > 1)
    dtype = np.float32 if stays else np.float64
    if column.ndim > 1:
        return column.astype(dtype, copy=False)
    column = np.asarray(column, dtype, "C")
    return column if column.flags.aligned else column.copy()


def surely_exact(integers: Array) -> bool:
    """Whether float64 holds every whole number in the range of these."""
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0))) <= _EXACT_INTEGERS


def _is_exact(integer: int) -> bool:
    return abs(integer) < 1 << 1023 and int(float(integer)) == integer


def _numbers_from_objects(column: Array, what: object, locate: Callable[[int], str]) -> Array:
    out = np.empty(column.shape)
    for index, value in np.ndenumerate(column):
        if is_missing(value):
            out[index] = np.nan
        elif isinstance(value, np.timedelta64) or not isinstance(value, Real | Decimal | np.bool_):
            raise InputError(
                f"{what} holds {quote(value)} at {locate(index[0])}, which is "
                f"{'text, ' * isinstance(value, str)}not a number; convert the column to numbers"
            )
        elif isinstance(value, Integral) and not _is_exact(int(value)):
            raise InputError(
                f"{what} holds {value} at {locate(index[0])}, which float64 cannot hold exactly; "
                "subtract an offset, or convert to floats yourself"
            )
        else:
            out[index] = float(value)
    return out


def table_columns(table: Any) -> dict[str, Any] | None:
    """The columns of a dict, or a pandas, Polars or Arrow table. None for anything else."""
    if isinstance(table, Mapping):
        return {str(name): column for name, column in table.items()}
    if isinstance(table, np.ndarray | list | tuple):
        fields = getattr(getattr(table, "dtype", None), "names", None)
        return {name: table[name] for name in fields} if fields else None
    if frames().is_pandas_dataframe(table):
        names, columns = table.columns, [column for _, column in table.items()]
    elif frames().is_polars_dataframe(table):
        names, columns = table.columns, table.get_columns()
    elif frames().is_pyarrow_table(table) or hasattr(table, "num_columns"):
        names, columns = table.column_names, table.columns
    elif frames().is_polars_lazyframe(table):
        return None
    elif hasattr(table, "__arrow_c_stream__") and (
        hasattr(table, "schema") or not hasattr(table, "__array__")
    ):
        import polars as pl

        if not isinstance((rows := pl.Series(table)).dtype, pl.Struct):
            return None
        return table_columns(rows.struct.unnest())
    else:
        return None
    found: dict[str, Any] = {}
    for name, column in zip(map(str, names), columns, strict=True):
        found[name] = _Duplicated(name) if name in found else column
    return found


class _Duplicated:
    """Stands for columns that share a name, which is a fault only if that name is used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise InputError(f'several columns are named "{self._name}"; rename all but one')
