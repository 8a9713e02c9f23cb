"""Writing files: whole or not at all, and never over an input."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from errbar.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

# How a state file starts. The number of its format follows.
STATE_MAGIC = b"errbar state "

_TABLE_NAME = re.compile(
    r"^part-|\.(csv|tsv|parquet|pq|arrow|feather|ipc|json|jsonl|ndjson|xlsx|npz)"
    r"(\.(gz|zstd?|bz2|xz))?$",
    re.IGNORECASE,
)


def is_table_name(name: str) -> bool:
    """Whether a file of this name in a folder is taken for a part of the folder's table."""
    return bool(_TABLE_NAME.search(name))


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Fail now if writing here later would fail, or would replace or join one of the inputs."""
    target = Path(os.path.realpath(path))
    for given in inputs:
        # These answer False for text that could never be a path, where pathlib's would raise.
        if os.path.isfile(given) and target.exists() and target.samefile(given):  # noqa: PTH113
            raise InputError(f"{path} is an input, and would be overwritten; choose another name")
        folder = Path(os.path.realpath(given)) if os.path.isdir(given) else None  # noqa: PTH112
        if folder in target.parents and is_table_name(target.name):
            raise InputError(
                f"{path} is inside {given}, which is an input, and would be read as one of its "
                "parts; write it elsewhere"
            )
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder; give a file's name")
    if not target.exists() or target.is_file():
        with _explained(path):
            probe = _beside(target)
            probe.touch(exist_ok=False)
            probe.unlink()


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    target = Path(os.path.realpath(path))
    with _explained(path):
        if target.exists() and not target.is_file():  # A pipe or a device must not be replaced.
            with target.open("wb") as stream:
                yield stream
            return
        draft = _beside(target)
        try:
            with draft.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror or error}; choose another place"
        ) from None
