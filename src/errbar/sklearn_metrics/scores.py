"""Metrics of scores: areas under curves, margins, and rankings of classes, labels or items."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from errbar import functions
from errbar.arrays import Array
from errbar.engine.estimate import Estimate
from errbar.errors import InputError, listing, quote
from errbar.sklearn_metrics.by_label import AVERAGES, ByLabel
from errbar.sklearn_metrics.estimates import (
    EstimateArray,
    Estimated,
    by_convention,
    filled,
    moved,
    own,
    scaled,
    summed,
    warn_undefined,
)
from errbar.sklearn_metrics.inputs import Scores, count, distinct, numbers, one_of, weights
from errbar.tasks.multilabel.metrics import depths

__all__ = [
    "average_precision_score",
    "coverage_error",
    "dcg_score",
    "hinge_loss",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "ndcg_score",
    "roc_auc_score",
    "top_k_accuracy_score",
]

_ONLY_THE_GREATER = "with two classes, pass only the scores of the greater one"


def _by_label(function: Any, rows: Scores, **options: Any) -> ByLabel:
    return ByLabel(function, rows.truth, "score", rows.values, rows.weight, options)


def _sorted_labels(labels: Any) -> Any:
    if labels is not None and not np.array_equal(np.unique(labels), labels):
        raise InputError("`labels` must be in sorted order, as the columns are, and each once")
    return labels


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Estimated:
    """The chance that a positive row outscores a negative one. The greater label is positive."""
    one_of("average", average, AVERAGES)
    rows, limit = Scores.of(y_true, y_score, sample_weight), None if max_fpr == 1 else max_fpr
    classes = distinct(rows.truth).tolist() if rows.truth.ndim == 1 else []
    if len(classes) > 2 or (classes and rows.values.shape[1:] > (2,)):
        return _auc_of_classes(rows, average, limit, multi_class, labels)
    if not classes:
        return _auc_of_labels(rows, average, limit)
    if rows.values.ndim == 2:
        raise InputError(_ONLY_THE_GREATER)
    found = rows._replace(truth=rows.truth == classes[-1]).own(functions.roc_auc, max_fpr=limit)
    if math.isnan(found):
        warn_undefined("ROC AUC is undefined, since `y_true` holds one class")
    return found


def _auc_of_classes(
    rows: Scores, average: str | None, limit: float | None, multi_class: str, labels: Any
) -> Estimated:
    if limit is not None:
        raise InputError("`max_fpr` takes two classes; leave it out")
    pairs = one_of("multi_class", multi_class, ("ovr", "ovo")) == "ovo"
    if rows.values.ndim == 1 or not np.allclose(rows.values.sum(axis=1), 1):
        raise InputError("with more than two classes, `y_score` is a probability for each")
    if pairs and average is None:
        raise NotImplementedError("one-vs-one AUC has no value for each class")
    one_of("average", average, ("macro", "weighted", *("micro", None) * (not pairs)))
    if pairs and rows.weight is not None:
        raise InputError("one-vs-one AUC takes no `sample_weight`; leave it out")
    rows, classes = rows.coded(_sorted_labels(labels))
    if pairs or np.bincount(rows.truth, rows.weight, len(classes)).all():
        found = rows.own(functions.roc_auc, average=average or "none", pairs=pairs)
        return found if average else EstimateArray.of(found)
    truth = rows.truth[:, None] == np.arange(len(classes))
    return _auc_of_labels(rows._replace(truth=truth), average, None)


def _auc_of_labels(rows: Scores, average: str | None, limit: float | None) -> Estimated:
    each, truth = _by_label(functions.roc_auc, rows, max_fpr=limit), rows.truth
    found = each.measured(average or "none")
    if average == "samples":
        mass = np.ones(len(truth)) if rows.weight is None else rows.weight
        undefined = truth.all(axis=1) | ~truth.any(axis=1)
    else:
        positives, negatives = (count(x, 0, rows.weight) for x in (truth, ~truth))
        mass = positives if average == "weighted" else np.ones(len(positives))
        undefined = positives * negatives == 0
    if math.isnan(found) if average == "micro" else undefined.any():
        warn_undefined("ROC AUC is undefined where `y_true` holds one class")
    if average is None:
        return EstimateArray.of(found)
    if not mass.any():
        return filled(found, 0.0, functions.roc_auc)
    if average != "micro" and mass[undefined].any():
        return filled(found, math.nan, functions.roc_auc, (math.nan, math.nan))
    return found


def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> Estimated:
    """The mean precision at each positive row, going down the scores; 0 if there is none."""
    one_of("average", average, AVERAGES)
    rows, function = Scores.of(y_true, y_score, sample_weight), functions.average_precision
    classes = distinct(rows.truth).tolist() if rows.truth.ndim == 1 else []
    if 0 < len(classes) <= 2:
        if len(classes) == 2 and pos_label not in classes:
            raise InputError(f"`pos_label` is {quote(pos_label)}, not in {listing(classes)}")
        if rows.values.ndim == 2:
            raise InputError("with two classes, pass only the scores of `pos_label`")
        truth, average = (rows.truth == pos_label)[:, None], "micro"
        rows = rows._replace(truth=truth, values=rows.values[:, None])
    elif pos_label != 1:
        raise InputError("`pos_label` is only for two classes; leave it out")
    elif classes:
        rows = rows.coded(None)[0]
        rows = rows._replace(truth=rows.truth[:, None] == np.arange(len(classes)))
    each = _by_label(function, rows)
    defined: Any = (
        count(rows.truth, 1) if average == "samples" else count(rows.truth, 0, rows.weight)
    ) > 0
    if not (defined.any() if average == "micro" else defined.all()):
        warn_undefined("average precision is taken to be 0 where `y_true` has no positive")
    if average == "samples":
        return _by_label(functions.lrap, rows).over_rows(defined, 0.0, None)
    return each.over_labels(average, defined, 0.0)


def hinge_loss(
    y_true: Any, pred_decision: Any, *, labels: Any = None, sample_weight: Any = None
) -> Estimate:
    """How far the true class falls short of leading its nearest rival by 1, on average."""
    rows = Scores.of(y_true, pred_decision, sample_weight)
    if rows.values.ndim == 2:
        if rows.values.shape[1] == 2:
            raise InputError(_ONLY_THE_GREATER)
        return rows.coded(labels)[0].own(functions.hinge, variant="max")
    classes = distinct(rows.truth)
    if len(classes if labels is None else np.unique(labels)) > 2:
        raise InputError("with more than two classes, `pred_decision` has a column for each")
    return rows._replace(truth=rows.truth != classes[0]).own(functions.hinge)


def top_k_accuracy_score(
    y_true: Any,
    y_score: Any,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
) -> Estimate:
    """The share, or the number, of rows whose class is among the `k` highest scores."""
    rows, classes = Scores.of(y_true, y_score, sample_weight).coded(_sorted_labels(labels))
    scores, function = rows.values, functions.top_k_accuracy
    if scores.shape[1:] == (2,):
        raise InputError(_ONLY_THE_GREATER)
    if isinstance(k, Integral) and k >= len(classes):
        warn_undefined(f"every row is right, since `k` is {k} and there are {len(classes)} classes")
    if scores.ndim == 1:
        positive = scores > (0.5 if scores.min() >= 0 and scores.max() <= 1 else 0)
        scores = np.column_stack([~positive, positive]) * 1.0
    found = rows._replace(values=scores).own(function, k=k)
    if np.count_nonzero(scores == np.take_along_axis(scores, rows.truth[:, None], 1)) > len(scores):
        places = scores.argsort(axis=1, kind="stable").argsort(axis=1)
        broken = rows._replace(values=places).own(function, k=k)
        does = "gives a tie to the later class"
        found = found if broken == found else by_convention(broken, does, function, found)
    return found if normalize else summed(found, len(scores), rows.weight)


def _of_label_rankings(
    function: Any, fill: float, y_true: Any, y_score: Any, sample_weight: Any
) -> Estimate:
    rows = Scores.of(y_true, y_score, sample_weight)
    if np.shape(y_score)[1:] == (1,) and np.shape(y_true) == np.shape(y_score):
        rows = Scores(rows.truth[:, None] == 1, rows.values[:, None], rows.weight)
    elif rows.truth.ndim == 1:
        raise InputError("`y_true` must be a matrix of 0 and 1, with a column for each label")
    labels, each = count(rows.truth, 1), _by_label(function, rows)
    defined: Any = labels > 0
    if function is functions.label_ranking_loss:
        defined &= labels < rows.truth.shape[1]
    elif function is functions.coverage_error and rows.truth.shape[1] > 1:
        weight = None if rows.weight is None else rows.weight[defined]
        if (defined if weight is None else weight).any():
            each = replace(each, known={None: _mean_depth(depths(*rows[:2])[defined], weight)})
    return each.over_rows(defined, fill, None)


def _mean_depth(each: Array, weight: Array | None) -> Estimate:
    """errbar's coverage error as a plain mean of each row's, which is far quicker to take."""
    found = own(functions.mae, truth=np.zeros(len(each)), pred=each, weight=weight)
    return moved(found, found, max(found.low, 1.0), found.high)


def coverage_error(y_true: Any, y_score: Any, *, sample_weight: Any = None) -> Estimate:
    """How far down a row's scores one must go to reach all its labels; 0 if it has none."""
    return _of_label_rankings(functions.coverage_error, 0.0, y_true, y_score, sample_weight)


def label_ranking_average_precision_score(
    y_true: Any, y_score: Any, *, sample_weight: Any = None
) -> Estimate:
    """Of the labels that score at least as high as a true one, the share that are true."""
    return _of_label_rankings(functions.lrap, 1.0, y_true, y_score, sample_weight)


def label_ranking_loss(y_true: Any, y_score: Any, *, sample_weight: Any = None) -> Estimate:
    """The share of a row's pairs of a true and a false label that are out of order."""
    return _of_label_rankings(functions.label_ranking_loss, 0.0, y_true, y_score, sample_weight)


def _lists(y_true: Any, y_score: Any, sample_weight: Any, ignore_ties: bool) -> dict[str, Any]:
    """With `ignore_ties`, a tie goes to the later item."""
    grades, scores = numbers(y_true, "y_true"), numbers(y_score, "y_score")
    if grades.ndim == 1 or grades.shape != scores.shape:
        raise InputError("`y_true` and `y_score` must be alike, with a column for each of 2+ items")
    weight = weights(y_true, y_score, sample_weight, [len(grades)])
    step, ties = (-1, "first") if ignore_ties else (1, "average")
    return {"truth": grades[:, ::step], "score": scores[:, ::step], "weight": weight, "ties": ties}


def dcg_score(
    y_true: Any,
    y_score: Any,
    *,
    k: int | None = None,
    log_base: float = 2,
    sample_weight: Any = None,
    ignore_ties: bool = False,
) -> Estimate:
    """The sum of the grades in the top `k`, each over the logarithm of its rank plus 1."""
    lists = _lists(y_true, y_score, sample_weight, ignore_ties)
    grades: Array = lists["truth"]
    found = own(functions.dcg, **lists, k=k)
    if (least := float(grades.min())) < 0:  # DCG is linear in the grades.
        above = own(functions.dcg, **lists | {"truth": grades - least}, k=k)
        of_ones = own(functions.dcg, truth=np.ones((1, grades.shape[1])), score=grades[:1], k=k)
        shifted = scaled(above, 1, least * of_ones)
        found = by_convention(shifted, "lets a grade be negative", functions.dcg, found)
    return found if log_base == 2 else scaled(found, math.log2(log_base))


def ndcg_score(
    y_true: Any,
    y_score: Any,
    *,
    k: int | None = None,
    sample_weight: Any = None,
    ignore_ties: bool = False,
) -> Estimate:
    """DCG as a share of the best that the grades allow."""
    lists = _lists(y_true, y_score, sample_weight, ignore_ties)
    if lists["truth"].min() < 0:
        raise InputError("`y_true` holds a negative grade, which NDCG cannot take")
    return own(functions.ndcg, **lists, k=k)
