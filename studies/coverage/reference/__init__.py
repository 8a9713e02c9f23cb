"""The metrics in plain NumPy, sharing no code with errbar.

A formula reads one model's rows under several sets of weights at once, and gives a value for each
set. One set gives a population's true value, and a set for each resample gives the bootstrap.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from errbar.arrays import Array

T = TypeVar("T")


@dataclass
class Weighed:
    """Rows, with `weights[set, row]`."""

    truth: Array
    given: Array
    weights: Array
    classes: int = 0
    _kept: dict[object, Any] = field(default_factory=dict)

    def mean(self, values: Array) -> Array:
        """The weighted mean of one number a row."""
        return self.weights @ values / self.once(_total)

    def once(self, compute: Callable[..., T], *arguments: object) -> T:
        """`compute(self, *arguments)`, kept for the other formulas that need it."""
        key = compute, arguments
        if key not in self._kept:
            self._kept[key] = compute(self, *arguments)
        return self._kept[key]


def _total(rows: Weighed) -> Array:
    return rows.weights.sum(axis=1)


Formula: TypeAlias = Callable[[Weighed], Array]
