"""Compares the stacks that were dumped from a hung job, to find the process that the others wait for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile
from typing import NamedTuple

from tracekb._diagnosis.failure import Frame
from tracekb._processes.events import Event, rank_of_file
from tracekb._scanning.findings import Findings, Occurrence
from tracekb._text.patterns import regex

# DistributedDataParallel exchanges gradients inside `backward`.
_IN_COLLECTIVE = regex(
    r"distributed_c10d|distributed/(?:fsdp|c10d)|parallel/distributed|horovod|mpi4py|/comm/|torch/autograd/"
)
# A dump of a whole process tree holds these too. They wait by design.
_NO_RANK = regex(r"distributed/(?:elastic/agent|launcher)|resource_tracker|compile_worker|wandb")


class Dump(NamedTuple):
    file: Findings
    at: Occurrence
    rank: int | None
    frames: Sequence[Frame]

    @property
    def name(self) -> str | None:
        return self.at.chain.name if self.at.chain else None

    @property
    def where(self) -> Frame:
        return next((frame for frame in reversed(self.frames) if frame.package is None), self.frames[-1])


class Stacks:
    """`all` has each process's last dump. The `usual` ones are the largest group of those that wait for the `odd`."""

    def __init__(self, files: Sequence[Findings]) -> None:
        latest: dict[object, Dump] = {}
        for file in files:
            for at in file.dumps:
                frames = at.traceback.frames if at.traceback else []
                if frames and not _is_bystander(frames):
                    dump = Dump(file, at, rank_of_file(file) if at.rank is None else at.rank, frames)
                    latest[file.log, dump.rank, dump.name] = dump
        self.all = list(latest.values())
        self.odd, self.usual = _odd_and_usual(self.all)

    def at_odd_one(self, event: Event) -> Event:
        """A hang is shown at the process that the others wait for, and never at a launcher."""
        if not (self.all and event.is_hang):
            return event
        dump = (self.odd or self.all)[0]
        return replace(event, file=dump.file, at=dump.at, rank=dump.rank)


def _is_bystander(frames: Sequence[Frame]) -> bool:
    """A launcher, a helper, or a DataLoader's worker that has nothing to do."""
    if worker := _worker_frames(frames):
        return all(frame.package for frame in worker) and not any("fetch" in frame.file for frame in worker)
    return any(_NO_RANK.search(frame.file) for frame in frames)


def _is_in_collective(frames: Sequence[Frame]) -> bool:
    """The user's own code may run inside one, as a model's `forward` does inside DistributedDataParallel's."""
    inner = takewhile(lambda frame: frame.package or _IN_COLLECTIVE.search(frame.file), reversed(frames[-3:]))
    return any(_IN_COLLECTIVE.search(frame.file) for frame in inner)


def _worker_frames(frames: Sequence[Frame]) -> list[Frame]:
    """A forked worker's stack starts with its parent's frames."""
    return list(dropwhile(lambda frame: frame.function != "_worker_loop", frames))


def _odd_and_usual(dumps: Sequence[Dump]) -> tuple[list[Dump], list[Dump]]:
    """With pipeline parallelism the innocent ranks form several groups, so a vote alone would mislead."""
    groups: dict[object, list[Dump]] = defaultdict(list)
    for dump in dumps:
        groups[tuple((frame.file, frame.function, frame.package or frame.line) for frame in dump.frames)].append(dump)
    ordered = sorted(groups.values(), key=len)
    waiting = [group for group in ordered if _is_in_collective(group[0].frames)]
    # A rank that waits for its DataLoader waits for the worker that is stuck.
    workers = [group for group in ordered if _worker_frames(group[0].frames)]
    if workers and not waiting:
        waiting = [group for group in ordered if any(frame.function == "_try_get_data" for frame in group[0].frames)]
    if waiting and len(waiting) < len(ordered):
        odd = sorted((group for group in ordered if group not in waiting), key=lambda group: group not in workers)
        return [dump for group in odd for dump in group], waiting[-1]
    usual = max(reversed(ordered), key=len, default=[])
    return [dump for group in ordered if len(group) < len(usual) for dump in group], usual if len(usual) > 1 else []
