"""The data that the static site's `search.js` runs on: Whoosh's own scores, and the tables that make terms."""

from collections.abc import Mapping
from typing import Any

from tracekb._entries.loading import version_of
from tracekb._entries.model import Entry
from tracekb._search import index, terms
from tracekb._search.documents import SCORE_SCALE
from tracekb._search.engine import GROUP_SHARE, Engine


def export_search(entries: Mapping[str, Entry]) -> dict[str, Any]:
    """Plain JSON values. A term's postings are a position in `ids`, its score, the next position, and so on."""
    engine = Engine(entries, version_of(entries.values()))
    return {
        "ids": list(entries),
        "camelHump": terms.CAMEL_HUMP.pattern,
        "spelling": [[rule.pattern.pattern, rule.replacement] for rule in terms.SPELLING_RULES],
        "filler": sorted(terms.filler_stems()),
        "synonyms": dict(terms.synonyms()),
        "groupMark": terms.GROUP_MARK,
        "fit": {"least": index.MIN_FIT * SCORE_SCALE, "terms": index.WEIGHED_TERMS, "groupShare": GROUP_SHARE},
        "limits": {
            "camel": terms.MIN_CAMEL_LETTERS,
            "phrase": terms.LONGEST_PHRASE,
            "words": index.MAX_WORDS,
            "terms": index.MAX_TERMS,
            "typo": index.MIN_TYPO_LETTERS,
        },
        "postings": {
            term: [number for posting in scores.items() for number in posting]
            for term, scores in engine.scores(engine.holders).items()
        },
    }
