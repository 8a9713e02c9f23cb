"""Calibration error, from sums in equal-width bins."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errbar.arrays import Array, sum_by
from errbar.inputs.rows import Rows
from errbar.intervals.calibration import calibration_interval, noise_floor
from errbar.intervals.spread import Spread, normal_quantile
from errbar.notes import Flag
from errbar.recipes.base import Contrast, Measured, Recipe, View, cluster_flags, joined_arms
from errbar.summaries.base import Spec, Summary
from errbar.summaries.moments import Term
from errbar.summaries.sums import Sums

ROWS, WEIGHT, CONFIDENCE, HITS, SQUARED_GAP, EXPECTED_SQUARED_GAP = range(6)


@dataclass(frozen=True)
class Bins(Spec[Sums]):
    """`[cell, bin, sum]` for a `confidence` in [0, 1] and an `outcome` of 0 or 1."""

    confidence: Term
    outcome: Term
    bins: int
    model: int

    @property
    def key(self) -> str:
        """The summary's name."""
        return f"bins[{self.model}]:{self.confidence.key},{self.outcome.key},{self.bins}"

    def build(self, rows: Rows) -> Sums:
        """Summarise a batch."""
        p, y = self.confidence.values(rows, self.model), self.outcome.values(rows, self.model)
        key = np.searchsorted(np.arange(1, self.bins) / self.bins, p, side="right")
        if rows.cell is not None:
            key += rows.cell.astype(np.int64) * self.bins
        w = np.ones(rows.size) if rows.weight is None else rows.weight
        count, w2 = (w, w) if rows.frequency else (np.ones(rows.size), w * w)
        terms = count, w, w * p, w * y, w2 * (y - p) ** 2, w2 * p * (1 - p)
        sums = np.stack([sum_by(key, term, rows.cells.size * self.bins) for term in terms], axis=1)
        return Sums(np.arange(rows.cells.size), sums.reshape(rows.cells.size, self.bins, -1))


@dataclass(frozen=True)
class CalibrationError(Recipe):
    """The weighted mean over bins of the gap between confidence and outcome."""

    confidence: Term
    outcome: Term
    bins: int

    def _spec(self, model: int) -> Bins:
        return Bins(self.confidence, self.outcome, self.bins, model)

    def specs(self, models: tuple[int, ...]) -> Sequence[Spec[Summary]]:
        """Each model's bins."""
        return [self._spec(model) for model in models]

    def measure(self, view: View, model: int) -> Measured:
        """The value in each group, with its interval and its noise floor."""
        if len(view.classes) == 2:
            view.need_positive()
        kept, layout = view.summary(self._spec(model)), view.layout
        sums = kept.by(layout.group, layout.size)
        total = sums[..., WEIGHT].sum(axis=1, keepdims=True)
        gaps = (sums[..., HITS] - sums[..., CONFIDENCE]) / total
        measured = Measured(np.abs(gaps).sum(axis=1), sums[..., ROWS].sum(axis=1), "conservative")
        if view.level is None:
            return measured
        variances = np.maximum(sums[..., SQUARED_GAP], sums[..., EXPECTED_SQUARED_GAP]) / total**2
        quantile: Array | float = normal_quantile(view.level)
        if layout.cluster is not None:
            unit, owner = layout.units
            parts = kept.by(unit, len(owner))
            size = parts[..., WEIGHT].sum(axis=1)
            own_gaps = parts[..., HITS] - parts[..., CONFIDENCE]
            influence = (own_gaps - size[:, None] * gaps[owner]) / total[owner]
            rows = Spread.of_rows(variances.sum(axis=1), np.zeros(layout.size), measured.n)
            bins = [rows.with_clusters(owner, column, size).variance for column in influence.T]
            spread = rows.with_clusters(owner, (influence * np.sign(gaps[owner])).sum(axis=1), size)
            variances = np.maximum(variances, np.transpose(bins))
            # A cluster may push several bins the same way.
            shared = np.fmax(1.0, spread.variance / variances.sum(axis=1))
            quantile = spread.student(view.level) * np.sqrt(shared)
            measured.flags += cluster_flags(spread)
        low, high = calibration_interval(measured.value, variances, quantile)
        measured.ends = np.where(high > low, low, np.nan), np.where(high > low, high, np.nan)
        floor = measured.details["floor"] = noise_floor(variances)

        def message(index: int) -> str:
            return (
                f"a perfectly calibrated model would show about {floor[index]:.2g} on this much "
                "data, and the interval is conservative"
            )

        measured.flags.append(Flag(floor > 0, "noise_floor", "info", message))
        return measured

    def contrast(
        self, view: View, model: int, own: tuple[Measured, Measured], level: float
    ) -> Contrast:
        """The two intervals' arms, with no credit taken for the pairing."""
        return joined_arms(own, np.zeros(len(own[0].value)), level, "conservative")
