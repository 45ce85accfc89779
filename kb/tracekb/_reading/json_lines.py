"""Replaces each line of a log that is a JSON record by its text. Other lines are untouched, and keep their numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from tracekb._text.patterns import regex

if TYPE_CHECKING:
    from tracekb._reading.record_forms import RecordForms

# A longer line is read as plain text. CloudWatch, the most generous service, takes records of this size.
MAX_RECORD_LINE = 1 << 20

_FROM_BRACE = regex(rb'\{"[^\r\n]*')
_ROW = regex(rb"[^\r\n]*")


def with_records_as_text(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held, is_too_long, forms = b"", False, cache(_new_forms)
    for chunk in chunks:
        data = held + chunk
        start = _row_end(data, 0) if is_too_long else 0
        end = max(start, _row_start(data, 0, len(data)))
        is_too_long = (is_too_long and start == len(data)) or len(data) - end > MAX_RECORD_LINE
        held = b"" if is_too_long else data[end:]
        yield b"".join([data[:start], *_replaced(data[start:end], forms), data[end:] if is_too_long else b""])
    yield b"".join(_replaced(held, forms))


def _replaced(rows: bytes, forms: Callable[[], RecordForms]) -> list[bytes | memoryview]:
    pieces: list[bytes | memoryview] = []
    view = memoryview(rows)
    done = end = 0
    # One byte is found many times faster than two, and most rows have no brace at all.
    while (brace := rows.find(b"{", end)) >= 0 and (found := _FROM_BRACE.search(rows, brace)):
        at, end = found.span()
        start = _row_start(rows, done, at)
        if end - start <= MAX_RECORD_LINE:
            pieces += view[done:start], forms().text_of(rows[start:at], found[0])
            done = end
    return [*pieces, view[done:]]


def _new_forms() -> RecordForms:
    """Most logs have no record, and are spared the import."""
    from tracekb._reading.record_forms import RecordForms

    return RecordForms()


def _row_start(data: bytes, after: int, at: int) -> int:
    line = max(after, data.rfind(b"\n", after, at) + 1)
    return max(line, data.rfind(b"\r", line, at) + 1)


def _row_end(data: bytes, at: int) -> int:
    return _ROW.match(data, at).end()  # type: ignore[union-attr]
