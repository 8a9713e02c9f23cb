"""Every plot that a report can draw, as SVG to put in a page."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure as Canvas

from errbar.engine.task import Figure
from errbar.reports.data import ReportData
from errbar.reports.figures import fitting, forests, leaderboard
from errbar.reports.figures.canvas import SIZE, forest_height
from errbar.reports.points import NoPlotError
from errbar.reports.sections.no_skill import headline
from errbar.reports.selection import grouped, leading

_FARTHEST = 1e300  # Beyond this, Matplotlib overflows as it places the ticks.
_MOST_FORESTS = 6
_STYLE = {
    "font.size": 9,
    "text.color": "#1f2937",
    "axes.labelcolor": "#1f2937",
    "axes.edgecolor": "#9ca3af",
    "xtick.color": "#9ca3af",
    "ytick.color": "#9ca3af",
    "xtick.labelcolor": "#374151",
    "ytick.labelcolor": "#374151",
    "lines.linewidth": 1.4,
    # The browser sets the text, so it has every script's glyphs and the file stays small.
    "svg.fonttype": "none",
    "svg.hashsalt": "errbar",
}
# The page's own style sets the font, and ids would repeat from one plot to the next.
_CLUTTER = re.compile(r"""(?<=<g) id="[^"]*"|(?<=; )font-family: [^;"]*;? ?(?=[^<>]*>)|\n *(?=<)""")


_OBJECTIVE = Figure(fitting.objective, "A solver that has converged ends flat.")
_SLICES = Figure(
    forests.slices,
    "The dashed line is the value on all the data. Of many slices, these are the weakest and then "
    "the largest.",
    forest_height,
)
_DIFFERENCES = Figure(
    forests.differences, "Blue is better, orange is worse and grey is undecided.", forest_height
)
_GAPS = Figure(
    forests.gaps,
    "Blue is better, orange is worse, green is different and grey is undecided. Any shading is "
    "the gap allowed.",
    forest_height,
)
_TREND = Figure(
    forests.trend,
    "The band joins each slice's interval, and may run off the plot. Any level dashed line is the "
    "value on all the data.",
    lambda _: 2.8,
)
_RANKS = Figure(
    leaderboard.leaderboard,
    "Blue models may be the best. Intervals that overlap can still be told apart by a paired test.",
    forest_height,
)
_WINS = Figure(
    leaderboard.wins,
    "Read along a row: the model beats those in blue, loses to those in orange, and cannot be told "
    "from those in grey.",
)


class Plot(NamedTuple):
    """A title, a line on how to read it, and markup in which all text is already escaped."""

    title: str
    caption: str
    svg: str
    wide: bool


def of_whole(report: ReportData) -> list[Plot]:
    """The plots of the task, or of a leaderboard."""
    if report.rankings:
        height = forest_height(min(len(report.models), leaderboard.MOST_NAMED))
        return list(_drawn(report, [_RANKS, _WINS._replace(height=lambda _: height)], wide=True))
    return list(_drawn(report, [*report.run.plan.task.figures(), _OBJECTIVE]))


def of_time(report: ReportData) -> list[Plot]:
    """A trend of the first two metrics for each slicing by date."""
    dated = [names for names in report.run.plan.request.by if forests.dated(report, names)]
    trends = [
        _with(_TREND, by=x, metric=metric) for (x,) in dated for metric in _metrics(report)[:2]
    ]
    return [] if report.rankings else list(_drawn(report, trends, wide=True))


def of_slices(report: ReportData) -> list[Plot]:
    """A forest of the first metric for each slicing. A lone one gets the second's beside it."""
    slicings = [
        x for x in report.run.plan.request.by if report.pairs or not forests.dated(report, x)
    ]
    whose = [{"candidate": name} for name in report.models[1:]] if report.pairs else [{}]
    forest = _DIFFERENCES if report.pairs else _SLICES
    metrics = _metrics(report)
    figures = [
        _with(forest, by=by, metric=x, **one)
        for x in metrics[:1]
        for by in slicings
        for one in whose
    ]
    if len(figures) == 1:
        figures += [_with(figures[0], metric=metric) for metric in metrics[1:2]]
    return [] if report.rankings else list(_drawn(report, figures[:_MOST_FORESTS]))


def of_gaps(report: ReportData) -> list[Plot]:
    """The gaps of each slicing that has any, in the first few metrics; by date, in two."""
    slicings = grouped(report.gaps, lambda gap: tuple(gap.slice))
    figures = [
        _with(_GAPS, by=names, metric=metric)
        for index, metric in enumerate(_metrics(report))
        for names in slicings
        if index < 2 or not forests.dated(report, names)
    ]
    return list(_drawn(report, figures[:_MOST_FORESTS]))


def _metrics(report: ReportData) -> list[str]:
    """Those that have one value, the leading one first."""
    single = [own[0] for own in report.single.values()]
    first = [leading(single).metric] if single else []
    if (chosen := headline(report)) and chosen != single[0].metric:
        first, single = [chosen], [*single[1:], single[0]]  # The one passed over says little.
    return list(dict.fromkeys([*first, *(result.metric for result in single)]))


def _with(figure: Figure, **keywords: Any) -> Figure:
    return figure._replace(draw=partial(figure.draw, **keywords))


def _drawn(report: ReportData, figures: Sequence[Figure], *, wide: bool = False) -> Iterator[Plot]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for draw, caption, height in figures:
            figure = Canvas((SIZE[0] * (2 if wide else 1), SIZE[1]), layout="constrained")
            try:
                with np.errstate(all="ignore"):
                    ax = draw(report, ax=figure.subplots())
            except NoPlotError:
                continue
            corners = ax.dataLim.get_points()
            if np.abs(corners[np.isfinite(corners)]).max(initial=0) > _FARTHEST:
                continue
            if height:
                figure.set_figheight(height(len(ax.get_yticks())))
            title = ax.get_title("left").replace(r"\$", "$")
            ax.set_title("", loc="left")
            yield Plot(title, caption, _svg(figure), wide)


def _svg(figure: Canvas) -> str:
    out = io.StringIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(out, format="svg", transparent=True, metadata=metadata)
    markup = out.getvalue()
    return _CLUTTER.sub("", markup[markup.index("<svg") :])
