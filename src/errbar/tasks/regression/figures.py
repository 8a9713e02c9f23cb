"""Plots of a regressor."""

import math
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm

from errbar.engine.task import Figure
from errbar.reports.data import ReportData
from errbar.reports.figures import canvas
from errbar.reports.figures.canvas import axes, of_model
from errbar.reports.wording import roughly
from errbar.tasks.regression import curves

# It starts well above white, so that a square with one row can be seen.
_DENSITY = ListedColormap(colormaps["Blues"](np.linspace(0.22, 1, 128)))


def predicted_against_actual(
    report: ReportData, *, model: str | None = None, ax: Axes | None = None
) -> Axes:
    """The rows as a density, darker where there are more. A perfect model lies on the diagonal."""
    curve = curves.predicted_against_actual(report, model=model)
    size = math.isqrt(len(curve["share"]))
    centres, share = curve["pred"][:size], curve["share"].reshape(size, size)
    half = (centres[1] - centres[0]) / 2
    ends = centres[0] - half, centres[-1] + half
    ax = axes(ax, of_model("Predicted against actual", report, model), "actual", "predicted")
    ax.imshow(
        np.ma.masked_equal(share.T, 0),
        cmap=_DENSITY,
        norm=PowerNorm(0.5, vmin=0),
        aspect="auto",
        interpolation="none",
        origin="lower",
        extent=(*ends, *ends),
    )
    ax.plot(ends, ends, color=canvas.VERMILION, linewidth=1)
    ax.locator_params(nbins=5)
    return ax


def errors(report: ReportData, *, model: str | None = None, ax: Axes | None = None) -> Axes:
    """The distribution of prediction minus truth, with its median and its middle 90%."""
    curve = curves.errors(report, model=model)
    first, _, median, _, last = curves.error_quantiles(report, model=model)["error"]
    ax = axes(ax, of_model("Errors", report, model), "predicted minus actual", "share of rows")
    edges = np.r_[curve["start"], curve["end"][-1]]
    ax.stairs(curve["share"], edges, fill=True, color=canvas.BLUE, alpha=0.55)
    tails = f"5% and 95%: {roughly(first, 3)} and {roughly(last, 3)}"
    mark = partial(ax.axvline, color="black", linewidth=0.9, linestyle="--")
    middle = mark(median, linestyle="-", label=f"median: {roughly(median, 3)}")
    canvas.legend(ax, [middle, mark(first, label=tails)])
    mark(last)
    ax.locator_params(axis="x", nbins=6)
    canvas.percents(ax.yaxis)
    return ax


def within(report: ReportData, *, model: str | None = None, ax: Axes | None = None) -> Axes:
    """The share of rows predicted within X% of the truth, as X grows."""
    series = canvas.each_model(report, model, curves.within)
    ax = axes(ax, "Share within X% of the truth", "X", "share of rows")
    # Stop soon after every model has levelled off.
    needed = max(np.searchsorted(curve["share"], 0.995) for _, curve in series)
    shown = slice(max(10, int(needed * 1.3) + 1))
    columns = "tolerance", "share", "share_low", "share_high"
    lines = [canvas.banded(ax, pen, *(curve[x][shown] for x in columns)) for pen, curve in series]
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    canvas.percents(ax.xaxis)
    canvas.percents(ax.yaxis)
    canvas.legend(ax, lines)
    return ax


FIGURES = (
    Figure(
        predicted_against_actual,
        "Darker squares hold more rows; a perfect model lies on the line. The outermost 0.1% at "
        "each end are left out.",
    ),
    Figure(errors, "Right of zero, the prediction is too high."),
    Figure(within, "The share of rows whose error is less than X% of the true value."),
)
