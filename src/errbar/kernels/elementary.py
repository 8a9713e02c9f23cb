"""Elementary functions for formulas that run both on arrays and inside kernels.

On arrays they are NumPy's. Inside a kernel they are branch-free polynomials, good to about
1e-15, because calls to libm stop a loop from vectorising. Where one gives up with NaN, the
kernel's caller works that row out on arrays.
"""

from typing import Any

import numpy as np

from errbar.kernels.compiler import FUSED_MULTIPLY, compiles_to, jitable

_LN2_HIGH = 0.693147180369123816490  # Short enough that its product with an exponent is exact.
_LN2_LOW = 1.90821492927058770002e-10
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_ONE_BITS = 0x3FF0000000000000
_MANTISSA = (1 << 52) - 1
# Beside 2^52 a float's last bits are a whole number, here an exponent with its bias.
_WHOLE_BITS, _WHOLE_BIAS = np.uint64(0x4330000000000000), 2.0**52 + 1023.0
# Chebyshev fits of (2 atanh(s) / s - 2) / s^2 in s^2, and of (exp(r) - 1 - r) / r^2.
_ATANH = (
    0.6666666666666208,
    0.400000000112122,
    0.2857142413651635,
    0.22222862476849542,
    0.18140185202493248,
    0.166219470901774,
)
_EXP = (
    0.5,
    0.1666666666664829,
    0.041666666666651246,
    0.008333333353730026,
    0.0013888888905935026,
    0.00019841208731278122,
    2.48015363053589e-05,
    2.7625116276537982e-06,
    2.761384658057255e-07,
)


def _scalar_where(condition: Any, chosen: Any, other: Any) -> Any:
    return chosen if condition else other


@compiles_to(_scalar_where)
def where(condition: Any, chosen: Any, other: Any) -> Any:
    """`chosen` where the condition holds, else `other`."""
    return np.where(condition, chosen, other)


def _scalar_log(x: Any) -> Any:
    # x = m 2^k with m near 1, and log m = 2 atanh((m - 1) / (m + 1)).
    bits = np.float64(x).view(np.int64) + (_ONE_BITS - _ROOT_HALF_BITS)
    k = np.uint64(np.uint64(bits) >> np.uint64(52) | _WHOLE_BITS).view(np.float64) - _WHOLE_BIAS
    m = np.int64((bits & _MANTISSA) + _ROOT_HALF_BITS).view(np.float64)
    s = (m - 1.0) / (m + 1.0)
    z, c = s * s, _ATANH
    tail = (c[0] + z * c[1]) + (z * z) * ((c[2] + z * c[3]) + (z * z) * (c[4] + z * c[5]))
    result = (k * (_LN2_HIGH + _LN2_LOW) + 2.0 * s) + (s * z) * tail
    return result if (x >= 2.0**-1022) & (x < np.inf) else np.nan


@compiles_to(_scalar_log, FUSED_MULTIPLY)
def log(x: Any) -> Any:
    """The natural logarithm. Inside a kernel it is NaN for 0, subnormals and infinity."""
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
    shifted = x * -1.4426950408889634 + _WHOLE_BIAS
    k = shifted - _WHOLE_BIAS
    r = (-x - k * _LN2_HIGH) - k * _LN2_LOW
    r2, c = r * r, _EXP
    low = (c[0] + r * c[1]) + r2 * (c[2] + r * c[3])
    high = (c[4] + r * c[5]) + r2 * ((c[6] + r * c[7]) + r2 * c[8])
    power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    return 0.0 if x > 708.0 else ((1.0 + r) + r2 * (low + (r2 * r2) * high)) * power


@compiles_to(_scalar_decay, FUSED_MULTIPLY)
def decay(x: Any) -> Any:
    """exp(-x) for x >= 0. Inside a kernel, results below 1e-307 are 0."""
    return np.exp(-x)


def _scalar_positive_part(x: Any) -> Any:
    return 0.0 if x < 0.0 else x


@compiles_to(_scalar_positive_part)
def positive_part(x: Any) -> Any:
    """max(x, 0), keeping NaN."""
    return np.maximum(x, 0.0)


@jitable
def softplus(x: Any) -> Any:
    """log(1 + exp(x)), without overflow."""
    return positive_part(x) + log1p(decay(np.abs(x)))


def _scalar_power(x: Any, exponent: float) -> Any:
    scaled = exponent * log(x)
    return 0.0 if x == 0.0 else decay(-scaled) if abs(scaled) < 700.0 else np.nan


@compiles_to(_scalar_power)
def raised(x: Any, exponent: float) -> Any:
    """x to a power, for x above 0, or for 0 and a power above 0."""
    return x**exponent
