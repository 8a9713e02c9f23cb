"""A file's bytes, whatever they were compressed with."""

import bz2
import lzma
import os
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO

from errbar.errors import InputError, listing
from errbar.io.paths import File, reading

_COMPRESSED = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
    rb"|(?P<bz2>BZh[1-9](?:1AY|\x17rE))|(?P<xz>\xfd7zXZ)|(?P<zip>PK\x03\x04)"
)
_NEARBY_BYTES = 1 << 18
_USUAL_RATIO = 3


def decompressed_size(file: File) -> int:
    """A file's length in bytes: a guess, if it is compressed."""
    with Path(file).open("rb") as raw:
        return Path(file).stat().st_size * (_USUAL_RATIO if _COMPRESSED.match(raw.read(8)) else 1)


def decompressed(file: File, size: int) -> Iterator[bytes]:
    """A file's bytes, about `size` at a time. Compression is known by content, not by name."""
    # Each decoder has errors of its own, with no common base.
    with reading(file.name, Exception), Path(file).open("rb") as raw:
        found = _COMPRESSED.match(raw.read(8))
        raw.seek(0)
        if not found:
            yield from _plain(raw, size)
        elif found.lastgroup in ("bz2", "xz"):
            yield from _streams(raw, size, found.lastgroup)
        else:
            with _opened(raw, found.lastgroup, file.name) as stream:
                yield from iter(partial(stream.read, size), b"")
        if os.fstat(raw.fileno()).st_size < file.size:
            raise EOFError("it shrank while it was read")


def _plain(raw: IO[bytes], size: int) -> Iterator[bytes]:
    """Chunks that end with a line if one ends nearby, which spares joining them later."""
    while True:
        start = raw.tell()
        raw.seek(start + size)
        more = len(raw.readline(_NEARBY_BYTES))
        raw.seek(start)
        if not (chunk := raw.read(size + more)):
            return
        yield chunk


def _opened(raw: BinaryIO, kind: str | None, name: str) -> IO[bytes]:
    if kind != "zip":
        from xopen import xopen

        return xopen(raw, "rb", threads=0, format=kind)
    archive = zipfile.ZipFile(raw)
    members = [m for m in archive.namelist() if not m.endswith("/") and "__MACOSX" not in m]
    if len(members) != 1:
        raise InputError(f"{name} is an archive of {listing(members)}; unpack it, and name one")
    return archive.open(members[0])


def _streams(raw: IO[bytes], size: int, kind: str) -> Iterator[bytes]:
    """Python's readers, which xopen uses, stop quietly at padding or at a damaged later stream."""
    data, read = b"", partial(raw.read, size)
    while data := data or read():
        if data := data.lstrip(b"\0\r\n\x1a"):
            stream = bz2.BZ2Decompressor() if kind == "bz2" else lzma.LZMADecompressor()
            while not stream.eof:
                if stream.needs_input and not (data := data or read()):
                    raise EOFError("it ends in the middle of a stream")
                if chunk := stream.decompress(data, size):
                    yield chunk
                data = stream.unused_data
