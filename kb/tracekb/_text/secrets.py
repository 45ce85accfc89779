"""Hides tokens, keys, passwords and signed URLs in text that is shown or posted.

A secret is known by one of three things: its place in a URL, a header or a command (`secret_forms`), the name beside it
(`secret_names`), or its own look (`secret_values`).
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from string import ascii_lowercase, ascii_uppercase, digits

from tracekb._text.secret_forms import prefixed_tokens, secrets_by_form
from tracekb._text.secret_values import SHORTEST_BESIDE_NAME, generated_secrets

MASK = "[masked]"

Span = tuple[int, int]

# A text without any of these has no secret's name in it, so the rules for names need not even be loaded.
_NAME_HINTS = (
    "pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "value", "login", "bearer", "session", "sign",
    "salt", "jwt", "sas", "identified by", "_headers",
    # Alone, these two would be found in `task` and in every `_path`.
    "sk'", 'sk"', "sk=", "sk:", "_pat'", '_pat"', "_pat=", "_pat:", "_pat ",
)  # fmt: skip
# Turns `x7Qm-2` into `a0Aa 0`.
_SHAPES = bytes(
    ord("a" if c in ascii_lowercase else "A" if c in ascii_uppercase else "0" if c in digits else " ")
    for c in map(chr, range(256))
)
_COLOUR = r"(?:\x1b|\\+(?:u001[bB]|x1[bB]|033))\[[\d;?]*[A-Za-z]|\0"
# The widths at which a terminal breaks a line, and the narrowest that is believed when two rows share it.
_COMMON_WIDTHS, _NARROWEST = (80, 100, 120), 40
# A file's name, a function's and a line of source come again and again in one diagnosis.
_CACHED_LENGTH = 300
# Other copies are hidden of so many secrets, and of those so long that they stand nowhere by chance.
_MOST_COPIED, _SHORTEST_COPIED = 50, 8


def mask(text: str) -> str:
    """The text may be a whole log as it was saved. It keeps its line ends and tabs."""
    return mask_around(text, 0, 0)[0]


def mask_around(text: str, start: int, end: int) -> tuple[str, int, int]:
    """The masked text, and where the span from `start` to `end` now lies."""
    spans = _remembered(text) if len(text) <= _CACHED_LENGTH else _secrets_in(text)
    if not spans:
        return text, start, end
    kept, until = [], len(text)
    for left, right in reversed(spans):
        kept.append(text[right:until])
        until, shift = left, len(MASK) - (right - left)
        start = start + shift if start >= right else min(start, left)
        end = end + shift if end >= right else left + len(MASK) if end > left else end
    return MASK.join([text[:until], *reversed(kept)]), start, end


def _secrets_in(text: str) -> list[Span]:
    """In order, with those that overlap joined, and none across a tab or the end of a line."""
    # A colour code or a wrap may cut a name or a token so that neither half is recognised.
    may_have_codes = "\x1b" in text or "\\" in text or "\0" in text
    codes = [code.span() for code in re.finditer(_COLOUR, text)] if may_have_codes else []
    found = list(_found_without(text, codes) if codes else _found(text))
    if "\n" in text and (wraps := list(_wraps(text))):
        found += (span for span in _found_without(text, wraps) if _is_whole(text, span))
    if not found:
        return found
    spans: list[Span] = []
    for left, right in sorted({*found, *_copies(text, found)}):
        if spans and left <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(right, spans[-1][1])
        else:
            spans.append((left, right))
    return [line.span() for span in spans for line in re.compile(r"[^\r\n\t]+").finditer(text, *span)]


_remembered = lru_cache(1024)(_secrets_in)


def _found(text: str) -> Iterator[Span]:
    # On text, `lower` would make a few letters longer, and move all that follows them.
    data = text.encode("ascii", "replace")
    lowered = data.lower().decode()
    yield from secrets_by_form(text, lowered)
    if _may_hold_random_word(data):
        yield from prefixed_tokens(text)
        yield from generated_secrets(text)
    if hints := list(filter(lowered.__contains__, _NAME_HINTS)):
        from tracekb._text.secret_names import secrets_by_name

        yield from secrets_by_name(text, sorted(at for hint in hints for at in _places(hint, lowered)))


def _may_hold_random_word(data: bytes) -> bool:
    """A quick test that most lines fail: a long word has three capitals, or a letter after a digit."""
    words = (word for word in set(data.translate(_SHAPES).split()) if len(word) >= SHORTEST_BESIDE_NAME)
    return any(b"0a" in word or b"0A" in word or word.count(b"A") > 2 for word in words)


def _found_without(text: str, gaps: list[Span]) -> Iterator[Span]:
    """The secrets that show once the gaps are taken out, at their places in `text`."""
    edges = [0, *(edge for gap in gaps for edge in gap), len(text)]
    pieces = [text[left:right] for left, right in zip(edges[::2], edges[1::2], strict=True)]
    starts = list(accumulate(map(len, pieces[:-1]), initial=0))

    def place(at: int) -> int:
        piece = bisect_right(starts, at) - 1
        return edges[2 * piece] + at - starts[piece]

    return ((place(left), place(right - 1) + 1) for left, right in _found("".join(pieces)))


def _wraps(text: str) -> Iterator[Span]:
    """The line ends at which a terminal may have broken a line."""
    lines = text.split("\n")
    widths = [0, *(len(line.removesuffix("\r")) for line in lines)]
    start = 0
    for before, width, after, line in zip(widths, widths[1:], widths[2:], lines, strict=False):
        if width in _COMMON_WIDTHS or (width >= _NARROWEST and width in (before, after)):
            yield start + width, start + len(line) + 1
        start += len(line) + 1


def _is_whole(text: str, span: Span) -> bool:
    """False where a secret only ran into the next line's first word, as in `token=abc` above `Traceback (most`."""
    _, is_wrapped, rest = text[span[0] : span[1]].rpartition("\n")
    return not (is_wrapped and re.match(r"[A-Z][a-z]{3}|[A-Z]{4,8}\b|[\[({]|\d{4}-\d\d-|[A-Z]?[a-z]+(?:[.:,]|$)", rest))


def _copies(text: str, found: Iterable[Span]) -> Iterator[Span]:
    """A secret that is named in one place may stand bare in another."""
    secrets = dict.fromkeys(text[left:right] for left, right in found if right - left >= _SHORTEST_COPIED)
    for secret in [secret for secret in secrets if re.search(r"\d", secret) and not secret.isdigit()][:_MOST_COPIED]:
        yield from ((at, at + len(secret)) for at in _places(secret, text))


def _places(part: str, text: str) -> Iterator[int]:
    at = -len(part)
    while (at := text.find(part, at + len(part))) >= 0:
        yield at
