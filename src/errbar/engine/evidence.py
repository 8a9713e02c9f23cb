"""How strongly the data say that a slice is worse than the rest, as a one-sided z score.

A slice must pass two tests, since each alone is too eager on some small slices. One uses the
slice's own interval, which fails if its few values happen to agree. The other uses the spread of
the whole data, which fails under heavy tails and clusters.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from errbar.arrays import Array
from errbar.engine.measure import Reader
from errbar.engine.slices import Slicer
from errbar.errors import InputError
from errbar.intervals.spread import Ends, normal_quantile
from errbar.metrics.registry import UNIT, Asked
from errbar.recipes.base import Measured, Recipe

FEWEST_ROWS = 5
_WHOLE_LEVEL = 0.95


class Examiner:
    """Weighs slices in one metric of one model. A `group` gives each cell's slice."""

    def __init__(self, slicer: Slicer, asked: Asked, model: int) -> None:
        if not isinstance(asked.recipe, Recipe) or asked.metric.better is None:
            raise InputError(f"{asked.spelled} has no better direction, so no slice is weak in it")
        self._slicer, self._recipe, self._model = slicer, asked.recipe, model
        self._sign = 1 if asked.metric.better == "higher" else -1
        self._bounds = asked.metric.bounds
        unclustered = replace(slicer.plan, request=replace(slicer.plan.request, cluster=None))
        everything = np.zeros(slicer.state.cells.size, np.int64)
        reader = Reader(replace(slicer, plan=unclustered), everything, 1, _WHOLE_LEVEL)
        self.whole = whole = reader.measure(self._recipe, model)
        if whole.labels is not None:
            raise InputError(f"{asked.spelled} has a value for each class; choose a single number")
        low, high = (self._steadied(end)[0] for end in _ends(whole))
        self._row_variance = whole.n[0] * ((high - low) / (2 * normal_quantile(_WHOLE_LEVEL))) ** 2

    def measure(self, group: Array, size: int, level: float | None) -> Measured:
        """The metric in each slice."""
        return Reader(self._slicer, group, size, level).measure(self._recipe, self._model)

    def testable(self, group: Array, size: int) -> Array:
        """Which slices have a value, enough rows, and a rest to be held against."""
        measured = self.measure(group, size, None)
        sized = (measured.n >= FEWEST_ROWS) & (measured.n < self.whole.n[0])
        return sized & np.isfinite(measured.value) & np.isfinite(self._row_variance)

    def screen(self, group: Array, size: int, level: float) -> Array:
        """The evidence against all slices at once, taking the whole as a mix of slice and rest."""
        measured, whole = self.measure(group, size, level), self.whole
        value, n = measured.value, measured.n
        rest = (whole.n * whole.value - n * value) / (whole.n - n)
        room = self._arms(measured)[0]
        for flag in measured.flags if self._slicer.cluster is None else ():
            if flag.code == "no_spread":  # Such a slice has only the pooled test.
                room = np.where(flag.mask, 0.0, room)
        own = normal_quantile(level) * self._sign * (rest - value) / room
        return np.minimum(own, self._pooled(value, rest, n))

    def confirm(self, inside: Array, level: float) -> float:
        """The evidence against one slice, given the rest as it really is and its uncertainty."""
        measured = self.measure(inside.astype(np.int64), 2, level)
        better, worse = np.nan_to_num(self._arms(measured), nan=0.0, posinf=np.inf)
        gap = self._sign * (measured.value[0] - measured.value[1])
        evidence = normal_quantile(level) * gap / np.hypot(better[1], worse[0])
        return float(np.nan_to_num(evidence, posinf=np.inf))

    def _arms(self, measured: Measured) -> tuple[Array, Array]:
        """How much better, and how much worse, each value could be."""
        low, high = _ends(measured)
        up, down = high - measured.value, measured.value - low
        return (up, down) if self._sign > 0 else (down, up)

    def _pooled(self, value: Array, rest: Array, n: Array) -> Array:
        """The evidence if every slice's rows varied as the whole data's do."""
        variance = self._row_variance * (1 / n + 1 / (self.whole.n - n))
        gap = (self._steadied(self.whole.value) - self._steadied(value)) / (1 - n / self.whole.n)
        score = self._sign * gap / np.sqrt(variance)
        if self._bounds == UNIT:  # A binomial tail stays honest where events are few.
            trials = self.whole.value * (1 - self.whole.value) / variance
            good, usual = (x if self._sign > 0 else 1 - x for x in (value, np.clip(rest, 0, 1)))
            tail = special.betainc(trials * (1 - good), trials * good + 1, 1 - usual)
        else:
            tail = special.stdtr(n - 1, -score)
        # Even where nothing varies, chance can put the n worst rows in one slice.
        log_chance = np.log1p(self.whole.n) + special.betaln(n + 1, self.whole.n - n + 1)
        return np.minimum.reduce([score, -special.ndtri(tail), -special.ndtri_exp(log_chance)])

    def _steadied(self, value: Array) -> Array:
        """A scale without the long tail of a metric that, like R2, has a top and no bottom."""
        least, most = self._bounds
        return -np.log(most - value) if least == -math.inf and most < math.inf else value


def _ends(measured: Measured) -> Ends:
    return measured.ends or (measured.value * np.nan, measured.value * np.nan)
