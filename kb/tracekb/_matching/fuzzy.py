"""Finds a near wording of a piece of a signature: mistyped, slightly reworded or cut off.

RapidFuzz scores the words and the whole. A score alone would take "exit code -6" for "exit code -9", so numbers,
identifiers and negations must hold exactly.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA, Indel
from rapidfuzz.fuzz import partial_ratio_alignment

from tracekb._text.fold import lower
from tracekb._text.patterns import regex

MIN_SCORE = 0.8
# A cut-off message must still show this much of itself.
MIN_SHOWN_LETTERS = 20
MIN_LETTERS_TO_LAST_WORD = 15
MIN_SHOWN_SHARE = 0.6
# Cut at the end of a word, it could be another, shorter message; then it must show more.
MIN_SHOWN_SHARE_AT_WORD_END = 0.8
# One word may be missing or replaced in a message with this many words that carry meaning.
WORDS_PER_LOST_WORD = 6
WORDS_PER_ADDED_WORD = 4
# Below this length one changed letter makes another word: "read", "real".
MIN_TYPO_LETTERS = 5
# In a text longer than this, only the likest stretch is compared word by word.
LONG_TEXT = 700

_WORD = regex(
    r"(?P<cannot>(?:can\s?not|can['’]?t|could\s?n['’o]?t|(?:unable|not able|fail(?:ed|s|ure)?) to)\b)"
    r"|(?P<not>(?:do|does|did|is|are|was|were|has|have|wo)n['’]t\b)"
    r"|(?:(?<![\w-])-)?\d+|\\r\b|[^\W\d_]+",
    re.IGNORECASE,
)
_IDENTIFIER = regex(r"\w*(?:[a-z][A-Z]|[A-Z]{2}|_|\d|\w\.\w)\w*|\b(?:lib(?!rar)|cu[bdfrs]|nv|nccl)\w+|`[^`]+`")
_SMALL_WORDS = frozenset(
    ["a", "an", "the", "is", "are", "was", "were", "be", "been", "has", "have", "had", "its", "your", "this", "any"]
) | {"do", "does", "did", "that"}
_NEGATIONS = frozenset(["no", "not", "cannot", "never", "without", "none", "neither", "nor", "non", "successfully"])
# Without one of these, a message is often what a healthy run prints: "Error loading x", "Loading x".
_FAILURE_WORDS = (
    "error",
    "fail",
    "fatal",
    "invalid",
    "missing",
    "denied",
    "exceed",
    "corrupt",
    "timed",
    "timeout",
    "un",
)
_ENDINGS = regex(r"(?:ation|ing|ion|ed|es|e|s)$")


class FuzzyMatch(NamedTuple):
    start: int
    end: int
    score: float
    cut_off: bool


class _Word(NamedTuple):
    text: str
    start: int
    end: int


class _Wanted(NamedTuple):
    words: tuple[str, ...]
    fixed: tuple[bool, ...]


def fixed_words(piece: str) -> list[str]:
    """The numbers, identifiers and negations that a piece spells out."""
    return [word for word, fixed in zip(*_wanted(piece), strict=True) if fixed]


# Ranks, and runs that were tried again, print the same lines.
@lru_cache(maxsize=256)
def find_fuzzy(piece: str, text: str, start: int, end: int, ends_log: bool) -> FuzzyMatch | None:
    """The best near wording of `piece` in `text[start:end]`."""
    wanted = _wanted(piece)
    if len(wanted.words) < 2:
        return None
    end = min(end, len(text))
    if end - start > LONG_TEXT:
        place = partial_ratio_alignment(lower(piece), lower(text[start:end]))
        assert place
        start, end = max(start, start + place.dest_start - len(piece)), min(end, start + place.dest_end + len(piece))
    words = _words(text, start, end)
    best = None
    # A typo leaves one of a word's first two letters in one of those places.
    openings = set(wanted.words[0][:2] + wanted.words[1][:2])
    for at, word in enumerate(words):
        if openings.isdisjoint(word.text[:2]):
            continue
        for skipped in (0, 1):
            if _same(wanted, skipped, word.text) and not (skipped and _is_needed(wanted, 0)):
                found = _align(wanted, skipped, words, at, text, ends_log)
                if found and (best is None or found.score > best.score):
                    best = found
    return best


@lru_cache(maxsize=4096)
def _wanted(piece: str) -> _Wanted:
    words = _words(piece, 0, len(piece))
    spans = [found.span() for found in _IDENTIFIER.finditer(piece)]
    fixed = (word.text in _NEGATIONS or any(a < word.end and word.start < b for a, b in spans) for word in words)
    return _Wanted(tuple(word.text for word in words), tuple(fixed))


@lru_cache(maxsize=8)
def _words(text: str, start: int, end: int) -> list[_Word]:
    words = (_Word(found.lastgroup or found[0].lower(), *found.span()) for found in _WORD.finditer(text, start, end))
    return [word for word in words if word.text not in _SMALL_WORDS]


def _is_needed(wanted: _Wanted, at: int) -> bool:
    return wanted.fixed[at] or wanted.words[at].startswith(_FAILURE_WORDS)


def _same(wanted: _Wanted, at: int, seen: str) -> bool:
    word = wanted.words[at]
    if word == seen:
        return True
    if wanted.fixed[at] or len(seen) < 3 or len(word) < 3:
        return False
    if word[:2] == seen[:2] and _ENDINGS.sub("", word) == _ENDINGS.sub("", seen):
        return True
    if OSA.distance(word, seen, score_cutoff=1) > 1 or seen in _NEGATIONS:
        return False
    if max(len(word), len(seen)) < MIN_TYPO_LETTERS:
        return word[0] == seen[0] and sorted(word) == sorted(seen)
    # One letter can be a negation too: "async" is not "sync".
    return seen != "a" + word and word != "a" + seen


def _align(wanted: _Wanted, at: int, words: list[_Word], first: int, text: str, ends_log: bool) -> FuzzyMatch | None:
    """Walk both word lists from `wanted.words[at]` and `words[first]`, within the allowance for changes."""
    count = len(wanted.words)
    may_lose = count // WORDS_PER_LOST_WORD - at
    may_add = max(1, count // WORDS_PER_ADDED_WORD)
    if may_lose < 0:
        return None
    seen = first

    def agree(wanted_at: int, seen_at: int) -> bool:
        return wanted_at < count and seen_at < len(words) and _same(wanted, wanted_at, words[seen_at].text)

    while at < count:
        if agree(at, seen):
            at, seen = at + 1, seen + 1
            continue
        if cut := _cut_off(wanted, at, words, first, seen, text, ends_log):
            return cut
        can_add = seen < len(words) and words[seen].text not in _NEGATIONS and not words[seen].text[-1].isdigit()
        # The word before a number says what it counts: "axis 0" is not "size 0".
        before_number = at + 1 < count and wanted.words[at + 1][-1].isdigit()
        can_lose = may_lose > 0 and not _is_needed(wanted, at) and not before_number
        if can_add and may_add and agree(at, seen + 1):
            seen, may_add = seen + 1, may_add - 1
        elif can_lose and agree(at + 1, seen):
            at, may_lose = at + 1, may_lose - 1
        elif can_lose and can_add and agree(at + 1, seen + 1):
            at, seen, may_lose = at + 1, seen + 1, may_lose - 1
        else:
            return None
    score = Indel.normalized_similarity(" ".join(wanted.words), " ".join(word.text for word in words[first:seen]))
    return FuzzyMatch(words[first].start, words[seen - 1].end, min(score, 0.99), False) if score >= MIN_SCORE else None


def _cut_off(
    wanted: _Wanted, at: int, words: list[_Word], first: int, seen: int, text: str, ends_log: bool
) -> FuzzyMatch | None:
    mid_word = seen < len(words) and wanted.words[at].startswith(words[seen].text) and _ends_line(text, words[seen].end)
    last = seen if mid_word else seen - 1
    if any(wanted.fixed[at:]) or not _ends_line(text, words[last].end):
        return None
    shown = sum(len(word.text) for word in words[first : last + 1])
    share = min(1.0, shown / sum(map(len, wanted.words)))
    rest = text[words[last].end :]
    plainly_cut = mid_word or rest.lstrip(" ").startswith(("...", "…")) or (ends_log and not rest.strip())
    least = MIN_LETTERS_TO_LAST_WORD if mid_word and at == len(wanted.words) - 1 else MIN_SHOWN_LETTERS
    if shown < least or share < (MIN_SHOWN_SHARE if plainly_cut else MIN_SHOWN_SHARE_AT_WORD_END):
        return None
    return FuzzyMatch(words[first].start, words[last].end, MIN_SCORE + (0.99 - MIN_SCORE) * share, True)


_LINE_END = regex(r" ?(?:\.\.\.|…)|(?: (?:an?|the|is|are|was|has|be))?[ `\"'*]*(?:\n|$)")


def _ends_line(text: str, offset: int) -> bool:
    return _LINE_END.match(text, offset) is not None
