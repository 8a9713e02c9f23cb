"""A plan: the metrics asked for, the summaries they need, and the validator that feeds them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from errbar.caching import cached_property
from errbar.data.profile import Profile
from errbar.data.request import Model, Request
from errbar.data.schema import Schema
from errbar.data.validation import Validator
from errbar.engine.results import Paired
from errbar.engine.task import TASKS, Task, refuse_foreign_options
from errbar.engine.unit_specs import each_unit_specs, worst_specs
from errbar.errors import InputError
from errbar.estimators.all_pairs import pair_specs
from errbar.metrics.parsing import parse
from errbar.metrics.registry import BoundMetric
from errbar.summaries.base import Gathered, Spec, Summary
from errbar.summaries.ordered import OrderedRows
from errbar.summaries.sums import Differing

_UNDECIDED = Task()


@dataclass(frozen=True)
class Plan:
    """All that must agree for two states to merge. It holds no data, so workers can share it.

    If `paired`, each later model is contrasted with the first, or if that is "all" with every
    earlier one. `untyped` is as in `Source`. A `bare` plan serves a metric function, so needs
    nothing that only a report shows.
    """

    request: Request
    schema: Schema
    metrics: tuple[BoundMetric, ...]
    paired: Paired = False
    untyped: bool = False
    bare: bool = False

    @classmethod
    def of(
        cls,
        request: Request,
        schema: Schema,
        metrics: Iterable[BoundMetric],
        *,
        paired: Paired = False,
        untyped: bool = False,
    ) -> Self:
        """The plan whose metrics follow the request's conventions, and its `approximate`."""
        task = TASKS[schema.task] if request.models else _UNDECIDED
        bound = tuple(
            task.adapt(metric.under(request.settings), request, schema) for metric in metrics
        )
        if schema.outputs:
            bound = tuple(replace(metric, part=task.parts[0]) for metric in bound)
        if request.settings["approximate"] and request.models:
            if obstacle := sketch_obstacle(request, paired, any(x.keeps_rows for x in bound)):
                raise InputError(
                    f"`approximate` cannot be used with {obstacle}, since a sketch forgets which "
                    "rows belong together; leave it out"
                )
            bound = tuple(replace(x, approximate=True) if x.keeps_rows else x for x in bound)
            request = request.with_settings(approximate=any(x.approximate for x in bound))
        return cls(request, schema, bound, paired, untyped)

    @property
    def is_blank(self) -> bool:
        """Whether it holds only an evaluator's settings, because no row has come yet."""
        return not self.request.models

    @cached_property
    def task(self) -> Task:
        """The task of its schema."""
        return _UNDECIDED if self.is_blank else TASKS[self.schema.task]

    @property
    def width(self) -> int:
        """About how many values each row brings."""
        return self.schema.width(self.request)

    @cached_property
    def validator(self) -> Validator:
        """What checks each batch."""
        return self.task.validator(self.request, self.schema, self.metrics)

    @cached_property
    def gathering(self) -> Spec[Gathered] | None:
        """What gathers rows into units, if the task does that."""
        return self.task.gathering(self.request)

    @cached_property
    def unit_specs(self) -> list[Spec[Summary]]:
        """The summaries of particular units: the worst few, and every query."""
        request = self.request
        return [
            *worst_specs(self.task, request, self.schema, self.metrics),
            *each_unit_specs(request, self.metrics),
        ]

    @cached_property
    def required(self) -> dict[str, Spec[Summary]]:
        """The summaries that a report cannot do without, by key."""
        models = range(len(self.request.models))
        candidates = models[1:] if self.paired is True else ()
        choices = [(model,) for model in models] + [(0, model) for model in candidates]
        needed = [s for metric in self.metrics for c in choices for s in metric.estimator.specs(c)]
        if self.paired == "all":
            needed += [s for m in self.metrics for s in pair_specs(m.estimator, self.request)]
        needed += [self.gathering] if self.gathering else []
        return {spec.key: spec for spec in (*needed, *map(Differing, candidates), *self.unit_specs)}

    @cached_property
    def specs(self) -> dict[str, Spec[Summary]]:
        """The summaries to build: those required, and bounded ones for no-skill values and plots.

        Plots need none of their own where the rows are kept.
        """
        task, request = self.task, self.request
        constants = (x.no_skill for x in self.metrics if x.no_skill and not self.bare)
        wanted = [spec for one in constants for spec in one.specs((0,)) if not spec.keeps_rows]
        if request.settings["pictures"] and not (
            task.plots_rows and OrderedRows.key in self.required
        ):
            for model in range(len(request.models)):
                wanted += task.plot_summaries(request, self.schema, self.metrics, model)
        return self.required | {spec.key: spec for spec in wanted if spec.key not in self.required}

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.request, self.schema, self.metrics, self.paired, self.untyped)


def sketch_obstacle(request: Request, paired: Paired, keeps_rows: bool) -> str | None:
    """What rules out `approximate`, if anything does."""
    if paired or request.dependence:
        return "a comparison" if paired else f"`{request.dependence}`"
    return "`average_over`" if keeps_rows and "average_over" in request.columns else None


def make_plan(
    task: Task,
    profile: Profile,
    metrics: Sequence[BoundMetric] = (),
    *,
    also: Sequence[BoundMetric] = (),
    guessed: bool = False,
    paired: Paired = False,
) -> Plan:
    """Settle what a profile's request means, and check that the metrics can be had from it.

    The metrics in `also` are added to the named or default ones, if they are not among them.
    """
    if any(task.schema.is_ordinal(x.metric.name, x.options) for x in (*metrics, *also)):
        profile = profile.with_declared_classes()
    request = profile.request
    refuse_foreign_options(task, request)
    schema = task.infer_schema(request, profile)
    schema = replace(schema, guessed=True) if guessed else schema
    chosen = list(metrics) or [
        parse(text, task.name)
        for text in task.default_metrics(request, schema, paired=bool(paired))
    ]
    for one in also:
        if not any(one.metric is other.metric and one.options == other.options for other in chosen):
            chosen.append(one)
    if not chosen:
        raise InputError("no default metric suits all these models; name some in `metrics`")
    if any(isinstance(parts, int) for parts in request.cuts.values()):
        edges = {
            name: profile.quantiles(name, n) if isinstance(n, int) else n
            for name, n in request.cuts.items()
        }
        request = request.with_settings(cut=edges)
    for metric in chosen:
        task.check(metric, request, schema, profile.source)
        if request.truth is None and metric.metric.family.truth != "none":
            raise InputError(f"{metric.spelled} needs the true values; pass `truth`")
        for model in request.models:
            _check_kind(metric, model)
    return Plan.of(request, schema, chosen, paired=paired, untyped=profile.source.untyped)


def _check_kind(metric: BoundMetric, model: Model) -> None:
    kinds = metric.metric.family.kinds
    if model.kind not in kinds and not (model.pred and "pred" in kinds):
        wanted = " or ".join(f"`{kind}`" for kind in kinds)
        raise InputError(f"{metric.spelled} cannot be had from `{model.kind}`; pass {wanted}")
