"""How the values stand against having no model, and which metric a report leads with."""

import math
from collections.abc import Sequence
from itertools import chain

from errbar.engine.results import Result
from errbar.metrics.registry import UNIT
from errbar.reports.data import ReportData
from errbar.reports.document import Number, shown
from errbar.reports.wording import series

MEANING = "No skill is the value for the best constant prediction on these rows."
_TOO_EASY = 0.8  # A share that a constant reaches says little of a model.


def _is_hard(result: Result) -> bool | None:
    """Whether a constant falls well short in a share; None for any other kind of metric."""
    metric = result.asked.metric
    if result.no_skill is None or (metric.bounds, metric.better) != (UNIT, "higher"):
        return None
    return result.no_skill < _TOO_EASY


def headline(report: ReportData) -> str | None:
    """The first metric with one value, unless it is a default that a rare class makes too easy.

    Then it is the last default that is not, since those that need no threshold come last.
    """
    firsts, plan = [own[0] for own in report.single.values()], report.run.plan
    if firsts and _is_hard(firsts[0]) is False and not report.rankings:
        defaults = plan.task.default_metrics(plan.request, plan.schema, paired=bool(plan.paired))
        if [metric.spelled for metric in plan.metrics[: len(defaults)]] == list(defaults):
            firsts = [x for x in reversed(firsts) if x.metric in defaults and _is_hard(x)] or firsts
    return firsts[0].metric if firsts else None


def _constant(result: Result) -> str:
    """To the digits of the value beside it."""
    if (constant := result.no_skill) is None:
        return ""
    shift = constant - (estimate := result.estimate)
    return Number(constant, estimate.low + shift, estimate.high + shift).shown


def cell(results: Sequence[Result]) -> str:
    """One metric's no-skill value, or each of them if the models have different rows."""
    distinct = {result.no_skill: result for result in reversed(results)}
    return " / ".join(filter(None, map(_constant, reversed(distinct.values()))))


def _beats(result: Result) -> bool | None:
    """Whether the whole interval, or with none the value, is better than having no skill."""
    estimate, better = result.estimate, result.asked.metric.better
    if result.no_skill is None or better is None:
        return None
    worst = estimate.low if better == "higher" else estimate.high
    worst = estimate.value if math.isnan(worst) else worst
    return worst > result.no_skill if better == "higher" else worst < result.no_skill


def verdict(report: ReportData) -> str:
    """A sentence if a model is not shown to beat a constant, in the first or the leading metric."""
    single, rankings = report.single, report.rankings
    first = rankings[0].standings[0].result.metric if rankings else next(iter(single), "")
    judged = [single[x] for x in dict.fromkeys([first, headline(report) or ""]) if x in single]
    short = [[result for result in own if _beats(result) is False] for own in judged]
    if not any(short):
        return ""
    if len(report.models) > 1:
        return " ".join(
            f"In {own[0].metric}, {series((result.model for result in own), 4)} "
            f"{'are' if own[1:] else 'is'} not shown to beat a constant prediction."
            for own in short
            if own
        )
    facts = (f"{x.metric} ({shown(x.estimate)} against {_constant(x)})" for x in chain(*short))
    though = "".join(f", though it does in {x.metric}" for (x,) in judged if _beats(x))
    return f"The model is not shown to beat a constant prediction in {' or '.join(facts)}{though}."
