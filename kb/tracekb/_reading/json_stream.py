"""Walks a JSON document of any length, with one record or cell of it in memory at a time."""

import codecs
import json
from collections.abc import Iterator
from typing import Any

from tracekb._errors import InputTooLargeError
from tracekb._reading.ledger import size_in_words
from tracekb._text.patterns import regex

# A parsed value takes about 100 bytes, however short it is as text. With one allowed for every so many bytes of the
# limit, memory stays within a few times the limit.
BYTES_PER_ITEM = 16
# Parsing that stops this near the end of what has been read may have met half of a number, a word or an escape.
_LOOKAHEAD = 16

_SPACE = regex(r"[ \t\r\n]*")
# Not strict, so that a tab or a colour code that was pasted into a string is no error.
_DECODER = json.JSONDecoder(strict=False)


class BrokenJsonError(Exception):
    """What comes next is cut off, or is not JSON."""


class JsonStream:
    """`limit` is the size of the largest value that is parsed whole. `parsed` counts the characters of those so far."""

    def __init__(self, chunks: Iterator[bytes], name: str, limit: int) -> None:
        self._texts = codecs.iterdecode(chunks, "utf-8", errors="replace")
        self._name, self._limit = name, limit
        self.parsed = 0
        self._text, self._at = "", 0

    def next_mark(self) -> str:
        """The next character that is no space, or nothing at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        self.next_mark()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or error.pos + _LOOKAHEAD > len(self._text)
                if not (may_go_on and self._read_more()):
                    raise BrokenJsonError from None
            except (ValueError, RecursionError):
                raise BrokenJsonError from None
            else:
                if end + _LOOKAHEAD < len(self._text) or not self._read_more():
                    self.parsed, self._at = self.parsed + end - self._at, end
                    return value

    def items(self) -> Iterator[Any]:
        """The values of the array that comes next."""
        return (self.value() for _ in self._between("[", "]"))

    def keys(self) -> Iterator[object]:
        """The keys of the object that comes next. The caller reads each one's value."""
        for _ in self._between("{", "}"):
            key = self.value()
            self._take(":")
            yield key

    def rest(self) -> Iterator[bytes]:
        yield self._text[self._at :].encode()
        yield from (text.encode() for text in self._texts)

    def _between(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.next_mark() != closing:
            yield
            if self.next_mark() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self.next_mark() != mark:
            raise BrokenJsonError
        self._at += 1

    def _read_more(self) -> bool:
        """Doubles what is waiting, so that a long value is parsed only a few times."""
        parts = [self._text[self._at :]]
        waiting = size = len(parts[0])
        if waiting > self._limit:
            raise InputTooLargeError(
                f"{self._name} is past the limit of {size_in_words(self._limit)} for a JSON record"
            )
        items, most = _items_in(parts[0]), self._limit // BYTES_PER_ITEM
        if items > most:
            raise InputTooLargeError(f"{self._name} is past the limit of {most:,} values in a JSON record")
        for text in self._texts:
            parts.append(text)
            size, items = size + len(text), items + _items_in(text)
            if size >= 2 * waiting or size > self._limit or items > most:
                break
        if len(parts) > 1:
            self._text, self._at = "".join(parts), 0
        return len(parts) > 1


def _items_in(text: str) -> int:
    """At most this many: the marks inside strings count too."""
    return sum(map(text.count, ",[{"))
