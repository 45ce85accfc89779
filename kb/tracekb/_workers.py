"""Worker processes, for the scan of a large log, for `triage` and for the service.

Each has a pipe of its own, so one can be killed, at a deadline or for lack of memory, and cost only its own task. The
standard library's pool breaks as a whole when that happens.
"""

import atexit
import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Task = TypeVar("Task")
Result = TypeVar("Result")

# A scan makes millions of objects and no cycle, so looking for cycles often would only cost time.
GC_THRESHOLD = 100_000
# Results come in the tasks' order. Behind a slow task, each worker may get this many ahead.
MAX_AHEAD = 64


class WorkerLostError(Exception):
    """The process was killed."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker(Generic[Task, Result]):
    """A process that calls `work` on one task after another. It ends with its parent, and on no signal but SIGKILL.

    `method` is a start method of `multiprocessing`. With "fork", `work` need not be picklable. Raises OSError if no
    process can start.
    """

    def __init__(self, work: Callable[[Task], Result], method: str | None = None) -> None:
        import multiprocessing

        context: Any = multiprocessing.get_context(method)
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, work), daemon=True)
        with theirs:
            self._process.start()
        # At exit Python sends a daemon SIGTERM and waits for it, and a worker ignores that signal.
        atexit.register(self.kill)

    def give(self, task: Task) -> None:
        # If the process is gone, `result` says so.
        with suppress(OSError):
            self.pipe.send(task)

    def result(self, timeout: float | None = None) -> Result:
        """Raises what `work` raised, WorkerLostError or TimeoutError."""
        try:
            value, error = self.pipe.recv() if self.pipe.poll(timeout) else (None, TimeoutError())
        except (OSError, EOFError):
            raise WorkerLostError from None
        if error:
            raise error
        return cast(Result, value)

    def kill(self) -> None:
        atexit.unregister(self.kill)
        self._process.kill()
        self._process.join()
        self.pipe.close()


def in_workers(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    count: int,
    if_lost: Callable[[Task], Result],
    method: str | None = None,
) -> Iterator[Result]:
    """`map(work, tasks)` on up to `count` processes. `if_lost` answers for a task whose worker was killed."""
    from multiprocessing.connection import wait

    idle: list[Worker[Task, Result]] = []
    busy: dict[Any, tuple[Worker[Task, Result], Task, list[Result]]] = {}
    # A place for each task's result, which is empty until it has come.
    places: deque[list[Result]] = deque()

    def collect() -> None:
        for pipe in wait(list(busy)):
            worker, task, place = busy[pipe]
            try:
                place.append(worker.result())
                idle.append(worker)
            except WorkerLostError:
                worker.kill()
                place.append(if_lost(task))
            del busy[pipe]

    def finished() -> Iterator[Result]:
        while places and places[0]:
            yield places.popleft()[0]

    try:
        for task in tasks:
            while len(busy) >= count or (busy and len(places) >= count * MAX_AHEAD and not places[0]):
                collect()
            places.append([])
            try:
                worker = idle.pop() if idle else Worker(work, method)
            except OSError:
                places[-1].append(work(task))
            else:
                busy[worker.pipe] = worker, task, places[-1]
                worker.give(task)
            yield from finished()
        while busy:
            collect()
            yield from finished()
    finally:
        for worker in (*idle, *(worker for worker, _, _ in busy.values())):
            worker.kill()


def _serve(pipe: "Connection", work: Callable[[Any], Any]) -> None:
    import multiprocessing

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    # Ctrl+C and a service manager signal every process. The parent decides, and the server first drains.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
    # Without this, each collection would walk the objects of a parent that forked, and copy their pages.
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    with suppress(EOFError, OSError):
        while True:
            task = pipe.recv()
            try:
                answer: tuple[Any, Exception | None] = work(task), None
            except Exception as error:
                answer = None, error
            pipe.send(answer)
