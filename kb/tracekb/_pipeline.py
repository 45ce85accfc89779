"""From a job to its diagnosis. Every way into tracekb ends in `diagnose`."""

from collections.abc import Sequence
from dataclasses import replace

from tracekb._diagnosis.model import Diagnosis
from tracekb._errors import InputError
from tracekb._knowledge import Knowledge
from tracekb._processes.history import history_of
from tracekb._profile.glimpse import Glimpse
from tracekb._ranking.assemble import diagnosis_of
from tracekb._ranking.causes import order_events
from tracekb._ranking.failures import Failures
from tracekb._reading.job import Job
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

    # Give each error and each sign of life to a process, and decide which errors ended one.
    if job.exit_code is not None and type(job.exit_code) is not int:
        raise InputError(f"the exit code must be a whole number, not {type(job.exit_code).__name__}")
    history = history_of(files, knowledge.anchors, knowledge.follows, job.exit_code, job.facts)

    # Put causes before what follows from them.
    ranking = order_events(history, knowledge.follows)

    # Pick the root, mask, and cut to size.
    diagnosis = diagnosis_of(ranking, history, Failures(knowledge.anchors.plain_bugs, history), knowledge.version)

    # Work out the notes, and choose the step.
    return advised(replace(diagnosis, warnings=tuple(map(mask, warnings))), knowledge.entries, glimpse.text, looks)


def _passed_over(files: Sequence[Findings]) -> list[str]:
    return [
        f"{file.source or 'The log'} has too many different errors to read them all: {file.passed_over:,} lines "
        "between its first errors and its last were passed over."
        for file in files
        if file.passed_over
    ]
