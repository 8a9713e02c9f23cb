"""Elementary functions for formulas that run both on arrays and inside kernels.

On arrays they are NumPy's. Inside a kernel they are branch-free polynomials, good to about
1e-15, because calls to libm stop a loop from vectorising.
"""

import math
from typing import Any

import numpy as np

from errbar.kernels.compiler import FUSED_MULTIPLY, compiles_to, jitable

_LN2_HIGH = 0.693147180369123816490  # Short enough that its product with an exponent is exact.
_LN2_LOW = 1.90821492927058770002e-10
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_ONE_BITS = 0x3FF0000000000000
_MANTISSA = (1 << 52) - 1
_ATANH = tuple(2 / (2 * k + 1) for k in range(10))
_EXP = tuple(1 / math.factorial(k) for k in range(13))


def _scalar_where(condition: Any, chosen: Any, other: Any) -> Any:
    return chosen if condition else other


@compiles_to(_scalar_where)
def where(condition: Any, chosen: Any, other: Any) -> Any:
    """`chosen` where the condition holds, else `other`."""
    return np.where(condition, chosen, other)


def _scalar_log(x: Any) -> Any:
    # x = m 2^k with m near 1, and log m = 2 atanh((m - 1) / (m + 1)).
    subnormal = x < 2.0**-1022
    bits = np.float64(x * 2.0**54 if subnormal else x).view(np.int64)
    bits += _ONE_BITS - _ROOT_HALF_BITS
    k = np.float64(np.int32(bits >> 52)) - (1077.0 if subnormal else 1023.0)
    m = np.int64((bits & _MANTISSA) + _ROOT_HALF_BITS).view(np.float64)
    s = (m - 1.0) / (m + 1.0)
    z = s * s
    z2 = z * z
    c = _ATANH
    even = c[0] + z2 * (c[2] + z2 * (c[4] + z2 * (c[6] + z2 * c[8])))
    odd = c[1] + z2 * (c[3] + z2 * (c[5] + z2 * (c[7] + z2 * c[9])))
    result = k * (_LN2_HIGH + _LN2_LOW) + s * (even + z * odd)
    edge = -np.inf if x == 0.0 else (np.nan if x < 0.0 else x)
    return result if (x > 0.0) & (x < np.inf) else edge


@compiles_to(_scalar_log, FUSED_MULTIPLY)
def log(x: Any) -> Any:
    """The natural logarithm."""
    return np.log(x)


def _scalar_log1p(x: Any) -> Any:
    rounded = 1.0 + x
    lost = (x - (rounded - 1.0)) / rounded
    return log(rounded) + (lost if abs(x) < 1.0 else 0.0)


@compiles_to(_scalar_log1p)
def log1p(x: Any) -> Any:
    """log(1 + x), accurate near zero."""
    return np.log1p(x)


def _scalar_decay(x: Any) -> Any:
    # exp(-x) = 2^k exp(r) with |r| <= log(2) / 2.
    k = np.rint(x * -1.4426950408889634)
    r = (-x - k * _LN2_HIGH) - k * _LN2_LOW
    r2 = r * r
    c = _EXP
    even = c[0] + r2 * (c[2] + r2 * (c[4] + r2 * (c[6] + r2 * (c[8] + r2 * (c[10] + r2 * c[12])))))
    odd = c[1] + r2 * (c[3] + r2 * (c[5] + r2 * (c[7] + r2 * (c[9] + r2 * c[11]))))
    exponent = np.float64(k + (2.0**52 + 1023.0)).view(np.int64)
    return 0.0 if x > 708.0 else (even + r * odd) * np.int64(exponent << 52).view(np.float64)


@compiles_to(_scalar_decay, FUSED_MULTIPLY)
def decay(x: Any) -> Any:
    """exp(-x) for x >= 0. Inside a kernel, results below 1e-307 are 0."""
    return np.exp(-x)


@jitable
def positive_part(x: Any) -> Any:
    """max(x, 0), keeping NaN."""
    return where(x < 0.0, 0.0, x)


@jitable
def softplus(x: Any) -> Any:
    """log(1 + exp(x)), without overflow."""
    return positive_part(x) + log1p(decay(np.abs(x)))
