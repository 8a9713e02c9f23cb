"""Labels are identities: encoding them, reading their spellings and writing them as text."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

import numpy as np

from errbar.arrays import Array, Label, code_type
from errbar.data.columns import is_missing, is_pandas
from errbar.kernels.extent import greatest

_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,99}))(?:\.0*)?")
_FRACTION = re.compile(r"[+-]?(?:[0-9]*\.[0-9]+(?:[eE][+-]?[0-9]+)?|[0-9]+[eE]-[0-9]+)")
_SCIENTIFIC = re.compile(r"[+-]?[0-9]\.[0-9]+[eE]\+[0-9]{2}")
_BOOLEANS = {"true": True, "false": False}
_DENSE_INTEGERS = 1 << 16
_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)


@dataclass(slots=True)
class Labels:
    """A column as codes into its distinct `values`. Each of them occurs; None is the null."""

    codes: Array
    values: tuple[Label | None, ...]

    @classmethod
    def of(cls, column: Any, spell: Callable[[Any], Label | None] | None = None) -> Self:
        """Encode an adapted column, or `Labels` afresh. Values that `spell` alike become one."""
        whole = type(column) is np.ndarray and column.dtype.kind in "biu" and len(column)
        codes, distinct = _factorise_numbers(column) if whole else _factorise(column)
        if whole and spell is not parse_id:
            return cls(codes, tuple(distinct))  # Whole numbers are labels as they stand.
        spelled = [(spell or as_label)(value) for value in distinct]
        position = {value: code for code, value in enumerate(dict.fromkeys(spelled))}
        if len(position) < len(spelled):
            codes = np.array([position[value] for value in spelled])[codes]
        return cls(codes, tuple(position))

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """Columns end to end."""
        values = tuple(dict.fromkeys(value for piece in pieces for value in piece.values))
        position = {value: code for code, value in enumerate(values)}
        codes = [piece.recode([position[x] for x in piece.values], len(values)) for piece in pieces]
        return cls(np.concatenate(codes), values)

    @property
    def shape(self) -> tuple[int, ...]:
        """As for any other column."""
        return self.codes.shape

    def to_numpy(self) -> Array:
        """Each row's label, as an object."""
        return np.fromiter(self.values, object, len(self.values))[self.codes]

    def __getitem__(self, rows: Array | slice) -> "Labels":
        """Some of the rows."""
        codes, present = _compact(self.codes[rows], len(self.values))
        return Labels(codes, tuple(self.values[code] for code in present))

    def missing(self) -> Array | None:
        """Which rows are null, if any are."""
        return self.codes == self.values.index(None) if None in self.values else None

    def first_row(self, value: Label | None) -> int:
        """The first row that holds a value."""
        return int(np.argmax(self.codes == self.values.index(value)))

    def recode(self, codes: Sequence[int], size: int) -> Array:
        """Each row's code in another numbering, given the new code of each of `values`."""
        if list(codes) == list(range(len(codes))):
            return self.codes
        return np.array(codes, code_type(size)).take(self.codes)


class _FractionText(str):
    """A fraction that stays text, as 1.10 does, since a number would not give its spelling back."""

    __slots__ = ()


def _factorise(column: Any) -> tuple[Array, Iterable[Any]]:
    if isinstance(column, Labels):
        return column.codes, column.values
    if not isinstance(column, np.ndarray):
        if not is_pandas(column):
            return _factorise_polars(column)
        codes, distinct = column.factorize(use_na_sentinel=False)
        return codes, distinct.tolist()
    if column.dtype.kind in "biuf" and len(column):
        return _factorise_numbers(column)
    items = (column.astype(str) if column.dtype.kind in "mM" else column).tolist()
    position = {value: code for code, value in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(position.__getitem__, items), np.int64, len(items)), position


def _factorise_polars(series: Any) -> tuple[Array, Iterable[Any]]:
    import polars as pl

    if isinstance(series.dtype, pl.Enum) and len(series) and not series.has_nulls():
        codes, present = _compact(
            series.to_physical().to_numpy().astype(np.int64), len(series.dtype.categories)
        )
        return codes, series.dtype.categories.gather(list(present)).to_list()
    distinct = series.unique(maintain_order=True).drop_nulls()
    if series.dtype == pl.String:
        found = series.cast(pl.Enum(distinct)).to_physical()
    else:
        found = series.replace_strict(distinct, np.arange(len(distinct)), default=None)
    values = distinct.to_list() + [None] * series.has_nulls()
    return found.cast(pl.Int64).fill_null(len(distinct)).to_numpy(), values


def _factorise_numbers(column: Array) -> tuple[Array, Iterable[Any]]:
    """Small whole numbers serve as their own codes, which spares a sort and usually a copy."""
    whole, kind, exact = column, column.dtype.kind, True
    if column.dtype is not _INT64 or not column.flags.carray:
        whole, exact = _as_whole(column)
    if exact:
        # Seen as unsigned, a negative number is huge: one pass finds both kinds of outlier.
        low, (high, narrow) = 0, greatest(whole.view(_UINT64) if whole.itemsize > 1 else whole)
        whole = whole if narrow is None else narrow
        if high == 1 and not (head := whole[:64]).item(head.argmin()):
            return whole, (False, True) if kind == "b" else (0, 1)
        if high >= _DENSE_INTEGERS:
            low, high = int(whole.min()), int(whole.max())
        if high - low < _DENSE_INTEGERS:
            codes, present = _compact(whole - low if low else whole, high - low + 1)
            values = [code + low for code in present] if low else present
            return codes, map(bool, values) if kind == "b" else values
    distinct, codes = np.unique(column, return_inverse=True)
    return codes, distinct.tolist()


@np.errstate(invalid="ignore")
def _as_whole(column: Array) -> tuple[Array, bool]:
    """Numbers as bytes or int64 that a kernel can read, and whether they are still the same."""
    kind = column.dtype.kind
    small = kind in "bu" and column.itemsize == 1
    whole = column.view(np.uint8) if small else column.astype(np.int64, copy=False)
    whole = whole if whole.flags.c_contiguous and whole.flags.aligned else whole.copy()
    return whole, kind in "bi" or (kind == "u" and column.itemsize < 8) or (whole == column).all()


def _compact(codes: Array, size: int) -> tuple[Array, Sequence[int]]:
    """Renumber codes so that each occurs. The first few rows usually prove that each does."""
    if all(np.bincount(codes[: 32 * size], None, size).tolist()):
        return codes, range(size)
    present = np.bincount(codes, minlength=size) > 0
    found = present.nonzero()[0].tolist()
    return codes if len(found) == size else (present.cumsum() - 1)[codes], found


def has_text(labels: Iterable[Label | None]) -> bool:
    """Whether any is text. It is quick enough for a whole vocabulary."""
    return any(issubclass(kind, str) for kind in set(map(type, labels)))


def as_label(value: Any) -> Label | None:
    """A value from any library as a plain label. A whole float is the integer it equals."""
    if type(value) in (int, str, bool, _FractionText):
        return value
    if is_missing(value):
        return None
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating | Decimal):
        return int(value) if float(value).is_integer() else float(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if hasattr(value, "as_py"):  # An element of an Arrow array.
        return as_label(value.as_py())
    return str.__str__(value) if isinstance(value, str) else str(value)


def parse_label(value: Any) -> Label | None:
    """A label as a file spells it: 1 and 1.0 are one, and so are TRUE and true.

    A spelling that a number would not give back, such as 007 or 1.10, stays text.
    """
    label = as_label(value)
    if not isinstance(label, str):
        return label
    if whole := _WHOLE.fullmatch(label):
        return int(whole[1])
    if _SCIENTIFIC.fullmatch(label) or (_FRACTION.fullmatch(label) and repr(float(label)) == label):
        return as_label(float(label))
    return (
        _FractionText(label) if _FRACTION.fullmatch(label) else _BOOLEANS.get(label.lower(), label)
    )


def parse_id(value: Any) -> str | None:
    """An id as text, so that it is the same id whatever type a file or table gave it."""
    return as_text(as_label(value))


def as_text(label: Label | None) -> str | None:
    """A label as reports and JSON show it."""
    if isinstance(label, bool):
        return "true" if label else "false"
    return None if label is None else str(label)


def is_fraction(label: Label | None) -> bool:
    """Whether a label looks like a measurement, and so is a class only if declared one."""
    return isinstance(label, float | _FractionText)


def label_order(label: Label | None) -> tuple[int, Any]:
    """A sort key for display: numbers, then text, then the null. It never binds a column."""
    return (2, 0) if label is None else (isinstance(label, str), label)


def names_of_columns(headers: Sequence[str]) -> tuple[Label, ...]:
    """Labels for a truth with one named column for each: the names after their shared word."""
    prefix = re.sub(r"[^\W_]*$", "", shared_prefix(headers))
    names = [header[len(prefix) :] for header in headers]
    parsed = tuple(label for name in names if (label := parse_label(name)) is not None)
    return parsed if len(set(parsed)) == len(names) else tuple(names)


def shared_prefix(texts: Sequence[str]) -> str:
    """What they all start with."""
    first, last = min(texts), max(texts)
    return first[: sum(first[: k + 1] == last[: k + 1] for k in range(len(first)))]
