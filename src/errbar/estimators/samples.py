"""One group's kept rows, for the estimators that read a group at a time."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from errbar.arrays import Array, dot, sum_by
from errbar.caching import cached_property
from errbar.estimators.base import Pairing, View
from errbar.inference.dependence import ClusterSums, Influences
from errbar.inference.variance import SamplingVariance, observed_steadiness
from errbar.kernels.threads import THREADED_ROWS, in_threads
from errbar.summaries.base import Spec
from errbar.summaries.ordered import Ordered, OrderedRows

T = TypeVar("T")
_ROWS = OrderedRows()


def kish(weight: Array, frequency: bool) -> float:
    """The number of equal rows that some weights are worth."""
    total = weight.sum()
    return float(total if frequency or not total else total * (total / dot(weight, weight)))


def squares(influence: Array, weight: Array | None, frequency: bool) -> float:
    """The sum over rows of the squared influences, which are given per unit of weight."""
    weighted = influence if weight is None else influence * weight
    return dot(weighted, influence if frequency else weighted)


class Sample:
    """The rows of one group."""

    def __init__(self, kept: Ordered, view: View) -> None:
        self.kept, self.frequency = kept, view.frequency
        self.size = sum(map(len, kept.columns["truth"]))
        self.weight = kept.optional("weight")
        self.clustered = view.grouping.clustered or "unit" in kept.columns
        self._view = view

    @property
    def n(self) -> float:
        """The number of rows to report."""
        return self.mass if self.frequency else self.size

    @cached_property
    def mass(self) -> float:
        """The total weight."""
        return self.size if self.weight is None else float(self.weight.sum())

    @cached_property
    def rows(self) -> float:
        """Kish's n."""
        return self.size if self.weight is None else kish(self.weight, self.frequency)

    @cached_property
    def uneven(self) -> bool:
        """Whether the rows have sampling weights that differ."""
        weight = self.weight
        return weight is not None and not self.frequency and weight.min() < weight.max()

    @cached_property
    def _clusters(self) -> tuple[Array, Array, Array]:
        """Each row's unit from zero, and the units' clusters and weights."""
        of_cell, _, cluster = self._view.grouping.units
        unit = of_cell[self.kept.column("cell")]
        unit -= (first := unit.min())
        sizes = np.bincount(unit, self.weight).astype(np.float64)
        return unit, cluster[first : first + len(sizes)], sizes

    def select(self, rows: Array) -> "Sample":
        """Some of the rows."""
        columns = {name: [self.kept.column(name)[rows]] for name in self.kept.columns}
        return Sample(Ordered(columns), self._view)

    def independent(self, total: float, parts: Sequence[tuple[Array, Array | None]]) -> Influences:
        """Influences whose squares come to `total`, given them and the weights in any order."""
        if not self.uneven:
            return Influences(total, self.rows)
        concentration = _concentration([u * weight for u, weight in parts])
        return Influences(
            total, self.rows, observed_steadiness(self.rows, self.size, concentration)
        )

    def summed(self, influence: Array) -> Influences:
        """What each row's influence, per unit of weight, adds up to."""
        total = squares(influence, self.weight, self.frequency)
        if not self._view.grouping.clustered:
            found = self.independent(total, [(influence, self.weight)])
            return found._replace(clusters=self._by_unit(influence)) if self.clustered else found
        unit, cluster, sizes = self._clusters
        sums = sum_by(
            unit, influence if self.weight is None else influence * self.weight, len(sizes)
        )
        clusters = ClusterSums(np.zeros(len(sizes), np.int64), cluster, sums, sizes)
        return Influences(total, self.rows, clusters=clusters, heavy_tailed=True)

    def _by_unit(self, influence: Array) -> ClusterSums:
        """Each row as a cluster, which lets it be matched with its unit's rows in other groups."""
        if self.weight is not None:
            influence = influence * (np.sqrt(self.weight) if self.frequency else self.weight)
        nothing = np.zeros(self.size, np.uint8)
        return ClusterSums(nothing.astype(np.int32), self.kept.column("unit"), influence, nothing)

    def paired(self, old: Array, new: Array) -> list[Influences]:
        """The same for the change from one model to another, and then for each model."""
        return [self.summed(influence) for influence in (new - old, old, new)]

    def variance(self, influences: Influences) -> SamplingVariance:
        """The variance of one estimate, as floats."""
        if not self._view.grouping.clustered:
            return self._view.variance(influences)
        arrays = self._view.variance(Influences.stack([influences]))
        return SamplingVariance._make(np.ravel(field)[0] for field in arrays)


UNPAIRED = [Influences()] * 3


def pairing_of(each: Sequence[Sequence[Influences]]) -> Pairing:
    """The pairing that joins two intervals' arms, from `Sample.paired` for each estimate."""
    change, old, new = map(Influences.stack, zip(*each, strict=True))
    return Pairing(change, (old, new))


def _concentration(influences: Sequence[Array]) -> float:
    """How much of the variance a few units hold: sum u^4 / (sum u^2)^2."""
    squared = [u * u for u in influences]
    return sum(dot(part, part) for part in squared) / sum(part.sum() for part in squared) ** 2


def each_sample(
    view: View, models: Sequence[int], read: Callable[[Sample], T], spec: Spec[Ordered] = _ROWS
) -> list[T]:
    """Read every group's rows. Several large groups share the threads; one has them to itself."""
    kept, grouping = view.summary(spec).scored, view.grouping
    names = ["truth", "weight", *(f"model{model}" for model in models)]
    names += ["cell"] if grouping.clustered else ["unit"] * view.traced
    groups = view.shared((spec.key, *names), lambda: kept.by(grouping.group, grouping.size, names))
    large = sum(map(len, kept.columns["truth"])) > grouping.size * THREADED_ROWS / 5
    return list(in_threads(lambda group: read(Sample(group, view)), groups, worthwhile=large))
