"""A query to the entries that fit it, each with a snippet."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import OSA

from tracekb._entries.model import Entry
from tracekb._search.documents import SCORE_SCALE
from tracekb._search.engine import Engine
from tracekb._search.terms import GROUP_MARK, WORD, filler_stems, located_terms, synonyms, terms_of
from tracekb._text.markup import LINK

MAX_QUERY_CHARACTERS = 20_000
# A pasted line says what it has to say early.
MAX_WORDS = 128
# Each term costs time, so a long query keeps its rarest.
MAX_TERMS = 48
# A shorter word with one letter changed is another word.
MIN_TYPO_LETTERS = 4
# An entry fits if it holds every term, or scores this share of the query's weight. One that only shares a word scores
# less. A higher share starts to turn away descriptions of failures that do have an entry.
MIN_FIT = 1.1
# A pasted line is full of paths and names that no entry has, so only this many terms make up a query's weight.
WEIGHED_TERMS = 8
SNIPPET_WIDTH = 220


@dataclass(frozen=True, slots=True)
class SearchResult:
    """An entry that a search found. `highlights` are the (start, end) offsets of the query's words in `snippet`."""

    id: str
    title: str
    score: float
    snippet: str
    highlights: tuple[tuple[int, int], ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "title": self.title,
            "score": self.score,
            "snippet": self.snippet,
            "highlights": [list(span) for span in self.highlights],
        }


class SearchIndex:
    """Built on first use, and then safe to share between threads."""

    def __init__(self, entries: Mapping[str, Entry], version: str) -> None:
        self.entries, self._version = entries, version
        self._lock = threading.Lock()
        self._engine: Engine | None = None

    @property
    def engine(self) -> Engine:
        with self._lock:
            self._engine = self._engine or Engine(self.entries, self._version)
            return self._engine

    def search(self, query: str, limit: int) -> list[SearchResult]:
        """The entries that fit some words, the best first."""
        words = list(islice(WORD.finditer(query[:MAX_QUERY_CHARACTERS]), MAX_WORDS))
        if not words or limit < 1:
            return []
        terms = {term.text for term in located_terms(query[: words[-1].end()], self._corrected)}
        return [self.result(id_, score, terms) for id_, score in self.ranked(terms)[:limit]]

    def ranked(self, terms: Iterable[str]) -> list[tuple[str, float]]:
        """The id and score of every entry that fits the terms. Equal scores keep the entries' order."""
        engine, holders = self.engine, self.engine.holders
        # An unknown word counts against every entry, and an unknown number does not.
        wanted = {term for term in terms if term in holders or term.isalpha()}
        rarest = sorted(holders.keys() & wanted, key=lambda term: (holders[term], term))[:MAX_TERMS]
        scores = engine.scores(rarest)
        totals: Counter[int] = Counter()
        for by_entry in scores.values():
            totals.update(by_entry)
        # A word that has synonyms is held through its group.
        needed = [scores.get(term, ()) for term in wanted if term not in synonyms()]
        least = MIN_FIT * sum(sorted(map(engine.weight, wanted))[-WEIGHED_TERMS:])
        fitting = [at for at in totals if totals[at] >= least or all(at in holding for holding in needed)]
        ids = list(self.entries)
        return [(ids[at], totals[at] / SCORE_SCALE) for at in sorted(fitting, key=lambda at: (-totals[at], at))]

    def result(self, id_: str, score: float, terms: Iterable[str]) -> SearchResult:
        """The snippet is the summary or the message that holds most of the terms."""
        entry, wanted = self.entries[id_], set(terms)
        snippet = max(_snippets(entry.summary, entry.messages), key=lambda one: len(wanted & one[1]))[0]
        if len(snippet) > SNIPPET_WIDTH:
            snippet = snippet[:SNIPPET_WIDTH].rpartition(" ")[0] + "…"
        hits = [term for term in located_terms(snippet) if term.text in wanted]
        marked = (word for word in WORD.finditer(snippet) if any(hit.start <= word.start() < hit.end for hit in hits))
        return SearchResult(id_, entry.title, score, snippet, tuple(word.span() for word in marked))

    def _corrected(self, stem: str) -> str:
        """For a stem that is known nowhere: the commonest term that it is a typo of, or else is the start of."""
        holders = self.engine.holders
        is_known = stem in holders or stem in synonyms() or stem in filler_stems()
        if is_known or len(stem) < MIN_TYPO_LETTERS or not stem.isalpha():
            return stem
        terms = [term for term in holders if not term.startswith(GROUP_MARK)]
        near = process.extract(stem, terms, scorer=OSA.distance, score_cutoff=1, limit=None)
        options = [term for term, _, _ in near] or [term for term in terms if term.startswith(stem)]
        return min(options, key=lambda term: (-holders[term], term), default=stem)


@lru_cache(maxsize=1024)
def _snippets(summary: str, messages: tuple[str, ...]) -> list[tuple[str, frozenset[str]]]:
    """An entry's texts that a result may show, each with its terms."""
    texts = (" ".join(LINK.sub(r"\1", summary).replace("`", "").split()), *messages)
    return [(text, frozenset(terms_of(text))) for text in texts]
