"""A job as a set of processes: all that ranking needs to know of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tracekb._lines.roster import Exit
from tracekb._processes import outside
from tracekb._processes.endings import settle_endings
from tracekb._processes.events import Event, Outlived, distinct, events_in, rank_of_file
from tracekb._processes.stacks import Stacks
from tracekb._processes.timelines import Timelines
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.findings import Findings

_OF_EARLIER_ATTEMPTS = (Outlived.EARLIER_ATTEMPT, Outlived.FAILED_LATER)


@dataclass(frozen=True, eq=False)
class History:
    """`events` has one event of each finding, in order of time. Each leads to the others through `alike`."""

    files: Sequence[Findings]
    events: list[Event]
    timelines: Timelines
    stacks: Stacks

    @cached_property
    def exits(self) -> dict[int, Exit]:
        """How the launcher saw each rank end, in the last attempt."""
        old = [one for event in self.events for one in event.alike if one.outlived in _OF_EARLIER_ATTEMPTS]
        starts = {event.file: event.at.row for event in sorted(old, key=lambda event: event.at.row)}
        exits = ((rank, one, file) for file in self.files for rank, one in file.roster.exits.items())
        return {rank: one for rank, one, file in exits if one.row >= starts.get(file, 0)}

    @cached_property
    def ranks(self) -> set[int]:
        """Every rank that the job is known to have."""
        streams = (stream.rank for own in self.timelines.streams.values() for stream in own)
        failing = (one.rank for event in self.events for one in event.alike)
        named = {*streams, *failing, *map(rank_of_file, self.files), *self.exits}
        return {rank for rank in named if rank is not None}

    def rank_of(self, event: Event) -> int | None:
        """An error without a tag is the rank's that the launcher alone saw fail in that way."""
        if event.rank is not None and not event.signal:
            return event.rank
        exits = self.exits.items()
        fitting = [rank for rank, one in exits if (one.code > 0 if event.has_frames else -one.code == event.signal)]
        return fitting[0] if len(fitting) == 1 else event.rank


def history_of(
    files: Sequence[Findings],
    anchors: Anchors,
    follows: Mapping[str, frozenset[str]],
    exit_code: int | None,
    facts: Sequence[str],
) -> History:
    status = [outside.exit_status(anchors, exit_code, len(files))] if exit_code else []
    observed = outside.observations(anchors, facts, len(files) + 1)
    events, timelines = events_in([*files, *status, *observed], anchors.rules), Timelines(files)
    settle_endings([event for event in events if event.file not in observed], timelines, follows, exit_code)
    stacks = Stacks(files)
    return History(
        files, list(map(stacks.at_odd_one, distinct(outside.borne_out(events, observed)))), timelines, stacks
    )
