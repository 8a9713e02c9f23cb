"""Metrics as strings: `name`, `name@main` or `name(option=value, ...)@main`. Never evaluated."""

import re
from collections.abc import Iterable

from errbar.errors import InputError, quote, suggestion
from errbar.inputs.request import Task
from errbar.metrics.registry import METRICS, Asked, Metric

_SPELLING = re.compile(r"\s*(\w+)\s*(?:\(([^()]*)\))?\s*(?:@\s*([^\s()@]+))?\s*")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(]*\))")
_AMBIGUOUS = {
    "logistic_loss": "say log_loss for classification, or logistic_error for regression",
    "auc": "say roc_auc or average_precision",
}


def split(spellings: str | Iterable[str]) -> list[str]:
    """Separate spellings that are joined by commas."""
    given = [spellings] if isinstance(spellings, str) else spellings
    parts = (part.strip() for text in given for part in _COMMA_OUTSIDE_BRACKETS.split(text))
    return list(dict.fromkeys(part for part in parts if part))


def named(name: str) -> list[Metric]:
    """The metrics that go by a name: two, where classification and ranking share it."""
    found = [m for m in METRICS if name.lower() in (m.name, m.function, *m.aliases)]
    if found:
        return found
    if name.lower() in _AMBIGUOUS:
        raise InputError(f"{quote(name)} could mean two things; {_AMBIGUOUS[name.lower()]}")
    known = (word for m in METRICS for word in (m.name, *m.aliases))
    hint = suggestion(name, known) or '; "errbar metrics" lists them'
    raise InputError(f"there is no metric {quote(name)}{hint}")


def parse(text: str, task: Task | None = None) -> Asked:
    """Read one spelling. The task, or else an `@`, chooses between metrics that share a name."""
    if not (match := _SPELLING.fullmatch(text)):
        raise InputError(
            f"cannot read the metric {quote(text)}; write name, name@value or "
            "name(option=value, ...)@value"
        )
    name, inside, main = match.groups()
    metric = min(named(name), key=lambda m: (m.family.task != task, bool(m.main) != bool(main)))
    pairs = [part.partition("=") for part in (inside or "").split(",") if part.strip()]
    given = [(option.strip(), value if equals else "true") for option, equals, value in pairs]
    if main and not metric.main:
        raise InputError(f"{metric.name} takes no value after @ in {metric.family.task}; remove it")
    given += [(metric.main, main)] if metric.main and main else []
    if len(dict(given)) < len(given):
        raise InputError(f"the metric {quote(text)} sets an option twice; keep one")
    return metric.ask(dict(given), text.strip())
