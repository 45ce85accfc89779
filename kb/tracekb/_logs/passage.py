"""A few cleaned lines as one text, so that a message can be found across their ends."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from tracekb._logs.window import Line, Window
from tracekb._text.fold import lower, squeezed

# A passage reaches this many characters and rows beyond its own row: a wrapped message with a gap fits.
REACH = 320
REACH_ROWS = 8


class Passage:
    """The lines of one row, from `own_start` to `own_end` in `text`, between their neighbours."""

    def __init__(self, window: Window, row: int) -> None:
        own = window.lines_at(row)
        before = _take(window.lines_from(own[0], -1, REACH_ROWS))[::-1]
        after = _take(window.lines_from(own[-1], 1, REACH_ROWS))
        self.lines = [*before, *own, *after]
        self.text = "\n".join(line.text for line in self.lines)
        self.lowered = lower(self.text)
        self.squeezed = squeezed(self.lowered)
        self._starts = [0, *accumulate(len(line.text) + 1 for line in self.lines)]
        self.own_start = self._starts[len(before)]
        self.own_end = self._starts[len(before) + len(own)] - 1
        self.ends_log = not after and window.end in window.ends and window.end - own[-1].last_row <= REACH_ROWS

    def locate(self, offset: int) -> tuple[Line, int]:
        """The line that holds an offset of `text`, and the offset within it."""
        at = bisect_right(self._starts, offset) - 1
        return self.lines[at], offset - self._starts[at]

    def lines_between(self, start: int, end: int) -> list[Line]:
        """The lines after the one that holds `start` and before the one that holds `end`."""
        return self.lines[bisect_right(self._starts, start) : bisect_right(self._starts, end) - 1]

    def is_seam(self, offset: int) -> bool:
        """Whether two rows were joined here, so that a word may have ended."""
        line, inner = self.locate(offset)
        return inner in line.offsets


def _take(lines: Iterator[Line]) -> list[Line]:
    taken, size = [], 0
    for line in lines:
        taken.append(line)
        size += len(line.text)
        if size >= REACH:
            break
    return taken
