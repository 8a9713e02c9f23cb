"""The second derivatives of each row's loss in its scores."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from errbar.arrays import Array
from errbar.losses.classification import balanced_at


@dataclass(frozen=True)
class Curvature:
    """For each data row the matrix diag(diagonal) - outer outer', never formed.

    With an `anchor`, `diagonal` acts on the differences of the scores from that class's score, and
    `outer` sums to zero. Entries off the diagonal are never positive.
    """

    diagonal: Array
    outer: Array | None = None
    anchor: Array | None = None

    def take(self, rows: Array) -> Self:
        """Some of the data rows."""
        parts = (self.outer, self.anchor)
        taken = (None if part is None else part.take(rows, axis=-1) for part in parts)
        return type(self)(self.diagonal.take(rows, axis=-1), *taken)

    def times(self, change: Array) -> Array:
        """How the slopes move for a change in the scores."""
        if self.anchor is not None:
            change = change - np.take_along_axis(change, self.anchor[None], axis=0)
        moved = self.diagonal * change
        if self.outer is not None:
            moved -= self.outer * np.einsum("kn,kn->n", self.outer, change)
        return moved if self.anchor is None else balanced_at(self.anchor, moved.T).T

    def alike(self) -> bool:
        """Whether every pair of scores has the same coupling, as in a softmax at W = 0."""
        return self.anchor is None and bool((self.diagonal == self.diagonal[0]).all())

    def coupling(self, j: int, k: int) -> Array:
        """Minus one entry off the diagonal of every row's matrix."""
        coupling: Any = 0.0 if self.outer is None else self.outer[j] * self.outer[k]
        if self.anchor is None:
            return coupling
        coupling += self.diagonal[j] * (self.anchor == k) + self.diagonal[k] * (self.anchor == j)
        return np.maximum(coupling, 0.0)

    def main_diagonal(self) -> Array:
        """The diagonal of every row's matrix."""
        main = self.diagonal.copy()
        if self.anchor is not None:
            np.put_along_axis(main, self.anchor[None], main.sum(axis=0, keepdims=True), axis=0)
        return main if self.outer is None else np.maximum(main - self.outer**2, 0.0)
