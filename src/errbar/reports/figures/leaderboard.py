"""A leaderboard's plots: the models in order, and who beats whom."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from errbar.engine.results import Ranking, Standing
from errbar.reports.data import ReportData
from errbar.reports.figures import canvas
from errbar.reports.figures.canvas import text
from errbar.reports.points import NoPlotError
from errbar.reports.sections.leaderboard import rank_range

MOST_NAMED = 40
_SHADES = ListedColormap([canvas.VERMILION, "#e5e7eb", canvas.BLUE])


def _ranking(report: ReportData) -> Ranking:
    if not report.rankings:
        raise NoPlotError("this plot is of a leaderboard, but the report is not one")
    return report.rankings[0]


def _names(standings: Sequence[Standing]) -> list[str]:
    return [text(standing.model, 46) for standing in standings]


def leaderboard(report: ReportData, *, count: int = MOST_NAMED, ax: Axes | None = None) -> Axes:
    """The first `count` models with intervals and ranges of rank. Blue ones may be the best."""
    every = _ranking(report).standings
    shown, metric = every[:count], every[0].result.asked
    some = f", the first {len(shown)} of {len(every):,}" * (len(shown) < len(every))
    name = text(metric.spelled, 40)
    ax = canvas.axes(ax, f"Models by {name}{some}", f"{name} ({metric.metric.better} is better)")
    colours = [canvas.BLUE if (x.best_rank or x.rank) == 1 else canvas.GREY for x in shown]
    canvas.forest(ax, _names(shown), [x.estimate for x in shown], None, colours)
    if report.level is not None:
        side = ax.secondary_yaxis("right")
        side.set_ticks(range(len(shown)), list(map(rank_range, shown)))
        side.set_ylabel("true rank")
        side.tick_params(length=0)
        side.spines["right"].set_visible(False)
    return ax


def wins(report: ReportData, *, ax: Axes | None = None) -> Axes:
    """Who beats whom: blue where the row's model beats the column's, and orange where it loses."""
    standings, beats, _ = _ranking(report)
    if report.level is None:
        raise NoPlotError("this plot shows tests, which need a confidence level; pass `level`")
    count, named = len(standings), len(standings) <= MOST_NAMED
    ax = canvas.axes(
        ax, "Who beats whom", "the other model, by its place", "" if named else "place"
    )
    cells = np.ma.masked_array(beats.astype(int) - beats.T, np.eye(count, dtype=bool))
    edges = 0.5, count + 0.5, count + 0.5, 0.5
    ax.imshow(cells, _SHADES, vmin=-1, vmax=1, interpolation="none", extent=edges, aspect="auto")
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.spines[:].set_visible(False)
    ax.tick_params(which="both", length=0)
    if named:
        places = range(1, count + 1)
        ax.set_xticks(places, list(map(str, places)), fontsize="small" if count > 25 else None)
        ax.set_yticks(
            places, [f"{x} · {k}" for k, x in zip(places, _names(standings), strict=True)]
        )
        lines = np.arange(count + 1) + 0.5
        ax.hlines(lines, 0.5, count + 0.5, "white", linewidth=1)
        ax.vlines(lines, 0.5, count + 0.5, "white", linewidth=1)
    return ax
