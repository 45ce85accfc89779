"""Orders the errors that no entry explains by how likely each is to be the root."""

from collections.abc import Sequence

from tracekb._lines.severity import Severity
from tracekb._processes.events import Event
from tracekb._processes.nature import is_about_peer
from tracekb._scanning.looks import WORDS_BEFORE_FAILURE

# A logged error this near before a traceback is the message that the traceback was logged with.
LOGGED_BEFORE_STACK = 5


def unexplained_errors(events: Sequence[Event], has_match: bool) -> list[Event]:
    live = [event for event in events if not event.survived and event.role != "harmless"]
    failures = [event for event in live if event.rule or event.severity != Severity.WORDS]
    errors = [event for event in live if not event.rule]
    starts = {(event.file, row) for event in failures for row in (event.at.rows.start, event.at.row)}

    def leads_to_failure(event: Event) -> bool:
        return any((event.file, event.at.row + step) in starts for step in range(1, WORDS_BEFORE_FAILURE + 1))

    grave = _without_copies([event for event in errors if event.severity > Severity.WORDS], live)
    words = [event for event in errors if event.severity == Severity.WORDS]
    if has_match or grave:
        mild = [event for event in words if event.order < failures[0].order and leads_to_failure(event)]
    else:
        mild = words + [event for event in errors if event.severity == Severity.STATUS]
    errors = grave + mild
    if symptom := next((event for event in failures if event.role == "symptom"), None):
        # A launcher's own traceback follows its report, and pastes often end inside it.
        errors = [event for event in errors if event.order < symptom.order or not _is_cut_off(event)]
    cut_off = {
        (e.file, e.at.rows.start - step) for e in errors if _is_cut_off(e) for step in range(LOGGED_BEFORE_STACK)
    }

    def likelihood(event: Event) -> tuple[int, int, int]:
        severity = event.severity
        if severity == Severity.WORDS and leads_to_failure(event):
            # What a process said just before its failure was reported says more than the report.
            severity = Severity.RAISED if failures[0].role == "symptom" else Severity.FATAL
        elif severity == Severity.LOGGED and (event.file, event.at.rows.stop) in cut_off:
            # It is the message that a traceback was logged with, and that traceback names no exception.
            severity = Severity.FATAL
        return -severity, _remoteness(event), event.order

    return sorted(errors, key=likelihood)


def _is_cut_off(event: Event) -> bool:
    return event.at.traceback is not None and event.at.traceback.cut_off


def _remoteness(event: Event) -> int:
    """Among errors equally grave, how far one is from the failure itself."""
    if event.standing != "leads":
        return 3
    if is_about_peer(event):
        return 2
    is_a_librarys = event.at.traceback is not None and not event.at.traceback.where
    return 1 if is_a_librarys and event.fate in ("caught", "background") else 0


def _without_copies(errors: list[Event], live: Sequence[Event]) -> list[Event]:
    """A logger, a summary or a second rank repeats an exception's line without its frames."""
    tracebacks = (event.at.traceback for event in live if event.at.traceback and event.at.traceback.frames)
    whole = {f"{one.type}: {one.message}".partition("\n")[0][:60].rstrip(": ") for one in tracebacks}
    return [
        event
        for event in errors
        if (event.at.traceback and event.at.traceback.frames) or not any(text in event.at.text for text in whole)
    ]
