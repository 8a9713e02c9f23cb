"""A ranker's curves."""

from dataclasses import replace

import numpy as np

from errbar.estimators.means import Mean
from errbar.metrics.registry import UNIT
from errbar.reports import points
from errbar.reports.data import ReportData
from errbar.reports.points import Curve, NoPlotError
from errbar.tasks.ranking.histograms import ndcg_by_depth, spread_over_queries


def ndcg(report: ReportData, *, model: str | None = None) -> Curve:
    """NDCG at each `k` as `value`, `low`, `high` and `n`, by the conventions of the report's."""
    index, plan = points.model_index(report, model, "ranking"), report.run.plan
    depths = ndcg_by_depth(plan.request, plan.metrics)
    if len(depths) < 2:
        raise NoPlotError("this plot needs NDCG below the first rank; add it to `metrics`")
    results = []
    for bound in depths.values():
        assert isinstance(bound.estimator, Mean)
        # The counts for notes are not kept at each depth.
        estimator = replace(bound.estimator, diagnostics=())
        if any(spec.key not in report.run.state.summaries for spec in estimator.specs((index,))):
            raise NoPlotError(points.NOT_KEPT)
        results += points.measured(report, bound, index, report.level, estimator)
    return {"k": np.array(list(depths))} | points.estimates(results)


def queries(report: ReportData, *, model: str | None = None) -> Curve:
    """The `share` of the queries whose first metric lies between each `start` and `end`."""
    index = points.model_index(report, model, "ranking")
    plan, models = report.run.plan, range(len(report.models))
    every = [points.of_histogram(report, spread_over_queries(plan.metrics, k)) for k in models]
    if not len(every[0].columns[0]):
        raise NoPlotError("no query has a value to draw")
    most = max(found.columns[0].max() for found in every)
    top = 1.0 if plan.metrics[0].metric.bounds == UNIT or not most else most
    found, edges = every[index], np.arange(11) * top / 10
    # The upper edge of a fine bin, since values such as 0.3 sit exactly on a coarse one's start.
    codes = np.searchsorted(edges[1:-1], found.columns[0] + found.step[0], side="right")
    weight = found.binned(codes, 10)[0]
    return {"start": edges[:-1], "end": edges[1:], "share": weight / weight.sum()}
