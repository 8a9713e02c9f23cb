"""Newton's equations: by Cholesky where that is cheap, and else by conjugate gradients."""

from collections.abc import Callable
from functools import partial
from itertools import combinations, repeat
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from errbar.arrays import Array
from errbar.fit.solver.curvature import Curvature
from errbar.fit.solver.design import Design
from errbar.kernels.threads import in_threads

MOST_FACTORED = 1500
"""The most parameters for which a Hessian is formed."""
_MOST_FACTORED_SCORES = 40
_CHEAP_OPERATIONS = 2e8
_MANY_ROWS = 20_000
_SLOW_CONJUGATE_STEPS, _MOST_CONJUGATE_STEPS = 60, 500


class Inverse(NamedTuple):
    """The inverse of a Hessian: "exact", "sampled" from some rows, or only a "guide"."""

    times: Callable[[Array], Array]
    kind: str


class Hessian:
    """The curvature of the mean loss in the parameters, plus a diagonal `ridge`."""

    def __init__(self, design: Design, shares: Array, curvature: Curvature, ridge: Array) -> None:
        # Only the rows that sit at a kink bend a piecewise-linear loss, and they are few.
        bending = np.flatnonzero(curvature.diagonal.any(axis=0))
        if 2 * len(bending) < len(shares):
            design, curvature = design.take(bending), curvature.take(bending)
            shares = shares[bending]
        self._design, self._shares, self._curvature, self._ridge = design, shares, curvature, ridge
        self.products = 0

    def inverse(self, draws: int, *, hard: bool) -> Inverse:
        """The best inverse that is affordable. A sample has `draws` rows for each parameter.

        `hard` says that conjugate gradients have been slow, so that a better guide will repay.
        """
        scores, size, rows = len(self._ridge), self._ridge.size, len(self._shares)
        if size <= MOST_FACTORED and scores <= _MOST_FACTORED_SCORES:
            blocks = max(scores * (scores - 1) // 2, 1)
            cheap = _CHEAP_OPERATIONS / max(self._design.row_size, 1.0) ** 2
            sample = int(max(draws * size, cheap) / blocks)
            if factor := _cholesky(self._matrix(sample), self._ridge.ravel()):
                times = partial(linalg.cho_solve, factor, check_finite=False)
                return Inverse(times, "exact" if rows <= sample else "sampled")
        weights = self._curvature.main_diagonal() * self._shares
        diagonal = (self._design.gram_diagonal(weights) + self._ridge).ravel()
        if hard and scores == 1 and 0 < rows <= MOST_FACTORED:
            return Inverse(self._through_rows(diagonal), "guide")
        return Inverse(lambda flat: flat / diagonal, "guide")

    def _through_rows(self, diagonal: Array) -> Callable[[Array], Array]:
        """Woodbury's identity, which factors a matrix with a side for each row."""
        # The identity subtracts nearly equal terms, which a vanishing ridge would magnify.
        give = 1.0 / np.maximum(self._ridge[0], 1e-9 * diagonal)
        roots = np.sqrt(self._curvature.diagonal[0] * self._shares)
        products = self._design.row_products(give) * roots * roots[:, None]
        if not (factor := _cholesky(products, np.ones(len(roots)))):
            return lambda flat: flat / diagonal

        def times(flat: Array) -> Array:
            scores = roots * self._design.scores((give * flat)[None])[0]
            slopes = roots * linalg.cho_solve(factor, scores, check_finite=False)
            return give * (flat - self._design.pull_back(slopes[None])[0])

        return times

    def solve(self, target: Array, inverse: Inverse, accuracy: float) -> Array:
        """The change that moves the gradient by `target`, to within a share `accuracy` of it."""
        operator = partial(LinearOperator, (target.size, target.size), dtype=np.float64)
        change, _ = cg(
            operator(self._times),
            target.ravel(),
            rtol=accuracy,
            maxiter=_MOST_CONJUGATE_STEPS,
            M=operator(inverse.times),
        )
        return change.reshape(target.shape)

    def _times(self, flat: Array) -> Array:
        self.products += 1
        change = flat.reshape(self._ridge.shape)
        moved = self._curvature.times(self._design.scores(change))
        moved *= self._shares
        return (self._design.pull_back(moved) + self._ridge * change).ravel()

    def _matrix(self, sample: int) -> Array:
        scores, width = self._ridge.shape
        if scores == 1:
            return self._gram(self._curvature.diagonal[0], sample)
        # Each row's matrix sums to zero across the classes, which gives the diagonal blocks.
        blocks = np.zeros((scores, width, scores, width))
        pairs = list(combinations(range(scores), 2))

        def of_pair(pair: tuple[int, int], count: int = sample) -> Array:
            return self._gram(self._curvature.coupling(*pair), count)

        grams = in_threads(of_pair, pairs, worthwhile=len(self._shares) > _MANY_ROWS)
        if self._curvature.alike():
            grams = repeat(of_pair(pairs[0], sample * len(pairs)), len(pairs))
        for (j, k), gram in zip(pairs, grams, strict=True):
            blocks[j, :, k] = blocks[k, :, j] = -gram
            blocks[j, :, j] += gram
            blocks[k, :, k] += gram
        return blocks.reshape(scores * width, -1)

    def _gram(self, bends: Array, sample: int) -> Array:
        """A weighted Gram matrix; of many rows, from those at even steps through the weights."""
        weights = bends * self._shares
        if len(weights) <= sample or np.count_nonzero(weights > 0) <= sample:
            return self._design.gram(weights)
        running = weights.cumsum()
        step = running[-1] / sample
        drawn = np.searchsorted(running, (np.arange(sample) + 0.5) * step)
        return self._design.take(drawn).gram(np.full(sample, step))


def _cholesky(matrix: Array, ridge: Array) -> tuple[Array, bool] | None:
    diagonal = matrix.diagonal() + ridge
    # Rounding can leave a singular matrix just short of positive definite.
    for lift in (1e-15, 1e-13, 1e-11, 1e-8, 1e-4):
        np.fill_diagonal(matrix, diagonal * (1.0 + lift))
        try:
            return linalg.cho_factor(matrix.T, lower=True, check_finite=False)
        except linalg.LinAlgError:
            continue
    return None


class Directions:
    """Successive Newton directions, each found no more exactly than the progress so far needs.

    While a smooth objective falls fast, a sampled inverse is good enough alone, and once the steps
    are short it need not be renewed.
    """

    def __init__(self, smooth: bool) -> None:
        self._smooth, self._kept = smooth, Inverse(np.positive, "guide")
        self._remaining, self._falling_fast = 1.0, smooth
        self._settled = self._hard = False

    def next(self, hessian: Hessian, gradient: Array) -> Array:
        """The direction at a point."""
        if not (self._settled and self._falling_fast and self._kept.kind == "sampled"):
            self._settled = self._remaining < 0.1
            draws = (60 if self._settled else 15) if self._smooth else 30
            self._kept = hessian.inverse(draws, hard=self._hard)
        if self._kept.kind == "exact" or (self._falling_fast and self._kept.kind == "sampled"):
            return self._kept.times(-gradient.ravel()).reshape(gradient.shape)
        change = hessian.solve(-gradient, self._kept, min(0.3, max(0.03, self._remaining**0.5)))
        self._hard |= hessian.products > _SLOW_CONJUGATE_STEPS
        return change

    def note(self, remaining: float, length: float) -> None:
        """Learn a step's decrement as a share of the objective, and the length that was taken."""
        fell = remaining > 0.03 or remaining < self._remaining / 5
        self._falling_fast &= fell and length > 0.5
        self._remaining = remaining
