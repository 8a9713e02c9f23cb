"""Statistics that no bounded summary gives, read from each group's rows with their influences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np

from errbar.arrays import Array, dot
from errbar.data.rows import Rows
from errbar.elementwise import Each
from errbar.estimators.base import (
    Estimates,
    Estimator,
    Pairing,
    View,
    cluster_flags,
    small_class_flag,
    without_spread,
)
from errbar.estimators.samples import UNPAIRED, Sample, each_sample, kish, pairing_of
from errbar.inference.dependence import Influences
from errbar.inference.variance import Ends, SamplingVariance, observed_steadiness
from errbar.kernels.compiler import jitable
from errbar.kernels.rowwise import Rowwise, evaluated, first
from errbar.notes import Flag
from errbar.summaries.base import Spec, Summary
from errbar.summaries.moments import Term
from errbar.summaries.ordered import Ordered, OrderedRows

_ROUNDING = 1e-12


class UndefinedError(Exception):
    """A statistic has no value on some rows. The message says why."""


class RowStatistic(NamedTuple):
    """A value, and its derivative by each row's share of the weight: its `influence`.

    `sides`, of 0 and 1, are given if it needs enough rows of each of two classes.
    """

    value: float
    influence: Array | Rowwise
    sides: Array | None = None


@dataclass(frozen=True)
class KeptTerm(Spec[Ordered]):
    """Rows that hold a `term` in place of each model's numbers, and another as their `truth`."""

    term: Term
    truth: Term

    keeps_rows = True

    @property
    def key(self) -> str:
        """The summary's name."""
        return f"ordered:{self.term.key},{self.truth.key}"

    def build(self, rows: Rows) -> Ordered:
        """Keep a batch."""
        columns = {"truth": self.truth.values(rows, 0), "weight": rows.weight, "cell": rows.cell}
        for model in range(len(rows.predictions)):
            columns[f"model{model}"] = self.term.values(rows, model)
        return Ordered(
            {name: [x if rows.lent else x.copy()] for name, x in columns.items() if x is not None}
        )


def mean(values: Array, share: Array | None) -> Each:
    """The mean, given each row's share of the weight unless they are equal."""
    return dot(values, share) / (len(values) if share is None else 1)


def explained(part: float, whole: float, excess: Rowwise, undefined: str) -> RowStatistic:
    """One less the ratio of a mean loss to a baseline's.

    `excess` is a row's `saving`, once the two numbers that this takes lead its parameters.
    """
    if not 0 < whole < np.inf:
        raise UndefinedError(undefined if whole <= 0 else "the losses are too large for float64")
    formula, truth, prediction, more, _ = excess
    influence = Rowwise(formula, truth, prediction, (part / whole, 1 / whole, *cast(Any, more)))
    if abs(1 - part / whole) < _ROUNDING and np.abs(influence.values()).max() < _ROUNDING:
        return RowStatistic(0.0, np.zeros(len(truth)))  # The model is the baseline.
    return RowStatistic(1 - part / whole, influence)


@jitable
def saving(baseline: Any, loss: Any, parameters: Any) -> Any:
    """A row's influence on `explained`, given the means' ratio and one over the baseline's."""
    return (baseline * parameters[0] - loss) * parameters[1]


def saved(loss: Array, baseline: Array, share: Array | None, undefined: str) -> RowStatistic:
    """`explained`, given each row's two losses."""
    excess = Rowwise(saving, baseline, loss, ())
    return explained(mean(loss, share), mean(baseline, share), excess, undefined)


@dataclass(frozen=True)
class OfRows(Estimator):
    """`statistic(truth, numbers, shares of the weight or None)` of the rows that are `kept`."""

    statistic: Callable[[Array, Array, Any], RowStatistic]
    method: str
    interval: Callable[[Each, SamplingVariance, float], Ends]
    kept: Spec[Ordered] = field(default_factory=OrderedRows)

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The rows."""
        return [self.kept]

    def _read(self, sample: Sample, model: int) -> RowStatistic | str:
        """The statistic, or else why it is undefined."""
        truth, numbers = sample.kept.column("truth"), sample.kept.column(f"model{model}")
        share = None if sample.weight is None else sample.weight / sample.mass
        try:
            return self.statistic(truth, numbers, share)
        except UndefinedError as error:
            return str(error)

    def estimate(self, view: View, model: int) -> Estimates:
        """The value in each group, with its interval."""

        def read(sample: Sample) -> tuple[list[float], str, Influences]:
            if isinstance(found := self._read(sample, model), str):
                return [sample.n, np.nan, np.inf], found, Influences()
            if view.level is None:
                return [sample.n, found.value, np.inf], "", Influences()
            numbers = [sample.n, found.value, _smaller_side(sample, found.sides)]
            return numbers, "", _summed(sample, found.influence)

        numbers, reasons, each = zip(*each_sample(view, [model], read, self.kept), strict=True)
        n, value, smallest = view.each(np.array(numbers, np.float64))
        why = reasons[0] if view.single else reasons.__getitem__
        estimates = Estimates(
            value,
            n,
            self.method,
            flags=[
                Flag(value != value, "undefined", "warning", why),
                Flag(
                    abs(value) == np.inf, "infinite", "warning", "the loss of some row is infinite"
                ),
            ],
        )
        if view.level is not None:
            estimates.influences = (
                Influences(*np.array(each[0][:5])) if view.single else Influences.stack(each)
            )
            sampling = view.variance(estimates.influences)
            ends = self.interval(value, sampling, view.level)
            estimates.ends, doubts = without_spread(ends, sampling)
            estimates.flags += [*doubts, small_class_flag(smallest), *cluster_flags(sampling)]
        return estimates

    def pairing(self, view: View, old: int, new: int) -> Pairing:
        """Each row's influence on both models."""

        def paired(sample: Sample) -> list[Influences]:
            a, b = self._read(sample, old), self._read(sample, new)
            if isinstance(a, str) or isinstance(b, str):
                return UNPAIRED
            before, after = evaluated(a.influence), evaluated(b.influence)
            return [_summed(sample, u) for u in (after - before, before, after)]

        return pairing_of(each_sample(view, [old, new], paired, self.kept))


def _summed(sample: Sample, influence: Array | Rowwise) -> Influences:
    """With their skew, and with the degrees of freedom that a few large ones leave."""
    rowwise = influence if isinstance(influence, Rowwise) else Rowwise(first, influence, influence)
    _, squares, cubes, fourth = rowwise.power_sums(4, sample.weight, sample.frequency)
    if sample.clustered:
        summed = sample.summed(evaluated(influence) / sample.mass)
    else:
        summed = Influences(squares / sample.mass**2, sample.rows)
    concentration = fourth / squares**2
    return summed._replace(
        steadiness=observed_steadiness(sample.rows, sample.n, concentration),
        skew=cubes / squares**1.5 if squares else 0.0,
        # Extremes on both sides leave no skew, so the kurtosis beyond a normal's warns too.
        other_skew=max(concentration - 3 / sample.rows, 0.0) ** 0.5,
    )


def _smaller_side(sample: Sample, sides: Array | None) -> float:
    if sides is None:
        return np.inf
    weight = np.ones(sample.size) if sample.weight is None else sample.weight
    return min(kish(weight[sides == side], sample.frequency) for side in (0, 1))
