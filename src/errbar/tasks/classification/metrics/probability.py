"""How good the probabilities are. Logits stay in log space throughout."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, TypeAlias

import numpy as np
from scipy import special

from errbar.arrays import Array
from errbar.data.rows import Rows
from errbar.errors import InputError, listing
from errbar.estimators.base import Estimates, View
from errbar.estimators.calibration import CalibrationError
from errbar.estimators.means import Mean
from errbar.estimators.rows import KeptTerm, OfRows, RowStatistic, saved
from errbar.inference.mean import explained_interval
from errbar.kernels.rowwise import Rowwise
from errbar.losses import formulas
from errbar.losses.links import log_probabilities
from errbar.metrics.parameters import Range
from errbar.metrics.registry import NOT_NEGATIVE, UNIT, metric
from errbar.notes import Flag
from errbar.summaries.moments import Term
from errbar.tasks.classification.metrics.families import HARD_PROBABILITIES, PROBABILITIES
from errbar.tasks.classification.no_skill import ClassShares, OfShares, Options

Base: TypeAlias = Annotated[float, Range(lambda x: x > 1, "a number above 1")]
Clip: TypeAlias = Annotated[float, Range(lambda x: 0 < x < 0.5, "a number between 0 and 0.5")]
Bins: TypeAlias = Annotated[int, Range(lambda x: 1 <= x <= 10_000, "a whole number up to 10,000")]

_INFINITE = (
    "the true class has probability 0 in {count}; the option clip=1e-15 would bound the loss"
)


def _positive(rows: Rows) -> int:
    return 1 if rows.positive is None else rows.positive


def _log_probabilities(rows: Rows, model: int) -> Array:
    """`[row, class]`, whatever form the prediction came in."""
    given = rows.predictions[model]
    if given.normaliser:
        return log_probabilities(given.values, given.normaliser)
    if given.values.ndim == 2:
        return np.log(given.probabilities)
    if given.kind == "logits":
        pair = special.log_expit(-given.values), special.log_expit(given.values)
    else:
        pair = np.log1p(-given.probabilities), np.log(given.probabilities)
    return np.column_stack(pair if _positive(rows) else pair[::-1])


def _probabilities(rows: Rows, model: int) -> Array:
    """The positive class's probability with two classes, else `[row, class]`."""
    given = rows.predictions[model]
    if given.kind == "proba":
        values = given.probabilities
    elif given.normaliser:
        values = np.exp(log_probabilities(given.values, given.normaliser))
    else:
        values = special.expit(given.values)
    return np.ascontiguousarray(values[:, _positive(rows)]) if values.shape[1:] == (2,) else values


def positive_probability(rows: Rows, model: int, name: str) -> Array:
    """The same for the metric of this name, which takes only two classes."""
    if rows.class_count > 2:
        raise InputError(
            f"{name} needs two classes, but there are {listing(rows.classes)}; pass whether each "
            "row is of one class as `truth`, with that class's probability"
        )
    return _probabilities(rows, model)


class OfPositive(Mean):
    """A mean that depends on which of two classes is the positive one."""

    def estimate(self, view: View, model: int) -> Estimates:
        """The value in each group, with its interval."""
        view.need_positive()
        return super().estimate(view, model)


def positive_log_odds(rows: Rows, model: int, name: str) -> Array:
    """The log-odds of that probability. Logits never pass through one."""
    given, probability = rows.predictions[model], positive_probability(rows, model, name)
    if given.values.ndim == 1:
        return (
            given.values
            if given.kind == "logits"
            else special.logit(probability.astype(np.float64))
        )
    logs = _log_probabilities(rows, model)
    return logs[:, _positive(rows)] - logs[:, 1 - _positive(rows)]


def _cross_entropy(rows: Rows, model: int, clip: float | None) -> Array | Rowwise:
    """Each row's log-loss."""
    given = rows.predictions[model]
    if clip is not None or rows.distribution is not None:
        logs = _log_probabilities(rows, model)
        if clip is not None:
            logs = np.clip(logs, math.log(clip), math.log1p(-clip))
        if rows.distribution is None:
            return -logs[np.arange(rows.size), rows.truth]
        return formulas.soft_cross_entropy(rows.distribution, logs)
    if given.normaliser:
        return formulas.softmax_cross_entropy(given.of(rows.truth), given.normaliser)
    if given.row_sums is not None:
        return 0.0 - np.log(np.clip(given.of(rows.truth), 0, 1) / given.row_sums)
    if given.kind == "logits":
        return Rowwise(formulas.binary_cross_entropy, rows.is_positive, given.values)
    return Rowwise(formulas.binary_log_loss, rows.is_positive, given.probabilities)


def _in_base(term: Term, base: float | None, **more: Any) -> Mean:
    return Mean(term, None if base is None else lambda nats: nats / math.log(base), **more)


def _hard_truth(rows: Rows, _: int) -> Array:
    if rows.distribution is not None:
        raise InputError("skill=true needs one true class a row, not soft labels; leave it out")
    return rows.truth


def _skill(loss: Term, by_class: Callable[[Array], Array]) -> OfRows:
    """Against predicting the classes' shares, given each class's loss as a function of those."""

    def statistic(truth: Array, losses: Array, share: Array | None) -> RowStatistic:
        weight = np.bincount(truth, share)
        baseline = by_class(weight / weight.sum())[truth]
        return saved(losses, baseline, share, "the truth holds only one class")

    return OfRows(statistic, "log delta", explained_interval, KeptTerm(loss, Term(_hard_truth)))


def _surprise(clip: float | None, shares: Array) -> Array:
    return -np.log(shares if clip is None else np.clip(shares, clip, 1 - clip))


def _entropy_of_truth(loss: Mean, options: Options, less_own: bool = False) -> OfShares:
    def formula(shares: ClassShares) -> Array:
        terms = shares.share * _surprise(options["clip"], shares.share) - less_own * shares.sums[2]
        nats = np.maximum(shares.total(terms), 0.0)
        return loss.then(nats) if loss.then else nats

    return OfShares(formula)


@metric(
    PROBABILITIES,
    better="lower",
    bounds=NOT_NEGATIVE,
    aliases=("cross_entropy",),
    no_skill=_entropy_of_truth,
)
def log_loss(clip: Clip | None = None, base: Base | None = None, skill: bool = False) -> Any:
    """The mean surprise at the truth: -log of the probability given to the true class.

    With soft labels, the mean of -sum t log p, where 0 log 0 is 0. Nothing is clipped unless
    `clip` is given, so a true class at probability 0 makes it infinite. In nats, unless `base`.
    `skill` gives one less its ratio to the loss of always predicting the classes' shares.
    """
    loss = mean_log_loss(clip, base)
    return _skill(loss.term, partial(_surprise, clip)) if skill else loss


def mean_log_loss(clip: float | None = None, base: float | None = None) -> Mean:
    """The estimator of the plain log-loss."""
    return _in_base(
        Term(_cross_entropy, (clip,), fusable=clip is None, reduced=clip is None),
        base,
        infinite=_INFINITE,
    )


class _Exponential(Mean):
    """The exponential of a mean loss, which overflows long before the loss does."""

    def estimate(self, view: View, model: int) -> Estimates:
        estimates = super().estimate(view, model)
        nats = self.pooled(view, (model,)).means[0]
        overflowed = (estimates.value == math.inf) & (nats < math.inf)
        message = "it is too large for float64; use log_loss, its logarithm"
        estimates.flags.append(Flag(overflowed, "infinite", "warning", message))
        return estimates


@metric(PROBABILITIES, better="lower", bounds=(1.0, math.inf), no_skill=_entropy_of_truth)
def perplexity(clip: Clip | None = None) -> Mean:
    """The exponential of the log-loss: the model is as unsure as among this many equal classes."""
    return _Exponential(mean_log_loss(clip).term, lambda nats: math.e**nats, infinite=_INFINITE)


def _entropy(rows: Rows, model: int) -> Array:
    logs = _log_probabilities(rows, model)
    return formulas.soft_cross_entropy(np.exp(logs), logs)


@metric(replace(PROBABILITIES, truth="none"), better=None, bounds=NOT_NEGATIVE)
def entropy(base: Base | None = None) -> Mean:
    """The mean entropy of the predictions: how unsure the model says it is."""
    return _in_base(Term(_entropy), base)


def _kl_divergence(rows: Rows, model: int, clip: float | None) -> Array:
    loss = Term(_cross_entropy, (clip,)).values(rows, model)
    if rows.distribution is None:
        return loss
    own = formulas.soft_cross_entropy(rows.distribution, np.log(rows.distribution))
    return np.maximum(loss - own, 0.0)


@metric(
    PROBABILITIES,
    better="lower",
    bounds=NOT_NEGATIVE,
    no_skill=partial(_entropy_of_truth, less_own=True),
)
def kl_divergence(clip: Clip | None = None, base: Base | None = None) -> Mean:
    """The mean KL divergence from the truth: the log-loss less the truth's own entropy."""
    return _in_base(Term(_kl_divergence, (clip,)), base, infinite=_INFINITE)


def _brier(rows: Rows, model: int) -> Array | Rowwise:
    given, soft = _probabilities(rows, model), rows.distribution
    if given.ndim == 1:
        truth = rows.is_positive if soft is None else np.ascontiguousarray(soft[:, _positive(rows)])
        return Rowwise(formulas.squared, truth, given)
    gaps = given - (np.arange(given.shape[1]) == rows.truth[:, None] if soft is None else soft)
    return np.einsum("ij,ij->i", gaps, gaps)


def _summed_brier(rows: Rows, model: int) -> Array:
    return Term(_brier).values(rows, model) * (2 if rows.class_count <= 2 else 1)


def _spread_of_truth(shares: ClassShares) -> Array:
    summed = np.maximum(shares.total(shares.sums[1] - shares.share**2), 0.0)
    return summed / (2 if len(shares.view.classes) <= 2 else 1)


@metric(
    PROBABILITIES, better="lower", bounds=(0.0, 2.0), no_skill=lambda *_: OfShares(_spread_of_truth)
)
def brier(skill: bool = False) -> Mean | OfRows:
    """The mean squared error of the probabilities.

    With two classes it is that of one class's probability; with more, the sum over the classes.
    `skill` gives one less its ratio to the score of always predicting the classes' shares.
    """
    if skill:
        return _skill(Term(_summed_brier), lambda shares: 1 - 2 * shares + shares @ shares)
    return Mean(Term(_brier), most=lambda view: 1.0 if len(view.classes) <= 2 else 2.0)


def confidence(rows: Rows, model: int) -> Array:
    """The probability of the positive class of two, or of the top class of more."""
    given = _probabilities(rows, model)
    return given if given.ndim == 1 else given.max(axis=1)


def outcome(rows: Rows, model: int) -> Array:
    """Whether the class that `confidence` speaks for is the true one."""
    if rows.class_count == 2:
        return rows.is_positive
    return (rows.predictions[model].values.argmax(axis=1) == rows.truth).view(np.uint8)


@metric(HARD_PROBABILITIES, better="lower", bounds=UNIT, main="bins")
def ece(bins: Bins = 10) -> CalibrationError:
    """Expected calibration error: how far stated confidence is from the share that comes true.

    On equal-width bins, the last one closed: of the positive class with two classes, and of the
    top class with more.
    """
    return CalibrationError(Term(confidence), Term(outcome), bins)
