"""From an estimator's numbers to estimates: within the metric's range, and with their notes."""

from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from errbar.elementwise import maximum, minimum
from errbar.engine.estimate import Estimate
from errbar.estimators.base import Estimates
from errbar.metrics.registry import BoundMetric
from errbar.notes import Flag, Note

_UNDEFINED = Note("undefined", "warning", "the value is undefined on these rows")
_NO_INTERVAL = Note("no_interval", "warning", "there are too few independent units for an interval")
_EXPLAINS_NO_INTERVAL = {"no_interval", "no_spread", "infinite", "unpaired"}
_ABOUT_INTERVALS = {
    "heavy_tail",
    "small_class",
    "few_clusters",
    "few_periods",
    "no_spread",
    "too_few_rows",
}


def finished(estimates: Estimates, bound: BoundMetric, level: float | None) -> list[Estimate]:
    """Values and intervals that lie in the metric's range, with their notes."""
    least, most = bound.metric.bounds
    least = estimates.least if estimates.least > least else least
    most = estimates.most if estimates.most < most else most
    value, details = estimates.value, estimates.details
    lows, highs = estimates.ends or (value * np.nan, value * np.nan)
    flagged, method = notes_by_index(estimates.flags), "none" if level is None else estimates.method
    numbers: Iterable[Iterable[float]] = (
        zip(*(x.tolist() for x in (value, lows, highs, estimates.n)), strict=True)
        if type(value) is np.ndarray
        else [(float(value), float(lows), float(highs), float(estimates.n))]
    )
    found = []
    for index, (x, low, high, n) in enumerate(numbers):
        if not least <= low <= x <= high <= most:
            x = minimum(maximum(x, least), most)
            low, high = maximum(minimum(low, x), least), minimum(maximum(high, x), most)
            x, low, high = float(x), float(low), float(high)
        notes = explained(x, level is None or low == low, flagged.get(index, ()))
        more = (
            {name: float(np.ravel(each)[index]) for name, each in details.items()}
            if details
            else {}
        )
        found.append(
            Estimate(x + 0.0, low, high, level, n if n % 1 else int(n), method, notes, more)
        )
    return found


def notes_by_index(flags: Iterable[Flag]) -> dict[int, list[Note]]:
    """The notes of each estimate that has any."""
    notes: dict[int, list[Note]] = {}
    for flag in flags:
        if type(flag.mask) is np.ndarray:
            for index in flag.mask.nonzero()[0].tolist():
                notes.setdefault(index, []).append(flag.note(index))
        elif flag.mask:  # A scalar's index is ().
            notes.setdefault(0, []).append(flag.note(cast(int, ())))
    return notes


def explained(value: float, has_interval: bool, notes: Sequence[Note]) -> tuple[Note, ...]:
    """Make sure that a NaN says why, and that a missing interval is not also called rough."""
    if value == value and has_interval:
        return tuple(notes)
    if value - value != 0:
        notes = [note for note in notes if note.code not in _ABOUT_INTERVALS]
    codes = {note.code for note in notes}
    if value != value:
        return (*notes, _UNDEFINED) if "undefined" not in codes else tuple(notes)
    return tuple(notes) if codes & _EXPLAINS_NO_INTERVAL else (*notes, _NO_INTERVAL)
