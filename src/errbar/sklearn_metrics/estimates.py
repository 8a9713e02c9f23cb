"""errbar's estimates, and what scikit-learn's conventions make of them."""

import math
import warnings
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from errbar.api.single import answer
from errbar.arrays import Array
from errbar.engine.estimate import Estimate
from errbar.estimators.samples import kish
from errbar.inference.proportion import wilson
from errbar.metrics.registry import BoundMetric, Metric
from errbar.notes import Note
from errbar.options import DEFAULTS

LEVEL: float = DEFAULTS["level"]


def _numbers(each: Sequence[Estimate]) -> Array:
    return np.array([[*map(float, each)], [x.low for x in each], [x.high for x in each]])


class EstimateArray(np.ndarray[Any, Any]):
    """Values with the ends of their intervals, `low` and `high`, and the `notes` on any of them.

    Whatever is made from it, by indexing or by arithmetic, is a plain array.
    """

    low: Array
    high: Array
    notes: tuple[Note, ...]
    members: Sequence[Estimate] = ()

    def __new__(cls, values: Any, low: Any, high: Any, notes: Iterable[Note] = ()) -> Self:
        self = np.asarray(values).view(cls)
        self.low, self.high = np.asarray(low), np.asarray(high)
        self.notes = tuple(dict.fromkeys(notes))
        return self

    @classmethod
    def of(cls, each: Sequence[Estimate]) -> Self:
        """Some estimates together."""
        values, low, high = _numbers(each)
        self = cls(values, low, high, (note for x in each for note in x.notes))
        self.members = each
        return self

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> Any:
        if "low" not in vars(self):  # As after `reshape`.
            return np.asarray(self).__reduce__()
        return type(self), (np.asarray(self), self.low, self.high, self.notes)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


Estimated: TypeAlias = Estimate | EstimateArray


@lru_cache(256)
def _bound(metric: Metric, options: tuple[tuple[str, Any], ...], name: str | None) -> BoundMetric:
    return metric.ask(dict(options), name)


def bound(function: Any, given: dict[str, Any], name: str | None = None) -> BoundMetric:
    """The metric of one of errbar's functions. Its options are taken out of those `given`."""
    metric = function.metric
    return _bound(metric, tuple([(x, given.pop(x)) for x in metric.keywords if x in given]), name)


def _listed(found: Any) -> Any:
    return list(found.values()) if isinstance(found, dict) else found


def own(function: Any, **given: Any) -> Any:
    """What one of errbar's functions gives, without its warnings. By class, that is a list."""
    metric = bound(function, given)
    return _listed(answer(metric, {k: x for k, x in given.items() if x is not None})[0])


def own_together(calls: Iterable[tuple[Any, dict[str, Any]]], **given: Any) -> list[Any]:
    """The same for several functions and their options, in one pass over the arrays."""
    first, *others = (bound(*call, name=str(k)) for k, call in enumerate(calls))
    found = answer(first, {k: x for k, x in given.items() if x is not None}, *others)[0]
    return list(map(_listed, found))


def moved(estimate: Estimate, value: float, low: float, high: float) -> Estimate:
    """An estimate's other facts, with these numbers."""
    facts = estimate.level, estimate.n, estimate.method, estimate.notes, estimate.details
    return Estimate(value, low, high, *facts)


def scaled(estimate: Estimate, factor: float, offset: float = 0.0) -> Estimate:
    """An estimate times a constant, plus another."""
    value, *ends = (offset + factor * x for x in (estimate, estimate.low, estimate.high))
    return moved(estimate, value, *ends[:: -1 if factor < 0 else 1])


def summed(mean: Estimate, rows: int, weight: Array | None) -> Estimate:
    """The total that a mean comes to."""
    return scaled(mean, rows if weight is None else float(weight.sum()))


def by_convention(estimate: Estimate, does: str, function: Any, ours: float) -> Estimate:
    """scikit-learn's value, with a note of what it `does` and what errbar's function gives."""
    gives = "is undefined" if math.isnan(ours) else f"gives {float(ours):.6g}"
    message = f"scikit-learn {does}; errbar.{function.__name__} {gives}"
    return estimate.with_notes(Note("convention", "warning", message))


def filled(ours: Estimate, value: float, function: Any, bounds: Any = None) -> Estimate:
    """scikit-learn's value in place of one that the data does not give, so it could be any."""
    low, high = bounds or function.metric.bounds
    found = Estimate(value, low, high, LEVEL, ours.n, "none", ours.notes)
    return by_convention(found, f"takes it to be {value:g}", function, ours)


def each_filled(
    each: Iterable[Estimate], defined: Array, value: float, function: Any
) -> EstimateArray:
    """Labels' estimates, with scikit-learn's value in place of those that are not `defined`."""
    pairs = zip(each, defined.tolist(), strict=True)
    return EstimateArray.of([x if ok else filled(x, value, function) for x, ok in pairs])


def warn_undefined(message: str) -> None:
    """Warn as scikit-learn does, so that users' filters work."""
    warnings.warn(message, UndefinedMetricWarning, stacklevel=3)


def weighted_mean(each: Sequence[Estimate], shares: Array) -> Estimate:
    """A mean of estimates. Its arms are theirs, which holds however they are correlated."""
    numbers = _numbers(each)
    numbers[1:, shares == 0] = 0
    if not (flat := np.isnan(numbers[1]))[shares > 0].all():  # One with no arms adds nothing.
        numbers[1:, flat] = numbers[0, flat]
    with np.errstate(invalid="ignore"):
        value, low, high = np.average(numbers, 1, shares).tolist()
    notes = tuple(dict.fromkeys(note for x in each for note in x.notes))
    return Estimate(value, low, high, LEVEL, each[0].n, "conservative", notes)


def with_unknown(known: Estimate, share: float, fill: float) -> Estimate:
    """An average of rates, of which all but a `share` are unknown and count as `fill`."""
    rest = 1 - share
    return moved(known, share * known + rest * fill, share * known.low, share * known.high + rest)


def with_other_rows(
    known: Estimate, share: Estimate, fill: float, bounds: Sequence[float]
) -> Estimate:
    """A mean over rows, of which all but a `share` count as `fill`. The rest are in `bounds`."""
    value, gain = fill + share * (known - fill), known - fill
    arms = sorted((gain * (share.low - share), gain * (share.high - share)))
    own_arms = (share * x if x == x else 0.0 for x in (known - known.low, known.high - known))
    down, up = map(math.hypot, own_arms, arms)
    low, high = max(value - down, min(fill, bounds[0])), min(value + up, max(fill, bounds[1]))
    notes = tuple(x for x in known.notes if x.code not in ("no_spread", "rows_left_out"))
    return Estimate(value, low, high, LEVEL, share.n, known.method, notes)


def of_one_row() -> Estimate:
    """The score against the best constant, where a constant is exact."""
    warn_undefined(reason := "a score against the best constant needs two or more rows")
    return Estimate(math.nan, level=LEVEL, n=1, notes=(Note("undefined", "warning", reason),))


def counts(values: Array, totals: Any, rows: Any) -> EstimateArray:
    """Counts out of some totals, each of which rests on so many effective rows."""
    with np.errstate(all="ignore"):
        low, high = wilson(np.nan_to_num(values / totals), np.asarray(rows, np.float64), LEVEL)
    low, high = np.clip(np.nan_to_num(low), 0, 1), np.clip(np.nan_to_num(high, nan=1), 0, 1)
    return EstimateArray(
        values, np.minimum(low * totals, values), np.maximum(high * totals, values)
    )


def counts_of_rows(values: Array, rows: int, weight: Array | None) -> EstimateArray:
    """Counts out of all the rows."""
    if weight is None:
        return counts(values, rows, rows)
    return counts(values, weight.sum(), kish(weight * 1.0, False))
