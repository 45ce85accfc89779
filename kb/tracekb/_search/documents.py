"""The texts that an entry is found by, and how much each counts."""

import math
import re
from collections import defaultdict

from tracekb._entries.model import CONFIRM, EXAMPLE, FIX, WHY, Entry, signatures_of
from tracekb._search.terms import terms_of
from tracekb._signals import spellings_of
from tracekb._text.markup import LINK, SIGNATURE_SYNTAX

# What one occurrence of a word adds to its count in the entry. Messages count for little because an entry repeats the
# same words in many of them.
FIELD_WEIGHTS = {"title": 2.0, "keywords": 1.5, "summary": 1.5, "messages": 0.7, "body": 0.5}

_CLASS_NAME = re.compile(
    r"""
      \b [A-Z]\w* (?:Error|Exception|Warning) \b     # SSLError
    | (?<=\.) (?:[A-Z][a-z0-9]+){2,} (?=:\ )         # requests.exceptions.ReadTimeout: ...
    """,
    re.VERBOSE,
)
# Scores are whole numbers of this many to a point, so that a browser adds them up to exactly the same totals.
SCORE_SCALE = 10
# A failure that is printed in many ways is one that many meet. Each doubling of its signatures adds this to its scores.
BONUS_PER_DOUBLING = 0.1


def commonness(entry: Entry) -> float:
    return 1 + BONUS_PER_DOUBLING * math.log2(len(signatures_of(entry)))


def weighted_terms(entry: Entry) -> dict[str, float]:
    """How often each term occurs in an entry, by the weights of the fields."""
    counts: dict[str, float] = defaultdict(float)
    for field, text in fields_of(entry).items():
        for term in terms_of(text):
            counts[term] += FIELD_WEIGHTS[field]
    return counts


def fields_of(entry: Entry) -> dict[str, str]:
    signals = sorted({signature.signal for signature in signatures_of(entry) if signature.signal})
    return {
        "title": f"{entry.id} {entry.title}",
        "keywords": " ".join((*entry.keywords, *entry.tags, *map(spellings_of, signals), *class_names_of(entry))),
        "summary": LINK.sub(r"\1", entry.summary),
        "messages": SIGNATURE_SYNTAX.sub(" ", " ".join(entry.messages)),
        "body": LINK.sub(r"\1", " ".join(entry.sections.get(name, "") for name in (WHY, CONFIRM, FIX))),
    }


def class_names_of(entry: Entry) -> list[str]:
    """The exception classes in an entry's examples. Signatures mostly leave them out, and people search for them."""
    return sorted(set(_CLASS_NAME.findall(entry.sections.get(EXAMPLE, ""))))
