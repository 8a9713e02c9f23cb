"""Dask and Spark data frames, and files that a scheduler's workers read, as sources."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from errbar.data.columns import frames
from errbar.data.memory import MemorySource
from errbar.data.source import Column, Source
from errbar.distributed.on_dask import DaskPartitions, connected
from errbar.distributed.partitions import Partitions
from errbar.distributed.source import DistributedSource, open_piece
from errbar.errors import InputError, quote
from errbar.inputs.request import require_edges
from errbar.inputs.tables import is_paths
from errbar.io.options import checked
from errbar.io.paths import part_files
from errbar.io.tables import open_table
from errbar.options import Options


@contextmanager
def on_workers(
    data: Any, options: Options, paired: bool, scheduler: str | None
) -> Iterator[Source | None]:
    """The source of some data if that is distributed, and otherwise None."""
    several = isinstance(data, Mapping | list | tuple)
    each = [*data.values()] if isinstance(data, Mapping) else data[:100] if several else [data]
    has_frames = any(map(_library, each))
    if scheduler is None and not has_frames:
        yield None
        return
    require_edges(options, "a cluster")
    for option in ("truth_file", "qrels"):
        if options.get(option) is not None:
            raise InputError(f"`{option}` is not supported on a cluster; join it to the data first")
    if several and (paired or has_frames):
        raise InputError(
            "several tables are not supported on a cluster; join them into one, with a column for "
            "each model"
        )
    opener = partial(open_piece, checked(options))
    if scheduler is None:
        names = MemorySource(dict.fromkeys(map(str, data.columns)), f"a {_library(data)} table")
        yield DistributedSource(names, partial(_of_frame, data), opener)
        return
    if not is_paths(each) or "-" in each:
        raise InputError("`scheduler` needs files that its workers can read; pass a path or a glob")
    header = open_table(each, options)
    with connected(scheduler) as client:
        files = DaskPartitions.of_files(part_files(each), client)
        yield DistributedSource(header, partial(files.regrouped, opener), opener)


def _library(data: Any) -> str | None:
    if data is None or isinstance(data, str | os.PathLike | np.ndarray):
        return None
    if hasattr(type(data), "to_spark"):
        raise InputError("pandas-on-Spark is not supported; pass the frame's .to_spark()")
    if frames().is_pyspark_dataframe(data) or frames().is_pyspark_connect_dataframe(data):
        return "Spark"
    return "Dask" if frames().is_dask_dataframe(data) else None


def _of_frame(frame: Any, wanted: Sequence[Column], key: Column | None) -> Partitions:
    names = {column.name for column in wanted}
    columns = [str(name) for name in frame.columns if str(name) in names]
    if len(set(columns)) < len(columns):
        twice = next(name for name in columns if columns.count(name) > 1)
        raise InputError(f"several columns are named {quote(twice)}; rename all but one")
    if _library(frame) == "Dask":
        return DaskPartitions.of_frame(frame, columns, key.name if key else None)
    try:
        from errbar.distributed.on_spark import SparkPartitions
    except ImportError:
        raise InputError("reading Spark needs pyarrow; install it with errbar[spark]") from None
    return SparkPartitions.of_frame(frame, columns, key.name if key else None)
