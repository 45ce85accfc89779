"""Finds a signature's text in a passage: its pieces in order, with what its joints allow between them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tracekb._entries.pattern import GAP, KINDS, UNNAMED, Slot
from tracekb._entries.signature import Joint, Pattern, allows_fuzzy, parse_pattern
from tracekb._logs.passage import Passage
from tracekb._matching.fuzzy import find_fuzzy, fixed_words
from tracekb._text.fold import WORD, letters_of, lower, squeezed
from tracekb._text.patterns import regex

# The most characters that a gap or a value may span.
MAX_JOINT = 260
# A piece this long is no accident even where interleaved output has glued something to it.
GLUE_PROOF_LETTERS = 16

_TOKEN = regex(r"(?:(?<![\w-])-)?\d+|\\r\b|[^\W\d_]")
_VALUE = regex(r"""(?:"[^"]*"|(?<!\w)'[^']*'|\([^)]*\)|\[[^\]]*\]|<[^>]*>|\S)+""")
# A signature that is only a class's name, such as MemoryError, must not hit the same words in a sentence.
_CLASS_NAME = regex(r"(?:[A-Z][a-z]+){2,}\W*")
_AROUND_VALUE = " \t\n\"'`“”‘’*,;:=.#"


class Located(NamedTuple):
    """Where a signature stands in a passage. `size` is the number of letters that its pieces spell out."""

    start: int
    end: int
    score: float
    size: int
    values: dict[str, str]


class _Span(NamedTuple):
    start: int
    end: int
    score: float = 1.0
    cut_off: bool = False


class _Piece(NamedTuple):
    text: str
    squeezed: bytes
    size: int
    near: bool
    is_name: bool
    free_start: bool
    free_end: bool


@lru_cache(maxsize=4096)
def _exactly(piece: str) -> re.Pattern[str]:
    """A regular expression for a piece in lower-cased text: any spacing and punctuation between its characters."""
    return re.compile(r"[\W_]*".join(map(_token_pattern, _TOKEN.findall(lower(piece)))))


def locate(text: str, passage: Passage, near: bool, exact_key: bool) -> Iterator[Located]:
    """Each place where the signature's key piece touches the passage's own lines, and the rest fits around it."""
    pattern, pieces = _compile(text)
    key = pieces[pattern.key]
    reach = 2 * len(key.text) + 40
    start, end = max(0, passage.own_start - reach), passage.own_end + reach
    for span in _spans(key, passage, start, end, near and not exact_key):
        is_own = span.start <= passage.own_end and span.end > passage.own_start
        if is_own and (found := _complete(pattern, pieces, span, passage, near)):
            yield found


def _token_pattern(token: str) -> str:
    if token == r"\r":
        return re.escape(token)
    if token[0] == "-":
        return r"[-−]\n?" + _token_pattern(token[1:]).removeprefix(r"(?<![\s:=(]-)")
    return r"(?<![\s:=(]-)" + r"\n?".join(token) if token.isdigit() else token


@lru_cache(maxsize=4096)
def _compile(text: str) -> tuple[Pattern, tuple[_Piece, ...]]:
    pattern = parse_pattern(text)
    pieces = (
        _Piece(
            piece,
            squeezed(lower(piece)),
            len(letters_of(piece)),
            allows_fuzzy(piece),
            _CLASS_NAME.fullmatch(text) is not None,
            pattern.joints[at].glued_right,
            pattern.joints[at + 1].glued_left,
        )
        for at, piece in enumerate(pattern.pieces)
    )
    return pattern, tuple(pieces)


def _spans(piece: _Piece, passage: Passage, start: int, end: int, near: bool) -> Iterator[_Span]:
    """The exact places of a piece or, where it has none, its best near wording."""
    has_exact = False
    # Compiling a piece takes a thousand times longer than this test.
    may_stand = piece.squeezed in passage.squeezed
    for found in _exactly(piece.text).finditer(passage.lowered, start, end) if may_stand else ():
        has_exact = True
        if piece.is_name and " " in found[0]:
            continue
        if (piece.free_start or _is_boundary(piece, passage, found.start(), -1)) and (
            piece.free_end or _is_boundary(piece, passage, found.end(), 1)
        ):
            yield _Span(*found.span())
    if (
        near
        and piece.near
        and not has_exact
        and (close := find_fuzzy(piece.text, passage.text, start, end, passage.ends_log))
    ):
        yield _Span(*close)


def _is_boundary(piece: _Piece, passage: Passage, offset: int, step: int) -> bool:
    """Whether a word ends at `offset`, looking outwards from the piece."""
    text = passage.text
    if offset in (0, len(text)):
        return True
    inside, outside = (text[offset - 1], text[offset]) if step > 0 else (text[offset], text[offset - 1])
    beyond = text[offset + 1 : offset + 2] if step > 0 else text[max(0, offset - 2) : offset - 1]
    if inside == "\\" or (outside == "_" and "_" in (piece.text[-1] if step > 0 else piece.text[0])):
        return True
    if inside.isdigit():
        return not (outside.isalnum() and outside.isascii()) or (outside.isalpha() and passage.is_seam(offset))
    if outside == "_":
        return not beyond.isalnum()
    if not (outside.isalnum() and outside.isascii() and inside.isascii()) or passage.is_seam(offset):
        return True
    if outside.isdigit():
        return step < 0 or piece.size >= GLUE_PROOF_LETTERS
    return piece.size >= GLUE_PROOF_LETTERS and text[offset - 1].islower() and text[offset].isupper()


def _complete(pattern: Pattern, pieces: tuple[_Piece, ...], key: _Span, passage: Passage, near: bool) -> Located | None:
    text, spans = passage.text, [key]
    for at in range(pattern.key - 1, -1, -1):
        edge = spans[0].start
        options = _spans(pieces[at], passage, max(0, edge - MAX_JOINT - 2 * len(pieces[at].text)), edge, near)
        fitting = [span for span in options if _fits(pattern.joints[at + 1], text[span.end : edge])]
        if not fitting:
            return None
        spans.insert(0, fitting[-1])
    for at in range(pattern.key + 1, len(pieces)):
        if spans[-1].cut_off:
            break
        edge = spans[-1].end
        options = _spans(pieces[at], passage, edge, edge + MAX_JOINT + 2 * len(pieces[at].text), near)
        following = next((span for span in options if _fits(pattern.joints[at], text[edge : span.start])), None)
        if following is None:
            return None
        spans.append(following)
    shown, lost = pieces[: len(spans)], pieces[len(spans) :]
    size = sum(piece.size for piece in shown)
    if any(fixed_words(piece.text) for piece in lost) or 4 * sum(piece.size for piece in lost) > size:
        return None
    score = sum(span.score * piece.size for span, piece in zip(spans, shown, strict=True)) / size
    if (read := _read_values(pattern, spans, text)) is None:
        return None
    start, end, values = read
    return Located(start, end, 1.0 if score > 0.9999 else min(0.99, round(score, 2)), size, values)


def _words(text: str) -> list[re.Match[str]]:
    return [word for word in _VALUE.finditer(text) if WORD.search(word[0])]


def _fits(joint: Joint, between: str) -> bool:
    if len(between) > MAX_JOINT:
        return False
    if typed := _typed(joint.slots):
        return typed.fullmatch(between) is not None
    if GAP in joint.slots:
        return True
    # A line end may have split a value in two.
    return len(_words(between)) <= len(joint.slots) + min(1, between.strip().count("\n"))


@lru_cache(maxsize=1024)
def _typed(slots: tuple[Slot, ...], before: str = r"\W*?", after: str = r"\W*") -> re.Pattern[str] | None:
    """What a joint must look like if one of its placeholders has a kind. It has a group for each slot."""
    if not any(slot.kind for slot in slots):
        return None
    groups = (r"((?s:.*?))" if slot == GAP else rf"(?<![\w.])({KINDS[slot.kind or 'word']})" for slot in slots)
    return re.compile(before + r"\W*?".join(groups) + after, re.IGNORECASE)


def _read_values(pattern: Pattern, spans: list[_Span], text: str) -> tuple[int, int, dict[str, str]] | None:
    """The hit's bounds, which take in the values at its ends, and the values by name.

    None if a value at an end is not of its kind. Those between the pieces have been tested already.
    """
    start, end = spans[0].start, spans[-1].end
    values: dict[str, str] = {}
    if slots := pattern.joints[0].slots:
        origin = max(text.rfind("\n", 0, start) + 1, start - MAX_JOINT)
        if typed := _typed(slots, "", r"\W*$"):
            if not (found := typed.search(text[origin:start])):
                return None
            values, start = _groups(slots, found), origin + found.start()
        elif words := _words(text[origin:start])[-len(slots) :]:
            values, start = _named(slots[::-1], words[::-1]), origin + words[0].start()
    for joint, left, right in zip(pattern.joints[1:], spans, spans[1:], strict=False):
        values |= _between(joint.slots, text[left.end : right.start])
    if (slots := pattern.joints[-1].slots) and not spans[-1].cut_off:
        rest = text[end : end + MAX_JOINT].partition("\n")[0]
        if typed := _typed(slots, after="$" if slots[-1].kind == "text" else ""):
            if not (found := typed.match(rest)):
                return None
            values, end = values | _groups(slots, found), end + found.end()
        elif words := _words(rest)[: len(slots)]:
            values, end = values | _named(slots, words), end + words[-1].end()
    return start, end, {name: value for name, value in values.items() if name not in (GAP.name, UNNAMED)}


def _between(slots: tuple[Slot, ...], text: str) -> dict[str, str]:
    if (typed := _typed(slots)) and (found := typed.fullmatch(text)):
        return _groups(slots, found)
    words = _words(text)
    gap = slots.index(GAP) if GAP in slots else len(slots)
    return _named(slots[:gap], words) | _named(slots[:gap:-1], words[::-1])


def _groups(slots: tuple[Slot, ...], found: re.Match[str]) -> dict[str, str]:
    return {slot.name: value.strip(_AROUND_VALUE) for slot, value in zip(slots, found.groups(), strict=True)}


def _named(slots: tuple[Slot, ...], words: list[re.Match[str]]) -> dict[str, str]:
    texts = [word[0] for word in words]
    if len(texts) == 1 < len(slots):
        texts = re.split(r"[/:,=]", texts[0].strip(_AROUND_VALUE), maxsplit=len(slots) - 1)
    return {slot.name: _trimmed(text) for slot, text in zip(slots, texts, strict=False)}


def _trimmed(value: str) -> str:
    value = value.strip(_AROUND_VALUE)
    for opening, closing in ("()", "[]"):
        is_group = value.startswith(opening) and value.endswith(closing)
        if value.count(opening) != value.count(closing) or (is_group and "," not in value):
            value = value.strip(opening + closing + _AROUND_VALUE)
    return value
