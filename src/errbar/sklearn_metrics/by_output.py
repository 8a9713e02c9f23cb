"""A regression metric of all the outputs at once.

With the rows at hand, their influences on the outputs are a matrix, from which follow the outputs'
intervals and that of their mean. The numbers are those of errbar's own function, as a test holds.
Input that needs an error, or a note on more than its tails, is left to that function.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from errbar.arrays import Array, dot, rounding_of
from errbar.data.columns import to_numbers
from errbar.data.rows import Prediction, Rows
from errbar.data.source import at_row
from errbar.data.validation import VALUE_SCALE, WEIGHT_SCALE
from errbar.elementwise import total
from errbar.engine.estimate import Estimate
from errbar.engine.finishing import finished
from errbar.errors import InputError
from errbar.estimators.base import Estimates, without_spread
from errbar.estimators.means import Mean
from errbar.estimators.outputs import Correlation, mean_of_outputs
from errbar.inference.dependence import skewness
from errbar.inference.mean import explained_interval, mean_interval
from errbar.inference.quantile import quantile_ranks, rows_needed
from errbar.inference.variance import SamplingVariance, observed_steadiness, steadiness
from errbar.kernels.extent import extent
from errbar.kernels.policy import repays_compiler, running
from errbar.kernels.selection import select
from errbar.kernels.threads import in_threads
from errbar.losses import formulas
from errbar.metrics.registry import BoundMetric
from errbar.sklearn_metrics.estimates import LEVEL

_BLOCK = 1 << 16  # Values that stay in a core's cache.
_PIECE = 8192
_ROUNDING = 1e-10  # A standard error this small, against the value, may not be the data's.


class _IrregularError(Exception):
    """Some output is undefined, does not vary, or is on a scale where its powers overflow."""


def _require(sound: Any) -> None:
    if not np.logical_and.reduce(sound, None):
        raise _IrregularError


def _dots(rows: Array, others: Array) -> Array:
    """Each row's inner product, in pieces too short for BLAS to share among its threads."""
    if (rest := rows.shape[1] % _PIECE) == rows.shape[1]:
        return np.vecdot(rows, others)
    pieces = (x[..., rest:].reshape(*x.shape[:-1], -1, _PIECE) for x in (rows, others))
    return np.vecdot(rows[:, :rest], others[..., :rest]) + np.vecdot(*pieces).sum(axis=1)


def _in_blocks(read: Callable[[slice], Any], count: int, each: int) -> list[Any]:
    """A function of each stretch of some rows or outputs, which have so many values `each`."""
    step = max(_BLOCK // each, 1)
    blocks = (slice(at, at + step) for at in range(0, count, step))
    return list(in_threads(read, blocks, worthwhile=count * each > 32 * _BLOCK))


@np.errstate(all="ignore")
def row_means(loss: np.ufunc, truth: Array, pred: Array, shares: Array) -> Array:
    """Each row's mean over the outputs of a function of the error."""
    size, count = truth.shape
    truth, pred = to_numbers(truth, "y_true", at_row), to_numbers(pred, "y_pred", at_row)

    def of_rows(rows: slice) -> Array:
        errors = np.subtract(pred[rows], truth[rows], dtype=np.float64)
        return loss(errors, out=errors) @ shares

    return np.concatenate(_in_blocks(of_rows, size, count))


class Outputs:
    """A metric of `[row, output]` truths and predictions.

    Its terms are `[output, row]`, and the first is turned in place into the rows' influences.
    Its `_sizes` are the outputs' mean losses: for a score against a constant, that constant's.
    """

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, bound: BoundMetric, truth: Array, pred: Array, weight: Array | None
    ) -> "Outputs | None":
        """Measure them, unless they are irregular."""
        try:
            with running(repays_compiler(2 * truth.size)):
                return cls(bound, truth, pred, weight)
        except (_IrregularError, InputError):
            return None

    def __init__(self, bound: BoundMetric, truth: Array, pred: Array, weight: Array | None) -> None:
        self._bound, self._given = bound, [to_numbers(x, "", at_row) for x in (truth, pred)]
        self._size, self._count = truth.shape
        self._rows, self._n = np.float64(self._size), np.full(self._count, self._size)
        self._uneven, self._share = None, None
        if weight is not None:
            least, most = extent(weight := to_numbers(weight, "", at_row))
            _require(least > 0 and 1 / WEIGHT_SCALE <= most <= WEIGHT_SCALE)
            self._uneven, self._share = weight if least < most else None, weight / weight.sum()
            self._rows = np.reciprocal(dot(self._share, self._share))
        _require(self._rows >= 2)
        if type(bound.estimator) is Mean:
            self._each = self._mean_loss(bound.estimator)
        elif bound.metric.name == "median_ae":
            self._each = self._median_error()
        else:
            self._each = self._skill(bound.metric.name, bound.options.get("q", 0.5))

    def each(self) -> list[Estimate]:
        """Each output's estimate."""
        return finished(self._each, self._bound, LEVEL)

    @np.errstate(all="ignore")
    def mean(self, shares: Array) -> Estimate:
        """A mean of those. It needs only the variance of each row's scaled total."""

        def squares(scales: Array) -> Array:
            def of_rows(rows: slice) -> Array:
                totals = scales[:, 0] @ self._influences[:, rows]
                return _dots(totals, totals)

            return total(_in_blocks(of_rows, self._size, self._count))[:, None]

        correlation = Correlation(np.sqrt(self._squares)[None], squares)
        outputs = range(self._count)
        found = mean_of_outputs(self._each, outputs, shares[None], correlation, self._n[:1])
        return finished(found, self._bound, LEVEL)[0]

    def _read(self, read: Callable[..., list[Array]], *terms: Callable[..., Array]) -> Array:
        """What `read` makes of each output's terms, after its size: `_powers`, and any others.

        The size must be one whose powers float64 holds, as it is not if any row is not finite.
        """
        found = np.empty((len(terms), self._count, self._size))

        def fill(rows: slice) -> None:
            both = [np.asarray(x[rows], np.float64).ravel() for x in self._given]
            for out, term in zip(found, terms, strict=True):
                out[:, rows] = term(*both).reshape(-1, self._count).T

        _in_blocks(fill, self._size, self._count)
        each = _in_blocks(lambda some: read(*found[:, some]), self._count, self._size)
        numbers = np.concatenate(each, axis=1)
        self._influences, self._sizes, self._squares = found[0], numbers[0], numbers[1]
        _require((self._sizes > 1 / VALUE_SCALE) & (self._sizes < VALUE_SCALE))
        return numbers[1:]

    def _means(self, term: Array) -> Array:
        if self._share is None:
            return np.add.reduce(term, 1) / self._size
        return _dots(term, self._share)

    def _centre(self, term: Array) -> Array:
        """Measure a term from its means, and return those."""
        term -= (means := self._means(term))[:, None]
        return means

    def _powers(self, influences: Array, count: int) -> list[Array]:
        """Sum so many of some influences' squares, cubes and fourth powers, after any weights."""
        if self._share is not None:
            influences *= self._share
        squared = influences * influences
        pairs = (influences, influences), (squared, influences), (squared, squared)
        return [_dots(*pair) for pair in pairs[:count]]

    def _sampling(self, size: Array, skew: Array, fourth: Array | None = None) -> SamplingVariance:
        """Given the `fourth` powers, a few large influences cost degrees of freedom too."""
        squares = self._squares / (self._size**2 if self._share is None else 1)
        rows, kurtosis = self._rows, 0.0
        _require(squares > (_ROUNDING * size) ** 2)
        if fourth is None:
            steady = steadiness(rows, self._size)
        else:
            steady = observed_steadiness(rows, self._size, held := fourth / self._squares**2)
            kurtosis = np.sqrt(np.maximum(held - 3 / rows, 0.0))
        return SamplingVariance(squares, skew, rows, squares, rows, steady, kurtosis)

    def _mean_loss(self, estimator: Mean) -> Estimates:
        def loss(truth: Array, pred: Array) -> Array:
            rows = Rows(len(truth), truth, [Prediction("pred", "", pred)], at_row)
            return estimator.term.values(rows, 0)

        skew = skewness(*self._read(lambda x: [self._centre(x), *self._powers(x, 2)], loss))
        sampling = self._sampling(mean := self._sizes, skew)
        ends, flags = without_spread(mean_interval(mean, sampling, LEVEL), sampling)
        if then := estimator.then:
            mean, ends = then(mean), (then(np.maximum(ends[0], 0.0)), then(ends[1]))
        return Estimates(mean, self._n, estimator.method, ends, flags)

    def _skill(self, name: str, q: float) -> Estimates:
        """One less a loss over the best constant's: a squared error, or a pinball loss at `q`."""
        pinball, r2 = name in ("mae", "pinball"), name == "r2"

        def first(truth: Array, pred: Array) -> Array:
            return formulas.pinball(truth, pred, q) if pinball else pred - truth

        def squared_gaps(term: Array) -> Array:
            term -= term[:, :1].copy()  # Equal values then give exact zeros.
            self._centre(term)
            return np.square(term, out=term)

        def read(loss: Array, truth: Array) -> list[Array]:
            if pinball:
                best = np.quantile(truth, q, 1, method="inverted_cdf", weights=self._share)
                baseline = formulas.pinball(truth, best[:, None], q)
            else:
                baseline = squared_gaps(truth)
                loss = np.square(loss, out=loss) if r2 else squared_gaps(loss)
            part, whole = self._means(loss), self._means(baseline)
            # R2 is read from moments, which have the skew of its loss and no fourth powers.
            of_loss = self._powers(loss - part[:, None], 2) if r2 else []
            baseline *= (part / whole)[:, None]
            np.subtract(baseline, loss, out=loss)
            loss *= (1 / whole)[:, None]
            return [whole, *self._powers(loss, 1 if r2 else 3), *of_loss, part / whole]

        squares, a, b, ratio = self._read(read, first, lambda truth, _: truth)
        _require(ratio < VALUE_SCALE)
        skew, fourth = (skewness(a, b), None) if r2 else (skewness(squares, a), b)
        sampling = self._sampling(1 + ratio, skew, fourth)
        ends, flags = without_spread(explained_interval(1 - ratio, sampling, LEVEL), sampling)
        return Estimates(1 - ratio, self._n, "log delta", ends, flags)

    def _median_error(self) -> Estimates:
        def read(errors: Array) -> list[Array]:
            ranked = _Ranked(errors, self._uneven)
            size, median = errors.max(axis=1), total(ranked.at(0.5, 0.5, 1)) / 2
            above, below = errors > median[:, None], errors < median[:, None]
            errors[:] = above.view(np.int8) - below.view(np.int8)
            self._centre(errors)  # These are twice the influences on the share beyond the median.
            squares, _, fourth = self._powers(errors, 3)
            rows: Any = [self._size]
            if self._uneven is not None:  # The heavy rows may be in the tail.
                steady = observed_steadiness(self._rows, self._size, fourth / squares**2)
                widening = SamplingVariance(units=self._rows, steadiness=steady).deflation(LEVEL)
                rows = np.rint(np.minimum(self._rows, 1 / squares) / widening).tolist()
            _require(squares.min() > 0 and min(rows) >= rows_needed(0.5, LEVEL))
            first, last, whole = np.array([quantile_ranks(0.5, n, LEVEL) for n in rows]).T
            return [size, squares, median, *ranked.at(last, first - 1, whole)]

        _, median, high, low = self._read(read, partial(formulas.absolute, _=0.0))
        return Estimates(median, self._n, "order statistics", (low, high))


class _Ranked:
    """Each output's values, in order at least where its median's interval may end."""

    def __init__(self, values: Array, weight: Array | None) -> None:
        self._outputs, self._values, self._mass = np.arange(len(values)), values.copy(), None
        if weight is None:
            first, last, size = quantile_ranks(0.5, values.shape[1], LEVEL)
            select(self._values, [max(first - 1, 0), min(last, size) - 1])
        else:
            self._order = values.argsort()
            self._mass = weight.take(self._order).cumsum(axis=1)
            self._exact = (np.rint(weight) == weight).all()  # Sums of whole weights are.

    def at(self, reached: Any, passed: Any, among: Any) -> Array:
        """Where the weight so far first reaches one part `among` so many, and passes another."""
        if self._mass is None:
            size = self._values.shape[1]
            ranks: Any = [np.ceil(reached * size / among) - 1, np.floor(passed * size / among)]
        else:
            whole, ranks = self._mass[:, -1], []
            for part, side, before in (reached, -1, np.less), (passed, 1, np.less_equal):
                slack = 0.0 if self._exact else side * whole * rounding_of(part / among)
                wanted = part * whole / among + slack
                ranks.append(before(self._mass, wanted[:, None]).argmin(axis=1))
            ranks = self._order[self._outputs, ranks]
        return self._values[self._outputs, np.array(ranks, np.intp).reshape(2, -1)]
