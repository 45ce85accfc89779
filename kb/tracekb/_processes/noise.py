"""Sets aside what is no failure in the job as a whole: the noise of an orderly end, and warnings that led nowhere."""

from collections.abc import Sequence

from tracekb._lines.severity import Severity, announces
from tracekb._processes import nature
from tracekb._processes.events import Event, Outlived
from tracekb._processes.timelines import Timelines

# A warning that the job did not fail after is the answer only within this many rows of the log's end.
ROWS_AFTER_WARNING = 20
ROWS_AFTER_GENERAL_WARNING = 3
# A kill this soon after an orderly shutdown is a part of it.
ROWS_OF_SHUTDOWN = 5


def settle_teardown(events: Sequence[Event], timelines: Timelines) -> None:
    """If nothing has failed by the time that the job is done, the noise of its shutdown is no failure either.

    Training Progress: 100%|##########| 145/145 [2:53:31<00:00, 71.80s/it]
    (raylet) A worker died or was killed while executing a task. ... received SIGTERM
    """
    live = [event for event in events if not event.survived]
    failures = [event for event in live if event.is_failure]
    is_asked_to_stop = all(map(nature.is_stop_request, failures))
    if is_asked_to_stop and any(event.severity == Severity.NOTICE for event in failures):
        # The program took the signal as routine: `INFO received SIGTERM, stopping`.
        noise = live
    else:
        noise = [event for event in live if _is_noise(event, timelines)]
    if set(failures) <= set(noise):
        for event in noise:
            event.outlived = Outlived.TEARDOWN


def _is_noise(event: Event, timelines: Timelines) -> bool:
    all_signs = timelines.of_file(event.file)
    signs = [sign for sign in all_signs if sign.row <= event.at.row]
    if not signs or not signs[-1].is_last:
        return False
    if later := [sign for sign in all_signs[len(signs) :] if not sign.is_last]:
        # A helper is killed as its owner lets go of it, and the owner still reports its last step.
        return len(later) == 1 and bool(event.signal and event.has_frames and event.at.writer)
    if signs[-1].kind == "shutdown":
        # A server may end by killing its own processes.
        is_own_kill = nature.is_signal(event) and event.at.row - signs[-1].row <= ROWS_OF_SHUTDOWN
        # What watches the engine then logs that it has gone: `EngineDeadError`.
        is_expected = event.role == "symptom" and event.has_frames
        is_news = event.is_failure and (nature.is_named(event) or nature.is_report(event)) and not is_expected
        is_small = event.fate != "uncaught" and not is_news
        return nature.is_stop_request(event) or is_own_kill or is_small
    if event.fate == "uncaught" or nature.is_by_supervisor(event):
        return False
    if nature.is_report(event):
        return nature.is_stop_request(event)
    is_of_a_thread = event.fate == "background" or announces(event.at.text)
    return is_of_a_thread or event.role == "symptom" or nature.is_about_peer(event)


def settle_warnings(events: Sequence[Event]) -> None:
    """A warning stays in the answer if a failure may have come of it, or if it is among the log's last words."""
    failures = list({id(one.alike): one for one in events if not one.survived and one.is_failure}.values())
    for event in events:
        rule = event.rule
        if not rule or not event.is_warning or event.survived or rule.entry.runs_on:
            continue
        if failures:
            is_outlived = any(nature.is_unrelated(rule.entry, other) for other in failures if not other.rule)
        else:
            rows = ROWS_AFTER_GENERAL_WARNING if rule.entry.fallback else ROWS_AFTER_WARNING
            has_logged_on = bool(event.at.output.records) and not nature.is_follow_on(event)
            is_outlived = event.file.end - 1 - event.at.row > rows or has_logged_on
        event.outlived = Outlived.WENT_ON if is_outlived else None
