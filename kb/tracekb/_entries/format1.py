"""Says in today's patterns what an entry of format 1 meant.

There a pattern could start and end inside a word. A condition had no placeholders, its punctuation did not count, and
it was sought among all the lines nearby. A signature's placeholders had no kinds.
"""

import re

from tracekb._entries.pattern import KINDS, UNNAMED
from tracekb._text.markup import SIGNATURE_SYNTAX

# How far the conditions of a signature without `within` reached.
WITHIN = 1500

_OPEN_END = f"{{{UNNAMED}}}"
_BETWEEN_WORDS = re.compile(r"(?P<in_number>(?<=\d)[\W_]+(?=\d))|[\W_]+")
_OUTER_LETTER = re.compile(r"^(?=[^\W_])|(?<=[^\W_])$")


def signature(text: str) -> str:
    """Braces such as `{status:failed}` were the message's own."""
    return SIGNATURE_SYNTAX.sub(lambda found: "\\" * (found["kind"] not in (None, *KINDS)) + found[0], text)


def condition(text: str) -> str:
    """Without its spaces it finds "feature store", "feature_store" and "FeatureStore" alike."""
    return _OPEN_END + _BETWEEN_WORDS.sub(lambda found: " " * bool(found["in_number"]), text) + _OPEN_END


def note_pattern(text: str) -> str:
    return " ... ".join(_OUTER_LETTER.sub(_OPEN_END, part) for part in text.split(" ... "))
