"""Every pair of some models. For means, one matrix of moments serves them all."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from errbar.arrays import Array, cross, runs
from errbar.caching import cached_property
from errbar.data.request import Request
from errbar.data.rows import Rows, UncheckedError
from errbar.estimators.base import Estimates, Estimator, Pairing, View
from errbar.estimators.confusion import OfConfusion
from errbar.estimators.confusion_matrix import Tabulation
from errbar.estimators.contrast import Contrast, Side, contrast, paired_test
from errbar.estimators.means import Mean, Share
from errbar.inference.dependence import ClusterSums, Influences
from errbar.kernels.moments import MEAN, W1, W2, W2_D, empty_records
from errbar.summaries.base import ONLY_CELL, Spec, Summary
from errbar.summaries.moments import Moments, MomentsOf, Term
from errbar.summaries.sums import Differing, Sums

_MOST_AT_ONCE = 1 << 18  # Of pairs times clusters, which keeps the work in the cache.
# A difference's variance is left over from two models' own. Below this share it is rounding.
_CANCELLED = 1e-12


@dataclass(frozen=True)
class JointMoments(Spec[Moments]):
    """The means and products of all the models' terms, model by model, and any squared term last.

    A record for each cluster would be vast. So a batch has one for each combination of its first
    `slice_columns` keys, filed under any cell of that.
    """

    of: MomentsOf
    slice_columns: int = 0

    @cached_property
    def key(self) -> str:
        """The summary's name."""
        return f"joint {self.of.key}"

    def build(self, rows: Rows) -> Moments:
        """Summarise a batch."""
        if not rows.checked:
            raise UncheckedError
        of, squared = self.of, self.of.squared
        terms = [term.values(rows, model) for model in of.models for term in of.terms]
        values = np.array(terms + terms[squared:][: squared >= 0], np.float64)
        if not np.isfinite(values.sum()):  # Such a model has no finite difference to test.
            values[~np.isfinite(values)] = 0.0
        weight, cell, bounds = rows.weight, np.zeros(1, np.int64), np.array([0, rows.size])
        if of.keep or self.slice_columns:
            order, cell, bounds = self._runs(rows)
            values, weight = values[:, order], None if weight is None else weight[order]
        sizes, moments, products = empty_records(len(cell), len(values))
        for k, (start, stop) in enumerate(pairwise(bounds.tolist())):
            d, w = values[:, start:stop], None if weight is None else weight[start:stop]
            w2 = w if w is None or rows.frequency else w * w
            sizes[k] = stop - start
            if squared >= 0:
                d[-1] = (d[-1] - np.average(d[-1], weights=w)) ** 2
            moments[k, :, MEAN] = np.average(d, 1, w)
            d -= moments[k, :, MEAN, None]
            if w is not None and w2 is not None:
                sizes[k, [W1, W2]], moments[k, :, W2_D] = (w.sum(), w2.sum()), d @ w2
                d *= np.sqrt(w2)
            products[k] = d @ d.T
        strays = np.zeros((len(cell), len(values), 2))
        return Moments(cell, sizes, moments, products, strays, np.array(squared))

    def _runs(self, rows: Rows) -> tuple[Array, Array, Array]:
        """The kept rows in order of their records, each record's cell, and its bounds."""
        kept = np.flatnonzero(self.of.keep.values(rows, 0) if self.of.keep else np.ones(rows.size))
        record, cell = np.zeros(len(kept), np.uint8), np.zeros(1, np.int64)
        if rows.cell is not None and (keys := rows.cells.keys[: self.slice_columns]):
            numbers, cell = cross([key.codes for key in keys], [len(key.values) for key in keys])
            record = numbers[rows.cell[kept]]
        order, bounds = runs(record, len(cell))
        present = np.flatnonzero(np.diff(bounds))
        return kept[order], cell[present], np.append(bounds[present], bounds[-1])


@dataclass(frozen=True)
class EachDiffering(Spec[Sums]):
    """`[model, model]`, above zero where two models' predictions differ in any row at all."""

    key = "differing[all]"

    def build(self, rows: Rows) -> Sums:
        """Sort a batch's models into those that are alike. The first rows nearly always do."""
        alike, firsts = np.arange(len(rows.predictions)), defaultdict[bytes, list[int]](list)
        for model, given in enumerate(rows.predictions):
            start = (digest if len(digest := given.digest) else rows.decided(model))[:64]
            own = firsts[start.tobytes()]
            twins = (k for k in own if not Differing(model, k).build(rows).values.any())
            alike[model] = next(twins, model)
            own += [model] if alike[model] == model else []
        return Sums(ONLY_CELL, (alike[:, None] != alike)[None].astype(np.float64))


@runtime_checkable
class Unsettled(Protocol):
    """A mean whose test depends on the values, as it may on whether they are all 0 or 1."""

    def settled(self, view: View, models: Sequence[int]) -> Mean:
        """The plain mean that suits some models."""


def _is_right(rows: Rows, model: int) -> Array:
    return rows.decided(model) == rows.truth


def _as_mean(estimator: Estimator | Tabulation) -> Mean | None:
    """The mean whose differences vary as the estimator's do, if there is one."""
    if isinstance(estimator, OfConfusion) and estimator.proportion and estimator.average == "table":
        return Share(Term(_is_right))
    if not isinstance(estimator, Mean):
        return None
    is_plain = type(estimator).pairing is Mean.pairing or isinstance(estimator, Unsettled)
    return estimator if is_plain else None


def pair_specs(estimator: Estimator | Tabulation, request: Request) -> list[Spec[Summary]]:
    """The summaries needed to contrast every pair of a request's models."""
    models, columns = range(len(request.models)), request.columns
    averaged = "average_over" in columns or "replicate" in columns  # Of each model's own values.
    if isinstance(estimator, Tabulation):
        return []
    if not averaged and (mean := _as_mean(estimator)):
        joint = JointMoments(mean.moments_of(tuple(models)), len(request.slice_columns))
        return [joint, EachDiffering(), *(mean.moments_of((model,)) for model in models)]
    pairs = () if averaged else combinations(models, 2)
    return [EachDiffering(), *(spec for pair in pairs for spec in estimator.specs(pair))]


class Pairs(NamedTuple):
    """Contrasts of the models in `new` with those in `old`, all of a pair's estimates together."""

    old: Array
    new: Array
    contrast: Contrast
    identical: Array


def against_first(estimator: Estimator, view: View, own: Sequence[Estimates]) -> Iterator[Pairs]:
    """Each later model against the first, given every model's `own` estimates."""
    for model in range(1, len(own)):
        found = contrast(estimator, view, Side(0, own[0]), Side(model, own[model]))
        differing = view.summary(Differing(model)).by(view.grouping.group, view.grouping.size)
        identical = (differing == 0).repeat(len(own[0].labels or [None]))
        yield Pairs(np.array([0]), np.array([model]), found, identical)


def all_pairs(estimator: Estimator, view: View, own: Sequence[Estimates]) -> Iterator[Pairs]:
    """Each model against each earlier one, as many pairs at a time as the estimator allows."""
    identical = view.summary(EachDiffering()).values.sum(axis=0) == 0
    if mean := _as_mean(estimator):
        yield from _of_means(mean, view, own, identical)
        return
    for old, new in combinations(range(len(own)), 2):
        found = contrast(estimator, view, Side(old, own[old]), Side(new, own[new]))
        same = identical[old, new].repeat(len(own[0].value))
        yield Pairs(np.array([old]), np.array([new]), found, same)


def _of_means(
    mean: Mean, view: View, own: Sequence[Estimates], identical: Array
) -> Iterator[Pairs]:
    models = range(len(own))
    mean = mean.settled(view, models) if isinstance(mean, Unsettled) else mean
    slopes = [mean.slope(view, model) for model in models]
    pooled = [mean.pooled(view, (model,)) for model in models]
    covariance = _covariance(mean, view, slopes) / pooled[0].sizes[W1] ** 2
    values, skews = np.array([x.value for x in own]), np.abs([x.skew(0) for x in pooled])
    first, groups = pooled[0].influences(slopes[0], 0), view.grouping.size
    by_cluster = np.array(
        [
            sums.influence
            for one, slope in zip(pooled, slopes, strict=True)
            if first.clusters and (sums := one.influences(slope, 0).clusters)
        ]
    )
    olds, news = np.triu_indices(len(own), 1)
    step = max(1, _MOST_AT_ONCE // max(by_cluster.shape[-1], groups))
    for start in range(0, len(olds), step):
        old, new = olds[start : start + step], news[start : start + step]
        apart = covariance[old, old] + covariance[new, new]
        squares = apart - 2 * covariance[old, new]
        squares[squares <= _CANCELLED * apart] = 0.0
        rows, steadiness = (np.tile(x, len(old)) for x in (first.rows, first.steadiness))
        skew = np.fmax(skews[old], skews[new]).ravel()
        change = Influences(squares.ravel(), rows, steadiness, 0.0, skew)
        if sums := first.clusters:
            estimate = (np.arange(len(old))[:, None] * groups + sums.estimate).ravel()
            cluster, size = np.tile(sums.cluster, len(old)), np.tile(sums.size, len(old))
            influence = (by_cluster[new] - by_cluster[old]).ravel()
            change = change._replace(clusters=ClusterSums(estimate, cluster, influence, size))
        pairing = Pairing(change, method=mean.paired_method, correction=type(mean).correction)
        found = paired_test(view, own[0], pairing, (values[new] - values[old]).ravel())
        yield Pairs(old, new, found, identical[old, new].repeat(groups))


def _covariance(mean: Mean, view: View, slopes: Sequence[Sequence[Array | float]]) -> Array:
    """`[model, model, group]` summed products of influences, times the total weight squared."""
    models, (group, size) = len(slopes), (view.grouping.group, view.grouping.size)
    spec = JointMoments(mean.moments_of(tuple(range(models))))
    products = view.summary(spec).by(group, size).padded(size).products
    terms, gradient = len(spec.of.terms), np.zeros((size, models, products.shape[-1]))
    for model, slope in enumerate(slopes):
        for k, part in enumerate(slope):
            gradient[:, model, model * terms + k if k < terms else -1] = part
    # One model's overflow or undefined value must not reach the others through a zero.
    lost = ~np.isfinite(gradient).all(axis=2)
    lost |= ((gradient != 0) & ~np.isfinite(products.diagonal(0, 1, 2))[:, None]).any(axis=2)
    gradient, products = (np.where(np.isfinite(x), x, 0.0) for x in (gradient, products))
    covariance = gradient @ products @ gradient.swapaxes(1, 2)
    return np.moveaxis(np.where(lost[:, None] | lost[..., None], np.nan, covariance), 0, -1)
