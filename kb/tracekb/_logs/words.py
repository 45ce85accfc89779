"""Where some folded words stand in a window, found in one pass over its outlines."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, chain

from ahocorasick_rs import BytesAhoCorasick, Implementation

from tracekb._logs.window import Window

# A shorter word is taken to stand everywhere, as it nearly does.
MIN_LETTERS = 3


class Words:
    """`word in words` says whether it stands anywhere, be it across the end of a row."""

    def __init__(self, window: Window, words: Iterable[bytes]) -> None:
        self.window = window
        self._starts: dict[bytes, list[int]] = {word: [] for word in words if len(word) >= MIN_LETTERS}
        self._rows: dict[bytes, list[int]] = {}
        places = list(self._starts.values())
        automaton = BytesAhoCorasick(self._starts, implementation=Implementation.NoncontiguousNFA)
        for word, start, _ in automaton.find_matches_as_indexes(b"".join(window.folds.values()), overlapping=True):
            places[word].append(start)

    def __contains__(self, word: bytes) -> bool:
        return len(word) < MIN_LETTERS or bool(self._starts[word])

    def rows_holding(self, word: bytes) -> list[int]:
        """The rows in which the word starts."""
        if word not in self._rows:
            outlines = {bisect_right(self._ends, start) for start in self._starts.get(word, ())}
            self._rows[word] = sorted(chain.from_iterable(self._rows_by_outline[at] for at in outlines))
        return self._rows[word]

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(map(len, self.window.folds.values())))

    @cached_property
    def _rows_by_outline(self) -> list[list[int]]:
        """In the order of the window's outlines."""
        rows = defaultdict(list)
        for row, outline in enumerate(self.window.outlines):
            rows[outline].append(row)
        return list(rows.values())
