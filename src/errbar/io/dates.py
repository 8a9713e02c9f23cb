"""Timestamps, dates and durations as seconds, whether a table types them or spells them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from errbar.data.columns import adapt, is_pandas
from errbar.data.labels import Labels, parse_id
from errbar.data.shapes import Ragged
from errbar.data.source import Batch, Column
from errbar.errors import InputError, quote
from errbar.io.dialects import durations
from errbar.io.dialects.numbers import is_missing
from errbar.io.dialects.text_column import as_ids

# A column's format is DURATION, or that of its dates as `strptime` spells it.
DURATION, ISO = "duration", "%Y-%m-%d"
_ORDERS = ("Ymd", "dmY", "mdY", "dbY", "dmy", "mdy", "ymd", "dby")
FORMATS = (
    *(mark.join(f"%{part}" for part in order) for order in _ORDERS for mark in "-/."),
    *("%d %B %Y", "%B %d, %Y", DURATION),
)
_CLOCKS = (
    "",
    " %H:%M:%S%.f",
    " %H:%M:%S%.f%#z",
    " %H:%M",
    " %H:%M%#z",
    " %I:%M:%S %p",
    " %I:%M %p",
)
SAMPLE_ROWS = 100


def time_values(batch: Batch, column: Column) -> pl.Series:
    """A column's typed times, or its text with gaps as nulls, or else its numbers."""
    values: Any = batch.adapted(column)
    if isinstance(values, Ragged):
        values.refuse(column, batch.locate)
    values = values.to_numpy() if isinstance(values, Labels) else values
    if is_pandas(values) and values.dtype.name == "category":
        values = adapt(values.astype(object), str(column))
    elif is_pandas(values) and values.dtype.name.startswith("period"):
        values = values.dt.start_time
    if isinstance(values, np.ndarray):
        values, kind = values.reshape(batch.size, -1)[:, 0], values.dtype.kind
        if kind in "biufmM":
            return pl.Series(
                values.astype(f"{kind}8[us]" if kind in "mM" else float), nan_to_null=True
            )
        values = pl.Series(list(map(parse_id, values)), dtype=pl.String)
    if (values := pl.Series(values)).dtype in (pl.String, pl.Categorical, pl.Enum):
        values = values.cast(pl.String)
        values = values.set(is_missing(values) | (values == "NaT"), None)
    return values


def likely_formats(values: pl.Series, formats: Sequence[str]) -> list[str]:
    """The formats that read most of the first values. ISO dates suit any, so take the first."""
    if not len(sample := values.drop_nulls().head(SAMPLE_ROWS)):
        return []
    if _is_compact(formats[0]) and not parsed_seconds(sample, formats[0]).has_nulls():
        return [formats[0]]
    if sample.dtype == pl.String:
        wordy = sample.str.contains(r"\d") & sample.cast(pl.Float64, strict=False).is_null()
        if 2 * wordy.sum() <= len(sample):
            return []
    elif not sample.dtype.is_temporal():
        return []

    def reads(spelling: str) -> bool:
        return 2 * parsed_seconds(sample, spelling).null_count() < len(sample)

    return [formats[0]] if reads(ISO) else list(filter(reads, formats))


def _is_compact(spelling: str) -> bool:
    """Whether a format is all digits, as %Y%m%d is. Numbers are dates only if one is given."""
    return not re.sub("%[YmdHMS]", "", spelling)


def first_stray(values: pl.Series, parsed: pl.Series, batch: Batch) -> str | None:
    """The first value that was not parsed, with its place."""
    rows = (parsed.is_null() & values.is_not_null()).arg_true()
    return f"{quote(str(values[rows[0]]))} at {batch.locate(rows[0])}" if len(rows) else None


def parsed_seconds(values: pl.Series, spelling: str) -> pl.Series:
    """Seconds, which are null where a value is not of this format. Any date may also be ISO's."""
    kinds = (pl.Duration, pl.Time) if spelling == DURATION else (pl.Date, pl.Datetime)
    if _is_compact(spelling) and not values.dtype.is_temporal():
        values = as_ids(values.cast(pl.String))
        digits = len(spelling) + 2 * ("%Y" in spelling)
        values = values.set(values.str.contains(rf"^(\d{{0,{digits - 1}}}|.*\..*)$"), None)
    if values.dtype == pl.String and spelling == DURATION:
        return durations.seconds(values)
    if values.dtype == pl.String:
        micro = _timestamps(values, spelling)
    elif not isinstance(values.dtype, kinds):
        micro = pl.Series(dtype=pl.Int64).extend_constant(None, len(values))
    elif spelling == DURATION:
        micro = values.cast(pl.Duration("us")).to_physical()
    else:
        micro = values.dt.epoch("us")
    return micro / 1e6


def _timestamps(text: pl.Series, spelling: str) -> pl.Series:
    misspelt = InputError(f"cannot use --date-format {quote(spelling)}; write it as in '%d/%m/%Y'")
    if "%y" not in spelling.lower():
        raise misspelt
    text = text.str.replace(r"(\d)T(\d)", "${1} ${2}").str.replace(r" UTC$", "Z")
    micro = pl.Series(dtype=pl.Int64).extend_constant(None, len(text))
    for date in dict.fromkeys([spelling.replace("%dT", "%d "), ISO]):
        # Left to itself, %Y takes 1-2-3 for a day in the year 1.
        dated = text.set(~text.str.contains(r"^[^:]*\d{4}"), None) if "%Y" in date else text
        for clock in _CLOCKS[:1] if "%M" in date else _CLOCKS:
            if micro.null_count() == text.null_count():
                return micro
            try:
                times = dated.str.to_datetime(
                    date + clock, time_unit="us", time_zone="UTC", strict=False
                )
            except pl.exceptions.PolarsError:
                raise misspelt from None
            micro = micro.fill_null(times.to_physical())
    return micro
