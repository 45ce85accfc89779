"""The parts of an entry's Markdown that a short answer shows, and log text as a part of such Markdown."""

import re

from tracekb._text.markup import CodeBlock, blocks_of
from tracekb._text.patterns import regex
from tracekb._text.printable import plain

# A second sentence is shown only while the two stay this short.
MAX_REASON_WORDS = 45

_FIRST_ITEM = regex(r"(?ms)^(?:1[.)]|[-*]) +(.+?)(?=^(?:\d+[.)]|[-*]) |\n\n(?!```)|\Z)")
# Ends at a full stop outside code, before a capital or a code span.
_SENTENCE = regex(r"(?:`[^`]*`|[^`])+?(?:[.?!](?=\s+[A-Z`])|\Z)")


def first_item(markdown: str) -> str:
    """The first item of a list, or else the first paragraph, with the fenced block that follows it."""
    item = _FIRST_ITEM.search(markdown)
    text = item[1].strip() if item else re.split(r"\n\n(?!```)", markdown)[0]
    *_, last = blocks_of(text.split("\n"))
    return text + "\n```" if isinstance(last, CodeBlock) and not last.is_closed else text


def first_sentences(markdown: str) -> str:
    sentences = _SENTENCE.findall(" ".join(markdown.split()))
    two = "".join(sentences[:2])
    return two if len(two.split()) <= MAX_REASON_WORDS else sentences[0]


def code(text: str) -> str:
    """Text from a log or from the machine as a code span, in which it stays text."""
    return "`" + (plain(text).replace("`", "'").strip() or "''") + "`"
