"""Bytes that come in chunks: looking ahead in them, decompressing them and decoding them."""

import codecs
import io
import re
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import chain
from typing import IO, Any

from tracekb._reading.ledger import Ledger, UnreadableError

# Small enough that a chunk and its folds stay in the processor's cache.
CHUNK_BYTES = 1 << 18

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# The name, the first bytes, and the module that reads it.
_COMPRESSIONS = (
    ("gzip", rb"\x1f\x8b", "gzip"),
    ("xz", rb"\xfd7zXZ\x00", "lzma"),
    ("lzma", rb"\x5d\x00\x00", "lzma"),
    # pzstd starts with a frame to skip.
    ("zstd", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _ZSTD),
    ("bzip2", rb"BZh[1-9]1AY", "bz2"),
)
# UTF-32 comes first, since its little-endian mark starts with UTF-16's.
_MARKED_ENCODINGS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)
# No encoding of text uses these bytes, and one in ten of compressed or encrypted data is one of them.
_CONTROL = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])
_BYTES_PER_CONTROL, _FEWEST_CONTROLS = 25, 3
# A line of plain ASCII. It stands by chance neither in such data nor in UTF-16.
_PLAIN_LINE = rb"[ -~]{16}(?:\r?\n|[ -~]{24})"


class ChunkReader(io.RawIOBase):
    """Chunks as a file that cannot seek, for the libraries that want a file."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._left = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size


def chunks_of(file: IO[bytes], name: str) -> Iterator[bytes]:
    try:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")
    except OSError as error:
        raise UnreadableError(name, f"cannot be read: {error.strerror or error}") from None


def peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first `CHUNK_BYTES`, and all the chunks again."""
    head = bytearray()
    for chunk in chunks:
        head += chunk
        if len(head) >= CHUNK_BYTES:
            break
    taken = bytes(head)
    return taken[:CHUNK_BYTES], chain([taken], chunks)


def decompressed(head: bytes, chunks: Iterator[bytes], name: str, ledger: Ledger) -> Iterator[bytes] | None:
    """None if it is not compressed."""
    for kind, magic, module in _COMPRESSIONS:
        if re.match(magic, head):
            return _decompressed(kind, module, chunks, name, ledger)
    return None


def _decompressed(kind: str, module: str, chunks: Iterator[bytes], name: str, ledger: Ledger) -> Iterator[bytes]:
    import zlib

    try:
        library = import_module(module)
    except ImportError:
        raise UnreadableError(name, f"is {kind} data, which this Python cannot unpack") from None
    own_errors = [getattr(library, error) for error in ("LZMAError", "ZstdError") if hasattr(library, error)]
    errors: tuple[type[Exception], ...] = (EOFError, OSError, zlib.error, *own_errors)
    has_data = False
    try:
        with library.open(io.BufferedReader(ChunkReader(chunks))) as file:
            # `read` would drop what it had unpacked when it came to a cut.
            while chunk := file.read1(CHUNK_BYTES):
                has_data = True
                yield chunk
    except errors as error:
        if not (has_data and isinstance(error, EOFError)):
            raise UnreadableError(name, f"is corrupt or cut-off {kind} data: {error}") from None
        ledger.warn(name, "is cut off, and was read as far as it goes")


def as_utf8(head: bytes, chunks: Iterator[bytes], name: str, ledger: Ledger) -> Iterator[bytes]:
    """A byte order mark names the encoding, as in what PowerShell's `>` writes. All else is taken to be UTF-8."""
    for marks, encoding in _MARKED_ENCODINGS:
        if head.startswith(marks):
            chunks = chunks if encoding == "utf-8-sig" else _in_one_encoding(chunks, encoding, name, ledger)
            return (text.encode() for text in codecs.iterdecode(chunks, encoding, errors="replace"))
    if len(head) - len(head.translate(None, _CONTROL)) >= max(_FEWEST_CONTROLS, len(head) / _BYTES_PER_CONTROL):
        if not re.search(_PLAIN_LINE, head):
            raise UnreadableError(name, "is not text: if it is compressed or encrypted, unpack it first")
        ledger.warn(name, "is in part not text, and only its text was read")
    return chunks


def _in_one_encoding(chunks: Iterator[bytes], encoding: str, name: str, ledger: Ledger) -> Iterator[bytes]:
    """Another program may have appended to the file that PowerShell began."""
    for chunk in chunks:
        yield chunk
        if re.search(_PLAIN_LINE, chunk):
            ledger.warn(name, f"starts as {encoding.upper()} text and goes on as something else, which was not read")
            break
    yield from chunks
