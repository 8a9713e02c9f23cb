"""A regressor's curves."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from errbar.arrays import Array
from errbar.reports import points
from errbar.reports.data import ReportData
from errbar.reports.points import Curve, Descending, Points, shares
from errbar.summaries.plotted import HistogramOf
from errbar.tasks.regression.histograms import (
    ERRORS,
    PAIRS,
    PERCENT_ERRORS,
    PERCENTS,
    whole_percents,
)

_TAIL = 0.001


def _points(
    report: ReportData,
    model: str | None,
    spec: HistogramOf,
    columns: Callable[[Array, Array], Sequence[Array]],
) -> Points:
    index = points.model_index(report, model, "regression")
    if (kept := points.kept_rows(report)) is None:
        return points.of_histogram(report, replace(spec, model=index))
    with np.errstate(all="ignore"):
        made = columns(kept.column("truth"), kept.column(f"model{index}"))
    return points.of_rows(report, kept, *made)


def _edges(found: Points, most: int) -> Array:
    """Equal bins over all but the far tails, as many as the amount of data supports."""
    tails = np.array([_TAIL, 1 - _TAIL])
    ends = np.array([Descending(column, found.sums).quantiles(tails) for column in found.columns])
    low, high = np.clip([ends.min(), ends.max()], -1e300, 1e300)
    if high - low <= 1e-12 * abs(high):
        reach = abs(high) / 10 or 0.5
        return np.linspace(low - reach, high + reach, 12)
    sums = found.binned(np.zeros(len(found.columns[0]), np.uint8), 1)[:, 0]
    count = int(np.clip(3 * (sums[0] ** 2 / sums[1]) ** (1 / 3), 8, most))
    whole = all((column[:1000] % 1 == 0).all() for column in found.columns)
    # Bins that hold unequal numbers of a grid's steps would draw stripes that are not in the data.
    if grain := max(*found.step, float(whole)):
        width = np.ceil((high - low + grain) / count / grain) * grain
        start = np.floor(low / grain) * grain - 0.5 * (not any(found.step))
        return start + width * np.arange((high - start) // width + 2)
    return np.linspace(low, high, count + 1)


def _binned(found: Points, most: int) -> tuple[Array, Array]:
    """The edges that all the axes share, and each bin's share of the weight."""
    edges, axes = _edges(found, most), range(len(found.columns))
    columns = [found.centres(axis) for axis in axes]
    counts = np.histogramdd(columns, [edges for _ in axes], weights=found.weight)[0]
    return edges, counts / (len(columns[0]) if found.weight is None else found.weight.sum())


def predicted_against_actual(report: ReportData, *, model: str | None = None) -> Curve:
    """The `share` of the rows in each square of a grid, by its centre's `truth` and `pred`.

    The grid leaves out the outermost 0.1% at each end.
    """
    edges, share = _binned(_points(report, model, PAIRS, lambda *both: both), 60)
    centres = edges[:-1] / 2 + edges[1:] / 2
    truth, pred = np.meshgrid(centres, centres, indexing="ij")
    return {"truth": truth.ravel(), "pred": pred.ravel(), "share": share.ravel()}


def _errors(report: ReportData, model: str | None) -> Points:
    return _points(report, model, ERRORS, lambda truth, pred: [pred - truth])


def errors(report: ReportData, *, model: str | None = None) -> Curve:
    """The `share` of the rows whose error lies between each `start` and `end`."""
    edges, share = _binned(_errors(report, model), 60)
    return {"start": edges[:-1], "end": edges[1:], "share": share}


def error_quantiles(report: ReportData, *, model: str | None = None) -> Curve:
    """The `error`, with its sign, at each `quantile` of 5%, 25%, 50%, 75% and 95%."""
    found, quantile = _errors(report, model), np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    return {
        "quantile": quantile,
        "error": Descending(found.centres(0), found.sums).quantiles(quantile),
    }


def within(report: ReportData, *, model: str | None = None) -> Curve:
    """The `share` of the rows whose percentage error is below each `tolerance` from 1% to 100%."""
    found = _points(report, model, PERCENT_ERRORS, lambda *both: [whole_percents(*both)])
    sums = found.binned(found.columns[0].astype(np.int64), len(PERCENTS))
    below, total = sums[0].cumsum()[:-1], sums.sum(axis=1, keepdims=True)
    return {"tolerance": PERCENTS[1:].copy()} | shares(report, "share", below, total)
