"""What became of one metric's intervals in one scenario, and the targets it is held to."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from errbar.arrays import Array
from studies.coverage.scenarios import PLAIN, USUAL_LEVEL, Scenario

LEAST_COVERAGE, MOST_SILENT = 0.93, 0.07
EASY_COVERAGE, EASY_WIDTH, EASY_WARNINGS = (0.935, 0.975), 1.15, 0.05
_ROUNDING = 1e-12


class Interval(NamedTuple):
    """One replicate's interval, and whether a warning came with it."""

    low: float
    high: float
    warned: bool = False


@dataclass
class Outcome:
    """errbar's intervals, and the bootstrap's for the first few of the same replicates.

    A replicate with no interval, such as an AUC with no positives, counts only as a warning.
    """

    scenario: Scenario
    metric: str
    paired: bool
    truth: float
    method: str = ""
    intervals: list[Interval] = field(default_factory=list)
    bootstrap: list[Interval] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The metric's name, without its options."""
        return re.split("[(@]", self.metric)[0]

    def _misses(self, intervals: list[Interval]) -> tuple[Array, Array]:
        """For each interval that exists: whether it missed, and whether it warned."""
        low, high, warned = np.array(intervals, np.float64).reshape(-1, 3).T
        missed = (low > self.truth + _ROUNDING) | (high < self.truth - _ROUNDING)
        return missed[~np.isnan(low)], warned[~np.isnan(low)] > 0

    @property
    def coverage(self) -> float:
        """The share of intervals that hold the truth."""
        return _share(~self._misses(self.intervals)[0])

    @property
    def bootstrap_coverage(self) -> float:
        """The same for the percentile bootstrap."""
        return _share(~self._misses(self.bootstrap)[0])

    @property
    def silent(self) -> float:
        """The share of intervals that miss with no warning."""
        missed, warned = self._misses(self.intervals)
        return _share(missed & ~warned)

    @property
    def warned(self) -> float:
        """The share of replicates with a warning."""
        return _share(np.array([interval.warned for interval in self.intervals]))

    @property
    def width(self) -> float:
        """The median width."""
        widths = [high - low for low, high, _ in self.intervals if high >= low]
        return float(np.median(widths)) if widths else np.nan

    @property
    def width_ratio(self) -> float:
        """The mean width over the bootstrap's, on the replicates where both are finite."""
        pairs = zip(self.intervals, self.bootstrap, strict=False)
        widths = np.array([[a.high - a.low, b.high - b.low] for a, b in pairs]).reshape(-1, 2)
        ours, theirs = widths[np.isfinite(widths).all(axis=1)].sum(axis=0)
        return float(ours / theirs) if theirs else np.nan

    @property
    def judged(self) -> bool:
        """Whether it must cover or warn."""
        return self.scenario.level == USUAL_LEVEL and self.scenario.n >= 100

    @property
    def easy(self) -> bool:
        """Whether it must also be neither wide nor quick to warn."""
        world, design, n, *_ = self.scenario
        return self.judged and world.easy and design == PLAIN and n == 1000

    def shortfalls(self) -> list[str]:
        """The targets that it misses. ECE's interval is conservative by design."""
        exact = self.easy and self.metric != "ece"
        missed = {
            "silent misses": self.judged
            and self.coverage < LEAST_COVERAGE
            and self.silent > MOST_SILENT,
            "low coverage": self.easy and self.coverage < EASY_COVERAGE[0],
            "high coverage": exact and self.coverage > EASY_COVERAGE[1],
            "wide": exact and self.width_ratio > EASY_WIDTH,
            "warns": self.easy and self.warned > EASY_WARNINGS,
        }
        return [target for target, is_missed in missed.items() if is_missed]

    def too_close_to_call(self) -> bool:
        """Whether it lies near a target, on either side, for this number of replicates."""
        limits = [(self.silent, MOST_SILENT, 1.5)] if self.judged else []
        limits += [(self.coverage, limit, 2.5) for limit in EASY_COVERAGE if self.easy]
        return any(
            abs(share - limit) < errors * (limit * (1 - limit) / len(self.intervals)) ** 0.5
            for share, limit, errors in limits
        )


def _share(flags: Array) -> float:
    return float(flags.mean()) if len(flags) else np.nan
