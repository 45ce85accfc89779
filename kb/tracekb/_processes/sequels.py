"""Measures how far a process went on after an error."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

from tracekb._lines.activity import ENOUGH_LINES
from tracekb._lines.progress import Sign, sign_of
from tracekb._processes.events import Event
from tracekb._processes.nature import is_interrupt
from tracekb._text.fold import letters_of

# A logger's record with a time is surer than a plain line, which may be more of the error's message.
ENOUGH_RECORDS = 2
# Longer than any message, any native stack, and what the other ranks print before their launcher stops them.
LONG_ROWS = 100
# A progress bar redraws itself once or twice as a job dies, and the other ranks may take a few steps more.
ENOUGH_STEPS = 3
MANY_STEPS = 10
# The buffer of standard output holds about this many rows.
FLUSHED_ROWS = 120
# Lines that start with this many letters alike were printed by the same statement.
_SAME_LINE = 8


class Sequel(IntEnum):
    NOTHING = 0
    A_LINE = 1  # one line of ordinary output
    OUTPUT = 2  # several
    LONG_OUTPUT = 3
    A_FINISH = 4  # a word that the work is done, which a job script may print whatever happened
    STEPS = 5  # a few steps or requests, one and a finish, or a server that has started
    MANY_STEPS = 6  # or a few and a finish


def output_after(event: Event, until: int) -> Sequel:
    """What its process printed between the event and the row `until`."""
    lines, records = (bisect_left(rows, until) for rows in event.at.output)
    if until - event.at.rows.stop > LONG_ROWS and 2 * lines >= ENOUGH_LINES:
        return Sequel.LONG_OUTPUT
    if lines >= ENOUGH_LINES or records >= ENOUGH_RECORDS:
        return Sequel.OUTPUT
    return Sequel.A_LINE if lines else Sequel.NOTHING


def work_in(signs: Sequence[Sign], has_finished: bool) -> Sequel:
    """What the signs after an error amount to. `has_finished` says that the job is known to have."""
    counters: dict[bytes, set[str]] = defaultdict(set)
    for sign in signs:
        if sign.counter:
            counters[_statement_of(sign.text)].add(sign.counter)
    # Steps come from one line that is printed again and again. `epochs: 10` and `steps: 50` are settings.
    steps = len({counter for alike in counters.values() if len(alike) > 1 for counter in alike}) or bool(counters)
    has_finished = has_finished or any(sign.kind in ("finish", "shutdown") for sign in signs)
    if steps >= (ENOUGH_STEPS if has_finished else MANY_STEPS):
        return Sequel.MANY_STEPS
    if steps >= (1 if has_finished else ENOUGH_STEPS) or any(sign.kind == "ready" for sign in signs):
        return Sequel.STEPS
    return Sequel.A_FINISH if has_finished or steps > 1 else Sequel.NOTHING


@lru_cache(maxsize=1024)
def _statement_of(text: str) -> bytes:
    return letters_of(text)[:_SAME_LINE]


def may_be_flushed(event: Event, signs: Sequence[Sign], has_failed: bool) -> bool:
    """Whether the steps after a process's end may have been taken before it. `has_failed` is the job's exit status.

    Standard output is written late, from its buffer, or is joined to the errors afterwards by `cat job.err job.out`:

        RuntimeError: CUDA out of memory
        step 0 | loss 2.31
    """
    later = [sign for sign in signs if sign.row > event.at.row]
    last = next((sign.moment for sign in reversed(later) if sign.moment), None)
    if last and event.at.moment and event.at.timed:
        return last.since(event.at.moment) <= 0
    if event.file.end - event.at.row <= FLUSHED_ROWS:
        return True
    # A progress bar goes to standard error, which is never late.
    if any(sign.kind == "finish" for sign in later) or sum("%|" in sign.text for sign in later) >= MANY_STEPS:
        return False
    if last and event.at.moment:
        return last.since(event.at.moment) <= 0
    # Whoever presses Ctrl-C is at a terminal, which has one stream.
    return has_failed or not (any(map(_is_step, event.at.before)) or _is_at_start_up(event) or is_interrupt(event))


def _is_step(row: bytes) -> bool:
    return sign_of(0, row) is not None


def _is_at_start_up(event: Event) -> bool:
    """A process that died while it imported its modules has taken no steps."""
    frames = event.at.traceback.frames if event.at.traceback else []
    return any((frame.code or "").startswith(("import ", "from ")) for frame in frames)
