"""The Whoosh index, and each term's BM25 scores. Only this module uses Whoosh, and never its query parser."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial

from tracekb._cache import cached
from tracekb._entries.model import Entry
from tracekb._search.documents import SCORE_SCALE, commonness, weighted_terms
from tracekb._search.terms import GROUP_MARK, synonyms

# BM25's parameters. Against Whoosh's defaults, a repeated word counts for more and a long entry loses less, since the
# long entries are the common failures.
K1, B = 2.0, 0.5
# A word in the synonym table is two terms, itself and its group, which share the weight of one. So a synonym earns
# this much of what the very word does.
GROUP_SHARE = 0.65

_FIELD = "terms"


class Engine:
    """Safe to share between threads. `holders` has the number of entries that hold each term."""

    def __init__(self, entries: Mapping[str, Entry], version: str) -> None:
        _import_whoosh()
        from whoosh.filedb.filestore import RamStorage

        storage = RamStorage()
        inputs = [version.encode(), repr(synonyms()).encode()]
        storage.files, self.holders = cached("search", inputs, partial(_build, entries.values()))
        self._index = storage.open_index()
        self._commonness = list(map(commonness, entries.values()))
        # Whoosh scores in Python, and the same common words come in query after query.
        self._scores: dict[str, dict[int, int]] = {}

    def weight(self, term: str) -> float:
        """About what an entry scores for holding the term once. A term that none holds weighs most."""
        rarity = 1 + math.log(len(self._commonness) / (self.holders.get(term, 0) + 1))
        return SCORE_SCALE * _share_of(term) * rarity

    def scores(self, terms: Iterable[str]) -> dict[str, dict[int, int]]:
        """For each of these indexed terms, the score of every entry that holds it, by the entry's position."""
        from whoosh.scoring import BM25F

        wanted = list(terms)
        # A searcher is not safe to share between threads, and is cheap to open.
        with self._index.searcher(weighting=BM25F(B=B, K1=K1)) as searcher:
            for term in (term for term in wanted if term not in self._scores):
                found, scale = {}, SCORE_SCALE * _share_of(term)
                postings = searcher.postings(_FIELD, term)
                while postings.is_active():
                    found[postings.id()] = round(scale * postings.score() * self._commonness[postings.id()])
                    postings.next()
                self._scores[term] = found
        return {term: self._scores[term] for term in wanted}


def _share_of(term: str) -> float:
    if term.startswith(GROUP_MARK):
        return GROUP_SHARE
    return 1 - GROUP_SHARE if term in synonyms() else 1


def _build(entries: Iterable[Entry]) -> tuple[dict[str, bytes], dict[str, int]]:
    """The index's files, and the number of entries that hold each term.

    All of an entry's texts go into one field, as `term^weight`. With a field for each, BM25 would reward one word in
    five fields above five words in one.
    """
    import tempfile

    from whoosh.analysis import DelimitedAttributeFilter, RegexTokenizer
    from whoosh.fields import TEXT, Schema
    from whoosh.filedb.filestore import FileStorage, RamStorage

    schema = Schema(**{_FIELD: TEXT(RegexTokenizer(r"[^\n]+") | DelimitedAttributeFilter(), phrase=False)})
    holders: Counter[str] = Counter()
    storage = RamStorage()
    # By default every RamStorage, in every process, spills into the same temporary folder.
    with tempfile.TemporaryDirectory() as folder:
        storage.temp_storage = lambda name=None: FileStorage(f"{folder}/{name}").create()
        writer = storage.create_index(schema).writer()
        for entry in entries:
            weights = weighted_terms(entry)
            holders.update(weights.keys())
            writer.add_document(**{_FIELD: "\n".join(f"{term}^{weight}" for term, weight in weights.items())})
        writer.commit()
    return dict(storage.files), dict(sorted(holders.items()))


def _import_whoosh() -> None:
    """Whoosh 2.7.4 has invalid escapes, which warn when its bytecode is not cached."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)
        warnings.simplefilter("ignore", DeprecationWarning)
        import whoosh.codec.whoosh3
        import whoosh.fields
        import whoosh.index
        import whoosh.query
        import whoosh.searching
        import whoosh.writing  # noqa: F401
