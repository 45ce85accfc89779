"""Builds the static site: every file's content, from the templates that the service uses."""

import base64
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from tracekb import Entry, EntryError, KnowledgeBase, TracekbError
from tracekb._browser_export import export_search
from tracekb._text.urls import check_base_url
from tracekb_service._pages.links import Links
from tracekb_service._pages.markdown import anchor_of, plain_text, render
from tracekb_service._pages.packaged import (
    LIBRARY_SCRIPTS,
    SHARED_ASSETS,
    SITE_SCRIPTS,
    packaged_text,
    samples,
    script_of,
)
from tracekb_service._pages.render import Pages
from tracekb_service._pages.shelves import kind_of
from tracekb_service._site.output import check_target, write_file, write_folder
from tracekb_service._site.runtime import runtime_script, table_scripts


def build_site(
    base: KnowledgeBase,
    out: str | os.PathLike[str],
    *,
    base_url: str | None = None,
    single_file: bool = False,
    pyodide: str | os.PathLike[str] | None = None,
) -> None:
    """Writes the site to the folder `out`, or to the file `out`. On a `TracekbError`, nothing there has changed.

    With `pyodide`, the folder of npm's package of that name, the paste box runs the library itself.
    """
    if single_file and base_url:
        raise TracekbError("a single file has no sitemap or canonical links, so it takes no base URL")
    base_url = check_base_url(base_url) if base_url else None
    check_target(Path(out), single_file)
    for entry in base.entries.values():
        _check_links(entry, base)
    runtime = "" if pyodide is None else runtime_script(base, Path(pyodide), "single-file" if single_file else "folder")
    if single_file:
        write_file(Path(out), _single_file(Pages(base), runtime))
    else:
        write_folder(Path(out), dict(_folder(Pages(base), base_url, runtime)))


def _check_links(entry: Entry, base: KnowledgeBase) -> None:
    def refusal(written: str, problem: str) -> EntryError:
        lines = Path(entry.path).read_bytes().split(b"\n")
        line = next((number for number, text in enumerate(lines, 1) if re.search(written.encode(), text)), None)
        return EntryError(entry.path, line, problem)

    def resolve(entry_id: str, anchor: str) -> str:
        linked = base.entries.get(entry_id or entry.id)
        if linked is None:
            raise refusal(rf"(?<![\w-]){re.escape(entry_id)}(?:\.md|[\"'])", f"the link to {entry_id} names no entry")
        if anchor and anchor not in map(anchor_of, linked.sections):
            raise refusal(re.escape(f"#{anchor}"), f"the link to #{anchor} names no section of {linked.id}")
        return linked.id

    for effect in entry.explains:
        resolve(effect, "")
    for text in (entry.summary, *entry.sections.values()):
        if ".md" in text or "](#" in text:
            render(text, resolve)


def _contents(pages: Pages, runs_library: bool) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each page's name, its template and the template's values."""
    library = {"runs_library": True, "scripts": LIBRARY_SCRIPTS} if runs_library else {}
    yield "index", "index.html", {"typed": "", "diagnosis": None, "refusal": None, **library}
    yield "entries", "entries.html", {}
    yield "tags", "tags.html", {}
    for shelf in (*pages.products.values(), *pages.tags.values()):
        yield shelf.page, "shelf.html", {"shelf": shelf}
    for entry in pages.base.entries.values():
        yield f"entries/{entry.id}", "entry.html", {"entry": entry}


def _folder(pages: Pages, base_url: str | None, runtime: str) -> Iterator[tuple[str, str]]:
    addresses = []
    for page, template, values in _contents(pages, bool(runtime)):
        canonical = base_url and (f"{base_url}/" if page == "index" else f"{base_url}/{quote(page)}.html")
        addresses.append(canonical)
        yield f"{page}.html", pages.render(template, Links("folder", page.count("/")), canonical=canonical, **values)
    for name in (*SHARED_ASSETS, *(LIBRARY_SCRIPTS if runtime else SITE_SCRIPTS)):
        yield f"assets/{name}", _asset(name, pages, Links("folder"))
    if runtime:
        yield "assets/runtime.js", runtime
        yield from ((f"releases/{name}.js", script) for name, script in table_scripts().items())
    # Without it, GitHub Pages runs the folder through Jekyll.
    yield ".nojekyll", ""
    if base_url:
        yield "sitemap.xml", pages.render("sitemap.xml", Links("folder"), addresses=addresses)


def _single_file(pages: Pages, runtime: str) -> str:
    links = Links("single-file")
    style = packaged_text("assets", "style.css")
    assets = [_asset(name, pages, links) for name in (LIBRARY_SCRIPTS if runtime else SITE_SCRIPTS)]
    script = "\n".join([runtime, *assets, *table_scripts().values()] if runtime else assets)
    return pages.render(
        "single-file.html",
        links,
        style=Markup(style),
        script=Markup(script),
        policy=f"style-src '{_digest(style)}'; img-src data:; script-src '{_digest(script)}'",
        runs_library=bool(runtime),
        icon="data:image/svg+xml," + quote(packaged_text("assets", "icon.svg")),
        contents=[
            Markup(pages.render(template, links, layout="bare.html", name=page, **values))
            for page, template, values in _contents(pages, bool(runtime))
        ],
    )


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _asset(name: str, pages: Pages, links: Links) -> str:
    if name != "data.js":
        return packaged_text("assets", name)
    data = {
        "search": export_search(pages.base.entries),
        "pages": {
            entry.id: {
                "title": entry.title,
                "role": kind_of(entry),
                "summary": plain_text(pages.markdown(entry.summary, links, entry.id)),
                "messages": entry.messages,
                "href": links.entry(entry.id),
            }
            for entry in pages.base.entries.values()
        },
        "samples": {name: sample.log for name, sample in samples().items()},
    }
    return script_of("TRACEKB", data)
