"""Finds where a person writes between the excerpts of logs in a bug report."""

from tracekb._logs.window import Window
from tracekb._text.patterns import NamedPattern, regex

# Nobody types into a longer text. Sentences in one are a language model's prompts and answers.
MAX_REPORT_BYTES = 128 << 10

# Each is matched at the start of a paragraph.
PROSE = (
    NamedPattern(
        "heading", r"#{2,4} [A-Z][\w ,?/'-]{3,60}$|\*\*[A-Z][\w ,?/'-]{3,60}:?\*\*:?$", "### Expected behavior"
    ),
    NamedPattern("fence", r"```\w*$", "```"),
    NamedPattern(
        "first person",
        r"(?:(?:[A-Z][a-z]*|but|and|so),? (?:[a-z']+,? ){0,6})?(?:I|I'm|I've|[Mm]y) [a-z]+ \w",
        "When I run it again",
    ),
    NamedPattern("greeting", r"(?:Hi|Hello|Thanks|Thank you|Any (?:idea|help|suggestion)s?)\b", "Any ideas?"),
    NamedPattern(
        "talk of the failure",
        r"(?:Th(?:is|e same|e above) (?:error|problem|issue)|The (?:solution|fix|workaround)) (?:is|was|occurs)",
        "The solution is:",
    ),
    NamedPattern(
        "caption",
        r"(?:[A-Za-z']+,? ){0,8}(?:logs?|stack ?trace|error message)(?: [\w-]+){0,6}:$",
        "Here is the log of a good run:",
    ),
)
_PROSE = regex("|".join(f"(?:{rule.pattern})" for rule in PROSE).encode())


def prose_rows(window: Window) -> list[int]:
    """The rows at which a paragraph of prose starts. Each ends the excerpt before it."""
    if len(window.data) > MAX_REPORT_BYTES:
        return []
    rows = window.raw
    starts = (row for row in range(1, len(rows)) if not rows[row - 1].strip() or rows[row].startswith(b"```"))
    return [row for row in starts if _PROSE.match(rows[row].rstrip())]
