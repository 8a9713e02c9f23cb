"""The columns of `time` and of calendar cuts, read as seconds since 1970."""

from collections.abc import Mapping, Sequence
from functools import partial

import polars as pl

from errbar.arrays import Array
from errbar.data.source import Batch, Column, Source
from errbar.errors import InputError, quote
from errbar.inputs.derived import Derivation, Derived
from errbar.io import dates
from errbar.io.dates import DURATION, ISO
from errbar.notes import Note

_REMEDY = "write dates as 2024-03-04 or 2024-03-04 15:30:00"


def with_seconds(source: Source, cut: Mapping[str, bool]) -> Source:
    """The source whose columns of times are numbers. Those that are `cut` must be dates."""
    made, notes = {}, []
    for name, by_calendar in cut.items():
        column = Column(name, "number")
        if (kind := _kind(source, column)) == "numbers":
            if by_calendar:
                raise InputError(
                    f"{column} holds numbers, but to `cut` it by the calendar takes dates; "
                    f"{_REMEDY}, or give edges"
                )
            continue
        # Files that workers deal out again are decoded on the way, which only text survives.
        typed = kind == "times" and (source.ordered or not source.paths)
        given = column if typed else Column(name, "text")
        spelling = _format(source, given, by_calendar)
        made[column] = Derivation((given,), partial(_seconds, spelling, by_calendar))
        if spelling not in (ISO, DURATION):
            notes.append(Note("times", "info", f"read the dates in {column} as {spelling}"))
    return Derived(source, made, notes) if made else source


def _kind(source: Source, column: Column) -> str:
    def kind(head: Batch) -> str:
        if dates.time_values(head, column).dtype.is_temporal():
            return "times"
        head.read(column)
        return "numbers"

    try:
        return source.first([column], kind)
    except InputError:  # Any fault but that of not being a number comes up again as text.
        return "text"


def _format(source: Source, column: Column, by_calendar: bool) -> str:
    """The one format that all of a column bears out."""
    formats = [x for x in dates.FORMATS if not (by_calendar and x == DURATION)]
    likely = source.first([column], lambda x: dates.likely_formats(_values(x, column), formats))
    if len(likely) < 2 and not any("%y" in x for x in likely):
        return next(iter(likely), ISO)  # A value that does not fit is refused when it is read.
    strays = source.reduce([column], partial(_strays, column, likely), _earliest)
    fitting = [x for x in likely if x not in strays]
    if not fitting:
        raise _unreadable(column, strays[likely[0]])
    if fitting[1:] or "%y" in fitting[0]:
        doubt = "whether the day or the month comes first" if fitting[1:] else "their century"
        raise InputError(
            f"the dates in {column} do not show {doubt}, as they fit {' and '.join(fitting)}; "
            f"{_REMEDY}"
        )
    return fitting[0]


def _values(batch: Batch, column: Column) -> pl.Series:
    """A column's times, where a month alone stands for its first day."""
    values = dates.time_values(batch, column)
    if values.dtype == pl.String and (values.str.len_bytes() == len("2024-03")).any():
        return values.str.replace(r"^(\d{4}-\d\d)$", "${1}-01")
    return values


def _strays(column: Column, formats: Sequence[str], source: Source) -> dict[str, str]:
    """For each format that some value does not fit, the first such value."""
    found: dict[str, str] = {}
    for batch in source.batches([column]):
        values = _values(batch, column)
        for spelling in (x for x in formats if x not in found):
            if stray := dates.first_stray(values, _parsed(values, spelling), batch):
                found[spelling] = stray
    return found


def _earliest(parts: Sequence[dict[str, str]]) -> dict[str, str]:
    return {spelling: stray for part in reversed(parts) for spelling, stray in part.items()}


def _parsed(values: pl.Series, spelling: str) -> pl.Series:
    """Text is parsed once for each distinct value, as many rows tend to share a date."""
    if values.dtype != pl.String or not len(distinct := values.drop_nulls().unique()):
        return dates.parsed_seconds(values, spelling)
    return values.replace_strict(distinct, dates.parsed_seconds(distinct, spelling), default=None)


def _seconds(spelling: str, by_calendar: bool, batch: Batch, columns: Sequence[Column]) -> Array:
    values = _values(batch, columns[0])
    if by_calendar and getattr(values.dtype, "time_zone", None):
        values = values.dt.replace_time_zone(None)  # Days begin at the zone's own midnight.
    elif by_calendar and values.dtype == pl.String and values.str.contains(":", literal=True).any():
        values = values.str.replace(r"(:\d\d(?:\.\d+)?) ?[-+]\d\d(?::?\d\d)?$", "${1}")
    parsed = _parsed(values, spelling)
    if stray := dates.first_stray(values, parsed, batch):
        raise _unreadable(columns[0], stray)
    return parsed.to_numpy()


def _unreadable(column: Column, stray: str) -> InputError:
    return InputError(
        f"column {quote(column.name)} holds {stray}, which cannot be read as a date like the "
        f"rest; {_REMEDY}"
    )
