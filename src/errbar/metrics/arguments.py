"""What a user's own function is given."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from errbar.arrays import Array
from errbar.errors import InputError, listing, quote
from errbar.inputs.labels import label_order
from errbar.inputs.rows import Rows

Takes: TypeAlias = Literal["pred", "proba", "logits", "score"] | None
TruthAs: TypeAlias = Literal["labels", "codes"] | None


@dataclass(frozen=True)
class Arguments:
    """Makes the truth and the prediction for a batch, as copies that the function may write to."""

    takes: Takes
    truth_as: TruthAs

    def __post_init__(self) -> None:
        if self.takes not in (None, "pred", "proba", "logits", "score"):
            raise InputError(f"takes must be pred, proba, logits or score, not {quote(self.takes)}")
        if self.truth_as not in (None, "labels", "codes"):
            raise InputError(f"truth_as must be labels or codes, not {quote(self.truth_as)}")

    def __call__(self, rows: Rows, model: int) -> tuple[Array, Array]:
        given = rows.predictions[model]
        if not rows.classes:
            return rows.truth.copy(), given.values.copy()
        alike = len({isinstance(label, str) for label in rows.classes}) == 1
        labels = np.array(rows.classes, None if alike else object)
        if self.takes == "pred" or given.kind == "pred":
            if self.truth_as == "codes":
                raise InputError("truth_as=codes goes with probabilities or scores; leave it out")
            return labels[rows.truth], labels[rows.decided(model)]
        if self.takes is None and given.labelled:
            raise InputError(
                f"your metric could take `pred` or `{given.kind}`; say which with takes=, in "
                "row_metric or bootstrap_metric"
            )
        values = given.values.astype(np.float64)
        if self.truth_as == "codes":
            return (rows.is_positive if values.ndim == 1 else rows.truth).astype(np.int64), values
        if self.truth_as is None:
            _require_sorted(rows, lone=values.ndim == 1)
        return labels[rows.truth], values


def _require_sorted(rows: Rows, *, lone: bool) -> None:
    """Other libraries' functions bind columns to sorted labels, and would be silently wrong."""
    order = rows.classes[::-1] if lone and rows.positive == 0 else rows.classes
    if rows.labels == order[-1:] or list(order) == sorted(order, key=label_order):
        return
    fact = (
        f"its one column speaks for {quote(order[-1])}"
        if lone
        else f"its columns are {listing(order)}"
    )
    raise InputError(
        f"your metric may assume, as scikit-learn's do, that predictions follow the sorted labels, "
        f'but {fact}; wrap it in row_metric or bootstrap_metric with truth_as="codes" to pass the '
        f'truth as {"1 for that class" if lone else "column numbers"}, or with truth_as="labels" '
        "if it knows the order"
    )
