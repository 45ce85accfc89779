"""Which lines belong to one error: its message and, if it has one, its whole chain of tracebacks."""

from collections.abc import Iterator
from itertools import islice

from tracekb._lines.severity import Severity, severity
from tracekb._logs.window import Line, Window
from tracekb._tracebacks.finder import Tracebacks

# An error's message may run on for this many lines.
MESSAGE_LINES = 4


def own_lines(window: Window, tracebacks: Tracebacks, line: Line, step: int) -> Iterator[Line]:
    """The lines of the same error after `line` (step 1) or before it (step -1), the nearest first.

    Outside a traceback, a message starts on a line that is marked as an error, and runs on over unmarked lines:

        Error response from daemon: failed to create task:      its start
          mount /data: no such file or directory                more of it
        INFO retrying in 5 s                                    another message
    """
    lines = window.lines_from(line, step)
    claim = tracebacks.claim_on(line)
    if claim and line is not (edge := claim.chain.last if step > 0 else claim.chain.first):
        for other in lines:
            yield other
            if other.place >= edge.place if step > 0 else other.place <= edge.place:
                break
    near = list(islice(lines, MESSAGE_LINES))
    unmarked = next((at for at, other in enumerate(near) if _starts_message(tracebacks, other)), len(near))
    if step > 0:
        yield from near[:unmarked]
    elif claim:
        # "Process ForkPoolWorker-1:" introduces the traceback below it.
        yield from (other for other in near[:1] if other.text.rstrip().endswith(":"))
    elif not _starts_message(tracebacks, line):
        has_start = unmarked < len(near) and severity(near[unmarked]) >= Severity.LOGGED
        yield from near[: unmarked + has_start]


def _starts_message(tracebacks: Tracebacks, line: Line) -> bool:
    return severity(line) not in (Severity.NONE, Severity.WORDS) or tracebacks.starts_stack(line)
