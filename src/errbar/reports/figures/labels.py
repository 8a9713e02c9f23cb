"""Plots of a metric that has a value for each label, output or class."""

import numpy as np
from matplotlib.axes import Axes

from errbar.arrays import Array
from errbar.engine.results import Result
from errbar.engine.task import Figure
from errbar.engine.units import rows_by_label
from errbar.reports.data import ReportData
from errbar.reports.figures import canvas
from errbar.reports.figures.canvas import forest_height, text
from errbar.reports.points import NoPlotError, estimates, whole_group
from errbar.reports.selection import grouped, that_matter
from errbar.reports.wording import label_name, short_name

_FEWEST_DOTS = 10
# A metric that balances both kinds of mistake, or is free of an output's unit, says most.
_TELLING = ("f1", "average_precision", "r2")


def _results(report: ReportData, metric: str | None, model: str | None) -> list[Result]:
    name = report.lookup.model(model)
    every = report.lookup.results.of_metric(metric) if metric else report.results
    usable = (r for r in every if r.label is not None and not r.slice and r.model == name)
    if not (found := grouped(usable, short_name)):
        raise NoPlotError("this plot needs a metric with the option average=none")
    return found[next(x for x in (*_TELLING, *found) if x in found)]


def _support(report: ReportData) -> Array | None:
    counts = rows_by_label(report.run, whole_group(report), 1)
    return None if counts is None else counts[0]


def by_label(
    report: ReportData,
    metric: str | None = None,
    *,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A metric for each label, output or class; of many, for the weakest and the commonest."""
    results, (part, parts) = _results(report, metric, model), report.run.plan.task.parts
    sizes = () if (support := _support(report)) is None else support.tolist()
    shown = that_matter(report.run, results, parts, sizes).among(results)
    name, some = text(short_name(results[0]), 40), canvas.some_of(shown, len(results), "")
    ax = canvas.axes(ax, canvas.of_model(f"{name} by {part}{some}", report, model), name)
    names = [text(label_name(result.label)) for result in shown]
    canvas.forest(ax, names, [result.estimate for result in shown])
    return ax


def by_support(
    report: ReportData,
    metric: str | None = None,
    *,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A metric for every label, against how many rows have that label."""
    results = _results(report, metric, model)
    if (support := _support(report)) is None or np.count_nonzero(support) < _FEWEST_DOTS:
        raise NoPlotError(f"this plot needs a label metric of {_FEWEST_DOTS} labels or more")
    name, faint = text(short_name(results[0]), 40), min(0.6, max(0.05, 30 / len(results)))
    title = canvas.of_model(f"{name} against support", report, model)
    ax = canvas.axes(ax, title, "rows that have the label", name)
    value, low, high, _ = (x[support > 0] for x in estimates(results).values())
    ax.vlines(x := support[support > 0], low, high, canvas.GREY, linewidth=0.8, alpha=faint)
    ax.plot(x, value, ".", color=canvas.BLUE, markersize=6 if len(x) < 100 else 3, alpha=0.7)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter("{x:,.0f}" if x.max() < 10 * x.min() else "")
    return ax


FIGURES = (
    Figure(by_label, "Of many, these are the weakest and then the commonest.", forest_height),
    Figure(by_support, "Each dot is a label. Rare labels are known least well."),
)
