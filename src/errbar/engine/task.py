"""The protocol of a task, and the registry of tasks."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from errbar.data.profile import Profile
from errbar.data.request import Model, Request
from errbar.data.schema import Schema
from errbar.data.source import Source
from errbar.data.validation import Validator
from errbar.errors import InputError
from errbar.estimators.means import Mean
from errbar.inputs.infer_columns import UsualColumns
from errbar.inputs.resolve import Input, resolve
from errbar.metrics.registry import BoundMetric
from errbar.options import DEFAULTS, Options
from errbar.summaries.base import Gathered, Spec, Summary


class Figure(NamedTuple):
    """One of a task's plots. Its `height` in inches may depend on how many rows it has."""

    draw: Callable[..., Any]
    caption: str
    height: Callable[[int], float] | None = None


class Task:
    """All that differs between kinds of problem. As it stands, it reads columns of finite numbers.

    Attributes:
        name: What `task` and its metrics' families call it.
        unit: What `n` counts, in the singular and the plural.
        parts: What it calls the things that `average=none` lists, likewise.
        options: The options that it takes and other tasks do not.
        function_options: Options that its metric functions take, though other tasks' do not.
        borrows: Another task whose metrics it takes.
        implied_by: The options that choose it without a word from `task`.
        usual: How its columns are found when none is named.
        schema: The type of its schema.
        defaults: The metrics to report when none is named.
        thresholds_by_part: Whether a list of thresholds has one for each part, and not each model.
        plots_rows: Whether its plots are drawn from the pooled rows, and not from its metrics.
    """

    name = ""
    unit = ("row", "rows")
    parts = ("class", "classes")
    options: tuple[str, ...] = ()
    function_options: tuple[str, ...] = ()
    borrows: str | None = None
    implied_by: tuple[str, ...] = ()
    usual = UsualColumns()
    schema: type[Schema] = Schema
    defaults: Sequence[str] = ()
    thresholds_by_part = False
    plots_rows = True

    def open(self, data: Any, options: Options) -> Input:
        """The source to read, and which of its columns play which part."""
        return resolve(data, options, self._infer_columns)

    def _infer_columns(self, options: Options, table: Source, truths: Source) -> dict[str, Any]:
        for task in TASKS.values():
            task.usual.refuse_lookalike(options, table, truths)
        return self.usual.infer(options, table, truths)

    def infer_schema(self, request: Request, profile: Profile) -> Schema:
        """Settle what the request leaves to the data."""
        return self.schema(self.name)

    def validator(self, request: Request, schema: Any, metrics: Sequence[BoundMetric]) -> Validator:
        """What checks each batch."""
        return Validator(request, schema)

    def default_metrics(self, request: Request, schema: Any, *, paired: bool) -> Sequence[str]:
        """The spellings of the metrics that suit every model."""
        return self.defaults

    def check(self, metric: BoundMetric, request: Request, schema: Any, source: Source) -> None:
        """Raise if a metric cannot be had from this input."""

    def adapt(self, metric: BoundMetric, request: Request, schema: Any) -> BoundMetric:
        """A metric as the task's own options, and the input's shape, make it."""
        return metric

    def gathering(self, request: Request) -> Spec[Gathered] | None:
        """What gathers rows into units, if several rows from anywhere make one."""
        return None

    def check_whole(
        self, request: Request, metrics: Sequence[BoundMetric], summaries: Mapping[str, Summary]
    ) -> None:
        """Raise if the metrics cannot be had from these rows, once no more are to come."""

    def loss(self, model: Model) -> tuple[str, Mean] | None:
        """A name and a loss for the worst units, if no metric is a plain mean of losses.

        With None, any mean will do.
        """
        return None

    def predicts(self, request: Request, schema: Any, model: int) -> bool:
        """Whether a model gives a prediction to show beside the truth."""
        return True

    def plot_summaries(
        self, request: Request, schema: Any, metrics: Sequence[BoundMetric], model: int
    ) -> Iterable[Spec[Summary]]:
        """Summaries of bounded size that one model's plots are drawn from."""
        return ()

    def figures(self) -> Sequence[Figure]:
        """The plots of an HTML report. This is the place to import Matplotlib."""
        return ()

    def describe_columns(self, request: Request) -> Iterable[str]:
        """For a report's heading: its columns, besides the truth and the predictions."""
        return ()

    def describe_schema(
        self, request: Request, schema: Any, tallies: Counter[str]
    ) -> Iterable[str]:
        """For a report's heading: what was settled, besides the classes."""
        return ()


TASKS: dict[str, Task] = {}
T = TypeVar("T", bound=Task)


def register(task: T) -> T:
    """Make a task known by its name."""
    TASKS[task.name] = task
    return task


def refuse_foreign_options(task: Task, request: Request) -> None:
    """Raise for an option that is another task's, and so would have no effect."""
    given: dict[str, Any] = {**request.settings, **request.columns}
    for other in TASKS.values():
        for option in other.options:
            if (
                option not in task.options
                and given.get(option, DEFAULTS[option]) != DEFAULTS[option]
            ):
                choose = "".join(f"pass `{name}`, or " for name in other.implied_by[:1])
                raise InputError(
                    f"`{option}` is for {other.name}, but the task is {task.name}; {choose}leave "
                    "it out"
                )
