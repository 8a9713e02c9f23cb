"""Tables of estimates: for the whole data, by class and by slice."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from errbar.arrays import Array
from errbar.engine.results import Result
from errbar.engine.slices import Slicer
from errbar.engine.units import rows_by_class, rows_by_label
from errbar.reports.data import ReportData
from errbar.reports.document import Column, Explained, Number, Section, Table
from errbar.reports.sections import no_skill
from errbar.reports.selection import grouped, leading, that_matter
from errbar.reports.wording import amount, label_name, short_name, slice_values, with_interval

MOST_MODELS = 4  # More are summed up, not set side by side.
_LONG_NAME = 24


def explained(result: Result) -> Explained:
    """A metric's name, and one line on what it is."""
    metric = result.asked.metric
    direction = f" {metric.better.capitalize()} is better." if metric.better else ""
    return Explained(result.metric, (metric.summary.replace("`", "") + direction).strip())


def overall(report: ReportData) -> Iterator[Section]:
    """Each metric that has one value, for each model."""
    if not report.single or report.rankings:
        return
    results = [result for own in report.single.values() for result in own]
    names = report.models if len(report.models) > 1 else ("value",)
    chooses = any(result.estimate.threshold is not None for result in results)
    known = any(result.no_skill is not None for result in results)
    scales = {metric: _scale(own) for metric, own in report.single.items()}
    # Many or long names do not fit across a page, so each model then has a row.
    tall = len(names) > MOST_MODELS or max(map(len, names)) > _LONG_NAME

    def number(model: int, own: Sequence[Result]) -> Number:
        return Number.of(own[model].estimate, scale=scales[own[0].metric], mark=own[model].no_skill)

    columns = [
        Column("metric", lambda own: own[0].metric if tall else explained(own[0]), "key"),
        Column("model", lambda own: own[0].model, "key", when=tall),
        *(
            Column(with_interval(name, report.level), partial(number, model), "estimate")
            for model, name in enumerate(["value"] if tall else names)
        ),
        Column("n", _sizes),
        Column("no skill", no_skill.cell, when=known),
        Column("threshold", _thresholds, when=chooses),
    ]
    entries = [[result] for result in results] if tall else list(report.single.values())
    table = Table(columns, entries, no_skill.MEANING * known, grouped=tall)
    yield Section("metrics", "Each model" if len(names) > 1 else "", [table])


def _sizes(results: Sequence[Result]) -> str:
    return " / ".join(dict.fromkeys(amount(result.estimate.n) for result in results))


def _thresholds(results: Sequence[Result]) -> str:
    # In full, since a rounded threshold decides some rows differently.
    chosen = (result.estimate.threshold for result in results)
    return " / ".join(repr(x) for x in chosen if x is not None and not math.isnan(x))


def _scale(results: Sequence[Result]) -> tuple[float, float] | None:
    """The metric's own range if it ends at one, and otherwise from zero to a round number."""
    estimates = [result.estimate for result in results]
    numbers = [
        x for e in estimates for x in (e, e.low, e.high, e.no_skill or 0) if math.isfinite(x)
    ]
    if not any(numbers):
        return None
    low, high = min(0.0, *numbers), max(0.0, *numbers)
    return -round_up(-low), 1.0 if results[0].asked.metric.bounds[1] == 1 else round_up(high)


def round_up(size: float) -> float:
    """The least of 1, 2, 5, 10, 20 and so on, up or down, that is at least `size`."""
    if not 1e-300 < size < 1e300:
        return size
    unit = 10.0 ** math.floor(math.log10(size))
    return next(unit * step for step in (1, 2, 5, 10, 20) if unit * step >= size)


def by_class(report: ReportData) -> Iterator[Section]:
    """The per-class metrics side by side."""
    results = () if report.pairs else (r for r in report.whole if r.label is not None)
    for model, own in grouped(results, lambda result: result.model).items():
        title = f"By {report.run.plan.task.parts[0]}{report.naming(model)}"
        yield Section("classes", title, [_side_by_side(report, own)])


def sliced(report: ReportData) -> list[Result]:
    """The slices' results that are shown: per-class ones only if there are no others."""
    results = [result for result in report.results if result.slice]
    return [result for result in results if result.label is None] or results


def by_slice(report: ReportData) -> Iterator[Section]:
    """The metrics side by side, for each slicing."""
    results = () if report.pairs else sliced(report)
    for (names, model), own in grouped(results, lambda r: (tuple(r.slice), r.model)).items():
        title = f"By {' and '.join(names)}{report.naming(model)}"
        yield Section("slices", title, [_side_by_side(report, own)])


def _side_by_side(report: ReportData, results: Sequence[Result]) -> Table:
    """A column for each metric, and one for its n if it rests on only some of a place's rows.

    Every metric has its results for the same places, in order.
    """
    metrics = grouped(results, lambda result: result.metric)
    lead = metrics[leading([own[0] for own in metrics.values()]).metric]
    short = [short_name(own[0]) for own in metrics.values()]
    names = short if len(set(short)) == len(short) else list(metrics)
    by, per_class = tuple(lead[0].slice), lead[0].label is not None
    ns = np.array([[result.estimate.n for result in own] for own in metrics.values()])
    sizes = totals = ns.max(axis=0)
    counting = "n"
    group, slices = Slicer(*report.run).slices(by)
    if (counts := rows_by_class(report.run, group, len(slices))) is not None:
        totals = counts.sum(axis=1).repeat(counts.shape[1] if per_class else 1)
        sizes = counts.ravel() if per_class else totals
    elif per_class and (counts := rows_by_label(report.run, group, len(slices))) is not None:
        sizes, counting = counts.ravel(), "support"

    def of_metric(name: str, own: Sequence[Result], n: Array) -> Iterator[Column]:
        yield Column(name, lambda k: Number.of(own[k].estimate), "estimate")
        if not (np.allclose(n, sizes, 1e-12) or np.allclose(n, totals, 1e-12)):
            yield Column(f"{name} n", lambda k: amount(n[k]), optional=per_class)

    part, parts = report.run.plan.task.parts
    columns = [
        Column(", ".join(by), lambda k: slice_values(lead[k].slice), "key", when=by),
        Column(part, lambda k: label_name(lead[k].label), "key", when=per_class),
        Column(counting, lambda k: amount(sizes[k])),
        *chain.from_iterable(map(of_metric, names, metrics.values(), ns)),
    ]
    plural = parts + " within slices" * bool(by) if per_class else "slices"
    chosen = that_matter(report.run, lead, plural, sizes.tolist())
    return Table(columns, range(len(lead))).excerpt(chosen, chosen.reason)
