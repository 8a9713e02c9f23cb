"""From what a user typed to the files that it stands for."""

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from errbar.errors import InputError, listing, suggestion
from errbar.files import PathLike, is_table_name
from errbar.notes import Note

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_DIGITS = re.compile(r"[0-9]+")
HARNESS_NAME = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[-\d.]+\.jsonl")
# In Inspect's archive. A run that is still going, or was killed, has only the second.
INSPECT_HEADERS = ("header.json", "_journal/start.json")
_SUMMARY = re.compile(r"(results_.*|logs|listing|eval-set)\.json")
_NO_DATA = re.compile(
    r"^(readme|licen[cs]e)|\.(md|rst|html?|pdf|png|jpe?g|svg|py|r|ipynb|sh|ya?ml|toml|crc|errbar)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class File:
    """A file that can be read any number of times, and the columns that its folders add.

    `size` is its length when it was found, and `notes` tell of what lay beside it.
    """

    path: str
    name: str
    partition: tuple[tuple[str, str | None], ...] = ()
    size: int = 0
    notes: tuple[Note, ...] = ()

    def __fspath__(self) -> str:
        return self.path


def part_files(paths: Iterable[PathLike]) -> list[File]:
    """The files that paths, globs and folders stand for, in order. A pipe is copied to disk."""
    files = [file for path in paths for file in _expand(path)]
    seen: dict[str, File] = {}
    real_folder = cache(os.path.realpath)
    for file in files:
        folder, name = os.path.split(file.path)
        linked = os.path.islink(file)  # noqa: PTH114
        real = os.path.realpath(file) if linked else real_folder(folder) + os.sep + name
        if (first := seen.setdefault(real, file)) is not file:
            raise InputError(f"{first.name} is given twice, so its rows would count twice")
    folders = {x.path.rpartition(os.sep)[0]: k for k, x in enumerate(files) if ".parquet" in x.path}
    for folder, k in folders.items():
        files[k] = replace(files[k], notes=(*files[k].notes, *_delta_notes(Path(folder))))
    return files


def _delta_notes(folder: Path) -> Iterator[Note]:
    while "=" in folder.name:
        folder = folder.parent
    if os.path.isdir(folder / "_delta_log"):  # noqa: PTH112
        yield Note("delta_table", "warning", _about_delta(folder.name))


def _about_delta(folder: str) -> str:
    return (
        f"{folder} is a Delta table, whose files include rows since deleted; pass it as "
        "polars.scan_delta(...), or export it to Parquet"
    )


def _expand(given: PathLike) -> list[File]:
    if isinstance(given, File):
        return [given]
    name = os.fspath(given)
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("nothing is piped to standard input; pipe a table in, or name a file")
        return [_spool(sys.stdin.buffer, "standard input")]
    with reading(name, OSError, ValueError):
        for path in map(Path, (name, os.path.expanduser(name))):  # noqa: PTH111
            if name and path.exists():
                return _existing(path, name)
        if not name or not (files := _matching(str(path))):
            raise _not_found(name)
        return files


def _existing(path: Path, name: str) -> list[File]:
    if path.is_file():
        return [File(str(path.absolute()), name, size=path.stat().st_size)]
    if not path.is_dir():
        with path.open("rb") as pipe:
            return [_spool(pipe, name)]
    found, skipped = _files_in(path)
    # Harnesses keep summaries, in JSON, beside their logs. Others use .eval for plain text.
    logs = [file for file in skipped if file.suffix == ".eval" and zipfile.is_zipfile(file)]
    logs += [file for file in found if HARNESS_NAME.match(file.name)]
    if logs and all(file.suffix == ".json" for file in set(found) - set(logs)):
        unread = set(found + skipped) - set(logs)
        found, skipped = logs, [file for file in unread if not _SUMMARY.fullmatch(file.name)]
    if not found:
        raise InputError(f"the folder {name} holds no table, such as a .parquet or .csv file")
    if len(suffixes := sorted({file.suffix.lower() for file in found})) > 1:
        raise InputError(
            f"the folder {name} holds files of several kinds ({listing(suffixes)}), which may not "
            f"be parts of one table; name those that are, as in '{path / '*'}{suffixes[-1]}'"
        )
    return _noting(skipped, name, _partitioned(map(str, found), path))


def _matching(pattern: str) -> list[File]:
    root = Path(re.split(r"[^/\\]*[*?\[]", pattern)[0])
    asked_hidden = any(map(_is_hidden, Path(pattern).parts[len(root.parts) :]))
    found, skipped = set[str](), list[Path]()
    # A pattern may match many thousands of files, so each folder's path is taken apart once.
    folder_of = cache(lambda folder: Path(folder or "."))
    hidden = cache(lambda folder: any(map(_is_hidden, folder_of(folder).parts[len(root.parts) :])))
    for match in glob.glob(pattern, recursive=True):  # noqa: PTH207
        folder, name = os.path.split(match)
        if not asked_hidden and hidden(folder):
            continue
        if not asked_hidden and _is_hidden(name):
            skipped += [Path(match)] * _may_be_data(name)
        elif os.path.isdir(match):  # noqa: PTH112
            tables, others = _files_in(Path(match))
            found.update(map(str, tables))
            skipped += others
        else:
            found.add(str(folder_of(folder) / name))
    return _noting(
        (x for x in set(skipped) if str(x) not in found), pattern, _partitioned(found, root)
    )


def _noting(skipped: Iterable[Path], given: str, files: Sequence[File]) -> list[File]:
    """The files, of which the first warns of others that may hold rows too."""
    names = sorted(str(path) for path in skipped if path.is_file() and path.stat().st_size)
    message = f"skipped {listing(names)}, which {given} does not stand for; to read them, list them"
    notes = (Note("skipped_files", "warning", message),) if names else ()
    return [*(replace(first, notes=notes) for first in files[:1]), *files[1:]]


def _may_be_data(name: str) -> bool:
    if _is_hidden(name):
        return name.startswith("_") and is_table_name(name) and not name.endswith(".json")
    return not _NO_DATA.search(name)


def _is_hidden(name: str) -> bool:
    """Spark's markers and checksums, and Excel's locks, lie beside the data."""
    return name.startswith((".", "_", "~$")) and "=" not in name


def _files_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files whose names are those of tables, and the others that may hold rows."""

    def refuse(error: OSError) -> None:
        raise unreadable(str(error.filename), error)

    found, skipped = [], []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if "_delta_log" in folders:
            raise InputError(_about_delta(parent))
        folders[:] = [name for name in folders if not _is_hidden(name)]
        for name in names:
            if is_table_name(name) and not _is_hidden(name):
                found.append(Path(parent, name))
            elif _may_be_data(name):
                skipped.append(Path(parent, name))
    return found, skipped


def _partitioned(paths: Iterable[str], root: Path) -> list[File]:
    def numerically(path: str) -> tuple[str, str]:
        return _DIGITS.sub(lambda run: run[0].zfill(20), path), path

    @cache
    def partition(folder: str) -> tuple[tuple[str, str | None], ...]:
        pairs = (x.split("=", 1) for x in Path(folder).parts[len(root.parts) :] if "=" in x)
        return tuple((unquote(k), None if v == _HIVE_NULL else unquote(v)) for k, v in pairs)

    here = "" if root.is_absolute() else os.path.join(Path.cwd(), "")  # noqa: PTH118
    return [
        File(here + path, path, partition(path.rpartition(os.sep)[0]), os.stat(path).st_size)  # noqa: PTH116
        for path in sorted(paths, key=numerically)
    ]


def _spool(stream: IO[bytes], name: str) -> File:
    descriptor, path = tempfile.mkstemp(prefix="errbar-")
    file = File(path, name)
    weakref.finalize(file, Path(path).unlink, missing_ok=True)
    try:
        with os.fdopen(descriptor, "wb") as copy:
            shutil.copyfileobj(stream, copy, 1 << 20)
    except OSError as error:
        raise InputError(
            f"cannot keep a copy of {name} in {Path(path).parent}: {error.strerror}; set TMPDIR "
            "to a folder with room"
        ) from None
    return file


def _not_found(name: str) -> InputError:
    if "://" in name:
        return InputError(f"cannot read {name}: only local files are read; download it first")
    if re.search(r"[*?\[]", name):
        return InputError(f"no file matches {name}")
    folder = Path(name).parent
    beside = [path.name for path in folder.iterdir()] if folder.is_dir() else []
    return InputError(f"there is no file {name}{suggestion(Path(name).name, beside[:5000])}")


def unreadable(name: str, error: BaseException) -> InputError:
    """The error for a file that the system, or a decoder, could not read."""
    if reason := getattr(error, "strerror", None):
        return InputError(f"cannot read {name}: {reason}")
    reason = str(error).strip().partition("\n")[0][:200]
    return InputError(f"{name} is cut short or damaged ({reason}); save or copy it again")


@contextmanager
def reading(name: str, *faults: type[BaseException]) -> Iterator[None]:
    """Raise these faults as those of a file that is `unreadable`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except faults as error:
        raise unreadable(name, error) from None


def one_file(path: PathLike) -> File:
    """The file that a path stands for."""
    file, *others = part_files([path])
    if others:
        raise InputError(f"{path} stands for several files, where one is expected")
    return file
