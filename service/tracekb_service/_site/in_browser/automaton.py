"""Stands in for `ahocorasick_rs`, which is compiled. It has only what the scan calls."""

from collections.abc import Iterable, Iterator
from enum import Enum

# A pattern's number, its start and its end.
Found = tuple[int, int, int]
# `bytes.find` passes a byte about a hundred times as fast as a loop in Python does.
FEW_PATTERNS = 100


class Implementation(Enum):
    ContiguousNFA = "contiguous"
    NoncontiguousNFA = "noncontiguous"


class BytesAhoCorasick:
    def __init__(self, patterns: Iterable[bytes], implementation: Implementation | None = None) -> None:
        self._numbers = {pattern: number for number, pattern in enumerate(patterns)}
        self._head = min(map(len, self._numbers), default=1)
        self._lengths: dict[bytes, set[int]] = {}
        for pattern in self._numbers:
            self._lengths.setdefault(pattern[: self._head], set()).add(len(pattern))

    def find_matches_as_indexes(self, haystack: bytes, overlapping: bool = False) -> list[Found]:
        """In the compiled library's order: by end, then the longest first."""
        found = self._each_pattern(haystack) if len(self._numbers) <= FEW_PATTERNS else self._each_place(haystack)
        kept: list[Found] = []
        for match in sorted(found, key=lambda match: (match[2], match[1])):
            if overlapping or not kept or match[1] >= kept[-1][2]:
                kept.append(match)
        return kept

    def _each_pattern(self, haystack: bytes) -> Iterator[Found]:
        for pattern, number in self._numbers.items():
            start = -1
            while (start := haystack.find(pattern, start + 1)) >= 0:
                yield number, start, start + len(pattern)

    def _each_place(self, haystack: bytes) -> list[Found]:
        """Looks each position up by its first few bytes, which in plain Python is faster than an automaton."""
        numbers, lengths, head, size = self._numbers, self._lengths, self._head, len(haystack)
        return [
            (numbers[text], start, start + length)
            for start in range(size)
            for length in lengths.get(haystack[start : start + head], ())
            if start + length <= size and (text := haystack[start : start + length]) in numbers
        ]
