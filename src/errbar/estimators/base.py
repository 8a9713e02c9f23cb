"""The contract between a metric's definition and the engine."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from errbar.arrays import Array, Label, cross
from errbar.caching import cached_property
from errbar.elementwise import Each, anywhere, fmax, fmin, maximum, minimum, sqrt, where
from errbar.errors import InputError, listing
from errbar.inference.contrasts import Wald
from errbar.inference.dependence import INDEPENDENT, Dependence, Influences
from errbar.inference.mean import SKEW_LIMIT
from errbar.inference.proportion import effective_rows
from errbar.inference.resampling import Resamples
from errbar.inference.variance import FEW_CLUSTERS, Ends, SamplingVariance
from errbar.notes import Flag
from errbar.summaries.base import Spec, Summary

S = TypeVar("S", bound=Summary)
T = TypeVar("T")
Average: TypeAlias = Literal["binary", "macro", "micro", "weighted", "samples", "none"]

FEW_ROWS_IN_A_CLASS = 10
FEW_WEIGHTED_EVENTS = 5
_ROUNDING = 1e-14  # A standard error this small, relative to the value, is not the data's.


def usual_average(classes: int) -> Average:
    """The average when none is asked for."""
    return "binary" if classes <= 2 else "macro"


@dataclass(frozen=True)
class Grouping:
    """How to read cells: the group that each belongs to, such as a slice, and their dependence."""

    group: Array
    size: int
    dependence: Dependence = INDEPENDENT

    @property
    def clustered(self) -> bool:
        """Whether influences are needed cluster by cluster."""
        return self.dependence.cluster is not None

    @cached_property
    def units(self) -> tuple[Array, Array, Array]:
        """Each cell's unit, and each unit's group and cluster.

        A unit is a group's part of a cluster, or with no clusters the whole group.
        """
        if (cluster := self.dependence.cluster) is None:
            return self.group, np.arange(self.size), np.zeros(self.size, np.int64)
        unit, examples = cross([self.group, cluster], [self.size, cluster.max() + 1])
        return unit, self.group[examples], cluster[examples]


class Settled(Influences):
    """Influences whose variance is known, because their units are not the view's rows."""

    sampling: SamplingVariance


@dataclass
class View:
    """Summaries as one grouping sees them. With no `level`, intervals are not wanted.

    If it is `single`, there is one cell, and an estimator with one value may give scalars.
    If `traced`, influences must be complete, and kept rows' must say which unit each is of.
    """

    summaries: Mapping[str, Summary]
    grouping: Grouping
    level: float | None
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    classes_have_order: bool = False
    weighted: bool = False
    frequency: bool = False
    single: bool = False
    _shared: dict[object, Any] = field(default_factory=dict)
    traced: bool = False

    def variance(self, influences: Influences) -> SamplingVariance:
        """What some influences come to, given how the rows depend on one another."""
        if type(influences) is Settled:
            return influences.sampling
        return self.grouping.dependence.variance(influences)

    def of(self, summaries: Mapping[str, Summary]) -> "View":
        """The same view of other summaries, which have one cell."""
        return View(
            summaries,
            self.grouping,
            self.level,
            self.classes,
            self.positive,
            self.classes_have_order,
            self.weighted,
            self.frequency,
            True,
            {},
        )

    def within(self, scope: str, grouping: Grouping, **changes: Any) -> "View":
        """Another grouping's view of the summaries in a scope."""
        prefix = f"{scope}/"
        own = {k.removeprefix(prefix): x for k, x in self.summaries.items() if k.startswith(prefix)}
        return replace(self, summaries=own, grouping=grouping, single=False, _shared={}, **changes)

    def settled(self, influences: Influences) -> Settled:
        """Influences that come to the same in any view as they do in this one."""
        settled = Settled(self.grouping.dependence.squares(influences), *influences[1:])
        settled.sampling = self.variance(influences)
        return settled

    def each(self, values: Array) -> Each:
        """An array whose first axis is the groups, with that axis last or, if `single`, gone."""
        return values[0] if self.single else values.transpose(*range(1, values.ndim), 0)

    def summary(self, spec: Spec[S]) -> S:
        """The summary that a spec built."""
        return self.summaries[spec.key]  # type: ignore[return-value]

    def shared(self, key: object, compute: Callable[[], T]) -> T:
        """Work that several metrics need, done once."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    def average(self, asked: Average | None) -> Average:
        """The average in force."""
        if asked == "samples":
            raise InputError(
                "average=samples is over the labels of a row; set `task` to multilabel"
            )
        if asked == "binary" and len(self.classes) > 2:
            raise InputError(
                f"average=binary needs two classes, but there are {listing(self.classes)}; use "
                "average=none for each class against the rest"
            )
        return asked or usual_average(len(self.classes))

    def need_positive(self) -> int:
        """The positive class's code."""
        if self.positive is None:
            raise InputError(
                f"a metric needs to know which of the classes {listing(self.classes)} is the "
                "positive one; pass `positive`"
            )
        return self.positive


@dataclass
class Estimates:
    """A metric in each group of a view; with `labels`, for each of those classes in each group.

    `options` are conventions that the data settled. `details` are further numbers to report.
    `most` is a ceiling that this input sets, below the metric's own.
    With a level, `ends` are the intervals, which rest on `influences` or else on `resamples`.
    """

    value: Each
    n: Each
    method: str
    ends: Ends | None = None
    flags: list[Flag] = field(default_factory=list)
    labels: tuple[Label, ...] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Array] = field(default_factory=dict)
    influences: Influences | None = None
    resamples: Resamples | None = None
    most: float = math.inf
    least: float = -math.inf

    @classmethod
    def bare(cls, value: Array, labels: tuple[Label, ...] | None = None) -> Self:
        """Values that have no count and no interval, such as those for no skill."""
        return cls(value, value * np.nan, "none", labels=labels)


class Pairing(NamedTuple):
    """The influences on the `change` from one model to another, which share their rows.

    The test is Student's, unless a small-sample `correction` of the difference and its variance
    goes by another `method`. Given the influences on `each` model, it joins the arms of their own
    intervals instead. `unpaired` marks any values that the models do not have on the same rows.
    """

    change: Influences
    each: tuple[Influences, Influences] | None = None
    method: str = "paired t"
    correction: Callable[[Array, SamplingVariance], Wald] | None = None
    flags: Sequence[Flag] = ()
    unpaired: Array | bool = False


class Estimator(ABC):
    """Turns summaries into values, and gives the rows' influences on them."""

    @abstractmethod
    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The summaries needed to measure one model, or to contrast a pair."""

    @abstractmethod
    def estimate(self, view: View, model: int) -> Estimates:
        """The values, and their intervals if the view has a level."""

    def pairing(self, view: View, old: int, new: int) -> Pairing | None:
        """The influences on two models' difference; None if the summaries do not hold them."""
        return None


@dataclass(frozen=True)
class Constant(Estimator):
    """A value that does not depend on the rows, such as the AUC of chance."""

    value: float
    per_class: bool = False

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """None."""
        return ()

    def estimate(self, view: View, model: int) -> Estimates:
        """The value in each group."""
        labels = view.classes if self.per_class else None
        return Estimates.bare(np.full(view.grouping.size * len(labels or [0]), self.value), labels)


def cluster_flags(sampling: SamplingVariance, units: str | None = None) -> list[Flag]:
    """The warning for too few clusters or periods or, with neither, too few other `units`."""
    if (units := "clusters" if sampling.clustered else units) is None:
        return []

    def message(index: int) -> str:
        count = f"{sampling.units[index]:.3g}"
        return f"the {units} count as only {count} equal ones, so the interval is rough"

    def of_periods(index: int) -> str:
        count = f"{sampling.units[index]:.3g}"
        ones = "one" if count == "1" else "ones"
        return f"the periods are worth only {count} independent {ones}, so the interval is rough"

    few, serial = sampling.units < FEW_CLUSTERS, np.isfinite(sampling.serial_freedom)
    return [
        Flag(few & ~serial, "few_clusters", "warning", message),
        Flag(few & serial, "few_periods", "warning", of_periods),
    ]


def skew_flag(skew: Array) -> Flag:
    """The warning for a mean that rests on a few units."""
    message = "a few extreme values dominate, so the true value may lie outside the interval"
    return Flag(abs(skew) > SKEW_LIMIT, "heavy_tail", "warning", message)


def few_events_flags(share: Each, sampling: SamplingVariance) -> list[Flag]:
    """The warning for a proportion whose sample may well lack a heavy row on its rarer side."""
    if sampling.clustered or not anywhere(uneven := sampling.steadiness < 0.5):
        return []
    few = effective_rows(share, sampling) * minimum(share, 1 - share) < FEW_WEIGHTED_EVENTS
    message = "few rows of uneven weight fall on one side, so the interval is rough"
    return [Flag(few & uneven, "few_events", "warning", message)]


def thin_class_flags(smallest: Each, sampling: SamplingVariance) -> list[Flag]:
    """The like for a formula of classes, where weights or clusters leave little of the smallest."""
    if not (sampling.clustered or anywhere(sampling.steadiness < 0.5)):
        return []
    left = smallest * sampling.steadiness / (fmax(sampling.design_effect, 1.0))
    uneven = sampling.clustered | (sampling.steadiness < 0.5)
    message = "a class rests on few heavy rows or clusters, so the interval is rough"
    thin = uneven & (left < FEW_CLUSTERS) & (smallest >= FEW_ROWS_IN_A_CLASS)
    return [Flag(thin, "few_events", "warning", message)]


def small_class_flag(smallest: Array) -> Flag:
    """The warning for a class with few rows, given Kish's n for the smallest."""
    message = f"a class has, in effect, under {FEW_ROWS_IN_A_CLASS} rows, so the interval is rough"
    return Flag(smallest < FEW_ROWS_IN_A_CLASS - 5e-10, "small_class", "warning", message)


def left_out_flag(left_out: Array, classes: Sequence[Label]) -> Flag:
    """Name the classes that an average leaves out, given `left_out[class, group]`."""

    def message(index: int) -> str:
        names = listing(classes[code] for code in np.flatnonzero(left_out.T[index]).tolist())
        return f"the average leaves out classes that are absent from the truth: {names}"

    return Flag(np.logical_or.reduce(left_out), "classes_left_out", "info", message)


def without_spread(ends: Ends, sampling: SamplingVariance) -> tuple[Ends, list[Flag]]:
    """A mean's ends and warnings. A sample that does not vary gets a note, not a zero width."""
    (low, high), least = ends, sqrt(fmin(sampling.variance, sampling.row_variance))
    flat = (least == 0) | (least <= _ROUNDING * maximum(low, -high))
    skew = fmax(abs(sampling.skew), abs(sampling.other_skew))
    skew = skew if sampling.clustered else skew / sampling.steadiness**0.25  # Weights hide tails.
    if not anywhere(flat):
        return ends, [skew_flag(skew)]
    message = "the values do not vary, so the sample says nothing of how much they could"
    ends = where(flat, np.nan, low), where(flat, np.nan, high)
    return ends, [Flag(flat, "no_spread", "warning", message), skew_flag(where(flat, 0.0, skew))]
