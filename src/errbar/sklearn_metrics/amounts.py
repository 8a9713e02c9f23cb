"""True and predicted amounts, and scikit-learn's ways of averaging over their outputs."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from errbar import functions
from errbar.arrays import Array
from errbar.engine.estimate import Estimate
from errbar.errors import InputError
from errbar.sklearn_metrics.by_output import Outputs, row_means
from errbar.sklearn_metrics.estimates import (
    EstimateArray,
    Estimated,
    bound,
    by_convention,
    filled,
    of_one_row,
    own,
    scaled,
    weighted_mean,
)
from errbar.sklearn_metrics.inputs import numbers, one_of, require_same_shape, weights

_MEAN, _EACH, _BY_VARIANCE = "uniform_average", "raw_values", "variance_weighted"
_OF_VARIANCES = functions.r2, functions.explained_variance
# The mean of these over outputs is a plain mean of each row's, which is far quicker to take.
_ROW_LOSSES: dict[Any, Any] = {functions.mae: np.abs, functions.mse: np.square}


class Amounts(NamedTuple):
    """True and predicted amounts: vectors, or matrices with a column for each output.

    errbar refuses any that is not finite, so they are scanned here only to word that error.
    """

    truth: Array
    pred: Array
    weight: Array | None

    @classmethod
    def of(cls, y_true: Any, y_pred: Any, sample_weight: Any) -> "Amounts":
        truth, pred = numbers(y_true, "y_true", scan=False), numbers(y_pred, "y_pred", scan=False)
        weight = weights(y_true, y_pred, sample_weight, (len(truth), len(pred)))
        require_same_shape(truth, pred)
        amounts = cls(truth, pred, weight)
        if len(truth) < 2 or (weight is not None and not weight.item(weight.argmin())):
            amounts.scan()  # errbar will not read them all.
        return amounts

    def scan(self) -> None:
        numbers(self.truth, "y_true")
        numbers(self.pred, "y_pred")

    def require_one_output(self) -> None:
        if self.truth.ndim == 2:
            raise InputError("this metric takes one output; pass one column at a time")

    def _own(self, function: Any, **options: Any) -> Any:
        given = {"truth": self.truth, "pred": self.pred, "weight": self.weight}
        try:
            return own(function, **given | options)
        except InputError as error:
            refusal = error
        self.scan()
        raise refusal

    def one(self, function: Any, **options: Any) -> Estimate:
        """errbar's own value, for one output."""
        self.require_one_output()
        return self._own(function, **options)

    def _at_once(self, function: Any, options: dict[str, Any]) -> Outputs | None:
        return Outputs.of(bound(function, {**options}), *self) if self.truth.ndim == 2 else None

    def _mean(self, function: Any, shares: Array | None, **options: Any) -> Estimate | None:
        """errbar's own value, or a mean over the outputs that allows for their correlation."""
        if self.truth.ndim == 1:
            return self._own(function, **options)
        even = shares is None
        shares = np.full(self.truth.shape[1], 1 / self.truth.shape[1]) if shares is None else shares
        if not options and (loss := _ROW_LOSSES.get(function)):
            means = row_means(loss, self.truth, self.pred, shares)
            return self._own(functions.mae, truth=np.zeros(len(means)), pred=means)
        if outputs := self._at_once(function, options):
            return outputs.mean(shares)
        return self._own(function, **options) if even else None

    @property
    def outputs(self) -> list["Amounts"]:
        pairs = zip(*(x.reshape(len(x), -1).T for x in self[:2]), strict=True)
        return [Amounts(truth, pred, self.weight) for truth, pred in pairs]

    def averaged(
        self,
        function: Any,
        multioutput: Any,
        fix: Callable[[Estimate, "Amounts"], Estimate] | None = None,
        **options: Any,
    ) -> Estimated:
        """Each output's value or a mean of them, after any `fix` to those that are not finite."""
        shares = _shares(function, multioutput, self.truth.shape[1:])
        if not (raw := shares is None and multioutput == _EACH):
            found = self._mean(function, shares, **options)
            if found is not None and _is_whole(found):
                return found
        at_once = self._at_once(function, options) if raw else None
        each = at_once.each() if at_once else [x.one(function, **options) for x in self.outputs]
        if fix and not at_once:
            pairs = zip(each, self.outputs, strict=True)
            each = [x if math.isfinite(x) else fix(x, output) for x, output in pairs]
        if raw:
            return EstimateArray.of(each)
        shares = np.ones(len(each)) if shares is None else shares
        return weighted_mean(each, shares) if each[1:] else each[0]

    def means(self, values: Array) -> Array:
        """Each output's, over the rows."""
        weight = np.ones(len(values)) if self.weight is None else self.weight
        return np.einsum("i,i...", weight, values) / weight.sum()

    def _squared_gaps(self, values: Array) -> Array:
        """Squared distances from the mean, which are exactly 0 if the values are all alike."""
        gaps = values - values[0 if self.weight is None else self.weight.argmax()].astype(float)
        gaps -= self.means(gaps)
        return np.square(gaps, out=gaps)

    def misses(self, function: Any) -> Array:
        """The squared errors: for explained variance, about their mean."""
        errors = np.subtract(self.pred, self.truth, dtype=np.float64)
        return (
            np.square(errors, out=errors)
            if function is functions.r2
            else self._squared_gaps(errors)
        )

    def _by_variance(self, function: Any, force_finite: bool) -> Estimated:
        """With outputs weighed by their variances, a score is one ratio of sums over the rows.

        Taken so, its interval allows for the noise in those weights.
        """
        self.scan()
        varies = self.means(gaps := self._squared_gaps(self.truth)) > 0
        if not (varies.all() or (force_finite and varies.any())):
            return self.skill(function, _MEAN, force_finite)
        whole, part = (x @ (varies * 1.0) for x in (gaps, self.misses(function)))
        found = scaled(self._own(functions.wape, truth=whole, pred=whole + part), -1.0, 1.0)
        if varies.all():
            return found
        does = "gives no weight to an output whose truth is constant"
        return by_convention(found, does, function, self._own(function))

    def skill(
        self, function: Any, multioutput: Any, force_finite: bool = True, **options: Any
    ) -> Estimated:
        """A score against a constant. Where the truth is one, it is 1 if exact and otherwise 0."""
        if len(self.truth) < 2 and function is not functions.explained_variance:
            return of_one_row()
        by_variance = isinstance(multioutput, str) and multioutput == _BY_VARIANCE
        if by_variance and function in _OF_VARIANCES and self.truth.ndim == 2:
            return self._by_variance(function, force_finite)

        def fix(found: Estimate, output: Amounts) -> Estimate:
            if function in _OF_VARIANCES:
                missed = float(output.means(output.misses(function)))
            else:
                missed = output.one(function, **options | {"skill": False})
            values = (1.0, 0.0) if force_finite else (math.nan, -math.inf)
            return filled(found, values[bool(missed)], function, (-math.inf, 1.0))

        return self.averaged(function, multioutput, fix, **options)


def _shares(function: Any, multioutput: Any, outputs: tuple[int, ...]) -> Array | None:
    """The outputs' shares of their mean, if they are given."""
    if isinstance(multioutput, str | None):
        if multioutput != _MEAN:
            by_variance = [_BY_VARIANCE] * (function in _OF_VARIANCES)
            one_of("multioutput", multioutput, [_MEAN, _EACH, None, *by_variance])
        return None
    if (weight := numbers(multioutput, "multioutput") * 1.0).shape != outputs:
        raise InputError("`multioutput` needs a weight for each of several outputs")
    if weight.min() < 0 or not weight.any():
        raise InputError("the weights in `multioutput` must be none negative and not all 0")
    return weight / weight.sum()


def _is_whole(mean: Estimate) -> bool:
    return math.isfinite(mean) and all(x.code != "outputs_left_out" for x in mean.notes)
