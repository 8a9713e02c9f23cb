"""Plots of slices: forests of their values, differences and gaps, and a trend."""

from collections.abc import Sequence

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from errbar.data.periods import is_date
from errbar.engine.results import Result, Verdict
from errbar.errors import listing
from errbar.reports.data import ReportData
from errbar.reports.figures import canvas
from errbar.reports.figures.canvas import some_of, text
from errbar.reports.points import NoPlotError, estimates, slicing
from errbar.reports.sections import gaps as gap_words
from errbar.reports.selection import is_ordered, leading, step_name, that_differ, that_matter
from errbar.reports.wording import label_name, slice_values

_VERDICT_COLOURS: dict[Verdict, str] = {"better": canvas.BLUE, "worse": canvas.VERMILION}


def _metric(report: ReportData, metric: str | None) -> str:
    """The report's spelling of a metric that has one value."""
    results = report.lookup.results.of_metric(metric) if metric else report.whole
    single = [result for result in results if not result.slice and result.label is None]
    if not single:
        raise NoPlotError("this plot needs a metric with one value, not one for each class")
    return leading(single).metric


def _title(metric: str, names: Sequence[str]) -> str:
    return " by ".join(filter(None, [text(metric, 40), " and ".join(map(text, names))]))


def slices(
    report: ReportData,
    metric: str | None = None,
    *,
    by: str | Sequence[str] | None = None,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A metric in each slice, or in the weakest and the largest. The dashed line is the whole.

    By default it shows the first metric and the first slicing.
    """
    if not (names := slicing(report, by)):
        raise NoPlotError("this plot needs slices; pass `by`")
    metric, name = _metric(report, metric), report.lookup.model(model)
    whole, *others = (r for r in report.lookup.results.of_metric(metric) if r.model == name)
    results = [result for result in others if tuple(result.slice) == names]
    shown = that_matter(report.run, results).among(results)
    title = _title(metric, names) + some_of(shown, len(results))
    ax = canvas.axes(ax, canvas.of_model(title, report, model), text(metric, 40))
    labels = [text(slice_values(result.slice)) for result in shown]
    canvas.forest(ax, labels, [result.estimate for result in shown], float(whole.estimate))
    return ax


def differences(
    report: ReportData,
    metric: str | None = None,
    *,
    by: str | Sequence[str] | None = None,
    candidate: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Paired differences in a metric: each candidate's, or one candidate's in each slice too.

    Blue is better, orange is worse and grey is undecided.
    """
    if not report.pairs:
        raise NoPlotError("this plot is of a comparison, but the report is not one")
    metric, names = _metric(report, metric), slicing(report, by)
    found = [x for x in report.comparisons if (x.metric, x.baseline) == (metric, report.models[0])]
    title, subject = f"Difference in {_title(metric, names)}", "candidate"
    if names or candidate:
        subject = report.lookup.model(candidate)
        if not (found := [one for one in found if one.candidate == subject]):
            raise NoPlotError(f"say which candidate: {listing(report.models[1:])}")
        parts = [one for one in found[1:] if tuple(one.slice) == names]
        found[1:] = that_differ(report.run, parts).among(parts)
        title += some_of(found[1:], len(parts))
        labels = ["all the data", *(slice_values(one.slice) for one in found[1:])]
    else:
        labels = [one.candidate for one in found]
    better = found[0].asked.metric.better
    hint = f" ({better} is better)" if better else ""
    ax = canvas.axes(ax, title, f"{text(subject, 14)} minus {text(report.models[0], 14)}{hint}")
    colours = [_VERDICT_COLOURS.get(one.verdict, canvas.GREY) for one in found]
    canvas.forest(ax, list(map(text, labels)), found, 0.0, colours)
    return ax


def gaps(
    report: ReportData,
    metric: str | None = None,
    *,
    by: str | Sequence[str] | None = None,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each slice's gap from its reference. Blue is better, orange is worse and grey is undecided.

    The shaded range is what a `max_gap` allows.
    """
    if not report.gaps:
        raise NoPlotError("this plot needs gaps; pass `reference`")
    metric, name = _metric(report, metric), report.lookup.model(model)
    names = tuple(report.gaps[0].slice) if by is None else slicing(report, by)
    found = [x for x in report.gaps if (x.metric, x.model, tuple(x.slice)) == (metric, name, names)]
    if not found:
        raise NoPlotError(f"the slices by {listing(names)} have no gaps; add one to `reference`")
    reference = gap_words.reference_name(report, found[0])
    found = [gap for gap in found if gap_words.reference_name(report, gap) == reference]
    shown, title = that_differ(report.run, found).among(found), f"Gap in {_title(metric, names)}"
    title = canvas.of_model(title + some_of(shown, len(found)), report, model)
    ax = canvas.axes(ax, title, f"{text(metric, 20)} minus that of {text(reference)}")
    colours = [
        _VERDICT_COLOURS.get(x.verdict, canvas.GREEN if gap_words.direction(x) else canvas.GREY)
        for x in shown
    ]
    labels = [text(slice_values(gap.slice)) for gap in shown]
    canvas.forest(ax, labels, shown, 0.0, colours)
    checks = () if report.gate is None else report.gate.checks
    for bound in {check.bound for check in checks if check.subject is shown[0]}:
        ax.axvspan(-bound, bound, color=canvas.GREY, alpha=0.2, linewidth=0, zorder=0)
        ax.set_xlim(min(ax.get_xlim()[0], -1.1 * bound), max(ax.get_xlim()[1], 1.1 * bound))
    return ax


def dated(report: ReportData, names: Sequence[str]) -> bool:
    """Whether a slicing is by dates alone."""
    labels = {r.slice[names[0]] for r in report.results if tuple(r.slice) == tuple(names)}
    return len(names) == 1 and len(labels := labels - {None}) > 2 and all(map(is_date, labels))


def _fit_to_values(ax: Axes, results: Sequence[Result]) -> None:
    """Keep a few vast intervals from flattening a trend."""
    value, low, high, _ = estimates(results).values()
    if len(widths := (high - low)[np.isfinite(high - low)]) and (room := np.median(widths)):
        value, (bottom, top) = value[np.isfinite(value)], ax.get_ylim()
        ax.set_ylim(max(bottom, value.min() - room), min(top, value.max() + room))


def trend(
    report: ReportData,
    metric: str | None = None,
    *,
    by: str | None = None,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A metric along slices that are in order, such as weeks, in the band of its intervals.

    With one model, the dashed line is its value on all the data.
    """
    slicings = [slicing(report, by)] if by else report.run.plan.request.by
    slices = {tuple(result.slice): result.slice for result in reversed(report.results)}
    usable = [x for x in slicings if len(x) == 1 and (by or is_ordered(report.run, slices[x]))]
    if not usable:
        raise NoPlotError("this plot needs slices in an order; pass `by`, with `cut` or dates")
    (column,) = names = next((x for x in usable if dated(report, x)), usable[0])
    metric, lines = _metric(report, metric), []
    every = report.lookup.results.of_metric(metric)
    results = [r for r in every if tuple(r.slice) == names and r.slice[column] is not None]
    labels = list(dict.fromkeys(result.slice[column] for result in results))
    ax = canvas.axes(ax, _title(metric, [step_name(report.run, column)]), "", text(metric, 40))
    if dated(report, names):
        places = dict(zip(labels, np.array(labels, "datetime64[us]"), strict=True))
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator())  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        places, step = {label: k for k, label in enumerate(labels)}, len(labels) // 7 + 1
        ax.set_xticks(range(len(labels))[::step], [text(label_name(x), 14) for x in labels[::step]])
        ax.set_xlabel(text(column))
    for pen in canvas.pens(report.models if model is None else [report.lookup.model(model)]):
        own = [result for result in results if result.model == pen.name]
        value, low, high, _ = estimates(own).values()
        x = np.array([places[r.slice[column]] for r in own])
        # The line breaks where slices are missing, so a lone one needs its marker.
        steps = np.diff(x)
        breaks = 1 + np.flatnonzero(steps > 3.5 * np.median(steps) if len(steps) else steps)
        x, size = np.insert(x, breaks, x[breaks]), 6 if len(own) < 60 else 2
        value, low, high = (np.insert(y, breaks, np.nan) for y in (value, low, high))
        lines.append(canvas.banded(ax, pen, x, value, low, high, marker=".", markersize=size))
    _fit_to_values(ax, results)
    if len(lines) == 1:
        whole = next(r.estimate for r in every if r.model == pen.name)
        ax.axhline(whole, **canvas.REFERENCE)
    canvas.legend(ax, lines)
    return ax
