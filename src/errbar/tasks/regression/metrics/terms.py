"""What the metrics of a regressor read: per-row formulas of the truth and the prediction."""

import math
from typing import Any, Literal, NamedTuple

from errbar.data.rows import Rows
from errbar.kernels.compiler import Function, jitable
from errbar.kernels.rowwise import Rowwise
from errbar.metrics.registry import Family
from errbar.summaries.moments import Term

AMOUNTS = Family("regression", "regression", ("pred",), averages=Literal["macro", "micro", "none"])
NO_VARIANCE = "the truth does not vary, so there is no variance to explain"


@jitable
def signed_error(truth: Any, pred: Any, centre: float) -> Any:
    """The prediction minus the truth, measured from a centre."""
    return pred - truth - centre


def per_row(formula: Function, parameter: float = 0.0) -> Term:
    """The term `formula(truth, prediction, parameter)`. The formula must be `jitable`."""

    def term(rows: Rows, model: int, parameter: float) -> Rowwise:
        return Rowwise(formula, rows.truth, rows.predictions[model].values, float(parameter))

    term.__name__ = formula.__name__
    return Term(term, (parameter,), fusable=True)


class Floor(NamedTuple):
    """The least value that a formula takes, and the `complaint` about one below it."""

    least: float = -math.inf
    complaint: str = ""


def floored(
    rows: Rows, model: int, formula: Function, parameter: float, truth: Floor, pred: Floor
) -> Rowwise:
    """A formula that does not take all values. In unchecked rows, its kernel looks for those."""
    given = rows.predictions[model]
    columns = (truth, rows.truth_what, rows.truth), (pred, given.what, given.values)
    for floor, what, values in columns if rows.checked else ():
        if rows.least.get(what, -math.inf) < floor.least:
            rows.require(values >= floor.least, what, values, floor.complaint)
    return Rowwise(formula, rows.truth, given.values, parameter, (truth.least, pred.least))
