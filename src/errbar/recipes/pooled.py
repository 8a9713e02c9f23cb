"""From moments to the spread of a function of their means, and what to say about that spread."""

import numpy as np

from errbar.arrays import Array
from errbar.intervals.paired import Test, paired_t
from errbar.intervals.spread import Ends, Spread, steadiness
from errbar.kernels.moments import MEAN, ROWS, W1, W2, W3_D3
from errbar.notes import Flag
from errbar.recipes.base import Contrast, Layout, cluster_flags, skew_flag
from errbar.summaries.moments import Moments

_ROUNDING = 1e-14  # A standard error this small, relative to the value, is not the data's.


class Pooled:
    """Moments for each group of a layout."""

    def __init__(self, moments: Moments, layout: Layout) -> None:
        self._moments, self._layout = moments, layout
        self.groups = moments.by(layout.group, layout.size).padded(layout.size)
        self.means = self.groups.terms[..., MEAN] + self.groups.strays[..., 1]
        self.strays = self.groups.strays[..., 0]

    def skew(self, term: int) -> Array:
        """The skewness of one term's mean."""
        squares, cubes = self.groups.products[:, term, term], self.groups.terms[:, term, W3_D3]
        return Spread.of_rows(squares, cubes, squares).skew

    def spread(self, gradient: Array, leading: int) -> Spread:
        """The spread of a function of the means. Its skew over rows is the `leading` term's."""
        groups, layout = self.groups, self._layout
        slope = gradient / groups.sizes[:, W1, None]
        squares = np.maximum(np.einsum("gi,gij,gj->g", slope, groups.products, slope), 0.0)
        rows = groups.sizes[:, W1] * (groups.sizes[:, W1] / groups.sizes[:, W2])
        steady = steadiness(rows, groups.sizes[:, ROWS])
        spread = Spread(squares, self.skew(leading), rows, squares, rows, steadiness=steady)
        if layout.cluster is None:
            return spread
        unit, group = layout.units
        units = self._moments.by(unit, len(group))
        owner, size = group[units.cell], units.sizes[:, W1]
        centres = groups.terms[owner, :, MEAN]
        influence = ((units.means_about(centres) - centres) * slope[owner]).sum(axis=1) * size
        return spread.with_clusters(owner, influence, size)


def without_spread(ends: Ends, spread: Spread) -> tuple[Ends, list[Flag]]:
    """A mean's ends and warnings. A sample that does not vary gets a note, not a zero width."""
    least = np.sqrt(np.fmin(spread.variance, spread.row_variance))
    flat = (least == 0) | (least <= _ROUNDING * np.maximum(ends[0], -ends[1]))
    message = "the values do not vary, so the sample says nothing of how much they could"
    low, high = (np.where(flat, np.nan, end) for end in ends)
    skew = np.fmax(np.abs(spread.skew), np.abs(spread.other_skew))
    return (low, high), [Flag(flat, "no_spread", "warning", message), skew_flag(skew * ~flat)]


def paired_mean(difference: Array, spread: Spread, level: float) -> Contrast:
    """The paired t test, with its warnings."""
    test = paired_t(difference, spread, level)
    (low, high), flags = without_spread((test.low, test.high), spread)
    return Contrast(Test(low, high, test.p_value), "paired t", flags + cluster_flags(spread))
