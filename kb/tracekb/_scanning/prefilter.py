"""Turns away, on the coarse fold alone, most rows in which an anchor stands and its signature does not."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from rapidfuzz.distance import Indel, Prefix
from rapidfuzz.fuzz import partial_ratio

from tracekb._entries.signature import Signature, allows_fuzzy, parse_pattern
from tracekb._logs.cleanup import without_noise
from tracekb._logs.window import Window
from tracekb._logs.words import Words
from tracekb._matching.conditions import letters_of_term, may_hold
from tracekb._matching.fuzzy import MIN_SHOWN_LETTERS, fixed_words
from tracekb._text.fold import letters_of, squeezed
from tracekb._text.patterns import regex

# A message with a typo, or with a word added or replaced, is still this like its signature.
MIN_LIKENESS = 0.78
# A cut-off message shows at least this share of its letters. Small words count here, so it is below the final bound.
MIN_SHOWN_SHARE = 0.55
# A piece other than the key is sought anywhere nearby, and may be cut off too.
MIN_NEAR_PIECE = 70
# The rows on each side over which a signature's other pieces may be spread.
ROWS = 6
# No terminal wraps a row as long as this.
LONG_ROW = 300

_ESCAPES = ("\\u{:04x}", "\\u{:04X}")
_CONTRACTION = regex(rb"(?:do|does|did|is|are|was|were|has|have|wo)nt")


class Needs(NamedTuple):
    """What must stand near a signature's key, which is its rarest piece, for the signature to have a chance."""

    # The key's own letters and digits.
    key: bytes
    # The other pieces, folded, each with whether a near wording of it is allowed.
    before: tuple[tuple[bytes, bool], ...]
    after: tuple[tuple[bytes, bool], ...]
    # The numbers in its text, such as the 15 of `OMP: Error #15`.
    numbers: tuple[bytes, ...]
    # Whether a near wording of the key is allowed, and the words that it may not change.
    near: bool
    fixed: tuple[bytes, ...]
    # The spellings of its first letters outside ASCII, of which the coarse fold keeps almost nothing.
    foreign: tuple[bytes, ...]


@lru_cache(maxsize=32_768)
def needs_of(text: str) -> Needs:
    pattern = parse_pattern(text)
    pieces = tuple((letters_of(piece), allows_fuzzy(piece)) for piece in pattern.pieces)
    numbers = tuple(re.findall(rb"\d+", " ".join(pattern.pieces).encode()))
    # "cannot" has too many spellings to be sought here.
    fixed = (word for word in fixed_words(pattern.pieces[pattern.key]) if word != "cannot")
    key = pattern.key
    foreign = re.search(r"[^\W\d\x00-\x7f]{2}", pattern.pieces[key].lower())
    words = tuple(map(letters_of, fixed))
    return Needs(
        squeezed(pattern.pieces[key]),
        pieces[:key],
        pieces[key + 1 :],
        numbers,
        pieces[key][1],
        words,
        _spellings(foreign[0]) if foreign else (),
    )


@lru_cache(maxsize=4096)
def words_sought(signature: Signature) -> list[bytes]:
    """The folded texts whose presence near its key decides whether the signature hits."""
    needs = needs_of(signature.text)
    terms = map(letters_of_term, (*signature.with_all, *signature.with_any, *signature.unless))
    return [
        *chain.from_iterable(_halves(piece) for piece, _ in needs.before),
        *(piece for piece, _ in needs.before + needs.after),
        *terms,
    ]


def has_a_chance(words: Words, signature: Signature) -> bool:
    """Whether all that the signature needs stands somewhere in the window, so that its rows are worth a test each."""
    needs = needs_of(signature.text)
    return (
        all(any(half in words for half in _halves(piece)) for piece, _ in needs.before)
        and all(letters_of_term(term) in words for term in signature.with_all)
        and (not signature.with_any or any(letters_of_term(term) in words for term in signature.with_any))
        and (not needs.foreign or any(map(words.window.distinct.__contains__, needs.foreign)))
    )


def _halves(piece: bytes) -> tuple[bytes, bytes]:
    """A typo leaves one of them whole."""
    return piece[: len(piece) // 2], piece[len(piece) // 2 :]


def _spellings(text: str) -> tuple[bytes, ...]:
    """In any case, as UTF-8 and as JSON's escapes."""
    cases = {text, text.title(), text.upper()}
    escapes = ("".join(form.format(ord(letter)) for letter in one) for one in cases for form in _ESCAPES)
    return tuple(one.encode() for one in {*cases, *escapes})


def fit_of(key: bytes, seen: bytes) -> bool | None:
    """Whether the letters are a signature's key exactly (True), nearly (False) or not at all (None)."""
    if seen == key:
        return True
    is_cut_off = Prefix.similarity(key, seen) >= max(MIN_SHOWN_LETTERS, MIN_SHOWN_SHARE * len(key))
    return False if is_cut_off or Indel.normalized_similarity(key, seen) >= MIN_LIKENESS else None


def without_prefixes(before: Sequence[bytes], own: bytes, after: Sequence[bytes]) -> tuple[bytes, int]:
    """Folded rows joined without the letters that they start with alike, and the offset that `own` would have there.

    A prefix on every row would otherwise split a message that was wrapped.
    """
    size = max((Prefix.similarity(own, other) for other in (*before[-1:], *after[:1])), default=0)
    left = b"".join(row[size:] for row in before)
    return left + b"".join(row[size:] for row in (own, *after)), len(left) - size


class Prefilter:
    """The tests for one row."""

    def __init__(self, window: Window, row: int) -> None:
        self._window, self._row = window, row
        self._before, self._after = window.rows_around(row, ROWS)

    def has_the_rest(self, signature: Signature, exact: bool) -> bool:
        """Whether the signature's numbers, other pieces and conditions may be there too."""
        needs = needs_of(signature.text)
        if not exact and not (needs.near and all(map(self._holds, needs.fixed))):
            return False
        # The fold has no digits, so `loss=1.2 INFO` in a long row would say "loss: inf".
        if not needs.near and self._long_row and needs.key not in self._long_row:
            return False
        if needs.numbers or needs.foreign:
            raw = b"".join(self._window.raw[row] for row in (*self._before[-2:], self._row, *self._after[:3]))
            if not all(number in raw for number in needs.numbers):
                return False
            if needs.foreign and not any(map(raw.__contains__, needs.foreign)):
                return False
        # A key that is only near may be cut off, and what follows it with it.
        for piece, near in needs.before + needs.after if exact else needs.before:
            text = self._plain
            if piece in text:
                continue
            if not any(map(text.__contains__, _halves(piece))):
                return False
            if not (partial_ratio(piece, text, score_cutoff=MIN_NEAR_PIECE) if near else piece in self._unprefixed):
                return False
        return may_hold(self._window, self._row, signature)

    def _holds(self, word: bytes) -> bool:
        text = self._unprefixed + self._window.folded([self._row])
        return word in text or (word == b"not" and _CONTRACTION.search(text) is not None)

    @cached_property
    def _long_row(self) -> bytes:
        """Its letters and digits with the next row's, unless it may be wrapped or escaped."""
        rows = b" ".join(self._window.raw[self._row : self._row + 2])
        is_plain = len(self._window.raw[self._row]) > LONG_ROW and b"\\" not in rows and b"&" not in rows
        return squeezed(without_noise(rows)) if is_plain else b""

    @cached_property
    def _plain(self) -> bytes:
        return self._window.folded([*self._before, self._row, *self._after])

    @cached_property
    def _unprefixed(self) -> bytes:
        before, after = ([self._window.folded([row]) for row in rows] for rows in (self._before[-2:], self._after[:2]))
        return without_prefixes(before, self._window.folded([self._row]), after)[0]
