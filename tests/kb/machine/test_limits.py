"""Real limits of a real process. The cgroup's files are stand-ins, since a test may not make a cgroup."""

import resource
import subprocess
import sys
import time

import pytest

from command import PATIENCE
from tracekb._machine import cgroup
from tracekb._machine.model import Machine, Peaks
from tracekb._machine.peaks import PeakSampler

GIB = 2**30
KILLED = "run.sh: line 3:  4121 Killed                  python train.py"
V1 = "oom_kill_disable 0\nunder_oom 0\noom_kill {}\n".format
V2 = "low 0\nhigh 0\nmax 31\noom 9\noom_kill {}\noom_group_kill 8\n".format
LAYOUTS = {
    "v2": ("0::/jobs/7\n", {"jobs/7/memory.events": V2(2), "jobs/memory.events": V2(5)}, 2),
    "v2 with the controller on a parent": ("0::/jobs/7/task\n", {"jobs/7/memory.events": V2(3)}, 3),
    "v2 in a container": ("0::/\n", {"memory.events": V2(0)}, 0),
    "v2 outside the namespace": ("0::/../other\n", {"memory.events": V2(4)}, None),
    "v1": ("5:pids:/a\n4:memory:/slurm/job:7\n", {"memory/slurm/job:7/memory.oom_control": V1(4)}, 4),
    "v1 in a container": ("4:memory:/docker/ab12\n", {"memory/memory.oom_control": V1(1)}, 1),
    "v1 beside v2": ("0::/a\n4:cpu,memory:/a\n", {"memory/a/memory.oom_control": V1(6)}, 6),
    "v1 on a kernel without the counter": ("4:memory:/\n", {"memory/memory.oom_control": "under_oom 0\n"}, None),
    "nothing mounted": ("0::/jobs\n", {}, None),
    "a garbled membership": ("memory\n\n0:\n", {"memory.events": V2(1)}, None),
}


@pytest.fixture
def in_cgroup(write, tmp_path, monkeypatch):
    def lay_out(files, membership="0::/\n"):
        monkeypatch.setattr(cgroup, "MEMBERSHIP", write("membership", membership))
        monkeypatch.setattr(cgroup, "MOUNT", tmp_path / "mount")
        for name, content in files.items():
            write(f"mount/{name}", str(content))

    return lay_out


@pytest.fixture
def watched(tmp_path):
    """Runs a job that waits at `input()` until the sampler has seen enough. Gives its errors and its peaks."""

    def watched(command, is_enough, **options):
        sampler, deadline = PeakSampler(), time.monotonic() + PATIENCE
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes, **options) as job:
            sampler.check(job.pid)
            while not is_enough(sampler.peaks) and time.monotonic() < deadline:
                time.sleep(0.01)
            return job.communicate("\n")[1], sampler.peaks

    return watched


@pytest.mark.parametrize(("membership", "files", "count"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_kill_counter_of_our_own_group_is_read(in_cgroup, membership, files, count):
    in_cgroup(files, membership)
    assert cgroup.oom_kills() == count


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/task\n", {"job/task/memory.max": "max", "job/memory.max": 900, "job/memory.stat": "anon 7\nfile 90"}),
        (
            "4:memory:/job\n",
            {
                "memory/memory.limit_in_bytes": 2**63 - 4096,
                "memory/job/memory.limit_in_bytes": 900,
                "memory/job/memory.stat": "shmem 1\ntotal_rss 5\ntotal_shmem 2\ntotal_cache 90",
            },
        ),
    ],
)
def test_the_tightest_limit_counts_and_the_file_cache_does_not(in_cgroup, membership, files):
    in_cgroup(files, membership)
    limit = cgroup.memory_limit()
    assert (limit.most, cgroup.memory_held(limit)) == (900, 7)


def test_the_sampler_finds_the_interpreter_behind_a_shell(watched, env, write, tmp_path):
    write("work/job.py", "block = b'x' * 200_000_000\ninput()")
    command = ["bash", "-c", ". .venv/bin/activate; cd work; CUDA_VISIBLE_DEVICES=3 python job.py; exit 1"]
    _, peaks = watched(command, lambda peaks: peaks.memory > 200_000_000 and peaks.launch)
    assert (peaks.launch.python, peaks.launch.directory) == (str(env.python), tmp_path / "work")
    assert peaks.launch.environment["CUDA_VISIBLE_DEVICES"] == "3" and peaks.memory > 200_000_000


def test_a_python_that_is_never_seen_is_found_on_the_scripts_own_path(watched, env):
    command = ["bash", "-c", ". .venv/bin/activate; head -n 1; exit 1"]
    _, peaks = watched(command, lambda peaks: peaks.surroundings and peaks.surroundings.command[0] == "head")
    assert Machine.of_job(command, peaks).launch.python == str(env.python)


def test_a_low_limit_on_open_files_is_lifted_by_the_command(watched, seen, write, tmp_path):
    write(
        "job.py", "files = [open('job.py') for _ in range(50)]\ninput()\nfiles += [open('job.py') for _ in range(99)]"
    )
    job = f"{sys.executable} job.py"
    log, peaks = watched(["bash", "-c", f"ulimit -Sn 64; {job}"], lambda peaks: peaks.open_files > 50)
    found = seen(log, peaks=peaks)
    assert found.facts[0].startswith("A process may have 64 files open") and "most seen open was 5" in found.facts[0]
    again = ["bash", "-c", f"ulimit -Sn 64; {found.step.command}; {job}"]
    assert subprocess.run(again, input=b"\n", cwd=tmp_path).returncode == 0


def test_a_limit_on_address_space_is_told_from_a_lack_of_ram(watched, seen):
    def limited():
        resource.setrlimit(resource.RLIMIT_AS, (GIB, resource.RLIM_INFINITY))

    command = [sys.executable, "-c", "input(); bytearray(2**31)"]
    log, peaks = watched(command, lambda peaks: peaks.limits, preexec_fn=limited)
    step = seen(log, peaks=peaks).step
    assert "allows each process 1.0 GiB" in step.text and step.command == "ulimit -v unlimited"


@pytest.mark.parametrize(("peak", "earlier_kills", "is_blamed"), [(1.9, 4, True), (0.5, 3, True), (0.5, 4, False)])
def test_a_kill_is_put_down_to_the_memory_limit_by_the_peak_or_the_counter(
    seen, in_cgroup, peak, earlier_kills, is_blamed
):
    in_cgroup({"memory.max": 2 * GIB, "memory.events": V2(4)})
    found = seen(KILLED, peaks=Peaks(0, memory=int(peak * GIB), earlier_kills=earlier_kills))
    assert found.facts[0].startswith("The cgroup allows 2.0 GiB of memory, and the highest use seen was")
    assert ("`--mem=3G`" in found.step.text) == is_blamed


def test_an_old_kill_is_only_a_fact(seen, in_cgroup):
    in_cgroup({"memory.max": 2 * GIB, "memory.events": V2(4)})
    found = seen(KILLED)
    assert "since it was made" in found.facts[1] and found.step.basis != "machine"


def test_the_limit_on_threads_is_held_against_its_peak(seen, in_cgroup):
    in_cgroup({"pids.max": 256, "pids.current": 3})
    log = "RuntimeError: can't start new thread"
    assert "its limit of 256 processes" in seen(log, peaks=Peaks(0, tasks=255)).step.text
    assert seen(log, peaks=Peaks(0, tasks=20)).step.basis != "machine"
