"""Two classes sorted by score: what a statistic of the ROC or precision-recall curve reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from errbar.arrays import Array, dot
from errbar.elementwise import total
from errbar.estimators.samples import kish
from errbar.kernels.ordered import mass_below, sort_carrying, sort_each, split
from errbar.kernels.threads import THREADED_ROWS, in_threads


@dataclass
class ClassScores:
    """The rows of one class in rising order of score. `origin` is where each came from.

    A statistic that has done with `disposable` scores may write over them.
    """

    scores: Array
    weight: Array | None
    frequency: bool = False
    origin: Array | None = None
    disposable: bool = False

    @property
    def total(self) -> float:
        """The class's weight."""
        return len(self.scores) if self.weight is None else float(self.weight.sum())

    @property
    def rows(self) -> float:
        """Kish's n."""
        return len(self.scores) if self.weight is None else kish(self.weight, self.frequency)

    def row_weight(self, part: slice) -> float:
        """The weight of one effective row among some of the rows; 0 if there are none."""
        if self.weight is None or self.frequency:
            return 1.0
        weight = self.weight[part]
        return dot(weight, weight) / weight.sum() if len(weight) else 0.0

    def mean(self, values: Array) -> float:
        """The weighted mean of one number a row."""
        return (total(values) if self.weight is None else dot(values, self.weight)) / self.total

    def below(self, points: Array, ties: float, amounts: Array | None = None) -> Array:
        """The weight below each of the sorted points, plus `ties` times that level with it.

        With `amounts`, each row counts for its amount times its weight.
        """
        weight = self.weight
        if amounts is not None:
            weight = amounts if weight is None else amounts * weight
        return mass_below(points, self.scores, weight, ties)

    def placements(self, other: "ClassScores", then: Callable[[Array], object] | None) -> Array:
        """The weight of the other side that each row outscores, with ties counting half.

        With `then`, which is as in `mass_below`, this is the last use of the scores.
        """
        out = self.scores if then and self.disposable else None
        return mass_below(self.scores, other.scores, other.weight, 0.5, out, then)

    def above(self, points: Array, ties: float = 1.0) -> Array:
        """The weight above each of the sorted points, plus `ties` times that level with it."""
        if self.weight is None:
            return len(self.scores) - self.below(points, 1 - ties)
        # Summed from the top, so that a small weight is not the difference of two large ones.
        return mass_below(-points[::-1], -self.scores[::-1], self.weight[::-1], ties)[::-1]


class SortedScores(NamedTuple):
    """The positives and the negatives."""

    positives: ClassScores
    negatives: ClassScores

    @classmethod
    def of(
        cls,
        is_positive: Sequence[Array],
        scores: Sequence[Array],
        weight: Array | None,
        frequency: bool,
        *,
        origins: bool,
    ) -> Self:
        """Sort chunks of scores by class. Weights and origins take a slower, indirect sort."""
        if weight is None and not origins:
            sort_each(sides := split(scores, is_positive, 2))
            return cls(
                ClassScores(sides[1], None, disposable=True),
                ClassScores(sides[0], None, disposable=True),
            )
        truth, values = np.concatenate(is_positive), np.concatenate(scores)

        def side(code: int) -> ClassScores:
            origin = np.flatnonzero(truth == code)
            chosen = values[origin]
            origin = sort_carrying(chosen, origin)
            own = None if weight is None else weight[origin]
            return ClassScores(chosen, own, frequency, origin)

        return cls(*in_threads(side, (1, 0), worthwhile=len(values) > THREADED_ROWS))

    @classmethod
    def with_cells(
        cls, is_positive: Sequence[Array], scores: Sequence[Array], cells: Sequence[Array]
    ) -> Self:
        """The same for equal rows, with each one's cell as its origin."""
        sides = zip(split(scores, is_positive, 2), split(cells, is_positive, 2), strict=True)
        found = [ClassScores(x, None, False, sort_carrying(x, cell), True) for x, cell in sides]
        return cls(*found[::-1])


@dataclass(slots=True)
class CurveStatistic:
    """A statistic of a sweep.

    `influences` are those of each positive and each negative, per unit of weight.
    `bracket(level, deflation)` gives the interval, for a statistic that needs the curve for that.
    One that `jumps` may be a whole step of tied scores away, which influences don't describe.
    `bias` is about how far noise raises it, which its interval allows for.
    """

    value: float
    influences: Sequence[Array]
    bracket: Callable[[float, float], tuple[float, float]] | None = None
    details: Mapping[str, float] = field(default_factory=dict)
    jumps: bool = False
    bias: float = 0.0


def share_within(limit: float, start: Array, end: Array) -> Array:
    """How much of each span of weight lies under a limit. A point at the limit does not."""
    return np.where(end > start, np.clip((limit - start) / (end - start), 0, 1), start < limit)
