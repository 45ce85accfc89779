"""Recognises what tracekb itself wrote. It quotes errors and gives advice on them, and is evidence of nothing."""

import re
from collections.abc import Iterable, Iterator

# `tracekb run` puts its diagnosis between these, and from there it gets into the job's log.
OPENING, CLOSING = "tracekb: the job ", "tracekb: end of the diagnosis"
# No diagnosis is longer, even with a launcher's prefix on each line.
_LONGEST = 64 << 10

_REPORT = rb"""(?x)\s*(?:
    <!--[ ]tracekb:                                                     # a comment
    | \{\s*"verdict":[ ]?"\w+",\s*"(?:root|step|matches)":              # a diagnosis as JSON
    | \{\s*"(?:totals":[ ]?\{\s*"jobs"|fingerprint_version")            # triage's JSON
    | [#* ]*[\d,]+[ ]jobs?:[ ][\d,]+[ ](?:failed|finished)              # triage's text and Markdown
    | <!doctype[ ]html>[\s\S]{0,500}<title>Job[ ]report:                # triage's page
    | (?:\S.*\n){1,2} (?:[ ]{4}.*\n){0,8} [ ]{2}.*\(.+\)\n              # a diagnosis as text: the error, its place,
      (?:[ ]{2}.*\n){0,5} \n (?:.+\n){0,12} \n? Do[ ]this\n               # the reason and the step
    )"""


def is_own_report(head: bytes) -> bool:
    return re.match(_REPORT, head) is not None


def without_own_reports(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Empties the lines of each diagnosis that `tracekb run` printed. The line that says how the job ended stays."""
    opening, closing = OPENING.encode(), CLOSING.encode()
    held = b""
    for chunk in chunks:
        data, done = held + chunk, 0
        while (end := data.find(closing, done)) >= 0:
            start = data.rfind(opening, max(done, end - _LONGEST), end)
            start = end if start < 0 else data.find(b"\n", start, end) + 1 or end
            yield data[done:start] + b"\n" * data.count(b"\n", start, end)
            done = end + len(closing)
        kept = max(done, len(data) - _LONGEST)
        yield data[done:kept]
        held = data[kept:]
    yield held
