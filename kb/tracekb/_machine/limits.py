"""Memory, processes and open files, against their limits."""

import math

import psutil

from tracekb._machine import cgroup
from tracekb._machine.model import Machine, Seen, Trouble, Values
from tracekb._machine.peaks import SHARED_MEMORY, limits_of
from tracekb._machine.wording import step
from tracekb._notes.values import Size

# Samples miss the very top, so this share of a limit counts as having reached it.
NEARLY = 0.9
# A job that was killed at its limit needed more by an unknown amount. Half as much again is the usual next try.
HEADROOM = 1.5
# Enough open files for any DataLoader. Some programs slow down with a limit of millions, as they close every number.
PLENTY_OF_FILES = 65_536


def for_notes(machine: Machine, _: Trouble) -> Seen:
    limit, total = cgroup.memory_limit(), psutil.virtual_memory().total
    yield Values(ram=Size(min(total, limit.most if limit else total)))
    yield Values(cpu_count=len(psutil.Process().cpu_affinity() or ()) if psutil.LINUX else psutil.cpu_count())
    if (files := _limit(machine, "RLIMIT_NOFILE")[0]) > 0:
        yield Values(open_files_limit=files)
    yield Values(shm_size=Size(psutil.disk_usage(str(SHARED_MEMORY)).total))


def memory(machine: Machine, trouble: Trouble) -> Seen:
    was_killed = trouble.says(r"SIGKILL|signal:? (?:9|Killed)\b|oom.?kill")
    was_refused = trouble.says(r"\bMemoryError|cannot allocate memory|bad_alloc") and "gpu" not in trouble.tags
    if not (was_killed or was_refused):
        return
    peaks, limit, total = machine.peaks, cgroup.memory_limit(), psutil.virtual_memory().total
    if was_refused and (space := _limit(machine, "RLIMIT_AS"))[0] > 0:
        yield f"`ulimit -v` limits each process to {Size(space[0])} of address space, of {Size(total)} of RAM."
        if space[0] < total:
            advice = f"`ulimit -v` allows each process {Size(space[0])}, though the machine has {Size(total)}."
            if space[1] < 0:
                yield step(f"{advice} Lift that limit in the shell that starts the job.", "ulimit -v unlimited")
            else:
                yield step(f"{advice} Raise it where it is set: the job's script, your profile or the scheduler.")
    most, peak = min(total, limit.most if limit else total), peaks and peaks.memory
    holder = "The cgroup allows" if most < total else "The machine has"
    yield f"{holder} {Size(most)} of memory" + (f", and the highest use seen was {Size(peak)}." if peak else ".")
    kills = (cgroup.oom_kills() or 0) - ((peaks and peaks.earlier_kills) or 0)
    if kills > 0:
        when = "while the job ran" if peaks else "since it was made"
        yield f"The kernel killed {kills} of the cgroup's processes for lack of memory {when}."
    # Without `run`, an old kill in a long-lived cgroup says nothing about this job.
    if not (peak and peak >= NEARLY * most) and not (was_killed and peaks and kills > 0):
        return
    if most < total:
        wanted = min(math.ceil(most * HEADROOM / 2**30), total // 2**30)
        yield step(
            f"The job ran into its memory limit of {Size(most)}. Ask for {wanted} GiB (`--mem={wanted}G` in Slurm, "
            f"`--memory={wanted}g` in Docker), or use fewer data-loading workers."
        )
    else:
        yield step(
            f"The machine's {Size(total)} of RAM ran out. Use fewer data-loading workers or processes, or read the "
            "data in parts instead of all at once."
        )


def tasks(machine: Machine, trouble: Trouble) -> Seen:
    if not trouble.says(r"start new thread|pthread_create|fork: (?:retry: )?Resource temporarily"):
        return
    limit, allowed = cgroup.task_limit(), _limit(machine, "RLIMIT_NPROC")
    cores = psutil.cpu_count() or 1
    fewer = f"or start fewer: each process starts up to {cores} for each maths library unless `OMP_NUM_THREADS` is set."
    if limit:
        peak = max(machine.peaks.tasks if machine.peaks else 0, limit.number("pids.peak", "pids.current") or 0)
        yield f"The cgroup allows {limit.most} processes and threads, and the most seen was {peak}."
        if peak >= NEARLY * limit.most:
            yield step(
                f"The job ran into its limit of {limit.most} processes and threads. Raise it (`--pids-limit` in "
                f"Docker, `TasksMax` in systemd), {fewer}"
            )
    if allowed[0] > 0:
        user = psutil.Process().username()
        processes = (process.info for process in psutil.process_iter(["username", "num_threads"]))
        now = sum(process["num_threads"] or 0 for process in processes if process["username"] == user)
        own = machine.peaks.tasks if machine.peaks and not limit else 0
        yield f"`ulimit -u` allows you {allowed[0]} processes and threads, and {now} are running."
        if now + own >= NEARLY * allowed[0]:
            command = None if allowed[0] == allowed[1] else 'ulimit -u "$(ulimit -Hu)"'
            yield step(f"`ulimit -u` allows you only {allowed[0]} processes and threads. Raise it, {fewer}", command)


def open_files(machine: Machine, trouble: Trouble) -> Seen:
    # "Too many open files in system" is the kernel's own table, which `ulimit` does not change.
    if not trouble.says("too many open files") or "in system" in trouble.message:
        return
    soft, hard = _limit(machine, "RLIMIT_NOFILE")
    if soft < 0:
        return
    peak = f", and the most seen open was {machine.peaks.open_files}" if machine.peaks else ""
    yield f"A process may have {soft} files open (`ulimit -n`; the hard limit is {hard}){peak}."
    wanted = min(hard, PLENTY_OF_FILES)
    if soft < wanted:
        yield step(
            f"A process may have only {soft} files open. Raise that to {wanted} in the shell that starts the job. "
            "If the job then only fails later, it opens files and never closes them.",
            f"ulimit -n {wanted}",
        )
    elif soft < PLENTY_OF_FILES:
        yield step(
            f"A process may have only {soft} files open, and that is the hard limit. Raise it where it is set (a "
            "`ulimit -n` line, Docker's `--ulimit nofile`, `limits.conf`), or close each file after use."
        )


def _limit(machine: Machine, name: str) -> tuple[int, int]:
    """The job's own, if it was seen. Otherwise ours, which a job in the same shell inherits."""
    return ((machine.peaks and machine.peaks.limits) or limits_of(psutil.Process())).get(name, (-1, -1))
