"""Columns that are not one plain array: uneven sequences, and tensors left where they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from errbar.arrays import Array
from errbar.errors import InputError, counted


@dataclass(frozen=True)
class Ragged:
    """Sequences of uneven length, end to end in `values`, between `bounds` that start at 0."""

    values: Any
    bounds: Array

    @property
    def lengths(self) -> Array:
        """The length of each."""
        return np.diff(self.bounds)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the array that padding would make."""
        return len(self.bounds) - 1, int(self.lengths.max(initial=0)), *self.values.shape[1:]

    def __getitem__(self, rows: slice) -> "Ragged":
        start, stop, _ = rows.indices(len(self.bounds) - 1)
        bounds = self.bounds[start : stop + 1]
        return Ragged(self.values[int(bounds[0]) : int(bounds[-1])], bounds - bounds[0])

    def refuse(self, what: object, locate: Callable[[int], str]) -> NoReturn:
        """Raise, where every row must have as many values."""
        lengths = self.lengths
        usual = lengths[np.bincount(lengths)[lengths].argmax()]
        row = int(np.argmax(lengths != usual))
        raise InputError(
            f"{what} has {counted(lengths[row], 'value')} at {locate(row)}, unlike other rows; "
            "pass one for each class in every row (for lists of labels set `task` to multilabel, "
            "and for lists of item ids pass `ranked`)"
        )


@dataclass(frozen=True)
class Tensor:
    """Floats of several axes that NumPy cannot view: on a device, or of a type that it lacks."""

    values: Any

    @staticmethod
    def suits(values: Any) -> bool:
        """Whether this is such a tensor."""
        if not (hasattr(values, "is_floating_point") and values.is_floating_point()):
            return False
        return values.shape[1:] not in ((), (1,)) and (
            is_foreign_float(values) or not values.is_cpu
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """As for an array."""
        return tuple(self.values.shape)

    def __getitem__(self, rows: slice) -> "Tensor":
        return Tensor(self.values[rows])

    def to_numpy(self) -> Array:
        """A copy on the host."""
        return from_tensor(self.values, "")


def is_foreign_float(values: Any) -> bool:
    """Whether they are floats of a type that NumPy lacks, and float32 holds exactly."""
    return "float" in (name := str(getattr(values, "dtype", ""))) and (
        "bfloat" in name or "8" in name
    )


def strided(values: Any, what: str) -> Any:
    """Anything as it is, but for a sparse tensor, which is made dense."""
    if getattr(values, "is_nested", None) is True:
        raise InputError(f"{what} is a nested tensor; pass its .unbind(), or pad it")
    return values.to_dense() if "torch.sparse" in str(getattr(values, "layout", "")) else values


def dense(values: Any) -> Array:
    """A SciPy sparse matrix, or anything else that NumPy reads, as an array."""
    return values.toarray() if hasattr(values, "toarray") else np.asarray(values)


def from_tensor(values: Any, what: str) -> Array:
    """A tensor, or another library's array, as NumPy's."""
    if hasattr(values, "detach"):
        try:
            return values.numpy(force=True)
        except (TypeError, RuntimeError, AttributeError):  # NumPy lacks its type or its layout.
            values = strided(values, what).detach().cpu()
    if is_foreign_float(values):
        values = values.float() if hasattr(values, "float") else values.astype("float32")
    if hasattr(values, "__array__"):
        return np.asarray(values)
    if hasattr(values, "__dlpack__"):
        return np.from_dlpack(values)
    if hasattr(values, "__buffer__") or hasattr(values, "typecode"):
        return np.asarray(values)
    remedy = "call .toarray() first" if hasattr(values, "toarray") else "pass an array or a list"
    raise InputError(f"{what} is of type {type(values).__name__}, not a column of values; {remedy}")
