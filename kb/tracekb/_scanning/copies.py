"""Groups the rows that the survey found into copies: rows in which a close look would find the same.

Each group is read once, at its first row. Two rows are copies only if all that a match can depend on is alike: their
outline, the numbers that a signature names, their traceback, their neighbours, and the words of conditions near them.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import compress

from tracekb._lines.kinds import ERROR_WORD, FRAME_WORD, STATUS_WORD
from tracekb._logs.window import REACH_ROWS, Window
from tracekb._logs.writers import Writer
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.prefilter import letters_of_term, needs_of
from tracekb._scanning.survey import Candidate

# Reading this many rows of an outline costs less than comparing them.
FEW_ROWS = 2
# An exception and its message stand among the first few of these rows after their stack.
ROWS_OF_A_MESSAGE = 8

# A number that follows a word for an ending. A step's or a rank's number does not set a row apart.
_STATUS_CODE = re.compile(rb"(?:[oO][dD][eE]|tatus|TATUS|alue|ignal|SIG|xit|zero|rror|rc=|with)\D{0,30}?(-?\d\w{0,10})")


class Copies:
    """`stacks` has the last frame of each stack, with a hash of that stack and of its writer's two next to it."""

    def __init__(self, anchors: Anchors, window: Window, candidates: Mapping[bytes, Candidate]) -> None:
        self._anchors, self._window, self._candidates = anchors, window, candidates
        self._holders: dict[bytes, list[int]] = {}
        self.stacks: dict[int, int] = {}
        for stacks in self._stacks_by_writer():
            # The stacks next to one may be of its chain, which decides what became of its exception.
            hashes = [0, *(hash(tuple(frames)) for _, frames in stacks), 0]
            self.stacks |= {last: hash(tuple(hashes[at : at + 3])) for at, (last, _) in enumerate(stacks)}

    def distinct_stacks(self) -> list[int]:
        """The last frame of the first of each set of like stacks."""
        return sorted({stack: row for row, stack in sorted(self.stacks.items(), reverse=True)}.values())

    def groups(self, rows: range) -> list[list[int]]:
        window, found = self._window, list(self._found(rows))
        counts = Counter(map(window.outlines.__getitem__, found))
        comparers = cache(self._comparer)
        groups: dict[Hashable, list[int]] = defaultdict(list)
        latest: dict[Writer | None, tuple[int, int]] = {}
        for row in found:
            outline, writer = window.outlines[row], window.writer(row) if self.stacks else None
            if row in self.stacks:
                latest[writer] = self.stacks[row], 0
            elif self._candidates[outline].is_only_a_frame:
                continue
            elif writer in latest:
                stack, since = latest[writer]
                latest[writer] = (stack, since + 1) if since < ROWS_OF_A_MESSAGE else (0, since)
            groups[row if counts[outline] <= FEW_ROWS else (latest.get(writer), comparers(outline)(row))].append(row)
        return list(groups.values())

    def _found(self, rows: range) -> Iterator[int]:
        return compress(rows, map(self._candidates.__contains__, self._window.outlines[rows.start : rows.stop]))

    def _stacks_by_writer(self) -> Iterable[list[tuple[int, list[bytes]]]]:
        """Each stack as its last row, and the outline of the row before it with its frames."""
        window = self._window
        stacks: dict[Writer | None, list[tuple[int, list[bytes]]]] = defaultdict(list)
        unfinished: set[Writer | None] = set()
        has_frames = any(candidate.kinds & FRAME_WORD for candidate in self._candidates.values())
        for row in self._found(range(window.start, window.end)) if has_frames else ():
            outline, writer = window.outlines[row], window.writer(row)
            if not self._candidates[outline].kinds & FRAME_WORD:
                if self._candidates[outline].kinds & ERROR_WORD:
                    unfinished.discard(writer)
                continue
            if writer not in unfinished or b"Traceback" in outline:
                before = next(iter(window.rows_from(row, -1, writer)), row)
                stacks[writer].append((row, [window.outlines[before]]))
                unfinished.add(writer)
            frames = stacks[writer][-1][1]
            frames.append(window.raw[row].rpartition(b"File ")[2] if b"File" in outline else outline)
            stacks[writer][-1] = row, frames
        return stacks.values()

    def _comparer(self, outline: bytes) -> Callable[[int], Hashable]:
        """Gives, for a row of this outline, all but its traceback that a match can depend on."""
        window, candidate = self._window, self._candidates[outline]
        signatures = [self._anchors.rules[number].signature for number in candidate.rules]
        numbers = frozenset(number for signature in signatures for number in needs_of(signature.text).numbers)
        patterns = [_STATUS_CODE] * bool(candidate.kinds & STATUS_WORD) + ([_pattern_for(numbers)] if numbers else [])
        words = {letters_of_term(word) for one in signatures for word in (*one.with_all, *one.with_any, *one.unless)}
        holders = list(filter(None, (self._rows_holding(word) for word in words if word not in window.folds[outline])))

        def compared(row: int) -> Hashable:
            raw, writer = window.raw[row], window.writer(row)
            near = range(max(0, row - 2), min(len(window.raw), row + 2))
            return (
                outline,
                *[window.outlines[other] for other in near if writer is None or window.writer(other) == writer],
                *[frozenset(pattern.findall(raw)) for pattern in patterns],
                *[_nearness(rows, row) for rows in holders],
            )

        return compared

    def _rows_holding(self, word: bytes) -> list[int]:
        window = self._window
        if word not in self._holders and window.holds(word):
            outlines = {outline for outline, fold in window.folds.items() if word in fold}
            self._holders[word] = list(compress(range(len(window.raw)), map(outlines.__contains__, window.outlines)))
        return self._holders.setdefault(word, [])


def _nearness(rows: list[int], row: int) -> int:
    """The distance to the nearest of the rows, in powers of two."""
    at = bisect_left(rows, row)
    return min(REACH_ROWS, *[abs(other - row) for other in rows[max(0, at - 1) : at + 1]]).bit_length()


@lru_cache(maxsize=1024)
def _pattern_for(numbers: frozenset[bytes]) -> re.Pattern[bytes]:
    """Finds these numbers where they are no part of a longer one, or of a time."""
    patterns = (rb"%s(?<!\d%s)(?<!\d\d:%s)(?!\d|:\d\d:)" % (n, n, n) for n in sorted(numbers))
    return re.compile(b"|".join(patterns))
