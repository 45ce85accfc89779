"""What is known of a job's ending from outside its logs. Each such fact is like a log of one line, with no number."""

from collections.abc import Sequence

from tracekb._lines.severity import Severity
from tracekb._processes.events import Event
from tracekb._reading.job import Log
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.cores import scan
from tracekb._scanning.findings import Finding, Findings, Occurrence
from tracekb._scanning.scanner import Options
from tracekb._signals import signal_of
from tracekb._text.templates import template_of


def exit_status(anchors: Anchors, code: int, log: int) -> Findings:
    """A failing status belongs to the entries of its signal, or to one that spells it out: `exit code 124`."""
    text, findings = f"exit code {code}", Findings(log=log)
    by_signal = anchors.by_signal.get(signal_of(code) or 0, ())
    rules = [rule for rule in by_signal if not (rule.signature.with_all or rule.signature.with_any)]
    at = Occurrence(row=0, index=0, line=None, text=text, start=0, end=len(text), rows=range(1))
    for rule in (rules or anchors.spelled(text))[:1]:
        findings.add(Finding(rule.number, "", Severity.NONE, 1.0, [at]))
    if not findings.all():
        findings.add(Finding(None, template_of(text), Severity.STATUS, 1.0, [at]))
    return findings


def observations(anchors: Anchors, facts: Sequence[str], first_log: int) -> list[Findings]:
    """Sentences such as a cgroup's count of kills."""
    files = scan(anchors, [Log(None, [fact.encode()]) for fact in facts], Options())
    for findings in files:
        findings.log, findings.last_line = findings.log + first_log, None
        for finding in findings.all():
            for occurrence in finding.occurrences:
                occurrence.line = None
    return files


def borne_out(events: Sequence[Event], facts: Sequence[Findings]) -> list[Event]:
    """A cgroup's counter covers other processes too, so it only bears out what the status or a log shows."""
    shown = {event.rule.entry.id for event in events if event.rule and not event.survived and event.file not in facts}
    return [event for event in events if event.file not in facts or (event.rule and event.rule.entry.id in shown)]
