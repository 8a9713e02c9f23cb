"""Histograms of a sample of the rows, for plots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from errbar.arrays import Array
from errbar.data.rows import Prediction, Rows
from errbar.summaries.base import Spec
from errbar.summaries.histogram import Histogram

# A plot gains nothing from more of a batch than this, and would cost more than the metrics.
_MOST_ROWS, _MOST_VALUES, _FEWEST_ROWS = 1 << 14, 1 << 18, 256
_LARGEST = 1e300


@dataclass(frozen=True)
class HistogramOf(Spec[Histogram]):
    """A histogram of one model's `columns`, with so many `bins` on each axis.

    Of a large batch it takes only `sample` rows. Its `name` is written into state files.
    """

    name: str
    columns: Callable[[Rows, int], Sequence[Array]]
    bins: tuple[int, ...]
    sample: int = 1 << 12
    model: int = 0

    @property
    def key(self) -> str:
        """The summary's name."""
        return f"histogram[{self.model}]:{self.name}"

    @property
    def checks_rows(self) -> bool:
        """It takes any values; the metrics' own summaries check them."""
        return True

    def build(self, rows: Rows) -> Histogram:
        """Summarise a batch, or a sample of a large one."""
        some = _thinned(rows, self.model, self.sample)
        points = np.array(self.columns(some, self.model), np.float64)
        return histogram_of(points, some, self.bins, rows.size / some.size)


def histogram_of(
    points: Array, rows: Rows, bins: tuple[int, ...], factor: float = 1.0
) -> Histogram:
    """The histogram of a point for each row, which stands for `factor` rows."""
    if not (sound := np.abs(points) < _LARGEST).all():  # Infinities join the outermost points.
        for values, kept in zip(points, sound, strict=True):
            ends = (values[kept].min(), values[kept].max()) if kept.any() else (0.0, 0.0)
            values[:] = np.clip(np.nan_to_num(values), *ends)
    sums = np.empty((2, points.shape[1]))
    sums[0], sums[1] = factor, factor * factor
    if rows.weight is not None:
        sums *= rows.weight
        sums[1] *= 1.0 if rows.frequency else rows.weight
    return Histogram(
        points, sums, np.array(bins), np.zeros(len(bins)), np.array(factor > 1)
    ).bounded()


@lru_cache(maxsize=8)
def _sample(size: int, count: int) -> Array:
    """One row at random from each of `count` stretches, so that no order or period misleads."""
    bounds = np.arange(count + 1) * size // count
    return np.random.default_rng(0).integers(bounds[:-1], bounds[1:])


def _thinned(rows: Rows, model: int, sample: int) -> Rows:
    given = rows.predictions[model]
    width = given.values.size // rows.size
    most = min(_MOST_ROWS, max(_MOST_VALUES // width, _FEWEST_ROWS))
    if rows.size <= most and rows.checked:
        return rows
    count = rows.size if rows.size <= most else min(most, sample)
    chosen = _sample(rows.size, count)
    some = Prediction(given.kind, given.what, _widened(given.values[chosen]), clamp=given.clamp)
    if given.row_sums is not None:
        some.row_sums = given.row_sums[chosen]
    if given.normaliser:
        some.normaliser = given.normaliser[0][chosen], given.normaliser[1][chosen]
    weight = None if rows.weight is None else rows.weight[chosen]
    truth, predictions = _widened(rows.truth[chosen]), [some] * len(rows.predictions)
    return replace(rows, size=count, truth=truth, predictions=predictions, weight=weight)


def _widened(values: Array) -> Array:
    return values.astype(np.float64) if values.dtype == np.float32 else values
