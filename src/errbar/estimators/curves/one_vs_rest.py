"""A statistic of the order of scores in one group's rows, class by class."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import cast

import numpy as np

from errbar.arrays import Array, runs
from errbar.errors import InputError
from errbar.estimators.base import Average, View
from errbar.estimators.curves.sorted_scores import ClassScores, CurveStatistic, SortedScores
from errbar.estimators.samples import Sample, squares
from errbar.inference.dependence import ClusterSums, Influences, summed
from errbar.inference.variance import SamplingVariance
from errbar.kernels.threads import THREADED_ROWS, in_threads

MOST_PAIRED_CLASSES = 300
_FEW_CELLS = 4096
_UNKNOWN, _NO_INFLUENCES = SamplingVariance(), Influences()


@dataclass(slots=True)
class ClassEstimate:
    """One statistic of one group.

    An average has its `parts`, their `shares` in it, and a mask of the classes that are `absent`.
    """

    value: float = np.nan
    support: float = 0.0
    smallest: float = 0.0
    sides: tuple[float, float, float, float] = (np.nan,) * 4
    variance: SamplingVariance = _UNKNOWN
    summed: Influences = _NO_INFLUENCES
    influence: Array | None = None
    bracket: tuple[float, float] = (np.nan, np.nan)
    details: Mapping[str, float] = field(default_factory=dict)
    jumps: bool = False
    bias: float = 0.0
    parts: Sequence["ClassEstimate"] = ()
    shares: Sequence[float] = ()
    absent: Sequence[bool] = ()


@dataclass(slots=True)
class OneVsRest:
    """If `paired`, estimates keep each row's influence and do without their own intervals."""

    statistic: Callable[[SortedScores], CurveStatistic]
    needs_negatives: bool
    average: Average
    view: View
    paired: bool = False
    negatives_read: float = 1.0

    @property
    def combines(self) -> bool:
        """Whether the result is a mean over the classes."""
        return self.average in ("macro", "weighted")

    def read(self, sample: Sample, model: int) -> Iterator[ClassEstimate]:
        """One estimate, or with no average one for each class."""
        if self.average == "binary":
            yield self._read_classes(sample, model, [self.view.need_positive()])
            return
        codes = list(range(len(self.view.classes)))
        problems = [codes] if self.average == "micro" else [[code] for code in codes]
        each = in_threads(
            lambda problem: self._read_classes(sample, model, problem),
            problems,
            worthwhile=sample.size * len(problems) > THREADED_ROWS,
        )
        for found in [self._mean(each, sample)] if self.combines else each:
            found.influence = found.influence if self.paired else None
            yield found

    def _read_classes(self, sample: Sample, model: int, codes: Sequence[int]) -> ClassEstimate:
        """Some classes, each against the rest, pooled into one problem."""
        columns, weight, level = sample.kept.columns, sample.weight, self.view.level
        is_positive = [(truth == k).view(np.uint8) for k in codes for truth in columns["truth"]]
        scores = [self._scores(chunk, k) for k in codes for chunk in columns[f"model{model}"]]
        if weight is not None and len(codes) > 1:
            weight = np.tile(weight, len(codes))
        pooled = len(codes) > 1
        by_row = level is not None and (self.paired or self.combines or pooled or sample.clustered)
        by_cell = by_row and self._by_cell(sample) and not pooled
        if by_cell:
            by_row, classes = False, SortedScores.with_cells(is_positive, scores, columns["cell"])
        else:
            classes = SortedScores.of(is_positive, scores, weight, sample.frequency, origins=by_row)
        m, r = classes.positives.rows, classes.negatives.rows
        found = ClassEstimate(np.nan, classes.positives.total, min(m, r * self.negatives_read))
        if not m or (self.needs_negatives and not r):
            return found
        point = self.statistic(classes)
        found.value, found.details, found.jumps = point.value, point.details, point.jumps
        found.bias = point.bias
        if level is None:
            return found
        pairs = list(zip(classes, point.influences, strict=True))
        if by_row:
            entries = np.empty(sample.size * len(codes))
            for side, influence in pairs:
                entries[side.origin] = influence
            found.influence = entries.reshape(len(codes), -1).sum(axis=0) if pooled else entries
        if self.paired:
            return found
        a, b = [squares(influence, side.weight, side.frequency) for side, influence in pairs]
        found.sides = m, r, a, b
        if by_cell:
            found.summed = Influences(a + b, m + r, clusters=self._sums(pairs), heavy_tailed=True)
        elif found.influence is None:
            found.summed = sample.independent(a + b, [(u, side.weight) for side, u in pairs])
        else:
            found.summed = sample.summed(found.influence)
        found.variance = sample.variance(found.summed)
        if point.bracket:
            deflation = 1.0
            if sample.clustered or sample.uneven:
                deflation = SamplingVariance.stack([found.variance]).deflation(level)[0]
            if np.isfinite(deflation):
                found.bracket = point.bracket(level, deflation)
        return found

    def _by_cell(self, sample: Sample) -> bool:
        """Whether it is enough to know each row's cell, and quicker, as it is for periods."""
        grouping, alone = self.view.grouping, not (self.paired or self.combines)
        quick = sample.size > THREADED_ROWS and len(grouping.group) <= _FEW_CELLS
        return grouping.clustered and alone and quick and sample.weight is None

    def _sums(self, pairs: Sequence[tuple[ClassScores, Array]]) -> ClusterSums:
        """By cluster, given each side's influences and its cells."""
        cluster = cast(Array, self.view.grouping.dependence.cluster)
        each = [(cast(Array, side.origin), influence) for side, influence in pairs]
        total = np.sum([np.bincount(cell, u, len(cluster)) for cell, u in each], axis=0)
        size = np.sum([np.bincount(cell, None, len(cluster)) for cell, _ in each], axis=0)
        own = np.flatnonzero(size)
        return summed(ClusterSums(0 * own, cluster[own], total[own], size[own]), 1)

    def _scores(self, values: Array, code: int) -> Array:
        if values.ndim == 2:
            return np.ascontiguousarray(values[:, code], np.float64)
        return values if code == self.view.positive else -values

    def _mean(self, each: Iterator[ClassEstimate], sample: Sample) -> ClassEstimate:
        """The mean over the classes in the truth. Summing influences as they come saves memory."""
        parts, influence, macro = [], None, self.average == "macro"
        for part in each:
            if part.influence is not None:
                scaled = part.influence * (1.0 if macro else part.support)
                influence = scaled if influence is None else influence + scaled
            parts.append(replace(part, influence=None, summed=_NO_INFLUENCES))
        values, support = np.array([[part.value, part.support] for part in parts]).T
        mass = (support > 0) * 1.0 if macro else support
        moves = None if macro else values
        return self._combined(sample, parts, mass, influence, moves, support == 0)

    def _combined(
        self,
        sample: Sample,
        parts: Sequence[ClassEstimate],
        mass: Array,
        influence: Array | None,
        moves: Array | None,
        absent: Array,
    ) -> ClassEstimate:
        """The mean of the parts by `mass`, given the like sum of their influences.

        If the mass follows the rows, `moves` is the mean of the parts that each class weighs.
        """
        values, whole = np.array([part.value for part in parts]), mass.sum()
        mean = ClassEstimate(
            float(np.sum(np.where(mass > 0, mass * values, 0.0)) / whole),
            smallest=min((part.smallest for part in parts if part.support), default=0.0),
            parts=parts,
            shares=(mass / whole).tolist(),
            absent=absent.tolist(),
        )
        if influence is not None:
            mean.influence = influence / whole
            if moves is not None:
                mean.influence += (moves[sample.kept.column("truth")] - mean.value) / sample.mass
            if not self.paired:
                mean.summed = sample.summed(mean.influence)
                mean.variance = sample.variance(mean.summed)
        return mean


class OneVsOne(OneVsRest):
    """Hand and Till's mean over the pairs of classes, each read on its own two classes' rows."""

    def read(self, sample: Sample, model: int) -> Iterator[ClassEstimate]:
        """One estimate."""
        count, truth = len(self.view.classes), sample.kept.column("truth")
        if count > MOST_PAIRED_CLASSES:
            raise InputError(
                f"pairs=true takes at most {MOST_PAIRED_CLASSES} classes; leave it out"
            )
        support, (order, bounds) = (
            np.bincount(truth, sample.weight, count) * 1.0,
            runs(truth, count),
        )
        present, weighted = support > 0, self.average == "weighted"
        mass = support + support[:, None] if weighted else np.ones((count, count))
        mass *= present * present[:, None] * (1 - np.eye(count))
        parts, values = [ClassEstimate()] * count**2, np.zeros((count, count))
        influence = np.zeros(sample.size) if self.view.level and mass.any() else None
        members = np.split(order, bounds[1:-1])
        for pair in combinations(np.flatnonzero(present).tolist(), 2):
            both = sample.select(rows := np.concatenate([members[code] for code in pair]))
            for own, other in (pair, pair[::-1]):
                part = self._read_classes(both, model, [own])
                if influence is not None and part.influence is not None:
                    influence[rows] += part.influence * mass[own, other]
                part.influence, part.summed = None, _NO_INFLUENCES
                parts[own * count + other], values[own, other] = part, part.value
        moves = (values.sum(0) + values.sum(1)) / (2 * present.sum() - 2) if weighted else None
        yield self._combined(sample, parts, mass.ravel(), influence, moves, ~present)
