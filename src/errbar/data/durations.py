"""Lengths of time, as seconds."""

from datetime import timedelta
from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.data.columns import frames, is_missing, is_pandas
from errbar.notes import Note

_SECOND = np.timedelta64(1, "s")


def held_seconds(column: Any) -> Array | None:
    """A column of durations in seconds, with NaN for null. None if it holds anything else."""
    dtype = getattr(column, "dtype", None)
    kind = getattr(dtype, "kind", None)
    if kind == "m" and is_pandas(column):
        seconds = frames().get_pandas().Series(column).dt.total_seconds()
        return seconds.to_numpy(np.float64, na_value=np.nan)
    if kind == "m":  # Months and years have no one length.
        return None if np.datetime_data(column.dtype)[0] in "YM" else np.asarray(column) / _SECOND
    if isinstance(column, list | tuple) or (isinstance(dtype, np.dtype) and kind == "O"):
        return _of_objects(column)
    if kind is None and str(getattr(column, "type", dtype)).lower().startswith("duration"):
        import polars as pl

        return pl.Series(column).dt.total_seconds(fractional=True).to_numpy()
    return None


def seconds_note(what: object) -> Note:
    """The note for a column of durations, in memory or in a file."""
    return Note("durations", "info", f"{what} holds durations, read as seconds")


def _of_objects(values: Any) -> Array | None:
    present = (x for x in (values if getattr(values, "ndim", 1) else ()) if not is_missing(x))
    kinds = timedelta | np.timedelta64
    if not isinstance(next(present, None), kinds) or not all(isinstance(x, kinds) for x in present):
        return None
    return np.array([np.nan if is_missing(x) else np.timedelta64(x) / _SECOND for x in values])
