"""Each metric as a function of arrays, made from its entry in the registry."""

import inspect
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from errbar.api.single import PLAIN, answer
from errbar.engine.task import TASKS
from errbar.errors import ErrbarWarning, InputError, printable
from errbar.metrics.registry import BoundMetric, Metric
from errbar.notes import DOUBTS
from errbar.options import OPTIONS, Verbatim, parameter, refuse_unknown


def signature_of(metric: Metric) -> inspect.Signature:
    """The truth and the usual prediction by position; all else by keyword."""
    usual, *others = metric.family.kinds
    positional = [usual] if metric.family.truth == "none" else ["truth", usual]
    task = TASKS[metric.family.task or ""]
    foreign = {x for other in TASKS.values() for x in other.options if x not in task.options}
    shared = [name for name, option in OPTIONS.items() if option.functions and name not in foreign]
    shared += task.function_options
    keyword, either = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    own = (
        inspect.Parameter(
            name, keyword, default=option.default, annotation=Verbatim(option.annotation)
        )
        for name, option in metric.keywords.items()
    )
    return inspect.Signature(
        [
            *(parameter(name).replace(kind=either) for name in positional),
            *map(parameter, others),
            *own,
            *map(parameter, shared),
        ]
    )


def function_for(metric: Metric) -> Callable[..., Any]:
    """The public function of a metric."""
    signature, name = signature_of(metric), metric.function
    known = signature.parameters
    positional = [keyword for keyword, one in known.items() if one.kind != one.KEYWORD_ONLY]
    asked = lru_cache(maxsize=64, typed=True)(lambda **options: metric.ask(options))

    def refuse(keyword: str) -> None:
        if keyword in OPTIONS:
            kinds = " or ".join(f"`{kind}`" for kind in metric.family.kinds)
            raise InputError(
                f"{name} does not take `{keyword}`; it takes {kinds}, and `evaluate` takes more"
            )
        refuse_unknown(name, [keyword], known)

    def take_options(given: dict[str, Any]) -> BoundMetric:
        options, plain = {}, True
        for keyword in [*given]:
            if keyword not in known:
                refuse(keyword)
            if keyword in metric.keywords:
                options[keyword] = value = given.pop(keyword)
                plain = plain and type(value) in PLAIN
        return asked(**options) if plain else metric.ask(options)

    def function(*arrays: Any, **given: Any) -> Any:
        bound = take_options(given) if given else asked()
        count = len(given) + len(arrays)
        for index, array in enumerate(arrays[: len(positional)]):
            given[positional[index]] = array
        if len(given) < count:
            raise TypeError(
                f"{name}() takes {' and '.join(positional)} once, and all else by keyword"
            )
        return compute(bound, given)

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "errbar", metric.description
    function.__dict__.update(__signature__=signature, metric=metric)
    return function


def compute(bound: BoundMetric, given: dict[str, Any]) -> Any:
    """One metric of some arrays, with a warning if it is undefined or its input is doubted."""
    result, notes = answer(bound, given)
    for note in notes:
        if note.code in DOUBTS or note.code in ("undefined", "infinite"):
            subject = bound.metric.name + f" is {note.code}" * (note.code not in DOUBTS)
            warnings.warn(f"{subject}: {printable(note.message)}", ErrbarWarning, stacklevel=3)
    return result
