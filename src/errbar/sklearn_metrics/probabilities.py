"""Losses of predicted probabilities, and the shares of them that a model saves."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from errbar import functions
from errbar.arrays import Array
from errbar.engine.estimate import Estimate
from errbar.errors import InputError
from errbar.kernels.extent import extent
from errbar.sklearn_metrics.estimates import by_convention, of_one_row, own, scaled, summed
from errbar.sklearn_metrics.inputs import Scores, distinct, one_of

__all__ = ["brier_score_loss", "d2_brier_score", "d2_log_loss_score", "log_loss"]


def _checked(y_true: Any, y_proba: Any, sample_weight: Any) -> Scores:
    rows = Scores.of(y_true, y_proba, sample_weight)
    least, most = extent(rows.values)
    if least < 0 or most > 1:
        raise InputError("`y_proba` holds values outside 0 to 1; pass probabilities")
    return rows


def _by_class(rows: Scores, labels: Any) -> tuple[Scores, bool]:
    """With the truth as columns' numbers unless it is a matrix, and whether each row sums to 1."""
    if rows.truth.ndim == 1:
        rows, classes = rows.coded(labels)
        if labels is not None and not np.array_equal(classes, labels):
            warnings.warn(
                "the columns stand for `labels` in sorted order, not as given", stacklevel=3
            )
    elif (rows.truth.sum(axis=1) == 1).all():
        rows = rows._replace(truth=rows.truth.argmax(axis=1))
    values = rows.values
    if values.ndim == 1:
        return rows, True
    eps, off = np.finfo(values.dtype).eps, abs(values @ np.ones(values.shape[1]) - 1).max()
    if off > math.sqrt(eps):
        warnings.warn("the rows of `y_proba` do not sum to 1", stacklevel=3)
    return rows, rows.truth.ndim == 1 and bool(off <= values.shape[1] * eps)


def _indicators(rows: Scores) -> Array:
    columns = np.arange(rows.values.shape[1]) if rows.values.ndim == 2 else 1
    if rows.truth.ndim == rows.values.ndim:
        return rows.truth.astype(np.float64)
    return (rows.truth[:, None] == columns) * 1.0


def _noted(found: Estimate, does: str, function: Any, rows: Scores, **options: Any) -> Estimate:
    try:
        ours = float(rows.own(function, "proba", **options))
    except InputError:
        ours = math.nan
    return by_convention(found, does, function, ours)


def _log_loss(rows: Scores) -> tuple[Estimate, bool]:
    """The loss of the probabilities as they stand, and whether a zero among them was clipped."""
    truth, values, weight = rows
    eps = np.finfo(values.dtype).eps
    if truth.ndim == 2:
        losses = -(truth * np.log(values.clip(eps, 1 - eps))).sum(axis=1)
        return own(functions.mean, value=losses, weight=weight), False
    if values.ndim == 2:
        given = np.take_along_axis(values, truth[:, None].astype(np.intp), 1)[:, 0]
    else:
        given = np.where(truth, values, 1 - values)
    certain = Scores(np.ones(len(given), np.uint8), given.clip(eps, 1 - eps), weight)
    return certain.own(functions.log_loss, "proba"), bool(given.min() < eps)


def _unlike(clipped: bool, sums_to_one: bool) -> str:
    does = ["clips probabilities at the type's epsilon"] * clipped
    return " and ".join(does + ["does not renormalise them"] * (not sums_to_one))


def _renamed(y_proba: Any, y_pred: Any) -> Any:
    if isinstance(y_pred, str) and y_pred == "deprecated":
        return y_proba
    if y_proba is not None:
        raise InputError("`y_pred` is an old name for `y_proba`; pass only `y_proba`")
    warnings.warn("`y_pred` is now `y_proba`", FutureWarning, stacklevel=3)
    return y_pred


def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    y_pred: Any = "deprecated",
) -> Estimate:
    """The mean, or the sum, of -log of the probability given to the truth."""
    rows = _checked(y_true, _renamed(y_proba, y_pred), sample_weight)
    rows, sums_to_one = _by_class(rows, labels)
    found, clipped = _log_loss(rows)
    if does := _unlike(clipped, sums_to_one):
        found = _noted(found, does, functions.log_loss, rows)
    return found if normalize else summed(found, len(rows.truth), rows.weight)


def _for_brier(rows: Scores, pos_label: Any, labels: Any) -> tuple[Scores, bool]:
    """One column speaks for `pos_label`: by default 1, or else the greater number."""
    if rows.values.ndim == 2:
        return _by_class(rows, labels)
    if len(classes := distinct(rows.truth).tolist()) > 2:
        raise InputError("`y_true` has more than two classes; pass a column of `y_proba` for each")
    if pos_label is None:
        if isinstance(classes[0], str):
            raise InputError("say which class `y_proba` speaks for, as `pos_label`")
        pos_label = 1 if {*classes} <= {0, 1} or {*classes} <= {-1, 1} else classes[-1]
    return rows._replace(truth=(rows.truth == pos_label).view(np.uint8)), True


def _brier(rows: Scores, sums_to_one: bool) -> Estimate:
    """The sum over the classes, even if there are two."""
    if sums_to_one:
        found = rows.own(functions.brier, "proba")
        return found if rows.values.shape[1:] > (2,) else scaled(found, 2)
    errors = {"truth": _indicators(rows), "pred": rows.values, "weight": rows.weight}
    return scaled(own(functions.mse, **errors, average="micro"), rows.values.shape[1])


def brier_score_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: bool | str = "auto",
) -> Estimate:
    """The mean squared error of the probabilities, by default halved for two classes."""
    rows, sums_to_one = _for_brier(_checked(y_true, y_proba, sample_weight), pos_label, labels)
    found = _brier(rows, sums_to_one)
    if isinstance(scale_by_half, str):
        one_of("scale_by_half", scale_by_half, ["auto"])
        scale_by_half = rows.values.shape[1:] < (3,)
    found = scaled(found, 0.5) if scale_by_half else found
    return found if sums_to_one else _noted(found, _unlike(False, False), functions.brier, rows)


def _skill(function: Any, loss: Callable[[Scores], Estimate], rows: Scores, does: str) -> Estimate:
    """errbar's own, unless scikit-learn `does` something else. Then the baseline is held fixed."""
    if not does and math.isfinite(found := rows.own(function, "proba", skill=True)):
        return found
    shares = np.average(_indicators(rows), 0, rows.weight)
    baseline = loss(rows._replace(values=np.broadcast_to(shares, rows.values.shape)))
    with np.errstate(all="ignore"):
        found = scaled(loss(rows), float(-1 / np.float64(baseline)), 1)
    return _noted(found, does or "divides by a baseline of no loss", function, rows, skill=True)


def d2_log_loss_score(
    y_true: Any,
    y_proba: Any = None,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    y_pred: Any = "deprecated",
) -> Estimate:
    """The share of the log-loss of the classes' shares that the model saves."""
    if len((rows := _checked(y_true, _renamed(y_proba, y_pred), sample_weight)).truth) < 2:
        return of_one_row()
    rows, sums_to_one = _by_class(rows, labels)
    eps = np.finfo(rows.values.dtype).eps
    extreme = rows.values.min() < eps or rows.values.max() > 1 - eps
    does = _unlike(bool(extreme) and _log_loss(rows)[1], sums_to_one)
    return _skill(functions.log_loss, lambda x: _log_loss(x)[0], rows, does)


def d2_brier_score(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
) -> Estimate:
    """The share of the Brier score of the classes' shares that the model saves."""
    if len((rows := _checked(y_true, y_proba, sample_weight)).truth) < 2:
        return of_one_row()
    rows, sums_to_one = _for_brier(rows, pos_label, labels)
    does = _unlike(False, sums_to_one)
    return _skill(functions.brier, lambda x: _brier(x, sums_to_one), rows, does)
