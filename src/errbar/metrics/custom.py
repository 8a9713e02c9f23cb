"""Users' own metrics."""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from errbar.arrays import Array
from errbar.errors import InputError, quote
from errbar.inputs.rows import Rows
from errbar.metrics.options import Count
from errbar.metrics.registry import LABELS, Asked, Direction, Metric
from errbar.metrics.spelling import parse
from errbar.recipes.base import Recipe
from errbar.recipes.bootstrap import Bootstrap, KeptRows
from errbar.recipes.means import Mean, Share
from errbar.summaries.moments import Term

Takes: TypeAlias = Literal["pred", "proba", "logits", "score"] | None
_ANY_TASK = replace(LABELS, name="custom", any_task=True)


def row_metric(
    function: Callable[[Array, Array], Any],
    *,
    name: str | None = None,
    better: Direction = None,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    takes: Takes = None,
    share: bool = False,
) -> Asked:
    """A metric for `metrics` that is the mean of `function(truth, prediction)` over the rows.

    It gets intervals, slices, weights, streaming and comparison as a built-in one does.

    Args:
        function: Takes a batch's arrays, and returns one number for each row.
        name: What reports call it; by default the function's name.
        better: "higher" or "lower". Verdicts, `max_worse` and `weakest` need it.
        bounds: The range that its interval is clipped to.
        takes: The prediction to pass. By default it is the one given, as it was given; "pred"
            decides labels from probabilities or scores.
        share: Whether each row's number is 0 or 1, which has a better interval.
    """
    name = name or _name_of(function)
    least, most = (0.0, 1.0) if share else bounds

    def term(rows: Rows, model: int) -> Array:
        values = np.asarray(function(*_arguments(takes, rows, model)))
        if values.shape != (rows.size,) or values.dtype.kind not in "biuf":
            raise InputError(
                f"{name} returned {values.dtype} of shape {values.shape} for {rows.size:,} rows; "
                "return one number a row, or pass the function itself to get a bootstrap"
            )
        sound = (values >= least) & (values <= most)
        rows.require(
            sound,
            f"the result of {name}",
            values,
            f"which is not from {least:g} to {most:g}; correct the function",
        )
        return values

    term.__name__ = f"custom {name}"
    return _asked(
        name, function, (Share if share else Mean)(Term(term)), better, (least, most), takes
    )


def bootstrap_metric(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    better: Direction = None,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    takes: Takes = None,
    resamples: Count = 1000,
    seed: int = 0,
) -> Asked:
    """A metric for `metrics` from any `function(truth, prediction)` that returns one number.

    Its interval is a seeded percentile bootstrap, paired and clustered where that applies. All the
    rows are kept. With weights, the function must take `sample_weight`. A function passed straight
    to `metrics` is wrapped in this. The other arguments are as in `row_metric`.
    """
    name = name or _name_of(function)
    if not isinstance(resamples, int) or resamples < 100:
        raise InputError(f"resamples must be a whole number, 100 or more, not {quote(resamples)}")

    def call(truth: Array, prediction: Array, weight: Array | None) -> float:
        if weight is not None and "sample_weight" not in inspect.signature(function).parameters:
            raise InputError(f"{name} cannot use `weight`; give it a sample_weight argument")
        value = function(truth, prediction, **({} if weight is None else {"sample_weight": weight}))
        if np.ndim(value):
            raise InputError(
                f"{name} returned several numbers; if that is one a row, wrap it in row_metric"
            )
        return float(value)

    recipe = Bootstrap(
        name, call, KeptRows(str(takes), partial(_arguments, takes)), resamples, seed
    )
    return _asked(name, function, recipe, better, bounds, takes)


def as_asked(given: Any) -> Asked:
    """An entry of `metrics` that is not a string."""
    if isinstance(given, Asked):
        return given
    if isinstance(metric := getattr(given, "metric", None), Metric):
        return parse(metric.function, metric.family.task)
    if not callable(given):
        raise InputError(f"`metrics` holds a {type(given).__name__}; pass names or functions")
    return bootstrap_metric(given)


def _name_of(function: Any) -> str:
    return str(getattr(getattr(function, "func", function), "__name__", "custom")).strip("<>")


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
    if takes not in (None, *LABELS.kinds):
        raise InputError(f"takes must be pred, proba, logits or score, not {quote(takes)}")

    def define() -> Recipe:
        return recipe

    define.__name__, define.__doc__ = (
        name,
        inspect.getdoc(getattr(function, "func", function)) or "Your own metric.",
    )
    family = _ANY_TASK if takes is None or takes == "pred" else replace(_ANY_TASK, kinds=(takes,))
    return Metric(name, define, family, better, bounds).ask({})


def _arguments(takes: Takes, rows: Rows, model: int) -> tuple[Array, Array]:
    """The truth in its own labels, and a prediction whose columns follow the classes.

    They are copies, since the function may write to them.
    """
    given = rows.predictions[model]
    if not rows.classes:
        return rows.truth.copy(), given.values.copy()
    alike = len({isinstance(label, str) for label in rows.classes}) == 1
    labels = np.array(rows.classes, None if alike else object)
    if takes == "pred" or given.kind == "pred":
        return labels[rows.truth], labels[rows.decided(model)]
    if takes is None and given.labelled:
        raise InputError(
            f"your metric could take `pred` or `{given.kind}`; say which with takes=, in "
            "row_metric or bootstrap_metric"
        )
    return labels[rows.truth], given.values.astype(np.float64)
