"""One metric of some arrays, and the lean route for a call that is like an earlier one.

Planning costs a small call far more than its arithmetic does, and a loop makes the same call
again and again. So a plan is kept for calls with the same options and types of array. They are
checked, summarised and estimated by the same code as any other. Whatever is refused goes on to
the general route, which alone raises errors.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from errbar.api.evaluation import Evaluation
from errbar.arrays import Label
from errbar.data.columns import axis_labels, plain_series, rows_of, table_columns
from errbar.data.labels import Labels
from errbar.data.memory import MemorySource
from errbar.data.profile import Profile
from errbar.data.rows import UncheckedError
from errbar.data.source import BATCH_ROWS, HEAD_ROWS, Batch, Column, at_row, batch_rows
from errbar.engine import executor
from errbar.engine.diagnostics import check_complete, input_notes
from errbar.engine.estimate import Estimate
from errbar.engine.finishing import finished
from errbar.engine.measure import find
from errbar.engine.plan import Plan
from errbar.engine.slices import Slicer
from errbar.engine.state import Run, State, summarise
from errbar.errors import InputError
from errbar.estimators.base import Grouping, View
from errbar.estimators.confusion_matrix import Tabulation
from errbar.kernels.policy import repays_compiler, repays_reading, running
from errbar.metrics.registry import BoundMetric
from errbar.notes import Note
from errbar.options import BatchOptions
from errbar.summaries.base import ONLY_CELL

_ARRAYS = frozenset(BatchOptions.__annotations__)
PLAIN = frozenset({bool, int, float, str, type(None)})
_MOST_KEPT = 256
_UNLIKE_ANY: tuple[None, dict[str, Any], int] = None, {}, 0


# A metric's estimate, its estimates by class or its matrix; and all the notes on them.
Answer: TypeAlias = tuple[Any, Sequence[Note]]


class _Planned:
    """A plan for arrays that make one cell, and what followed from it in the last call."""

    def __init__(self, plan: Plan, level: float | None) -> None:
        self._plan, self._level = plan, level
        self._width, self._batch_rows = plan.width, batch_rows(plan.width + 1)
        self._last: tuple[Sequence[Label], dict[str, int], View, Sequence[Note]] | None = None

    @np.errstate(all="ignore")
    def answer(self, arrays: Mapping[str, Any], size: int) -> Answer:
        """The answer for arrays of this length."""
        plan = self._plan
        if size > self._batch_rows:
            state = executor.fold(plan, MemorySource(arrays), lent=True)
            with running(repays_reading(state.kept_bytes)):
                return self.read(state)
        batch = Batch({x: arrays[x.name] for x in plan.validator.wanted}, size, at_row)
        with running(repays_compiler(size * self._width)):
            return self.read(summarise(plan, batch, lent=True))

    def read(self, state: State) -> Answer:
        """The answer for a state."""
        plan, last, labels = self._plan, self._last, state.labels
        # The validator gives the same object while labels keep their values and their types.
        if last and last[0] is labels and dict.__eq__(last[1], state.tallies):
            plan.task.check_whole(plan.request, plan.metrics, state.summaries)
        else:
            check_complete(plan, state)
            blank = Slicer(plan, state).view(Grouping(ONLY_CELL, 1), self._level).of({})
            own = list(input_notes(plan, state, blank.classes))
            last = self._last = labels, dict(state.tallies), blank, own
        view, notes = last[2].of(state.summaries), last[3]
        if len(plan.metrics) == 1:
            return self._of_metric(plan.metrics[0], view, notes)
        return [self._of_metric(bound, view, notes)[0] for bound in plan.metrics], notes

    def _of_metric(self, bound: BoundMetric, view: View, notes: Sequence[Note]) -> Answer:
        if isinstance(estimator := bound.estimator, Tabulation):
            return estimator.matrices(view, 0)[0], notes
        estimates = estimator.estimate(view, 0)
        return _answer(estimates.labels, finished(estimates, bound, self._level), notes)


class _Plans(NamedTuple):
    """The plans for one kind of call: one for each set of true labels, if those matter."""

    by_labels: bool
    each: dict[Hashable, _Planned]


_kept: dict[Hashable, _Plans] = {}


def answer(bound: BoundMetric, given: Mapping[str, Any], *others: BoundMetric) -> Answer:
    """One metric of some arrays, given the options. With `others`, a list from the one pass."""
    try:
        kind, arrays, size = _sorted_out(bound, given)
        if kind and others:
            kind = kind, *((x.metric, *x.options.items()) for x in others)
        if plans := _kept.get(kind):
            labels = None
            if plans.by_labels and size > BATCH_ROWS:  # The validator holds the rest to these.
                labels = _as_set(Labels.of(rows_of(arrays["truth"], slice(HEAD_ROWS))).values)
            elif plans.by_labels:
                arrays["truth"] = truth = Labels.of(arrays["truth"])
                labels = _as_set(truth.values)
            if planned := plans.each.get(labels):
                return planned.answer(arrays, size)
    except (InputError, UncheckedError):
        kind = None
    try:
        return _general([bound, *others], given, kind, lent=True)
    except UncheckedError:  # A check that was left to the reader of the lent rows has failed.
        return _general([bound, *others], given, None, lent=False)


def _sorted_out(
    bound: BoundMetric, given: Mapping[str, Any]
) -> tuple[Hashable, dict[str, Any], int]:
    """All that a plan depends on but the values, or None; the arrays; and their length."""
    kind: list[Any] = [bound.metric, *bound.options.items()]
    arrays, sizes, plain, index = {}, set(), True, None
    for name, x in given.items():
        if type(x) in PLAIN:
            kind += name, type(x), x
        elif name not in _ARRAYS:
            if not (spelled := _in_full(x)):
                return _UNLIKE_ANY
            kind += name, spelled
        elif type(x) is np.ndarray and x.ndim == 1 and x.dtype.kind in "biufU":
            arrays[name] = x
            kind += name, x.dtype
            sizes.add(len(x))
        elif series := plain_series(x):
            arrays[name], own = series
            kind += name, type(x), str(x.name), series[0].dtype
            sizes.add(len(series[0]))
            if own is not None:
                plain, index = plain and (index is None or index.equals(own)), own
        elif table_columns(x) is not None or axis_labels(x, 1) is not None:
            return _UNLIKE_ANY
        else:
            arrays[name], plain = x, False
            kind += name, type(x), str(getattr(x, "name", None))
    if plain:
        return (tuple(kind), arrays, sizes.pop()) if len(sizes) == 1 else _UNLIKE_ANY
    source = MemorySource({name: given[name] for name in arrays})
    arrays = {name: x for (name, _), x in source.whole(Column(x, "auto") for x in arrays).items()}
    kind += ((getattr(x, "dtype", type(x)), x.shape[1:]) for x in arrays.values())
    return _UNLIKE_ANY if source.notes else (tuple(kind), arrays, source.rows or 0)


def _in_full(option: Any) -> str | None:
    """An option's plain values as text. Other libraries' own texts leave things out."""
    each = option.tolist() if isinstance(option, np.ndarray | np.generic) else option
    types = set(map(type, each if type(each) in (list, tuple, range) else [each]))
    return repr(each) if all(issubclass(x, np.generic) for x in types - PLAIN) else None


def _as_set(labels: Collection[Label | None]) -> Hashable:
    """Labels with their types, since True equals 1."""
    return frozenset(zip(labels, map(type, labels), strict=True))


def _general(
    bounds: list[BoundMetric], given: Mapping[str, Any], kind: Hashable, *, lent: bool
) -> Answer:
    evaluation, bound = Evaluation.of({**given, "metrics": bounds, "pictures": False}), bounds[0]
    source, request, notes = evaluation.open(None)
    if len(request.models) > 1:
        raise InputError(f"{bound.metric.function} measures one model; use `compare` for several")
    profiles: list[Profile] = []

    def planner(profile: Profile) -> Plan:
        profiles.append(profile)
        return replace(evaluation.plan(profile), bare=True)

    plan, state = executor.read(source, request, planner, lent=lent)
    run, level = Run(plan, state.noting(notes)), evaluation.options["level"]
    arrays = {name for name, x in given.items() if name in _ARRAYS and x is not None}
    simple = type(source) is MemorySource and set(source.columns) == arrays and not source.paths
    # A task decodes its raw columns, and only in a matrix does that not rest on the values.
    raw = (given[name] for name, reading in plan.validator.wanted if reading == "raw")
    simple = simple and all(type(x) is np.ndarray and x.ndim == 2 for x in raw)
    simple = simple and bool(plan.schema.outputs or not plan.schema.axes)
    if kind and simple and not (notes or request.keys or bound.is_own):
        _keep(kind, profiles[-1], _Planned(plan, level))
    if bounds[1:]:
        with np.errstate(all="ignore"):
            return _Planned(plan, level).read(run.state)
    findings = find(run, level)
    if findings.matrices:
        return findings.matrices[0].matrix, findings.notes
    labels = [result.label for result in findings.results]
    estimates = [result.estimate for result in findings.results]
    return _answer(None if labels == [None] else labels, estimates, findings.notes)


def _keep(kind: Hashable, profile: Profile, planned: _Planned) -> None:
    """Keep a plan that rests on nothing in the data, or on nothing but the true labels."""
    by_labels = profile.asked == ["labels"]
    if by_labels or not profile.asked:
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        plans = _kept.setdefault(kind, _Plans(by_labels, {}))
        if len(plans.each) >= _MOST_KEPT:
            plans.each.clear()
        plans.each[_as_set(profile.labels) if by_labels else None] = planned


def _answer(
    labels: Sequence[Label | None] | None, estimates: Sequence[Estimate], notes: Sequence[Note]
) -> Answer:
    if notes:
        notes = list(dict.fromkeys(notes))
        estimates = [estimate.with_notes(*notes) for estimate in estimates]
    if labels is None:
        return estimates[0], estimates[0].notes
    every = dict.fromkeys(note for estimate in estimates for note in estimate.notes)
    return dict(zip(labels, estimates, strict=True)), list(every)
