"""`classification_report`."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.multiclass import unique_labels

from errbar import functions
from errbar.engine.estimate import Estimate, percent
from errbar.errors import InputError, printable
from errbar.sklearn_metrics.estimates import LEVEL, own
from errbar.sklearn_metrics.rates import PRECISION, RECALL, Rates, f_score

_RATES = PRECISION, RECALL, f_score(1)
_HEADINGS = ("precision", "recall", "f1-score", "support")
_Row = tuple[str, Sequence[Estimate | None], float]


class ReportText(str):
    """scikit-learn's table, for programs that parse it. It prints with its intervals."""

    __slots__ = ("with_intervals",)
    with_intervals: str

    def __new__(cls, plain: str, with_intervals: str = "") -> Self:
        self = super().__new__(cls, plain)
        self.with_intervals = with_intervals
        return self

    def __str__(self) -> str:
        return self.with_intervals


def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Any = None,
    sample_weight: Any = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """Precision, recall and F1 for each label and on average, as text or as a dict of estimates."""
    rates = Rates(y_true, y_pred, labels, None, None, sample_weight, zero_division)
    rows = rates.rows
    if target_names is not None and len(target_names) != len(rates.labels):
        message = f"there are {len(target_names)} `target_names` for {len(rates.labels)} labels"
        if labels is None:
            raise InputError(f"{message}; pass `labels` too")
        warnings.warn(message, stacklevel=2)
    if target_names is None and labels is None and not rows.multilabel:
        target_names = unique_labels(y_true, y_pred)  # True and 1 go by scikit-learn's name.
    elif target_names is None:
        target_names = rates.labels if labels is None else labels
    is_accuracy = not rows.multilabel and np.isin(rows.labels, rates.labels).all()
    averages = ["micro"] * (not is_accuracy) + ["macro", "weighted"] + ["samples"] * rows.multilabel
    rates.measure(_RATES, [None, *averages])

    def three(average: str | None) -> list[Any]:
        return [rates.of(rate, average) for rate in _RATES]

    each, support = zip(*(x.members for x in three(None)), strict=True), rates.totals[0]
    by_label: list[_Row] = list(zip(map(str, target_names), each, support.tolist(), strict=False))
    total, overall = support.sum().item(), list[_Row]()
    if is_accuracy:
        overall.append(("accuracy", [None, None, own(functions.accuracy, **rows.arrays)], total))
    overall += [(f"{average} avg", three(average), total) for average in averages]
    if not output_dict:
        return ReportText(*(_text(by_label, overall, digits, x) for x in (False, True)))
    return {
        name: dict(zip(_HEADINGS, [*found, float(n)], strict=True))
        if found[0] is not None
        else found[2]
        for name, found, n in (*by_label, *overall)
    }


def _text(by_label: Sequence[_Row], overall: Sequence[_Row], digits: int, ends: bool) -> str:
    def cell(x: Estimate | None) -> str:
        if x is None:
            return ""
        return f"{x:.{digits}f}" + f" [{x.low:.{digits}f}, {x.high:.{digits}f}]" * ends

    def line(name: str, cells: Sequence[str], last: object) -> str:
        name = printable(name) if ends else name
        return f"{name:>{left}} " + "".join(f" {x:>{width}}" for x in cells) + f" {last:>9}\n"

    left = max(digits, *(len(row[0]) for row in (*by_label, *overall)))
    width = 3 * digits + 12 if ends else 9
    blocks = [[line("", _HEADINGS[:3], _HEADINGS[3])]]
    blocks += [[line(k, list(map(cell, x)), n) for k, x, n in rows] for rows in (by_label, overall)]
    blocks += [[f"In brackets: {percent(LEVEL)} intervals.\n"]] * ends
    return "\n".join(map("".join, blocks))
