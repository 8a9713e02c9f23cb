"""The bytes of a state file, whatever they mean.

errbar state 1\\n    the format
{...}\\n             one line of JSON, whose "arrays" counts the arrays
...                 the arrays, each as a .npy file would hold it
32 bytes            the SHA-256 of all that went before
"""

import hashlib
import io
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from errbar.arrays import Array
from errbar.errors import InputError
from errbar.files import STATE_MAGIC

FORMAT = 1
_FIRST_LINE = re.compile(STATE_MAGIC + rb"(\d{1,9})\n")
_DIGEST_BYTES = hashlib.sha256().digest_size
_BLOCK_BYTES = 1 << 20


class _Hashing:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.hash = stream, hashlib.sha256()

    def write(self, data: bytes) -> None:
        self.hash.update(data)
        self._stream.write(data)


def seal(stream: BinaryIO, document: Mapping[str, Any], arrays: Sequence[Array]) -> None:
    """Write a document and the arrays that it refers to."""
    out = _Hashing(stream)
    out.write(STATE_MAGIC + f"{FORMAT}\n".encode())
    out.write(json.dumps({**document, "arrays": len(arrays)}).encode() + b"\n")
    for array in arrays:
        np.lib.format.write_array(out, array, allow_pickle=False)
    stream.write(out.hash.digest())


def unseal(stream: BinaryIO, name: str) -> tuple[dict[str, Any], list[Array]]:
    """The inverse of `seal`. Nothing is decoded until the checksum is found right."""
    if not stream.seekable():
        stream = io.BytesIO(stream.read())
    line = stream.readline(32)
    if not (match := _FIRST_LINE.fullmatch(line)):
        raise InputError(
            f"{name} is not an errbar state file, or its start is damaged; pass a file from "
            "`save_state` or Evaluator.save"
        )
    if int(match[1]) > FORMAT:
        raise InputError(
            f"{name} is in state format {int(match[1])}, which is newer than the format {FORMAT} "
            "that this errbar reads; upgrade errbar"
        )
    if not _is_whole(stream):
        raise InputError(
            f"{name} is truncated or altered: its checksum does not match; copy or save it again"
        )
    stream.seek(len(line))
    document = json.loads(stream.readline())
    count = document.pop("arrays")
    return document, [np.lib.format.read_array(stream, allow_pickle=False) for _ in range(count)]


def _is_whole(stream: BinaryIO) -> bool:
    body, found = stream.seek(0, io.SEEK_END) - _DIGEST_BYTES, hashlib.sha256()
    stream.seek(0)
    for start in range(0, body, _BLOCK_BYTES):
        found.update(stream.read(min(_BLOCK_BYTES, body - start)))
    return stream.read() == found.digest()
