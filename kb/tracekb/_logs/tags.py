"""Learns from a log's own tracebacks how its lines are tagged, so that a new launcher needs no new pattern.

Python starts a traceback's lines at the left edge, so whatever stands before all of them was put there by someone else:

    <gpu7/w3> Traceback (most recent call last):
    <gpu7/w3>   File "train.py", line 9, in main
"""

import re
from collections.abc import Sequence

from tracekb._logs.cleanup import KNOWN_PREFIXES, prefix_pattern, split_prefix, without_noise
from tracekb._logs.writers import Writer, writer_of
from tracekb._text.patterns import regex

HEADER = b"Traceback (most recent call last)"
# A log has one launcher or two, so its first few kinds of header show them all.
HEADERS_TRIED = 4
MAX_TAG = 80

_CLOCK = regex(r"[\d/-]*[ T]?\d\d?:\d\d:\d\d[.,\d]*")
# What a logger puts before each line of a traceback is no tag: `ERROR 01-02 [core.py:842] `.
_OF_A_LOGGER = regex(r"ERROR|WARN|INFO|DEBUG|CRITICAL|\.py\b|\b[EWIF]\d{4}\b")
_LABELLED_HEADER = regex(rb": Traceback \((?<=\d: Traceback \()")
_LEADING_TIME = regex(r"^\[?\d{4}-\d\d-\d\d[ T][\d:.,]+Z?\]?")
_NUMBERED = regex(rb" *(\d+): ")
_NAMED_RANK = regex(r"(?i)(?<![a-z])(?:r|rk|task|proc|worker|replica|gpu)[ =:#_-]?(\d{1,6})\W*$")


class Tags:
    """The prefixes of one segment's lines. `distinct` has a row of each outline."""

    def __init__(self, distinct: bytes, rows: Sequence[bytes]) -> None:
        has_header = HEADER in distinct
        shapes = _unknown_shapes(distinct) if has_header else []
        self.prefix = prefix_pattern(*shapes) if shapes else KNOWN_PREFIXES
        self._learned = re.compile("|".join(shapes)) if shapes else None
        self._is_numbered = has_header and _LABELLED_HEADER.search(distinct) is not None and _is_numbered(rows)

    def writer_of(self, prefix: str) -> Writer | None:
        if self._is_numbered or not prefix:
            return None
        # Without its time, a prefix is one of a few, whose writers are cached.
        known = writer_of(_LEADING_TIME.sub("", prefix))
        if not (self._learned and (known is None or known.is_shared) and (found := self._learned.search(prefix))):
            return known
        tag = _CLOCK.sub("", found[0]).strip()
        rank = _NAMED_RANK.search(tag)
        return Writer(tag, int(rank[1]) if rank else None, known.host if known else None)


def _unknown_shapes(distinct: bytes) -> list[str]:
    """Patterns for what stands before a header and before a frame alike, and holds a number that is no time."""
    shapes, at = set(), 0
    for _ in range(HEADERS_TRIED):
        if (start := distinct.find(HEADER, at)) < 0:
            break
        at = start + len(HEADER)
        tag = split_prefix(without_noise(distinct[distinct.rfind(b"\n", 0, start) + 1 : start]))[1].strip()
        if len(tag) < MAX_TAG and re.search(r"\d", _CLOCK.sub("", tag)) and not _OF_A_LOGGER.search(tag):
            shape = r"\d+".join(map(re.escape, re.split(r"\d+", tag)))
            if re.search(r"\D", tag) and re.search(f'{shape} {{2,3}}File "', without_noise(distinct[at : at + 20_000])):
                shapes.add(shape)
    return sorted(shapes)


def _is_numbered(rows: Sequence[bytes]) -> bool:
    """Whether the labels count lines, as from `grep -n` or an editor, and not tasks, which print more than once."""
    last = None
    for row in rows:
        if label := _NUMBERED.match(row):
            if last is not None and int(label[1]) <= last:
                return False
            last = int(label[1])
    return last is not None
