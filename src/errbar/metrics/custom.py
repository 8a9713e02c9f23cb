"""Users' own metrics. Their parts are module-level functions, so that they can be pickled."""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.errors import InputError, quote
from errbar.inputs.rows import Rows
from errbar.metrics.arguments import Arguments, Takes, TruthAs
from errbar.metrics.registry import LABELS, Asked, Direction, Metric
from errbar.metrics.spelling import parse
from errbar.recipes.base import Recipe
from errbar.recipes.bootstrap import Bootstrap, KeptRows
from errbar.recipes.means import Mean, Share
from errbar.summaries.moments import Term

_ANY_TASK = replace(LABELS, name="custom", any_task=True)


def row_metric(
    function: Callable[[Array, Array], Any],
    *,
    name: str | None = None,
    better: Direction = None,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    takes: Takes = None,
    truth_as: TruthAs = None,
    share: bool = False,
) -> Asked:
    """A metric for `metrics` that is the mean of `function(truth, prediction)` over the rows.

    It gets intervals, slices, weights, streaming and comparison as a built-in one does.

    Args:
        function: Takes a batch's arrays, and returns one number for each row.
        name: What reports call it; by default the function's name.
        better: "higher" or "lower". Verdicts, `max_worse` and `weakest` need it.
        bounds: The range of its values, which its interval is clipped to.
        takes: The prediction to pass. By default it is the one given, as it was given; "pred"
            decides labels from probabilities or scores.
        truth_as: "labels", or "codes": the true class's column or, with one column, 1 for the
            positive class. Needed where the columns do not follow the sorted labels.
        share: Whether each row's number is 0 or 1, which has a better interval.
    """
    name, bounds = name or _name_of(function), (0.0, 1.0) if share else _checked(bounds)
    arguments = Arguments(takes, truth_as)
    term = _named(partial(_per_row, name, function, arguments, bounds), f"custom {name}")
    return _asked(name, function, (Share if share else Mean)(Term(term)), better, bounds, takes)


def _per_row(
    name: str,
    function: Any,
    arguments: Arguments,
    bounds: tuple[float, float],
    rows: Rows,
    model: int,
) -> Array:
    values = np.asarray(function(*arguments(rows, model)))
    if values.shape != (rows.size,) or values.dtype.kind not in "biuf":
        raise InputError(
            f"{name} returned {values.dtype} of shape {values.shape} for {rows.size:,} rows; "
            "return one number a row, or pass the function itself to get a bootstrap"
        )
    sound = (values >= bounds[0]) & (values <= bounds[1])
    rows.require(sound, f"the result of {name}", values, _outside(bounds))
    return values


def bootstrap_metric(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    better: Direction = None,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    takes: Takes = None,
    truth_as: TruthAs = None,
    resamples: int = 1000,
    seed: int = 0,
) -> Asked:
    """A metric for `metrics` from any `function(truth, prediction)` that returns one number.

    Its interval is a seeded percentile bootstrap, paired and clustered where that applies. All the
    rows are kept. With weights, the function must take `sample_weight`. A function passed straight
    to `metrics` is wrapped in this. The other arguments are as in `row_metric`.
    """
    name, bounds = name or _name_of(function), _checked(bounds)
    if not isinstance(resamples, int) or resamples < 100:
        raise InputError(f"resamples must be a whole number, 100 or more, not {quote(resamples)}")
    kept = KeptRows(f"{takes},{truth_as}", Arguments(takes, truth_as))
    recipe = Bootstrap(name, partial(_of_rows, name, function, bounds), kept, resamples, seed)
    return _asked(name, function, recipe, better, bounds, takes)


def _of_rows(
    name: str,
    function: Any,
    bounds: tuple[float, float],
    truth: Array,
    prediction: Array,
    weight: Array | None,
) -> float:
    if weight is not None and "sample_weight" not in inspect.signature(function).parameters:
        raise InputError(f"{name} cannot use `weight`; give it a sample_weight argument")
    weights = {} if weight is None else {"sample_weight": weight.copy()}
    value = function(truth.copy(), prediction.copy(), **weights)
    if np.ndim(value):
        raise InputError(
            f"{name} returned several numbers; if that is one a row, wrap it in row_metric"
        )
    if value is None or isinstance(value, str | complex):
        raise InputError(f"{name} returned {quote(value)}; return one number")
    if value < bounds[0] or value > bounds[1]:
        raise InputError(f"{name} returned {value}, {_outside(bounds)}")
    return float(value)


def as_asked(given: Any) -> Asked:
    """An entry of `metrics` that is not a string."""
    if isinstance(given, Asked):
        return given
    if isinstance(metric := getattr(given, "metric", None), Metric):
        return parse(metric.function, metric.family.task)
    if not callable(given):
        raise InputError(f"`metrics` holds a {type(given).__name__}; pass names or functions")
    return bootstrap_metric(given)


def _checked(bounds: Any) -> tuple[float, float]:
    ends = list(bounds) if isinstance(bounds, tuple | list) else []
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends) or not ends[0] < ends[1]:
        raise InputError(f"bounds must be two rising numbers, such as (0, math.inf), not {bounds}")
    return float(ends[0]), float(ends[1])


def _outside(bounds: tuple[float, float]) -> str:
    return f"which is not from {bounds[0]:g} to {bounds[1]:g}; correct the function or its bounds"


def _name_of(function: Any) -> str:
    return str(getattr(getattr(function, "func", function), "__name__", "custom")).strip("<>")


def _named(function: "partial[Any]", name: str, doc: str = "") -> Callable[..., Any]:
    function.__dict__.update(__name__=name, __doc__=doc)
    return function


def _itself(recipe: Recipe) -> Recipe:
    return recipe


def _asked(
    name: str,
    function: Any,
    recipe: Recipe,
    better: Direction,
    bounds: tuple[float, float],
    takes: Takes,
) -> Asked:
    if better not in ("higher", "lower", None):
        raise InputError(f'better must be "higher", "lower" or None, not {quote(better)}')
    doc = inspect.getdoc(getattr(function, "func", function)) or "Your own metric."
    family = _ANY_TASK if takes is None or takes == "pred" else replace(_ANY_TASK, kinds=(takes,))
    return Metric(name, _named(partial(_itself, recipe), name, doc), family, better, bounds).ask({})
