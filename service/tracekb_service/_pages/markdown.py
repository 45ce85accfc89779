"""Turns an entry's Markdown into safe HTML."""

import re
from collections.abc import Callable
from functools import lru_cache
from html import unescape
from xml.etree.ElementTree import Element

import nh3
from markdown import Markdown
from markdown.inlinepatterns import InlineProcessor
from markdown.preprocessors import Preprocessor
from markdown.treeprocessors import Treeprocessor
from markdown.util import AtomicString
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from tracekb._text.markup import WEB_LINK, CodeBlock, EntryLink, blocks_of, entry_link

# Takes an entry's id, which is empty for the text's own, and an anchor in it.
# Gives its address, or None if there is no such entry.
Resolve = Callable[[str, str], str | None]

_LIST_ITEM = re.compile(r"(?:[-*+]|\d+\.) ")
_BARE_URL = r"(?<![\w/])https?://[^\s<>\x02\x03]*[^\s<>\x02\x03.,;:!?)\]'\"]"
_LABELS = {"fails": "Fails", "fixed": "Fixed"}
_LOG_LANGUAGES = ("", "text", "log")
_FORMATTER = HtmlFormatter(nowrap=True)

_CLEANER = nh3.Cleaner(
    tags={
        *("p", "br", "hr", "a", "em", "strong", "code", "pre", "span", "div", "blockquote"),
        *("ul", "ol", "li", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
    },
    attributes={"a": {"href"}, "ol": {"start"}, "pre": {"tabindex"}, "div": {"class"}, "span": {"class"}},
    url_schemes={"http", "https", "mailto"},
    link_rel=None,
)


def render(text: str, resolve: Resolve) -> Markup:
    """HTML that runs nothing and loads nothing. Raw HTML in the text, such as a bare `<module>`, stays text."""
    converter = Markdown(extensions=["markdown.extensions.tables", "markdown.extensions.sane_lists"])
    converter.preprocessors.deregister("html_block")
    converter.inlinePatterns.deregister("html")
    converter.preprocessors.register(_Blocks(converter), "blocks", 25)
    converter.inlinePatterns.register(_BareUrls(_BARE_URL, converter), "bare_urls", 105)
    converter.treeprocessors.register(_Targets(resolve), "targets", -10)
    return Markup(_CLEANER.clean(converter.convert(text)))


def anchor_of(heading: str) -> str:
    """What a link to one of an entry's sections has after its `#`."""
    return re.sub(r"\s+", "-", heading.lower())


def plain_text(html: Markup) -> str:
    """The words of rendered HTML, on one line."""
    return " ".join(unescape(re.sub(r"<[^>]*>", "", str(html))).split())


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _code_block(code: str, info: str) -> str:
    language, *words = info.lower().split() or [""]
    is_log = language in _LOG_LANGUAGES
    lexer = None if is_log else _lexer(language)
    body = highlight(code, lexer, _FORMATTER).rstrip("\n") if lexer else escape(code)
    label = "".join(f'<div class="label {word}">{_LABELS[word]}</div>' for word in words if word in _LABELS)
    return f'<div class="{"log" if is_log else "code"}">{label}<pre tabindex="0"><code>{body}</code></pre></div>'


class _Blocks(Preprocessor):
    """Reads fences and lists as GitHub does, because that is where authors preview an entry.

    Python-Markdown alone takes no second word after a fence, no fence in a list, no list straight after a
    paragraph, and no indent below four spaces.
    """

    def run(self, lines: list[str]) -> list[str]:
        result: list[str] = []
        in_list = False
        for line in blocks_of(lines):
            if isinstance(line, CodeBlock):
                in_list = in_list and line.indent.startswith("  ")
                code = "\n".join(inner.removeprefix(line.indent) for inner in line.code)
                placeholder = self.md.htmlStash.store(_code_block(code, line.info))
                result += ["", "    " * in_list + placeholder, ""]
            elif _LIST_ITEM.match(line):
                after_item = bool(result) and bool(_LIST_ITEM.match(result[-1]))
                after_block = len(result) > 1 and not result[-2] and not after_item
                result += ["", line] if not in_list or after_block else [line]
                in_list = True
            elif in_list and line.startswith("  "):
                result.append(line if line.startswith("    ") else "    " + line.lstrip())
            else:
                in_list = in_list and not (line and not result[-1])
                result.append(line)
        return result


class _BareUrls(InlineProcessor):
    ANCESTOR_EXCLUDES = ("a",)

    def handleMatch(self, m: re.Match[str], data: str) -> tuple[Element, int, int]:  # type: ignore[override]
        link = Element("a", href=m[0])
        link.text = AtomicString(m[0])
        return link, m.start(), m.end()


class _Targets(Treeprocessor):
    """Points links at entries' pages, turns images into links, and keeps headings below the section's own."""

    def __init__(self, resolve: Resolve) -> None:
        super().__init__()
        self._resolve = resolve

    def run(self, root: Element) -> None:
        for element in root.iter():
            if element.tag in ("h1", "h2"):
                element.tag = "h3"
            if element.tag == "img":
                element.tag, element.text = "a", element.get("alt") or "image"
                element.set("href", element.get("src", ""))
            if element.tag == "a" and not WEB_LINK.match(target := element.get("href", "")):
                entry = EntryLink("", target[1:]) if target.startswith("#") else entry_link(target)
                if address := entry and self._resolve(entry.id, entry.anchor):
                    element.set("href", address)
                elif "\x02" not in target:  # Python-Markdown's own encoding of <someone@example.org>
                    element.tag = "span"
