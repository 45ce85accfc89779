"""The sentences that the text, the comment and the page have in common."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from tracekb._diagnosis.failure import Failure
from tracekb._text.excerpts import first_item, first_sentences

if TYPE_CHECKING:
    from tracekb._diagnosis.model import Diagnosis, Evidence, Unexplained
    from tracekb._diagnosis.process import Process

STOPS_SHORT = "The traceback stops before the line that names the error."
CUT_OFF = f"{STOPS_SHORT} Find the rest of it, and try again with that."
NO_ERROR = "Nothing in this log looks like an error. That does not say that the job succeeded."
CAUSE_ELSEWHERE = "The cause is in another log, or in a part of this one that was left out."
EARLIER_RUN = "The last run in this log shows no error. This ended the one before it."
UNEXPLAINED = "No entry explains this error."

# The short answer shows this many rows of processes, and this many runs of ranks in a row.
MAX_PROCESS_ROWS = 4
MAX_RANGES = 4


class ShortAnswer(NamedTuple):
    """What the command, the comment and the page show first, in this order. `reason` and `step` are Markdown.

    There is a `headline` only where the error alone would mislead. `label` stands before the reason, and `entry` is
    the id of the entry that the answer rests on.
    """

    headline: str = ""
    error: Failure | None = None
    label: str = ""
    entry: str | None = None
    reason: str = ""
    step: str = ""
    command: str | None = None
    owner: str | None = None


def short_answer_of(diagnosis: Diagnosis) -> ShortAnswer:
    root, step, lead = diagnosis.root, diagnosis.step, diagnosis.lead
    if root is None or step is None:
        return _without_a_root(diagnosis)
    named = diagnosis.root_match
    label = "Follow-on error" if named and named.role == "symptom" else ""
    if named and diagnosis.verdict == "cause":
        label = "Likely cause" if named.is_only_likely else "Root cause"
    elif not named and step.reason:
        label = name_of(root) if root.exception else ""
    entry = root.explanation.id if root.explanation else root.entry
    reason = step.reason or (STOPS_SHORT if diagnosis.notice == CUT_OFF else UNEXPLAINED)
    headline = f"{diagnosis.independent} separate failures. The first:" if diagnosis.independent else ""
    owner = next((match.owner for match in (named, lead) if match), None)
    return ShortAnswer(headline, root, label, entry, reason, step.text, step.command, owner)


def _without_a_root(diagnosis: Diagnosis) -> ShortAnswer:
    """An earlier run's failure and a server's failed requests have a fix, though the job did not end on them."""
    lead, error = diagnosis.lead, diagnosis.earlier_run
    if lead is None:
        if error is None and diagnosis.failed_requests and diagnosis.outlived:
            first = diagnosis.outlived[0]
            error = Failure(first.source, first.line, first.text, first.rank, first.host, count=first.count)
        return ShortAnswer(diagnosis.headline, error, reason=diagnosis.notice)
    seen = lead.evidence[0]
    error = error or Failure(seen.source, seen.line, seen.text, seen.rank, seen.host, span=seen.span, count=seen.count)
    label = "Harmless notice" if lead.role == "harmless" else "Cause" if diagnosis.earlier_run else "Outlived"
    has_fix = lead.role != "harmless" and (diagnosis.earlier_run or diagnosis.failed_requests)
    reason = f"{lead.notes[0] if lead.notes else first_sentences(lead.summary)} {diagnosis.notice}".strip()
    step = first_item(lead.fix) if has_fix else ""
    return ShortAnswer(diagnosis.headline, error, label, lead.id, reason, step, None, lead.owner)


def place_in_log(item: Evidence | Unexplained | Failure, brief: bool = False) -> str:
    """`rank 3, host n1, job.log:41, 2 times`"""
    if item.line is None:
        return "not from the log"
    parts = [f"line {item.line}" if item.source is None else f"{item.source}:{item.line}"]
    if not brief:
        parts = [f"rank {item.rank}"] * (item.rank is not None) + [f"host {item.host}"] * bool(item.host) + parts
        parts += [f"{item.count} times"] * (item.count > 1)
    return ", ".join(parts)


def process_table(diagnosis: Diagnosis, whole: bool) -> list[str]:
    """Aligned rows, or none where all processes ended alike."""
    rows = [process_cells(one) for one in diagnosis.processes[: None if whole else MAX_PROCESS_ROWS]]
    if len(rows) < 2:
        return []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width) for row in rows]
    rest = sum(one.count for one in diagnosis.processes[len(rows) :])
    return [line.rstrip() for line in lines] + [f"and {rest} more"] * bool(rest)


def process_cells(process: Process) -> tuple[str, str, str, str, str]:
    """Who, the ending, the last step, the user's line and the error."""
    who = process.name or "process"
    if process.ranks:
        who = f"rank{'s' * (len(process.ranks) > 1)} {_ranges(process.ranks)}"
    elif process.count > 1:
        who = f"{process.count} × {who}"
    return (
        who + (f" on {process.hosts[0]}" if len(process.hosts) == 1 else ""),
        process.ending.replace("_", " "),
        "" if process.last_step is None else f"step {process.last_step}",
        process.where.short_place if process.where else "",
        process.text[:60] + "…" * (len(process.text) > 60),
    )


def _ranges(ranks: Sequence[int]) -> str:
    """`0-2, 4-7`"""
    runs = [[rank for _, rank in run] for _, run in groupby(enumerate(sorted(ranks)), lambda pair: pair[1] - pair[0])]
    text = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:MAX_RANGES])
    return text + (f", … ({len(ranks)} in all)" if len(runs) > MAX_RANGES else "")


def headline_of(diagnosis: Diagnosis) -> str:
    root = diagnosis.root
    if diagnosis.independent:
        return f"{diagnosis.independent} separate failures"
    if diagnosis.verdict == "cause":
        return "Likely cause" if diagnosis.matches[0].is_only_likely else "Root cause"
    if root is None:
        if diagnosis.earlier_run:
            return "An earlier run failed"
        if failed := diagnosis.failed_requests:
            return f"The server outlived {failed} failed request{'s' * (failed > 1)}"
        found = "Nothing here stopped the job" if diagnosis.verdict == "harmless" else "No error found"
        return f"{found} in the parts that were read" if diagnosis.warnings else found
    if root.entry:
        return "Only follow-on errors are known"
    if diagnosis.verdict == "symptom" and root.rank is not None:
        return f"First failure: rank {root.rank}"
    return name_of(root)


def name_of(failure: Failure) -> str:
    """What an error without an entry is, such as "KeyError in your code"."""
    exception = failure.exception
    if exception and exception.cut_off:
        return "The traceback is cut off"
    if exception is None or exception.type is None:
        return "Unknown error"
    name = exception.type.rpartition(".")[2]
    name = exception.type if name.lower() in ("error", "empty", "timeout") else name
    if not (frame := exception.at_fault):
        return name
    package = frame.package
    return f"{name} in {'your code' if package is None else 'the standard library' if package == 'stdlib' else package}"


def notice_of(diagnosis: Diagnosis) -> str:
    """A sentence on what the answer lacks, or nothing."""
    root = diagnosis.root
    if root is None:
        return EARLIER_RUN if diagnosis.earlier_run else NO_ERROR if diagnosis.verdict == "no_error" else ""
    if root.exception and root.exception.cut_off:
        return CUT_OFF
    return CAUSE_ELSEWHERE if diagnosis.verdict == "symptom" and root.entry else ""
