"""What an HTML page opens and closes with: the answer, and how to reproduce it."""

import math
from statistics import fmean

from errbar.data.periods import is_date
from errbar.engine.estimate import percent
from errbar.engine.results import Result
from errbar.errors import counted
from errbar.reports.data import ReportData
from errbar.reports.document import Number, shown
from errbar.reports.points import has_bands
from errbar.reports.sections import differences, heading, no_skill, verdict
from errbar.reports.selection import grouped, step_name, weakness
from errbar.reports.wording import amount, label_name, series, short_name, slice_name
from errbar.summaries.histogram import Histogram
from errbar.version import __version__


def _stated(result: Result, *, brief: bool = False) -> str:
    value, *ends = Number.of(result.estimate).texts()
    if not ends or result.estimate.level is None:
        return value
    kind = "" if brief else f"{percent(result.estimate.level)} interval "
    return f"{value} ({kind}{' to '.join(ends)})"


def answer(report: ReportData) -> str:
    """The verdict, around the first metric and where it is weakest."""
    if report.pairs or not report.whole:
        return verdict(report)
    sentences = []
    if metric := no_skill.headline(report):
        own = report.single[metric]
        values = (_stated(r) + report.naming(r.model, " for ") for r in own)
        sentences.append(f"On {heading.size(report)}, {metric} is {series(values)}.")
        dated = [r for r in report.results if r.metric == metric and _is_dated(r)]
        if dated and len(own) == 1:
            value, ((column, date),) = _stated(dated[-1], brief=True), dated[-1].slice.items()
            step = step_name(report.run, column)
            size = amount(dated[-1].estimate.n)
            sentences.append(f"For the latest {step}, {date}, with n = {size}, it is {value}.")
    if report.weak:
        first = report.weak[0]
        sentences.append(
            f"The clearest weak spot is {slice_name(first.slice)}, where {report.weak.metric} is "
            f"{shown(first.estimate)} against {shown(first.rest)} elsewhere."
        )
    elif len(report.models) == 1 and (weakest := _weak_class(report.whole)):
        finding = f"{short_name(weakest)} {_stated(weakest, brief=bool(sentences))}"
        part = report.run.plan.task.parts[0]
        sentences.append(f"The weakest {part} is {label_name(weakest.label)}, with {finding}.")
    return verdict(report, sentences)


def _is_dated(result: Result) -> bool:
    return len(result.slice) == 1 and all(map(is_date, result.slice.values()))


def _weak_class(results: list[Result]) -> Result | None:
    """The weakest class, if its whole interval is worse than the mean over the classes."""
    usable = (r for r in results if r.label is not None and r.asked.metric.better)
    for own in grouped(usable, lambda result: result.metric).values():
        values = [result.estimate for result in own if not math.isnan(result.estimate)]
        weakest, sign = min(own, key=weakness), 1 if own[0].asked.metric.better == "higher" else -1
        return weakest if values and weakness(weakest)[1] < sign * fmean(values) else None
    return None


def about_plots(report: ReportData) -> str:
    """What the plots' bands mean, and what they were drawn from."""
    plan, sentences = report.run.plan, []
    pooled, over = plan.task.plots_rows, plan.request.columns.get("average_over")
    if report.level is not None:
        sentences.append(
            f"Whiskers and bands are {percent(report.level)} intervals, point by point."
        )
        if not has_bands(report) and pooled:
            sentences = ["Curves have no bands, since those would take the rows as independent."]
    if over and pooled:
        sentences.append(f"Curves pool the rows, and are not averaged over {over}.")
    if runs := plan.request.columns.get("replicate"):
        sentences.append(f"Curves and matrices pool the rows of all the runs of {runs}.")
    kept = [one for one in report.run.state.summaries.values() if isinstance(one, Histogram)]
    if any(one.thinned for one in kept):
        sentences.append("Curves and distributions are drawn from a binned sample of the rows.")
    elif any(one.step.any() for one in kept) and pooled:
        sentences.append("Curves and distributions are drawn from binned values.")
    return " ".join(sentences)


def provenance(report: ReportData) -> dict[str, str]:
    """What it takes to get the same numbers again."""
    request, tallies = report.run.plan.request, report.run.state.tallies
    dropped = {"with a missing value": tallies["missing"], "of weight zero": tallies["weightless"]}
    facts = {
        "Input": series(report.sources, 12),
        "Read as": f"{report.task}; {heading.columns(report)}. {heading.settled(report)}",
        "Used": counted(report.rows, *report.run.plan.task.unit),
        "Dropped": series(f"{count:,} {why}" for why, count in dropped.items() if count) or "none",
        "Slices": "; ".join(" and ".join(names) for names in request.by),
        "Conventions": heading.conventions(report),
        "Confidence level": "none" if report.level is None else percent(report.level),
    }
    if report.level is not None:
        tests = [found for found in differences.noted(report) if not found.slice]
        facts["Intervals"] = _methods([(r.estimate.method, r.metric) for r in report.whole])
        kind = "Unpaired tests" if report.tables else "Paired tests"
        facts[kind] = _methods([(found.method, found.metric) for found in tests])
        facts["Gaps"] = _methods([(gap.method, gap.metric) for gap in report.gaps])
    facts["Made with"] = f"errbar {__version__}"
    return {name: text for name, text in facts.items() if text}


def _methods(uses: list[tuple[str, str]]) -> str:
    return "; ".join(
        f"{method} for {series((metric for _, metric in own), 50)}"
        for method, own in grouped(uses, lambda use: use[0]).items()
    )
