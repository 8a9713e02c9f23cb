"""A per-row formula applied to two columns, not yet evaluated so that a kernel can fuse it."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from errbar.arrays import Array, dot
from errbar.elementwise import total
from errbar.kernels.compiler import REDUCTION, Function, jitable, kernel_for_formula
from errbar.kernels.policy import compiled
from errbar.kernels.threads import in_threads

T = TypeVar("T")

PIECE = 1 << 16  # Rows whose temporary arrays stay in the cache.
_COMPILED_PIECE = 1 << 18  # Rows that take a kernel longer than handing them to a thread does.


class Rowwise(NamedTuple):
    """`formula(truth, prediction, parameter)` for each row. The formula must be `jitable`.

    `floors` are the least truth and the least prediction that it takes.
    """

    formula: Function
    truth: Array
    prediction: Array
    parameter: float | tuple[float, ...] = 0.0
    floors: tuple[float, float] = (-math.inf, -math.inf)

    def every(self, step: int) -> "Rowwise":
        """One row in `step`."""
        truth, prediction = self.truth[::step].copy(), self.prediction[::step].copy()
        return self._replace(truth=truth, prediction=prediction)

    def part(self, rows: slice | Array) -> "Rowwise":
        """Some of the rows."""
        return self._replace(truth=self.truth[rows], prediction=self.prediction[rows])

    def values(self) -> Array:
        """The formula's value for each row, as a new array."""
        if len(self.truth) <= 2 * PIECE and not compiled():
            return _on_arrays(self)
        out = np.empty(len(self.truth))
        _in_pieces(lambda rows: _write(self.part(rows), out[rows]), len(out))
        return out

    def power_sums(self, most: int, weight: Array | None, frequency: bool) -> Sequence[float]:
        """The sums of the values' first 2 or 4 powers, for a formula that never gives up.

        A weight is raised along with its value, unless it is a `frequency`.
        """
        if len(self.truth) <= PIECE:
            return _sums(self, most, weight, frequency)

        def of_piece(rows: slice) -> Sequence[float]:
            return _sums(self.part(rows), most, None if weight is None else weight[rows], frequency)

        return total(_in_pieces(of_piece, len(self.truth)))


def evaluated(values: Array | Rowwise) -> Array:
    """Some values, whether or not they were evaluated yet."""
    return values.values() if isinstance(values, Rowwise) else values


@jitable
def first(truth: Any, prediction: Any, centre: Any) -> Any:
    """The first column's distance from a centre."""
    return truth - centre


def _in_pieces(work: Callable[[slice], T], rows: int) -> list[T]:
    step = _COMPILED_PIECE if compiled() else PIECE
    pieces = [slice(start, start + step) for start in range(0, rows, step)]
    return list(in_threads(work, pieces, worthwhile=rows > _COMPILED_PIECE))


def _on_arrays(term: Rowwise) -> Array:
    return np.asarray(term.formula(term.truth, term.prediction, term.parameter), np.float64)


def _write(term: Rowwise, out: Array) -> None:
    if not compiled():
        out[:] = _on_arrays(term)
    elif _fill(term.formula)(term.truth, term.prediction, term.parameter, out):
        given_up = np.isnan(out)
        out[given_up] = _on_arrays(term.part(given_up))


def _sums(term: Rowwise, most: int, weight: Array | None, frequency: bool) -> Sequence[float]:
    if compiled():
        sums = _power_sums(term.formula)(
            term.truth, term.prediction, term.parameter, weight, frequency
        )
        return list(np.array(sums[:most]))
    values = _on_arrays(term)
    weighted = values if weight is None else values * weight
    factor = values if frequency else weighted
    sums = [dot(weighted, None), dot(weighted, factor)]
    if most > 2:
        second = weighted * factor
        sums += dot(second, factor), dot(second, factor * factor if frequency else second)
    return sums


@kernel_for_formula()
def _fill(formula: Function) -> Function:
    def loop(truth: Array, prediction: Array, parameter: Any, out: Array) -> int:
        gaps = 0
        for row in range(len(out)):
            out[row] = formula(truth[row], prediction[row], parameter)
            gaps += out[row] != out[row]
        return gaps

    return loop


@kernel_for_formula(REDUCTION)
def _power_sums(formula: Function) -> Function:
    def loop(
        truth: Array, prediction: Array, parameter: Any, weight: Any, frequency: bool
    ) -> tuple[float, float, float, float]:
        sum1 = sum2 = sum3 = sum4 = 0.0
        for row in range(len(truth)):
            weighted = factor = formula(truth[row], prediction[row], parameter)
            if weight is not None:
                weighted *= weight[row]
                factor = factor if frequency else weighted
            second, square = weighted * factor, factor * factor
            sum1, sum2 = sum1 + weighted, sum2 + second
            sum3, sum4 = sum3 + weighted * square, sum4 + second * square
        return sum1, sum2, sum3, sum4

    return loop
