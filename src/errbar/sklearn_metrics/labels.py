"""Metrics of the whole table of true and predicted classes."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from errbar import functions
from errbar.arrays import Array
from errbar.engine.estimate import Estimate
from errbar.errors import InputError, quote
from errbar.sklearn_metrics.estimates import (
    LEVEL,
    EstimateArray,
    counts,
    counts_of_rows,
    filled,
    moved,
    own,
    scaled,
    summed,
    warn_undefined,
)
from errbar.sklearn_metrics.inputs import Decisions, count, one_of
from errbar.sklearn_metrics.rates import Rates

__all__ = [
    "accuracy_score",
    "balanced_accuracy_score",
    "class_likelihood_ratios",
    "cohen_kappa_score",
    "confusion_matrix",
    "hamming_loss",
    "matthews_corrcoef",
    "multilabel_confusion_matrix",
    "zero_one_loss",
]

_ONE_CLASS = "there is only one class; pass `labels` if there should be more"


def _share(function: Any, rows: Decisions, normalize: bool) -> Estimate:
    found: Estimate = own(function, **rows.arrays)
    if normalize:
        return found
    total = summed(found, rows.size, rows.weight)
    whole = rows.weight is None or rows.weight.dtype.kind != "f"
    return moved(total, round(total), total.low, total.high) if whole else total


def accuracy_score(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> Estimate:
    """The share, or the number, of rows predicted right."""
    return _share(functions.accuracy, Decisions(y_true, y_pred, sample_weight), normalize)


def zero_one_loss(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> Estimate:
    """The share, or the number, of rows predicted wrong."""
    return _share(functions.error_rate, Decisions(y_true, y_pred, sample_weight), normalize)


def hamming_loss(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> Estimate:
    """The share of labels predicted wrong."""
    return _share(functions.hamming_loss, Decisions(y_true, y_pred, sample_weight), True)


def balanced_accuracy_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, adjusted: bool = False
) -> Estimate:
    """The mean recall of the true classes. If `adjusted`, chance scores 0."""
    rates = Rates(y_true, y_pred, None, None, None, sample_weight, 0)
    found = own(functions.balanced_accuracy, **rates.rows.of_one_class_a_row().arrays)
    classes = np.count_nonzero(rates.totals[0])
    if classes < len(rates.labels) or len(rates.labels) == 1:
        warnings.warn(f"only {classes} of the classes occur in `y_true`", stacklevel=2)
    if adjusted and classes == 1:
        return moved(found, math.nan if found == 1 else -math.inf, math.nan, math.nan)
    return scaled(found, classes / (classes - 1), -1 / (classes - 1)) if adjusted else found


def matthews_corrcoef(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> Estimate:
    """The correlation between the truth and the predictions; 0 if either holds one class."""
    rows = Decisions(y_true, y_pred, sample_weight).of_one_class_a_row()
    if len(rows.labels) == 1:
        warnings.warn(_ONE_CLASS, stacklevel=2)
    found = own(functions.mcc, **rows.arrays)
    return filled(found, 0.0, functions.mcc) if math.isnan(found) else found


def _among(rows: Decisions, labels: Any) -> tuple[dict[str, Any] | None, int]:
    """errbar's options for the rows whose two classes are in `labels`, if any, and their number."""
    chosen, arrays = rows.of_one_class_a_row().chosen(labels), rows.arrays
    if labels is not None and not np.isin(rows.occurring[0], chosen).any():
        raise InputError("none of the `labels` is in the truth; pass at least one that is")
    if len(chosen) == 1:
        warnings.warn(_ONE_CLASS, stacklevel=3)
    if labels is not None and not np.isin(rows.labels, chosen).all():
        kept = np.isin(rows.truth, chosen) & np.isin(rows.pred, chosen)
        arrays = {name: x if x is None else x[kept] for name, x in arrays.items()}
    some = arrays["weight"].any() if rows.weight is not None else len(arrays["truth"])
    classes = chosen.tolist() if len(chosen) > 1 else None
    return arrays | {"classes": classes} if some else None, len(chosen)


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    normalize: str | None = None,
) -> EstimateArray:
    """Rows by true class, down, and predicted class, across."""
    one_of("normalize", normalize, ("true", "pred", "all", None))
    rows = Decisions(y_true, y_pred, sample_weight)
    arrays, size = _among(rows, labels)

    def table(power: int) -> Array:
        if arrays is None:
            return np.zeros((size, size))
        weight = None if rows.weight is None else arrays["weight"] ** float(power)
        found = own(functions.confusion_matrix, **arrays | {"weight": weight}).counts
        return found if size > 1 else found.sum(keepdims=True)  # A lone 0 is one class of two.

    cells, axis = table(1), {"true": 1, "pred": 0}.get(normalize or "")
    whole = cells.sum(axis, keepdims=True)
    squares = whole if rows.weight is None else table(2).sum(axis, keepdims=True)
    with np.errstate(all="ignore"):
        n, shares = whole * (whole / squares), np.nan_to_num(cells / whole)
    if normalize:
        return counts(shares, 1.0, n)
    fractions = rows.weight is not None and rows.weight.dtype.kind == "f"
    return counts(cells.astype(np.float64 if fractions else np.int64), whole, n)


def multilabel_confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    samplewise: bool = False,
) -> EstimateArray:
    """A table of two classes for each label, or for each row. A row's own has no interval."""
    rates = Rates(y_true, y_pred, labels, None, None, sample_weight, 0)
    rows, weight = rates.rows, rates.rows.weight
    if samplewise and not rows.multilabel:
        raise InputError("`samplewise` is over the labels of a row; pass matrices")
    if not samplewise:
        whole = rows.size if weight is None else weight.sum()
        return counts_of_rows(_tables(whole, *rates.totals, rates.hits), rows.size, weight)
    (truth, pred), each = rates.matrices, np.ones(rows.size, np.int64) if weight is None else weight
    tables = _tables(
        each * truth.shape[1], *(each * count(x, 1) for x in (truth, pred, truth * pred))
    )
    return EstimateArray(tables, tables * np.nan, tables * np.nan)


def _tables(whole: Array, *counted: Array) -> Array:
    true, predicted, both = counted
    cells = [whole - true - predicted + both, predicted - both, true - both, both]
    return np.stack(cells, axis=1).reshape(-1, 2, 2)


def cohen_kappa_score(
    y1: Any,
    y2: Any,
    *,
    labels: Any = None,
    weights: str | None = None,
    sample_weight: Any = None,
    replace_undefined_by: float = np.nan,
) -> Estimate:
    """Agreement beyond what the classes' shares would give by chance."""
    one_of("weights", weights, ("linear", "quadratic", None))
    arrays, _ = _among(Decisions(y1, y2, sample_weight), labels)
    found = own(functions.kappa, **arrays, weighting=weights) if arrays else Estimate(math.nan)
    if not math.isnan(found):
        return found
    warn_undefined(f"kappa needs two classes, so is taken to be {replace_undefined_by}")
    return filled(found, replace_undefined_by, functions.kappa)


def class_likelihood_ratios(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    replace_undefined_by: float | Mapping[str, float] = np.nan,
) -> tuple[Estimate, Estimate]:
    """What a positive call, and a negative one, multiply the odds of the second class by."""
    rows, fills = Decisions(y_true, y_pred, sample_weight), _fills(replace_undefined_by)
    arrays, size = _among(rows, labels)
    if size != 2 or len(rows.labels) > 2:
        raise InputError("likelihood ratios take two classes; pass them as `labels`")

    def ratio(function: Any, fill: float) -> Estimate:
        if arrays is None:
            return Estimate(math.nan, level=LEVEL)
        if math.isfinite(found := own(function, **arrays, positive=arrays["classes"][1])):
            return found
        warn_undefined(f"{function.__name__} is undefined: {found.notes[0].message}")
        (tn, fp), _ = own(functions.confusion_matrix, **arrays).counts
        divisor = fp if function is functions.positive_likelihood_ratio else tn
        return filled(found, math.nan if divisor else fill, function)

    return (
        ratio(functions.positive_likelihood_ratio, fills[0]),
        ratio(functions.negative_likelihood_ratio, fills[1]),
    )


def _fills(given: Any) -> tuple[float, float]:
    if isinstance(given, Mapping):
        pair = given.get("LR+"), given.get("LR-")
        if all(isinstance(x, int | float) for x in pair):
            positive, negative = np.array(pair).tolist()
            if not (positive < 1 or negative < 0 or negative > 1):
                return positive, negative
    elif given == 1 or given != given:
        return given, given
    raise InputError(
        '`replace_undefined_by` is NaN, 1, or {"LR+": at least 1, "LR-": from 0 to 1}, not '
        f"{quote(given)}"
    )
