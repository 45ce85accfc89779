"""Turns a row that holds a JSON record into text. Rows that differ only in their numbers are parsed once.

{"time": "2025-03-09T01:12:00", "event": "step 41", "loss": 0.52}
{"time": "2025-03-09T01:12:01", "event": "step 42", "loss": 0.51}
"""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

from tracekb._logs.cleanup import prefix_of, without_noise
from tracekb._reading.records import Record, may_be_record, record_in, stamp_of
from tracekb._text.patterns import regex

# A longer row holds a traceback or a prompt, and will not come again. The forms kept take a few megabytes at most.
_LONGEST, _MOST_FORMS = 2000, 2000
_NUMBER = regex(rb"(\d+)")
# To learn where a record's numbers go, each is replaced by a mark: its place among the parts of the row, plus this.
_FIRST_MARK = 900_000_000
_MARK = regex(rb"900\d{6}")


class _Blanks(NamedTuple):
    """A text with `%b` for each number, and what picks those numbers from a row's parts."""

    text: bytes
    pick: Callable[[list[bytes]], object]


class _Form(NamedTuple):
    """The first of a row's parts is its prefix and its time, as they start each line of the text."""

    line: _Blanks
    time: _Blanks
    counts_seconds: bool

    def text_of(self, prefix: bytes, parts: list[bytes]) -> bytes:
        time = self.time.text % self.time.pick(parts)
        parts[0] = prefix + stamp_of(float(time) if self.counts_seconds else time.decode()).encode()
        return self.line.text % self.line.pick(parts)


class RecordForms:
    """One log's forms. A form is learned when it comes for the second time, and is None if it cannot be."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self._forms: dict[bytes, _Form | None] = {}

    def text_of(self, prefix: bytes, rest: bytes) -> bytes:
        """`rest` is the row from its first `{"` on."""
        if not may_be_record(rest):
            return prefix + rest
        if len(rest) > _LONGEST:
            return parsed_text_of(prefix + rest)
        parts = _NUMBER.split(rest)
        key = prefix.translate(None, b"0123456789") + b"0".join(parts[::2])
        if form := self._forms.get(key):
            return form.text_of(prefix, parts)
        text = parsed_text_of(prefix + rest)
        if key in self._seen and key not in self._forms:
            form = _form_of(parts)
            # Not every number is only copied: a stream's name is hashed, and `\u00e9` is a letter.
            self._forms[key] = form if form and form.text_of(prefix, parts) == text else None
        elif len(self._seen) == _MOST_FORMS:
            self._seen.clear()
            self._forms.clear()
        self._seen.add(key)
        return text


def parsed_text_of(row: bytes) -> bytes:
    """A record may stand after a launcher's prefix, which each of its lines then gets."""
    prefix, text = ("", row.decode(errors="replace")) if row.startswith(b"{") else (prefix_of(row), without_noise(row))
    record = record_in(text.removeprefix(prefix).strip())
    return record.as_line(prefix) if record else row


def _form_of(parts: list[bytes]) -> _Form | None:
    marked = b"".join(b"%d" % (_FIRST_MARK + at) if at % 2 else part for at, part in enumerate(parts))
    record = None if b"\\u" in marked else record_in(marked.decode(errors="replace").strip())
    if record is None:
        return None
    line = Record(None, record.writer, record.texts).as_line(str(_FIRST_MARK))
    time = str(record.stamp or "").encode(errors="replace")
    if any(int(mark) - _FIRST_MARK >= len(parts) for mark in _MARK.findall(line + b" " + time)):
        return None
    return _Form(_blanks(line), _blanks(time), isinstance(record.stamp, int | float) and time[-1:].isdigit())


def _blanks(text: bytes) -> _Blanks:
    places = [int(mark) - _FIRST_MARK for mark in _MARK.findall(text)]
    return _Blanks(_MARK.sub(b"%b", text.replace(b"%", b"%%")), itemgetter(*places) if places else lambda _: ())
