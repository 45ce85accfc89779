"""Decides which errors ended a process, and which it outlived.

An error is outlived if its own process went on for long enough. How long is enough depends on what sort of error it
is, and on how the attempt ends: `NEEDED` has all the cases.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from tracekb._lines.progress import Sign
from tracekb._lines.severity import Severity
from tracekb._lines.timestamps import DAY
from tracekb._processes import nature
from tracekb._processes.attempts import last_start
from tracekb._processes.chains import is_own_bug, where_of
from tracekb._processes.events import Event, Outlived
from tracekb._processes.noise import settle_teardown, settle_warnings
from tracekb._processes.sequels import Sequel, may_be_flushed, output_after, work_in
from tracekb._processes.timelines import Timelines
from tracekb._scanning.findings import Findings

Sort = Literal[
    "remark",  # it speaks of failing, and has no level:  could not reach the mirror
    "hint",  # a general entry knows it, and it is not fatal:  ls: cannot access 'a': No such file or directory
    "vague",  # any other line that no specific entry knows:  ERROR: upload failed
    "noted",  # a specific entry knows it, and it is not fatal:  NCCL WARN Call to bind failed
    "named",  # any other line that a specific entry knows, a report, or a collective's timeout
    "caught",  # a traceback that the program printed itself
    "background",  # a traceback of the user's code in a thread or a worker
    "uncaught",  # a traceback that reaches the program's top
]


class Needed(NamedTuple):
    """What must follow an error for it to be outlived, by what comes after that."""

    at_end: Sequel  # no further failure
    stopped: Sequel  # a kill, a cancellation or a limit
    other_error: Sequel  # a failure that does not follow from it
    own_bug: Sequel  # a KeyError or the like in the user's code, which nothing else causes
    status: Sequel  # only a failing status or a follow-on error, which demand an ending before them


_NOTHING, _A_LINE, _OUTPUT, _LONG, _FINISH, _STEPS, _MANY = Sequel
NEEDED: dict[Sort, Needed] = {
    #                    at_end   stopped  other_error own_bug status
    "remark":     Needed(_OUTPUT, _OUTPUT, _OUTPUT, _OUTPUT,  _LONG),
    "hint":       Needed(_LONG,   _OUTPUT, _OUTPUT, _NOTHING, _LONG),
    "vague":      Needed(_LONG,   _OUTPUT, _OUTPUT, _OUTPUT,  _LONG),
    "noted":      Needed(_LONG,   _LONG,   _OUTPUT, _OUTPUT,  _LONG),
    "named":      Needed(_STEPS,  _STEPS,  _LONG,   _LONG,    _MANY),
    "caught":     Needed(_OUTPUT, _OUTPUT, _OUTPUT, _NOTHING, _MANY),
    "background": Needed(_OUTPUT, _OUTPUT, _OUTPUT, _A_LINE,  _MANY),
    "uncaught":   Needed(_MANY,   _MANY,   _OUTPUT, _A_LINE,  _MANY),
}  # fmt: skip
# Each request that was under way logs a few rows, or a traceback.
ROWS_OF_REQUESTS_UNDER_WAY = 1000
# Errors further apart than this are not one failure. A kernel's log goes back for weeks.
SECONDS_OF_ONE_FAILURE = 2 * DAY


def settle_endings(
    events: Sequence[Event], timelines: Timelines, follows: Mapping[str, frozenset[str]], exit_code: int | None
) -> None:
    """Sets `outlived` and `ran_on`. `follows` maps each entry's id to all that can follow from it."""
    by_file: dict[Findings, list[Event]] = defaultdict(list)
    for event in events:
        if event.at.line is not None:
            by_file[event.file].append(event)
    is_stopped = any(event.at.line is None and event.rule for event in events)
    for file, own in by_file.items():
        own.sort(key=lambda event: (event.at.row, event.at.index))
        _Attempt(file, timelines, follows, exit_code, is_stopped).settle(own)
    if not exit_code:
        settle_teardown(events, timelines)
    settle_warnings(events)


def sort_of(event: Event) -> Sort:
    chain = event.at.chain
    if nature.is_report(event) and event.rule and event.fate != "uncaught":
        return "named"
    if chain and not chain.tracebacks[-1].cut_off and any(one.frames for one in chain.tracebacks):
        if chain.fate in ("caught", "ignored", "background"):
            return "background" if chain.fate == "background" and where_of(event.at) else "caught"
        return "uncaught"
    if event.rule is None:
        return "remark" if event.severity == Severity.WORDS else "vague"
    is_fatal = event.severity >= Severity.FATAL
    if nature.has_waited(event):
        return "named"
    if nature.is_named(event):
        return "named" if is_fatal or event.role == "symptom" else "noted"
    return "vague" if is_fatal else "hint"


class _Attempt:
    """Walks one file's last attempt backwards, so that how it ends is known when an error is judged."""

    def __init__(
        self,
        file: Findings,
        timelines: Timelines,
        follows: Mapping[str, frozenset[str]],
        exit_code: int | None,
        is_stopped: bool,
    ) -> None:
        self._file, self._timelines, self._follows, self._exit_code = file, timelines, follows, exit_code
        # The nearest and the last later failure that was not outlived: of each writer, and under "" of any.
        self._later: dict[str | None, tuple[Event, Event]] = {}
        # Whether a kill or a limit, or a failing status, comes later; and the nearest report of either.
        self._is_stopped = is_stopped
        self._has_status = bool(exit_code)
        self._report: Event | None = None
        # The row of the nearest report, even of one that was outlived.
        self._run_end = file.end
        # Whether the job is known to have worked after a later end of a process, so that its steps are no late output.
        self._has_resumed = exit_code == 0
        # Of each writer: its next error, and the one of its next outlived errors that the most output follows.
        self._next: dict[str | None, Event] = {}
        self._busiest: dict[str | None, Event] = {}

    def settle(self, events: Sequence[Event]) -> None:
        starts = self._file.activity.starts
        start = last_start(starts, events, self._timelines.of_file(self._file)) if starts else 0
        for event in reversed(events):
            # What follows another rank's first lines is that rank's.
            end = next((one.row for one in starts if one.row > event.at.row), self._file.end)
            self._run_end = event.at.row if nature.is_report(event) else self._run_end
            event.outlived = Outlived.EARLIER_ATTEMPT if event.at.row < start else self._judge(event, end)
            if not event.survived:
                self._note(event)
        if not self._has_status or any(nature.is_death(event) and event.fate == "uncaught" for event in events):
            _settle_routine(events)

    def _note(self, event: Event) -> None:
        """An error that was not outlived is a part of the ending, for all that came before it."""
        self._report = event if nature.is_report(event) else self._report
        if nature.is_report(event) and event.role == "cause":
            self._is_stopped = True
        elif nature.is_report(event) or (event.is_failure and nature.is_follow_on(event)):
            self._has_status = True
        if event.is_failure and not nature.is_report(event):
            for key in ("", _writer(event)):
                self._later[key] = event, self._later.get(key, (event, event))[1]

    def _judge(self, event: Event, end: int) -> Outlived | None:
        if event.standing == "handled":
            return Outlived.HANDLED
        sort, signs = sort_of(event), self._signs_after(event, end)
        work, output = work_in(signs, self._exit_code == 0), self._output(event, end)
        event.ran_on = work >= _STEPS or output >= _OUTPUT
        self._has_resumed |= work == _MANY and _ends_process(event)
        outlived = self._verdict(event, sort, max(work, output))
        if outlived == Outlived.WENT_ON and any(sign.kind == "served" for sign in signs):
            outlived = Outlived.SERVED
        following, self._next[_writer(event)] = self._next.get(_writer(event)), event
        if following and _was_logged_with(event, following):
            outlived = outlived or following.outlived
        if not outlived:
            self._busiest.pop(_writer(event), None)
        elif output_after(event, end) == output:
            self._busiest[_writer(event)] = event
        return outlived

    def _output(self, event: Event, until: int) -> Sequel:
        """If the process went on after its next error, it went on after this one."""
        return max(output_after(one, until) for one in (event, self._busiest.get(_writer(event), event)))

    def _verdict(self, event: Event, sort: Sort, sequel: Sequel) -> Outlived | None:
        if event.fate == "ignored":
            return Outlived.IGNORED
        runs_on = event.rule is not None and event.rule.entry.runs_on
        if event.is_warning and not runs_on:
            return Outlived.WENT_ON if sequel >= _FINISH else None
        if sequel < _MANY and any(nature.left_undone(event, one) for one in self._ends(event)):
            return None
        if event.fate != "test" and any(self._is_separate(event, sort, one) for one in self._ends(event)):
            return Outlived.FAILED_LATER
        if sequel == _FINISH and (event.rule or event.severity > Severity.LOGGED):
            # A script's `echo Done` clears only an unknown line that was logged in passing.
            sequel = self._output(event, self._file.end)
        return Outlived.WENT_ON if sequel >= self._needed(event, sort) and not runs_on else None

    def _needed(self, event: Event, sort: Sort) -> Sequel:
        if self._is_stopped:
            return NEEDED[sort].stopped
        if self._has_status:
            return NEEDED[sort].status
        # Before a failure that is not separate from it, the output may be that failure's.
        return _STEPS if self._ends(event) and sort in ("caught", "background") else NEEDED[sort].at_end

    def _ends(self, event: Event) -> list[Event]:
        """The later failures that may be its own process's."""
        keys = (_writer(event), None) if event.at.writer else ("",)
        return [ending for key in keys for ending in self._later.get(key, ())]

    def _is_separate(self, event: Event, sort: Sort, ending: Event) -> bool:
        """Whether the process went on after `event`, so that `ending` is a failure of its own."""
        if ending.alike is event.alike or self._explains(event, ending):
            return False
        if nature.was_refused(event) and not nature.was_refused(ending):
            return True
        is_same_run = ending.at.row < self._run_end
        if nature.has_waited(event) and is_same_run:
            # A collective is given up for good, however much the ranks print as they go down.
            return False
        is_line = sort in ("remark", "hint", "vague")
        if nature.is_follow_on(ending) and (not is_line or nature.is_about_peer(ending)):
            return False
        first, second = event.at.moment, ending.at.moment
        if first and second and second.since(first) > SECONDS_OF_ONE_FAILURE:
            return True
        if event.rule and event.rule.entry.runs_on:
            return ending.has_frames
        is_next = is_same_run and _writer(event) not in self._busiest
        if sort in ("noted", "named") and is_next and not (ending.rule or is_own_bug(ending.at)):
            # Native code can print the true cause long before Python raises a vague error of its own.
            return sort == "noted" and self._output(event, ending.at.rows.start) >= _LONG
        last = sort_of(ending)
        is_known_death = ending.rule is not None and last == "uncaught"
        if nature.is_self_made(ending) or (is_known_death and not event.rule and sort in ("caught", "background")):
            least = NEEDED[sort].own_bug
        elif last == "uncaught" or (last == "caught" and sort != "uncaught"):
            least = NEEDED[sort].other_error
        elif sort == "uncaught" and not (ending.rule or ending.at.traceback):
            # An unknown line after an uncaught exception is more often a script's clean-up than a new run's end.
            return False
        else:
            least = _LONG
        return self._output(event, ending.at.rows.start) >= least

    def _explains(self, event: Event, ending: Event) -> bool:
        """Whether the entries say that the ending is the event's own failure, or follows from it."""
        if event.rule is None:
            return False
        entry = event.rule.entry
        is_listed = ending.rule is not None and ending.rule.entry.id in (entry.id, *self._follows[entry.id])
        return is_listed or (entry.runs_on and not nature.is_unrelated(entry, ending))

    def _signs_after(self, event: Event, end: int) -> list[Sign]:
        borrows = event.fate != "uncaught"
        signs = self._timelines.in_file(event, borrows)
        if _ends_process(event) and not self._has_resumed and may_be_flushed(event, signs, self._has_status):
            return []
        later = [sign for sign in signs if event.at.row < sign.row < end]
        if report := event if nature.is_report(event) else self._report:
            # A server still answers the requests that were under way when its engine died, and then shuts down.
            last_breath = range(report.at.row, report.at.row + ROWS_OF_REQUESTS_UNDER_WAY)
            later = [sign for sign in later if sign.kind in ("step", "finish") or sign.row not in last_breath]
        if event.at.timed and (moment := event.at.moment):
            others = self._timelines.elsewhere(event, borrows)
            first = next((at for at, sign in enumerate(others) if sign.moment and sign.moment.since(moment) > 0), None)
            later += [] if first is None else others[first:]
        return later


def _writer(event: Event) -> str | None:
    return event.at.writer.name if event.at.writer else None


def _was_logged_with(record: Event, traceback: Event) -> bool:
    """The record that a traceback was logged with shares its fate."""
    return traceback.has_frames and not record.has_frames and record.at.row >= traceback.at.rows.start - 1


def _ends_process(event: Event) -> bool:
    """Whether the error can have come only as a process ended. A stack of one frame may be a `try` at the top."""
    if nature.is_report(event):
        return event.at.traceback is None
    last = event.at.chain.tracebacks[-1] if event.at.chain and event.fate == "uncaught" else None
    return last is not None and len(last.frames) > 1


def _settle_routine(events: Sequence[Event]) -> None:
    """A sample that is skipped every few steps is not what ended the job, though it is the last thing before that."""
    routine: set[int] = set()
    for event in events:
        if event.survived and event.ran_on:
            routine.add(id(event.alike))
        elif id(event.alike) in routine and sort_of(event) not in ("named", "uncaught"):
            event.outlived = Outlived.ROUTINE
