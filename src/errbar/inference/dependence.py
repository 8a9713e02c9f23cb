"""From influences to a variance, given which rows are independent of one another.

A row's influence u is how far it moves an estimate: for a mean, w (x - mean) / sum w.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from errbar.arrays import Array, cross, sum_by
from errbar.elementwise import sqrt, where
from errbar.inference.variance import SamplingVariance, observed_steadiness, steadiness
from errbar.kernels.threads import THREADED_ROWS, in_threads


class ClusterSums(NamedTuple):
    """The summed `influence` and the weight of each cluster's rows, for each estimate."""

    estimate: Array
    cluster: Array
    influence: Array
    size: Array


def summed(sums: ClusterSums, estimates: int) -> ClusterSums:
    """One entry for each cluster of each estimate, given any number of them."""
    unit, first = cross([sums.estimate, sums.cluster], [estimates, sums.cluster.max() + 1])
    influence, size = (sum_by(unit, x, len(first)) for x in (sums.influence, sums.size))
    return ClusterSums(sums.estimate[first], sums.cluster[first], influence, size)


class Influences(NamedTuple):
    """The rows' influences on an array of estimates, or as floats on one.

    `squares` is the sum of u^2, `rows` is Kish's n, and `clusters` is given wherever the rows have
    clusters. If `heavy_tailed`, a few clusters may hold most of the variance. The other fields are
    as in `SamplingVariance`.
    """

    squares: Any = np.nan
    rows: Any = np.nan
    steadiness: Any = 1.0
    skew: Any = 0.0
    other_skew: Any = 0.0
    clusters: ClusterSums | None = None
    heavy_tailed: bool = False

    @classmethod
    def stack(cls, each: Sequence["Influences"]) -> "Influences":
        """Single estimates' influences as one array of them."""
        sums = None
        if parts := [one.clusters for one in each if one.clusters]:
            counts = [len(one.clusters.cluster) if one.clusters else 0 for one in each]
            _, *others = zip(*parts, strict=True)
            joined = in_threads(np.concatenate, others, worthwhile=sum(counts) > THREADED_ROWS)
            sums = ClusterSums(
                np.arange(len(each), dtype=parts[0][0].dtype).repeat(counts), *joined
            )
        columns = np.array([one[:5] for one in each]).T
        return cls._make([*columns, sums, any(one.heavy_tailed for one in each)])


@dataclass(frozen=True)
class Dependence:
    """Rows that are all independent. Other kinds of dependence extend this.

    `cluster` numbers the cluster of each cell of the summaries, if there are any.
    """

    cluster: Array | None = None

    def variance(self, influences: Influences) -> SamplingVariance:
        """How much the estimates vary."""
        squares, rows, steady, skew, other_skew = influences[:5]
        return SamplingVariance(squares, skew, rows, squares, rows, steady, other_skew)

    def squares(self, influences: Influences) -> Array:
        """The variance with no correction for a small sample, which is what correlations use."""
        return influences.squares

    def covariance(self, influences: Influences | None, first: Array, second: Array) -> Array:
        """The like of `squares`, between pairs of estimates that have no row in common."""
        return np.zeros(len(first))

    def resampled(self, clusters: Array) -> Array:
        """What a bootstrap draws whole, numbered from zero, given some rows' clusters."""
        return np.unique(clusters, return_inverse=True)[1]


INDEPENDENT = Dependence()


class Clustered(Dependence):
    """Rows that may be alike within a cluster, in clusters that are independent."""

    def variance(self, influences: Influences) -> SamplingVariance:
        """The jackknife over clusters."""
        if influences.clusters is None:  # No estimate is defined.
            return super().variance(influences)._replace(clustered=True)
        estimate, _, influence, size = influences.clusters
        total = partial(sum_by, estimate, size=len(influences.squares))
        weight, count, squares = total(size), total(size > 0), total(influence**2)
        jackknifed = influence / (1 - size / weight[estimate])
        variance = np.where(count > 1, total(jackknifed**2) * (count - 1) / count, np.nan)
        units = np.where(count > 1, weight**2 / total(size**2), 1.0)
        steady = steadiness(units, count)
        if influences.heavy_tailed:
            steady = observed_steadiness(units, count, total((influence**2) ** 2) / squares**2)
        skew = skewness(squares, total(influence**3))
        other_skew = np.fmax(np.abs(influences.skew), np.abs(influences.other_skew))
        return SamplingVariance(
            variance, skew, units, *influences[:2], steady, other_skew, np.nan * units, True
        )

    def squares(self, influences: Influences) -> Array:
        """The sum over clusters of their squared influences."""
        if (sums := influences.clusters) is None:
            return influences.squares
        return sum_by(sums.estimate, sums.influence**2, len(influences.squares))

    def covariance(self, influences: Influences | None, first: Array, second: Array) -> Array:
        """What the clusters that span both estimates contribute; NaN if that is not known."""
        from scipy import sparse

        if influences is None or (sums := influences.clusters) is None:
            return np.full(len(first), np.nan)
        shape = len(influences.squares), sums.cluster.max() + 1
        table = sparse.csr_array((sums.influence, (sums.estimate, sums.cluster)), shape)
        return (table[first] * table[second]).sum(axis=1)


def skewness(squares: Array, cubes: Array) -> Array:
    """The skewness of an estimate, from the sums of u^2 and u^3."""
    return where(squares > 0, cubes / squares / sqrt(squares), 0.0)
