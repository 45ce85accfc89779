"""A loaded knowledge base: the entries, the matcher and the search index behind one object."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from tracekb._diagnosis.model import Diagnosis
from tracekb._entries.loading import load_entries
from tracekb._entries.model import Entry
from tracekb._knowledge import Knowledge
from tracekb._pipeline import diagnose
from tracekb._reading.job import job_in_memory, job_of_excerpt, job_of_paths
from tracekb._search.index import MAX_QUERY_CHARACTERS, SearchResult
from tracekb._search.terms import terms_of


class KnowledgeBase:
    """Made by `load`. It is immutable, and safe to share between threads."""

    __slots__ = ("_knowledge",)

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._knowledge = Knowledge(entries)

    @property
    def entries(self) -> Mapping[str, Entry]:
        """The entries by id, sorted."""
        return self._knowledge.entries

    @property
    def version(self) -> str:
        """A hash of the entries: a diagnosis's `kb_version`."""
        return self._knowledge.version

    def match(
        self,
        log: str | bytes | Mapping[str, str | bytes] | BaseException,
        exit_code: int | None = None,
        *,
        context: int = 0,
        max_size: int | None = None,
    ) -> Diagnosis:
        """Diagnose one job from its log, its files by name, or the exception that it raised.

        Bytes may be in any form that a file may. `exit_code` adds what the log may not show, `context` asks for that
        many lines around each hit, and `max_size` is the most bytes to read, all files together and unpacked.

        Raises InputError if it is no log, or is empty and no exit code is given; InputTooLargeError past a limit.
        """
        job = job_in_memory(log, exit_code, max_size)
        return diagnose(self._knowledge, job, context=context, parallel=True)

    def match_files(self, *paths: str | os.PathLike[str], exit_code: int | None = None) -> Diagnosis:
        """Diagnose one job from its files and folders, streaming. docs/inputs.md lists the forms they may have.

        Raises InputError for a named file that cannot be read. One in a folder or an archive becomes a warning.
        """
        job = job_of_paths([os.fspath(path) for path in paths], exit_code)
        return diagnose(self._knowledge, job, parallel=True)

    def search(self, query: str, limit: int = 10) -> list[SearchResult]:
        """The entries that fit some words or a pasted line, the best first."""
        query = query[:MAX_QUERY_CHARACTERS]
        results = self._knowledge.index.search(query, limit)
        if limit < 1:
            return []
        # A pasted line is better served by the matcher than by its words.
        matches = diagnose(self._knowledge, job_of_excerpt(query)).matches
        if not matches:
            return results
        shown = min(matches, key=lambda match: self.entries[match.id].fallback).id
        first = self._knowledge.index.result(shown, results[0].score if results else 0.0, terms_of(query))
        return [first, *(result for result in results if result.id != shown)][:limit]


def load(*folders: str | os.PathLike[str]) -> KnowledgeBase:
    """The bundled entries, with those in each folder added. The same id replaces an earlier entry.

    Raises EntryError, with the file and the line, for an entry that cannot be loaded.
    """
    return KnowledgeBase(load_entries([Path(folder) for folder in folders]))
