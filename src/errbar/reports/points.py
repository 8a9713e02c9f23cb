"""Weighted points to draw from: the rows that the metrics kept, or else a histogram."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias, cast

import numpy as np

from errbar.arrays import Array
from errbar.caching import cached_property
from errbar.engine.measure import Reader, to_results
from errbar.engine.results import Result
from errbar.engine.slices import Slicer
from errbar.errors import InputError, listing
from errbar.estimators.base import Estimator
from errbar.inference.proportion import wilson
from errbar.metrics.registry import BoundMetric
from errbar.reports.data import ReportData
from errbar.summaries.base import Spec
from errbar.summaries.histogram import Histogram
from errbar.summaries.ordered import Ordered, OrderedRows

# Columns of equal length, by name.
Curve: TypeAlias = dict[str, Array]
NOT_KEPT = "nothing was kept to draw this from; evaluate with `pictures`"


class NoPlotError(InputError):
    """A report does not hold what a plot needs."""


@dataclass(frozen=True)
class Points:
    """Columns of values, with any `sums[2, point]` of weights and of their squares.

    A value on a grid is the lower edge of its bin, whose width is its column's `step`.
    """

    columns: Sequence[Array]
    sums: Array | None = None
    step: Sequence[float] = (0.0, 0.0)

    def where(self, kept: Array) -> Self:
        """Some of the points."""
        sums = None if self.sums is None else self.sums[:, kept]
        return replace(self, columns=[column[kept] for column in self.columns], sums=sums)

    def centres(self, axis: int) -> Array:
        """A column with each binned value in the middle of its bin."""
        return self.columns[axis] + self.step[axis] / 2 if self.step[axis] else self.columns[axis]

    @property
    def weight(self) -> Array | None:
        """Each point's weight, unless all are 1."""
        return None if self.sums is None else self.sums[0]

    def binned(self, codes: Array, size: int) -> Array:
        """The sums of weights and of their squares, for each code."""
        rows = (None, None) if self.sums is None else self.sums
        return np.array([np.bincount(codes, row, size) for row in rows], np.float64)


class Descending:
    """Weighted values from the largest down."""

    def __init__(self, values: Array, sums: Array | None) -> None:
        if sums is None:
            self.negated, self._sums = np.sort(-values), None
        else:
            order = np.argsort(-values)
            self.negated = -values[order]
            self._sums = np.pad(sums[:, order].cumsum(axis=1), ((0, 0), (1, 0)))

    def at_or_above(self, points: Array) -> Array:
        """The sums of weights and of their squares, of the values at or above each point."""
        count = np.searchsorted(self.negated, -points, side="right")
        return np.array([count, count], np.float64) if self._sums is None else self._sums[:, count]

    @cached_property
    def total(self) -> Array:
        """The two sums over all the values."""
        return self.at_or_above(np.array([-np.inf]))

    def quantiles(self, shares: Array) -> Array:
        """The least values that at least such shares of the weight are at or below."""
        above = (1 - shares) * self.total[0, 0] * (1 + 1e-12)
        index = above if self._sums is None else np.searchsorted(self._sums[0, 1:], above, "right")
        return -self.negated[np.minimum(index.astype(np.int64), len(self.negated) - 1)] + 0.0


def has_bands(report: ReportData) -> bool:
    """Whether curves get intervals, which take the rows to be independent."""
    plan = report.run.plan
    return report.level is not None and not (plan.request.dependence or plan.schema.axes)


def shares(report: ReportData, name: str, part: Array, whole: Array) -> Curve:
    """A weight's share of a whole that has both sums, and Wilson's interval at Kish's n."""
    with np.errstate(all="ignore"):
        share, n = np.broadcast_arrays(np.minimum(part / whole[0], 1.0), whole[0] ** 2 / whole[1])
        low = high = np.full(len(share), np.nan)
        if report.level is not None and has_bands(report):
            low, high = wilson(share, n, report.level)
    return {
        name: share.copy(),
        f"{name}_low": np.clip(low, 0, share),
        f"{name}_high": np.clip(high, share, 1),
    }


def model_index(report: ReportData, model: str | None, task: str) -> int:
    """A model's position, by default the last, if the report is of one sample of that task."""
    if report.tables:
        raise NoPlotError("this plot cannot show `unpaired` tables; evaluate each on its own")
    if report.task != task:
        raise NoPlotError(f"this plot is for {task}, but the report is of {report.task}")
    return report.models.index(report.lookup.model(model))


def slicing(report: ReportData, by: str | Sequence[str] | None) -> tuple[str, ...]:
    """The columns of one of a report's slicings, by default the first."""
    slicings = report.run.plan.request.by
    if by is None:
        return slicings[0] if slicings else ()
    if (names := (by,) if isinstance(by, str) else tuple(by)) not in slicings:
        known = listing(",".join(one) for one in slicings) or "nothing"
        raise NoPlotError(f"the report is sliced by {known}; add {listing(names)} to `by`")
    return names


def kept_rows(report: ReportData) -> Ordered | None:
    """The rows, if a metric needed them."""
    kept = report.run.state.summaries.get(OrderedRows.key)
    return kept.scored if isinstance(kept, Ordered) and report.run.plan.request.truth else None


def of_rows(report: ReportData, kept: Ordered, *columns: Array) -> Points:
    """Points with the kept rows' weights."""
    if (weight := kept.optional("weight")) is None:
        return Points(columns)
    frequency = report.run.plan.request.frequency
    return Points(columns, np.array([weight, weight if frequency else weight * weight]))


def of_histogram(report: ReportData, spec: Spec[Histogram]) -> Points:
    """The points of a summary that was kept for the plots."""
    kept = report.run.state.summaries.get(spec.key)
    if not isinstance(kept, Histogram):
        raise NoPlotError(NOT_KEPT)
    return Points(list(kept.points), kept.sums, kept.step.tolist())


def whole_group(report: ReportData) -> Array:
    """Each cell's group, where the whole data is the only one."""
    return np.zeros(report.run.state.cells.size, np.int64)


def measured(
    report: ReportData,
    bound: BoundMetric,
    model: int,
    level: float | None,
    estimator: Estimator | None = None,
) -> list[Result]:
    """A further metric of the whole data, from summaries that the report already has."""
    reader = Reader(Slicer(*report.run), whole_group(report), 1, level)
    found = reader.measure(estimator or cast(Estimator, bound.estimator), model)
    return list(to_results(found, bound, report.models[model], [{}], level))


def estimates(results: Sequence[Result]) -> Curve:
    """The columns `value`, `low`, `high` and `n`."""
    names = "value", "low", "high", "n"
    return {name: np.array([getattr(r.estimate, name) for r in results], float) for name in names}
