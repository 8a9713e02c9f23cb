"""The classes of a fit, and their weights."""

from collections.abc import Sequence

from errbar.arrays import Array, sum_by
from errbar.errors import InputError, quote


def require_classes(classes: Sequence[object], what: str) -> None:
    """Refuse a truth that leaves nothing to tell apart."""
    if len(classes) < 2:
        raise InputError(
            f"{what} has only one class, {quote(classes[0])}, in the rows that have weight; a "
            "classifier needs rows of at least two"
        )


def balanced(codes: Array, shares: Array) -> Array:
    """Shares of the rows under which every class has the same total."""
    totals = sum_by(codes, shares, 0)
    return shares / (totals[codes] * len(totals))
