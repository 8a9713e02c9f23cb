"""Precision, recall, F-scores and the Jaccard index, by label and averaged."""

import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from errbar import functions
from errbar.arrays import Array
from errbar.caching import cached_property
from errbar.engine.estimate import Estimate
from errbar.errors import InputError, listing, quote
from errbar.sklearn_metrics.by_label import AVERAGES, ByLabel
from errbar.sklearn_metrics.estimates import (
    EstimateArray,
    Estimated,
    by_convention,
    counts_of_rows,
    each_filled,
    own,
    own_together,
    warn_undefined,
    with_unknown,
)
from errbar.sklearn_metrics.inputs import Decisions, count, one_of

__all__ = [
    "f1_score",
    "fbeta_score",
    "jaccard_score",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
]


class Rate(NamedTuple):
    """One of errbar's functions, which is defined for a label that is `true`, or `predicted`."""

    name: str
    function: Any
    true: bool
    predicted: bool
    options: Mapping[str, Any] = {}


PRECISION = Rate("precision", functions.precision, False, True)
RECALL = Rate("recall", functions.recall, True, False)
_JACCARD = Rate("jaccard", functions.jaccard, True, True)


def f_score(beta: float) -> Rate:
    """At the two extremes, it is precision or recall."""
    if beta in (0, math.inf):
        return (RECALL if beta else PRECISION)._replace(name="f-score")
    if beta == 1:
        return Rate("f-score", functions.f1, True, True)
    return Rate("f-score", functions.fbeta, True, True, {"beta": beta})


class Rates:
    """The labels of some decisions, checked for an `average`, and their rates."""

    def __init__(
        self,
        y_true: Any,
        y_pred: Any,
        labels: Any,
        pos_label: Any,
        average: str | None,
        sample_weight: Any,
        zero_division: str | float,
    ) -> None:
        one_of("average", average, ("binary", *AVERAGES))
        self.rows = rows = Decisions(y_true, y_pred, sample_weight)
        self.warns = zero_division == "warn"
        if not (self.warns or zero_division in (0, 1) or zero_division != zero_division):
            raise InputError(f'`zero_division` is "warn", 0, 1 or NaN, not {quote(zero_division)}')
        self.fill = 0.0 if self.warns else float(zero_division)
        if average == "samples" and not rows.multilabel:
            raise InputError('average="samples" is over the labels of a row; pass matrices')
        if average == "binary":
            if rows.multilabel or len(rows.labels) > 2:
                raise InputError('average="binary" takes two classes; choose another `average`')
            if len(present := rows.labels.tolist()) == 2 and pos_label not in present:
                raise InputError(f"`pos_label` is {quote(pos_label)}, not in {listing(present)}")
        elif pos_label not in (None, 1):
            warnings.warn('`pos_label` is only for average="binary"; pass `labels`', stacklevel=3)
        self.labels = np.array([pos_label]) if average == "binary" else rows.chosen(labels)
        self._known: dict[str, dict[str | None, Any]] = {}

    @cached_property
    def matrices(self) -> list[Array]:
        """The truth and the predictions, with a column for each label."""
        return self.rows.indicators(self.labels)

    @cached_property
    def totals(self) -> list[Array]:
        """Each label's count, or weight, of true rows and of predicted ones."""
        rows = self.rows
        if rows.multilabel or len(self.labels) == 1:
            return [count(x, 0, rows.weight) for x in self.matrices]
        return [rows.by_class(x, rows.weight, self.labels) for x in (rows.truth, rows.pred)]

    @property
    def hits(self) -> Array:
        """The like, of the rows that are both."""
        rows = self.rows
        if rows.multilabel:
            return count(self.matrices[0] * self.matrices[1], 0, rows.weight)
        right = rows.truth == rows.pred
        weight = None if rows.weight is None else rows.weight[right]
        return rows.by_class(rows.truth[right], weight, self.labels)

    @cached_property
    def _row_totals(self) -> list[Array]:
        return [count(x, 1) for x in self.matrices]

    def measure(self, rates: Sequence[Rate], averages: Sequence[str | None]) -> None:
        """Have the rates of a matrix of labels ready, from one pass over it."""
        if not self.rows.multilabel or len(self.labels) == 1:
            return
        names = [average or "none" for average in averages]
        calls = [(rate.function, {**rate.options, "average": x}) for rate in rates for x in names]
        truth, pred = self.matrices
        found = iter(own_together(calls, **self.rows.arrays | {"truth": truth, "pred": pred}))
        self._known = {rate.name: {x: next(found) for x in names} for rate in rates}

    def of(self, rate: Rate, average: str | None, *, warns: bool = True) -> Estimated:
        """One rate."""
        by_row = average == "samples"
        true, predicted = self._row_totals if by_row else self.totals
        defined: Any = true * rate.true + predicted * rate.predicted > 0
        if warns and self.warns and not (defined.any() if average == "micro" else defined.all()):
            lacking = " or ".join(["true"] * rate.true + ["predicted"] * rate.predicted)
            where = f"a row has no {lacking} label" if by_row else f"a label has no {lacking} row"
            warn_undefined(f"{rate.name} is taken to be 0 where {where}; see `zero_division`")
        of_classes = not self.rows.multilabel and average != "binary"
        if of_classes and (found := self._of_classes(rate, average, defined)) is not None:
            return found
        (truth, pred), known = self.matrices, self._known.get(rate.name, {})
        each = ByLabel(rate.function, truth, "pred", pred, self.rows.weight, rate.options, known)
        if by_row:
            return each.over_rows(defined, self.fill)
        return each.over_labels("micro" if average == "binary" else average, defined, self.fill)

    def _of_classes(self, rate: Rate, average: str | None, defined: Array) -> Estimated | None:
        """The result, if it follows from errbar's own over the classes, which needs no matrix."""
        rows, labels = self.rows, self.labels.tolist()
        if len(classes := list(dict.fromkeys([*labels, *rows.labels.tolist()]))) < 2:
            return None
        given = {**rows.arrays, **rate.options, "classes": classes}
        if average is None:
            each = dict(zip(classes, own(rate.function, **given, average="none"), strict=True))
            return each_filled(map(each.__getitem__, labels), defined, self.fill, rate.function)
        # errbar counts as 0 a class that occurs but is undefined, and leaves out any other.
        counted = defined | (self.totals[0] > 0)
        if classes != labels or (self.fill != 0 and (counted > defined).any()):
            return None
        found: Estimate = own(rate.function, **given, average=average)
        if average != "macro" or counted.all() or math.isnan(self.fill):
            return found
        does = f"counts the classes where it is undefined as {self.fill:g}"
        blended = with_unknown(found, counted.mean(), self.fill)
        return by_convention(blended, does, rate.function, found)


def precision_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Estimated:
    """Of the rows predicted as a label, the share that have it."""
    rates = Rates(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return rates.of(PRECISION, average)


def recall_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Estimated:
    """Of the rows that have a label, the share predicted as it."""
    rates = Rates(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return rates.of(RECALL, average)


def f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Estimated:
    """The harmonic mean of precision and recall."""
    rates = Rates(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return rates.of(f_score(1), average)


def fbeta_score(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Estimated:
    """The harmonic mean of precision and recall, with recall counting `beta` times as much."""
    rates = Rates(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return rates.of(f_score(beta), average)


def jaccard_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Estimated:
    """Of the rows that have a label or are predicted as it, the share that are both."""
    rates = Rates(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return rates.of(_JACCARD, average)


def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float = 1.0,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> tuple[Estimated, Estimated, Estimated, EstimateArray | None]:
    """Three rates and, with no `average`, how many rows have each label."""
    rates = Rates(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    each, rows = (PRECISION, RECALL, f_score(beta)), rates.rows
    rates.measure(each, [average])
    precision, recall, f = (rates.of(x, average, warns=x.name in warn_for) for x in each)
    support = None if average else counts_of_rows(rates.totals[0], rows.size, rows.weight)
    return precision, recall, f, support
