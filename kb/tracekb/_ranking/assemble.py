"""Turns a ranking into the diagnosis that callers get."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tracekb._diagnosis.failure import Failure
from tracekb._diagnosis.fingerprint import digest
from tracekb._diagnosis.model import Diagnosis, Evidence, Match, Unexplained
from tracekb._diagnosis.process import Process
from tracekb._entries.model import CONFIRM, FIX, has_formulas
from tracekb._lines.progress import is_step
from tracekb._lines.severity import Severity
from tracekb._processes.chains import where_of
from tracekb._processes.events import Event
from tracekb._processes.history import History
from tracekb._processes.table import rows_of
from tracekb._ranking import roots
from tracekb._ranking.causes import RankedEntry, Ranking
from tracekb._ranking.failures import Failures
from tracekb._ranking.showing import shown_context, shown_frame, shown_line, shown_name, shown_values
from tracekb._text.secrets import mask

MAX_EVIDENCE = 5
MAX_UNEXPLAINED = 10
# Libraries warn of a missing file or module and go on, so a fallback that rests on a warning is only "likely".
GENERIC_WARNING_SCORE = 0.7


def diagnosis_of(ranking: Ranking, history: History, failures: Failures, kb_version: str) -> Diagnosis:
    events = history.events
    event = roots.root_of(ranking)
    earlier = None if event else roots.earlier_run(events)
    matches = tuple(_match(candidate, failures, event, events) for candidate in ranking.candidates)
    root = _root(event, history, failures) if event else None
    lead = next(iter(matches), None) if ranking.verdict != "unknown" else None
    requests = {} if event or earlier else roots.failed_requests(events)
    if requests:
        lead = next((match for match in matches if match.id in requests), None)
    elif earlier:
        lead = next((match for match in matches if earlier.rule and match.id == earlier.rule.entry.id), None)
    elif ranking.verdict == "harmless" or (not lead and root and root.exception and root.exception.cut_off):
        # With no error to show, or a traceback that is cut off, the user will suspect a notice. So we explain it.
        lead = next((match for match in matches if match.role == "harmless"), None)
    if event is None:
        failure: str = ranking.verdict
    else:
        failure = event.rule.entry.id if event.rule else event.finding.template
    cause_order = ranking.candidates[0].order if ranking.verdict == "cause" else -1
    return Diagnosis(
        verdict=ranking.verdict,
        matches=matches,
        unexplained=_errors(ranking.unexplained, cause_order),
        outlived=_errors(ranking.outlived, -1),
        fingerprint=digest(failure),
        kb_version=kb_version,
        root=root,
        lead=lead,
        chain=failures.chain_of(event, root) if event and root else (),
        beside=tuple(failures.of(*one) for one in roots.beside(event, ranking, events)) if event else (),
        earlier_run=failures.of(earlier) if earlier else None,
        processes=tuple(_processes(history, event)),
        finished=history.timelines.has_finished(),
        failed_requests=sum(requests.values()),
        independent=len(ranking.independent),
        time=event.at.moment.isoformat() if event and event.at.moment else None,
    )


def _root(event: Event, history: History, failures: Failures) -> Failure:
    events = history.events
    last = next((file for file in reversed(history.files) if file.last_line), None)
    if event.at.line is None and not event.rule and last and last.last_line and not is_step(last.last_line.text):
        # Only the exit status shows a failure, as after `sys.exit("message")`.
        return failures.of(replace(event, file=last, at=last.last_line), f"the last line before {event.at.text}")
    root = failures.of(event)
    if event.is_hang:
        # Its count is that of all dumps, and not of this one.
        root = replace(root, count=1)
    is_passed_on = event.fate in (None, "caught")
    if root.where is None and is_passed_on and (where := roots.place_after(event, events)):
        root = replace(root, where=shown_frame(where))
    if root.host is None:
        # A launcher's report, or the scheduler's, names the host that the job's own lines do not.
        hosts = {other.at.host for other in events if other.at.host and other.rank in (None, root.rank)}
        root = replace(root, host=shown_name(hosts.pop())) if len(hosts) == 1 and event.at.line else root
    return root


def _processes(history: History, root: Event | None) -> Iterator[Process]:
    for row in rows_of(history, root):
        first = next((member for member in row if root and member.error and member.error.at is root.at), row[0])
        error, where = first.error, where_of(first.error.at) if first.error else None
        yield Process(
            ending=first.ending,
            count=len(row),
            ranks=tuple(member.rank for member in row if member.rank is not None),
            hosts=tuple(dict.fromkeys(mask(member.host) for member in row if member.host)),
            name=shown_name(first.program),
            last_step=first.last_step,
            where=where and shown_frame(where),
            source=shown_name(error.file.source) if error else None,
            line=error.at.line if error else None,
            text=shown_line(error.at)[0] if error else "",
        )


def _match(candidate: RankedEntry, failures: Failures, root: Event | None, events: Sequence[Event]) -> Match:
    entry, best = candidate.entry, candidate.events[0]
    assert best.rule
    signature = best.rule.signature
    score = max(event.finding.score for event in candidate.events)
    if entry.fallback and best.is_warning:
        score = min(score, GENERIC_WARNING_SCORE)
    how = "a near wording of " if best.finding.score < 1 and not signature.at_end else ""
    subject = root if root and root.rule and root.rule.entry is entry else best
    is_in_doubt = entry.action.startswith("retry") and (candidate.survived or roots.is_in_doubt(subject, events))
    return Match(
        id=entry.id,
        title=entry.title,
        role=candidate.role,
        action="investigate" if is_in_doubt else entry.action,
        score=score,
        summary=entry.summary,
        confirm=entry.sections.get(CONFIRM, ""),
        fix=entry.sections.get(FIX, ""),
        explained_by=candidate.explained_by,
        survived=candidate.survived,
        evidence=tuple(map(_evidence, candidate.events[:MAX_EVIDENCE])),
        reason=f"hit by {how}{signature.label}{' at the end of the log' * signature.at_end}; {candidate.reason}",
        owner=entry.owner,
        _subject=failures.subject(subject) if has_formulas(entry) else None,
    )


def _evidence(event: Event) -> Evidence:
    at, count = event.at, event.count
    text, start, end = shown_line(at)
    source, host, values = shown_name(event.file.source), shown_name(at.host), shown_values(at.values, at)
    return Evidence(source, at.line, text, (start, end), count, values, event.rank, host, shown_context(at.context))


def _errors(events: Sequence[Event], cause_order: int) -> tuple[Unexplained, ...]:
    return tuple(
        Unexplained(
            source=shown_name(event.file.source),
            line=event.at.line,
            text=shown_line(event.at)[0],
            count=event.count,
            rank=event.rank,
            host=shown_name(event.at.host),
            before_cause=event.order < cause_order and event.standing == "leads" and event.severity >= Severity.RAISED,
            context=shown_context(event.at.context),
        )
        for event in events[:MAX_UNEXPLAINED]
    )
