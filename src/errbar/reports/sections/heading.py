"""What was evaluated, and how the input was understood."""

from collections.abc import Iterator

from errbar.data.request import Field, Model
from errbar.engine.estimate import percent
from errbar.engine.slices import Slicer
from errbar.errors import counted, quote
from errbar.reports.data import ReportData
from errbar.reports.selection import grouped
from errbar.reports.wording import label_name, option_text, series, shortened

_MOST_NAMED = 6
_VARIANTS = {"skill", "pairs", "standardize"}  # These choose a metric, and are no convention of it.


def size(report: ReportData) -> str:
    """The amount of data. An item counts once, however many training runs met it."""
    items, (plan, state) = Slicer(*report.run).key("id"), report.run
    units = counted(len(items.values) if items else report.rows, *plan.task.unit)
    if plan.schema.outputs:
        return f"{units} of {counted(len(plan.schema.outputs), *plan.task.parts)}"
    positions = counted(state.tallies["positions"], "position")
    return f"{units} holding {positions}" if plan.schema.axes else units


def title(report: ReportData) -> str:
    """The task and the amount of data."""
    task = report.task.capitalize() + " (inferred)" * (guessed := report.run.plan.schema.guessed)
    if report.rankings:
        kind = f"{task} leaderboard" if guessed else "Leaderboard"
        return f"{kind} of {counted(len(report.models), 'model')}, {size(report)}"
    return f"{task}, {size(report)}"


def columns(report: ReportData) -> str:
    """Which columns played which part."""
    request, several = report.run.plan.request, len(report.models) > 1
    parts = [_field("truth", request.truth)] if request.truth else []
    if report.fit:  # Its predictions were never columns of the input.
        return "; ".join([*parts, "held-out predictions"])
    every = [x.plan.request.models[0] for x in report.tables.values()] or request.models
    fields = grouped(every, _fields)
    if len(fields) > _MOST_NAMED:
        fields = grouped(every, lambda model: model.kind)
    for text, models in fields.items():
        obvious = len(models) == 1 and quote(models[0].name) in text
        names = (
            counted(len(models), "model")
            if models[_MOST_NAMED:]
            else series(m.name for m in models)
        )
        parts.append(text + f" of {names}" * (several and not obvious))
    parts += report.run.plan.task.describe_columns(request)
    if request.truth and not any('"' in part for part in parts):  # Arrays have no names.
        return f"{series(parts[1:])} against the truth"
    return "; ".join(parts)


def settled(report: ReportData) -> str:
    """All that was settled about the input, in sentences."""
    plan, schema = report.run.plan, [*_classes(report), *_schema(report)]
    sentences = ["; ".join(schema), "; ".join(_rows(report))]
    shared = any(name in plan.task.options for metric in plan.metrics for name in metric.options)
    if shared and (options := conventions(report)):
        sentences.append(f"conventions: {options}")
    if report.level and all(result.label is not None for result in report.results):
        sentences.append(f"brackets hold {percent(report.level)} intervals" * bool(report.results))
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences if text)


def _schema(report: ReportData) -> Iterator[str]:
    """What the task settled. Unpaired tables are named where they differ, as in their threshold."""
    runs = report.tables or {"": report.run}
    said = [
        (fact, name)
        for name, (plan, state) in runs.items()
        for fact in plan.task.describe_schema(plan.request, plan.schema, state.tallies)
    ]
    for fact, own in grouped(said, lambda pair: pair[0]).items():
        yield fact + f" for {series(name for _, name in own)}" * (len(own) < len(runs))


def _field(option: str, field: Field) -> str:
    names = [quote(name) for name in field.headers or ()]
    if len(names) > 4:
        return f"{option} {names[0]} to {names[-1]}"
    return f"{option} {', '.join(names)}" if names else option


def _fields(model: Model) -> str:
    given = ("pred", model.pred), (model.kind, model.numbers)
    return " and ".join(_field(option, field) for option, field in given if field) or model.kind


def _classes(report: ReportData) -> Iterator[str]:
    if not report.classes:
        return
    count = counted(len(report.classes), *report.run.plan.task.parts)
    names = (shortened(label_name(label), 30) for label in report.classes)
    yield f"{count}: {', '.join(names)}" if len(report.classes) <= _MOST_NAMED else count
    if report.positive is not None:
        yield f"positive is {quote(report.positive)}"


def _rows(report: ReportData) -> Iterator[str]:
    request = report.run.plan.request
    if report.tables:
        sizes = (f"{run.state.tallies['rows']:,} in {name}" for name, run in report.tables.items())
        yield f"the {report.run.plan.task.unit[1]} are not paired: {series(sizes)}"
    if request.weight:
        yield f"{request.settings['weight_kind']} weights from {quote(request.weight)}"
    if clusters := Slicer(*report.run).key("cluster"):
        count = counted(len(clusters.values), "cluster")
        yield f"intervals allow for {count} of {quote(request.columns['cluster'])}"
    if periods := Slicer(*report.run).key("time"):
        count = counted(len(periods.values), "period")
        yield f"intervals allow for correlation over {count} of {quote(request.columns['time'])}"
    if name := request.columns.get("replicate"):
        runs = sorted({int(x) for r in report.results if (x := r.estimate.details.get("runs"))})
        count = " to ".join(map(str, dict.fromkeys([*runs[:1], *runs[-1:]])))
        yield f"values are the mean of {count} runs of {quote(name)}"
        yield "intervals allow for the luck of training"
    if over := request.columns.get("average_over"):
        yield f"metrics are averaged over {quote(over)}"


def conventions(report: ReportData) -> str:
    """The options in force that the metrics' spellings leave unsaid, each once."""
    settings = [
        (option, option_text(value), result.metric)
        for result in {r.metric: r for r in report.whole}.values()
        for option, value in result.options.items()
        if value is not None and option != result.asked.metric.main and option not in _VARIANTS
    ]
    parts = []
    for option, uses in grouped(settings, lambda setting: setting[0]).items():
        values = grouped(uses, lambda setting: setting[1])
        general = option in report.run.plan.task.options and len(values) == 1
        for value, same in values.items():
            if general:
                parts.append(f"{option}={value}")
            elif unsaid := [metric for *_, metric in same if option not in metric]:
                parts.append(f"{option}={value} ({series(unsaid)})")
    return ", ".join(parts)
