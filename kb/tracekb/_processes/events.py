"""An event is one error at one place. This module makes them, and puts a job's events in order of time."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from tracekb._entries.model import EntrySignature
from tracekb._lines.origin import rank_named
from tracekb._lines.severity import Severity
from tracekb._processes.chains import Standing, standing_of
from tracekb._scanning.findings import Finding, Findings, Occurrence
from tracekb._tracebacks.model import Fate


class Outlived(StrEnum):
    """Why an error did not end the job."""

    EARLIER_ATTEMPT = "it belongs to an earlier run"
    IGNORED = "it was ignored, or only quoted in a warning"
    HANDLED = "it was handled"
    WENT_ON = "the job went on after it"
    SERVED = "the server went on serving after it"
    FAILED_LATER = "the job went on, and failed later of something else"
    ROUTINE = "the job had gone on after the same error before"
    TEARDOWN = "it came as the job was shutting down in good order"


@dataclass(slots=True, eq=False)
class Event:
    """`alike` holds every event of the same finding in any file, and `order` is its place in the job's time."""

    finding: Finding
    rule: EntrySignature | None
    file: Findings
    at: Occurrence
    standing: Standing = "leads"
    rank: int | None = None
    alike: list["Event"] = field(default_factory=list, repr=False)
    order: int = 0
    # What `endings` decides: why it did not end the job, and whether its process did anything after it.
    outlived: Outlived | None = None
    ran_on: bool = False

    @property
    def survived(self) -> bool:
        return self.outlived is not None

    @property
    def severity(self) -> Severity:
        return self.finding.severity

    @property
    def role(self) -> str | None:
        return self.rule.entry.role if self.rule else None

    @property
    def fate(self) -> Fate | None:
        return self.at.chain.fate if self.at.chain else None

    @property
    def is_hang(self) -> bool:
        """It is the dump of a process that was still running."""
        return self.at.chain is not None and self.at.chain.is_hang

    @property
    def signal(self) -> int | None:
        return self.rule.signature.signal if self.rule else None

    @property
    def has_frames(self) -> bool:
        traceback = self.at.traceback
        return traceback is not None and bool(traceback.frames) and not traceback.cut_off

    @property
    def is_warning(self) -> bool:
        """Launchers report a death at any level, so a signal is never only a warning."""
        return self.severity == Severity.NOTICE and not self.signal

    @property
    def is_failure(self) -> bool:
        return self.role != "harmless" and not self.is_warning if self.rule else self.severity >= Severity.FATAL

    @property
    def count(self) -> int:
        return sum(finding.count for finding in {event.finding for event in self.alike})

    @property
    def preference(self) -> tuple[bool, bool]:
        """The least is the best to show: in the log and not in a report's prose, and leading its chain."""
        return self.at.is_quoted, self.standing != "leads"


def events_in(files: Sequence[Findings], rules: Sequence[EntrySignature]) -> list[Event]:
    """Every occurrence as an event, the earliest first."""
    events: list[Event] = []
    alike: dict[object, list[Event]] = defaultdict(list)
    for file in files:
        own, rank = [], rank_of_file(file)
        for finding in file.all():
            rule = None if finding.rule is None else rules[finding.rule]
            for at in finding.occurrences:
                same = alike[finding.rule, finding.template, finding.severity == Severity.NOTICE, at.line is None]
                event = Event(finding, rule, file, at, standing_of(at, rules), alike=same)
                event.rank = rank if at.rank is None else at.rank
                own.append(event)
                same.append(event)
        events += sorted(own, key=lambda event: (event.at.row, event.at.index, event.at.start))
    _sort_by_time(events)
    for order, event in enumerate(events):
        event.order = order
    return events


def rank_of_file(file: Findings) -> int | None:
    return rank_named(file.source.rpartition("/")[2]) if file.source else None


def distinct(events: Iterable[Event]) -> list[Event]:
    """One event of each finding, in order: the first that was not outlived, or else the first."""

    def best(alike: list[Event]) -> Event:
        return min(alike, key=lambda one: (one.survived, one.preference, one.at.is_copy, one.order))

    return sorted(map(best, {id(event.alike): event.alike for event in events}.values()), key=lambda one: one.order)


def _sort_by_time(events: list[Event]) -> None:
    """One process writes in order, so timestamps only decide between logs, and between writers within a log."""
    logged = [event for event in events if event.at.line is not None]
    moments = [event.at.moment for event in logged if event.at.moment]
    if len({event.file.log for event in logged}) <= 1:
        failures = [event for event in logged if event.is_failure]
        if not all(event.at.timed and event.at.writer for event in failures):
            return
    zero = max(moments, key=lambda moment: (moment.day is not None, moment.year is not None), default=None)
    # An event before its log's first timestamp is no later than the next one that has a time. A log without any
    # cannot be shown to follow another, and is most often the job's own output, so it comes first.
    times: dict[Event, float] = {}
    following: dict[int, float] = {}
    for event in reversed(events):
        unknown = following.get(event.file.log, math.inf if event.at.line is None else -math.inf)
        times[event] = following[event.file.log] = event.at.moment.since(zero) if event.at.moment and zero else unknown
    latest: dict[tuple[int, object], float] = {}
    for event in events:
        writer = (event.file.log, event.at.writer)
        times[event] = latest[writer] = max(times[event], latest.get(writer, -math.inf))
    events.sort(key=times.__getitem__)
