"""From a job to its diagnosis. Every way into tracekb ends in `diagnose`."""

from collections.abc import Sequence
from dataclasses import replace

from tracekb._diagnosis.model import Diagnosis
from tracekb._errors import InputError
from tracekb._knowledge import Knowledge
from tracekb._profile.glimpse import Glimpse
from tracekb._ranking.assemble import diagnosis_of
from tracekb._ranking.causes import order_events
from tracekb._ranking.events import Event, events_of
from tracekb._ranking.failures import Failures
from tracekb._ranking.hangs import point_at_odd_stack
from tracekb._ranking.survival import settle_survival
from tracekb._reading.job import Job, Log
from tracekb._scanning.cores import scan
from tracekb._scanning.findings import Findings
from tracekb._scanning.scanner import Options
from tracekb._steps.advising import advised
from tracekb._steps.situation import Look
from tracekb._text.secrets import mask


def diagnose(
    knowledge: Knowledge,
    job: Job,
    *,
    context: int = 0,
    looks: Sequence[Look] = (),
    parallel: bool = False,
    every_row: bool = False,
) -> Diagnosis:
    """Each of `looks` asks the machine or the scheduler, and `parallel` lets a large job use all cores."""
    # Read each log once, and keep what it shows: signatures that stand in it, and errors that no entry knows.
    glimpse = Glimpse()
    files = scan(knowledge.anchors, glimpse.watching(job.logs), Options(context, every_row), parallel)
    warnings = [*job.warnings, *_passed_over(files)]
    files += _observations(knowledge, job, len(files))

    # Put all findings in order of time, and decide which of them the job outlived.
    events = events_of(files, knowledge.anchors.rules, job.exit_code)
    settle_survival(events, knowledge.follows, job.exit_code)
    events = _without_unsupported_facts(events, files[len(files) - len(job.facts) :])
    point_at_odd_stack(events, files)

    # Put causes before what follows from them.
    ranking = order_events(events, knowledge.follows)

    # Pick the root, mask, and cut to size.
    failures = Failures(knowledge.anchors.plain_bugs, events, files)
    diagnosis = diagnosis_of(ranking, events, files, failures, knowledge.version)

    # Work out the notes, and choose the step.
    return advised(replace(diagnosis, warnings=tuple(map(mask, warnings))), knowledge.entries, glimpse.text, looks)


def _observations(knowledge: Knowledge, job: Job, first_number: int) -> list[Findings]:
    """What is known of the job from outside its logs. Each counts like a log of one line, which has no number."""
    if job.exit_code is not None and type(job.exit_code) is not int:
        raise InputError(f"the exit code must be a whole number, not {type(job.exit_code).__name__}")
    facts = [f"exit code {job.exit_code}", *job.facts] if job.exit_code else job.facts
    files = scan(knowledge.anchors, [Log(None, [fact.encode()]) for fact in facts], Options())
    for findings in files:
        findings.log, findings.last_line = findings.log + first_number, None
        for finding in findings.all():
            for occurrence in finding.occurrences:
                occurrence.line = None
    return files


def _without_unsupported_facts(events: list[Event], facts: Sequence[Findings]) -> list[Event]:
    """A cgroup's counter covers other processes too, so it only bears out what the status or a log shows."""
    shown = {event.rule.entry.id for event in events if event.rule and not event.survived and event.file not in facts}
    kept = [event for event in events if event.file not in facts or (event.rule and event.rule.entry.id in shown)]
    for order, event in enumerate(kept):
        event.order = order
    return kept


def _passed_over(files: Sequence[Findings]) -> list[str]:
    return [
        f"{file.source or 'The log'} has too many different errors to read them all: {file.passed_over:,} lines "
        "between its first errors and its last were passed over."
        for file in files
        if file.passed_over
    ]
