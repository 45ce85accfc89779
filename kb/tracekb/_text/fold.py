"""Text reduced to what matters for matching: no case, no spacing, no punctuation."""

import re
import string
from collections.abc import Callable

from ahocorasick_rs import BytesAhoCorasick

from tracekb._text.patterns import regex

# Of a character outside ASCII only the first byte counts, and not even that for Latin-1 punctuation (C2), general
# punctuation and box drawing (E2), or BOMs and full-width marks (EF). The rest share three symbols, which keeps the
# automaton's alphabet under 32: one for other alphabets, whose cases can differ there, and two for CJK.
_FIRST_BYTES = bytes(sorted(set(range(0xC3, 0xF0)) - {0xE2, 0xEF}))
_SYMBOLS = bytes(ord("{" if byte < 0xE0 else "|}"[byte % 2]) for byte in _FIRST_BYTES)
_KEPT = string.ascii_letters.encode() + _FIRST_BYTES + b"\n\x1b"
_DROPPED = bytes(byte for byte in range(256) if byte not in _KEPT)
_LOWER = bytes.maketrans(string.ascii_uppercase.encode() + _FIRST_BYTES, string.ascii_lowercase.encode() + _SYMBOLS)
# All that is left of a colour code is its escape and its final letter.
_COLOUR = regex(rb"\x1b[a-z]?")
_ESCAPE = regex(
    rb"\\(?:(?:u001[bB]|x1[bB]|033)\[[0-9;?]{0,40}[A-Za-z]|u(?:00[0-7a-b]|2[0-7]\w)\w|[nrt](?![a-z][\w-]*[\\.]))"
)
_CODE_POINT = regex(rb"\\u([0-9a-fA-F]{4})")
_ENTITY = regex(rb"&#?\w{2,5};")
_NOT_IN_SQUEEZED = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())
_NOT_ALPHANUMERIC = regex(r"[\W_]+")

WORD = regex(r"[^\W_]+")


def coarse_fold(data: bytes) -> bytes:
    """The coarse fold that the anchor scan runs on: lower-case letters and line feeds."""
    # Escapes and entities hold letters, which would split an anchor.
    if b"\\" in data:
        data = _CODE_POINT.sub(_encoded, _ESCAPE.sub(b"", data))
    if b"&" in data:
        data = _ENTITY.sub(b"", data)
    folded = data.translate(_LOWER, _DROPPED)
    return _COLOUR.sub(b"", folded) if b"\x1b" in folded else folded


def letters_of(text: str) -> bytes:
    """The coarse fold of a signature's text."""
    return coarse_fold(text.encode()).replace(b"\n", b"")


def finder_of(*words: str) -> Callable[[bytes], object]:
    """A test of whether a coarse fold holds any of the words. It is ten times quicker than a regular expression."""
    return BytesAhoCorasick(list(map(letters_of, words))).find_matches_as_indexes


def squeezed(text: str) -> bytes:
    """Its ASCII letters and digits, in lower case. Where a message's are absent, so is the message."""
    return text.encode(errors="ignore").lower().translate(None, _NOT_IN_SQUEEZED)


def fold(text: str) -> str:
    """The fine fold that conditions are compared in: lower-case letters and digits."""
    return _NOT_ALPHANUMERIC.sub("", text.lower())


def lower(text: str) -> str:
    """Lower case with every offset unchanged. U+0130 is the one character that `str.lower` lengthens."""
    return text.replace("\u0130", "i").lower()


def _encoded(escape: re.Match[bytes]) -> bytes:
    return chr(max(int(escape[1], 16), 0x20)).encode(errors="ignore")
