"""Secrets that their own look gives away: a word that a machine generated, and that no person would choose.

RuntimeError: the proxy turned down x7Qm2LpR9vKa
"""

import re
from collections.abc import Iterator

from tracekb._text.patterns import regex

# The letters that commonly follow each letter in English words and in identifiers. Half of all pairs are not here.
_FOLLOWERS = (
    "a:bcdfgiklmnprstuvwxy b:aceijlorsuy c:acehiklmorstu d:abcdefilmnoprstu e:abcdefgiklmnopqrstuvwxy f:aefilorstu "
    "g:aeghilnorsu h:aeiortu i:abcdefglmnoprstvxz j:osu k:eils l:acdeilopstuvy m:abdeilmopstu n:acdefgiklnopstuvy "
    "o:abcdefgiklmnoprstuvwx p:adefhiloprstuy q:u r:abcdefgiklmnoprstuvwy s:acdefghiklmnoprstuwy "
    "t:abcdefhilmnoprstuwy u:abcdefgilmnoprst v:aeio w:aehinors x:ceipt y:eimnpst z:ei"
)
_PAIRS = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[2:])
# `XLMRoberta2x` has the pieces XLM, Roberta, 2 and x.
_PIECE = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# Shorter words, such as `A100x8` or a video's id, are too often names. Beside a secret's name, fewer characters do.
SHORTEST_ALONE, SHORTEST_BESIDE_NAME = 12, 8
# The share of a word that may be readable. In names such as `GPT2LMHeadModel` it is over half.
_READABLE_ALONE, _READABLE_BESIDE_NAME = 0.42, 0.55
# In a URL's path a word this long is a webhook's token, and a shorter one may be a folder.
_SHORTEST_IN_URL = 20
# No token's prefix, and no name before a value, is longer.
_REACH = 100

_LONG_WORD = regex(rf"[A-Za-z0-9]{{{SHORTEST_ALONE},}}")
# Hashes are hexadecimal, and shapes such as `128x128x64` are of one case too.
_NOT_A_HASH = regex(r"(?=.*[a-z])(?=.*[A-Z])|(?=(?:.*?[g-wyzG-WYZ]){4})(?=(?:.*?[A-Za-z]\d){2}).{16}")
_TOKEN = regex(r"[\w+/.~-]*+(?:={1,2}(?![\w=]))?", re.ASCII)
_PATH = regex(r"^[.~]{0,2}/[\w.-]{1,20}/(?![\w+/]{40})|(?:^|/)[a-z][a-z_.-]{2,}\d*/|/[a-z]{4,}$|\.[a-z]\w{1,11}$")
# Generated, and no secret: `Request ID: 7Hq2...`, `sha256=Zk3...`, a C++ symbol, an address.
_PUBLIC = regex(
    r"(?i)(?:\b|_|request|run|job)(?:id|uuid|etag|hash|digest|checksum|commit|revision|sha\d*|md5|symbol|for user)"
    r"\W{0,4}$"
)
_SYMBOL = regex(r"_Z|0x[0-9A-Fa-f]{8,16}\b|\.?[a-z]+\d*_ZN")
# Hexadecimal, a UUID, or what a rule for passwords makes people choose: `Winter2024!`.
_KEY_LIKE = regex(
    r"[0-9a-f]{16}|[0-9A-F]{16}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}|^(?=.*[A-Za-z]{3})(?=.*\d)(?=.*\w[!#$^*])[\w!#$^*]{8,}$"
)
_RUN = regex(r"[^\W_]+")


def generated_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends."""
    start = end = 0
    is_path = is_public = False
    for word in _LONG_WORD.finditer(text):
        head = word[0][:_REACH]
        if not (is_generated(head) and _NOT_A_HASH.match(head)):
            continue
        if word.start() >= end:
            start, end = token_around(text, word.start())
            is_path, is_public = looks_like_path(text, start, end), has_public_name(text, start)
        if is_public:
            continue
        if not is_path:
            yield start, end
        elif len(word[0]) >= _SHORTEST_IN_URL and text.startswith("://", start - 1):
            yield word.span()


def is_generated(word: str, most_readable: float = _READABLE_ALONE) -> bool:
    """Whether a run of letters and digits is in many pieces, and too few of them can be read as words."""
    pieces = [] if word.isalpha() and word.islower() else _PIECE.findall(word)
    if len(pieces) < max(4, min(len(word), 24) // 4):
        return False
    # A class's name ends in what it is, as `Py4JJavaError` does.
    if len(last := pieces[-1]) > 4 and last.istitle() and not _rare_pairs(last.lower()):
        return False
    # Three letters make a word by chance far more often than five do.
    readable = sum(len(piece) if len(piece) > 4 else len(piece) - 1 for piece in pieces if _is_word(piece.lower()))
    return readable < most_readable * len(word)


def holds_generated(value: str) -> bool:
    """The test for a value that stands beside a secret's name. It takes hexadecimal and words of one case too."""
    return _KEY_LIKE.search(value[:_REACH]) is not None or any(
        len(run) >= SHORTEST_BESIDE_NAME and (is_generated(run, _READABLE_BESIDE_NAME) or _is_gibberish(run))
        for run in _RUN.findall(value[:_REACH])
    )


def token_around(text: str, at: int) -> tuple[int, int]:
    """All that belongs to the word at `at`: a provider's prefix, base64's marks, the rest of a path."""
    before = _TOKEN.match(text[max(0, at - _REACH) : at][::-1].partition("=")[0])
    after = _TOKEN.match(text, at)
    assert before and after
    start = at - len(before[0])
    # In escaped text, the letter of `\n` is no part of the word.
    is_escaped = start < at and text[start - 1 : start + 1] in ("\\n", "\\t", "\\r")
    return start + is_escaped, at + len(after[0].rstrip("."))


def looks_like_path(text: str, start: int, end: int) -> bool:
    is_on_windows = text.startswith("\\", end) and ":\\" in text[max(0, start - _REACH) : start]
    return is_on_windows or (
        _PATH.search(text[max(start, end - 4 * _REACH) : end]) is not None and not text.startswith("@", end)
    )


def has_public_name(text: str, start: int) -> bool:
    return bool(_SYMBOL.match(text, start) or _PUBLIC.search(text[max(0, start - 20) : start]))


def _is_word(piece: str) -> bool:
    """A longer word may have a rare pair or two, as `Swizzle` and `Rejected` do."""
    return len(piece) > 2 and piece.isalpha() and _rare_pairs(piece) <= (len(piece) > 4) + len(piece) // 8


def _is_gibberish(run: str) -> bool:
    """Random letters that happen to be in few pieces, as those of one case are."""
    letters = re.sub(r"\d", "", run).lower()
    return len(letters) >= SHORTEST_ALONE and 3 * _rare_pairs(letters) > len(letters)


def _rare_pairs(piece: str) -> int:
    return sum(piece[at : at + 2] not in _PAIRS for at in range(len(piece) - 1))
