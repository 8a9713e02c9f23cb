"""The worst rows or queries, and each query's values."""

import math
from dataclasses import dataclass

from errbar.arrays import Label
from errbar.engine.plan import Plan
from errbar.engine.run import Run
from errbar.engine.slices import Slicer
from errbar.errors import InputError
from errbar.metrics.defaults import default_loss
from errbar.metrics.registry import Asked
from errbar.recipes.means import Mean
from errbar.summaries.units import EachUnit, EachUnitOf, Worst, WorstOf


@dataclass(frozen=True, slots=True)
class WorstRow:
    """A row or query, with its own `value` of a `metric`. Without an id, `id` is its place."""

    model: str
    id: str
    metric: str
    value: float
    truth: Label | None
    prediction: Label | None


def worst_specs(plan: Plan, count: int) -> list[WorstOf]:
    """For each model, the units that do worst on the first metric that is a mean of losses."""
    specs = []
    for index, model in enumerate(plan.request.models):
        means = (
            (asked.spelled, asked.recipe, asked.metric.better)
            for asked in plan.asked
            if isinstance(asked.recipe, Mean) and asked.metric.better
            if plan.meaning.task == "ranking"
            or (type(asked.recipe) is Mean and not asked.recipe.then)
        )
        name, recipe, better = next(means, None) or (
            *default_loss(plan.meaning.task, model),
            "lower",
        )
        if plan.request.truth is None:
            raise InputError("`worst` needs the true values; pass `truth`")
        specs.append(
            WorstOf(name, recipe.term, 1 if better == "lower" else -1, count, index, recipe.keep)
        )
    return specs


def worst_rows(run: Run) -> list[WorstRow]:
    """What the plan's `worst_specs` found."""
    classes, found = Slicer(run.plan, run.state).classes[0], []

    def shown(value: float) -> Label | None:
        return None if math.isnan(value) else classes[int(value)] if classes else value

    for spec in run.plan.extras:
        if isinstance(spec, WorstOf) and isinstance(kept := run.state.summaries[spec.key], Worst):
            model = run.plan.request.models[spec.model].name
            columns = kept.ids.tolist(), (spec.sign * kept.badness).tolist(), *kept.values.tolist()
            found += [
                WorstRow(model, name, spec.name, value, shown(truth), shown(prediction))
                for name, value, truth, prediction in zip(*columns, strict=True)
            ]
    return found


def _by_query(plan: Plan) -> list[tuple[Asked, Mean]]:
    return [(asked, asked.recipe) for asked in plan.asked if isinstance(asked.recipe, Mean)]


def per_query_specs(plan: Plan) -> list[EachUnitOf]:
    """For each model, every metric's value in every query."""
    if plan.meaning.task != "ranking":
        raise InputError("`per_query` is for ranking; pass `query` or `qrels`, or leave it out")
    terms = tuple((recipe.term, recipe.keep) for _, recipe in _by_query(plan))
    return [EachUnitOf(terms, model) for model in range(len(plan.request.models))]


def per_query_values(run: Run) -> dict[str, dict[str, dict[str, float]]]:
    """What the plan's `per_query_specs` found, by model, query and metric."""
    plan, found = run.plan, {}
    for spec in per_query_specs(plan) if plan.meaning.task == "ranking" else ():
        if spec in plan.extras and isinstance(kept := run.state.summaries[spec.key], EachUnit):
            names = [asked.spelled for asked, _ in _by_query(plan)]
            rows = zip(kept.ids.tolist(), kept.values.T.tolist(), strict=True)
            found[plan.request.models[spec.model].name] = {
                query: dict(zip(names, values, strict=True)) for query, values in rows
            }
    return found
