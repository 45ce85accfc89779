"""Renders the pages of one knowledge base, for the service and for the static site alike."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import tracekb
from tracekb import Entry, KnowledgeBase
from tracekb_service._pages.job import OFFLINE_MAX_BYTES
from tracekb_service._pages.links import Links
from tracekb_service._pages.markdown import anchor_of, plain_text, render
from tracekb_service._pages.messages import message_html, own_words
from tracekb_service._pages.packaged import SERVICE_SCRIPTS, SITE_SCRIPTS, samples
from tracekb_service._pages.result import MAX_PROCESS_ROWS, lay_out
from tracekb_service._pages.shelves import kind_of, products_of, slug, tags_of
from tracekb_service._pages.stack import path_end, rows_of, short_path
from tracekb_service._pages.upstream import issue_search
from tracekb_service._settings import format_size

# A reader whose job has just died wants these first. Other sections follow in the file's order.
_FIRST_SECTIONS = ("Confirm it", "Fix", "What does not help", "Why it happens")
_ACTIONS = {
    "fix": "Fix it before you run again",
    "retry": "A retry may work",
    "retry_elsewhere": "Retry on another machine",
    "investigate": "Investigate before you run again",
    "ignore": "Safe to ignore",
}


def _marked(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    pieces, done = [], 0
    for start, end in sorted(spans):
        start = max(start, done)
        if start < end:
            pieces.append(Markup("{}<mark>{}</mark>").format(text[done:start], text[start:end]))
            done = end
    return Markup().join([*pieces, text[done:]])


def _sections(entry: Entry) -> list[tuple[str, str]]:
    headings = dict.fromkeys([*_FIRST_SECTIONS, *entry.sections])
    return [(heading, entry.sections[heading]) for heading in headings if entry.sections.get(heading)]


_TEMPLATES = Environment(
    loader=PackageLoader("tracekb_service._pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(marked=_marked, slug=slug, anchor=anchor_of, message=message_html, plain=plain_text)
_TEMPLATES.filters.update(short_path=short_path, path_end=path_end, kind=kind_of, size=format_size)
_TEMPLATES.globals.update(actions=_ACTIONS, own_words=own_words, sections=_sections, version=tracekb.__version__)
_TEMPLATES.globals.update(lay_out=lay_out, rows_of=rows_of, issue_search=issue_search, max_processes=MAX_PROCESS_ROWS)


class Pages:
    """The pages of one base. Safe to share between threads."""

    def __init__(self, base: KnowledgeBase) -> None:
        self.base = base
        self.products, self.tags = products_of(base.entries.values()), tags_of(base.entries.values())
        self._html: dict[tuple[str, Links, str], Markup] = {}
        causes: dict[str, list[Entry]] = defaultdict(list)
        for entry in sorted(base.entries.values(), key=lambda entry: entry.title.lower()):
            for effect in entry.explains:
                causes[effect].append(entry)
        self._shared = {
            "base": base,
            "products": self.products,
            "tags": self.tags,
            "causes": dict(causes),
            "effects": {
                entry.id: [base.entries[effect] for effect in entry.explains if effect in base.entries]
                for entry in base.entries.values()
            },
            "samples": samples(),
        }

    def render(self, template: str, links: Links, **values: Any) -> str:
        defaults = {
            "layout": "layout.html",
            "links": links,
            "markdown": lambda text, entry_id: self.markdown(text, links, entry_id),
            "advice": lambda text, entry_id="": self._rendered(text, links, entry_id),
            "scripts": SERVICE_SCRIPTS if links.form == "service" else SITE_SCRIPTS,
            "runs_library": False,
            "canonical": None,
            "reload_error": None,
            "query": "",
            "max_bytes": OFFLINE_MAX_BYTES,
        }
        return _TEMPLATES.get_template(template).render({**self._shared, **defaults, **values})

    def markdown(self, text: str, links: Links, own_id: str) -> Markup:
        """Text of the entry `own_id` as HTML, rendered once. Never pass it a request's text: the cache has no bound."""
        if (text, links, own_id) not in self._html:
            self._html[text, links, own_id] = self._rendered(text, links, own_id)
        return self._html[text, links, own_id]

    def _rendered(self, text: str, links: Links, own_id: str) -> Markup:
        """A result's notes and fixes hold values from the log, so nothing keeps them."""

        def resolve(entry_id: str, anchor: str) -> str | None:
            return links.entry(entry_id or own_id, anchor) if (entry_id or own_id) in self.base.entries else None

        return render(text, resolve)
