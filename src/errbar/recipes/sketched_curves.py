"""Metrics of the order of scores, from a sketch of each class's scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from errbar.arrays import dot
from errbar.inputs.rows import Rows
from errbar.intervals.spread import normal_quantile
from errbar.notes import Flag
from errbar.recipes.base import Measured, View, left_out_flag, small_class_flag
from errbar.recipes.buckets import Bounded, Limits, bounded
from errbar.recipes.curves import OfCurve
from errbar.recipes.sketched import Sketched, effective_rows
from errbar.summaries.base import Spec, Summary
from errbar.summaries.ordered import OrderedRows
from errbar.summaries.sketch import Sketch


@dataclass(frozen=True)
class ScoreSketch(Spec[Sketch]):
    """Series 2k + 1 holds column k's scores in the rows of its class, and 2k those in the rest."""

    model: int

    @property
    def key(self) -> str:
        """The summary's name."""
        return f"sketch[{self.model}]:scores"

    def build(self, rows: Rows) -> Sketch:
        """Summarise a batch."""
        scores = OrderedRows().build(replace(rows, lent=True)).scored.column(f"model{self.model}")
        cell = np.zeros(rows.size, np.int32) if rows.cell is None else rows.cell
        probabilities = rows.predictions[self.model].kind == "proba"
        columns = []
        for k, column in enumerate(scores.T if scores.ndim == 2 else [scores]):
            own = (rows.truth == k if scores.ndim == 2 else rows.is_positive).astype(np.int32)
            one = Sketch.of(cell, own, column, rows.weight, rows.frequency, probabilities)
            columns.append(replace(one, series=one.series + 2 * k))
        return Sketch.joined(columns)


@dataclass(frozen=True)
class SketchedCurve(Sketched):
    """The `exact` recipe's statistic between its limits, averaged over classes as it asks."""

    exact: OfCurve
    limits: Limits | None = None

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The sketch."""
        return [ScoreSketch(models[-1])]

    def measure(self, view: View, model: int) -> Measured:
        """The value in each group, with its interval."""
        exact, layout, spec = self.exact, view.layout, ScoreSketch(model)
        average = exact.average_in(view)
        codes = [view.need_positive()] if average == "binary" else range(len(view.classes))
        found, counts, absent = [], [], []
        for sketch in view.shared(spec, lambda: view.summary(spec).by(layout.group, layout.size)):
            problems = [_problem(sketch, code, view) for code in codes]
            together = [_as_one(problems)] if average == "micro" else problems
            readings = [bounded(exact, self.limits, problem, view.level) for problem in together]
            absent.append([not reading.support for reading in readings])
            if average in ("macro", "weighted"):
                rows = effective_rows(Sketch.joined(problems[0]).sums)
                readings = [_mean(readings, average == "weighted", rows, view.level)]
            found += readings
            counts += [sum(side.sums[0].sum() for side in problems[0])] * len(readings)
        least, most, low, high, _, smallest, threshold = np.array(found).T
        method = exact.method if average in ("binary", "none") else "conservative"
        measured = self.between(least, most, np.array(counts), method)
        measured.labels = view.classes if average == "none" else None
        measured.options = {"average": average}
        needed = "both the class and the rest" if exact.needs_negatives else "the class"
        flags = [Flag(np.isnan(least), "undefined", "warning", f"the truth must hold {needed}")]
        if exact.zero:
            flags.append(Flag(most == 0, "unreachable", "info", exact.zero))
        if average in ("macro", "weighted"):
            flags.append(left_out_flag(np.array(absent), view.classes))
        elif exact.interval is None:
            measured.details["threshold"] = threshold
        if view.level is not None:
            measured.ends = low, high
            flags.append(small_class_flag(smallest))
        measured.flags += flags
        return measured


def _problem(sketch: Sketch, code: int, view: View) -> tuple[Sketch, Sketch]:
    """The buckets of one class, and of the rest."""
    if sketch.series[-1] > 1:
        return sketch.of_series(2 * code + 1), sketch.of_series(2 * code)
    positives, negatives = sketch.of_series(1), sketch.of_series(0)
    if code == view.positive:
        return positives, negatives
    own, rest = (replace(side, edges=-side.edges[::-1]) for side in (negatives, positives))
    return own, rest


def _as_one(problems: Sequence[tuple[Sketch, Sketch]]) -> tuple[Sketch, Sketch]:
    """All classes as one problem. A row's entries are dependent, so each counts for less.

    By Cauchy and Schwarz, a row's squared influence is at most twice that of its positive entry
    plus 2 (K - 1) times those of its negative ones.
    """
    sides = map(Sketch.joined, zip(*problems, strict=True))
    factors = 2, 2 * (len(problems) - 1)
    own, rest = (
        replace(side, sums=side.sums * factor ** np.array([[-1.0], [0], [1], [3]]))
        for side, factor in zip(sides, factors, strict=True)
    )
    return own, rest


def _mean(readings: Sequence[Bounded], weighted: bool, rows: float, level: float | None) -> Bounded:
    """The mean over the classes in the truth, and of their ends, as if all erred together."""
    present = np.array([reading for reading in readings if reading.support])
    least, most, low, high, support, smallest, _ = present.T
    shares = support / support.sum() if weighted else np.full(len(support), 1 / len(support))
    arm = 0.0
    if weighted and level is not None:  # The shares are estimates too.
        gaps = (least + most) / 2 - dot(shares, least + most) / 2
        arm = normal_quantile(level) * (dot(shares, gaps * gaps) / rows) ** 0.5
    means = (dot(shares, values) for values in (least, most, low - arm, high + arm))
    return Bounded(*means)._replace(smallest=smallest.min())
