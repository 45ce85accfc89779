"""The one dialect of pattern: a message's own words, with `{name}` or `{name:kind}` for a value and ` ... ` for a gap.

Conditions and notes are found by `places_of`. A signature has the same syntax, and `_matching` forgives it more.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from tracekb._text.fold import squeezed
from tracekb._text.markup import SIGNATURE_SYNTAX

# What a value of each kind looks like.
KINDS = {
    "word": r"[^\s'\"`‘’“”,;()\[\]]{0,300}[^\s'\"`‘’“”,;()\[\].:?]",
    "number": r"-?\d{1,18}(?:\.\d{1,18})?(?:e[+-]?\d{1,2})?",
    "size": r"\d{1,18}(?:\.\d{1,9})? ?(?:[KMGT]i?B?|bytes)\b",
    "shape": r"[\[(](?:-?\d{1,12}|None|\?)(?:, ?(?:-?\d{1,12}|None|\?)){0,11},?[\])]",
    "text": r"[^\n]{1,300}?",
}
# The name of a value that is not kept. At the end of a word it lets the word go on: `retr{_}` finds "retrying".
UNNAMED = "_"
# The text on the two sides of a gap lies at most this far apart.
GAP_CHARACTERS = 600
# Bounds the work on a text that repeats a pattern's start without end.
MAX_TRIES = 20

_QUOTES = "'\"`‘’“”"
# Words also end inside a name: "Broken|Pipe|Error", "OS|Error", "cudnn|64".
_WORD_EDGE = r"(?-i:(?<![A-Za-z])|(?![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]))"
_NUMBER_EDGE = r"(?:(?<!\d)|(?!\d))"
# A space between a word and a mark: `directory: nvcc` finds "directory: 'nvcc'".
_BESIDE_MARK = r"\s*+[\W_]{0,4}"
_TOKEN = re.compile(r"(?P<space>\s*)(?:(?P<number>\d+)|(?P<letter>[^\W\d_])|(?P<mark>\S))")


class Slot(NamedTuple):
    """A placeholder, or the gap. One without a `kind` takes a word."""

    name: str
    kind: str | None = None


GAP = Slot("...")

# A literal text, and the slot that follows it unless it is the last.
Run = tuple[str, Slot | None]


class Found(NamedTuple):
    start: int
    end: int
    values: dict[str, str]


@lru_cache(maxsize=8192)
def runs_of(pattern: str) -> tuple[Run, ...]:
    """Raises ValueError for a kind that does not exist."""
    runs: list[Run] = []
    literal, at = "", 0
    for special in SIGNATURE_SYNTAX.finditer(pattern):
        literal += pattern[at : special.start()]
        at = special.end()
        if special["kind"] and special["kind"] not in KINDS:
            raise ValueError(f"{special[0]} has an unknown kind; the kinds are {', '.join(KINDS)}")
        if special["escaped"]:
            literal += special["escaped"]
        else:
            runs.append((literal, Slot(special["name"], special["kind"]) if special["name"] else GAP))
            literal = ""
    return (*runs, (literal + pattern[at:], None))


def kinds_in(patterns: Iterable[str]) -> dict[str, str]:
    """The kind of each named value. Raises ValueError for a kind that does not exist."""
    slots = (slot for pattern in patterns for _, slot in runs_of(pattern))
    return {slot.name: slot.kind or "word" for slot in slots if slot and slot.name not in (GAP.name, UNNAMED)}


def longest_literal(pattern: str) -> str:
    """Where these letters are absent, so is the pattern. That is far quicker to find out than compiling it."""
    return max((literal for literal, _ in runs_of(pattern)), key=len)


def places_of(pattern: str, text: str) -> Iterator[Found]:
    """Each place where the pattern stands in the text, as whole words.

    Case, spacing and the style of quotes do not count. Punctuation in the pattern must be there, and any may stand
    between its letters: `out of memory` finds "OUT_OF_MEMORY", and `.so` does not find "so".
    """
    # A note's text may be a megabyte of log. Its letters alone show quickly whether to look, and from where on.
    letters_before = list(map(_squeezed_text(text).find, _squeezed_literals(pattern)))
    if -1 in letters_before:
        return
    earliest = max(letters_before) - len(pattern) - GAP_CHARACTERS * len(letters_before)
    first, *rest = _compiled(pattern)
    for start in islice(first.finditer(text, max(0, earliest)), MAX_TRIES if rest else None):
        found = [start]
        for part in rest:
            following = part.search(text, found[-1].end())
            if following is None:
                return
            if following.start() > found[-1].end() + GAP_CHARACTERS:
                break
            found.append(following)
        else:
            values = {name: value for one in found for name, value in one.groupdict().items()}
            yield Found(start.start(), found[-1].end(), values)


@lru_cache(maxsize=8192)
def _squeezed_literals(pattern: str) -> list[bytes]:
    return [squeezed(literal) for literal, _ in runs_of(pattern)]


# An entry tries many patterns on each of a few texts.
_squeezed_text = lru_cache(maxsize=4)(squeezed)


@lru_cache(maxsize=2048)
def _compiled(pattern: str) -> list[re.Pattern[str]]:
    """One regular expression for each part between gaps."""
    parts: list[list[Run]] = [[]]
    for literal, slot in runs_of(pattern):
        follows_gap = len(parts) > 1 and not parts[-1]
        text = literal.lstrip() if follows_gap else literal
        if slot == GAP:
            parts[-1].append((text.rstrip(), None))
            parts.append([])
        else:
            parts[-1].append((text, slot))
    return [re.compile(_expression(runs), re.IGNORECASE | re.MULTILINE) for runs in parts]


def _expression(runs: list[Run]) -> str:
    expression, seen = "", set()
    for at, (before, slot) in enumerate(runs):
        expression += _literal(before)
        if slot is None:
            break
        after = runs[at + 1][0]
        is_first, is_last = at == 0 and not before, at == len(runs) - 2 and not after
        is_glued = before[-1:].isalnum() or after[:1].isalnum()
        value = KINDS[slot.kind or "word"] + "|" * (is_glued and not slot.kind)
        if slot.name != UNNAMED:
            value = f"(?P={slot.name})" if slot.name in seen else f"(?P<{slot.name}>{value})"
        elif is_glued and not slot.kind and (is_first or is_last):
            continue
        seen.add(slot.name)
        expression += r"(?<![\w.])" * is_first + f"(?:{value})" + "$" * (is_last and slot.kind == "text")
    first, expression = runs[0][0][:1], expression + _edge(runs[-1][0][-1:])
    if first.isascii() and first.isalpha():
        # `re` skips quickly through a long text only to a first character whose case counts.
        return f"(?-i:[{first}{first.swapcase()}])(?<={_WORD_EDGE}.){expression[1:]}"
    return _edge(first) + expression


def _edge(character: str) -> str:
    return _NUMBER_EDGE if character.isdigit() else _WORD_EDGE if character.isalpha() else ""


def _literal(text: str) -> str:
    parts, in_words = [r"\s+" * text[:1].isspace()], False
    for token in _TOKEN.finditer(text.strip()):
        mark = token["mark"]
        if in_words and not mark:
            # "code 9" is not "code -9".
            parts.append((r"[\W_]+" if token["space"] else r"[\W_]*") + r"(?<![\s:=(]-)" * bool(token["number"]))
        elif token["space"]:
            parts.append(_BESIDE_MARK if in_words or not mark else r"\s*")
        parts.append(f"[{_QUOTES}]" if mark and mark in _QUOTES else re.escape(token[0].lstrip()))
        in_words = not mark
    return "".join(parts) + r"\s+" * text.lstrip()[-1:].isspace()
