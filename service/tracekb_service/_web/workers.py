"""The processes that do the matching for `tracekb serve`, one for each core.

A match that passes its deadline is stopped in the only sure way: its worker is killed.
"""

import io
import logging
import pickle
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from types import MappingProxyType, ModuleType
from typing import Any, TypeVar, cast

from werkzeug.exceptions import GatewayTimeout, HTTPException, ServiceUnavailable

from tracekb import KnowledgeBase
from tracekb._workers import Worker, WorkerLostError
from tracekb_service._web.body import Body

T = TypeVar("T")

# A waiting request holds a thread and no body. This many short ones are gone in well under a second.
MAX_WAITING = 64
RETRY_SECONDS = 5

_log = logging.getLogger("tracekb.service")


class WorkerError(Exception):
    """A bug in a worker. The message says where, and holds nothing of the log."""


def place_of(error: BaseException) -> str:
    """The exception's own message is left out, because it may quote the log."""
    if isinstance(error, WorkerError):
        return str(error)
    return f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__)).rstrip()}"


# The entries, if the worker lacks them; and what to do with which body, if anything.
_Task = tuple[bytes | None, Callable[[KnowledgeBase, Body], Any] | None, Body | None]
_Worker = Worker[_Task, Any]


class Workers:
    """Starts a worker when none is free, up to `count`. A request has `deadline` seconds, its wait included."""

    def __init__(self, count: int, deadline: float) -> None:
        self.count, self.deadline = count, deadline
        self._places = threading.BoundedSemaphore(count + MAX_WAITING)
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        # Each worker, and the entries that it has.
        self._all: dict[_Worker, KnowledgeBase] = {}
        self._lock = threading.RLock()

    def start(self, base: KnowledgeBase) -> None:
        """Waits for the first worker. Raises OSError or WorkerLostError if none can start."""
        self._make_ready(self._add(base), base)

    def stop(self) -> None:
        with self._lock:
            self.count, workers = 0, list(self._all)
        for worker in workers:
            self._remove(worker)

    def run(self, base: KnowledgeBase, work: Callable[[KnowledgeBase, Body], T], read: Callable[[], Body]) -> T:
        """The body is read only once a worker is free, so that memory does not grow with the queue."""
        end = time.monotonic() + self.deadline
        with self._turn(base) as worker:
            worker.give((None if self._all.get(worker) is base else _pickled(base), work, read()))
            self._all[worker] = base
            try:
                return cast(T, worker.result(max(0, end - time.monotonic())))
            except TimeoutError:
                self._remove(worker)
                raise GatewayTimeout(
                    f"The log was not diagnosed within this service's deadline of {self.deadline:g} seconds. "
                    "Send its end, or run 'tracekb match job.log', which has no deadline."
                ) from None
            except WorkerLostError:
                self._remove(worker)
                _log.error("A worker was killed, perhaps for lack of memory")
                raise _busy("The process that was reading the log was killed.") from None

    @contextmanager
    def _turn(self, base: KnowledgeBase) -> Iterator[_Worker]:
        if not self._places.acquire(blocking=False):
            raise _busy("The service is full.")
        try:
            if self._idle.empty():
                self._grow(base)
            try:
                # With less than half of its time left, a request would most likely cost a worker for nothing.
                worker = self._idle.get(timeout=self.deadline / 2)
            except queue.Empty:
                raise _busy("The service is busy with other logs.") from None
            try:
                yield worker
            finally:
                if worker in self._all:
                    self._idle.put(worker)
                else:
                    self._grow(base)
        finally:
            self._places.release()

    def _grow(self, base: KnowledgeBase) -> None:
        """A new worker loads in the background, since an old one may be free sooner."""

        def make_ready(worker: _Worker) -> None:
            with suppress(WorkerLostError):
                self._make_ready(worker, base)

        with self._lock:
            try:
                if len(self._all) < self.count:
                    threading.Thread(target=make_ready, args=(self._add(base),), daemon=True).start()
            except OSError as error:
                _log.error("A worker could not start: %s", error)

    def _add(self, base: KnowledgeBase) -> _Worker:
        # A fork would inherit the clients' sockets, and the locks that other threads hold.
        with _main_module_hidden():
            worker = Worker(_work, "spawn")
        self._all[worker] = base
        return worker

    def _make_ready(self, worker: _Worker, base: KnowledgeBase) -> None:
        try:
            worker.give((_pickled(base), None, None))
            worker.result()
        except BaseException:
            self._remove(worker)
            raise
        self._idle.put(worker)

    def _remove(self, worker: _Worker) -> None:
        if self._all.pop(worker, None):
            worker.kill()


def _busy(reason: str) -> ServiceUnavailable:
    return ServiceUnavailable(f"{reason} Try again in {RETRY_SECONDS} seconds.")


@contextmanager
def _main_module_hidden() -> Iterator[None]:
    """A new process runs its parent's script again, and a script that calls `serve` would start a second server."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@lru_cache(maxsize=1)
def _pickled(base: KnowledgeBase) -> bytes:
    """Workers get the entries from here, since the files may have changed since the service read them."""
    pickler = pickle.Pickler(data := io.BytesIO())
    pickler.dispatch_table = {MappingProxyType: lambda mapping: (dict, (dict(mapping),))}
    pickler.dump(list(base.entries.values()))
    return data.getvalue()


# The rest runs in a worker.

_base: KnowledgeBase


def _work(task: _Task) -> Any:
    global _base
    entries, work, body = task
    try:
        if entries:
            _base = KnowledgeBase(pickle.loads(entries))
            # An unknown error goes through every stage, and so builds what each builds on first use.
            _base.match("FirstError: nothing knows this")
        return work(_base, body) if work and body is not None else None
    except HTTPException as error:
        raise type(error)(error.description) from None
    except Exception as error:
        raise WorkerError(place_of(error)) from None
