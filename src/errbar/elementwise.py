"""NumPy's elementwise functions, for formulas that run on an array of estimates or on just one.

On one number NumPy takes ten to thirty times as long as these do, which would be most of a small
call. That number is a NumPy float, so that dividing by zero does what it does in an array.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy import float64, ndarray

# One number for each estimate: an array, or a NumPy scalar if there is only one.
Each: TypeAlias = Any


def where(condition: Each, chosen: Each, other: Each) -> Each:
    """`chosen` where the condition holds, else `other`."""
    if type(condition) is ndarray:
        return np.where(condition, chosen, other)
    found = chosen if condition else other
    return float64(found) if type(found) is float else found


def minimum(a: Each, b: Each) -> Each:
    """The smaller, or NaN if either is."""
    if type(a) is ndarray or type(b) is ndarray:
        return np.minimum(a, b)
    found = a if a <= b or a != a else b
    return float64(found) if type(found) is float else found


def maximum(a: Each, b: Each) -> Each:
    """The larger, or NaN if either is."""
    if type(a) is ndarray or type(b) is ndarray:
        return np.maximum(a, b)
    found = a if a >= b or a != a else b
    return float64(found) if type(found) is float else found


def fmin(a: Each, b: Each) -> Each:
    """The smaller, or the one that is not NaN."""
    return (
        np.fmin(a, b) if type(a) is ndarray or type(b) is ndarray else where(a <= b or b != b, a, b)
    )


def fmax(a: Each, b: Each) -> Each:
    """The larger, or the one that is not NaN."""
    return (
        np.fmax(a, b) if type(a) is ndarray or type(b) is ndarray else where(a >= b or b != b, a, b)
    )


def sqrt(x: Each) -> Each:
    """The square root."""
    return float64(math.sqrt(x)) if type(x) is not ndarray and x >= 0 else np.sqrt(x)


def anywhere(mask: Each) -> bool:
    """Whether a condition holds for any estimate."""
    return bool(np.count_nonzero(mask) if type(mask) is ndarray else mask)


def total(values: Each) -> Each:
    """The sum along the first axis."""
    return np.add.reduce(values, 0)
