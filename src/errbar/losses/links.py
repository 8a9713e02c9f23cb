"""From raw scores to probabilities and decisions, along the last axis and in float64."""

import math
from typing import Any

import numpy as np
from scipy import special

from errbar.arrays import Array
from errbar.errors import InputError
from errbar.inputs.columns import adapt, to_numbers
from errbar.inputs.memory import table_columns
from errbar.inputs.rows import require
from errbar.kernels.softmax import log_normaliser


def log_probabilities(logits: Array, normaliser: tuple[Array, Array]) -> Array:
    """The log-softmax of a matrix, given its `log_normaliser`."""
    top, excess = normaliser
    return (logits - top[:, None]) - excess[:, None]


def log_softmax(logits: Any) -> Array:
    """The logarithms of `softmax`, exact even where the probabilities round to 0 or 1."""
    values = _numbers(logits, "`logits`")
    if values.ndim == 0 or values.shape[-1] == 0:
        raise InputError("`logits` needs one value for each class along its last axis")
    matrix = values.reshape(-1, values.shape[-1])
    top, excess = normaliser = log_normaliser(matrix)
    complaint = "as the largest logit of the row; make one logit finite, and none +inf"
    require(~np.isnan(excess), "`logits`", top, _row, complaint)
    return log_probabilities(matrix, normaliser).reshape(values.shape)


def softmax(logits: Any) -> Array:
    """Probabilities from logits. A logit of -inf masks its class."""
    return np.exp(log_softmax(logits))


def sigmoid(logits: Any) -> Array:
    """The probability of the positive class, from its log-odds."""
    return special.expit(_numbers(logits, "`logits`"))


def decide(scores: Any, threshold: float = 0) -> Array:
    """The class that scores point to, as a number from zero.

    With one score a row, 1 where it is at least `threshold` and else 0. With one score a class
    along the last axis, the position of the largest, and the first on a tie.
    """
    values = _numbers(scores, "`scores`")
    if math.isnan(threshold):
        raise InputError("`threshold` is NaN; pass a number")
    if values.ndim < 2 or values.shape[-1] == 1:
        return ((values if values.ndim < 2 else values[..., 0]) >= threshold).astype(np.int64)
    if threshold != 0:
        raise InputError("`threshold` needs one score a row; several are decided by the largest")
    return values.argmax(axis=-1)


def _row(index: int) -> str:
    return f"row {index}"


def _numbers(given: Any, what: str) -> Array:
    """Checked float64 values of any shape."""
    if columns := table_columns(given):
        return np.column_stack([_numbers(column, what) for column in columns.values()])
    if not hasattr(given, "shape"):
        try:
            given = np.asarray(given)
        except ValueError:
            raise InputError(
                f"the rows of {what} differ in length; give each one value a class"
            ) from None
    shape = tuple(given.shape)
    flat = adapt(given if len(shape) in (1, 2) else given.reshape(-1, *shape[-1:]), what)
    values = to_numbers(flat, what, _row).astype(np.float64, copy=False)
    require(~np.isnan(values), what, values, _row, "which is not a number; correct or remove it")
    return values if len(shape) == 1 else values.reshape(shape)
