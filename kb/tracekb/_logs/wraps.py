"""Tells a line that a terminal broke into rows from lines that are equally wide by chance."""

import re
from collections.abc import Callable

from rapidfuzz.distance import Prefix

from tracekb._logs.cleanup import Part
from tracekb._text.patterns import regex
from tracekb._text.secrets import MASK, mask

# The widths at which terminals wrap, and those so common that a single row of that width may be wrapped.
WRAP_WIDTHS = range(40, 300)
COMMON_WIDTHS = (80, 100, 120)
# No row this near a wrapped one is wider. A single row of a common width is weaker evidence, so more rows must agree.
NEAR_ROWS = 3
NEAR_ROWS_OF_SINGLE = 12
# The rest of a wrapped line can start like a short prefix, such as "12: ", by chance.
_ACCIDENTAL_PREFIX = 8
# Two rows that start with the same characters, digits aside, were printed by the same statement.
_SAME_START = 8

_STARTS_A_LINE = regex(
    r"""\s*(?:
    Traceback[ ]\( | File[ ]" | at[ ][\w.$]+\(                      # a stack
    | (?:[A-Za-z_][\w.]{2,}(?:Error|Exception|Interrupt|Iteration|Exit)|Exception)(?::|$)  # an exception
    | (?:WARNING|ERROR|INFO)\b | [IWEF]\d{4}[ ]\d\d:                # a logger
    | (?:Killed|Aborted|Terminated|Segmentation[ ]fault)\b          # the shell
    | ``` | [╭╰❱] | [ ]{4}\S
    )""",
    re.VERBOSE,
)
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


def fills_width(width_at: Callable[[int], int], prefix_width: Callable[[], int]) -> int:
    """How many rows show that a terminal wraps at this row's width. `width_at` takes a distance from the row."""
    width = width_at(0)
    near = []
    for step in range(-NEAR_ROWS, NEAR_ROWS + 1):
        near.append(width_at(step))
        if near[-1] > width:
            return 0
    if near.count(width) > 1:
        return near.count(width)
    is_common = width in COMMON_WIDTHS or width - prefix_width() in COMMON_WIDTHS
    return is_common and max(map(width_at, range(-NEAR_ROWS_OF_SINGLE, NEAR_ROWS_OF_SINGLE + 1))) == width


def runs_on(row: list[Part], following: Part, witnesses: int) -> bool:
    """Whether `following` reads as the rest of a full row's last line."""
    text = row[-1].text
    if len(following.prefix) > len(row[0].prefix) + _ACCIDENTAL_PREFIX:
        return False
    if _COLUMNS.search(text) and _COLUMNS.search(following.text):
        return False
    if _STARTS_A_LINE.match(following.text) or _ENDS_A_LINE.search(text[-80:]):
        return False
    if witnesses == 1 and _CAPITALISED.match(following.text) and not text.endswith(" "):
        return False
    starts = [_DIGITS.sub("0", start[:40].strip()) for start in (row[0].text, following.text)]
    # Glued to the word before it, a token would no longer be recognised and masked.
    return Prefix.similarity(*starts) < _SAME_START and not mask(following.text).startswith(MASK)
