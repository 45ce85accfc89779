"""Writing to a terminal: text stays text, and colour is used only where it is wanted."""

import os
import re
import shutil
import textwrap
from collections.abc import Iterable
from itertools import groupby

import click

from tracekb._text.markup import LINK, CodeBlock, blocks_of, entry_link
from tracekb._text.patterns import regex
from tracekb._text.printable import plain

MAX_WIDTH = 110

_MARKER = regex(r"\s*(?:\d+[.)]|[-*]) +")
_CODE = regex(r"`[^`]+`")
_KEPT_SPACE = "\ue000"


def echo_lines(lines: Iterable[str], err: bool = False) -> None:
    click.echo("\n".join(lines), err=err, color=False if os.environ.get("NO_COLOR") else None)


def width() -> int:
    return max(40, min(MAX_WIDTH, shutil.get_terminal_size((MAX_WIDTH, 24)).columns))


def heading(text: str) -> str:
    return click.style(plain(text), bold=True)


def dim(text: str) -> str:
    return click.style(plain(text), dim=True)


def prose(markdown: str, indent: str = "  ") -> list[str]:
    """An entry's Markdown, wrapped for the terminal. Code is never wrapped, so that it can be copied."""
    lines: list[str] = []
    for is_code, blocks in groupby(blocks_of(markdown.split("\n")), lambda block: isinstance(block, CodeBlock)):
        texts = [text for block in blocks for text in (block.code if isinstance(block, CodeBlock) else [block])]
        if is_code:
            lines += [indent + "    " + click.style(plain(text.expandtabs(4)), fg="cyan") for text in texts]
            continue
        part = "\n".join(texts)
        for paragraph in re.split(r"\n\s*\n|\n(?=\s*(?:\d+[.)]|[-*]|#+|\|) )", part.strip()):
            text = plain(" ".join(LINK.sub(_link, paragraph).split()))
            marker = _MARKER.match(text)
            wrapped = textwrap.wrap(
                _CODE.sub(lambda code: code[0].replace(" ", _KEPT_SPACE), text),
                width(),
                initial_indent=indent,
                subsequent_indent=indent + " " * (marker.end() if marker else 0),
                break_long_words=False,
                break_on_hyphens=False,
            )
            lines += [_CODE.sub(_code, line).replace(_KEPT_SPACE, " ") for line in wrapped]
    return lines


def _code(code: re.Match[str]) -> str:
    return click.style(code[0], fg="cyan")


def _link(link: re.Match[str]) -> str:
    entry = entry_link(link["target"])
    return f"{link['words']} ({entry.id if entry else link['target']})"
