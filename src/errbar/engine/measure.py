"""From a state to its findings: every metric, for every model and slice."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, cycle
from typing import Any, NamedTuple, cast

import numpy as np

from errbar.arrays import Array
from errbar.caching import cached_property
from errbar.data.periods import is_date
from errbar.engine import gaps, unpaired
from errbar.engine.diagnostics import check_complete, input_notes
from errbar.engine.finishing import finished
from errbar.engine.multiple_testing import Measured, Tests, adjust
from errbar.engine.ranks import rankings
from errbar.engine.results import Findings, Paired, Result, Slice, Tabulated
from errbar.engine.slices import Slicer
from errbar.engine.state import Run
from errbar.engine.units import independent_units
from errbar.engine.unpaired import TABLE
from errbar.errors import InputError, quote
from errbar.estimators.all_pairs import against_first, all_pairs
from errbar.estimators.base import Estimates, Estimator, Grouping, View
from errbar.estimators.confusion_matrix import Tabulation
from errbar.estimators.contrast import Contrast, Side, contrast
from errbar.inference.dependence import Dependence
from errbar.inference.serial import Serial
from errbar.inference.stretches import stretch_length, stretches
from errbar.kernels.policy import repays_reading, running
from errbar.metrics.registry import BoundMetric
from errbar.notes import Flag, Note


class Reader:
    """Measures metrics in the groups of one grouping of a state.

    A `caveat` says what the `dependence` leaves out. It goes on each interval, and bars any test.
    """

    def __init__(
        self,
        slicer: Slicer,
        group: Array,
        size: int,
        level: float | None,
        dependence: Dependence | None = None,
        caveat: Note | None = None,
    ) -> None:
        self.slicer, self.caveat = slicer, caveat
        self.view = slicer.view(Grouping(group, size, dependence or slicer.dependence), level)

    def measure(self, estimator: Estimator, model: int) -> Estimates:
        """One model's values and intervals."""
        with np.errstate(all="ignore"):
            estimates = self.slicer.wrapped(estimator).estimate(self.view, model)
        if (note := self.caveat) and estimates.ends:
            flag = Flag(~np.isnan(estimates.ends[0]), note.code, note.severity, note.message)
            estimates = replace(estimates, flags=[*estimates.flags, flag])
        return estimates

    def contrast(self, estimator: Estimator, old: Side, new: Side) -> Contrast:
        """One side against another."""
        return contrast(self.slicer.wrapped(estimator), self.view, old, new)

    def joined(self, group: Array, size: int) -> "Reader":
        """A reader of unions of the groups, given the union that each belongs to."""
        own, level = self.view.grouping, self.view.level
        return Reader(self.slicer, group[own.group], size, level, own.dependence, self.caveat)

    @cached_property
    def _stretch(self) -> int:
        own = self.view.grouping
        if type(own.dependence) is not Serial or own.dependence.cluster is None:
            return 0
        return stretch_length(own.dependence.cluster, own.group, own.size)

    def borrowing(self, whole: Sequence[Estimates]) -> "Reader":
        """Itself, unless its groups are stretches of time too short to show their correlation."""
        series = [x.influences.clusters for x in whole if x.influences and x.influences.clusters]
        if not (series and self._stretch):
            return self
        own = self.view.grouping
        dependence = stretches(own.dependence.cluster, series, self._stretch)
        return Reader(self.slicer, own.group, own.size, self.view.level, dependence, self.caveat)

    @cached_property
    def plain_view(self) -> View:
        """The same view, for values with no intervals."""
        return replace(self.view, level=None, single=False, _shared={})

    @cached_property
    def units(self) -> Array | None:
        """How many independent units each group has, where that is not an estimate's n."""
        return independent_units(Run(self.slicer.plan, self.slicer.state), self.view.grouping)


class Reading(NamedTuple):
    """One metric in one grouping: each model's `own` estimates, and all those as `results`."""

    reader: Reader
    bound: BoundMetric
    slices: Sequence[Slice]
    own: Sequence[Estimates]
    results: list[Result]

    @classmethod
    def of(
        cls,
        reader: Reader,
        bound: BoundMetric,
        slices: Sequence[Slice],
        whole: Sequence[Estimates] = (),
    ) -> "Reading":
        """Measure every model, given any estimates of theirs on the `whole` data."""
        estimator, own, results = cast(Estimator, bound.estimator), [], list[Result]()
        for index, model in enumerate(reader.slicer.plan.request.models):
            own.append(reader.borrowing(whole[index : index + 1]).measure(estimator, index))
            results += to_results(own[-1], bound, model.name, slices, reader.view.level)
        if TABLE in slices[0]:
            results = list(map(unpaired.of_table, results))
        return cls(reader.borrowing(whole), bound, slices, own, results)

    @property
    def width(self) -> int:
        """How many estimates a model has in each slice."""
        return len(self.own[0].labels or [None])

    def add_no_skill(self) -> None:
        """Give each defined estimate its no-skill value, if the state holds what that takes."""
        reader, constant = self.reader, self.bound.no_skill
        if not constant or any(x.key not in reader.view.summaries for x in constant.specs((0,))):
            return
        values = reader.slicer.wrapped(constant).estimate(reader.plain_view, 0).value
        for result, value in zip(self.results, cycle(np.ravel(values).tolist()), strict=False):
            if not (math.isnan(value) or math.isnan(result.estimate)):
                result.estimate.no_skill = value + 0.0

    def measured(self) -> Measured:
        """The results as tests take them."""
        values, units = np.array([(r.estimate, r.estimate.n) for r in self.results], float).T
        if (counts := self.reader.units) is not None:
            units = np.tile(counts.repeat(self.width), len(self.own))
        least, most = self.bound.metric.bounds
        least = max(least, min(x.least for x in self.own))
        most = min(most, max(x.most for x in self.own))
        return Measured(self.results, values, units, (least, most), self.reader.caveat)

    def between_models(self, every_pair: bool) -> list[Tests]:
        """Each model against the first, or else against each earlier one."""
        if TABLE in self.slices[0]:
            return self._between_tables(every_pair)
        view, own, measured = self.reader.view, self.own, self.measured()
        estimator = self.reader.slicer.wrapped(cast(Estimator, self.bound.estimator))
        each = np.arange(size := len(self.slices) * self.width)
        tested = []
        for x in (all_pairs if every_pair else against_first)(estimator, view, own):
            old, new = ((models[:, None] * size + each).ravel() for models in (x.old, x.new))
            tested.append(Tests(measured, old, new, x.contrast, x.identical))
        return tested

    def _between_tables(self, every_pair: bool) -> list[Tests]:
        tables = list(dict.fromkeys(where[TABLE] for where in self.slices))
        tested: list[Tests] = []
        for index, table in enumerate(tables if every_pair else tables[:1]):
            old, new, *_ = next(gaps.held_against(self.slices, TABLE, table))
            later = np.array([tables.index(self.slices[k][TABLE]) > index for k in new], bool)
            tested += self.between_slices(gaps.Held(old[later], new[later]))
        return tested

    def between_slices(self, held: gaps.Held) -> Iterator[Tests]:
        """Some slices against others, for each model."""
        measured, width, size = self.measured(), self.width, len(self.slices) * self.width
        old, new = ((x[:, None] * width + np.arange(width)).ravel() for x in (held.old, held.new))
        for model, own in enumerate(self.own if len(new) else ()):
            sides = Side(model, own, old), Side(model, own, new)
            found = self.reader.contrast(cast(Estimator, self.bound.estimator), *sides)
            yield Tests(measured, old + model * size, new + model * size, found)


def read(run: Run, level: float | None) -> tuple[Findings, list[list[Reading]]]:
    """Every result of a run, and for each slicing the readings behind them."""
    plan, state = run.plan, run.state
    check_complete(plan, state)
    slicer = Slicer(plan, state)
    classes, positive = slicer.classes
    notes = list(dict.fromkeys(input_notes(plan, state, classes)))
    findings = Findings(level, classes, None if positive is None else classes[positive], notes)
    readings: list[list[Reading]] = []
    stacked = (TABLE,) in plan.request.by
    for names in plan.request.by if stacked else ((), *plan.request.by):
        group, slices = slicer.slices(names)
        within = slicer.within(group, len(slices)) if set(names) - {TABLE} else ()
        reader = Reader(slicer, group, len(slices), level, *within)
        reader.view.single = not (plan.paired or state.cells.keys)
        readings.append([])
        for bound in plan.metrics:
            if not isinstance(bound.estimator, Tabulation):
                whole = readings[0][len(readings[-1])].own if names and not stacked else ()
                readings[-1].append(reading := Reading.of(reader, bound, slices, whole))
                findings.results += reading.results
                if not plan.bare:
                    reading.add_no_skill()
                continue
            for index, model in enumerate(plan.request.models):
                matrices = zip(slices, bound.estimator.matrices(reader.view, index), strict=True)
                found = (Tabulated(model.name, *pair) for pair in matrices)
                findings.matrices += map(unpaired.of_table, found) if stacked else found
    return findings, readings


@np.errstate(all="ignore")
def find(
    run: Run,
    level: float | None,
    reference: Mapping[str, Any] | None = None,
    pairs: Paired = False,
    *,
    ranks: bool = False,
) -> Findings:
    """Read a run at a confidence level, and test some `pairs` of its models.

    With `ranks`, the tests are only those that rank the models, and only the ranks are kept.
    """
    with running(repays_reading(run.state.kept_bytes)):
        findings, readings = read(run, level)
        if ranks:
            _rank(findings, readings)
        elif pairs:
            tested = [x for one in chain(*readings) for x in one.between_models(pairs == "all")]
            adjust(tested, level)
            findings.differences = [found for tests in tested for found in tests.differences()]
        if reference:
            sliced = [name for name in run.plan.request.slice_columns if name != TABLE]
            columns = gaps.checked(reference, sliced)
            tested = [x for own in readings[1:] if own for x in _gaps(own, columns, findings)]
            adjust(tested, level)
            findings.gaps = [gap for tests in tested for gap in tests.gaps()]
            if not findings.gaps:
                raise InputError("there is no slice to hold against the `reference`; check `by`")
    return findings


def _rank(findings: Findings, readings: Sequence[Sequence[Reading]]) -> None:
    usable = (k for k, x in enumerate(readings[0]) if x.bound.metric.better and not x.own[0].labels)
    if (chosen := next(usable, None)) is None:
        raise InputError(
            "a leaderboard needs a metric with one value and a better direction; add one to "
            "`metrics`"
        )
    whole = readings[0][chosen]
    # Unpaired tables need not have the same slices, so they are ranked only as wholes.
    ranked = readings[:1] if TABLE in whole.slices[0] else readings
    tested, models = [own[chosen].between_models(True) for own in ranked], len(whole.results)
    adjust(chain(*tested), findings.level)
    findings.rankings = [ranking for every in tested for ranking in rankings(every, models)]
    if findings.level and (resamples := whole.own[0].resamples) and whole.own[1:]:
        count, pairs = resamples.values.shape[1], models * (models - 1) // 2
        if 2 * pairs >= (1 - findings.level) * (count + 1):
            message = (
                f"{count:,} resamples are too few to tell any of {pairs:,} pairs apart; raise "
                "resamples in bootstrap_metric"
            )
            findings.notes.append(Note("too_few_resamples", "warning", message))


def _gaps(
    readings: Sequence[Reading], reference: Mapping[str, Any], findings: Findings
) -> Iterator[Tests]:
    """The tests of one slicing's slices against their references."""
    reader, slices = readings[0].reader, readings[0].slices
    for column in (name for name in slices[0] if name in reference):
        for held in gaps.held_against(slices, column, reference[column]):
            own, findings.reference_rules[column] = readings, held.rule
            if held.rule == gaps.PREVIOUS and _is_alphabetical(reader.slicer, column, slices):
                message = (
                    f"column {quote(column)} holds text, so the previous slice is by the alphabet; "
                    "`cut` dates by the calendar, or give an ordered categorical"
                )
                findings.notes.append(Note("unordered_slices", "warning", message))
            if held.group is not None:
                joined = reader.joined(held.group, len(held.slices))
                own = [Reading.of(joined, reading.bound, held.slices) for reading in readings]
            for reading in own:
                yield from reading.between_slices(held)


def _is_alphabetical(slicer: Slicer, column: str, slices: Sequence[Slice]) -> bool:
    if column in slicer.plan.request.cuts or column in slicer.state.orders:
        return False
    return any(isinstance(x[column], str) and not is_date(x[column]) for x in slices)


def to_results(
    estimates: Estimates,
    bound: BoundMetric,
    model: str,
    slices: Sequence[Slice],
    level: float | None,
) -> Iterator[Result]:
    """Each estimate with its metric, slice and class."""
    options: dict[str, Any] = {
        **bound.options,
        **bound.conventions,
        **{k: v for k, v in estimates.options.items() if k in bound.options},
    }
    places = ((where, label) for where in slices for label in estimates.labels or [None])
    for (where, label), estimate in zip(places, finished(estimates, bound, level), strict=True):
        yield Result(bound, options, where, label, model, estimate)
