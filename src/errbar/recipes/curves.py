"""Metrics of the order of scores, for two classes or for each class against the rest."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from errbar.arrays import Array
from errbar.intervals.curves import Sides
from errbar.intervals.mean import student_interval
from errbar.intervals.paired import mover, normal_test
from errbar.intervals.spread import Ends, Spread, hull
from errbar.kernels.ordered import THREADED_ROWS
from errbar.kernels.threads import in_threads
from errbar.notes import Flag
from errbar.recipes.base import (
    Average,
    Contrast,
    Measured,
    Recipe,
    View,
    cluster_flags,
    left_out_flag,
    no_test,
    small_class_flag,
)
from errbar.recipes.means import paired_mean
from errbar.recipes.sample import Sample, Variation, each_sample, squares, stack_variations
from errbar.recipes.sweep import Point, Sweep
from errbar.summaries.base import Spec, Summary
from errbar.summaries.ordered import OrderedRows

CurveInterval: TypeAlias = Callable[[Array, Sides, Spread, float], Ends]
_EVERY_CLASS = -1  # Stands for a class code: all rows against all classes, as one problem.


@dataclass
class _Reading:
    """One statistic of one group. `influence` is by row, where that was asked for."""

    value: float = np.nan
    support: float = 0.0
    smallest: float = 0.0
    sides: tuple[float, float, float, float] = (np.nan,) * 4
    variation: Variation = field(default_factory=Variation)
    influence: Array | None = None
    bracket: tuple[float, float] = (np.nan, np.nan)
    details: Mapping[str, float] = field(default_factory=dict)
    parts: Sequence["_Reading"] = ()
    shares: Array = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class OfCurve(Recipe):
    """A statistic of a sweep, and an average of it over the classes.

    With no `interval`, the statistic brackets itself. A `symmetric` statistic is the same for
    either of two classes. `textbook` asks for the plain paired z test. `zero` explains a 0.
    """

    statistic: Callable[[Sweep], Point]
    method: str
    interval: CurveInterval | None = None
    average: Average | None = None
    needs_negatives: bool = True
    symmetric: bool = False
    textbook: bool = False
    zero: str = ""

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The rows."""
        return [OrderedRows()]

    def _average(self, view: View) -> Average:
        unnamed = self.symmetric and self.average is None and view.positive is None
        return "macro" if unnamed else view.average(self.average)

    def measure(self, view: View, model: int) -> Measured:
        """The value in each group, with its interval."""
        average = self._average(view)
        groups = each_sample(
            view, [model], lambda s: (s.n, list(self._read(s, view, model, False)))
        )
        found = [reading for _, readings in groups for reading in readings]
        value = np.array([reading.value for reading in found])
        needed = "both the class and the rest" if self.needs_negatives else "the class"
        measured = Measured(
            value,
            np.array([n for n, readings in groups for _ in readings]),
            self.method if average in ("binary", "none", "micro") else "delta",
            flags=[Flag(np.isnan(value), "undefined", "warning", f"the truth must hold {needed}")],
            labels=view.classes if average == "none" else None,
            options={"average": average},
        )
        for name in {name for reading in found for name in reading.details}:
            measured.details[name] = np.array([r.details.get(name, np.nan) for r in found])
        if self.zero:
            measured.flags.append(Flag(value == 0, "unreachable", "info", self.zero))
        if average in ("macro", "weighted"):
            measured.flags.append(
                left_out_flag(np.array([r.shares == 0 for r in found]), view.classes)
            )
        if view.level is not None:
            spread = stack_variations([reading.variation for reading in found], view)
            ends = self._averaged_ends if average in ("macro", "weighted") else self._ends
            measured.ends = ends(found, view, view.level)
            measured.flags.append(small_class_flag(np.array([r.smallest for r in found])))
            measured.flags += cluster_flags(spread)
        return measured

    def _ends(self, found: Sequence[_Reading], view: View, level: float) -> Ends:
        if self.interval is None:
            low, high = np.array([reading.bracket for reading in found]).T
            return low, high
        value, sides = np.array([r.value for r in found]), np.array([r.sides for r in found])
        spread = stack_variations([reading.variation for reading in found], view)
        if self._average(view) == "micro":  # A row's entries for its classes are not independent.
            spread = replace(spread, row_variance=sides[:, 2:].sum(axis=1), clustered=True)
        return self.interval(value, Sides(*sides.T), spread, level)

    def _averaged_ends(self, found: Sequence[_Reading], view: View, level: float) -> Ends:
        """The delta method, joined by the classes' mean arms shrunk as averaging shrinks the error.

        The arms bring the skew near 0 and 1, and a width where the delta method has none.
        """
        parts = [part for reading in found for part in reading.parts]
        value, shares = np.array([r.value for r in found]), np.array([r.shares for r in found])
        spread = stack_variations([reading.variation for reading in found], view)

        def mean(values: Array) -> Array:
            return np.where(shares > 0, shares * values.reshape(shares.shape), 0.0).sum(axis=1)

        errors = mean(np.sqrt([part.variation.variance for part in parts]))
        shrink = np.where(errors > 0, np.minimum(np.sqrt(spread.variance) / errors, 1.0), 1.0)
        low, high = (value + shrink * (mean(end) - value) for end in self._ends(parts, view, level))
        return hull(student_interval(value, spread, level), (low, high))

    def _read(self, sample: Sample, view: View, model: int, by_row: bool) -> Iterator[_Reading]:
        average = self._average(view)
        combined = average in ("macro", "weighted")
        origins = view.level is not None and (
            by_row or combined or sample.clustered or average == "micro"
        )
        codes: Sequence[int] = range(len(view.classes))
        if average in ("binary", "micro"):
            codes = [view.need_positive() if average == "binary" else _EVERY_CLASS]
        readings = in_threads(
            lambda code: self._read_class(sample, view, model, code, origins),
            codes,
            worthwhile=sample.size * len(codes) > THREADED_ROWS,
        )
        for reading in [_combine(readings, sample, average)] if combined else readings:
            reading.influence = reading.influence if by_row else None
            yield reading

    def _read_class(
        self, sample: Sample, view: View, model: int, code: int, origins: bool
    ) -> _Reading:
        truths, given, weight = (
            sample.kept.columns["truth"],
            sample.kept.columns[f"model{model}"],
            sample.weight,
        )
        codes = range(len(view.classes)) if code == _EVERY_CLASS else [code]
        is_positive = [(truth == k).view(np.uint8) for k in codes for truth in truths]
        scores = [_scores_for(chunk, k, view) for k in codes for chunk in given]
        if weight is not None and code == _EVERY_CLASS:
            weight = np.tile(weight, len(codes))
        sweep = Sweep.of(is_positive, scores, weight, sample.frequency, origins=origins)
        counts = [side.total if sample.frequency else len(side.scores) for side in sweep]
        reading = _Reading(support=sweep.positives.total, smallest=min(counts))
        if not counts[0] or (self.needs_negatives and not counts[1]):
            return reading
        point = self.statistic(sweep)
        reading.value, reading.details = point.value, point.details
        if view.level is None:
            return reading
        pairs = list(zip(sweep, point.influences, strict=True))
        a, b = (squares(influence, side.weight, side.frequency) for side, influence in pairs)
        reading.sides = sweep.positives.rows, sweep.negatives.rows, a, b
        reading.variation = Variation(a + b, 0.0, sample.rows, a + b, sample.rows)
        if origins:
            by_row = np.empty(sample.size * len(codes))
            for side, influence in pairs:
                by_row[side.origin] = influence
            reading.influence = (
                by_row.reshape(len(codes), -1).sum(axis=0) if len(codes) > 1 else by_row
            )
            reading.variation = sample.variation(reading.influence)
        if point.bracket:
            deflation = stack_variations([reading.variation], view).deflation(view.level)[0]
            if np.isfinite(deflation):
                reading.bracket = point.bracket(view.level, deflation)
        return reading

    def contrast(
        self, view: View, model: int, own: tuple[Measured, Measured], level: float
    ) -> Contrast:
        """The two intervals' arms, joined by the correlation of the rows' influences."""
        old, new = own
        if old.ends is None or new.ends is None:
            return Contrast(no_test(old.value), "mover")

        def pair(sample: Sample) -> list[tuple[float, Variation]]:
            found = []
            readings = (self._read(sample, view, index, True) for index in (0, model))
            for index, (a, b) in enumerate(zip(*readings, strict=True)):
                if a.influence is None or b.influence is None:
                    found.append((np.nan, Variation()))
                elif self.textbook:
                    found.append(
                        (np.nan, self._delong(sample, view, index, b.influence - a.influence))
                    )
                else:
                    found.append((sample.correlation(a.influence, b.influence), Variation()))
            return found

        rho, variations = zip(
            *(x for xs in each_sample(view, [0, model], pair) for x in xs), strict=True
        )
        if not self.textbook:
            values, ends = (old.value, new.value), (old.ends, new.ends)
            return Contrast(mover(values, ends, np.array(rho), level), "mover")
        spread = stack_variations(variations, view)
        if spread.clustered or self._average(view) not in ("binary", "none"):
            return paired_mean(new.value - old.value, spread, level)
        return Contrast(normal_test(new.value - old.value, spread.variance, level), "delong")

    def _delong(self, sample: Sample, view: View, index: int, change: Array) -> Variation:
        """The variation of a difference, with each of two classes' own degrees of freedom."""
        average = self._average(view)
        if sample.clustered or average not in ("binary", "none"):
            return sample.variation(change)
        positive = sample.kept.column("truth") == (index if average == "none" else view.positive)
        a, b = (sample.select(rows).variation(change[rows]) for rows in (positive, ~positive))
        sides = Sides(*np.array([[a.rows], [b.rows], [a.variance], [b.variance]], np.float64))
        return Variation(sides.delong()[0][0])


def _scores_for(values: Array, code: int, view: View) -> Array:
    if values.ndim == 2:
        return np.ascontiguousarray(values[:, code], np.float64)
    return values if code == view.positive else -values


def _combine(readings: Iterator[_Reading], sample: Sample, average: Average) -> _Reading:
    """The mean over the classes in the truth. Summing influences as they come saves memory."""
    parts, influence = [], None
    for part in readings:
        if part.influence is not None:
            scaled = part.influence * (1.0 if average == "macro" else part.support)
            influence = scaled if influence is None else influence + scaled
        parts.append(replace(part, influence=None))
    values, support = np.array([[part.value, part.support] for part in parts]).T
    mass = (support > 0) * 1.0 if average == "macro" else support
    value = float(np.sum(np.where(mass > 0, mass * values, 0.0)) / mass.sum())
    smallest = min(part.smallest for part in parts if part.support)
    combined = _Reading(value, smallest=smallest, parts=parts, shares=mass / mass.sum())
    if influence is not None:
        if average == "weighted":  # A row also moves its class's share.
            influence += values[sample.kept.column("truth")] - value
        combined.influence = influence / mass.sum()
        combined.variation = sample.variation(combined.influence)
    return combined
