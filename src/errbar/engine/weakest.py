"""The search for slices where a model does worse than on the rest of the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral
from typing import NamedTuple, overload

import numpy as np
from scipy import special

from errbar.arrays import Array
from errbar.engine.estimate import Estimate
from errbar.engine.evidence import FEWEST_ROWS, Examiner
from errbar.engine.measure import to_results
from errbar.engine.results import Slice
from errbar.engine.run import Run
from errbar.engine.slices import Slicer
from errbar.errors import InputError, counted, quote
from errbar.intervals.spread import normal_quantile
from errbar.kernels.policy import running
from errbar.metrics.registry import Asked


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
        if not self.tried:
            return (
                f"No slice could be tested in {self.metric}: that needs a finite interval on the "
                f"whole data, and a slice with a value on {FEWEST_ROWS} rows or more."
            )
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

    @property
    def inside(self) -> Array:
        return self.group == self.code


def find_weakest(run: Run, asked: Asked, model: int, count: int, level: float) -> Weakest:
    """Test every slice of each `by` column, and of each pair of them, against the rest."""
    request, slicer = run.plan.request, Slicer(run.plan, run.state)
    if not request.by:
        raise InputError("`weakest` searches the `by` columns; pass at least one")
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"the number of weak slices must be 1 or more, not {quote(count)}")
    crossings = [names for size in (1, 2) for names in combinations(request.slice_columns, size)]
    slicings = [slicer.slices(x) for x in (*crossings, *(by for by in request.by if len(by) > 2))]
    with running(run.compiled), np.errstate(all="ignore"):
        examiner = Examiner(slicer, asked, model)
        testable = [examiner.testable(group, len(slices)) for group, slices in slicings]
        tried = sum(int(mask.sum()) for mask in testable)
        # The level at which each end of an interval is a one-sided test, corrected for `tried`.
        strict = 1 - 2 * min((1 - level) / max(tried, 1), 0.25)
        suspects = []
        for (group, slices), mask in zip(slicings, testable, strict=True):
            evidence = examiner.screen(group, len(slices), strict)
            codes = np.flatnonzero(mask & (evidence > normal_quantile(strict))).tolist()
            suspects += [_Suspect(float(evidence[k]), slices[k], group, k) for k in codes]
        weak = []
        for found in _confirmed(suspects, examiner, strict, count):
            measured = examiner.measure(found.inside.astype(np.int64), 2, level)
            rest, own = (r.estimate for r in to_results(measured, asked, "", [{}, {}], level))
            p_value = float(special.ndtr(-found.evidence))
            weak.append(WeakSlice(found.slice, own, rest, p_value, min(1.0, p_value * tried)))
    return Weakest(asked.spelled, request.models[model].name, tried, tuple(weak))


def _confirmed(
    suspects: Sequence[_Suspect], examiner: Examiner, level: float, count: int
) -> list[_Suspect]:
    """The `count` strongest suspects, each held against its real rest, which costs a pass."""
    found: list[_Suspect] = []
    seen = set()
    for suspect in sorted(suspects, key=_by_evidence)[: 4 * count + 10]:
        if len(found) == count and found[-1].evidence >= suspect.evidence:
            break  # Confirming only ever lowers the evidence.
        if (cells := suspect.inside.tobytes()) not in seen:  # A pair may repeat a single.
            seen.add(cells)
            evidence = min(suspect.evidence, examiner.confirm(suspect.inside, level))
            if evidence > normal_quantile(level):
                found.append(suspect._replace(evidence=evidence))
                found = sorted(found, key=_by_evidence)[:count]
    return found


def _by_evidence(suspect: _Suspect) -> tuple[float, int]:
    """The strongest first. Rounding keeps noise from putting a pair before the same single."""
    return -round(suspect.evidence, 6), len(suspect.slice)
