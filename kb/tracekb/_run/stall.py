"""Notices that a running job has gone silent, and reads its processes' stacks."""

import contextlib
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

DUMP_SECONDS = 20
# A longer pause between two checks means that we were stopped ourselves, as by Ctrl-Z.
_SUSPENDED_SECONDS = 5

NO_PY_SPY = "to see where the job waits, install py-spy: it is tracekb's `stacks` extra"


class StallWatch:
    """Calls `report` once for each silence, with each process's stacks and with what kept any from being read."""

    def __init__(self, seconds: float, signal: int | None, report: Callable[[list[bytes], list[str]], None]) -> None:
        self._has_signalled = False
        self._seconds, self._signal, self._report = seconds, signal, report
        self._heard = self._checked = time.monotonic()
        self._reported: float | None = None
        self._thread: threading.Thread | None = None

    def listen(self) -> None:
        self._heard = time.monotonic()

    def check(self, pid: int) -> None:
        """It returns at once, since its caller must go on passing signals."""
        now, last = time.monotonic(), self._checked
        self._checked = now
        if now - last > _SUSPENDED_SECONDS:
            self._heard = now
        is_busy = self._thread is not None and self._thread.is_alive()
        if now - self._heard >= self._seconds and self._reported != self._heard and not is_busy:
            self._reported = self._heard
            thread = threading.Thread(target=self._look, args=(pid,), daemon=True)
            with contextlib.suppress(RuntimeError):
                thread.start()
                self._thread = thread

    def finish(self) -> bool:
        """Once the job has ended: whether it was signalled. If so, this waits until all its processes were."""
        self._reported = None
        if self._has_signalled and self._thread:
            self._thread.join()
        return self._has_signalled

    def _look(self, pid: int) -> None:
        try:
            dumps, problems = _stacks([member.pid for member in _family(pid)])
            if self._reported is not None:
                self._report(dumps, problems)
        finally:
            # A job that has spoken in the meantime is not stalled.
            if self._signal and self._reported == self._heard:
                self._has_signalled = True
                for member in _family(pid):
                    with contextlib.suppress(psutil.Error):
                        member.send_signal(self._signal)


def _family(pid: int) -> list[psutil.Process]:
    """The process, if it is still there, and then its descendants."""
    with contextlib.suppress(psutil.Error):
        job = psutil.Process(pid)
        return [job, *job.children(recursive=True)]
    return []


def _stacks(family: list[int]) -> tuple[list[bytes], list[str]]:
    py_spy = shutil.which("py-spy") or shutil.which("py-spy", path=Path(sys.executable).parent)
    if py_spy is None:
        return [], [NO_PY_SPY]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda pid: _dump(py_spy, pid), family))
    dumps = [dump for dump, _ in results if dump]
    return dumps, [] if dumps or not results else [f"py-spy could read no stack: {results[-1][1]}"]


def _dump(py_spy: str, pid: int) -> tuple[bytes, str]:
    """py-spy prints no rank, so each line gets the one that the launcher put in the process's environment."""
    try:
        done = subprocess.run(
            [py_spy, "dump", "--pid", str(pid)], stdin=subprocess.DEVNULL, capture_output=True, timeout=DUMP_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return b"", str(error)
    if done.returncode:
        return b"", done.stderr.decode(errors="replace").strip().partition("\n")[0]
    environment = b""
    with contextlib.suppress(OSError):
        environment = b"\0" + Path(f"/proc/{pid}/environ").read_bytes()
    ranks = (
        re.search(rb"\0%s=(\d+)" % name, environment) for name in (b"RANK", b"OMPI_COMM_WORLD_RANK", b"SLURM_PROCID")
    )
    rank = next(filter(None, ranks), None)
    tag = b"[rank%s]: " % rank[1] if rank else b""
    return b"".join(tag + line + b"\n" for line in done.stdout.splitlines()), ""
