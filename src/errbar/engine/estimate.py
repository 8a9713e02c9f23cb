"""The estimate: a float that knows how sure it is."""

import math
from collections.abc import Mapping
from typing import Any, Self

from errbar.errors import printable
from errbar.notes import Note

_NO_DETAILS: Mapping[str, float] = {}


class Estimate(float):
    """A metric's value, with its interval from `low` to `high` at confidence `level`.

    `n` counts the rows or queries behind it, `method` names how the interval was made, and
    `notes` say what else to know. An undefined value, or a missing interval, is NaN with a note.
    In a report, `no_skill` is the value for the best constant prediction, where that is known.
    """

    __slots__ = ("details", "high", "level", "low", "method", "n", "no_skill", "notes")
    low: float
    high: float
    level: float | None
    n: float
    method: str
    notes: tuple[Note, ...]
    details: Mapping[str, float]
    no_skill: float | None

    def __new__(
        cls,
        value: float,
        low: float = math.nan,
        high: float = math.nan,
        level: float | None = None,
        n: float = 0,
        method: str = "none",
        notes: tuple[Note, ...] = (),
        details: Mapping[str, float] = _NO_DETAILS,
        no_skill: float | None = None,
    ) -> Self:
        self = float.__new__(cls, value)
        self.low, self.high, self.level, self.no_skill = low, high, level, no_skill
        self.n, self.method, self.notes, self.details = n, method, notes, details
        return self

    @property
    def value(self) -> float:
        """The bare number."""
        return float(self)

    @property
    def threshold(self) -> float | None:
        """The threshold that achieves the value, for a metric that chooses one."""
        return self.details.get("threshold")

    def with_notes(self, *notes: Note) -> "Estimate":
        """The same estimate with more notes."""
        fields = self.low, self.high, self.level, self.n, self.method
        return Estimate(self, *fields, (*self.notes, *notes), self.details, self.no_skill)

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self.low, self.high, self.level, self.n, self.method, self.notes, self.details
        return Estimate, (float(self), *fields, self.no_skill)

    def __repr__(self) -> str:
        value, low, high = rounded(self, self.low, self.high)
        facts = (
            []
            if self.level is None or math.isnan(self.low)
            else [f"{percent(self.level)} CI {low} to {high}"]
        )
        facts.append(f"n={self.n:,.0f}")
        warnings = [printable(note.message) for note in self.notes if note.severity == "warning"]
        return f"{value} ({', '.join(facts)}{''.join(f'; {text}' for text in warnings)})"


def percent(level: float) -> str:
    """A confidence level as people say it."""
    return f"{level * 100:.10g}%"


def rounded(value: float, low: float, high: float, usual: float = 0.0) -> tuple[str, str, str]:
    """A value and its ends as text, to about two digits of the interval's half-width.

    Numbers that are read as a column go by its `usual` half-width, unless theirs is far from it.
    """
    arms = [abs(end - value) for end in (low, high)]
    arms = [arm for arm in arms if 0 < arm < math.inf]
    size = max((abs(x) for x in (value, low, high) if math.isfinite(x)), default=0.0)
    if not arms:
        first, second, third = (
            f"{x:.4g}" if size < 1e4 or size >= 1e12 else f"{x:,.0f}" for x in (value, low, high)
        )
        return first, second, third
    arm = sum(arms) / len(arms)
    places = 1 - math.floor(math.log10(usual if arm / 10 < usual < arm * 10 else arm))
    places = min(places, 14 - math.floor(math.log10(size)))  # A float holds no more.
    if not 1e-4 <= size < 1e12:
        digits = min(max(places + math.floor(math.log10(size)), 1), 15)
        first, second, third = (f"{x:.{digits}e}" for x in (value, low, high))
    else:
        first, second, third = (
            f"{round(x, places) + 0.0:,.{max(places, 0)}f}" for x in (value, low, high)
        )
    return first, second, third
