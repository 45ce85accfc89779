"""Scans all the segments of a job's logs, on all cores where there is enough to repay starting them."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from tracekb._logs.segments import Segment, segments_of
from tracekb._reading.job import Log
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.findings import Findings
from tracekb._scanning.scanner import Options, scan_segment
from tracekb._workers import in_workers, usable_cores

# Starting a pool takes about as long as scanning this much. Each log counts as at least a few kilobytes.
POOL_BYTES = 3 << 20
_LEAST_BYTES = 32 << 10
# More workers than this would only wait for the one process that reads.
MAX_WORKERS = 16

# A segment, with the number and the name of its log.
_Task = tuple[int, str | None, Segment]
_Result = tuple[int, str | None, list[Findings]]


def scan(anchors: Anchors, logs: Iterable[Log], options: Options, parallel: bool = False) -> list[Findings]:
    """The findings of each log or excerpt, in order. They do not depend on the chunks or on the number of cores."""
    tasks = ((number, log.name, segment) for number, log in enumerate(logs) for segment in segments_of(log.chunks))
    files: list[Findings] = []
    for number, name, excerpts in _results(anchors, tasks, options, parallel):
        if files and files[-1].log == number:
            files[-1].extend(*excerpts)
            continue
        for findings in excerpts:
            findings.log, findings.source = number, name
        files += excerpts
    return files


def _results(anchors: Anchors, tasks: Iterator[_Task], options: Options, parallel: bool) -> Iterator[_Result]:
    def work(task: _Task) -> _Result:
        return task[0], task[1], scan_segment(anchors, task[2], options)

    first: deque[_Task] = deque()
    size = 0
    for task in tasks if parallel else ():
        first.append(task)
        if (size := size + max(len(task[2].own), _LEAST_BYTES)) > POOL_BYTES:
            break
    waiting = chain((first.popleft() for _ in range(len(first))), tasks)
    if size > POOL_BYTES and usable_cores() > 1 and _can_fork():
        return in_workers(work, waiting, min(usable_cores(), MAX_WORKERS), if_lost=work, method="fork")
    return map(work, waiting)


def _can_fork() -> bool:
    """Forking is safe only in a process with one thread, which Linux alone lets us count. A daemon has no children."""
    import multiprocessing

    threads = Path("/proc/self/task")
    return threads.is_dir() and len(list(threads.iterdir())) == 1 and not multiprocessing.current_process().daemon
