"""A metric of each column of a matrix of labels, and its averages."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from errbar import functions
from errbar.arrays import Array
from errbar.data.shapes import dense
from errbar.engine.estimate import Estimate
from errbar.sklearn_metrics.estimates import (
    Estimated,
    by_convention,
    each_filled,
    filled,
    own,
    with_other_rows,
    with_unknown,
)
from errbar.sklearn_metrics.inputs import count

AVERAGES = ("micro", "macro", "weighted", "samples", None)
_ALL = slice(None)


@dataclass(frozen=True)
class ByLabel:
    """One of errbar's functions of a truth and of predictions of some `kind`, both matrices.

    Its results for all the rows and columns may be `known` already, by their average.
    """

    function: Any
    truth: Array
    kind: str
    given: Array
    weight: Array | None
    options: Mapping[str, Any] = field(default_factory=dict)
    known: Mapping[str | None, Any] = field(default_factory=dict)

    def measured(self, average: str | None, rows: Any = _ALL, columns: Any = _ALL) -> Any:
        """errbar's own result for some of the rows and columns."""
        truth, given, options = self.truth, self.given, {**self.options, "weight": self.weight}
        if rows is not _ALL or columns is not _ALL:
            truth, given = (x[rows][:, columns] for x in (truth, given))
            options["weight"] = None if self.weight is None else self.weight[rows]
        elif average in self.known:
            return self.known[average]
        if truth.shape[1] == 1 and average not in ("samples", None):
            arrays = {"truth": dense(truth)[:, 0], self.kind: dense(given)[:, 0]}
            found = own(self.function, **arrays, **options, classes=(0, 1))
            return [found] if average == "none" else found
        if truth.shape[1] == 1:  # A row's score is the same with its one label twice.
            truth, given = truth[:, [0, 0]], given[:, [0, 0]]
        options |= {self.kind: given} | ({"average": average} if average else {})
        return own(self.function, truth=truth, **options, task="multilabel")

    def over_labels(self, average: str | None, defined: Array, fill: float) -> Estimated:
        """Each label's value, or an average. One not `defined` is `fill`, or if NaN left out."""
        if average is None:
            return each_filled(self.measured("none"), defined, fill, self.function)
        if average == "micro":
            found = self.measured(average)
            return found if defined.any() else filled(found, fill, self.function)
        mass = count(self.truth, 0, self.weight) if average == "weighted" else np.ones(len(defined))
        if not mass[defined | (not math.isnan(fill))].any():
            average, mass = "macro", np.ones(len(defined))
        ours = self.measured(average)
        if not mass[~defined].any():
            return ours
        if not mass[defined].any():
            return filled(ours, fill, self.function)
        found = self.measured(average, columns=defined)
        if not math.isnan(fill):
            found = with_unknown(found, mass[defined].sum() / mass.sum(), fill)
        return by_convention(found, _treats("labels", fill), self.function, ours)

    def over_rows(self, defined: Array, fill: float, average: str | None = "samples") -> Estimate:
        """The mean of each row's value, where one that is not `defined` counts as `fill`.

        A function with no `average` leaves out just those rows itself.
        """
        mass = np.ones(len(defined)) if self.weight is None else self.weight
        ours = self.measured(average)
        if not mass[~defined].any():
            return ours
        if not mass[defined].any():
            return filled(ours, fill, self.function, (math.nan, math.nan))
        found = self.measured(average, rows=defined) if average else ours
        if not math.isnan(fill):
            share = own(functions.mean, value=defined, weight=self.weight)
            found = with_other_rows(found, share, fill, self.function.metric.bounds)
        return by_convention(found, _treats("rows", fill), self.function, ours)


def _treats(what: str, fill: float) -> str:
    undefined = f"the {what} where it is undefined"
    return f"leaves out {undefined}" if math.isnan(fill) else f"counts {undefined} as {fill:g}"
