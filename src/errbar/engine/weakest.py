"""The search for slices where a model does worse than on the rest of the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, overload

import numpy as np
from scipy import special

from errbar.arrays import Array
from errbar.engine.estimate import Estimate
from errbar.engine.measure import Reader, to_results
from errbar.engine.results import Slice
from errbar.engine.run import Run
from errbar.engine.slices import Slicer
from errbar.errors import InputError, counted
from errbar.intervals.spread import normal_quantile
from errbar.kernels.policy import running
from errbar.metrics.registry import UNIT, Asked
from errbar.recipes.base import Measured, Recipe

FEWEST_ROWS = 5


@dataclass(frozen=True)
class WeakSlice:
    """A slice and the rest of the data, with a one-sided p-value and Bonferroni's adjustment."""

    slice: Slice
    estimate: Estimate
    rest: Estimate
    p_value: float
    adjusted_p_value: float


@dataclass(frozen=True, repr=False)
class Weakest(Sequence[WeakSlice]):
    """The slices that stand out among those `tried`, the strongest evidence first."""

    metric: str
    model: str
    tried: int
    slices: tuple[WeakSlice, ...]

    @property
    def summary(self) -> str:
        """The finding in a sentence."""
        tried = f"after correcting for the {counted(self.tried, 'slice')} tried"
        if not self.slices:
            return f"No slice stands out as worse than the rest in {self.metric}, {tried}."
        return f"Worse than the rest in {self.metric}, {tried}:"

    @overload
    def __getitem__(self, index: int) -> WeakSlice: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[WeakSlice]: ...
    def __getitem__(self, index: int | slice) -> WeakSlice | Sequence[WeakSlice]:
        return self.slices[index]

    def __len__(self) -> int:
        return len(self.slices)

    def __repr__(self) -> str:
        lines = (
            f"{dict(s.slice)}: {s.estimate!r} against {s.rest!r}, p={s.adjusted_p_value:.2g}"
            for s in self
        )
        return "\n".join([self.summary, *lines])


class _Suspect(NamedTuple):
    evidence: float
    slice: Slice
    group: Array
    code: int


def find_weakest(run: Run, asked: Asked, model: int, count: int, level: float) -> Weakest:
    """Test every slice of each `by` column, and of each pair of them, against the rest."""
    request, slicer = run.plan.request, Slicer(run.plan, run.state)
    if not request.by:
        raise InputError("`weakest` searches the `by` columns; pass at least one")
    columns = request.slice_columns
    names = [
        *combinations(columns, 1),
        *combinations(columns, 2),
        *(by for by in request.by if len(by) > 2),
    ]
    slicings = [slicer.slices(crossing) for crossing in names]
    tried = sum(len(slices) for _, slices in slicings if len(slices) > 1)
    with running(run.compiled), np.errstate(all="ignore"):
        search = _Search(slicer, asked, model, (1 - level) / max(tried, 1))
        suspects = [suspect for slicing in slicings for suspect in search.screen(*slicing)]
        suspects.sort(key=lambda suspect: -suspect.evidence)
        found: list[tuple[float, Slice, Array]] = []
        seen = set()
        for suspect in suspects[: 4 * count + 10]:
            inside = suspect.group == suspect.code
            if inside.tobytes() not in seen and len(found) < count:  # A pair may repeat a single.
                seen.add(inside.tobytes())
                evidence = min(suspect.evidence, search.confirm(inside))
                found += [(evidence, suspect.slice, inside)] if evidence > search.needed else []
        weak = []
        for evidence, where, inside in sorted(found, key=lambda entry: -entry[0]):
            measured = search.measure(inside.astype(np.int64), 2, level)
            rest, own = (r.estimate for r in to_results(measured, asked, "", [{}, where], level))
            p_value = float(special.ndtr(-evidence))
            weak.append(WeakSlice(where, own, rest, p_value, min(1.0, p_value * tried)))
    return Weakest(asked.spelled, request.models[model].name, tried, tuple(weak))


class _Search:
    """A slice must pass two tests, since each alone is too eager on some small slices.

    One uses the slice's own interval, which fails if its few values happen to agree. The other
    uses the spread of the whole data, which fails under heavy tails and clusters.
    """

    def __init__(self, slicer: Slicer, asked: Asked, model: int, alpha: float) -> None:
        if not isinstance(asked.recipe, Recipe) or asked.metric.better is None:
            raise InputError(f"{asked.spelled} has no better direction, so no slice is weak in it")
        self._slicer, self._recipe, self._model = slicer, asked.recipe, model
        self._sign = 1 if asked.metric.better == "higher" else -1
        self._bounded = asked.metric.bounds == UNIT
        self._level = 1 - 2 * min(alpha, 0.25)
        self.needed = normal_quantile(self._level)
        request = replace(slicer.plan.request, cluster=None)
        independent = Slicer(replace(slicer.plan, request=request), slicer.state)
        everything = np.zeros(slicer.state.cells.size, np.int64)
        whole = Reader(independent, everything, 1, 0.95).measure(self._recipe, model)
        if whole.labels is not None:
            raise InputError(f"{asked.spelled} has a value for each class; choose one that has one")
        low, high = whole.ends or (np.full(1, np.nan),) * 2
        self._value, self._n = whole.value[0], whole.n[0]
        self._row_variance = self._n * ((high[0] - low[0]) / (2 * normal_quantile(0.95))) ** 2

    def measure(self, group: Array, size: int, level: float) -> Measured:
        return Reader(self._slicer, group, size, level).measure(self._recipe, self._model)

    def _arms(self, measured: Measured) -> tuple[Array, Array]:
        """How much better, and how much worse, each value could be."""
        low, high = measured.ends or (measured.value * np.nan,) * 2
        arms = high - measured.value, measured.value - low
        return arms if self._sign > 0 else (arms[1], arms[0])

    def screen(self, group: Array, slices: list[Slice]) -> Iterator[_Suspect]:
        """Test all of a slicing's slices at once, taking the whole as a mix of slice and rest."""
        measured = self.measure(group, len(slices), self._level)
        value, n, others = measured.value, measured.n, self._n - measured.n
        rest = (self._n * self._value - n * value) / others
        gap = self._sign * (rest - value)
        variance = self._row_variance * (1 / n + 1 / others)
        pooled = gap / np.sqrt(variance)
        if self._bounded:  # A binomial tail, which stays honest where events are few.
            trials = self._value * (1 - self._value) / variance
            good, expected = (x if self._sign > 0 else 1 - x for x in (value, np.clip(rest, 0, 1)))
            pooled = np.minimum(
                pooled,
                -special.ndtri(
                    special.betainc(trials * (1 - good), trials * good + 1, 1 - expected)
                ),
            )
        # A slice with no spread of its own, such as all zeros, has only the pooled test.
        arm = self._arms(measured)[0]
        for flag in measured.flags:
            arm = (
                np.where(flag.mask, 0.0, arm)
                if flag.code == "no_spread" and self._slicer.cluster is None
                else arm
            )
        evidence = np.minimum(pooled, self.needed * gap / arm)
        for index in np.flatnonzero((evidence > self.needed) & (n >= FEWEST_ROWS) & (others > 0)):
            yield _Suspect(float(evidence[index]), slices[index], group, int(index))

    def confirm(self, inside: Array) -> float:
        """The evidence against the rest as it really is, with its own uncertainty."""
        measured = self.measure(inside.astype(np.int64), 2, self._level)
        better, worse = np.nan_to_num(self._arms(measured), nan=0.0, posinf=np.inf)
        gap = self._sign * (measured.value[0] - measured.value[1])
        return float(
            np.nan_to_num(self.needed * gap / np.hypot(better[1], worse[0]), posinf=np.inf)
        )
