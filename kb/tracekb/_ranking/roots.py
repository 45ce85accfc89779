"""Picks the one error that comes first, and those to show beside it."""

from collections.abc import Sequence
from typing import NamedTuple

from tracekb._diagnosis.failure import Frame
from tracekb._lines.severity import Severity
from tracekb._processes.chains import where_of
from tracekb._processes.events import Event, Outlived
from tracekb._processes.nature import is_failed_request, is_follow_on
from tracekb._processes.sequels import LONG_ROWS
from tracekb._ranking.causes import Ranking
from tracekb._text.templates import template_of

MAX_BESIDE = 8


class Beside(NamedTuple):
    event: Event
    remark: str


def root_of(ranking: Ranking) -> Event | None:
    if ranking.verdict in ("harmless", "no_error"):
        return None
    if ranking.independent and ranking.verdict == "unknown":
        return ranking.independent[0]
    error = next(iter(ranking.unexplained), None)
    if ranking.verdict == "unknown":
        return error
    known = _fullest(ranking.candidates[0].events)
    if ranking.verdict == "cause" or error is None:
        return known
    says_less = error.severity == Severity.LOGGED and (where_of(known.at) or error.order > known.order)
    return known if says_less and known.severity >= Severity.LOGGED else error


def _fullest(events: Sequence[Event]) -> Event:
    """A line that comes with a traceback says more than the same entry's line without one.

    (Worker pid=71) CUDA Error: out of memory
    RuntimeError: CUDA Error: out of memory         under the frames
    """
    raised_again = [one for one in events[0].alike if events[0].at.text in one.at.text]
    live = (one for one in (*events, *raised_again) if not one.survived)
    return next((one for one in live if where_of(one.at)), events[0])


def place_after(root: Event, events: Sequence[Event]) -> Frame | None:
    """Native code or a logger prints the error, and then Python raises one, with the user's frames."""
    live = (one for event in events for one in event.alike if not one.survived)
    later = (one.at for one in live if one.file is root.file and one.at.row > root.at.row and where_of(one.at))
    own = (at for at in later if at.writer is None or root.at.writer in (None, at.writer))
    first = min(own, key=lambda at: at.row, default=None)
    last_row = root.finding.occurrences[-1].row
    return where_of(first) if first and first.rows.start - last_row <= LONG_ROWS else None


def beside(root: Event, ranking: Ranking, events: Sequence[Event]) -> list[Beside]:
    if ranking.independent:
        others = [event for event in ranking.independent if event.at.traceback is not root.at.traceback]
        return [Beside(event, "") for event in others[:MAX_BESIDE]]
    ending = ending_of(root, events)
    return [Beside(ending, "this came later, and ended the job")] if ending else []


def ending_of(root: Event, events: Sequence[Event]) -> Event | None:
    """A later uncaught exception that nothing shows to follow from the root."""
    for event in reversed([event for event in events if event.order > root.order]):
        traceback = event.at.traceback
        if event.survived or event.fate != "uncaught" or event.standing != "leads" or event.role == "symptom":
            continue
        is_whole = traceback is not None and traceback.type and traceback.frames
        if is_whole and not _is_copy(event, root):
            return event
    return None


def _is_copy(event: Event, root: Event) -> bool:
    if event.rule and root.rule:
        return event.rule.entry is root.rule.entry
    return template_of(event.at.text) in template_of(root.at.text)


def is_in_doubt(root: Event, events: Sequence[Event]) -> bool:
    """Whether the root may have been handled, so that trying again would only meet another error."""
    ending = ending_of(root, events)
    if ending and not is_follow_on(ending):
        return True
    if root.fate == "caught" and root.at.output.lines:
        return True
    last = root.at.chain.tracebacks[-1] if root.at.chain else None
    return last is not None and last.link == "during" and last.rule is None


def earlier_run(events: Sequence[Event]) -> Event | None:
    """What ended the last failed run, in a log whose last run did not fail."""
    earlier = (one for event in events for one in event.alike if one.outlived == Outlived.EARLIER_ATTEMPT)
    failed = (one for one in earlier if one.is_failure and one.standing == "leads" and one.fate != "ignored")
    return max(failed, key=lambda one: (one.role != "symptom", one.fate == "uncaught", one.at.row), default=None)


def failed_requests(events: Sequence[Event]) -> dict[str, int]:
    """How many requests a server outlived, by entry or else by template. One request may hit an entry in two lines."""
    counts: dict[str, int] = {}
    for event in events:
        is_error = event.is_failure and (event.rule or event.has_frames) and event.standing == "leads"
        if is_error and event.outlived == Outlived.SERVED and is_failed_request(event):
            key = event.rule.entry.id if event.rule else event.finding.template
            counts[key] = max(event.count, counts.get(key, 0))
    return counts
