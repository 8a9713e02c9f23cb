"""Metrics of the order of scores, for two classes or for each class against the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from errbar.arrays import Array
from errbar.elementwise import Each
from errbar.estimators.base import (
    Average,
    Estimates,
    Estimator,
    Pairing,
    View,
    cluster_flags,
    left_out_flag,
    small_class_flag,
)
from errbar.estimators.curves.one_vs_rest import ClassEstimate, OneVsOne, OneVsRest
from errbar.estimators.curves.sorted_scores import CurveStatistic, SortedScores
from errbar.estimators.samples import UNPAIRED, Sample, each_sample, pairing_of
from errbar.inference.contrasts import Wald
from errbar.inference.curves import ClassSums, CurveInterval
from errbar.inference.dependence import Influences
from errbar.inference.mean import student_interval
from errbar.inference.variance import Ends, SamplingVariance, hull
from errbar.notes import Flag
from errbar.summaries.base import Spec, Summary
from errbar.summaries.ordered import OrderedRows

_LARGE_TIE = "many scores tie near the threshold, so the value may be a whole step away"


@dataclass(frozen=True)
class OfCurve(Estimator):
    """A statistic of sorted scores, and an average of it over the classes.

    With no `interval`, the statistic brackets itself. A `symmetric` statistic is the same for
    either of two classes. `paired` names the test of two models: joining their intervals' arms,
    Student's on the influences, or DeLong's z test where that applies. `zero` explains a 0.
    Well below `chance`, the scores look reversed.
    `limits` names the argument that bounds it on a sketch: `monotone`, if raising a positive's
    score never lowers it. With `pairs`, an average is over the pairs of classes. It rests on the
    share of the negatives that is `negatives_read`. If `rough`, its influences cannot stand alone.
    """

    statistic: Callable[[SortedScores], CurveStatistic]
    method: str
    interval: CurveInterval | None = None
    average: Average | None = None
    needs_negatives: bool = True
    symmetric: bool = False
    paired: Literal["arms", "student", "delong"] = "arms"
    zero: str = ""
    limits: Literal["monotone", "step sum", "gap"] | None = None
    chance: float | None = None
    pairs: bool = False
    negatives_read: float = 1.0
    rough: bool = False

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The rows."""
        return [OrderedRows()]

    def average_in(self, view: View) -> Average:
        """The average in force."""
        unnamed = self.symmetric and self.average is None and view.positive is None
        return "macro" if unnamed else view.average(self.average)

    def _reader(self, view: View, paired: bool = False) -> OneVsRest:
        average = self.average_in(view)
        kind = OneVsOne if self.pairs and average != "binary" else OneVsRest
        return kind(
            self.statistic, self.needs_negatives, average, view, paired, self.negatives_read
        )

    def estimate(self, view: View, model: int) -> Estimates:
        """The value in each group, with its interval."""
        reader = self._reader(view)
        average = reader.average
        groups = each_sample(view, [model], lambda rows: (rows.n, list(reader.read(rows, model))))
        found = [one for _, each in groups for one in each]
        single = view.single and average == "binary" and self.interval is not None
        value: Each = (
            np.float64(found[0].value) if single else np.array([one.value for one in found])
        )
        n = groups[0][0] if single else np.array([n for n, each in groups for _ in each])
        estimates = Estimates(value, n, "delta" if reader.combines else self.method)
        for name in {name for one in found for name in one.details}:
            estimates.details[name] = np.array([r.details.get(name, np.nan) for r in found])
        self.describe(estimates, view, average, [one.absent for one in found])
        if view.level is not None:
            if single and self.interval:
                one = found[0]
                sampling = SamplingVariance(*np.array(one.variance[:-1]))
                smallest: Each = one.smallest
                estimates.ends = self.interval(
                    value, ClassSums(*np.array(one.sides)), sampling, view.level
                )
            else:
                sampling = SamplingVariance.stack([one.variance for one in found])
                smallest = np.array([one.smallest for one in found])
                estimates.influences = Influences.stack([one.summed for one in found])
                ends = self._averaged_ends if reader.combines else self._ends
                estimates.ends = ends(found, view, view.level)
            estimates.flags += [
                small_class_flag(smallest),
                *cluster_flags(sampling),
                *self.reversed_flags(estimates.ends),
            ]
            if any(jumps := [one.jumps for one in found]):
                estimates.flags.append(Flag(np.array(jumps), "large_tie", "warning", _LARGE_TIE))
        return estimates

    def describe(
        self, estimates: Estimates, view: View, average: Average, absent: Sequence[Sequence[bool]]
    ) -> None:
        """Add the average and the notes on the values, given each group's `absent` classes."""
        value, flags = estimates.value, estimates.flags
        estimates.labels = view.classes if average == "none" else None
        estimates.options = {"average": average}
        needed = "both the class and the rest" if self.needs_negatives else "the class"
        flags.append(Flag(value != value, "undefined", "warning", f"the truth must hold {needed}"))
        if self.zero:
            flags.append(Flag(value == 0, "unreachable", "info", self.zero))
        if average in ("macro", "weighted"):
            flags.append(left_out_flag(np.array(absent).T, view.classes))

    def reversed_flags(self, ends: Ends) -> list[Flag]:
        """The warning for scores that do surely worse than chance."""
        message = (
            "this is worse than chance, as if the scores were reversed; check that `positive` is "
            "the class that a higher score speaks for"
        )
        return (
            []
            if self.chance is None
            else [Flag(ends[1] < self.chance, "reversed_score", "warning", message)]
        )

    def _ends(self, found: Sequence[ClassEstimate], view: View, level: float) -> Ends:
        if self.interval is None:
            low, high = np.array([one.bracket for one in found]).T
            return low, high
        value, sides = np.array([r.value for r in found]), np.array([r.sides for r in found])
        sampling = SamplingVariance.stack([one.variance for one in found])
        if self.average_in(view) == "micro":  # A row's entries for its classes are not independent.
            sampling = sampling._replace(row_variance=sides[:, 2:].sum(axis=1), clustered=True)
        return self.interval(value, ClassSums(*sides.T), sampling, level)

    def _averaged_ends(self, found: Sequence[ClassEstimate], view: View, level: float) -> Ends:
        """The delta method, joined by the classes' mean arms shrunk as averaging shrinks the error.

        The arms bring the skew near 0 and 1, and a width where the delta method has none.
        """
        parts = [part for one in found for part in one.parts]
        value, shares = np.array([r.value for r in found]), np.array([r.shares for r in found])
        sampling = SamplingVariance.stack([one.variance for one in found])

        def mean(values: Array) -> Array:
            return np.where(shares > 0, shares * values.reshape(shares.shape), 0.0).sum(axis=1)

        errors = mean(np.sqrt([part.variance.variance for part in parts]))
        shrink = np.sqrt(sampling.variance) / errors
        # Influences that cancel exactly, as with constant scores, say nothing of other samples.
        shrink = np.where((shrink > 1e-9) & (shrink < 1), shrink, 1.0)
        centre = value - mean(np.array([part.bias for part in parts]))  # Bias does not shrink.
        low, high = (centre + shrink * (mean(x) - centre) for x in self._ends(parts, view, level))
        if self.rough:
            return low, high
        return hull(student_interval(value, sampling, level), (low, high))

    def pairing(self, view: View, old: int, new: int) -> Pairing:
        """Each row's influence on both models."""
        reader = self._reader(view, paired=True)
        delong = (
            self.paired == "delong"
            and reader.average in ("binary", "none")
            and not view.grouping.clustered
        )

        def paired(
            sample: Sample, index: int, a: ClassEstimate, b: ClassEstimate
        ) -> list[Influences]:
            if a.influence is None or b.influence is None:
                return UNPAIRED
            if a.jumps or b.jumps:  # Zero influences take no credit for the pairing.
                return sample.paired(0 * a.influence, 0 * b.influence)
            if delong:
                code = index if reader.average == "none" else view.need_positive()
                return [_delong(sample, code, b.influence - a.influence)]
            return sample.paired(a.influence, b.influence)

        def read(model: int) -> list[tuple[Sample, list[ClassEstimate]]]:
            return each_sample(view, [model], lambda rows: (rows, list(reader.read(rows, model))))

        # Of more than two models each is in several pairs, which repays keeping its influences.
        again = "model2" in view.summary(OrderedRows()).scored.columns
        before, after = (
            view.shared((self, k), partial(read, k)) if again else read(k) for k in (old, new)
        )
        each = [
            paired(sample, index, *pair)
            for (sample, a), (_, b) in zip(before, after, strict=True)
            for index, pair in enumerate(zip(a, b, strict=True))
        ]
        if self.paired == "arms":
            return pairing_of(each)
        change = Influences.stack([one[0] for one in each])
        if self.paired == "delong":
            return Pairing(change, None, "delong", _z_test) if delong else Pairing(change)
        smallest = np.array([one.smallest for _, found in before for one in found])

        def padded(difference: Array, sampling: SamplingVariance) -> Wald:
            """As if the models parted on one more row of the smaller class."""
            return Wald(difference, sampling.error**2 + 1 / smallest**2, sampling.freedom)

        return Pairing(change, correction=padded, flags=[small_class_flag(smallest)])


def _delong(sample: Sample, code: int, change: Array) -> Influences:
    """The influences on a difference, with each of two classes' own degrees of freedom."""
    positive = sample.kept.column("truth") == code
    a, b = (sample.select(rows).summed(change[rows]) for rows in (positive, ~positive))
    sides = ClassSums(*np.array([[a.rows], [b.rows], [a.squares], [b.squares]], np.float64))
    return Influences(sides.delong()[0][0])


def _z_test(difference: Array, sampling: SamplingVariance) -> Wald:
    return Wald(difference, sampling.variance)
