"""The sampling variance of estimates, and the critical values that go with it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from errbar.arrays import Array
from errbar.elementwise import Each, anywhere, fmax, fmin, maximum, minimum, sqrt, where

Ends: TypeAlias = tuple[Each, Each]

FEW_CLUSTERS = 20
LEAST_FREEDOM = 4.0  # Unevenness alone never leaves fewer degrees of freedom than this.


def normal_quantile(level: float) -> Each:
    """z for a two-sided interval."""
    return special.ndtri((1 + level) / 2)


def student_quantile(level: float, freedom: Each) -> Each:
    """t for a two-sided interval; NaN with no degrees of freedom."""
    find = special.stdtrit if type(freedom) is np.ndarray else _one_quantile
    return find(freedom, (1 + level) / 2)


_one_quantile = lru_cache(maxsize=256)(special.stdtrit)  # A loop asks for the same few.


def hull(one: Ends, other: Ends) -> Ends:
    """The lower low and the higher high, ignoring ends that are NaN."""
    return fmin(one[0], other[0]), fmax(one[1], other[1])


class SamplingVariance(NamedTuple):
    """The variation of an array of estimates, or of just one.

    `variance` and `skew` are over the independent units, of which there are effectively `units`:
    rows, or clusters. `row_variance` and `rows` (Kish's n) always treat rows as independent.

    Uneven weights or clusters make the variance itself noisy: `steadiness` is the share of the
    degrees of freedom that they leave. `other_skew` is that of any other reading of the same
    data, and serves only to warn. Periods of time bring their own `serial_freedom`.
    """

    variance: Any = np.nan
    skew: Any = np.nan
    units: Any = np.nan
    row_variance: Any = np.nan
    rows: Any = np.nan
    steadiness: Any = 1.0
    other_skew: Any = 0.0
    serial_freedom: Any = np.nan
    clustered: bool = False

    @classmethod
    def stack(cls, each: Sequence["SamplingVariance"]) -> "SamplingVariance":
        """Single estimates' variances as one array of them."""
        *columns, clustered = np.array(each).T
        return cls._make([*columns, bool(clustered.any())])

    @property
    def error(self) -> Array:
        """The standard error."""
        return sqrt(self.variance * (1.0 if self.clustered else self.units / (self.units - 1)))

    @property
    def freedom(self) -> Array:
        """The degrees of freedom of a t statistic."""
        most = self.units - 1
        usual = maximum(most * self.steadiness, minimum(most, LEAST_FREEDOM))
        return (
            where(self.serial_freedom > 0, self.serial_freedom, usual) if self.clustered else usual
        )

    @property
    def design_freedom(self) -> Array:
        """The same for a method that takes z on equal, independent rows: on those, infinite."""
        if self.clustered:
            return self.freedom
        if not anywhere(self.steadiness != 1):
            return self.units * np.inf
        return 1 / fmax(1 / self.freedom - 1 / (self.units - 1), 0.0)

    def student(self, level: float) -> Array:
        """t at the units' degrees of freedom."""
        return student_quantile(level, self.freedom)

    def critical(self, level: float) -> Array:
        """What stands in for z, given the weights and the clusters."""
        return student_quantile(level, self.design_freedom)

    @property
    def design_effect(self) -> Array:
        """How much clusters inflate the variance. With none to go by, a cluster is one row."""
        ratio = self.variance / self.row_variance
        return where(self.row_variance > 0, ratio, self.rows / self.units)

    def deflation(self, level: float) -> Array:
        """How many of Kish's rows a z method needs for one: 1 without weights or clusters."""
        widening = (self.critical(level) / student_quantile(level, np.inf)) ** 2
        return maximum(1.0, self.design_effect * widening) if self.clustered else widening


def steadiness(effective: Array | float, count: Array | float) -> Array:
    """The share of degrees of freedom left when `count` uneven units are worth `effective` ones.

    The variance weighs units by their squared weights, which are more uneven still. The exponent
    was chosen by simulation.
    """
    return minimum(effective / count, 1.0) ** 2


def observed_steadiness(effective: Any, count: Any, concentration: Any) -> Array:
    """The same, or less by Satterthwaite's formula, given sum u^4 / (sum u^2)^2 or NaN."""
    by_weight, excess = steadiness(effective, count), concentration - 1 / count
    return by_weight / fmax(1.0, by_weight * (effective - 1) * excess / 2)
