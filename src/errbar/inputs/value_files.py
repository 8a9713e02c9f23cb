"""A file that an option names in place of a column: one value, or one vector, on each line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from errbar.data.source import Column, Places, Reading, Source
from errbar.errors import quote
from errbar.inputs.infer_columns import UsualColumns, plain_name
from errbar.io.dialects.headers import IF_IT_IS_DATA, are_numbers, positions
from errbar.io.dialects.numbers import MISSING
from errbar.io.options import checked
from errbar.io.paths import File
from errbar.io.tables import open_table
from errbar.io.text import opening
from errbar.io.whole_table import read_whole
from errbar.notes import Note

USUAL_NAMES = set(" ".join(UsualColumns.names.values()).split()) - {"true", "y"}
_EXACT = 1 << 53
_FIRST_WORD = re.compile(r'"?([\w-]*)"?[,;\t ]')
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


def open_values(files: Sequence[File], options: Mapping[str, Any]) -> tuple[Source, list[Note]]:
    """A table whose first line is data unless it plainly names the rest, and what was assumed."""
    given = checked(options) | {"named": frozenset([""])}
    if given["decimal"] == "," and not given["separator"]:
        given["separator"] = None if re.search(r"[\t ]", _lines(files[0], given)[0]) else ";"
    table = open_table(files, given | {"header": bool(given["header"])})
    if given["header"] is not None or list(table.columns) != positions(len(table.columns)):
        return table, []
    name, certain = _lone_first(table)
    if name is None or not any(x.holds_text and not x.is_json for x in getattr(table, "parts", ())):
        return table, []
    if certain:
        return open_table(files, given | {"header": True}), [header_note(files[0], name)]
    message = (
        f"the first line of {files[0].name}, {quote(name)}, is unlike the lines below it; if it is "
        "a title, pass `header`"
    )
    return table, [Note("looks_like_header", "warning", message)]


def _lines(file: File, options: Mapping[str, Any]) -> list[str]:
    """The first few lines that hold anything, or else an empty one."""
    return [x for x in opening(file, options["encoding"]).split("\n", 100)[:100] if x] or [""]


def doubts(files: Mapping[str, File], options: Mapping[str, Any]) -> Iterator[Note]:
    """Warn of lines that may not be lists of values, given the file for each option."""
    lines = {option: _lines(file, options)[:50] for option, file in files.items()}
    for one, other in pairwise(files):
        a, b = ([x and x[1] for x in map(_FIRST_WORD.match, lines[k])] for k in (one, other))
        if a[0] == b[0] == "":  # Each starts with a saved index, which is not read.
            if a != b and len(a) == len(b):
                message = (
                    f"the indexes saved in {files[one].name} and {files[other].name} differ, and "
                    "the rows are paired by position; save them in one order"
                )
                yield Note("shifted_index", "warning", message)
        elif a == b and None not in a and len(set(a)) == len(a) > 1 and options["decimal"] != ",":
            message = (
                f"the lines of {files[one].name} and {files[other].name} start alike, as if with "
                "ids, which were read as values; to join them by those, pass the predictions as "
                "the table, with `truth_file` and `id`"
            )
            yield Note("looks_like_ids", "warning", message)
    if not options["decimal"] and all(map(_DECIMAL_COMMA.fullmatch, lines.get("pred", [""]))):
        message = (
            f"each line of {files['pred'].name} was read as two numbers; for one, pass `decimal`"
        )
        yield Note("decimal_mark", "warning", message)


def header_note(file: File, line: str) -> Note:
    """The note for a file of values that was taken to have a header."""
    message = f"the first line of {file.name}, {quote(line)}, was read as a header"
    return Note("header", "info", f"{message}; {IF_IT_IS_DATA}")


def read_values(
    file: File, reading: Reading, options: Mapping[str, Any]
) -> tuple[Any, Places, list[Note]]:
    """A file's column, matrix or named columns; where each row is; and what was assumed."""
    table, notes = open_values([file], options)
    several = len(table.columns) > 1
    reading = "number" if several and reading == "auto" else reading
    columns, locate = read_whole(table, table.columns, reading)
    values, *_ = columns.values()
    if several:
        unnamed = list(columns) == positions(len(columns)) and reading == "number"
        values = np.column_stack(list(columns.values())) if unnamed else columns
    elif reading == "auto" and _is_whole(values):  # As numbers, 007 and 7 would be one.
        (labels,) = read_whole(table, table.columns, "label")[0].values()
        if any(isinstance(x, str) or abs(x or 0) >= _EXACT for x in labels.values):
            values = labels
    return values, locate, [*notes, *table.notes]


def _lone_first(table: Source) -> tuple[str | None, bool]:
    """A first cell that is unlike those below it, if one is, and whether it is surely a name."""
    wanted = [Column(name, "text") for name in table.columns[:50]]
    head = table.head(wanted)
    columns = [[x or "" for x in head.read(column).to_numpy()] for column in wanted]
    if head.size > 1 and (found := _pandas_header(columns)):
        return found
    for first, *rest in columns:
        if not first or first in rest or not rest or are_numbers([first]) or "[" in first:
            continue
        if first.lower() in (*MISSING, "inf", "-inf", "true", "false"):
            continue
        if (
            are_numbers([y for x in rest if x.lower() not in MISSING for y in x.split()])
            or plain_name(first) in USUAL_NAMES
        ):
            return first, True
        if 10 * len(set(rest)) <= len(rest):
            return first, False
    return None, False


def _pandas_header(columns: Sequence[Sequence[str]]) -> tuple[str, bool] | None:
    """pandas numbers the columns of an array, and gives its index no name."""
    line, (corner, *index) = [x[0] for x in columns], columns[0]
    if line[1:] and not corner and index == positions(len(index)):
        return ",".join(line), True
    if line != positions(len(line)):
        return None
    whole = any(cell.lstrip("+-").isdecimal() for column in columns for cell in column[1:])
    return None if whole else (",".join(line), len(line) > 2)


def _is_whole(values: Any) -> bool:
    return (
        isinstance(values, np.ndarray)
        and values.ndim == 1
        and not (np.floor(values) < values).any()
    )
