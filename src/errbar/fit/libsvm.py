"""The LIBSVM format: on each line a label, then index:value for each feature that is not zero."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from errbar.arrays import Array
from errbar.data.memory import MemorySource
from errbar.data.source import Locate, Source
from errbar.errors import InputError, quote
from errbar.io.paths import File
from errbar.io.text import Block, TextFile, opening
from errbar.notes import Note

LIBSVM_TRUTH = "label"
_NUMBER = r"[+-]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?+[0-9]++)?+"
_PAIR = rf"[0-9]{{1,15}}+:{_NUMBER}"
_LINE = re.compile(rf"(?:({_NUMBER})(?:\s++|$))?(qid:\S++\s*+)?((?:{_PAIR}(?:\s++|$))*+)")
_LOOKS_LIKE_A_ROW = re.compile(r"(?:\S++\s++)?(?:qid:\S++\s++)?[0-9]++:[^\s:]++(?:\s|$)")
_SUFFIX = re.compile(r"\.(svm|libsvm|svmlight)(\.\w+)?$", re.IGNORECASE)


class LibsvmSource(MemorySource):
    """LIBSVM files as a table whose one column is the label, which is NaN for a line with none.

    `matrix` has a column for each of `indices`, those that occur.
    """

    def __init__(
        self, labels: Array, matrix: sparse.csr_array, indices: Array, name: str, locate: Locate
    ) -> None:
        super().__init__({LIBSVM_TRUTH: labels}, name, locate=locate)
        self.labels, self.matrix, self.indices = labels, matrix, indices

    @property
    def features(self) -> Source:
        """The features' names, as the columns of a table, for choosing among them."""
        return MemorySource(dict.fromkeys(map(str, self.indices.tolist())), self.name)


def is_libsvm(file: File, encoding: str | None) -> bool:
    """Whether a file's name, or its first line that is more than a label, shows this format."""
    if _SUFFIX.search(file.name):
        return True
    try:
        lines = map(_content, opening(file, encoding).splitlines())
    except InputError:  # Such as a workbook. The table readers know what to say.
        return False
    telling = next((line for line in lines if line and not re.fullmatch(_NUMBER, line)), "")
    return bool(_LOOKS_LIKE_A_ROW.match(telling))


def read_libsvm(files: Sequence[File], encoding: str | None) -> LibsvmSource:
    """Indices are names: they may start at 0 or 1, skip, and come in any order."""
    blocks, notes = [], dict[Note, None]()
    for number, file in enumerate(files):
        text = TextFile(file, encoding)
        blocks += [_parse(block, file.name, number, notes) for block in text.blocks()]
        notes |= text.notes
    if not sum(len(block[0]) for block in blocks):
        raise InputError(f"{files[0].name} has no rows")
    labels, pairs, counts, places = map(np.concatenate, zip(*blocks, strict=True))
    indices, columns = np.unique(pairs[:, 0].astype(np.int64), return_inverse=True)
    starts = np.concatenate([[0], counts.cumsum()])
    matrix = sparse.csr_array((pairs[:, 1].copy(), columns, starts), (len(labels), len(indices)))
    matrix.sum_duplicates()

    def locate(row: int) -> str:
        return f"line {places[row, 1]} of {files[places[row, 0]].name}"

    if (repeats := np.diff(matrix.indptr) < counts).any():
        place = locate(int(repeats.argmax()))
        raise InputError(f"{place} gives one index twice; keep one value for each feature")
    if (huge := np.isinf(labels) | np.isinf(abs(matrix) @ np.full(len(indices), 1e-20))).any():
        place = locate(int(huge.argmax()))
        raise InputError(f"{place} holds a number too large for float64; correct it")
    name = files[0].name + f" and {len(files) - 1:,} more" * (len(files) > 1)
    source = LibsvmSource(labels, matrix, indices, name, locate)
    source.remarks = tuple(notes)
    return source


def _content(line: str) -> str:
    return line.partition("#")[0].strip().strip("\x1a")


def _parse(block: Block, name: str, file: int, notes: dict[Note, None]) -> tuple[Array, ...]:
    labels, pairs, places = [], [], []
    for number, line in enumerate(block.data.decode().split("\n"), block.line):
        if not (line := _content(line)):
            continue
        if not (match := _LINE.fullmatch(line)):
            raise _malformed(line, f"line {number} of {name}")
        if match[2]:
            notes[Note("qid_ignored", "info", f"the qid fields of {name} are not used")] = None
        labels.append(match[1] or "nan")
        pairs.append(match[3])
        places.append((file, number))
    return (
        np.array(labels, np.float64),
        np.array(" ".join(pairs).replace(":", " ").split(), np.float64).reshape(-1, 2),
        np.array([text.count(":") for text in pairs], np.int64),
        np.array(places, np.int64).reshape(-1, 2),
    )


def _malformed(line: str, place: str) -> InputError:
    first, *rest = line.split()
    if ":" not in first and not re.fullmatch(_NUMBER, first):
        remedy = "give each line one label" if "," in first else "start a comment with #"
        return InputError(
            f"{place} starts with {quote(first)}, where a number is the label; {remedy}"
        )
    fields = [first, *rest] if ":" in first else rest[rest[0].startswith("qid:") :]
    odd = next((field for field in fields if not re.fullmatch(_PAIR, field)), line)
    return InputError(
        f"{place} holds {quote(odd)}, where a whole index and a finite value such as 3:0.5 are "
        "expected; correct it"
    )
