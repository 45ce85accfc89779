"""Finds where the last attempt starts, in a log to which several runs were appended."""

from collections.abc import Sequence
from itertools import pairwise

from tracekb._lines.activity import Start
from tracekb._lines.progress import Sign
from tracekb._processes.events import Event
from tracekb._processes.nature import is_about_peer, is_report

# Ranks of one run print their first lines within this many seconds of each other.
START_UP_SECONDS = 60


def last_start(starts: Sequence[Start], events: Sequence[Event], signs: Sequence[Sign]) -> int:
    """The row at which the last attempt starts. The arguments are one file's, in its order.

    The log's first lines come again with each run, but also with each rank that has no tag:

        Loading the configuration                   rank 0
        RuntimeError: CUDA out of memory
        Loading the configuration                   rank 1, which is slower
        srun: error: n1: task 0: Exited with exit code 1
    """
    failures = [event for event in events if event.is_failure]
    for start, previous in pairwise([*reversed(starts), Start(0, None)]):
        before = [event for event in failures if previous.row <= event.at.row < start.row]
        after = [event for event in failures if event.at.row >= start.row]
        if not _is_another_rank(start, before, after, any(sign.row > start.row for sign in signs)):
            return start.row
    return 0


def _is_another_rank(start: Start, before: Sequence[Event], after: Sequence[Event], has_worked: bool) -> bool:
    if any(map(is_report, before)):
        # A launcher has closed the run before.
        return False
    last = before[-1].at.moment if before else None
    if start.moment and last and abs(gap := start.moment.since(last)) > START_UP_SECONDS:
        return gap < 0
    has_only_effects = bool(after) and all(is_report(event) or is_about_peer(event) for event in after)
    return has_only_effects and (not has_worked or any(map(is_about_peer, after)))
