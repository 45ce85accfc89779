"""Says how each of a job's processes ended, and makes one row of those that ended alike."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from tracekb._diagnosis.process import Ending
from tracekb._lines.severity import Severity
from tracekb._processes import nature
from tracekb._processes.chains import where_of
from tracekb._processes.events import Event
from tracekb._processes.history import History
from tracekb._processes.timelines import Stream, process_of
from tracekb._scanning.findings import Finding

# The last step that has a number stands among this many of a process's last signs.
LAST_SIGNS = 4


@dataclass(slots=True, eq=False)
class Member:
    """One process of the job. `error` is what it ended with."""

    rank: int | None = None
    host: str | None = None
    program: str | None = None
    ending: Ending = "cut_off"
    last_step: int | None = None
    error: Event | None = None


def rows_of(history: History, root: Event | None) -> list[list[Member]]:
    """The root's row is first, and then the smaller rows, since the process that differs is the one to look at."""
    alike: dict[object, list[Member]] = defaultdict(list)
    for member in sorted(_members(history, root), key=lambda member: member.rank or 0):
        alike[member.ending, member.program, _error_of(member), member.error and where_of(member.error.at)].append(
            member
        )
    rows: dict[object, list[Member]] = defaultdict(list)
    for key, members in alike.items():
        # Often only one rank prints the steps.
        steps = {member.last_step for member in members} - {None}
        for member in members:
            member.last_step = next(iter(steps)) if len(steps) == 1 else member.last_step
            rows[key, member.last_step].append(member)

    def has_root(row: list[Member]) -> bool:
        return root is not None and any(member.error and member.error.at is root.at for member in row)

    return sorted(rows.values(), key=lambda row: (not has_root(row), len(row)))


def _members(history: History, root: Event | None) -> list[Member]:
    members: dict[object, Member] = {}

    def member_for(stream: Stream, rank: int | None) -> Member:
        writer = stream.writer
        member = members.setdefault(process_of(*stream) if rank is None else rank, Member(rank))
        if writer:
            member.host, member.program = member.host or writer.host, writer.program
        return member

    for stream, rank, step in _last_steps(history):
        member = member_for(stream, rank)
        member.last_step = max((one for one in (member.last_step, step) if one is not None), default=None)
    for dump in history.stacks.all:
        member = members.setdefault((dump.file, dump.at.row) if dump.rank is None else dump.rank, Member(dump.rank))
        member.program = dump.name if dump.rank is None else None
        member.ending = "cut_off" if dump in history.stacks.odd else "waiting"
        member.error = Event(Finding(None, "", Severity.NONE, 1.0, []), None, dump.file, dump.at)
    for event in _last_errors(history, root):
        member = member_for(Stream(event.file, event.at.writer), history.rank_of(event))
        if member.error is None:
            member.error, member.host = event, event.at.host or member.host
            is_stopped = (nature.is_report(event) and event.role == "cause") or nature.is_stop_request(event)
            member.ending = "killed" if is_stopped else "waiting" if nature.is_about_peer(event) else "died"
    untagged = next((member for member in members.values() if member.rank is None and member.error), None)
    for rank, (_, status, host) in history.exits.items():
        member = members.setdefault(rank, Member(rank))
        member.host = host or member.host
        if member.error is None:
            member.ending = "killed" if status < 0 else "died"
            member.error = untagged.error if untagged and status > 0 else None
    everyone = list(members.values())
    if root is None and history.timelines.has_finished():
        for member in everyone:
            member.ending = "finished"
    ranks = [member for member in everyone if member.rank is not None]
    # Among ranks, the lines without a tag are theirs or their launcher's, unless they show an error of their own.
    shown = {None, *map(_error_of, ranks)} if ranks else set()
    others = [member for member in everyone if _error_of(member) not in shown]
    if any(member.error for member in ranks):
        others = [member for member in others if not _is_anyones_line(member.error, root)]
    return ranks + [member for member in others if member.error or member.last_step is not None or len(everyone) == 1]


def _is_anyones_line(error: Event | None, root: Event | None) -> bool:
    """Native code does not tag what it prints as a rank goes down.

    [rank0]: RuntimeError: Connection closed by peer
    terminate called without an active exception
    """
    return error is not None and error is not root and not (error.at.writer or error.has_frames)


def _error_of(member: Member) -> str | None:
    if (error := member.error) is None:
        return None
    return error.rule.entry.id if error.rule else error.finding.template


def _last_steps(history: History) -> Iterator[tuple[Stream, int | None, int | None]]:
    """A step without a tag may name its rank: `rank 1 step 40`."""
    timelines = history.timelines
    for streams in timelines.streams.values():
        for stream in streams:
            rank, signs = stream.rank, timelines.backwards(stream)
            steps = [sign for sign in (signs if rank is None else islice(signs, LAST_SIGNS)) if sign.numbered]
            last = {sign.rank if rank is None else rank: sign.numbered for sign in reversed(steps)} or {rank: None}
            yield from ((stream, own, step and step[1]) for own, step in last.items())


def _last_errors(history: History, root: Event | None) -> list[Event]:
    """The errors that a process may have ended with, the most telling first."""
    own = [
        one
        for event in history.events
        if event.is_failure and not event.is_hang and not nature.is_report(event)
        for one in event.alike
        if not one.survived and one.standing == "leads"
    ]
    own.sort(key=lambda event: (root is None or event.alike is not root.alike, not event.has_frames, event.order))
    return [root, *own] if root and not root.is_hang else own
