"""What was evaluated, and how the input was understood."""

from collections.abc import Iterator

from errbar.engine.estimate import percent
from errbar.errors import counted, quote
from errbar.inputs.meaning import DEFAULT_THRESHOLD
from errbar.inputs.request import Field, Model
from errbar.reports.report import BaseReport
from errbar.reports.selection import grouped
from errbar.reports.wording import label_name, option_text, series, shortened, units

_MOST_NAMED = 6


def title(report: BaseReport) -> str:
    """The task and the amount of data."""
    task = report.task.capitalize() + " (inferred)" * report._run.plan.meaning.guessed
    return f"{task}, {units(report.rows, report.task)}"


def columns(report: BaseReport) -> str:
    """Which columns played which part."""
    request = report._run.plan.request
    parts = [_field("truth", request.truth)] if request.truth else []
    parts += (_model(model, named=len(request.models) > 1) for model in request.models)
    parts += [f"query {quote(request.query)}"] if request.query not in (None, "query") else []
    return "; ".join(parts) if any('"' in part for part in parts) else f"from {series(parts)}"


def settled(report: BaseReport) -> str:
    """All that was settled about the input, in sentences."""
    sentences = ["; ".join(_classes(report)), "; ".join(_rows(report))]
    if report.task == "ranking" and (options := conventions(report)):
        sentences.append(f"conventions: {options}")
    if report.level and all(result.label is not None for result in report.results):
        sentences.append(f"brackets hold {percent(report.level)} intervals" * bool(report.results))
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences if text)


def _field(word: str, field: Field) -> str:
    names = [quote(name) for name in field.headers or ()]
    if len(names) > 4:
        return f"{word} {names[0]} to {names[-1]}"
    return f"{word} {', '.join(names)}" if names else word


def _model(model: Model, *, named: bool) -> str:
    given = [(word, f) for word, f in (("pred", model.pred), (model.kind, model.numbers)) if f]
    text = " and ".join(_field(*pair) for pair in given) or model.kind
    obvious = any(field.headers == (model.name,) for _, field in given)
    return f"{text} for {model.name}" if named and not obvious else text


def _classes(report: BaseReport) -> Iterator[str]:
    if not report.classes:
        return
    plan, count = report._run.plan, counted(len(report.classes), "class", "classes")
    names = (shortened(label_name(label), 30) for label in report.classes)
    yield f"{count}: {', '.join(names)}" if len(report.classes) <= _MOST_NAMED else count
    if report.positive is not None:
        yield f"positive is {quote(report.positive)}"
    # The tallies show whether any metric made decisions from a model's one column.
    thresholds = [
        DEFAULT_THRESHOLD[model.kind] if plan.request.threshold is None else plan.request.threshold
        for index, model in enumerate(plan.request.models)
        if any(report._run.state.tallies[f"{side}:{index}"] for side in ("above", "below"))
    ]
    if thresholds:
        yield f"threshold {series(map(option_text, thresholds))}"
    if plan.meaning.soft:
        yield "soft labels"


def _rows(report: BaseReport) -> Iterator[str]:
    request = report._run.plan.request
    if request.weight:
        yield f"{request.weight_kind} weights from {quote(request.weight)}"
    if request.cluster:
        clusters = len(report._run.state.cells.keys[len(request.slice_columns)].values)
        yield f"intervals allow for {counted(clusters, 'cluster')} of {quote(request.cluster)}"
    if request.average_over:
        yield f"metrics are averaged over {quote(request.average_over)}"


def conventions(report: BaseReport) -> str:
    """The options in force, each once, with its metrics named where they disagree."""
    settings = [
        (option, option_text(value), result.metric)
        for result in {r.metric: r for r in report.results if not r.slice}.values()
        for option, value in result.options.items()
        if value is not None and option != result.asked.metric.main
    ]
    parts = []
    for option, uses in grouped(settings, lambda setting: setting[0]).items():
        values = grouped(uses, lambda setting: setting[1])
        for value, same in values.items():
            whose = f" ({series(metric for *_, metric in same)})" if len(values) > 1 else ""
            parts.append(f"{option}={value}{whose}")
    return ", ".join(parts)
