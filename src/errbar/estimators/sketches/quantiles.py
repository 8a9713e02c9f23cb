"""Quantiles from a sketch. The exact one lies between those of the buckets' two edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from errbar.data.rows import Rows
from errbar.estimators.base import Estimates, View
from errbar.estimators.quantiles import Quantile
from errbar.estimators.sketches.base import Sketched, is_uneven, kish_rows, variance_of
from errbar.kernels.compiler import Function
from errbar.kernels.rowwise import Rowwise
from errbar.kernels.selection import weighted_order_statistics
from errbar.summaries.base import Spec, Summary
from errbar.summaries.ordered import OrderedRows
from errbar.summaries.sketch import Sketch


@dataclass(frozen=True)
class ErrorSketch(Spec[Sketch]):
    """One histogram of a per-row formula."""

    formula: Function
    drop_zero_truths: bool
    model: int

    @property
    def key(self) -> str:
        """The summary's name."""
        return f"sketch[{self.model}]:{self.formula.__name__}" + "|nonzero" * self.drop_zero_truths

    def build(self, rows: Rows) -> Sketch:
        """Summarise a batch."""
        values = Rowwise(self.formula, rows.truth, rows.predictions[self.model].values).values()
        series = np.zeros(rows.size, np.int32)
        cell = series if rows.cell is None else rows.cell
        kept = rows.truth != 0 if self.drop_zero_truths else slice(None)
        weight = None if rows.weight is None else rows.weight[kept]
        return Sketch.of(cell[kept], series[kept], values[kept], weight, rows.frequency)


@dataclass(frozen=True)
class SketchedQuantile(Sketched):
    """A quantile and its order-statistic interval, each end taken at its bucket's far edge."""

    exact: Quantile

    def _spec(self, model: int) -> ErrorSketch:
        return ErrorSketch(self.exact.formula, self.exact.drop_zero_truths, model)

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """The sketch, and any counts for notes."""
        counts = [spec for spec in self.exact.specs(models) if not isinstance(spec, OrderedRows)]
        return [self._spec(models[-1]), *counts]

    def estimate(self, view: View, model: int) -> Estimates:
        """The value in each group, with its interval."""
        self.exact.check_weights(view)
        groups = view.summary(self._spec(model)).by(view.grouping.group, view.grouping.size)
        found = np.array([self._read(sketch, view.level) for sketch in groups])
        n, rows, least, most, low, high = found.T
        estimates = self.between(least, most, n, "order statistics")
        estimates.flags += self.exact.flags(view, model, n, most, rows)
        estimates.ends = None if view.level is None else (low, high)
        return estimates

    def _read(self, sketch: Sketch, level: float | None) -> list[float]:
        if not len(sketch.cell):
            return [0.0, *[np.nan] * 5]
        exact, n, rows = self.exact, sketch.sums[0].sum(), kish_rows(sketch.sums)
        sides = [partial(weighted_order_statistics, x, sketch.sums[1]) for x in sketch.edges]
        if level is not None and is_uneven(sketch.sums):
            least, most = (exact.read(at, int(n), rows, None)[0] for at in sides)
            rows = _rows_beyond(sketch, (least, most), exact.q, level)
        (least, low, _), (most, _, high) = (exact.read(at, int(n), rows, level) for at in sides)
        return [n, rows, least, most, min(low, least), max(high, most)]


def _rows_beyond(sketch: Sketch, cut: tuple[float, float], q: float, level: float) -> float:
    """How many equal rows the share of the weight beyond a cut is worth. It may hold heavy ones."""
    beyond = ((sketch.edges[0] > cut[1]) * 1.0 + (sketch.edges[1] >= cut[0])) / 2
    influence = (beyond - np.average(beyond, weights=sketch.sums[1])) / sketch.sums[1].sum()
    sampling = variance_of(influence, sketch.sums)
    return float(
        (np.minimum(sampling.rows, q * (1 - q) / sampling.variance) / sampling.deflation(level))[0]
    )
