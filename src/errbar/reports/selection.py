"""Choosing the classes and slices that matter, when there are too many to show."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from errbar.data.periods import is_date
from errbar.engine.gates import Check, GateResult
from errbar.engine.results import Difference, Record, Result, Slice
from errbar.engine.slice_finder import FEWEST_ROWS
from errbar.engine.state import Run

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

MOST_ROWS = 20
_WEAKEST, _LARGEST, _LATEST = 10, 5, 5


class Chosen(NamedTuple):
    """The positions of the entries to show, and why those; `reason` is empty if that is all."""

    positions: Sequence[int]
    reason: str = ""

    def among(self, entries: Sequence[T]) -> list[T]:
        """The entries at these positions."""
        return [entries[index] for index in self.positions]


def grouped(entries: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Entries by a key, in the order in which the keys first occur."""
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return dict(groups)


def gravest_first(gate: GateResult | None) -> list[Check]:
    """A gate's checks: the failed, then the undecided, then the passed."""
    order = ["failed", "undecided", "passed"]
    return [] if gate is None else sorted(gate.checks, key=lambda c: order.index(c.outcome))


def leading(results: Sequence[Result]) -> Result:
    """The first result whose metric has a better direction, or else the first."""
    return next((result for result in results if result.asked.metric.better), results[0])


def weakness(result: Result) -> tuple[bool, float]:
    """A sort key: the best that the interval allows, so that a few unlucky rows do not lead."""
    estimate, higher = result.estimate, result.asked.metric.better != "lower"
    best = estimate.high if higher else estimate.low
    if estimate.level is None or math.isinf(estimate):
        best = float(estimate)
    if math.isnan(best):
        return True, math.inf
    return estimate.n < FEWEST_ROWS, best if higher else -best


def is_ordered(run: Run, where: Slice) -> bool:
    """Whether a slice is one of a sequence, such as weeks, ranges or ordered categories."""
    request = run.plan.request
    declared = {*request.cuts, *run.state.orders, request.columns.get("time")}
    return any(name in declared or is_date(value) for name, value in where.items())


def step_name(run: Run, column: str) -> str:
    """What one slice of a column is called: "week" if it is cut so, or else by the column."""
    cut = run.plan.request.cuts.get(column)
    return cut if isinstance(cut, str) else column


def _latest(records: Sequence[Record], count: int) -> list[int]:
    """The positions of the last few slices that are not the null."""
    known = (k for k in reversed(range(len(records))) if None not in records[k].slice.values())
    return list(islice(known, count))


def that_matter(
    run: Run, results: Sequence[Result], plural: str = "slices", sizes: Sequence[float] = ()
) -> Chosen:
    """Of one metric's results, all if they are few, and otherwise the weakest and the largest.

    `sizes` counts the rows of each one's slice or class; by default, its estimate's n does.
    Slices in a sequence stay in their order, and the last are shown in place of the largest.
    """
    everything = range(len(results))
    if len(results) <= MOST_ROWS:
        return Chosen(everything)
    first, sizes = results[0], sizes or [result.estimate.n for result in results]
    among, ordered = f"Of {len(results):,} {plural}, the", is_ordered(run, first.slice)
    if ordered and first.asked.metric.better is None:
        return Chosen(_latest(results, MOST_ROWS)[::-1], f"{among} last {MOST_ROWS}.")
    if first.asked.metric.better is None:
        largest = heapq.nlargest(_WEAKEST + _LARGEST, everything, sizes.__getitem__)
        return Chosen(largest, f"{among} {len(largest)} largest.")
    weak = heapq.nsmallest(_WEAKEST, everything, lambda index: weakness(results[index]))
    reason = f"{among} {_WEAKEST} weakest in {first.metric}"
    reason += " by the best that their intervals allow" if first.estimate.level else ""
    if ordered:
        shown = sorted({*weak, *_latest(results, _LATEST)})
        return Chosen(shown, f"{reason}, and the last {_LATEST}, all in order.")
    if min(sizes) == max(sizes):
        return Chosen(weak, f"{reason}.")
    others = (index for index in everything if index not in weak)
    largest = heapq.nlargest(_LARGEST, others, sizes.__getitem__)
    return Chosen(weak + largest, f"{reason}, then the {_LARGEST} largest of the rest.")


def that_differ(run: Run, differences: Sequence[Difference]) -> Chosen:
    """All if they are few, and otherwise those that are worse, then by the evidence.

    Of slices in a sequence, each metric's last is always shown.
    """
    everything = range(len(differences))
    if len(differences) <= MOST_ROWS:
        return Chosen(everything)

    def concern(index: int) -> tuple[bool, float, float]:
        found = differences[index]
        p = 2.0 if math.isnan(found.p_value) else found.p_value
        return found.verdict != "worse", p, -found.candidate_value.n

    chosen = heapq.nsmallest(_WEAKEST + _LARGEST, everything, concern)
    order = "any that are worse, then those with the least p"
    order = order if differences[0].candidate_value.level else "the largest"
    if is_ordered(run, differences[0].slice):
        last = {x.metric: k for k, x in enumerate(differences) if None not in x.slice.values()}
        chosen, order = list({*chosen, *last.values()}), f"{order}, and the last"
    return Chosen(sorted(chosen), f"{len(chosen)} of {len(differences):,} differences: {order}.")
