"""The Markdown and signature syntax of entries. Every reader of links, fences and placeholders uses these."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tracekb._text.patterns import regex

# [words](target), or [words](target "title")
LINK = regex(r"""\[(?P<words>[^\]]*)\]\((?P<target>[^)\s]*)(?:\s+(?:"[^"]*"|'[^']*'))?\)""")
# The targets that a page keeps, besides other entries.
WEB_LINK = regex(r"(?:https?://|mailto:)", re.IGNORECASE)
# What a pattern holds besides the message's own words.
SIGNATURE_SYNTAX = regex(
    r"""
    \\(?P<escaped>\{|\.\.\.)                          # \{ or \... for the characters themselves
    | \{(?P<name>[A-Za-z_]\w*)(?::(?P<kind>\w+))?\}   # {name} or {name:kind}, a placeholder for one value
    | (?<=\s)\.\.\.(?=\s)                             # ..., a gap
    """,
    re.VERBOSE,
)

_ENTRY_TARGET = regex(r"(?:[^:#?]*/)?(?P<id>[^:/#?]+)\.md(?:#(?P<anchor>.*))?")
_FENCE = regex(r"(?P<indent>\s*)(?P<marks>`{3,}(?=[^`]*$)|~{3,})(?P<info>.*)")


class EntryLink(NamedTuple):
    id: str
    anchor: str


class CodeBlock(NamedTuple):
    """A fenced block. `written` holds all of its lines as they stand, the fences too."""

    indent: str
    info: str
    written: list[str]
    is_closed: bool

    @property
    def code(self) -> list[str]:
        return self.written[1 : -1 if self.is_closed else None]


def entry_link(target: str) -> EntryLink | None:
    """The entry that a link's target names: `disk-full.md`, `../host/disk-full.md#fix`."""
    found = _ENTRY_TARGET.fullmatch(target)
    return EntryLink(found["id"], found["anchor"] or "") if found else None


def anchor_of(heading: str) -> str:
    """What a link puts after `#` to reach a section: `confirm-it`."""
    return "-".join(heading.lower().split())


def blocks_of(lines: Iterable[str]) -> Iterator[str | CodeBlock]:
    """Each line of prose, and each fenced block as a whole."""
    remaining = iter(lines)
    for line in remaining:
        if not (fence := _FENCE.fullmatch(line)):
            yield line
            continue
        written, is_closed = [line], False
        for inner in remaining:
            written.append(inner)
            if is_closed := inner.strip().startswith(fence["marks"]) and not inner.strip().strip(fence["marks"][0]):
                break
        yield CodeBlock(fence["indent"], fence["info"].strip(), written, is_closed)
