"""Plots of a ranker."""

import numpy as np
from matplotlib.axes import Axes

from errbar.engine.task import Figure
from errbar.reports.data import ReportData
from errbar.reports.figures import canvas
from errbar.tasks.ranking import curves


def ndcg(report: ReportData, *, model: str | None = None, ax: Axes | None = None) -> Axes:
    """NDCG, with its interval, as the cut-off k grows."""
    series = canvas.each_model(report, model, curves.ndcg)
    ax = canvas.axes(ax, "NDCG by depth", "k", "ndcg@k")
    lines = [
        canvas.banded(ax, pen, *(curve[x] for x in ("k", "value", "low", "high")), marker=".")
        for pen, curve in series
    ]
    ax.set(xscale="log", ylim=(-0.02, 1.02))
    ax.set_xticks(depths := series[0][1]["k"], list(map(str, depths)))
    ax.minorticks_off()
    canvas.legend(ax, lines)
    return ax


def queries(report: ReportData, *, model: str | None = None, ax: Axes | None = None) -> Axes:
    """How the first metric is spread over the queries, which its mean hides."""
    series = canvas.each_model(report, model, curves.queries)
    metric = canvas.text(report.results[0].metric, 40)
    ax = canvas.axes(ax, "Spread over queries", metric, "share of queries")
    bars = []
    for place, (pen, curve) in enumerate(series):
        span = np.subtract(curve["end"], curve["start"])
        width = 0.9 * span / len(series)
        start = curve["start"] + 0.05 * span + place * width
        name = canvas.text(pen.name)
        bars.append(
            ax.bar(start, curve["share"], width, align="edge", color=pen.colour, label=name)
        )
    canvas.percents(ax.yaxis)
    canvas.legend(ax, bars)
    return ax


FIGURES = (
    Figure(ndcg, "The quality of the top k results, where 1 is the best possible order."),
    Figure(queries, "A mean can hide queries that fail outright."),
)
