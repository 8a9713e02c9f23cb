"""Metrics of rows with several labels or targets: each output's own, and averages of those.

An average is a fixed formula of the rows, and its outputs are not a sample. Its interval joins the
arms of theirs (MOVER), given how the rows' influences on them are correlated.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from errbar.arrays import Array, Label, sum_by
from errbar.elementwise import anywhere, total
from errbar.errors import listing
from errbar.estimators.base import Estimates, Estimator, Grouping, Pairing, Settled, View
from errbar.estimators.confusion import OfConfusion
from errbar.estimators.contrast import Side, contrast
from errbar.estimators.means import Largest, Mean
from errbar.estimators.positions import InScope, by_part, settled_pairing
from errbar.inference.contrasts import Wald
from errbar.inference.dependence import INDEPENDENT, ClusterSums, Influences, summed
from errbar.inference.variance import SamplingVariance, normal_quantile
from errbar.kernels.gram import weighted_sums
from errbar.kernels.moments import W1
from errbar.notes import Flag
from errbar.summaries.base import Spec, Summary
from errbar.summaries.positions import PartsOf, Scoped, Support
from errbar.summaries.scatter import OutcomeScatter, Scatter, TermScatter

_SUPPORT = [Scoped("output", Support(power)) for power in (1, 2)]
_PARTS = PartsOf("output")


class Correlation(NamedTuple):
    """How the units' influences on the outputs go together.

    `norms[group, output]` are the roots of their sums of squares. Given some `[group, output]`
    scales, `squares` is for each the `[group]` sums of squares of the units' scaled totals.
    """

    norms: Array
    squares: Callable[[Array], Array]


def mean_of_outputs(
    each: Estimates,
    outputs: Sequence[Label],
    weights: Array,
    correlation: Correlation | None,
    n: Array,
) -> Estimates:
    """Each group's mean of its outputs' estimates, given `weights[group, output]` that sum to 1."""
    # Where no output has any weight, the shares are NaN and so is the mean.
    value = total(np.where(weights == 0, 0.0, weights * each.value.reshape(weights.shape)).T)
    flags = _gathered(each.flags, outputs, weights)
    if anywhere(empty := np.isnan(weights[:, 0])):
        flags.insert(0, Flag(empty, "undefined", "warning", "nothing is left to average"))
    estimates = Estimates(value, n, "none", flags=flags, most=each.most)
    if each.ends is not None:
        low, high = (abs(end - each.value) for end in each.ends)
        arms = np.array([low, high, (low + high) / 2]).reshape(3, *weights.shape)
        low, high, even = _joined(arms, weights, correlation)
        # An average is more symmetric than its parts, so neither arm is shorter than their mean.
        even = np.where(even > 0, even, np.nan)
        estimates.ends = value - np.maximum(low, even), value + np.maximum(high, even)
        estimates.method = "mover"
    return estimates


def _joined(arms: Array, weights: Array, correlation: Correlation | None) -> Array:
    """Some arms of a weighted sum. Where the correlations are not known, they are taken as 1."""
    arms = np.fmax(weights * arms, 0.0)  # An output with no weight or no arm adds nothing.
    if correlation is None:
        return arms.sum(axis=-1)
    moves = (correlation.norms > 0) & (arms < np.inf)
    squares = correlation.squares(np.where(moves, arms / correlation.norms, 0.0))
    return np.sqrt(squares + np.where(moves, 0.0, arms * arms).sum(axis=-1))


def _gathered(flags: Sequence[Flag], outputs: Sequence[Label], weights: Array) -> list[Flag]:
    """Notes on some outputs, each as one on their average."""

    def gathered(flag: Flag) -> Flag:
        mask, undefined = flag.mask.reshape(weights.shape), flag.code == "undefined"
        mask = mask if undefined else mask & (weights > 0)

        def message(group: int) -> str:
            flagged = np.flatnonzero(mask[group])
            names = listing((outputs[k] for k in flagged.tolist()), 4)
            reason = flag.note(group * len(outputs) + flagged[0]).message
            return f"{'the average leaves out' if undefined else 'for'} {names}: {reason}"

        code = "outputs_left_out" if undefined else flag.code
        return Flag(np.logical_or.reduce(mask, 1), code, flag.severity, message)

    return [gathered(flag) for flag in flags if anywhere(flag.mask)]


@dataclass(frozen=True)
class ByOutput:
    """Makes a metric of one column into that of each output, or their `average`.

    If `clustered`, the rows have clusters, whose sums show how the outputs are correlated.
    """

    outputs: tuple[Label, ...]
    average: str
    clustered: bool
    labels: bool = False
    takes_average = True

    def __call__(self, estimator: Estimator) -> Estimator:
        return _OfOutputs(estimator, "output", self.labels, self)


@dataclass(frozen=True)
class _OfOutputs(InScope):
    by: ByOutput = ByOutput((), "none", False)

    def _scatter(self, models: tuple[int, ...]) -> Spec[Scatter] | None:
        within = self.within
        if self.by.clustered or self.by.average == "none" or isinstance(within, Largest):
            return None
        if isinstance(within, Mean):
            return TermScatter(within.moments_of(models))
        return OutcomeScatter(models, labels=True) if isinstance(within, OfConfusion) else None

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        support = _SUPPORT if self.by.average == "weighted" else []
        return [_PARTS, *super().specs(models), *support, *filter(None, [self._scatter(models)])]

    def _inner(self, view: View, models: tuple[int, ...]) -> View:
        def by_output() -> View:
            parts, outer, width = view.summary(_PARTS), view.grouping, len(self.by.outputs)
            group = outer.group[parts.cell] * width + parts.key
            grouping = Grouping(group, outer.size * width, by_part(outer.dependence, parts.cell))
            return self.view(view, grouping, traced=traced)

        traced = self.by.average != "none"
        return view.shared((ByOutput, traced), by_output)

    @property
    def _key(self) -> Hashable:
        """Several averages of one rate share their work."""
        return self.within if isinstance(self.within, OfConfusion) else id(self)

    def _each(self, view: View, model: int) -> Estimates:
        inner = self._inner(view, (model,))
        return inner.shared((self._key, model), lambda: self.within.estimate(inner, model))

    def _weights(self, view: View, values: Array) -> tuple[Array, Array]:
        """`[group, output]` shares of the average and, if weighted, Kish's n of the positives."""
        mass = squares = ~np.isnan(values.reshape(view.grouping.size, -1)) * 1.0
        if self.by.average == "weighted":
            inner = self._inner(view, ()).grouping
            sums = (view.summary(x).by(inner.group, inner.size) for x in _SUPPORT)
            mass, squares = [x.reshape(mass.shape) * mass for x in sums]
        whole = mass.sum(axis=1)
        return mass / whole[:, None], whole**2 / squares.sum(axis=1)

    def estimate(self, view: View, model: int) -> Estimates:
        each, inner = self._each(view, model), self._inner(view, (model,))
        options = {**each.options, "average": self.by.average}
        if self.by.average == "none":
            influences = None if each.influences is None else inner.settled(each.influences)
            return replace(each, labels=self.by.outputs, options=options, influences=influences)
        weights, positives = self._weights(view, each.value)
        correlation = self._correlation(view, (model,), each.influences)
        estimates = mean_of_outputs(each, self.by.outputs, weights, correlation, self.units(view))
        estimates.options = options
        if view.level is None or each.ends is None or estimates.ends is None:
            return estimates
        z, value = normal_quantile(view.level), estimates.value
        if self.by.average == "weighted":  # A row also moves its labels' shares.
            gaps = np.where(weights > 0, each.value.reshape(weights.shape) - value[:, None], 0.0)
            arm = z * np.sqrt((weights * gaps**2).sum(axis=1) / positives)
            low, high = (np.hypot(end - value, arm) for end in estimates.ends)
            estimates.ends = value - low, value + high
        if self.by.clustered and correlation and each.influences and each.influences.clusters:
            errors = sum(abs(end - each.value) for end in each.ends) / (2 * z)
            scale = weights * np.reshape(errors, weights.shape) / correlation.norms
            rows = np.broadcast_to(each.influences.rows, weights.size).reshape(weights.shape)
            sums, squares = _by_cluster(each.influences.clusters, scale)
            estimates.influences = Influences(squares, np.fmax.reduce(rows, 1), clusters=sums)
        return estimates

    def _correlation(
        self, view: View, models: tuple[int, ...], influences: Influences | None
    ) -> Correlation | None:
        """From the scatter if there is one, and else from the influences of clusters or rows."""
        spec, inner = self._scatter(models), self._inner(view, models)
        if influences is None or not (spec or influences.clusters):
            return None
        norms = np.sqrt(inner.grouping.dependence.squares(influences))
        if spec:
            scatter, group = view.summary(spec), view.grouping.group
            coefficients, of_size = inner.shared(
                (self._key, models), lambda: self._coefficients(view, models, spec)
            )

        def squares(scale: Array) -> Array:
            if spec:
                return scatter.squares(
                    group, coefficients * scale[..., None], (of_size * scale).sum(axis=1)
                )
            sums = cast(ClusterSums, influences.clusters)
            if len(scale) > 1:
                return _by_cluster(sums, scale)[1]
            totals = weighted_sums(sums.cluster, sums.influence, sums.estimate, scale[0])
            return np.square(totals).sum(keepdims=True)

        return Correlation(
            norms.reshape(view.grouping.size, -1), lambda scales: np.array([*map(squares, scales)])
        )

    def _coefficients(
        self, view: View, models: tuple[int, ...], spec: Spec[Scatter]
    ) -> tuple[Array, Array]:
        """Those of each output's influences, `[group, output, slot]`, and of a unit's size."""
        inner, within = self._inner(view, models), self.within
        shape = view.grouping.size, len(self.by.outputs), -1
        if isinstance(within, OfConfusion):
            slopes = within.influence_of_outcomes(inner, models).slopes.reshape(shape)
            absent = slopes[..., :1]
            return np.concatenate([-absent, slopes[..., 1:] - absent], axis=2), absent[..., 0]
        scatter, mean = view.summary(spec), cast(Mean, within)
        pooled = mean.pooled(inner, models)
        slopes = np.stack([x / pooled.sizes[W1] for x in mean.gradient(inner, models)], 1).reshape(
            shape
        )
        gaps = np.stack(pooled.means, 1).reshape(shape)
        gaps[..., : scatter.pivots.shape[1]] -= scatter.pivots
        of_weight = -(slopes * gaps).sum(axis=2)
        if (k := int(scatter.squared)) >= 0:
            of_weight += slopes[..., -1] * gaps[..., k] ** 2
            slopes[..., k] -= 2 * slopes[..., -1] * gaps[..., k]
        coefficients = np.concatenate([of_weight[..., None], slopes], axis=2)
        return np.nan_to_num(coefficients, posinf=0.0, neginf=0.0), np.zeros(shape[:2])

    def pairing(self, view: View, old: int, new: int) -> Pairing | None:
        inner, level = self._inner(view, (old, new)), view.level
        pairing = self.within.pairing(inner, old, new)
        if self.by.average == "none" or level is None:
            return settled_pairing(inner, pairing)
        before, after = self._each(view, old), self._each(view, new)
        test = contrast(self.within, inner, Side(old, before), Side(new, after))
        (a, _), (b, _) = self._weights(view, before.value), self._weights(view, after.value)
        # An output that only one model's average has brings that model's own arms.
        own = [(x.ends[1] - x.ends[0]) / 2 for x in (before, after) if x.ends]
        alone = np.isnan(before.value) != np.isnan(after.value)
        arms = np.where(alone, np.fmax(*own), (test.test.high - test.test.low) / 2).reshape(a.shape)
        correlation = self._correlation(view, (old, new), pairing and pairing.change)
        (arm,) = _joined(arms[None], np.fmax(a, b), correlation)
        change = Settled((arm / normal_quantile(level)) ** 2, self.units(view))
        change.sampling = INDEPENDENT.variance(change)
        flags = _gathered([x for x in test.flags if x.code != "no_spread"], self.by.outputs, b)
        return Pairing(change, method="mover", correction=_z_test, flags=flags)


def _by_cluster(each: ClusterSums, scale: Array) -> tuple[ClusterSums, Array]:
    """Clusters' influences on each group's sum of its scaled outputs, and their sum of squares."""
    groups, width = scale.shape
    scaled = np.nan_to_num(each.influence * scale.take(each.estimate), posinf=0.0, neginf=0.0)
    sums = summed(each._replace(estimate=each.estimate // width, influence=scaled), groups)
    return sums, sum_by(sums.estimate, sums.influence**2, groups)


def _z_test(difference: Array, sampling: SamplingVariance) -> Wald:
    return Wald(difference, sampling.variance)
