"""Opening a table by its path. A file's format is known by its content, not by its name."""

import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from errbar.data.source import Source
from errbar.errors import InputError
from errbar.files import STATE_MAGIC, PathLike
from errbar.io.numpy_files import open_archive, open_array
from errbar.io.options import ReadOptions, checked
from errbar.io.paths import INSPECT_HEADERS, File, part_files, reading
from errbar.io.text import TextFile, decoded, opening
from errbar.notes import Note

if TYPE_CHECKING:
    from errbar.io.part import Part
    from errbar.io.reader import Partition


_MAGIC = re.compile(
    rb"(?P<parquet>PAR1[\x00-\x1f])|(?P<arrow>ARROW1\0)|(?P<arrow_stream>\xff{4})"
    rb"|(?P<npy>\x93NUMPY)|(?P<zip>PK\x03\x04)|(?P<workbook>\xd0\xcf\x11\xe0)"
    rb"|(?P<pickle>\x80[\x02-\x05])|(?P<state>%b\d+\n)" % STATE_MAGIC
)
_BINARY_SUFFIXES = (".parquet", ".pq", ".arrow", ".feather", ".ipc", ".npy", ".npz", ".xlsx")
_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)
_LINES_NAME = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)
_JSON_START = re.compile(r'\{\s*"[^\n]*"\s*:|\[\s*[{\]]')


def open_table(paths: Sequence[PathLike], given: Mapping[str, Any]) -> Source:
    """One table from a path, a glob, a folder or several parts."""
    files, options = part_files(paths), checked(given)
    formats = [_format(file) for file in files]
    if {"npy", "npz"} & set(formats):
        if len(files) > 1:
            raise InputError("NumPy files are read one at a time; join them, or save Parquet parts")
        return (open_array if formats == ["npy"] else open_archive)(files[0])

    from errbar.io.part import EmptyFileError
    from errbar.io.source import TableSource

    parts: list[tuple[Part, Partition]] = []
    name, bundled = files[0].name if len(files) == 1 else _name(paths), {}
    if set(formats) == {"parquet"}:
        from errbar.io.columnar import bundles

        bundled = bundles(files)
    for file, kind in zip(files, formats, strict=True):
        if bundle := bundled.get(file):
            parts += [(bundle, {})] * (bundle.name == file.name)
            continue
        try:
            parts.append((_open_part(file, kind, options), dict(file.partition)))
        except EmptyFileError:
            # Spark writes an empty file for an empty partition. Any other is a failed export.
            if not Path(file.name).name.startswith("part-"):
                raise
    if not parts:
        raise EmptyFileError(name)
    if not all(part.is_json for part, _ in parts):
        return TableSource(name, parts, options["decimal"], files)
    from errbar.io.logs import harness_columns, is_harness

    if all(is_harness(part) and harness_columns(part.name) for part, _ in parts):
        parts = [(part, {**harness_columns(part.name), **folders}) for part, folders in parts]
    # JSON's own numbers have points, whatever was said of a text file read beside it.
    return TableSource(name, parts, "." if options["decimal"] == "." else None, files)


def open_lazy(frame: Any, name: str) -> Source:
    """A Polars LazyFrame, streamed."""
    from errbar.io.columnar import Scanned
    from errbar.io.source import TableSource

    return TableSource(name, [(Scanned(frame, name), {})])


def _name(paths: Sequence[PathLike]) -> str:
    first = paths[0].name if isinstance(paths[0], File) else os.fspath(paths[0])
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1:,} more"


def _format(file: File) -> str:
    with reading(file.name, OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        with open(file.path, "rb", buffering=0) as stream:  # noqa: PTH123
            found = _MAGIC.match(start := stream.read(16))
        kind = (found and found.lastgroup) or "text"
        if kind == "zip":
            with zipfile.ZipFile(file) as archive:
                members = archive.namelist()
            if any(name.startswith("xl/") or name == "content.xml" for name in members):
                return "workbook"
            if set(INSPECT_HEADERS) & set(members) and members[1:]:
                return "log"
            return "npz" if all(name.endswith(".npy") for name in members) else "text"
    if kind == "state":
        raise InputError(f'{file.name} is a saved state, not a table; read it with "errbar merge"')
    if kind == "pickle":
        raise InputError(
            f"{file.name} is a pickle, and loading one could run code; save it as Parquet or CSV"
        )
    if kind == "text" and start and (suffix := Path(file.name).suffix.lower()) in _BINARY_SUFFIXES:
        raise InputError(
            f"{file.name} does not start as a {suffix} file does; save it again or, if it is "
            "text, rename it"
        )
    return kind


def _open_part(file: File, kind: str, options: ReadOptions) -> "Part":
    if kind == "workbook":
        from errbar.io.workbook import Sheet

        return Sheet(file, options)
    if kind == "log":
        from errbar.io.logs import open_archived_log

        return open_archived_log(file)
    if kind != "text":
        from errbar.io.columnar import Columnar

        return Columnar(file, kind)
    start = opening(file, options["encoding"])
    if _JSON_NAME.search(file.name) or _JSON_START.match(start):
        return _open_json(file, options["encoding"], start)
    from errbar.io.delimited import Delimited

    return Delimited(TextFile(file, options["encoding"]), options)


def _open_json(file: File, encoding: str | None, start: str) -> "Part":
    """JSON of any kind, told apart by how its text starts."""
    from errbar.io.json_files import Document, Lines, load_json

    first, _, rest = start.partition("\n")
    whole_line = first.startswith("{") and first.rstrip().endswith("}")
    if (whole_line and rest.strip()) or (_LINES_NAME.search(file.name) and first[:1] != "["):
        return Lines(TextFile(file, encoding))
    notes: dict[Note, None] = {}
    if not (text := decoded(file, encoding, notes)).strip():
        from errbar.io.part import EmptyFileError

        raise EmptyFileError(file.name)
    match document := load_json(text, file.name, 1):
        case {"version": int(), "eval": {"task": str(), "model": str()}}:
            from errbar.io.logs import InspectLog

            return InspectLog(document, file.name)
    return Document(document, file.name, notes)
