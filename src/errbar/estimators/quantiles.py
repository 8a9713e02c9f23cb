"""Exact quantiles of a per-row formula."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from errbar.arrays import Array
from errbar.caching import cached_property
from errbar.data.rows import UncheckedError
from errbar.elementwise import Each
from errbar.errors import InputError
from errbar.estimators.base import Estimates, Estimator, Pairing, View, cluster_flags
from errbar.estimators.diagnostics import Diagnostic
from errbar.estimators.samples import UNPAIRED, Sample, each_sample, pairing_of
from errbar.inference.dependence import Influences
from errbar.inference.quantile import quantile_ranks, rows_needed
from errbar.kernels.compiler import Function
from errbar.kernels.rowwise import Rowwise
from errbar.kernels.selection import Place, order_statistics, weighted_order_statistics
from errbar.notes import Flag
from errbar.summaries.base import Spec, Summary
from errbar.summaries.ordered import OrderedRows

QuantileMethod: TypeAlias = Literal["averaged_inverted_cdf", "linear"]


@dataclass(frozen=True)
class Quantile(Estimator):
    """The `q` quantile of `formula(truth, prediction, 0)`, leaving out zero truths if asked."""

    formula: Function
    q: float
    method: QuantileMethod = "averaged_inverted_cdf"
    drop_zero_truths: bool = False
    diagnostics: tuple[Diagnostic, ...] = ()

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The rows, and any counts for notes."""
        return [
            OrderedRows(selects=not self.diagnostics),
            *(one.of(models[-1]) for one in self.diagnostics),
        ]

    def estimate(self, view: View, model: int) -> Estimates:
        """The value in each group, between two order statistics."""
        self.check_weights(view)
        found = each_sample(view, [model], lambda sample: self._read(sample, model, view))
        n, value, low, high, rows = view.each(np.array([numbers for numbers, _ in found]))
        estimates = Estimates(value, n, "order statistics")
        estimates.flags = self.flags(view, model, n, value, rows)
        if view.level is not None:
            estimates.ends = low, high
            if not view.single:
                estimates.influences = Influences.stack([influences for _, influences in found])
                estimates.flags += cluster_flags(view.variance(estimates.influences))
        return estimates

    def flags(self, view: View, model: int, n: Each, value: Each, rows: Each) -> list[Flag]:
        """The notes on each group's value, given the equal `rows` that its interval rests on."""
        flags = [one.flag(view, model) for one in self.diagnostics]
        infinite = "the quantile falls among infinite values"
        flags.append(Flag(n == 0, "undefined", "warning", "every row was left out"))
        flags.append(Flag(abs(value) == np.inf, "infinite", "warning", infinite))
        if view.level is not None:
            needed = rows_needed(self.q, view.level)
            message = f"bounding this quantile on both sides takes {needed:,} independent rows"
            flags.append(Flag(np.rint(rows) < needed, "too_few_rows", "warning", message))
        return flags

    def read(
        self, at: Callable[[list[Place]], Array], size: int, rows: float, level: float | None
    ) -> tuple[float, float, float]:
        """The value and its ends, from so many values `at` their places, worth so many `rows`."""
        places, fraction = [Place(self.q, 1, "left"), Place(self.q, 1, "right")], 0.5
        if self.method == "linear":
            position = self.q * (size - 1)
            ranks, fraction = (math.floor(position), math.ceil(position)), position % 1
            places = [Place(rank, size, "right") for rank in ranks]
        if level is None:
            return _between(at(places), fraction), np.nan, np.nan
        first, last, whole = quantile_ranks(self.q, rows if rows > 1 else 1, level)
        # Between two rows, the lower end takes the lower and the upper end the higher.
        found = at([*places, Place(first - 1, whole, "right"), Place(last, whole, "left")])
        low, high = found[2] if first > 0 else -np.inf, found[3] if last <= whole else np.inf
        return _between(found, fraction), low, high

    def check_weights(self, view: View) -> None:
        """Refuse weights to a method that has no weighted form."""
        if self.method == "linear" and view.weighted:
            raise InputError("method=linear has no weighted form; leave it or `weight` out")

    def _usable(self, sample: Sample) -> Sample:
        return sample.select(sample.kept.column("truth") != 0) if self.drop_zero_truths else sample

    def _order(self, sample: Sample, model: int) -> "_Order":
        pairs = zip(sample.kept.columns["truth"], sample.kept.columns[f"model{model}"], strict=True)
        return _Order(
            [Rowwise(self.formula, *pair) for pair in pairs], sample.weight, sample.kept.checked
        )

    def _read(self, sample: Sample, model: int, view: View) -> tuple[list[float], Influences]:
        """The rows, the value, the ends, and the number of equal rows that those rest on."""
        sample = self._usable(sample)
        if not sample.size:
            return [0, *[np.nan] * 4], Influences()
        order, n = self._order(sample, model), sample.rows
        influences = Influences(self.q * (1 - self.q) / n, n)
        if view.level is not None and (sample.clustered or sample.uneven):
            influences = sample.summed(self._influence(order, sample))
            if sample.uneven and influences.squares:  # The heavy rows may be in the tail.
                n = min(n, self.q * (1 - self.q) / influences.squares)
            n /= view.variance(Influences.stack([influences])).deflation(view.level)[0]
        return [sample.n, *self.read(order.at, sample.size, n, view.level), n], influences

    def _influence(self, order: "_Order", sample: Sample) -> Array:
        """Each row's influence on the share beyond the quantile, in proportion to that on it."""
        cut, values = self.read(order.at, sample.size, 0, None)[0], order.values
        halves = (values > cut).view(np.uint8) + (values >= cut).view(np.uint8)
        influence = np.subtract(halves, np.average(halves, weights=sample.weight), dtype=np.float64)
        influence /= 2 * sample.mass
        return influence

    def pairing(self, view: View, old: int, new: int) -> Pairing:
        """How the rows beyond each model's quantile coincide."""

        def paired(sample: Sample) -> list[Influences]:
            rows = self._usable(sample)
            each = (self._influence(self._order(rows, model), rows) for model in (old, new))
            return rows.paired(*each) if rows.size else UNPAIRED

        return pairing_of(each_sample(view, [old, new], paired))


class _Order:
    """A sample's values, by their place in order."""

    def __init__(self, chunks: list[Rowwise], weight: Array | None, checked: bool) -> None:
        self._chunks, self._checked = chunks, checked
        self._weight = weight if weight is not None and weight.min() < weight.max() else None

    @cached_property
    def values(self) -> Array:
        return np.concatenate([chunk.values() for chunk in self._chunks])

    def at(self, places: Sequence[Place]) -> Array:
        if self._weight is not None:
            return weighted_order_statistics(self.values, self._weight, places)
        if (found := order_statistics(self._chunks, places, self._checked)) is None:
            raise UncheckedError
        return found


def _between(values: Array, fraction: float) -> float:
    low, high = values[:2]
    return float(low if low == high or not fraction else low + (high - low) * fraction)
