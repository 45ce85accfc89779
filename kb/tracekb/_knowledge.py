"""A set of entries, compiled for the stages that use them."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from tracekb._entries.loading import load_entries, version_of
from tracekb._entries.model import Entry
from tracekb._scanning.anchors import Anchors

if TYPE_CHECKING:
    from tracekb._search.index import SearchIndex


class Knowledge:
    """`follows` maps each id to the ids of all that can follow from it. Safe to share between threads."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = MappingProxyType({entry.id: entry for entry in sorted(entries, key=lambda entry: entry.id)})
        self.version = version_of(self.entries.values())
        self.anchors = Anchors(self.entries.values())
        self.follows = _what_follows(self.entries)

    @cached_property
    def index(self) -> "SearchIndex":
        from tracekb._search.index import SearchIndex

        return SearchIndex(self.entries, self.version)


def load_knowledge(folders: Iterable[str | Path]) -> Knowledge:
    """The bundled entries, with each folder laid over them in turn."""
    return Knowledge(load_entries([Path(folder) for folder in folders]))


def _what_follows(entries: Mapping[str, Entry]) -> dict[str, frozenset[str]]:
    explained = {id_: _all_explained_by(id_, entries) for id_ in entries}
    wrappers = [entry.id for entry in entries.values() if entry.follows_any]
    for id_, entry in entries.items():
        # Between two wrappers, only `explains` says which comes first.
        if not entry.follows_any and entry.role == "cause":
            explained[id_] |= {wrapper for wrapper in wrappers if id_ not in explained[wrapper]}
    return explained


def _all_explained_by(id_: str, entries: Mapping[str, Entry]) -> frozenset[str]:
    found: set[str] = set()
    waiting = [id_]
    while waiting:
        new = [other for other in entries[waiting.pop()].explains if other in entries and other not in found]
        found.update(new)
        waiting += new
    return frozenset(found - {id_})
