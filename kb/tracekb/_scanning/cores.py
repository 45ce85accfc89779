"""Scans all the segments of a job's logs, on all cores where there is enough to repay starting them."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from tracekb._logs.segments import Segment, segments_of
from tracekb._reading.job import Log
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.findings import Findings
from tracekb._scanning.scanner import Options, scan_segment

# Starting a pool takes about as long as scanning this much. Each log counts as at least a few kilobytes.
POOL_BYTES = 3 << 20
_LEAST_BYTES = 32 << 10
# More workers than this would only wait for the one process that reads.
MAX_WORKERS = 16

# A segment, with the number and the name of its log.
_Task = tuple[int, str | None, Segment]
_Result = tuple[int, str | None, list[Findings]]

# Set in each worker, which inherits the compiled signatures from its parent.
_inherited: tuple[Anchors, Options]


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


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def tie_to_parent() -> None:
    """Make a worker end at once, and without a traceback, at Ctrl-C or when its parent is killed."""
    import multiprocessing
    import signal
    import threading

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=follow, daemon=True).start()


def _results(anchors: Anchors, tasks: Iterator[_Task], options: Options, parallel: bool) -> Iterator[_Result]:
    first: deque[_Task] = deque()
    size = 0
    for task in tasks if parallel else ():
        first.append(task)
        if (size := size + max(len(task[2].own), _LEAST_BYTES)) > POOL_BYTES:
            break
    waiting = chain((first.popleft() for _ in range(len(first))), tasks)
    if size > POOL_BYTES and usable_cores() > 1 and _can_fork():
        yield from _in_pool(anchors, waiting, options)
    for number, name, segment in waiting:
        yield number, name, scan_segment(anchors, segment, options)


def _can_fork() -> bool:
    """Forking is safe only in a process with one thread, which Linux alone lets us count. A daemon has no children."""
    import multiprocessing

    threads = Path("/proc/self/task")
    return threads.is_dir() and len(list(threads.iterdir())) == 1 and not multiprocessing.current_process().daemon


def _in_pool(anchors: Anchors, tasks: Iterator[_Task], options: Options) -> Iterator[_Result]:
    """If a worker cannot start or is killed, it finishes what it had taken and leaves the rest to its caller."""
    import multiprocessing
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    workers = min(usable_cores(), MAX_WORKERS)
    taken: deque[_Task] = deque()
    running: deque[Future[list[Findings]]] = deque()
    pool = None
    try:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (anchors, options))
        for task in chain(tasks, [None]):
            if task:
                taken.append(task)
                running.append(pool.submit(_scan_in_worker, task[2]))
            while len(running) > (3 * workers if task else 0):
                excerpts = running.popleft().result()
                yield *taken.popleft()[:2], excerpts
    except (BrokenExecutor, OSError, NotImplementedError):
        yield from ((number, name, scan_segment(anchors, segment, options)) for number, name, segment in taken)
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def _start_worker(anchors: Anchors, options: Options) -> None:
    import gc

    global _inherited
    _inherited = anchors, options
    # Without this, each collection would walk the parent's objects, and copy their pages.
    gc.freeze()
    tie_to_parent()


def _scan_in_worker(segment: Segment) -> list[Findings]:
    anchors, options = _inherited
    return scan_segment(anchors, segment, options)
