"""A per-row formula applied to two columns, not yet evaluated so that a kernel can fuse it."""

from typing import NamedTuple

import numpy as np

from errbar.arrays import Array
from errbar.kernels.compiler import Function, kernel_for_formula
from errbar.kernels.policy import compiled


class Rowwise(NamedTuple):
    """`formula(truth, prediction, parameter)` for each row. The formula must be `jitable`."""

    formula: Function
    truth: Array
    prediction: Array
    parameter: float = 0.0

    def values(self) -> Array:
        """The formula's value for each row."""
        if not compiled():
            with np.errstate(all="ignore"):
                found = self.formula(self.truth, self.prediction, self.parameter)
            return np.asarray(found, np.float64)
        out = np.empty(len(self.truth))
        _fill(self.formula)(self.truth, self.prediction, float(self.parameter), out)
        return out


@kernel_for_formula
def _fill(formula: Function) -> Function:
    def loop(truth: Array, prediction: Array, parameter: float, out: Array) -> None:
        for row in range(len(out)):
            out[row] = formula(truth[row], prediction[row], parameter)

    return loop
