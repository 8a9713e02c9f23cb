"""Metrics that are formulas of the confusion matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, cast

import numpy as np

from errbar.arrays import Array
from errbar.caching import cached_property
from errbar.elementwise import Each, anywhere, total, where
from errbar.errors import InputError, listing
from errbar.estimators.autodiff import Traced
from errbar.estimators.base import (
    Average,
    Estimates,
    Estimator,
    Pairing,
    View,
    cluster_flags,
    few_events_flags,
    left_out_flag,
    small_class_flag,
    thin_class_flags,
)
from errbar.estimators.contingency import ONE_ROW_EACH, Confusion, Tables, influences_of
from errbar.inference.contrasts import Wald
from errbar.inference.proportion import proportion_interval
from errbar.inference.variance import Ends, SamplingVariance, normal_quantile
from errbar.notes import Flag
from errbar.summaries.base import Spec, Summary
from errbar.summaries.counts import Counts, CountsOf, counts_key

_NEVER_PREDICTED = "the class occurs but is never predicted, which counts as 0"


class Ratio(NamedTuple):
    """What a formula returns. The metric is undefined where `whole` is zero."""

    part: Traced
    whole: Traced


class Outcomes(NamedTuple):
    """`slopes[estimate, class, pattern]` of a unit of weight, in the patterns of `OutcomeScatter`.

    A table of two classes has one entry, for its second. `base` marks the patterns that an estimate
    rests on, and `weight` is theirs.
    """

    slopes: Array
    base: Array
    weight: Array
    average: str


@dataclass(frozen=True)
class OfConfusion(Estimator):
    """A formula of the whole table, or of each class against the rest and then an `average`.

    A `proportion` is a share of some of the rows. With `unpredicted_is_zero`, a class that occurs
    but leaves the formula undefined scores 0. `cost` gives the cost of each mistake between K
    ordered classes. A formula that is averaged must be a ratio of sums of the class's counts.
    """

    formula: Callable[[Confusion], Ratio]
    undefined: str = ""
    average: Average | Literal["table"] | None = "table"
    proportion: bool = False
    unpredicted_is_zero: bool = False
    cost: Callable[[int], Array] | None = None

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The counts."""
        return [CountsOf(models)]

    @cached_property
    def per_row(self) -> Array:
        """What a row adds to the part and to the whole, if it is a tp, fp, fn or tn of a class."""
        ratio = self.formula(ONE_ROW_EACH)
        return np.array([x.value if self.average == "table" else x.value[1] for x in ratio])

    @cached_property
    def _outcomes(self) -> Array:
        """Whether such a row counts for a proportion, counts against it, and is of the class."""
        part, whole = self.per_row
        return np.array([part, whole - part, [1.0, 0.0, 1.0, 0.0]])

    @cached_property
    def _right_or_wrong(self) -> Array:
        return self._outcomes[:, :2].copy()

    def _tables(self, view: View, models: tuple[int, ...]) -> tuple[Tables, str]:
        key, classes = counts_key(models), len(view.classes)
        tables = view.shared(key, lambda: Tables.of(cast(Counts, view.summaries[key]), view))
        if self.cost and not view.classes_have_order and classes > 2:
            raise InputError("weighting by distance needs the classes' order; pass `classes`")
        average = "table" if self.average == "table" else view.average(self.average)
        if average == "none":
            return view.shared(
                (key, average), lambda: tables.one_vs_rest(np.arange(classes))
            ), average
        return tables.against_rest(view.need_positive()) if average == "binary" else tables, average

    def _is_proportion(self, average: str) -> bool:
        return self.proportion and average in ("table", "binary", "none")

    def _counted(self, tables: Tables, column: int) -> Array:
        """The `_outcomes` of each entry. Of a whole table, only being right or wrong matters."""
        labels = tables.counts.labels
        if self.average == "table":
            return self._right_or_wrong.take(labels[0] ^ labels[column], 1, None, "clip")
        return self._outcomes.take(3 - 2 * labels[column] - labels[0], 1)

    def estimate(self, view: View, model: int) -> Estimates:
        """The value in each group, with its interval."""
        tables, average = self._tables(view, (model,))
        read = self._proportion if self._is_proportion(average) else self._delta
        estimates = read(view, tables, average)
        if anywhere(undefined := estimates.value != estimates.value):
            estimates.flags.insert(0, Flag(undefined, "undefined", "warning", self.undefined))
        estimates.labels = view.classes if average == "none" else None
        estimates.options = {} if average == "table" else {"average": average}
        return estimates

    def _proportion(self, view: View, tables: Tables, average: str) -> Estimates:
        """Its part and its whole are plain sums, so their slopes are known beforehand."""
        counted = self._counted(tables, 1)
        hits, misses = tables.sizes(counted[0]), tables.sizes(counted[1])
        sizes = hits + misses
        share, rest = hits[1] / sizes[1], misses[1] / sizes[1]
        estimates = Estimates(share, sizes[0], "wilson")
        if view.level is not None:
            squares = (rest * rest * hits[2] + share * share * misses[2]) / sizes[1] ** 2
            clusters = None
            if tables.cluster is not None:
                base, group = counted[0] + counted[1], tables.group
                clusters = tables.by_cluster(
                    np.nan_to_num((counted[0] - share[group] * base) / sizes[1][group]), base
                )
            estimates.influences = influences_of(squares, sizes, clusters)
            sampling = view.variance(estimates.influences)
            estimates.ends = proportion_interval(share, sampling, view.level)
            estimates.flags += few_events_flags(share, sampling) + cluster_flags(sampling)
        if self.unpredicted_is_zero and anywhere(sizes[0] == 0):
            zeroed = (sizes[0] == 0) & (tables.total(counted[2], 0) > 0)
            estimates.value = where(zeroed, 0.0, share)
            estimates.ends = estimates.ends and (
                where(zeroed, 0.0, estimates.ends[0]),
                where(zeroed, 1.0, estimates.ends[1]),
            )
            estimates.flags.insert(0, Flag(zeroed, "never_predicted", "warning", _NEVER_PREDICTED))
        return estimates

    def _delta(self, view: View, tables: Tables, average: str) -> Estimates:
        scorer, sizes = _Scorer(self, tables, 1, average), tables.sizes()
        estimates = Estimates(scorer.value, sizes[0], "delta", flags=scorer.flags(view))
        if view.level is not None:
            # With no clusters, the interval needs only the influences on the padded table.
            clustered = tables.cluster is not None or view.traced
            estimates.influences = (
                tables.summed(scorer.influence())
                if clustered
                else influences_of(sizes[0] * np.nan, sizes)
            )
            sampling = view.variance(estimates.influences)
            estimates.ends = scorer.padded_interval(
                sampling.deflation(view.level), sizes[2] / sizes[1], view.level
            )
            smallest = _smallest_class(tables)
            estimates.flags += [*cluster_flags(sampling), small_class_flag(smallest)]
            estimates.flags += thin_class_flags(smallest, sampling)
        return estimates

    def pairing(self, view: View, old: int, new: int) -> Pairing:
        """The difference of influences, corrected by a row that only each model gets right."""
        tables, average = self._tables(view, (old, new))
        first, second = _Scorer(self, tables, 1, average), _Scorer(self, tables, 2, average)
        as_proportion, sizes = self._is_proportion(average), tables.sizes()
        # A rate within one class of two needs the whole added row in that class.
        added = 2.0 if as_proportion and average != "table" else 1.0

        def padded(_: Array, sampling: SamplingVariance) -> Wald:
            effect = np.maximum(sampling.design_effect, 1.0)
            row, active = sizes[2] / sizes[1] * effect, _padded_classes(first.seen | second.seen)
            x, y = (scorer.confusion.padded(active, added * row) for scorer in (first, second))
            before, after = first.score(x), second.score(y)
            a, b, count = x.slopes(before), y.slopes(after), total(active)
            change = tables.influence(b, 2) - tables.influence(a, 1)
            pseudo = b.wrong_squares(active, a.right) + a.wrong_squares(active, b.right)
            variance = effect * tables.total(change**2, 2)
            variance += added * row**2 * pseudo / (count * (count - 1))
            return Wald(after.value - before.value, variance, sampling.design_freedom)

        base = (
            np.maximum(*(total(self._counted(tables, k)[:2]) for k in (1, 2)))
            if as_proportion
            else None
        )
        change = tables.summed(second.influence() - first.influence(), base)
        flags = [] if as_proportion else [small_class_flag(_smallest_class(tables))]
        return Pairing(change, method="paired delta", correction=padded, flags=flags)

    def influence_of_outcomes(self, view: View, models: tuple[int, ...]) -> Outcomes:
        """How the value, or the change in it from one model to another, rests on each outcome."""
        tables, average = self._tables(view, models)
        scorers = [_Scorer(self, tables, 1 + k, average) for k in range(len(models))]
        each = [scorer.confusion.slopes(scorer.raw) for scorer in scorers]
        pattern = np.arange(2 << len(models))[:, None]
        true, decided = pattern & 1, [pattern >> 1 + k & 1 for k in range(len(models))]
        signs, base = (-1, 1)[-len(models) :], np.ones(len(pattern))
        if self._is_proportion(average) and average != "table":
            counted = self._outcomes[0] + self._outcomes[1]
            base = np.max([counted[3 - 2 * x - true] for x in decided], axis=0).ravel()
        if tables.classes > 2:  # Each row is in one pattern of its true class and one of any other.
            slopes = [
                np.array([0 * x.right, x.truth, x.pred, x.right])[(true + 2 * own).ravel()]
                for x, own in zip(each, decided, strict=True)
            ]
        else:
            slopes = [
                np.array([x.right[0], x.truth[1] + x.pred[0], x.truth[0] + x.pred[1], x.right[1]])[
                    (true + 2 * own).ravel(), None
                ]
                for x, own in zip(each, decided, strict=True)
            ]
        change = sum(sign * x for sign, x in zip(signs, slopes, strict=True))
        counts = tables.counts.labels
        entries = sum(counts[k] << k for k in range(len(counts))) if not base.all() else 0
        weight = tables.sizes(base[entries] + np.zeros(counts.shape[1]))[1]
        return Outcomes(np.nan_to_num(change).T, base, weight, average)


class _Scorer:
    """One model's formula and average. Which classes count is fixed by the raw table."""

    def __init__(self, estimator: OfConfusion, tables: Tables, column: int, average: str) -> None:
        self._estimator, self._tables, self._column, self._average = (
            estimator,
            tables,
            column,
            average,
        )
        self.confusion = table = tables.confusion(column, estimator.cost)
        support = table.tp.value + table.fn.value
        occurs, self.seen = support > 0, support + table.fp.value > 0
        ratio = self._ratio(table)
        empty = ratio.whole.value == 0
        self._weights = self._zeroed = self._left_out = None
        if average in ("macro", "weighted"):
            self._left_out = empty > occurs
            kept = ~self._left_out if average == "macro" else occurs
            self._weights = kept / total(kept)
        elif average in ("binary", "none"):
            self._weights = np.zeros(support.shape)
            self._weights[1] = 1.0
        self.raw = self._combine(table, ratio)
        if self._weights is not None and anywhere(empty):
            empty = empty & (self._weights != 0)
            self._zeroed = empty & occurs & estimator.unpredicted_is_zero
            empty = (empty > self._zeroed).any(axis=0)
        elif self._weights is not None:
            empty = empty[0]
        self.value = where(empty, np.nan, self.raw.value)

    def _ratio(self, table: Confusion) -> Ratio:
        ratio = self._estimator.formula(table)
        return Ratio(ratio.part.sum(), ratio.whole.sum()) if self._average == "micro" else ratio

    def _combine(self, table: Confusion, ratio: Ratio) -> Traced:
        part, whole = ratio
        scores = part / (whole + empty if anywhere(empty := whole.value == 0) else whole)
        if self._weights is None:
            return scores
        if self._average != "weighted":
            return (scores * self._weights).sum()
        support = (table.tp + table.fn) * (self._weights > 0)
        return (scores * support).sum() / support.sum()

    def score(self, table: Confusion) -> Traced:
        return self._combine(table, self._ratio(table))

    def influence(self) -> Array:
        return self._tables.influence(self.confusion.slopes(self.raw), self._column)

    def padded_interval(self, deflation: Each, row_weight: Each, level: float) -> Ends:
        """The delta method after adding two right and two wrong rows."""
        tables, active = self._tables, _padded_classes(self.seen)
        row, count = row_weight * deflation, total(active)
        table = self.confusion.padded(active, 2 * row)
        score = self._combine(table, ratio := self._ratio(table))
        slopes, centre = table.slopes(score), score.value
        influence = tables.influence(slopes, self._column)
        pseudo = total(slopes.right**2 * active) + slopes.wrong_squares(active) / (count - 1)
        variance = deflation * tables.total(influence * influence, 2)
        arm = normal_quantile(level) * np.sqrt(variance + 2 * row**2 * pseudo / count)
        if self._left_out is not None:
            centre = centre - self._bias(table, ratio, row)
        return centre - arm, centre + arm

    def _bias(self, table: Confusion, ratio: Ratio, row: Each) -> Each:
        """Averaging over classes shrinks their noise but not their bias, which then matters."""
        weighted, support = self._average == "weighted", table.tp.value + table.fn.value
        shares: Each = self._weights
        if weighted:
            shares = support * (shares > 0)
            shares = shares / total(shares)
        bias = table.ratio_bias(
            ratio.part.value, ratio.whole.value, self._estimator.per_row, weighted
        )
        # The expansion fails on less than one row.
        terms = np.minimum(row, support + table.fp.value) * bias * shares
        return total(np.where(terms == terms, terms, 0.0))

    def flags(self, view: View) -> list[Flag]:
        if (zeroed := self._zeroed) is None:
            return []

        def never_predicted(index: int) -> str:
            if self._left_out is None:
                return _NEVER_PREDICTED
            names = listing(view.classes[code] for code in np.flatnonzero(zeroed.T[index]))
            return f"classes that occur but are never predicted count as 0: {names}"

        flags = [Flag(zeroed.any(axis=0), "never_predicted", "warning", never_predicted)]
        if self._left_out is not None:
            flags.append(left_out_flag(self._left_out[: len(view.classes)], view.classes))
        return flags


def _padded_classes(seen: Array) -> Array:
    """1 for the classes that added rows go to: those seen, or all if that leaves no wrong cell."""
    return np.maximum(active := seen.astype(np.float64), total(active) < 2)


def _smallest_class(tables: Tables) -> Each:
    """Kish's n for the smallest class. Absent classes count only if the truth holds just one."""
    weight, square = (
        tables.by_class(0, tables.counts.sums[1]),
        tables.by_class(0, tables.counts.sums[2]),
    )
    rows = np.fmin.reduce(weight * (weight / square))
    return where(total(np.sign(weight)) > 1, rows, 0.0)
