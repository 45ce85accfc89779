"""Cuts a log into segments that can be scanned apart, on any number of cores.

A segment is made of rows. A row ends in a line feed, or in a carriage return where the log's line goes on: a progress
bar was redrawn there, or a very long line was cut. Where the cuts fall depends on the bytes alone.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tracekb._text.patterns import regex

# Large enough that a segment's fixed costs are small, and small enough that its rows fit in a few megabytes.
SEGMENT_BYTES = 2 << 20
# Each segment sees this much of its neighbours, which holds a traceback of about 700 frames.
MARGIN_BYTES = 128 << 10
# A longer line is cut into short rows, so that a log that is a single line is read like any other.
MAX_ROW = 16 << 10
CUT_ROW = 1 << 10
# A run is recognised by the rows that the log opens with.
OPENING_ROWS = 3

_BREAK = regex(rb"[\r\n]")
# A terminal on Windows can end a line with two carriage returns.
_WINDOWS_LINE_END = regex(rb"\r\r?\n")


class Segment(NamedTuple):
    """The rows `own`, between the rows `before` and `after` them. Rows count from 0, and lines from 1."""

    before: bytes
    own: bytes
    after: bytes
    first_row: int
    first_line: int
    opening: bytes


def segments_of(chunks: Iterable[bytes], size: int = SEGMENT_BYTES) -> Iterator[Segment]:
    """The segments of a log, at least one. Only the last has nothing `after` it."""
    blocks = map(_as_rows, _blocks(chunks, size))
    before, own, row, line = b"", next(blocks), 0, 1
    opening = b"".join(own[: OPENING_ROWS * MAX_ROW].splitlines(keepends=True)[:OPENING_ROWS])
    for following in blocks:
        yield Segment(before, own, following[: _row_end(following, MARGIN_BYTES)], row, line, opening)
        lines = _count(own, b"\n")
        row, line = row + lines + _count(own, b"\r"), line + lines
        before, own = own[_row_end(own, max(0, len(own) - MARGIN_BYTES)) :], following
    yield Segment(before, own, b"", row, line, opening)


def _count(data: bytes, byte: bytes) -> int:
    """Several times quicker than `count`, which does not skip ahead to the byte."""
    return len(data) - len(data.replace(byte, b""))


def _row_end(data: bytes, limit: int) -> int:
    """Where the last row that ends before `limit` ends."""
    start = max(0, min(limit, len(data)) - MAX_ROW - 1)
    return max(data.rfind(b"\n", start, limit), data.rfind(b"\r", start, limit)) + 1


def _blocks(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """The last block is never tiny, so that the log's end lies in one segment."""
    waiting = bytearray()
    for chunk in chunks:
        waiting += chunk.replace(b"\0", b"")
        while len(waiting) >= size + min(size, MARGIN_BYTES):
            ends = (waiting.rfind(mark, size // 2, size) + 1 for mark in (b"\n", b"\r", b" "))
            end = next(filter(None, ends), size)
            yield memoryview(waiting)[:end].tobytes()
            del waiting[:end]
    yield bytes(waiting)


def _as_rows(block: bytes) -> bytes:
    block = _WINDOWS_LINE_END.sub(b"\n", block) if b"\r" in block else block
    parts, start = [], 0
    while len(block) - start > MAX_ROW:
        end = _row_end(block, start + MAX_ROW)
        if end > start:
            parts.append(block[start:end])
        else:
            found = _BREAK.search(block, start)
            end = found.start() if found else len(block)
            parts.append(b"\r".join(_cut(block[start:end])))
        start = end
    parts += [block[start:], b"" if block.endswith((b"\n", b"\r")) else b"\r"]
    return b"".join(parts)


def _cut(line: bytes) -> Iterator[bytes]:
    """Where it can, it cuts where the line was flattened."""
    start = 0
    while len(line) - start > CUT_ROW:
        places = (line.rfind(mark, start + CUT_ROW // 2, start + CUT_ROW) for mark in (b"\\n", b' File "', b" "))
        end = next((at for at in places if at > 0), start + CUT_ROW)
        yield line[start:end]
        start = end + line.startswith(b" ", end)
    yield line[start:]
