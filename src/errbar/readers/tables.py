"""Opening a table by its path."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errbar.arrays import Array
from errbar.inputs.memory import MemorySource, table_columns
from errbar.inputs.source import Source


@dataclass(frozen=True)
class FileOptions:
    """Overrides for what is otherwise detected."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None


def open_table(paths: Sequence[str | os.PathLike[str]], options: FileOptions) -> Source:
    """One table from a path, a glob, a folder or several parts."""
    import polars as pl

    names = [os.fspath(path) for path in paths]
    read = pl.read_parquet if names[0].endswith(".parquet") else pl.read_csv
    frame = pl.concat([read(name) for name in names])
    return MemorySource(table_columns(frame) or {}, names[0], from_file=True)


def load_array(path: str | os.PathLike[str]) -> Array:
    """A .npy file, mapped and never unpickled."""
    return np.load(path, mmap_mode="r", allow_pickle=False)
