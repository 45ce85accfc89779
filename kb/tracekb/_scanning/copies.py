"""Groups the rows that the survey found into copies: rows in which a close look would find the same.

Each group is read once, at its first row. Two rows are copies only if all that a match can depend on is alike: their
outline, the numbers that a signature names, their traceback, their neighbours, and the words of conditions near them.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, compress

from tracekb._lines.exit_status import statuses
from tracekb._lines.kinds import ERROR_WORD, FRAME_WORD, STATUS_WORD
from tracekb._logs.window import REACH_ROWS
from tracekb._logs.words import Words
from tracekb._logs.writers import Writer
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.prefilter import needs_of, words_sought
from tracekb._scanning.survey import Candidate
from tracekb._text.patterns import regex

# Reading this many rows of an outline costs less than comparing them.
FEW_ROWS = 2
# An exception and its message stand among the first few of these rows after their stack.
ROWS_OF_A_MESSAGE = 8

_ONLY_A_FRAME = Candidate(FRAME_WORD)
# A number that follows a word for an ending. A step's or a rank's number does not set a row apart.
_STATUS_CODE = regex(rb"(?:[oO][dD][eE]|tatus|TATUS|alue|ignal|SIG|xit|zero|rror|rc=|with)\D{0,30}?(-?\d\w{0,10})")


class Copies:
    """`stacks` has the last frame of each stack, with a hash of that stack and of its writer's two next to it."""

    def __init__(self, anchors: Anchors, words: Words, candidates: Mapping[bytes, Candidate]) -> None:
        self._anchors, self._words, self._window, self._candidates = anchors, words, words.window, candidates
        self.stacks: dict[int, int] = {}
        self._distinct: dict[int, tuple[int, int]] = {}
        for stacks in self._stacks_by_writer():
            # The stacks next to one may be of its chain, which decides what became of its exception.
            hashes = [0, *(hash(tuple(frames)) for _, frames in stacks), 0]
            for at, (rows, _) in enumerate(stacks):
                key = self.stacks[rows[-1]] = hash(tuple(hashes[at : at + 3]))
                self._distinct[key] = min(self._distinct.get(key, (rows[0], rows[-1])), (rows[0], rows[-1]))

    def distinct_stacks(self) -> list[tuple[int, int]]:
        """The first row and the last frame of the first of each set of like stacks."""
        return sorted(self._distinct.values())

    def groups(self, rows: range) -> list[list[int]]:
        by_outline: dict[bytes, list[int]] = defaultdict(list)
        for row in (found := self._found(rows)):
            by_outline[self._window.outlines[row]].append(row)
        in_stack, groups = self._places_after_stacks(found), []
        for outline, own in by_outline.items():
            candidate = self._candidates[outline]
            own = list(filter(self.stacks.__contains__, own)) if candidate == _ONLY_A_FRAME else own
            if len(own) <= FEW_ROWS:
                groups += [[row] for row in own]
                continue
            for alike in self._by_numbers(candidate, own):
                groups += _split(alike, map(in_stack.get, alike), *self._surroundings(outline, alike, in_stack))
        return sorted(groups)

    def _places_after_stacks(self, found: list[int]) -> dict[int, tuple[int, int]]:
        """For the last frame of a stack and its writer's next few rows: that stack, and the distance from it."""
        places: dict[int, tuple[int, int]] = {}
        latest: dict[Writer | None, tuple[int, int]] = {}
        for row in found if self.stacks else ():
            if row in self.stacks:
                places[row] = latest[self._window.writer(row)] = self.stacks[row], 0
            elif latest and (place := latest.pop(writer := self._window.writer(row), None)):
                places[row] = place[0], place[1] + 1
                latest |= {writer: places[row]} if place[1] < ROWS_OF_A_MESSAGE else {}
        return places

    def _by_numbers(self, candidate: Candidate, rows: list[int]) -> Iterator[list[int]]:
        """Without the rows whose numbers rule out all that they might show, such as `exited with code 0`."""
        window = self._window
        needed = [needs_of(self._anchors.rules[number].signature.text).numbers for number in candidate.rules]
        numbers = frozenset(chain.from_iterable(needed))
        patterns = [_STATUS_CODE] * bool(candidate.kinds & STATUS_WORD) + ([_pattern_for(numbers)] if numbers else [])
        texts = list(map(window.raw.__getitem__, rows))
        for alike in _split(rows, *(map(frozenset, map(pattern.findall, texts)) for pattern in patterns)):
            lines = window.lines_at(alike[0])
            text = "\n".join(line.text for line in lines).lower()
            has_failed = candidate.kinds & STATUS_WORD and any(one.code or one.signal for one in statuses(text))
            has_numbers = any(all(number.decode() in text for number in own) for own in needed)
            if has_failed or has_numbers or candidate.kinds & ~STATUS_WORD:
                yield alike

    def _surroundings(self, outline: bytes, rows: list[int], in_stack: Container[int]) -> Iterator[Iterable[Hashable]]:
        """For each row: its neighbours where they matter, and how near the words are that its signatures look for."""
        window, candidate = self._window, self._candidates[outline]
        # In a stack, a tagged row's neighbours are other writers'.
        if not (window.writer(rows[0]) and rows[0] in in_stack):
            for step in (-2, -1, 1):
                near = [window.outlines[(row + step) % len(window.outlines)] for row in rows]
                yield map({one: one for one in set(near) if self._matters(one, outline)}.get, near)
        signatures = [self._anchors.rules[number].signature for number in candidate.rules]
        for word in {word for signature in signatures for word in words_sought(signature)}:
            if word not in window.folds[outline] and (holders := self._words.rows_holding(word)):
                yield [_nearness(holders, row) for row in rows]

    def _matters(self, neighbour: bytes, outline: bytes) -> bool:
        """Whether one row may introduce the other, explain it, or make it a part of a warning or of a stack."""
        if outline.endswith(b":") or neighbour.endswith(b":") or b"arning" in neighbour:
            return True
        other = self._candidates.get(neighbour)
        is_error = self._candidates[outline].kinds & ERROR_WORD
        return other is not None and bool(other.kinds & (ERROR_WORD | FRAME_WORD) or (is_error and other.rules))

    def _found(self, rows: range) -> list[int]:
        return list(compress(rows, map(self._candidates.__contains__, self._window.outlines[rows.start : rows.stop])))

    def _stacks_by_writer(self) -> Iterable[list[tuple[list[int], list[bytes]]]]:
        """Each stack as its rows, and the outline of the row before it with its frames."""
        window = self._window
        stacks: dict[Writer | None, list[tuple[list[int], list[bytes]]]] = defaultdict(list)
        unfinished: dict[Writer | None, tuple[list[int], list[bytes]]] = {}
        kinds = {outline: one.kinds for outline, one in self._candidates.items()}
        has_frames = any(kind & FRAME_WORD for kind in kinds.values())
        for row in self._found(range(window.start, window.end)) if has_frames else ():
            outline = window.outlines[row]
            if kinds[outline] & FRAME_WORD:
                if (writer := window.writer(row)) not in unfinished or b"Traceback" in outline:
                    before = next(iter(window.rows_from(row, -1, writer)), row)
                    unfinished[writer] = [], [window.outlines[before]]
                    stacks[writer].append(unfinished[writer])
                _, is_file, frame = window.raw[row].rpartition(b"File ")
                unfinished[writer][0].append(row)
                unfinished[writer][1].append(frame if is_file else outline)
            elif unfinished and kinds[outline] & ERROR_WORD:
                unfinished.pop(window.writer(row), None)
        return stacks.values()


def _split(rows: list[int], *keys: Iterable[Hashable]) -> Iterable[list[int]]:
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for row, key in zip(rows, zip(*keys, strict=True), strict=False):
        alike[key].append(row)
    return alike.values() or [rows]


def _nearness(rows: list[int], row: int) -> int:
    """The distance to the nearest of the rows, in powers of two."""
    at = bisect_left(rows, row)
    return min(REACH_ROWS, *[abs(other - row) for other in rows[max(0, at - 1) : at + 1]]).bit_length()


@lru_cache(maxsize=1024)
def _pattern_for(numbers: frozenset[bytes]) -> re.Pattern[bytes]:
    """Finds these numbers where they are no part of a longer one, or of a time."""
    patterns = (rb"%s(?<!\d%s)(?<!\d\d:%s)(?!\d|:\d\d:)" % (n, n, n) for n in sorted(numbers))
    return re.compile(b"|".join(patterns))
