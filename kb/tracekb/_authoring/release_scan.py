"""Searches a library's release files for messages and names. A file that did not change is searched once."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ahocorasick_rs import BytesAhoCorasick, Implementation

from tracekb._entries.pattern import runs_of
from tracekb._releases.generator.archives import members

# A shorter run of a message's letters stands in some library by chance.
MIN_PIECE_LETTERS = 14
# Its long runs must be this share of a message. "cannot open shared object" alone is no message about libGL.
MIN_SOUGHT_SHARE = 0.75
# Only these libraries' compiled code is read. Cython compresses its strings, so there a message would seem to be gone.
COMPILED = frozenset({"torch", "torchvision", "torchaudio", "tokenizers"})

_SOURCE = re.compile(r"\.pyi?$")
_COMPILED = re.compile(r"\.(?:so|pyd|dylib|dll)(?:\.\d+)*$")
_NOT_SHIPPED_CODE = re.compile(r"(?:^|/)(?:tests?|testing|examples|benchmarks?|docs|third_?party\w*|_?vendor\w*)/")
# Python prints the class, and the library only what follows it.
_CLASS = re.compile(r"^[\w.]*(?:Error|Exception|Warning): ")
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))
_NAME_BYTES = frozenset(f"{string.ascii_letters}{string.digits}_".encode())


def _letters(source: bytes) -> bytes:
    """A message reads the same here however the source breaks it into `f"..."` lines."""
    return source.replace(b' f"', b"").replace(b" f'", b"").replace(b"\\n", b"").translate(_LOWER, _NOT_LETTERS)


class ReleaseScanner:
    """A message stands in a file if all of its long pieces do. A name stands in Python source, as a whole word."""

    def __init__(self, messages: Iterable[str], names: Iterable[str]) -> None:
        self._pieces = {message: pieces for message in messages if (pieces := _pieces_of(message))}
        self._holders: dict[bytes, list[str]] = defaultdict(list)
        for message, pieces in self._pieces.items():
            for piece in pieces:
                self._holders[piece].append(message)
        self._all_pieces, self._names = list(self._holders), sorted(names)
        self._find_pieces = _finder(self._all_pieces)
        # A flag is often declared as a field: `--max-model-len` as `max_model_len`.
        self._find_names = _finder([name.lstrip("-").replace("-", "_").encode() for name in self._names])

    def scan(self, library: str, files: Sequence[Path]) -> dict[str, set[int]]:
        """For each message and name that was found, the positions in `files` of the releases that hold it."""
        searched: dict[int, set[str]] = {}
        found: dict[str, set[int]] = defaultdict(set)
        for position, file in enumerate(files):
            for path, checksum, content in members(file):
                is_source = _SOURCE.search(path) is not None
                is_code = is_source or (library in COMPILED and _COMPILED.search(path))
                if is_code and not _NOT_SHIPPED_CODE.search(path):
                    if checksum not in searched:
                        data = content()
                        searched[checksum] = self._messages_in(data) | (self._names_in(data) if is_source else set())
                    for text in searched[checksum]:
                        found[text].add(position)
        return found

    def _messages_in(self, data: bytes) -> set[str]:
        hits = self._find_pieces.find_matches_as_indexes(_letters(data), overlapping=True)
        pieces = {self._all_pieces[number] for number, _, _ in hits}
        return {message for piece in pieces for message in self._holders[piece] if self._pieces[message] <= pieces}

    def _names_in(self, source: bytes) -> set[str]:
        text = b" %b " % source.replace(b"-", b"_").replace(b'"__', b'"').replace(b"'__", b"'")
        hits = self._find_names.find_matches_as_indexes(text, overlapping=True)
        return {
            self._names[number] for number, start, end in hits if _NAME_BYTES.isdisjoint((text[start - 1], text[end]))
        }


def _pieces_of(message: str) -> set[bytes]:
    pieces = [_letters(literal.encode()) for literal, _ in runs_of(_CLASS.sub("", message))]
    long = [piece for piece in pieces if len(piece) >= MIN_PIECE_LETTERS]
    return set(long) if sum(map(len, long)) >= MIN_SOUGHT_SHARE * sum(map(len, pieces)) else set()


def _finder(words: list[bytes]) -> BytesAhoCorasick:
    return BytesAhoCorasick(words, implementation=Implementation.DFA)
