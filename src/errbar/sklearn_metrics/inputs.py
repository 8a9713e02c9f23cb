"""Arrays as scikit-learn's metrics take them.

Its validators cost more than a small metric does, so they see only the input that is not plain.
"""

import warnings
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array, check_consistent_length
from sklearn.utils.multiclass import unique_labels

from errbar.arrays import Array
from errbar.caching import cached_property
from errbar.data.memory import check_indexes
from errbar.data.shapes import dense
from errbar.data.source import BATCH_VALUES
from errbar.errors import ErrbarWarning, InputError, listing, quote
from errbar.kernels.extent import extent
from errbar.sklearn_metrics.estimates import own


def one_of(name: str, given: Any, choices: Collection[Any]) -> Any:
    """A parameter that must be among some values."""
    if not any(given is x or (isinstance(given, str) and given == x) for x in choices):
        raise InputError(f"`{name}` must be one of {listing(choices, 9)}, not {quote(given)}")
    return given


def numbers(values: Any, name: str, *, scan: bool = True) -> Array:
    """A vector or a matrix of finite numbers. Without `scan`, the caller sees that they are."""
    found = np.asarray(values)
    if found.dtype.kind not in "biuf" or found.ndim not in (1, 2) or not found.size:
        found = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    elif scan and found.dtype.kind == "f" and not np.isfinite(found).all():
        assert_all_finite(found, input_name=name)
    return found[:, 0] if found.shape[1:] == (1,) else found


def _is_large(rows: int, columns: int = 1) -> bool:
    """Whether a matrix of labels is worth keeping sparse."""
    return columns > 8 and rows * columns > BATCH_VALUES


def count(marks: Any, axis: int, weight: Array | None = None) -> Array:
    """How many are marked along an axis of a matrix of labels, or the rows' weight in each."""
    if not isinstance(marks, np.ndarray):
        return marks.sum(axis) if weight is None else (weight * 1.0) @ marks
    if weight is not None:
        return np.einsum("i,ij->j", weight, marks, dtype=np.float64)
    return np.einsum("ij->i" if axis else "ij->j", marks, dtype=np.int64)


def targets(values: Any, name: str) -> Array:
    """A vector of class labels, or a matrix of booleans with a column for each label.

    A sparse matrix stays so if it is large.
    """
    if (is_sparse := hasattr(values, "tocsr")) and _is_large(*values.shape):
        matrix: Any = sparse.csr_array(values.tocsr(copy=True))
        matrix.sum_duplicates()
        targets(np.column_stack([np.append(matrix.data, 0)] * 2), name)  # It checks the entries.
        return matrix != 0
    found = dense(values)
    if found.dtype.kind == "M" and not np.isnat(found).any():
        found = found.astype("M8[ns]").astype(str)
    if found.dtype == object and found.ndim:
        kinds = set(map(type, found.ravel().tolist()))
        text = [issubclass(kind, str) for kind in kinds]
        if any(text) and not all(text):
            raise InputError(f"`{name}` holds text beside other values; give it one type")
        found = found.astype(str) if any(text) else numbers(found, name)
    if found.ndim not in (1, 2) or not found.size or found.dtype.kind not in "biufU":
        raise InputError(f"`{name}` must hold a class, or a row of 0 and 1, for one or more rows")
    if found.dtype.kind == "f" and (numbers(found, name) % 1).any():
        raise InputError(f"`{name}` is continuous; pass classes, or use a metric of regression")
    if found.shape[1:] == (1,) and is_sparse:
        raise TypeError(f"`{name}` is sparse, which only a matrix of labels may be")
    if found.shape[1:] in ((), (1,)):
        return found.ravel()
    if found.dtype != bool and (found.dtype.kind == "U" or found.min() < 0 or found.max() > 1):
        raise InputError(f"`{name}` has several columns, so must hold only 0 and 1")
    return found.astype(bool, copy=False)


def weights(y_true: Any, other: Any, sample_weight: Any, rows: Collection[int]) -> Array | None:
    """The weights, once the arrays are known to line up, given their numbers of `rows`."""
    if all(hasattr(x, "iloc") and hasattr(x, "index") for x in (y_true, other)):
        _doubt_indexes(y_true, other)
    if sample_weight is None:
        if len({*rows}) > 1:
            check_consistent_length(y_true, other)
        return None
    least, most = extent(found := numbers(sample_weight, "sample_weight", scan=False))
    if not -np.inf < least <= most < np.inf:
        assert_all_finite(found, input_name="sample_weight")
    if len({*rows, len(found)}) > 1:
        check_consistent_length(y_true, other, sample_weight)
    if np.ndim(sample_weight) > 1 or least < 0 or not most:
        raise InputError("`sample_weight` must be one number a row, none negative and not all 0")
    whole = found.dtype.kind != "f" and most * len(found) < 2**53  # Their sums are then exact.
    return found.astype(np.int64 if whole else np.float64, copy=False)


def require_same_shape(truth: Array, pred: Array) -> None:
    """Raise unless there is one prediction for each truth."""
    if truth.shape != pred.shape:
        raise InputError(f"`y_true` has shape {truth.shape} but `y_pred` has {pred.shape}")


def _require_one_class_a_row(truth: Array) -> None:
    if truth.ndim == 2:
        raise InputError("this metric takes one class a row, not a matrix of labels")


def _doubt_indexes(y_true: Any, other: Any) -> None:
    pair = {"y_true": y_true.index.to_series(), "the predictions": other.index.to_series()}
    try:
        doubts = [note.message for note in check_indexes(pair)]
    except InputError as error:
        doubts = [f"the rows are paired by position, though {error}"]
    for message in doubts:
        warnings.warn(message, ErrbarWarning, stacklevel=2)


def distinct(labels: Array) -> Array:
    """The labels that occur, in order."""
    if labels.dtype.kind in "biu" and labels.min() >= 0 and labels.max() < 1 << 16:
        return np.bincount(labels.astype(np.intp, copy=False)).nonzero()[0].astype(labels.dtype)
    return np.unique(labels)


def _codes(values: Array, classes: Array) -> Array:
    """Each value's place among the sorted classes."""
    counted = values.dtype.kind == "i" and classes[0] == 0 and classes[-1] == len(classes) - 1
    return values if counted else classes.searchsorted(values)


class Decisions:
    """True and predicted classes, or matrices of labels, and any weights."""

    def __init__(self, y_true: Any, y_pred: Any, sample_weight: Any) -> None:
        self.truth, self.pred = truth, pred = targets(y_true, "y_true"), targets(y_pred, "y_pred")
        self.size, self.multilabel = truth.shape[0], truth.ndim == 2
        self.weight = weights(y_true, y_pred, sample_weight, (self.size, pred.shape[0]))
        require_same_shape(truth, pred)
        if (truth.dtype.kind == "U") != (pred.dtype.kind == "U"):
            unique_labels(truth, pred)  # It refuses text beside numbers.

    def of_one_class_a_row(self) -> "Decisions":
        """Itself, unless it is multilabel."""
        _require_one_class_a_row(self.truth)
        return self

    @property
    def arrays(self) -> dict[str, Any]:
        """The options of errbar's own function."""
        task = "multilabel" if self.multilabel else None
        return {"truth": self.truth, "pred": self.pred, "weight": self.weight, "task": task}

    @cached_property
    def occurring(self) -> tuple[Array, Array]:
        """The classes of the truth, and those of the predictions."""
        return distinct(self.truth), distinct(self.pred)

    @cached_property
    def labels(self) -> Array:
        """Every class, or the number of every column, in order."""
        return np.arange(self.truth.shape[1]) if self.multilabel else np.union1d(*self.occurring)

    def chosen(self, labels: Any) -> Array:
        """The `labels` that were asked for, or else all."""
        if labels is None:
            return self.labels
        found = targets(labels, "labels")
        if (found.dtype.kind == "U") != (self.truth.dtype.kind == "U"):
            raise InputError("only one of `labels` and `y_true` is text; give them one type")
        if self.multilabel and not np.isin(found, self.labels).all():
            raise InputError(f"`labels` must be numbers of columns, from 0 to {self.labels[-1]}")
        return found

    def indicators(self, labels: Array) -> list[Array]:
        """The truth and the predictions as matrices, with a column for each of some labels."""
        both = [self.truth, self.pred]
        if self.multilabel:
            return both if labels is self.labels else [x[:, labels.astype(np.intp)] for x in both]
        if not _is_large(self.size, len(labels)):
            return [(labels[:, None] == x).T for x in both]
        of_class: Any = sparse.eye_array(len(self.labels) + 1, dtype=bool, format="csr")
        return [of_class[:, self._places(labels)][_codes(x, self.labels)] for x in both]

    def _places(self, labels: Array) -> Array:
        """Where some labels are among the classes. One that does not occur is after them all."""
        at = self.labels.searchsorted(labels)
        return np.where(self.labels.take(at, mode="clip") == labels, at, len(self.labels))

    def by_class(self, values: Array, weight: Array | None, labels: Array) -> Array:
        """The count, or the weight, of each of some labels in a vector of classes."""
        found = np.bincount(_codes(values, self.labels), weight, len(self.labels) + 1)
        return found[self._places(labels)]


class Scores(NamedTuple):
    """A truth, a vector or a matrix of numbers for it, and any weights."""

    truth: Array
    values: Array
    weight: Array | None

    @classmethod
    def of(cls, y_true: Any, y_score: Any, sample_weight: Any) -> "Scores":
        """Check that they line up."""
        truth, values = targets(y_true, "y_true"), numbers(y_score, "the predictions")
        if truth.ndim == 2 and truth.shape[1:] != values.shape[1:]:
            raise InputError(f"`y_true` has shape {truth.shape}, unlike the predictions")
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
        weight = weights(y_true, y_score, sample_weight, (truth.shape[0], len(values)))
        return cls(dense(truth), values, weight)  # It takes less memory than the predictions.

    def own(self, function: Any, kind: str = "score", **options: Any) -> Any:
        """errbar's own result, for a truth that holds the numbers of the columns, or 0 and 1."""
        classes = list(range(self.values.shape[1] if self.values.ndim == 2 else 2))
        given = {"truth": self.truth, kind: self.values, "weight": self.weight}
        return own(function, **given, **options, classes=classes)

    def coded(self, labels: Any) -> tuple["Scores", Array]:
        """With each truth as its place among the sorted `labels`, and those."""
        _require_one_class_a_row(self.truth)
        seen = distinct(self.truth)
        classes = seen if labels is None else np.unique(targets(labels, "labels"))
        if labels is not None and len(strays := seen[~np.isin(seen, classes)]):
            raise InputError(f"`y_true` holds {listing(strays.tolist())}, which `labels` lacks")
        if len(classes) != (columns := self.values.shape[1] if self.values.ndim == 2 else 2):
            raise InputError(
                f"the predictions are for {columns} classes, but there are {len(classes)}: "
                f"{listing(classes.tolist())}; pass each in `labels`"
            )
        return self._replace(truth=_codes(self.truth, classes)), classes
