"""A step in the library's own words, where its message says what to do."""

import re

from tracekb._diagnosis.step import Step
from tracekb._steps.situation import Situation
from tracekb._text.excerpts import code

MAX_QUOTED_WORDS = 42
_ADVICE = re.compile(r"(?i)^(?:please|try|consider|make sure|you (?:should|need|must|can))\b|(?:has to|must) be ")


def from_message(situation: Situation) -> Step | None:
    root = situation.root
    message = root.exception.message if root.exception else root.text
    for sentence in re.split(r"(?<=[.!?])\s+|\n", message):
        if _ADVICE.search(sentence) and len(sentence.split()) <= MAX_QUOTED_WORDS:
            return Step(f"Do as the message says: {code(sentence)}", None, "message")
    return None
