"""Gives each kind of request its own threads.

In waitress's one queue, /healthz would wait behind every log; and with a thread for each log that may wait, it would
still take seconds among searches.
"""

from typing import Any

from waitress.task import ThreadedTaskDispatcher

# Pages and searches hold the interpreter lock, so more threads would add no speed.
_PAGE_THREADS = 4


class Lanes:
    """Stands in for waitress's task dispatcher."""

    def __init__(self, match_threads: int) -> None:
        self._lanes = {name: ThreadedTaskDispatcher() for name in ("match", "health", "pages")}
        for lane, threads in zip(self._lanes.values(), (match_threads, 1, _PAGE_THREADS), strict=True):
            lane.set_thread_count(threads)

    def add_task(self, channel: Any) -> None:
        self._lanes[_lane_of(channel.requests[0])].add_task(channel)

    def shutdown(self, timeout: int) -> None:
        for lane in self._lanes.values():
            lane.shutdown(timeout=timeout)


def _lane_of(request: Any) -> str:
    if request.error:
        return "pages"
    if request.command == "POST" or "sample=" in request.query:
        return "match"
    return "health" if request.path.endswith("/healthz") else "pages"
