"""Samples a running job: which Python it runs, and how near it comes to its limits."""

import contextlib
import threading
import time
from dataclasses import replace
from pathlib import Path

import psutil

from tracekb._machine import cgroup
from tracekb._machine.model import PYTHON, Launch, Peaks, find_program

SHARED_MEMORY = Path("/dev/shm")
LIMITS = ("RLIMIT_NOFILE", "RLIMIT_NPROC", "RLIMIT_AS")

# A job with a broken import is gone in a few hundredths of a second, so the first pauses are short.
FIRST_PAUSE, LONGEST_PAUSE, GROWTH = 0.004, 1.0, 1.25
# Sampling may take this share of one core, after an allowance in seconds for the start. Larger jobs get fewer samples.
SHARE, ALLOWANCE = 0.003, 0.06


class PeakSampler:
    """Make it before the job starts. It samples in a thread, since asking a dead mount for its space never returns."""

    def __init__(self) -> None:
        self._peaks = Peaks(time.time(), earlier_kills=cgroup.oom_kills())
        self._has_started = False

    def check(self, pid: int) -> None:
        """The first call starts the sampling of this process and its descendants."""
        if not self._has_started:
            self._has_started = True
            with contextlib.suppress(RuntimeError):
                threading.Thread(target=self._watch, args=(pid,), daemon=True).start()

    @property
    def peaks(self) -> Peaks:
        """Those so far. The sampling ends with the job."""
        return self._peaks

    def _watch(self, pid: int) -> None:
        with contextlib.suppress(psutil.Error, OSError):
            job, began, pause = psutil.Process(pid), time.monotonic(), FIRST_PAUSE
            self._note_launch([job])
            memory, tasks = cgroup.memory_limit(), cgroup.task_limit()
            while job.is_running():
                family = [job, *job.children(recursive=True)]
                self._note_launch(family)
                self._note_usage(family, memory, tasks)
                self._note_space()
                overspent = (time.thread_time() - ALLOWANCE) / SHARE - (time.monotonic() - began)
                time.sleep(max(pause, overspent))
                pause = min(LONGEST_PAUSE, pause * GROWTH)

    def _note_launch(self, family: list[psutil.Process]) -> None:
        """The newest Python counts: `conda run` and `poetry run` are Pythons that start the job's."""
        newest_first, known = sorted(family, key=psutil.Process.create_time)[::-1], self._peaks.launch
        python = next(filter(_is_python, newest_first), None)
        if python and (launch := _launch_of(python)):
            # `.venv/bin/python` was found from the folder in which it started, which the job may have left since.
            earlier = known.python if known and known.command[0] == launch.command[0] else None
            self._peaks.launch = replace(launch, python=find_program(launch.command[0], launch) or earlier)
        elif not known:
            self._peaks.surroundings = _launch_of(newest_first[0]) or self._peaks.surroundings

    def _note_usage(
        self, family: list[psutil.Process], memory: cgroup.Limit | None, tasks: cgroup.Limit | None
    ) -> None:
        peaks, resident, threads = self._peaks, 0, 0
        for process in family:
            with contextlib.suppress(psutil.Error, OSError), process.oneshot():
                resident += process.memory_info().rss
                threads += process.num_threads()
                if (open_files := process.num_fds()) >= peaks.open_files:
                    peaks.open_files, peaks.limits = open_files, limits_of(process)
        peaks.memory = max(peaks.memory, cgroup.memory_held(memory) if memory else resident)
        peaks.tasks = max(peaks.tasks, (tasks and tasks.number("pids.current")) or threads)

    def _note_space(self) -> None:
        launch, least = self._peaks.launch or self._peaks.surroundings, self._peaks.least_free
        for folder in (SHARED_MEMORY, *(usual_folders(launch) if launch else ())):
            with contextlib.suppress(OSError):
                free = psutil.disk_usage(str(folder)).free
                least[folder] = min(free, least.get(folder, free))


def _is_python(process: psutil.Process) -> bool:
    """But for a worker, whose command says nothing of the job: `python -c "from multiprocessing.spawn import ..."`."""
    with contextlib.suppress(psutil.Error, OSError, ValueError):
        program, *arguments = process.cmdline()
        is_worker = any(word.startswith("from multiprocessing") for word in arguments)
        return bool(PYTHON.fullmatch(Path(program).name)) and not is_worker
    return False


def _launch_of(process: psutil.Process) -> Launch | None:
    """None for a process that has just ended."""
    with contextlib.suppress(psutil.Error, OSError):
        launch = Launch(None, Path(process.cwd()), process.environ(), tuple(process.cmdline()))
        return launch if launch.environment and launch.command else None
    return None


def usual_folders(launch: Launch) -> list[Path]:
    """Where a job writes without being told to: its own folder, the temporary one, and the caches."""
    environment = launch.environment
    caches = (environment.get(name) for name in ("HF_HOME", "XDG_CACHE_HOME", "HOME"))
    return [launch.directory, Path(environment.get("TMPDIR") or "/tmp"), *map(Path, filter(None, caches))]


def limits_of(process: psutil.Process) -> dict[str, tuple[int, int]]:
    """The soft and the hard limit of each of `LIMITS`, where the system tells them. No limit is a negative number."""
    return {name: process.rlimit(getattr(psutil, name)) for name in LIMITS if psutil.LINUX}
