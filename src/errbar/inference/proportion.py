"""Intervals for a proportion."""

import numpy as np
from scipy import special

from errbar.arrays import Array
from errbar.elementwise import Each, anywhere, maximum, minimum, sqrt, where
from errbar.inference.mean import mean_interval
from errbar.inference.variance import Ends, SamplingVariance, hull, normal_quantile

FEW_EVENTS = 3
_ROUNDING = 5e-10  # Three events stay three after a division and a product.


def wilson(share: Array, n: Array, level: float, quantile: Array | None = None) -> Ends:
    """Wilson's interval, widened by a Poisson bound where one side has very few events."""
    z = normal_quantile(level) if quantile is None else quantile
    pull = z * z / n
    centre = (share + pull / 2) / (1 + pull)
    arm = sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull)
    low = minimum(centre - arm, _poisson_bound(share, n, level))
    high = maximum(centre + arm, 1 - _poisson_bound(1 - share, n, level))
    return low, high


def _poisson_bound(share: Each, n: Each, level: float) -> Each:
    events = share * n
    few = (events > _ROUNDING) & (events <= FEW_EVENTS + _ROUNDING)
    if not anywhere(few):
        return np.inf
    return where(
        few, special.gammaincinv(where(few, np.round(events, 9), np.nan), 1 - level) / n, np.inf
    )


def effective_rows(share: Array, sampling: SamplingVariance, most: Array | None = None) -> Array:
    """The number of equal, independent rows that a proportion's weights and clusters leave."""
    implied = minimum(
        sampling.rows if most is None else most, share * (1 - share) / sampling.variance
    )
    return where(sampling.variance > 0, implied, sampling.units)


def as_clusters(sampling: SamplingVariance) -> SamplingVariance:
    """That of a mean of units' own shares, as of a proportion in clusters of unknown size."""
    return sampling._replace(variance=sampling.error**2, rows=np.inf, clustered=True)


def proportion_interval(share: Array, sampling: SamplingVariance, level: float) -> Ends:
    """Wilson's interval at the effective number of rows."""
    critical, most = sampling.critical(level), sampling.rows
    if sampling.clustered:  # Over time t has few degrees, and the rows' own variance needs only z.
        most = most * where(sampling.serial_freedom > 0, critical / normal_quantile(level), 1) ** 2
    ends = wilson(share, effective_rows(share, sampling, most), level, critical)
    return hull(ends, mean_interval(share, sampling, level)) if sampling.clustered else ends
