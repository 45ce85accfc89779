"""The parts of an error line that differ between two runs of the same failure."""

from functools import lru_cache

from tracekb._text.patterns import NamedPattern, regex

# Tried in this order. A rule's name is the placeholder that a drafted signature gets.
RULES = (
    NamedPattern("url", r"\b[a-z][a-z0-9+]{1,12}://[^\s'\"<>)]+", "https://example.com/a?b=1"),
    NamedPattern("time", r"(?:\d{2,4}[-/]\d\d[-/]\d\d[ T])?\d\d?:\d\d:\d\d(?:[.,]\d+)?Z?", "2025-03-09 12:00:41,137"),
    NamedPattern(
        "path", r"(?<![\w/\\])(?!I/O)(?:[A-Za-z]:)?[\w.~-]*(?:[/\\]+[\w.@+=~-]*\w)+/?", "/data/run-7/model.pt"
    ),
    NamedPattern("shape", r"[\[(]-?\d+(?:, ?-?\d+)+,?[\])]", "[32, 128]"),
    NamedPattern("uuid", r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "79f80ad7-146c-4947-97c6-1676da6e8a0a"),
    NamedPattern("id", r"\b0x[0-9a-fA-F]+\b|\b(?=[a-f]*\d)[0-9a-f]{7,}\b", "0x7f3a"),
    NamedPattern("size", r"\b\d+(?:\.\d+)? ?(?:[KMGTk]i?B|bytes|ms)\b", "2.00 GiB"),
    NamedPattern("number", r"(?<![\w.-])-?\d+(?:[.,:]\d+)*(?:e[+-]?\d+)?[a-z]{0,2}(?![\w-])", "42"),
    NamedPattern(
        "name",
        r"(?<![\w.-])(?!(?:b?float|u?int|utf-?|sha|fp|bf)\d+\b)(?=[\w.-]*\d)\w(?:[\w.-]*\w)?(?<!Error)(?!\w|\.\w)",
        "node-17",
    ),
)
VARYING = regex("|".join(f"(?P<{rule.name}>{rule.pattern})" for rule in RULES))

_SHAPE_LENGTH = 400


@lru_cache(maxsize=256)
def template_of(text: str) -> str:
    """An error line without its times, ranks, paths and sizes."""
    return " ".join(VARYING.sub("#", text.strip()[:_SHAPE_LENGTH]).split())
