"""Tells a line that a terminal broke into rows from lines that are equally wide by chance."""

import re
from collections.abc import Mapping, Sequence

from rapidfuzz.distance import Prefix

from tracekb._logs.cleanup import Part, without_noise
from tracekb._logs.writers import Writer
from tracekb._text.memo import Memo
from tracekb._text.patterns import regex
from tracekb._text.secrets import MASK, mask

# The widths at which terminals wrap, and those so common that a single row of that width may be wrapped.
WRAP_WIDTHS = range(40, 300)
COMMON_WIDTHS = (80, 100, 120)
# No row this near a wrapped one is wider. A single row of a common width is weaker evidence, so more rows must agree.
NEAR_ROWS = 3
NEAR_ROWS_OF_SINGLE = 12
MAX_WRAPPED_ROWS = 128
# The rest of a wrapped line can start like a short prefix, such as "12: ", by chance.
_ACCIDENTAL_PREFIX = 8
# Two rows that start with the same characters, digits aside, were printed by the same statement.
_SAME_START = 8

_ESCAPE = 0x1B

_STARTS_A_LINE = regex(
    r"""\s*(?:
    Traceback[ ]\( | File[ ]" | at[ ][\w.$]+\(                      # a stack
    | (?:[A-Za-z_][\w.]{2,}(?:Error|Exception|Interrupt|Iteration|Exit)|Exception)(?::|$)  # an exception
    | (?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL)\b | [IWEF]\d{4}[ ]\d\d:  # a logger
    | (?:Killed|Aborted|Terminated|Segmentation[ ]fault)\b          # the shell
    | ``` | [╭╰❱] | [ ]{4}\S
    )""",
    re.VERBOSE,
)
# The usual start of a line, which shows before the row is cleaned.
_IN_A_STACK = regex(rb'  File "|    \w')
_ENDS_A_LINE = regex(
    r"""
    (?:it/s|s/it)[^\]]*\]\s*$       # a progress bar
    | ^\W*$ | [╮╯]$ | [=_-]{4}$     # a rule
    | [ ]{2}$                       # padding
    | ,[ ]in[ ]<\w+>$ | call[ ]last\):?$  # a frame or a header
    """,
    re.VERBOSE,
)
_COLUMNS = regex(r"\w {3,}+\S+ {3,}+\S+ {2,}+\S")
_CAPITALISED = regex(r"[A-Z][a-z]+[ :]")
_DIGITS = regex(r"\d+")


class Wraps:
    """Which rows of a window a terminal broke. `cleaned` gives a row's lines, and `writers` a prefix's writer."""

    def __init__(
        self,
        raw: Sequence[bytes],
        outlines: Sequence[bytes],
        cleaned: Mapping[bytes, list[Part]],
        writers: Mapping[str, Writer | None],
    ) -> None:
        self._raw, self._outlines, self._cleaned, self._writers = raw, outlines, cleaned, writers
        self._widths = Memo[int, int](lambda row: _width_of(raw[row]) if 0 <= row < len(raw) else 0)

    def is_wrapped(self, row: int) -> bool:
        """Whether the line goes on in the next row."""
        widths = self._widths
        width = widths[row]
        if width not in WRAP_WIDTHS or not 0 < widths[row + 1] <= width or widths[row - 1] > width:
            return False
        if (row + 1) % MAX_WRAPPED_ROWS == 0 or self._outlines[row] == self._outlines[row + 1]:
            return False
        if _IN_A_STACK.match(self._raw[row + 1]):
            return False
        if not (witnesses := self._witnesses(row, width)):
            return False
        parts, following = self._cleaned[self._raw[row]], self._cleaned[self._raw[row + 1]][0]
        writer, next_writer = self._writers[parts[-1].prefix], self._writers[following.prefix]
        return not (writer and next_writer and writer != next_writer) and _runs_on(parts, following, witnesses)

    def _witnesses(self, row: int, width: int) -> int:
        """How many rows show that a terminal wraps at this row's width."""
        near = self._widths_around(row, NEAR_ROWS)
        if max(near) > width:
            return 0
        if near.count(width) > 1:
            return near.count(width)
        is_common = width in COMMON_WIDTHS or width - len(self._cleaned[self._raw[row]][0].prefix) in COMMON_WIDTHS
        return is_common and max(self._widths_around(row, NEAR_ROWS_OF_SINGLE)) == width

    def _widths_around(self, row: int, reach: int) -> list[int]:
        return list(map(self._widths.__getitem__, range(row - reach, row + reach + 1)))


def _width_of(raw: bytes) -> int:
    is_plain = (raw.isascii() and _ESCAPE not in raw) or len(raw) >= 4 * WRAP_WIDTHS.stop
    return len(raw) if is_plain else len(without_noise(raw))


def _runs_on(row: list[Part], following: Part, witnesses: int) -> bool:
    """Whether `following` reads as the rest of a full row's last line."""
    text = row[-1].text
    if len(following.prefix) > len(row[0].prefix) + _ACCIDENTAL_PREFIX:
        return False
    if _STARTS_A_LINE.match(following.text) or _ENDS_A_LINE.search(text[-80:]):
        return False
    if _COLUMNS.search(text) and _COLUMNS.search(following.text):
        return False
    if witnesses == 1 and _CAPITALISED.match(following.text) and not text.endswith(" "):
        return False
    starts = [_DIGITS.sub("0", start[:40].strip()) for start in (row[0].text, following.text)]
    # Glued to the word before it, a token would no longer be recognised and masked.
    return Prefix.similarity(*starts) < _SAME_START and not mask(following.text).startswith(MASK)
