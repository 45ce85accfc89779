"""Reads the table that Slurm's `sacct` prints, in which each row is how a job or a step ended.

JobID             State    Elapsed
------------ ---------- ----------
4100            TIMEOUT   04:00:12
"""

from collections.abc import Iterator
from typing import NamedTuple

from tracekb._logs.window import Line, Window
from tracekb._text.patterns import regex

# sacct cuts a state at the width of its column, and marks that with a plus: `OUT_OF_ME+`.
FAILING_STATES = ("TIMEOUT", "DEADLINE", "NODE_FAIL", "BOOT_FAIL", "PREEMPTED", "OUT_OF_MEMORY", "CANCELLED", "FAILED")
MAX_TABLE_ROWS = 200

_HEADING = regex(rb"JobID.*State|State.*JobID")
_ROW = regex(r"(?:^|[\s|])\d+(?:[_+]\d+)?(?P<step>\.\w+\+?)?(?=[\s|]|$)")
_STATE = regex(rf"(?<![^\s|])(?:{'|'.join(state[:9] for state in FAILING_STATES)})[A-Z_]*\+?(?![^\s|])")


class Accounted(NamedTuple):
    """A row whose state, from `start` to `end`, is a failing one."""

    line: Line
    start: int
    end: int
    state: str


def failures_in_table(window: Window) -> Iterator[Accounted]:
    if b"JobID" not in window.distinct:
        return
    headings = [outline for outline in window.samples if b"JobID" in outline and _HEADING.search(outline)]
    for heading in (window.lines_at(window.outlines.index(outline))[-1] for outline in headings):
        for line in window.lines_from(heading, 1, MAX_TABLE_ROWS):
            job, found = _ROW.search(line.text), _STATE.search(line.text)
            if job is None and line.text.strip(" -"):
                break
            # Slurm cancels a job's steps whatever ended the job.
            if job and found and not (job["step"] and found[0].startswith("CANCELLED")):
                state = next(state for state in FAILING_STATES if found[0].startswith(state[:9]))
                yield Accounted(line, *found.span(), state)
