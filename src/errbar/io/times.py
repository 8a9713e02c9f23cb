"""Labels for the times that Polars or Python would round, or show as bare numbers."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_PERIOD = re.compile(r"[0-9]*([A-Za-z]+)(?:-([A-Z]{3}))?")
_UNITS = {"M": "M", "D": "D", "h": "h", "min": "m", "s": "s", "ms": "ms", "us": "us", "ns": "ns"}
_OLD_NAMES = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_CLOCK = re.compile(r"([0-9]:[0-9]{2}:[0-9]{2})(\.[0-9]{6})?")


def as_labels(values: pl.Series) -> pl.Series:
    """Periods, and times with nanoseconds, as pandas writes them. Other columns are unchanged."""
    dtype = values.dtype
    if isinstance(dtype, pl.Extension) and dtype.ext_name() == "pandas.period":
        frequency = json.loads(dtype.ext_metadata() or "{}").get("freq", "")
        return _spelled(values.ext.storage(), lambda x: list(map(partial(_period, frequency), x)))
    nanoseconds = dtype == pl.Time or getattr(dtype, "time_unit", None) == "ns"
    if nanoseconds and (values.to_physical() % 1000 != 0).any():
        return _spelled(values.to_physical(), partial(_exact, values))
    return values


def _spelled(codes: pl.Series, spell: Callable[[pl.Series], list[str]]) -> pl.Series:
    distinct = codes.drop_nulls().unique()
    return codes.replace_strict(distinct, spell(distinct), default=None, return_dtype=pl.String)


def _exact(values: pl.Series, counts: pl.Series) -> list[str]:
    def spell(time: Any, rest: int) -> str:
        text = str(time.astimezone(zone) if zone else time)
        if not rest:
            return text
        return _CLOCK.sub(lambda x: f"{x[1]}{x[2] or '.000000'}{rest:03}", text, count=1)

    rests, zone = counts % 1000, getattr(values.drop_nulls()[0], "tzinfo", None)
    times = (counts - rests).cast(pl.Datetime("ns", "UTC") if zone else values.dtype)
    return list(map(spell, times.to_list(), rests))


def _period(frequency: str, ordinal: int) -> str:
    """pandas counts periods from 1970."""
    found = _PERIOD.fullmatch(frequency)
    unit = _OLD_NAMES.get(found[1], found[1]) if found else ""
    if unit == "Y":
        return str(1970 + ordinal)
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    if found and unit == "W":
        end = np.datetime64(7 * ordinal + _WEEKDAYS.index(found[2] or "SUN") - 4, "D")
        return f"{end - 6}/{end}"
    if unit not in _UNITS:
        return str(ordinal)
    return str(np.array(ordinal, f"M8[{_UNITS[unit]}]")).replace("T", " ") + ":00" * (unit == "h")
