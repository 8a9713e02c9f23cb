"""Penalties on the weights of a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.losses.base import check_option
from errbar.losses.links import checked_numbers


@dataclass(frozen=True)
class L1:
    """strength * sum|W|, which drives weights to exactly zero."""

    strength: float = 1.0

    def __post_init__(self) -> None:
        check_option("l1", self.strength)

    def value(self, W: Any) -> float:
        """The penalty."""
        return float(self.strength * np.abs(_weights(W)).sum())

    def gradient(self, W: Any) -> Array:
        """Its slope in each weight, taken as 0 at a weight of 0."""
        return self.strength * np.sign(_weights(W))

    def prox(self, W: Any, step: float) -> Array:
        """The V that minimises step * penalty(V) + sum((V - W)^2) / 2: a soft threshold."""
        check_option("step", step)
        weights, reach = _weights(W), step * self.strength
        return weights - np.clip(weights, -reach, reach)


@dataclass(frozen=True)
class L2:
    """strength * sum(W^2), with no factor of one half, which shrinks every weight."""

    strength: float = 1.0

    def __post_init__(self) -> None:
        check_option("l2", self.strength)

    def value(self, W: Any) -> float:
        """The penalty."""
        return float(self.strength * np.square(_weights(W)).sum()) if self.strength else 0.0

    def gradient(self, W: Any) -> Array:
        """Its slope in each weight."""
        return 2.0 * self.strength * _weights(W)

    def prox(self, W: Any, step: float) -> Array:
        """The V that minimises step * penalty(V) + sum((V - W)^2) / 2."""
        check_option("step", step)
        return _weights(W) / (1.0 + 2.0 * step * self.strength)


def _weights(given: Any) -> Array:
    return checked_numbers(given, "`W`")
