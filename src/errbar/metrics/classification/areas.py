"""The areas under the ROC and precision-recall curves. Both use only the order of the scores."""

from typing import Literal

import numpy as np

from errbar.arrays import Array
from errbar.intervals.curves import auc_interval, delong_interval, precision_interval
from errbar.kernels.ordered import THREADED_ROWS
from errbar.kernels.threads import in_threads
from errbar.metrics.registry import SCORES, UNIT, metric
from errbar.recipes.base import Average
from errbar.recipes.curves import OfCurve
from errbar.recipes.sweep import Point, Side, Sweep


def _roc_area(sweep: Sweep) -> Point:
    def placements(sides: tuple[Side, Side]) -> tuple[float, Array]:
        """The chance that one class outscores the other, and each of its rows' influence."""
        own, other = sides
        beaten = other.below(own.scores, ties=0.5)
        mean = own.mean(beaten)
        beaten -= mean
        beaten *= (1 if own is sweep.positives else -1) / (own.total * other.total)
        return mean / other.total, beaten

    large = len(sweep.positives.scores) > THREADED_ROWS
    pairs = (sweep.positives, sweep.negatives), (sweep.negatives, sweep.positives)
    (area, of_positives), (_, of_negatives) = in_threads(placements, pairs, worthwhile=large)
    return Point(area, (of_positives, of_negatives))


@metric(SCORES, better="higher", bounds=UNIT)
def roc_auc(
    average: Average | None = None, interval: Literal["logit", "delong"] = "logit"
) -> OfCurve:
    """The chance that a random positive row outscores a random negative one; 0.5 is chance.

    Ties count half. With several classes, each is taken against the rest. `interval=delong` gives
    the textbook interval and paired test, which cover poorly near 1.
    """
    if interval == "delong":
        return OfCurve(_roc_area, "delong", delong_interval, average, symmetric=True, textbook=True)
    return OfCurve(_roc_area, "logit delong", auc_interval, average, symmetric=True)


def _step_sum(sweep: Sweep) -> Point:
    positives, negatives = sweep
    hits, misses = (side.at_or_above(positives.scores) for side in sweep)
    precision = hits / (hits + misses)
    area = positives.mean(precision)
    # A row also enters the precision of every positive that it is level with or above.
    gain = positives.below(positives.scores, 1.0, (1 - precision) / (hits + misses))
    loss = positives.below(negatives.scores, 1.0, precision / (hits + misses))
    return Point(
        area, ((precision - area + gain) / positives.total, np.divide(loss, -positives.total))
    )


@metric(SCORES, better="higher", bounds=UNIT)
def average_precision(average: Average | None = None) -> OfCurve:
    """The mean precision at each positive row, going down the scores.

    The step sum under the precision-recall curve, with no interpolation; tied scores are one step.
    """
    return OfCurve(_step_sum, "wilson", precision_interval, average, needs_negatives=False)
